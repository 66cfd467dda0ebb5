//! The values that a step has declared, held against the JSON object that it ends with.

use serde_json::{Map, Value};

use super::Context;
use super::paths::decided_edges;
use crate::pipeline::condition::Subject;
use crate::pipeline::{Field, FieldKind, Node, Pipeline};
use crate::text::quoted;

/// The context is stored with every checkpoint.
const LARGEST_VALUE: usize = 256 << 10;

pub struct Wanted<'p> {
    pub field: &'p Field,
    /// The values that conditions name, for a choice.
    pub named: Vec<&'p str>,
    /// Whether some edge would take a choice that no condition names.
    pub is_open: bool,
}

impl<'p> Wanted<'p> {
    pub fn of(pipeline: &'p Pipeline, node: &'p Node) -> Vec<Self> {
        let wanted = |field: &'p Field| {
            let (subject, mut named) = (Subject::Context(field.key.clone()), Vec::new());
            let tests = || decided_edges(pipeline, node).filter_map(|edge| edge.test());
            for literal in tests().flat_map(|test| test.literals_of(&subject)) {
                if !named.contains(&literal) {
                    named.push(literal);
                }
            }
            let mut edges = decided_edges(pipeline, node);
            let has_fallback = edges.any(|edge| edge.is_plain() && !pipeline.target(edge).is_diamond());
            let is_open =
                named.is_empty() || has_fallback || tests().any(|test| test.takes_unnamed(&subject));
            Self { field, named, is_open }
        };
        node.yields.iter().map(wanted).collect()
    }

    /// What a value must be, in words.
    pub fn shape(&self) -> String {
        let named = Vec::from_iter(self.named.iter().map(|value| Value::from(*value).to_string())).join(", ");
        match self.field.kind {
            FieldKind::Choice if !self.is_open => format!("one of {named}"),
            FieldKind::Choice if !named.is_empty() => format!("one of {named}, or else a word of your own"),
            FieldKind::Choice => "a word".into(),
            FieldKind::Text => "a string".into(),
            FieldKind::Json => "any JSON value".into(),
            FieldKind::Work => "a sentence on the files that you changed".into(),
            FieldKind::Bool => "`true` or `false`".into(),
            FieldKind::Number => "a number".into(),
        }
    }

    fn checked(&self, given: Option<&Value>) -> Result<Value, String> {
        let name = quoted(&self.field.name);
        let accepted = match (self.field.kind, given) {
            // The files are what counts, and the run looks at those itself.
            (FieldKind::Work, given) => {
                Some(given.filter(|it| it.is_string()).cloned().unwrap_or(true.into()))
            }
            (_, None) => return Err(format!("{name} is missing")),
            (FieldKind::Choice, Some(Value::String(word))) => self.chosen(word.trim()),
            (FieldKind::Choice, Some(word @ (Value::Bool(_) | Value::Number(_)))) => {
                self.chosen(&word.to_string())
            }
            (FieldKind::Number, Some(Value::Number(number))) => Some(plainest(number)),
            (FieldKind::Json, Some(value))
            | (FieldKind::Text, Some(value @ Value::String(_)))
            | (FieldKind::Bool, Some(value @ Value::Bool(_))) => Some(value.clone()),
            _ => None,
        };
        let written = given.map(Value::to_string).unwrap_or_default();
        if written.len() > LARGEST_VALUE {
            return Err(format!("{name} is larger than {} KiB", LARGEST_VALUE >> 10));
        }
        accepted.ok_or_else(|| format!("{name} must be {}, and is {}", self.shape(), quoted(&written)))
    }

    fn chosen(&self, word: &str) -> Option<Value> {
        let named = (self.named.iter().find(|named| **named == word))
            .or_else(|| self.named.iter().find(|named| named.eq_ignore_ascii_case(word)));
        named.copied().or(Some(word).filter(|word| self.is_open && !word.is_empty())).map(Value::from)
    }
}

/// `2.0` as `2`, since `=` compares text.
fn plainest(number: &serde_json::Number) -> Value {
    let whole = number.as_f64().filter(|_| number.is_f64()).and_then(|it| it.to_string().parse::<i64>().ok());
    whole.map_or_else(|| number.clone().into(), Value::from)
}

/// The declared values under their keys, or all that is wrong with them. Any other field is ignored.
pub fn yielded(wanted: &[Wanted<'_>], object: &Map<String, Value>) -> Result<Context, String> {
    let (mut values, mut faults) = (Context::default(), Vec::new());
    for each in wanted {
        match each.checked(field_of(object, &each.field.name)) {
            Ok(value) => values.set_with_whole(&each.field.key, value),
            Err(fault) => faults.push(fault),
        }
    }
    if faults.is_empty() { Ok(values) } else { Err(faults.join("; ")) }
}

/// A dotted name may be one key, or a way through nested objects.
fn field_of<'v>(object: &'v Map<String, Value>, name: &str) -> Option<&'v Value> {
    let nested = |(at, _)| field_of(object.get(&name[..at])?.as_object()?, &name[at + 1..]);
    object.get(name).or_else(|| name.match_indices('.').find_map(nested))
}
