//! What a checkpoint stores about a run's progress.
//!
//! `State` holds nothing that grows with the number of steps. Whatever does is a sum over the
//! run's `Attempt`s, each of which is stored once, in its own checkpoint.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::caps::{Cap, Spent, Tokens};
use super::{Context, Deliveries};
use crate::pipeline::{Meaning, NodeId, Outcome};

pub type Inputs = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Running,
    Waiting,
    Held,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    /// Whether nothing can make the run go on. A failed run can still be resumed.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cancelled)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub status: Status,
    pub reason: Option<String>,
    /// The main track first. Parallel branches add theirs after it.
    pub tracks: Vec<Track>,
    pub spent: Spent,
    /// The part of `spent.usd` that went on attempts that were cut off and left no record.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lost_usd: BTreeMap<NodeId, f64>,
    /// The cap that holds the run.
    pub(super) met_cap: Option<Cap>,
    /// Each entry grants its cap once more.
    pub(super) granted: Vec<Cap>,
    pub(super) last_answer: Option<Meaning>,
}

/// A track's position in `State::tracks`.
pub type TrackId = usize;

/// One line of work through the graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Track {
    pub node: NodeId,
    pub visit: u32,
    pub attempt: u32,
    /// How often a worker died during this visit. Each time counts against the node's cap on visits.
    pub(super) lost_attempts: u32,
    pub phase: Phase,
    pub context: Context,
    /// What a reviewer said, until an agent has heard it.
    pub feedback: Option<Feedback>,
    pub(super) arrival: Option<Arrival>,
    /// The last node that did work, and what it reported: a diamond passes this on.
    pub(super) last_worker: NodeId,
    pub(super) last_verdict: Verdict,
    #[serde(default, skip_serializing_if = "Deliveries::is_empty")]
    pub deliveries: Deliveries,
}

/// Where a track came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Arrival {
    pub from: NodeId,
    /// A position among that node's edges. A retry target is reached by none.
    pub edge: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", tag = "is")]
pub enum Phase {
    /// May begin, after a retry's backoff or a wait node's time.
    Ready {
        not_before: Option<Timestamp>,
    },
    /// Found in a stored state, this means that the attempt was cut off.
    Working,
    Asking {
        deadline: Option<Timestamp>,
    },
    Ended,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Feedback {
    pub by: String,
    pub text: String,
}

/// The part of a report that decides the next edge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub preferred_label: String,
    pub suggested_next_ids: Vec<String>,
}

/// One finished attempt at a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub track: TrackId,
    pub node: NodeId,
    pub visit: u32,
    pub attempt: u32,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What happened, in a line: why it failed, what was chosen, what was committed.
    pub notes: String,
    pub cost_usd: f64,
    #[serde(default, skip_serializing_if = "Tokens::is_zero")]
    pub tokens: Tokens,
    /// The one that ran it, if it is an agent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// Another attempt follows, so this one is not part of the run's path.
    pub is_retried: bool,
    /// It left by a `loop_restart` edge, so agents hear of nothing up to here.
    pub restarts_loop: bool,
}

impl State {
    pub fn main(&self) -> &Track {
        &self.tracks[0]
    }

    /// A run whose last gate answer was "stop" publishes nothing.
    pub fn may_publish(&self) -> bool {
        self.last_answer != Some(Meaning::Stop)
    }

    /// The tracks that wait at a gate, with their deadlines.
    pub fn asking(&self) -> impl Iterator<Item = (TrackId, Option<Timestamp>)> {
        self.tracks.iter().enumerate().filter_map(|(id, track)| match track.phase {
            Phase::Asking { deadline } => Some((id, deadline)),
            _ => None,
        })
    }
}
