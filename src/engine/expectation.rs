//! What the graph expects an agent to say, and what its words then mean.

use std::collections::{BTreeSet, HashSet};

use super::Wanted;
use super::paths::{decided_edges, deciders};
use super::report::Verdict;
use crate::pipeline::condition::Subject;
use crate::pipeline::{Condition, Edge, Label, Node, Outcome, Pipeline};

pub struct Expectation<'p> {
    /// Whether a reply with no verdict must be asked for again.
    pub needs_verdict: bool,
    pub outcomes: BTreeSet<Outcome>,
    /// The labels to choose from, each with the edge that it names.
    labels: Vec<(&'p str, &'p Edge)>,
    pub outputs: Vec<Wanted<'p>>,
}

impl<'p> Expectation<'p> {
    pub fn of(pipeline: &'p Pipeline, node: &'p Node) -> Self {
        let (mut labels, mut outcomes) = (Vec::new(), BTreeSet::from([Outcome::Success, Outcome::Fail]));
        for edge in decided_edges(pipeline, node) {
            outcomes.extend(edge.status.clone());
            if let Some(test) = edge.test() {
                outcomes.extend(test.literals_of(&Subject::Outcome).map(Outcome::from_word));
                labels.extend(test.literals_of(&Subject::PreferredLabel).map(|label| (label, edge)));
            }
            let can_be_picked = !edge.is_plain() || picks_among_plain_edges(node);
            labels.extend(edge.label.as_deref().filter(|_| can_be_picked).map(|label| (label, edge)));
        }
        let matters = || node.is_goal_gate || deciders(pipeline, node).into_iter().any(depends_on_verdict);
        let needs_verdict =
            node.agent().and_then(|agent| agent.auto_status).map_or_else(matters, |auto| !auto);
        Self { needs_verdict, outcomes, labels, outputs: Wanted::of(pipeline, node) }
    }

    /// For a reply that is only text, such as a commit message.
    pub fn nothing() -> Self {
        Self { needs_verdict: false, outcomes: BTreeSet::new(), labels: Vec::new(), outputs: Vec::new() }
    }

    /// The labels that can steer the run, to offer to the agent.
    pub fn labels(&self) -> Vec<&'p str> {
        let steers = |label: &str, edge: &Edge| {
            edge.is_plain() || edge.test().is_some_and(|test| turns_on_label(test, label))
        };
        let mut seen = HashSet::new();
        let offered = self
            .labels
            .iter()
            .filter(|(label, edge)| steers(label, edge) && seen.insert(Label::normal(label)));
        offered.map(|(label, _)| Label::parse(label).text).collect()
    }

    /// The verdict that choosing `label` amounts to, if it is one of the labels.
    pub fn verdict_for(&self, label: &str) -> Option<Verdict> {
        let wanted = Label::normal(label);
        let (label, edge) = self.labels.iter().find(|(known, _)| Label::normal(known) == wanted)?;
        // Naming the edge "No", whose condition is `outcome=fail`, must not be read as a success.
        let outcome = self.outcomes.iter().find(|outcome| edge.admits(outcome)).cloned().unwrap_or_default();
        let preferred_label = (*label).to_owned();
        Some(Verdict { outcome, preferred_label, suggested_next_ids: Vec::new() })
    }
}

/// Whether it names the label; or asks for any but another, so that the agent needs this one to say no.
fn turns_on_label(test: &Condition, label: &str) -> bool {
    let mut named = test.literals_of(&Subject::PreferredLabel).peekable();
    matches!(test, Condition::Not(_)) && named.peek().is_some()
        || named.any(|literal| Label::normal(literal) == Label::normal(label))
}

/// In a topology a label says what an edge carries, and only a decision has to choose.
fn picks_among_plain_edges(node: &Node) -> bool {
    node.flow.is_none() || node.is_judge()
}

fn depends_on_verdict(node: &Node) -> bool {
    let tests_verdict = |edge: &Edge| {
        let tests = |subject| edge.test().is_some_and(|test| !test.checks_of(subject).is_empty());
        edge.status.is_some() || tests(&Subject::Outcome) || tests(&Subject::PreferredLabel)
    };
    let mut weights = HashSet::new();
    let mut labelled = node
        .edges
        .iter()
        .filter(|edge| edge.is_plain() && edge.label.is_some() && picks_among_plain_edges(node));
    node.edges.iter().any(tests_verdict) || labelled.any(|edge| !weights.insert(edge.weight.to_bits()))
}
