//! A YAML or JSON file as a tree in which every value has a place.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::dot::Span;
use crate::pipeline::files::Document;
use crate::pipeline::{Finding, Rule};
use crate::text::{one_line, quoted};

/// Each node gets its own copy of its card's text.
const MOST_BYTES: usize = 128 << 10;
/// The YAML parser's time grows with the square of the nesting, and it has no limit of its own.
const MOST_BRACKETS: usize = 2000;
/// How many times its file's size a tree may come to, since aliases multiply.
const MOST_GROWTH: usize = 16;

pub struct Item {
    pub value: Value,
    /// The value itself if it is plain text, and otherwise the nearest key.
    pub span: Span,
}

pub enum Value {
    Null,
    Flag(bool),
    Number(f64),
    Text(String),
    List(Vec<Item>),
    Map(Vec<Entry>),
}

pub struct Entry {
    pub key: String,
    pub span: Span,
    pub item: Item,
}

/// A file that does not parse breaks `rule`.
pub fn parse(document: &Document, rule: Rule) -> Result<Item, Finding> {
    let source = &*document.text;
    let place = |offset| Span { file: document.file, ..Span::at(source.floor_char_boundary(offset)) };
    let repeated_key = Cell::new(None);
    let unparsed = |offset, why: String, fix| {
        let why = one_line(why.split(" at line ").next().unwrap_or_default(), 150);
        let (span, fix) = repeated_key.get().map_or((place(offset), fix), |key| (key, "remove one"));
        rule.at(span, format!("this file does not parse: {why}")).fix(fix)
    };
    if source.len() > MOST_BYTES {
        let finding = rule.at(place(0), format!("this file is larger than {} KiB", MOST_BYTES >> 10));
        return Err(finding.fix("keep long examples in other files"));
    }
    let room = Cell::new(MOST_GROWTH * (source.len() + 1));
    let reader = Reader { document, near: place(0), room: &room, repeated_key: &repeated_key };
    if document.path.ends_with(".json") {
        let mut json = serde_json::Deserializer::from_str(source);
        return reader.deserialize(&mut json).and_then(|item| json.end().map(|()| item)).map_err(|error| {
            let lines = source.split_inclusive('\n').take(error.line().saturating_sub(1));
            let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            unparsed(offset, error.to_string(), "write one JSON object")
        });
    }
    if let Some((offset, _)) = source.match_indices(['[', '{']).nth(MOST_BRACKETS) {
        return Err(unparsed(offset, "it has too many brackets".into(), "keep long examples in other files"));
    }
    reader.deserialize(serde_yaml::Deserializer::from_str(source)).map_err(|error| {
        let offset = error.location().map_or(0, |place| place.index());
        let fix = "write `key: value` on each line, indent with spaces, and quote text that has `: ` in it";
        unparsed(offset, error.to_string(), fix)
    })
}

impl Item {
    /// `None` if it holds a number that JSON cannot, or nests deeper than `levels`.
    pub fn json(&self, levels: usize) -> Option<serde_json::Value> {
        let inner = |item: &Self| item.json(levels.checked_sub(1)?);
        Some(match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Flag(flag) => (*flag).into(),
            Value::Number(number) => serde_json::Number::from_f64(*number)?.into(),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(inner).collect::<Option<_>>()?,
            Value::Map(entries) => {
                entries.iter().map(|entry| Some((&entry.key, inner(&entry.item)?))).collect::<Option<_>>()?
            }
        })
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    document: &'a Document,
    near: Span,
    room: &'a Cell<usize>,
    /// An error's own place would be the start of the mapping.
    repeated_key: &'a Cell<Option<Span>>,
}

impl Reader<'_> {
    fn item<E: de::Error>(self, value: Value) -> Result<Item, E> {
        let size = if let Value::Text(text) = &value { text.len() + 1 } else { 1 };
        let left = self.room.get().checked_sub(size);
        self.room.set(left.ok_or_else(|| E::custom("its aliases repeat too much"))?);
        Ok(Item { value, span: self.near })
    }
}

impl<'s> DeserializeSeed<'s> for Reader<'_> {
    type Value = Item;

    fn deserialize<D: Deserializer<'s>>(self, deserializer: D) -> Result<Item, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! as_number {
    ($($visit:ident $type:ty),*) => {$(
        fn $visit<E: de::Error>(self, number: $type) -> Result<Item, E> {
            self.item(Value::Number(number as f64))
        }
    )*};
}

impl<'s> Visitor<'s> for Reader<'_> {
    type Value = Item;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("plain data with no `!` tag")
    }

    as_number!(visit_u64 u64, visit_i64 i64, visit_u128 u128, visit_i128 i128, visit_f64 f64);

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Item, E> {
        self.item(Value::Flag(flag))
    }

    fn visit_none<E: de::Error>(self) -> Result<Item, E> {
        self.item(Value::Null)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Item, E> {
        self.item(Value::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Item, E> {
        self.item(Value::Text(text.to_owned()))
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'s str) -> Result<Item, E> {
        let own = Span::of_piece(text, &self.document.text);
        Self { near: own.map_or(self.near, |span| Span { file: self.document.file, ..span }), ..self }
            .visit_str(text)
    }

    fn visit_seq<A: SeqAccess<'s>>(self, mut list: A) -> Result<Item, A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose());
        self.item(Value::List(items.collect::<Result<_, _>>()?))
    }

    fn visit_map<A: MapAccess<'s>>(self, mut map: A) -> Result<Item, A::Error> {
        let (mut entries, mut keys) = (Vec::new(), HashSet::new());
        while let Some(Item { value, span }) = map.next_key_seed(self)? {
            let key = match value {
                Value::Text(text) => text,
                Value::Number(number) => number.to_string(),
                Value::Flag(flag) => flag.to_string(),
                _ => return Err(de::Error::custom("a key is not a name")),
            };
            if !keys.insert(key.clone()) {
                self.repeated_key.set(Some(span));
                return Err(de::Error::custom(format_args!("the key {} is there twice", quoted(&key))));
            }
            entries.push(Entry { key, span, item: map.next_value_seed(Self { near: span, ..self })? });
        }
        Self { near: entries.first().map_or(self.near, |first| first.span), ..self }.item(Value::Map(entries))
    }
}
