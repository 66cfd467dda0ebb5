//! Where the bot is: in a server, which stays, or in a job of GitHub Actions, which has an end.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::exec::Shell;
use crate::pipeline::{Kind, Node, Pipeline};

/// The workflow that tells the worker of a review.
pub const RELAY: &str = ".github/workflows/attractor-relay.yml";

pub enum Door {
    Server,
    Job(Job),
}

pub struct Job {
    /// Without one, the seal is under a key that everyone knows.
    has_state_key: bool,
    /// Whether it has its sandbox and agents yet. Until then it only finds out whether it needs them.
    is_equipped: bool,
    ends: Instant,
    has_begun_a_step: AtomicBool,
    has_turned_a_step_away: AtomicBool,
}

impl Door {
    pub fn job(&self) -> Option<&Job> {
        match self {
            Self::Server => None,
            Self::Job(job) => Some(job),
        }
    }

    /// In Actions, the validate job is that check.
    pub(super) fn reports_validation(&self) -> bool {
        self.job().is_none()
    }
}

impl Job {
    pub fn new(ends: Instant, has_state_key: bool, is_equipped: bool) -> Self {
        let (has_begun_a_step, has_turned_a_step_away) = Default::default();
        Self { has_state_key, is_equipped, ends, has_begun_a_step, has_turned_a_step_away }
    }

    pub fn time_left(&self) -> Duration {
        self.ends.saturating_duration_since(Instant::now())
    }

    pub(super) fn is_equipped(&self) -> bool {
        self.is_equipped
    }

    /// Whether the rest of the work is for the next job.
    pub(super) fn is_closing(&self) -> bool {
        self.has_turned_a_step_away.load(Relaxed) || self.time_left().is_zero()
    }

    /// A job's first step always gets its chance, since no later job would have more time for it.
    pub(super) fn admits(&self, node: &Node) -> bool {
        let fits = longest(node).is_none_or(|time| time <= self.time_left());
        let is_admitted = fits || !self.has_begun_a_step.load(Relaxed);
        self.has_turned_a_step_away.fetch_or(!is_admitted, Relaxed);
        is_admitted
    }

    pub(super) fn begin(&self, node: &Node) {
        self.has_begun_a_step.fetch_or(longest(node).is_some(), Relaxed);
    }

    /// Whoever could forge a private repository's checkpoint could also edit its workflow. So the key
    /// matters only where there is something to hide, or where not all writers are equal.
    pub(super) fn check_key(&self, is_public: bool, pipeline: &Pipeline) -> Result<()> {
        let has_rules = |node: &Node| {
            matches!(&node.kind, Kind::Gate(gate)
                if !gate.approvers.is_empty() || gate.approvals > 1 || !gate.allows_self_approval)
        };
        let what = match () {
            () if self.has_state_key => return Ok(()),
            () if is_public => "a public repository",
            () if pipeline.nodes.iter().any(has_rules) => "a pipeline with approver rules",
            () => return Ok(()),
        };
        Err(Error::new(format!("{what} needs a state key")).hint(
            "run `openssl rand -hex 32 | gh secret set ATTRACTOR_STATE_KEY`, and pass that secret as `state-key`",
        ))
    }
}

/// How long a step may take, if it starts a program or a model.
fn longest(node: &Node) -> Option<Duration> {
    let takes_time = node.runs_a_program();
    takes_time.then(|| node.timeout.unwrap_or(Shell::USUAL_TIMEOUT))
}
