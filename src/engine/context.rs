//! The flat keys and values that steps share and conditions read.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::pipeline::Node;

/// With a node's id: the keys that steps have set since it last began.
const WRITTEN_SINCE: &str = "internal.written_since.";
/// The same since the track's branch began.
const WRITTEN_IN_BRANCH: &str = "internal.written_since.(branch)";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context(BTreeMap<String, Value>);

impl Context {
    /// An object is stored as its leaves, under dotted keys.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        let key = key.into();
        match value.into() {
            Value::Object(fields) => {
                for (name, value) in fields {
                    self.set(format!("{key}.{name}"), value);
                }
            }
            value => drop(self.0.insert(key.strip_prefix("context.").unwrap_or(&key).to_owned(), value)),
        }
    }

    /// An object is stored as itself too, so that a prompt can show all of it.
    pub(super) fn set_with_whole(&mut self, key: &str, value: Value) {
        if value.is_object() {
            self.0.insert(key.to_owned(), value.clone());
        }
        self.set(key, value);
    }

    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        Some(match self.0.get(key)? {
            Value::String(text) => text.into(),
            Value::Null => "".into(),
            other => other.to_string().into(),
        })
    }

    /// What steps have set on purpose, as opposed to what is kept for every step.
    pub fn of_steps(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        const KEPT: [&str; 12] = [
            "current_node",
            "graph",
            "human",
            "internal",
            "last_response",
            "last_stage",
            "outcome",
            "parallel",
            "preferred_label",
            "stack",
            "tool",
            "tool_stdout",
        ];
        let own =
            self.0.keys().filter(|key| !key.split('.').next().is_some_and(|first| KEPT.contains(&first)));
        own.filter_map(|key| Some((key.as_str(), self.text(key)?)))
    }

    pub fn count(&self, key: &str) -> u64 {
        self.0.get(key).and_then(Value::as_u64).unwrap_or(0)
    }

    pub fn forget(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.0.retain(|key, _| !unwanted(key));
    }

    /// Copies some of another track's values.
    pub(super) fn take_from(&mut self, other: &Self, is_wanted: impl Fn(&str) -> bool) {
        self.0.extend(
            other.0.iter().filter(|(key, _)| is_wanted(key)).map(|(key, value)| (key.clone(), value.clone())),
        );
    }

    /// Takes a step's updates, except to the keys that only the engine and a gate may set.
    pub fn update(&mut self, mut updates: Self) {
        updates.forget(|key| key.starts_with("internal.") || key.starts_with("human.gate."));
        let lists = self.0.iter_mut().filter(|(key, _)| key.starts_with(WRITTEN_SINCE));
        for written in lists.filter_map(|(_, list)| list.as_array_mut()) {
            written.retain(|key| key.as_str().is_some_and(|key| !updates.0.contains_key(key)));
            written.extend(updates.0.keys().map(|key| key.as_str().into()));
        }
        self.0.extend(updates.0);
    }

    /// Keeps a list of what is written from here on, if a restart at this node would clear that.
    pub(super) fn begin(&mut self, node: &Node) {
        if node.begins_rounds {
            self.set(format!("{WRITTEN_SINCE}{}", node.id), Value::Array(Vec::new()));
        }
    }

    pub(super) fn begin_branch(&mut self) {
        self.set(WRITTEN_IN_BRANCH, Value::Array(Vec::new()));
    }

    pub(super) fn written_in_branch(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let written = self.0.get(WRITTEN_IN_BRANCH).and_then(Value::as_array).into_iter().flatten();
        let entries =
            written.filter_map(|key| self.0.get_key_value(key.as_str().filter(|key| is_wanted(key))?));
        Self(entries.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn forget_since_start_of(&mut self, node: &Node) {
        let written = self.0.remove(&format!("{WRITTEN_SINCE}{}", node.id)).unwrap_or_default();
        for key in written.as_array().into_iter().flatten().filter_map(Value::as_str) {
            self.0.remove(key);
        }
    }
}

impl From<Context> for BTreeMap<String, Value> {
    fn from(context: Context) -> Self {
        context.0
    }
}
