//! An edge of the model, and the outcomes that it is for.

use std::sync::Arc;

use super::condition::Subject;
use super::{Condition, Fidelity, Meaning, NodeIndex, Outcome, Repair, Wire};
use crate::dot::Span;

#[derive(Clone, Debug)]
pub struct Edge {
    pub to: NodeIndex,
    pub span: Span,
    pub label: Option<Arc<str>>,
    /// As written, and as parsed.
    pub condition: Option<(Arc<str>, Arc<Condition>)>,
    pub status: Option<Outcome>,
    pub weight: f64,
    /// Ranks the branch that it starts.
    pub score: f64,
    pub restarts_loop: bool,
    pub repair: Option<Repair>,
    pub is_freeform: bool,
    /// The `review` attribute, which overrides the label's words.
    pub meaning: Option<Meaning>,
    /// These two are for the agent that it leads to.
    pub fidelity: Option<Fidelity>,
    pub thread: Option<Arc<str>>,
    pub wire: Option<Box<Wire>>,
}

impl Edge {
    pub(super) fn plain(to: NodeIndex, span: Span) -> Self {
        Self {
            to,
            span,
            label: None,
            condition: None,
            status: None,
            weight: 0.0,
            score: 0.0,
            restarts_loop: false,
            repair: None,
            is_freeform: false,
            meaning: None,
            fidelity: None,
            thread: None,
            wire: None,
        }
    }

    pub fn is_plain(&self) -> bool {
        self.condition.is_none() && self.status.is_none()
    }

    pub fn test(&self) -> Option<&Condition> {
        self.condition.as_ref().map(|(_, parsed)| &**parsed)
    }

    /// Whether its `status` and `condition` leave it open after this outcome.
    pub fn admits(&self, outcome: &Outcome) -> bool {
        self.status.as_ref().is_none_or(|status| status == outcome)
            && self.test().is_none_or(|test| test.can_hold_after(outcome))
    }

    /// Whether it is for `outcome` as opposed to `other`.
    pub fn prefers(&self, outcome: &Outcome, other: &Outcome) -> bool {
        self.admits(outcome) && !self.admits(other)
    }

    /// Whether its `status` or `condition` mentions this outcome.
    pub fn names(&self, outcome: &Outcome) -> bool {
        let mentions = |test: &Condition| {
            let checks = test.checks_of(&Subject::Outcome);
            checks.iter().any(|check| check.passes(outcome.as_str()) && !check.passes(Outcome::Fail.as_str()))
        };
        self.status.as_ref() == Some(outcome) || self.test().is_some_and(mentions)
    }
}
