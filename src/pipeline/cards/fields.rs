//! Takes typed fields out of a mapping, and reports each that is missing or of another type.

use super::tree::{Entry, Item, Value};
use crate::dot::Span;
use crate::pipeline::{Finding, Rule};

const MOST_ITEMS: usize = 200;

/// A piece of text, and where it was written.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[serde(transparent)]
pub struct Word {
    pub text: String,
    #[serde(skip)]
    pub span: Span,
}

/// The rules that one kind of file breaks by lacking a field, and by having one of the wrong type.
#[derive(Clone, Copy)]
pub struct Faults {
    pub missing: Rule,
    pub mistyped: Rule,
}

pub struct Fields<'a> {
    entries: &'a [Entry],
    span: Span,
    /// "card", say.
    owner: &'static str,
    faults: Faults,
    pub findings: &'a mut Vec<Finding>,
}

impl<'a> Fields<'a> {
    pub fn of(
        item: &'a Item,
        owner: &'static str,
        faults: Faults,
        findings: &'a mut Vec<Finding>,
    ) -> Option<Self> {
        let Value::Map(entries) = &item.value else {
            let message = format!("a {owner} must be a mapping, and this is {}", described(item));
            findings.push(faults.mistyped.at(item.span, message).fix("write its fields as `key: value`"));
            return None;
        };
        Some(Self { entries, span: item.span, owner, faults, findings })
    }

    pub fn entries(&self) -> &'a [Entry] {
        self.entries
    }

    /// A field that is `null` is not there.
    pub fn get(&self, name: &str) -> Option<&'a Item> {
        let entry = self.entries.iter().find(|entry| entry.key == name)?;
        Some(&entry.item).filter(|item| !matches!(item.value, Value::Null))
    }

    /// The first of a field's two spellings that is used.
    pub fn spelling(&self, usual: &'static str, other: &'static str) -> &'static str {
        if self.get(usual).is_some() { usual } else { other }
    }

    pub fn require(&mut self, name: &str, example: &str) {
        let is_blank = |item: &Item| matches!(&item.value, Value::Text(text) if text.trim().is_empty());
        if self.get(name).is_none_or(is_blank) {
            let span = self.entries.iter().find(|entry| entry.key == name).map_or(self.span, |it| it.span);
            let finding = self.faults.missing.at(span, format!("this {} has no `{name}`", self.owner));
            self.findings.push(finding.fix(format!("add one, such as `{name}: {example}`")));
        }
    }

    pub fn required_word(&mut self, name: &str, example: &str) -> Option<Word> {
        self.require(name, example);
        self.word(name).filter(|word| !word.text.trim().is_empty())
    }

    pub fn word(&mut self, name: &str) -> Option<Word> {
        self.as_word(name, self.get(name)?)
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        self.word(name).map(|word| word.text)
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        match self.get(name)? {
            Item { value: Value::Flag(flag), .. } => Some(*flag),
            other => self.mistyped(name, other, "`true` or `false`", "write one of them, without quotes"),
        }
    }

    pub fn list(&mut self, name: &str) -> &'a [Item] {
        match self.get(name) {
            Some(Item { value: Value::List(items), span }) if items.len() > MOST_ITEMS => {
                let finding = self.faults.mistyped.at(*span, format!("`{name}` has over {MOST_ITEMS} items"));
                self.findings.push(finding.fix("keep only those that are needed"));
                &[]
            }
            Some(Item { value: Value::List(items), .. }) => items,
            Some(other) => self.mistyped(name, other, "a list", "put it in `[` and `]`").unwrap_or_default(),
            None => &[],
        }
    }

    pub fn words(&mut self, name: &str) -> Vec<Word> {
        self.list(name).iter().filter_map(|item| self.as_word(name, item)).collect()
    }

    fn as_word(&mut self, name: &str, item: &Item) -> Option<Word> {
        match &item.value {
            Value::Text(text) => Some(Word { text: text.clone(), span: item.span }),
            _ => self.mistyped(name, item, "text", "put it in quotes"),
        }
    }

    pub fn mistyped<T>(&mut self, name: &str, item: &Item, wanted: &str, fix: &str) -> Option<T> {
        let message = format!("`{name}` takes {wanted}, and this is {}", described(item));
        self.findings.push(self.faults.mistyped.at(item.span, message).fix(fix));
        None
    }
}

fn described(item: &Item) -> &'static str {
    match item.value {
        Value::Null => "empty",
        Value::Flag(_) => "a truth value",
        Value::Number(_) => "a number",
        Value::Text(_) => "text",
        Value::List(_) => "a list",
        Value::Map(_) => "a mapping",
    }
}
