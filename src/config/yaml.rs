//! YAML to keys with flat values, each with its place in the file.
//!
//! Nothing deeper than a list of scalars is built, so aliases have no way to multiply.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::dot::Span;
use crate::pipeline::{Finding, Rule};
use crate::text::{Pattern, one_line, pattern};

/// The parser's time grows with the square of the nesting, and it has no limit of its own.
const MOST_BRACKETS: usize = 1000;
const MOST_KEYS: usize = 50;
const MOST_ITEMS: usize = 500;
const LONGEST_SCALAR: usize = 1000;

pub struct Scalar {
    pub text: String,
    /// Known for text that has no escapes.
    pub span: Option<Span>,
}

pub enum Value {
    Empty,
    Scalar(Scalar),
    List(Vec<Value>),
    /// A mapping, or a list inside a list.
    Nested,
}

pub fn entries(source: &str) -> Result<Vec<(Scalar, Value)>, Finding> {
    if let Some((offset, _)) = source.match_indices(['[', '{']).nth(MOST_BRACKETS) {
        let finding = Rule::SETTINGS.at(Span::at(offset), "the file has too many brackets");
        return Err(finding.fix("a setting is one value, or one flat list"));
    }
    if let Some(finding) = pasted_character(source) {
        return Err(finding);
    }
    let mut entries = Vec::new();
    for document in serde_yaml::Deserializer::from_str(source) {
        let next = document.deserialize_any(Document(source)).map_err(|error| unparsed(source, &error))?;
        if let Some((key, _)) = next.first().filter(|_| !entries.is_empty()) {
            let finding =
                Rule::SETTINGS.at(key.span.unwrap_or_default(), "this is in a second YAML document");
            return Err(finding.fix("remove the `---` above it"));
        }
        entries.extend(next);
    }
    Ok(entries)
}

/// To YAML these are letters: `“docs”` would name a folder with quotes in its name.
fn pasted_character(source: &str) -> Option<Finding> {
    static OUTSIDE_COMMENTS: Pattern = Pattern::new(|| pattern(r"(?m)^[^#\n]*?([\u{a0}“”‘])"));
    // To compile the pattern takes a sixth of a small `validate`.
    if source.is_ascii() {
        return None;
    }
    let found = OUTSIDE_COMMENTS.captures(source)?.get(1)?;
    let (what, plain) = if found.as_str() == "\u{a0}" {
        ("no-break space", "a plain space")
    } else {
        ("curly quote", "straight quotes")
    };
    let span = Span::new(found.start(), found.end());
    Some(Rule::SETTINGS.at(span, format!("this is a {what}")).fix(format!("use {plain}")))
}

fn unparsed(source: &str, error: &serde_yaml::Error) -> Finding {
    let offset = source.floor_char_boundary(error.location().map_or(0, |place| place.index()));
    let why = one_line(error.to_string().split(" at line ").next().unwrap_or_default(), 150);
    (Rule::SETTINGS.at(Span::at(offset), format!("the settings do not parse: {why}"))).fix(
        "write `key: value` on each line, indent with spaces, and quote values that have `*`, `[` or `@`",
    )
}

struct Document<'s>(&'s str);

impl<'s> Visitor<'s> for Document<'s> {
    type Value = Vec<(Scalar, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys with values")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_map<A: MapAccess<'s>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (reader, mut entries) = (Reader { source: self.0, takes_list: true }, Vec::new());
        while let Some(key) = map.next_key_seed(Reader { takes_list: false, ..reader })? {
            match key {
                _ if entries.len() == MOST_KEYS => return Err(de::Error::custom("there are too many keys")),
                Value::Scalar(key) => entries.push((key, map.next_value_seed(reader)?)),
                _ => return Err(de::Error::custom("a key is not a name")),
            }
        }
        Ok(entries)
    }
}

#[derive(Clone, Copy)]
struct Reader<'s> {
    source: &'s str,
    takes_list: bool,
}

impl<'s> DeserializeSeed<'s> for Reader<'s> {
    type Value = Value;

    fn deserialize<D: Deserializer<'s>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! as_text {
    ($($visit:ident $type:ty),*) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<Value, E> {
            scalar(&value.to_string(), None)
        }
    )*};
}

impl<'s> Visitor<'s> for Reader<'s> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value with no `!` tag")
    }

    as_text!(visit_bool bool, visit_u64 u64, visit_i64 i64, visit_u128 u128, visit_i128 i128, visit_f64 f64, visit_str &str);

    fn visit_borrowed_str<E: de::Error>(self, text: &'s str) -> Result<Value, E> {
        scalar(text, Span::of_piece(text, self.source))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Empty)
    }

    fn visit_seq<A: SeqAccess<'s>>(self, mut list: A) -> Result<Value, A::Error> {
        if !self.takes_list {
            return IgnoredAny.visit_seq(list).map(|_| Value::Nested);
        }
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(Self { takes_list: false, ..self })? {
            if items.len() == MOST_ITEMS {
                return Err(de::Error::custom(format_args!("the list has more than {MOST_ITEMS} items")));
            }
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'s>>(self, map: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_map(map).map(|_| Value::Nested)
    }
}

fn scalar<E: de::Error>(text: &str, span: Option<Span>) -> Result<Value, E> {
    if text.len() > LONGEST_SCALAR {
        return Err(E::custom("a value is too long"));
    }
    Ok(Value::Scalar(Scalar { text: text.trim().to_owned(), span }))
}
