//! The limits on visits, steps and money, checked in one place before every attempt.

use serde::{Deserialize, Serialize};

use super::{State, Track};
use crate::pipeline::{Caps, Node, NodeId, Pipeline};
use crate::text::quoted;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub steps: u32,
    pub agent_visits: u32,
    pub usd: f64,
}

/// What a step put through a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// With the cached ones.
    pub input: u64,
    pub cached: u64,
    /// With reasoning.
    pub output: u64,
}

impl Tokens {
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl std::iter::Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            input: sum.input.saturating_add(more.input),
            cached: sum.cached.saturating_add(more.cached),
            output: sum.output.saturating_add(more.output),
        })
    }
}

impl Spent {
    pub(super) fn begin(&mut self, node: &Node) {
        self.steps += 1;
        self.agent_visits += u32::from(node.agent().is_some());
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cap {
    Steps,
    AgentVisits,
    Budget,
    Visits(NodeId),
    NodeBudget(NodeId),
}

/// To a billionth, so that ten times ten cents meets a cap of a dollar, and a sum of money reads
/// back from JSON as it was written.
pub fn rounded(amount: f64) -> f64 {
    (amount * 1e9).round() / 1e9
}

/// The cap that forbids the track's next attempt.
pub fn first_met(caps: Caps, state: &State, track: &Track, node: &Node, node_usd: f64) -> Option<Allowance> {
    let (spent, calls_agent) = (state.spent, node.agent().is_some());
    let visit_cap = node.max_visits.unwrap_or(caps.node_visits);
    let earlier_visits = track.visit - 1 + track.lost_attempts;
    let checks = [
        (Cap::Visits(node.id.clone()), f64::from(earlier_visits), Some(f64::from(visit_cap))),
        (Cap::Steps, spent.steps.into(), Some(caps.steps.into())),
        (Cap::AgentVisits, spent.agent_visits.into(), calls_agent.then_some(caps.agent_visits.into())),
        (Cap::Budget, spent.usd, calls_agent.then_some(caps.budget_usd)),
        (Cap::NodeBudget(node.id.clone()), node_usd, node.max_budget_usd),
    ];
    let mut allowances =
        checks.into_iter().filter_map(|(cap, used, each)| Some(Allowance::of(cap, used, each?, state)));
    allowances.find(|allowance| allowance.left() <= 0.0)
}

pub fn of_run(caps: Caps, state: &State) -> Allowance {
    Allowance::of(Cap::Budget, state.spent.usd, caps.budget_usd, state)
}

pub fn tightest_budget(caps: Caps, state: &State, node: &Node, node_usd: f64) -> Allowance {
    let of_run = of_run(caps, state);
    let of_node = node
        .max_budget_usd
        .map(|each| Allowance::of(Cap::NodeBudget(node.id.clone()), node_usd, each, state));
    of_node.filter(|own| own.left() < of_run.left()).unwrap_or(of_run)
}

/// A cap with what has been granted since, and how much of that is used.
pub struct Allowance {
    pub(super) cap: Cap,
    limit: f64,
    used: f64,
}

impl Allowance {
    fn of(cap: Cap, used: f64, each: f64, state: &State) -> Self {
        let grants = state.granted.iter().filter(|granted| **granted == cap).count();
        Self { cap, limit: rounded(each * (grants + 1) as f64), used }
    }

    pub fn left(&self) -> f64 {
        self.limit - self.used
    }

    pub(super) fn reason(&self, pipeline: &Pipeline) -> String {
        let limit = self.limit;
        match &self.cap {
            Cap::Visits(id) => format!("{} met its cap of {limit} visits (max_visits)", quoted(id)),
            Cap::Steps => format!("the run met its cap of {limit} steps (max_steps)"),
            Cap::AgentVisits => {
                let attribute = if pipeline.is_versioned { "max_visits" } else { "max_agent_visits" };
                format!("the run met its cap of {limit} agent visits ({attribute})")
            }
            Cap::Budget => format!("the run met its cap of ${limit:.2} (max_budget_usd)"),
            Cap::NodeBudget(id) => format!("{} met its cap of ${limit:.2} (max_budget_usd)", quoted(id)),
        }
    }
}
