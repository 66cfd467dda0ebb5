//! A gate's choices, and which of them an answer names.

use std::collections::HashSet;

use crate::pipeline::{Edge, Kind, Label, Meaning, Node, NodeIndex, Outcome, Pipeline};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub selection: Selection,
    pub text: String,
    pub by: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// A key, label or target id; or `approve`, `revise` or `reject`.
    Named(String),
    /// An approving review.
    Approve,
    /// A review that requests changes.
    RequestChanges,
}

#[derive(Clone, Copy, Debug)]
pub struct Choice<'p> {
    pub edge: &'p Edge,
    /// Its accelerator, or else its first character.
    pub key: char,
    pub label: &'p str,
    pub meaning: Option<Meaning>,
    pub target: &'p str,
    has_accelerator: bool,
}

pub enum Resolution<'p> {
    Chosen(Choice<'p>),
    /// Free text: for the edge marked `freeform`, or else for ordinary routing.
    Text(Option<Choice<'p>>),
    /// `reject`, at a gate with no edge for it.
    Rejected,
}

pub struct Choices<'p> {
    pub all: Vec<Choice<'p>>,
    is_freeform: bool,
}

impl<'p> Choices<'p> {
    pub fn at(pipeline: &'p Pipeline, gate: &'p Node) -> Self {
        let choice = |edge: &'p Edge| {
            let target = pipeline.target(edge).own_id();
            let Label { accelerator, text } = Label::parse(edge.label.as_deref().unwrap_or(target));
            let key = accelerator.or_else(|| text.chars().next()).unwrap_or('?').to_ascii_uppercase();
            let meaning = meaning(gate, edge);
            Choice { edge, key, label: text, meaning, has_accelerator: accelerator.is_some(), target }
        };
        let is_freeform = matches!(&gate.kind, Kind::Gate(gate) if gate.is_freeform);
        let mut all: Vec<_> = gate.edges.iter().map(choice).collect();
        if gate.flow.is_some() {
            let mut offered = HashSet::new();
            all.retain(|choice| choice.meaning.is_none_or(|meaning| offered.insert(meaning as u8)));
        }
        Self { all, is_freeform }
    }

    /// In a topology, all of a gate's edges that mean the same are one choice.
    pub fn along_with(gate: &'p Node, chosen: &'p Edge) -> Vec<&'p Edge> {
        let Some(meant) = meaning(gate, chosen) else { return vec![chosen] };
        gate.edges.iter().filter(|edge| meaning(gate, edge) == Some(meant)).collect()
    }

    pub fn takes_free_text(&self) -> bool {
        self.is_freeform || self.all.iter().any(|choice| choice.edge.is_freeform)
    }

    /// The choice that an answer names, if it names exactly one.
    pub fn select(&self, selection: &Selection) -> Option<Choice<'p>> {
        match self.resolve(selection)? {
            Resolution::Chosen(choice) => Some(choice),
            Resolution::Text(_) | Resolution::Rejected => None,
        }
    }

    /// The nodes that the answer may lead to.
    pub fn targets(&self, selection: &Selection) -> Vec<NodeIndex> {
        match self.resolve(selection) {
            Some(Resolution::Chosen(choice) | Resolution::Text(Some(choice))) => vec![choice.edge.to],
            Some(Resolution::Text(None)) => self.all.iter().map(|choice| choice.edge.to).collect(),
            Some(Resolution::Rejected) | None => Vec::new(),
        }
    }

    /// Whether the answer would close the gate.
    pub fn accepts(&self, selection: &Selection) -> bool {
        self.resolve(selection).is_some()
    }

    pub(super) fn resolve(&self, selection: &Selection) -> Option<Resolution<'p>> {
        let word = match selection {
            Selection::Approve => return self.meaning(&[Meaning::Approve]),
            Selection::RequestChanges => return self.meaning(&[Meaning::Redo, Meaning::Stop]),
            Selection::Named(word) => Label::normal(word),
        };
        let is_key = |choice: &Choice<'_>| choice.key.to_lowercase().eq(word.chars());
        let by_name = self.first_unique(&[
            &|choice| choice.has_accelerator && is_key(choice),
            &|choice| Label::normal(choice.label) == word,
            &|choice| choice.target.to_lowercase() == word,
            &is_key,
        ]);
        let turns_back =
            self.all.iter().any(|choice| matches!(choice.meaning, Some(Meaning::Stop | Meaning::Redo)));
        let by_meaning = || match word.as_str() {
            "approve" => self.meaning(&[Meaning::Approve]),
            "revise" => self.meaning(&[Meaning::Redo]),
            "reject" if turns_back => self.meaning(&[Meaning::Stop, Meaning::Redo]),
            "reject" => Some(Resolution::Rejected),
            _ => None,
        };
        let free_edge = self.all.iter().find(|choice| choice.edge.is_freeform);
        let as_text = || self.takes_free_text().then(|| Resolution::Text(free_edge.copied()));
        by_name.or_else(by_meaning).or_else(as_text)
    }

    /// The choice with the first of these meanings that any has, unless several share it.
    fn meaning(&self, preferred: &[Meaning]) -> Option<Resolution<'p>> {
        let meant = preferred
            .iter()
            .find(|meaning| self.all.iter().any(|choice| choice.meaning == Some(**meaning)))?;
        self.first_unique(&[&|choice| choice.meaning == Some(*meant)])
    }

    /// Order never decides: the first test that matches anything must match exactly one choice.
    fn first_unique(&self, tests: &[&dyn Fn(&Choice<'_>) -> bool]) -> Option<Resolution<'p>> {
        let test = tests.iter().find(|test| self.all.iter().any(test))?;
        let mut matches = self.all.iter().filter(|choice| test(choice));
        matches.next().filter(|_| matches.next().is_none()).copied().map(Resolution::Chosen)
    }
}

fn meaning(gate: &Node, edge: &Edge) -> Option<Meaning> {
    let is_only_edge = gate.edges.len() == 1;
    let by_words = edge.label.as_deref().and_then(Meaning::of_label);
    // The only way on is an approval, even if it is called "Retry"; but never if it is called "Abort".
    let by_being_alone = (is_only_edge && by_words != Some(Meaning::Stop)).then_some(Meaning::Approve);
    let asks = |outcome, other| edge.prefers(outcome, other);
    let by_condition = (asks(&Outcome::Success, &Outcome::Fail).then_some(Meaning::Approve))
        .or_else(|| asks(&Outcome::Fail, &Outcome::Success).then_some(Meaning::Redo));
    let by_handing_on = (gate.flow.is_some() && edge.is_plain()).then_some(Meaning::Approve);
    edge.meaning.or(by_being_alone).or(by_words).or(by_condition).or(by_handing_on)
}
