//! What is stored about a fan-out and its branches, and about a manager and its child.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Context, LaneId};
use crate::pipeline::{FanOut, Join, Node, NodeId, OnError, Outcome, Pipeline};
use crate::text::quoted;

pub const BEST_ID: &str = "parallel.fan_in.best_id";
pub const CONFLICTS: &str = "parallel.fan_in.conflicts";

/// One visit to a fan-out or a manager, as seen from a step under it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nest {
    pub node: NodeId,
    pub visit: u32,
    /// The branch's id, which is its first node's. A child has none.
    pub branch: Option<NodeId>,
}

impl Nest {
    /// Whether the two run side by side, so that neither hears of the other.
    pub fn are_apart(one: &[Self], other: &[Self]) -> bool {
        let first_difference = one.iter().zip(other).find(|(a, b)| a != b);
        first_difference.is_some_and(|(a, b)| (&a.node, a.visit) == (&b.node, b.visit))
    }

    /// A step's name with the branches that it is in, as `outer › inner › step`. A child's id says where it is.
    pub fn title(node: &str, within: &[Self]) -> String {
        let Some(first) = within.iter().find(|nest| nest.branch.is_some()) else { return node.to_owned() };
        let mut names = vec![&*first.node];
        names.extend(within.iter().filter_map(|nest| nest.branch.as_deref()));
        // The branch's own first node, or a child's node under it, already names it.
        names.pop_if(|branch| {
            node.strip_prefix(*branch).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        });
        names.push(node);
        names.join(" › ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub outcome: Outcome,
    pub notes: String,
}

impl Conclusion {
    pub(super) fn new(outcome: Outcome, notes: impl Into<String>) -> Self {
        Self { outcome, notes: notes.into() }
    }
}

/// A fan-out, from its beginning until its branches' work has been merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub fan_out: NodeId,
    /// Where the branches stop, if they meet at all.
    pub(super) join: Option<NodeId>,
    /// The join, if that is a fan-in and this fork's own. Otherwise the fan-out.
    pub(super) merges_at: NodeId,
    pub(super) stage: Stage,
    /// The edges whose branches have yet to begin, as positions among the fan-out's.
    pub(super) queued: VecDeque<usize>,
    /// In the order in which they ended.
    pub ended: Vec<Branch>,
    /// Enough branches succeeded, but the merge had to leave some out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_in_conflict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Running,
    /// Every branch has ended, and the fan-out's own step is due.
    Over,
    /// The fan-out's step is done.
    Concluded,
    /// The merge is done.
    Spent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub id: NodeId,
    /// `skipped` if it was stopped, or never begun.
    #[serde(flatten)]
    pub conclusion: Conclusion,
    pub(super) score: f64,
    /// Its work, until the merge.
    pub lane: Option<LaneId>,
    /// The node that it stopped before.
    pub(super) reached: Option<NodeId>,
    /// Its last gate answer was "stop".
    pub(super) is_rejected: bool,
    /// A merge that failed has taken its work, so a new try of the fan-out leaves it out.
    pub(super) is_merged: bool,
    /// The outputs and facts that its nodes gave.
    #[serde(default, skip_serializing_if = "Context::is_empty")]
    pub(super) values: Context,
}

impl Branch {
    pub fn has_succeeded(&self) -> bool {
        self.conclusion.outcome.meets_goal()
    }

    pub fn name_as_best(&self, context: &mut Context) {
        context.set(BEST_ID, &*self.id);
        context.set("parallel.fan_in.best_outcome", self.conclusion.outcome.as_str());
    }

    pub(super) fn has_failed(&self) -> bool {
        self.conclusion.outcome == Outcome::Fail
    }
}

impl Fork {
    /// The first nodes of the branches that have yet to begin.
    pub fn queued<'p>(&self, pipeline: &'p Pipeline) -> impl Iterator<Item = &'p Node> {
        let edges = pipeline.node(&self.fan_out).map_or(&[][..], |node| &node.edges);
        self.queued.iter().filter_map(|&position| edges.get(position)).map(|edge| pipeline.target(edge))
    }

    /// The best first: by outcome, then score, then id.
    pub fn ranked(&self) -> Vec<&Branch> {
        let rank = |branch: &Branch| (branch.conclusion.outcome != Outcome::Success, !branch.has_succeeded());
        let mut ranked: Vec<_> = self.ended.iter().collect();
        ranked.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.score.total_cmp(&a.score)).then(a.id.cmp(&b.id)));
        ranked
    }

    /// Whether the branches that are still to end can make no difference.
    pub(super) fn is_decided(&self, rules: &FanOut) -> bool {
        rules.join == Join::FirstSuccess && self.ended.iter().any(Branch::has_succeeded)
            || self.has_failed_fast(rules)
    }

    /// Whether enough of the branches have succeeded, once all have ended.
    pub(super) fn is_joined(&self, rules: &FanOut) -> bool {
        self.succeeded() >= self.needed(rules) && !self.has_failed_fast(rules)
    }

    fn has_failed_fast(&self, rules: &FanOut) -> bool {
        rules.on_error == OnError::FailFast && self.ended.iter().any(Branch::has_failed)
    }

    fn succeeded(&self) -> usize {
        self.ended.iter().filter(|branch| branch.has_succeeded()).count()
    }

    fn needed(&self, rules: &FanOut) -> usize {
        let counted = if rules.on_error == OnError::Ignore { self.succeeded() } else { self.ended.len() };
        match rules.join {
            Join::WaitAll | Join::FirstSuccess => 1,
            Join::AtLeast(k) => k,
            // Rounding must not make three of ten miss a share of 0.3.
            Join::Quorum(share) => ((share * counted as f64 - 1e-9).ceil() as usize).max(1),
        }
    }

    /// What the join comes to, and why.
    pub(super) fn conclusion(&self, rules: &FanOut) -> Conclusion {
        let (succeeded, needed) = (self.succeeded(), self.needed(rules));
        let failed = self.ended.iter().filter(|branch| branch.has_failed()).min_by_key(|branch| &branch.id);
        let outcome = match (rules.join, rules.on_error) {
            _ if !self.is_joined(rules) => Outcome::Fail,
            (Join::WaitAll, OnError::Continue) if failed.is_some() => Outcome::PartialSuccess,
            _ => Outcome::Success,
        };
        let all = format!("{} branch{}", self.ended.len(), if self.ended.len() == 1 { "" } else { "es" });
        let short =
            if succeeded < needed && needed > 1 { format!(", and {needed} must") } else { String::new() };
        let why = failed.map(|Branch { id, conclusion: Conclusion { notes, .. }, .. }| {
            if notes.starts_with(&quoted(id)) {
                format!("; {notes}")
            } else {
                format!("; in {}, {notes}", quoted(id))
            }
        });
        Conclusion::new(outcome, format!("{succeeded} of {all} succeeded{short}{}", why.unwrap_or_default()))
    }
}

/// A manager's visit, while its child runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Watch {
    pub cycles: u32,
    pub next_cycle: Option<Timestamp>,
    /// What the manager will report, once that is known.
    pub conclusion: Option<Conclusion>,
}
