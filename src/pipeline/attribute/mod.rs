//! The attributes of a graph, node or edge, read into typed values.

#[cfg(test)]
mod reference;
mod table;
mod value;
pub mod versioned;

use std::sync::Arc;
use std::time::Duration;

pub use table::Key;
pub use value::duration;

use super::condition::Conditions;
use super::{Condition, Finding};
use crate::dot::{Assignment, Scope, Span};
use table::is_for_drawing;
use value::{Type, Value};

/// The known attributes of one graph, node or edge. Values are shared, so defaults are cheap to copy.
#[derive(Clone, Debug, Default)]
pub struct Attributes(Vec<(Key, Value, Span)>);

/// What is kept while one file's attributes are read.
#[derive(Default)]
pub struct Reader {
    pub findings: Vec<Finding>,
    pub conditions: Conditions,
}

macro_rules! getters {
    ($($name:ident: $variant:ident -> $result:ty;)*) => {$(
        pub fn $name(&self, key: Key) -> Option<$result> {
            match self.get(key)? {
                (Value::$variant(value), _) => Some(value.clone()),
                _ => None,
            }
        }
    )*};
}

impl Attributes {
    /// Reads each value once, where it is written, however many nodes come to share it.
    ///
    /// The versioned dialect has its own attributes, with no aliases and no empty values.
    pub fn read(
        scope: Scope,
        assignments: &[Assignment<'_>],
        is_versioned: bool,
        reader: &mut Reader,
    ) -> Self {
        let Reader { findings, conditions } = reader;
        let mut attributes = Self(Vec::with_capacity(assignments.len()));
        for Assignment { key: name, value } in assignments {
            let definition = if is_versioned { versioned::definition } else { table::definition };
            let Some((key, kind)) = definition(scope, &name.text) else {
                let unknown = if is_versioned { versioned::unknown } else { table::unknown };
                findings.extend((!is_for_drawing(&name.text)).then(|| unknown(scope, &name.text, name.span)));
                continue;
            };
            let read = if is_versioned { Type::read_strictly } else { Type::read };
            let span = name.span.through(value.span);
            let value = read(kind, &name.text, &value.text, span, conditions).map_err(|it| findings.push(it));
            attributes.set(key, value.unwrap_or(Value::Invalid), span);
        }
        attributes
    }

    /// Each attribute that was written, and where.
    pub fn spans(&self) -> impl Iterator<Item = (Key, Span)> {
        self.0
            .iter()
            .filter(|(_, value, _)| !matches!(value, Value::Unset))
            .map(|(key, _, span)| (*key, *span))
    }

    pub fn overlay(&mut self, newer: &Self) {
        self.0.reserve_exact(newer.0.len());
        for (key, value, span) in &newer.0 {
            self.set(*key, value.clone(), *span);
        }
    }

    pub fn remove(&mut self, keys: &[Key]) {
        self.0.retain(|(key, ..)| !keys.contains(key));
    }

    fn set(&mut self, key: Key, value: Value, span: Span) {
        self.0.retain(|(other, ..)| *other != key);
        self.0.push((key, value, span));
    }

    fn get(&self, key: Key) -> Option<(&Value, Span)> {
        let (_, value, span) = self.0.iter().find(|(other, ..)| *other == key)?;
        (!matches!(value, Value::Unset)).then_some((value, *span))
    }

    /// Where the attribute was written, if it was.
    pub fn span(&self, key: Key) -> Option<Span> {
        self.get(key).map(|(_, span)| span)
    }

    /// Whether it was written, rightly or not.
    pub fn has(&self, key: Key) -> bool {
        self.get(key).is_some()
    }

    pub fn text_and_span(&self, key: Key) -> Option<(Arc<str>, Span)> {
        self.text(key).zip(self.span(key))
    }

    getters! {
        text: Text -> Arc<str>;
        flag: Flag -> bool;
        count: Count -> u32;
        number: Number -> f64;
        duration: Duration -> Duration;
    }

    pub fn is_on(&self, key: Key) -> bool {
        self.flag(key) == Some(true)
    }

    pub fn is_word(&self, key: Key, word: &str) -> bool {
        self.text(key).is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
    }

    /// A list separated by commas or spaces.
    pub fn words(&self, key: Key) -> Vec<String> {
        let list = self.text(key).unwrap_or_default();
        list.split(|c: char| c == ',' || c.is_whitespace())
            .filter(|word| !word.is_empty())
            .map(Into::into)
            .collect()
    }

    /// A condition as written, and as parsed.
    pub fn condition(&self, key: Key) -> Option<(Arc<str>, Arc<Condition>)> {
        match self.get(key)? {
            (Value::Condition(text, parsed), _) => Some((Arc::clone(text), Arc::clone(parsed))),
            _ => None,
        }
    }
}
