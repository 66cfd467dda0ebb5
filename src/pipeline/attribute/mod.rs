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
use table::{definition, is_for_drawing, unknown};
use value::Value;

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
    pub fn read(scope: Scope, assignments: &[Assignment<'_>], reader: &mut Reader) -> Self {
        let Reader { findings, conditions } = reader;
        let mut attributes = Self::default();
        for Assignment { key, value } in assignments {
            let span = key.span.through(value.span);
            match definition(&key.text) {
                Some(known) if known.scopes.contains(&scope) => {
                    let value = known.value.read(&key.text, &value.text, span, conditions).unwrap_or_else(
                        |finding| {
                            findings.push(finding);
                            Value::Invalid
                        },
                    );
                    attributes.set(known.key, value, span);
                }
                _ if is_for_drawing(&key.text) => {}
                elsewhere => findings.push(unknown(scope, &key.text, key.span, elsewhere)),
            }
        }
        attributes
    }

    /// The same for the versioned dialect, which has its own attributes and no aliases.
    pub fn read_versioned(scope: Scope, assignments: &[Assignment<'_>], reader: &mut Reader) -> Self {
        let Reader { findings, conditions } = reader;
        let mut attributes = Self::default();
        for Assignment { key, value } in assignments {
            let span = key.span.through(value.span);
            match versioned::definition(scope, &key.text) {
                Some((known, kind)) => {
                    let value = kind
                        .read_strictly(&key.text, &value.text, span, conditions)
                        .map_err(|it| findings.push(it));
                    attributes.set(known, value.unwrap_or(Value::Invalid), span);
                }
                None if is_for_drawing(&key.text) => {}
                None => findings.push(versioned::unknown(scope, &key.text, key.span)),
            }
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
