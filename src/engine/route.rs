//! Which edge a verdict takes. The linter calls this too, so that the two cannot disagree.

use std::borrow::Cow;

use super::Context;
use super::report::Verdict;
use crate::pipeline::condition::Facts;
use crate::pipeline::{Condition, Edge, Label, Node, Outcome, Pipeline};

pub struct Situation<'p, 'a> {
    pub pipeline: &'p Pipeline,
    pub node: &'p Node,
    pub verdict: &'a Verdict,
    pub context: &'a Context,
    /// The step broke down, as opposed to reporting a failure.
    pub broke: bool,
}

struct Reading<'a> {
    situation: &'a Situation<'a, 'a>,
    outcome: &'a Outcome,
}

impl Facts for Reading<'_> {
    fn outcome(&self) -> &Outcome {
        self.outcome
    }

    fn preferred_label(&self) -> &str {
        &self.situation.verdict.preferred_label
    }

    fn context(&self, key: &str) -> Cow<'_, str> {
        self.situation.context.text(key).unwrap_or_default()
    }
}

impl<'p> Situation<'p, '_> {
    pub fn edge(&self) -> Option<&'p Edge> {
        let outcome = &self.verdict.outcome;
        let all = |_: &Edge| true;
        let unaware = |edge: &Edge| !edge.names(outcome);
        match outcome {
            // Only the edges that name these two see them. To the rest, they are a failure.
            Outcome::Custom(_) | Outcome::Retry => (self.tested(outcome, |edge| edge.names(outcome)))
                .or_else(|| self.tested(&Outcome::Fail, unaware))
                .or_else(|| self.plain(&Outcome::Fail)),
            Outcome::PartialSuccess => (self.tested(outcome, all))
                .or_else(|| self.plain(&Outcome::Success))
                .or_else(|| self.tested(&Outcome::Success, unaware)),
            _ => self.tested(outcome, all).or_else(|| self.plain(outcome)),
        }
    }

    /// Whether the edge has a condition, and it holds with the outcome read as this one.
    pub(super) fn holds(&self, edge: &Edge, outcome: &Outcome) -> bool {
        edge.test().is_some_and(|test| test.holds(&Reading { situation: self, outcome }))
    }

    /// Whether the edge's `status` and `condition` are met.
    pub fn allows(&self, edge: &Edge) -> bool {
        edge.status.as_ref().is_none_or(|status| *status == self.verdict.outcome)
            && edge.test().is_none_or(|test| self.meets(test))
    }

    pub fn meets(&self, condition: &Condition) -> bool {
        condition.holds(&Reading { situation: self, outcome: &self.verdict.outcome })
    }

    /// Steps 1 and 2: edges with only a condition, then edges with a status.
    fn tested(&self, outcome: &Outcome, considered: impl Fn(&Edge) -> bool) -> Option<&'p Edge> {
        let reading = Reading { situation: self, outcome };
        let with_status = |status: Option<&Outcome>| {
            let edges =
                self.node.edges.iter().filter(|edge| !edge.is_plain() && edge.status.as_ref() == status);
            let holds = |edge: &Edge| edge.test().is_none_or(|test| test.holds(&reading));
            best(self.pipeline, edges.filter(|edge| self.is_open(edge) && considered(edge) && holds(edge)))
        };
        with_status(None).or_else(|| with_status(Some(outcome)))
    }

    /// Steps 3 to 5: the preferred label, the suggested ids, then weight.
    fn plain(&self, outcome: &Outcome) -> Option<&'p Edge> {
        let (pipeline, node) = (self.pipeline, self.node);
        let open = || node.edges.iter().filter(|edge| edge.is_plain() && self.is_open(edge));
        let among = |wanted: &dyn Fn(&Edge) -> bool| best(pipeline, open().filter(|edge| wanted(edge)));
        let preferred = Label::normal(&self.verdict.preferred_label);
        let is_preferred = |label: &str| !preferred.is_empty() && Label::normal(label) == preferred;
        let failed = *outcome == Outcome::Fail;
        let reads_labels = node.is_diamond() || node.is_judge() && !failed;
        let stands_for =
            |edge: &Edge| edge.label.as_deref().filter(|_| reads_labels).and_then(Label::outcome);
        let takes_failure = failed && self.any_plain_edge_takes_failure();
        among(&|edge| edge.label.as_deref().is_some_and(is_preferred))
            .or_else(|| {
                (self.verdict.suggested_next_ids.iter())
                    .find_map(|id| among(&|edge| pipeline.target(edge).own_id() == id))
            })
            .or_else(|| among(&|edge| stands_for(edge).as_ref() == Some(outcome)))
            .or_else(|| {
                among(&|edge| {
                    // A failure never goes down "yes", nor a success down "no".
                    let contradicts =
                        stands_for(edge).is_some_and(|meant| (meant == Outcome::Fail) != failed);
                    let leads_to_diamond = pipeline.target(edge).is_diamond() && !self.is_broken_judge();
                    !contradicts && (!failed || takes_failure || leads_to_diamond)
                })
            })
    }

    /// Whether its repair budget, if it has one, has a crossing left.
    fn is_open(&self, edge: &Edge) -> bool {
        edge.repair.as_ref().is_none_or(|repair| self.context.count(&repair.counter()) < repair.budget.into())
    }

    fn any_plain_edge_takes_failure(&self) -> bool {
        let node = self.node;
        let is_an_else = || node.edges.iter().any(|edge| edge.prefers(&Outcome::Success, &Outcome::Fail));
        node.is_diamond() || node.continues_on_failure || !self.is_broken_judge() && is_an_else()
    }

    fn is_broken_judge(&self) -> bool {
        self.broke && self.node.is_judge()
    }
}

/// The heaviest edge; among equals, one with a repair budget, and then the one whose target's id comes first.
pub fn best<'e>(pipeline: &Pipeline, edges: impl Iterator<Item = &'e Edge>) -> Option<&'e Edge> {
    edges.min_by(|a, b| {
        let rank = |edge: &Edge| (edge.repair.is_none(), &pipeline.target(edge).id);
        b.weight.total_cmp(&a.weight).then_with(|| rank(a).cmp(&rank(b)))
    })
}

/// The plain edges that share the highest weight. With several, a label or an id's spelling decides.
pub fn heaviest_plain_edges<'p>(pipeline: &Pipeline, node: &'p Node) -> Vec<&'p Edge> {
    let plain = node.edges.iter().filter(|edge| edge.is_plain() && edge.repair.is_none());
    let top = best(pipeline, plain.clone()).map(|edge| edge.weight);
    plain.filter(|edge| Some(edge.weight) == top).collect()
}
