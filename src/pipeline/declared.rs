//! What a versioned graph declares: its inputs, the values that its nodes give, and how it can end.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{Node, Pipeline, did_you_mean};
use crate::error::{Error, Result};
use crate::text::{MOST_LISTED, listed, quoted};

#[derive(Debug)]
pub struct Input {
    pub name: String,
    pub default: Option<String>,
    /// The file and line that declare it.
    pub place: Arc<str>,
}

/// An agent's output, or a script's fact.
#[derive(Clone, Debug)]
pub struct Field {
    /// In the JSON object that the step ends with.
    pub name: String,
    /// In the context.
    pub key: String,
    pub kind: FieldKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// A value that the node's conditions name.
    Choice,
    Text,
    Json,
    /// Changed files.
    Work,
    Bool,
    Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Pull,
    Threads,
    Diff,
    Worktree,
}

/// What an exit makes of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Success,
    Failed,
    Aborted,
}

/// An edge matches only until the edges of its round have been crossed `budget` times.
#[derive(Clone, Debug)]
pub struct Repair {
    pub round: Arc<str>,
    pub budget: u32,
}

impl Field {
    /// Whether a key of the context is this value, or a part of it.
    fn covers(&self, key: &str) -> bool {
        (key.strip_prefix(&self.key))
            .is_some_and(|rest| rest.is_empty() || self.kind == FieldKind::Json && rest.starts_with('.'))
    }
}

impl Node {
    /// Whether a key of the context is one of its outputs or facts.
    pub fn declares(&self, key: &str) -> bool {
        self.yields.iter().any(|field| field.covers(key))
    }
}

/// The fields of many nodes, by their keys.
#[derive(Default)]
pub struct Declared<'a>(HashMap<&'a str, Vec<&'a Field>>);

impl<'a> Declared<'a> {
    pub fn of(fields: impl IntoIterator<Item = &'a Field>) -> Self {
        let mut declared = Self::default();
        fields.into_iter().for_each(|field| declared.0.entry(&field.key).or_default().push(field));
        declared
    }

    pub fn covers(&self, key: &str) -> bool {
        let wholes = std::iter::successors(Some(key), |key| Some(key.rsplit_once('.')?.0));
        wholes.filter_map(|whole| self.0.get(whole)).flatten().any(|field| field.covers(key))
    }
}

impl Probe {
    pub(super) fn named(word: &str) -> Self {
        match word {
            "pr" => Self::Pull,
            "threads" => Self::Threads,
            "diff" => Self::Diff,
            _ => Self::Worktree,
        }
    }
}

impl Ending {
    pub(super) fn named(word: &str) -> Option<Self> {
        match word {
            "success" => Some(Self::Success),
            "failed" => Some(Self::Failed),
            "aborted" => Some(Self::Aborted),
            _ => None,
        }
    }
}

impl Repair {
    /// The context's key for how often the round's edges have been crossed.
    pub fn counter(&self) -> String {
        format!("internal.repair_count.{}", self.round)
    }
}

impl Pipeline {
    /// The given inputs with the defaults, or why they will not do. Only a versioned graph declares any.
    pub fn inputs_from(
        &self,
        mut given: BTreeMap<String, String>,
        goal: Option<&str>,
    ) -> Result<BTreeMap<String, String>> {
        if !self.is_versioned {
            return Ok(given);
        }
        let names = Vec::from_iter(self.inputs.iter().map(|input| input.name.as_str()));
        if let Some(stranger) = given.keys().find(|name| !names.contains(&name.as_str())) {
            let listed = listed(names.iter().copied(), MOST_LISTED);
            let (problem, hint) = match self.inputs.first() {
                Some(Input { place, .. }) => (place.as_ref(), format!("its inputs are {listed}")),
                None => ("the pipeline", "leave it out, or list it in the graph's `inputs`".into()),
            };
            return Err(Error::new(format!("{problem} declares no input {}", quoted(stranger)))
                .hint(did_you_mean(stranger, names.iter()).unwrap_or(hint)));
        }
        let mut missing = Vec::new();
        for input in &self.inputs {
            match goal.filter(|_| input.name == "goal").or(input.default.as_deref()) {
                Some(value) => drop(given.entry(input.name.clone()).or_insert_with(|| value.to_owned())),
                None if given.contains_key(&input.name) => {}
                None => missing.push(input),
            }
        }
        let Some(Input { name, place, .. }) = missing.first() else { return Ok(given) };
        let listed = listed(missing.iter().map(|input| input.name.as_str()), MOST_LISTED);
        let plural = if missing.len() > 1 { "s" } else { "" };
        Err(Error::new(format!("{place} needs the input{plural} {listed}"))
            .hint(format!("give `{name}=VALUE`, after `--input` in a terminal, or add it to `defaults`")))
    }
}
