//! What a checkpoint stores about a run's progress.
//!
//! `State` holds nothing that grows with the number of steps. Whatever does is a sum over the
//! run's `Attempt`s, each of which is stored once, in its own checkpoint.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::caps::{Cap, Spent, Tokens};
use super::report::Verdict;
use super::track::Tracks;
use super::{LaneId, MAIN, Nest, Phase, Track, TrackId};
use crate::pipeline::{Meaning, NodeId};

pub type Inputs = BTreeMap<String, String>;

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// A process is carrying it on.
    Running,
    /// A gate needs an answer.
    Waiting,
    /// It met a cap or trouble outside the pipeline, or was interrupted. It can be resumed.
    Held,
    /// It came to an exit with its goal gates met.
    Succeeded,
    /// A step failed with nowhere to go. Resuming tries that step again.
    Failed,
    /// Someone ended it for good.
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
    pub tracks: Tracks,
    /// The last that was given to a track or a lane.
    #[serde(default)]
    pub(super) last_id: usize,
    /// The track whose gate was last asked, or whose step held the run.
    #[serde(default)]
    pub(super) focus: TrackId,
    pub spent: Spent,
    /// The part of `spent.usd` that went on attempts that were cut off and left no record.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lost_usd: BTreeMap<NodeId, f64>,
    /// The cap that holds the run.
    pub(super) met_cap: Option<Cap>,
    /// Each entry grants its cap once more.
    pub(super) granted: Vec<Cap>,
    /// The main track's.
    pub(super) last_answer: Option<Meaning>,
}

/// One finished attempt at a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub track: TrackId,
    /// The fan-outs and managers that it ran under, the outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<Nest>,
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

/// A lane that the run has a use for, and the lane that it is forked from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneUse {
    pub lane: LaneId,
    pub from: LaneId,
    /// When it is no longer in use, only its commits go back.
    pub is_scratch: bool,
}

impl State {
    pub fn main(&self) -> &Track {
        &self.tracks[MAIN]
    }

    /// Where the run is, for whoever has room for one place: at its open gate, or at the step that holds it.
    pub fn current(&self) -> &Track {
        let focus = self.tracks.find(self.focus);
        focus.filter(|track| !matches!(track.phase, Phase::Nesting | Phase::Ended)).unwrap_or(self.main())
    }

    pub fn is_sound(&self) -> bool {
        self.tracks.are_in_order()
    }

    /// A track whose last gate answer was "stop" publishes nothing.
    pub fn may_publish(&self, id: TrackId) -> bool {
        self.last_answer(id) != Some(Meaning::Stop)
    }

    pub(super) fn last_answer(&self, id: TrackId) -> Option<Meaning> {
        self.tracks[id].nested.as_ref().map_or(self.last_answer, |nested| nested.last_answer)
    }

    pub(super) fn set_last_answer(&mut self, id: TrackId, meaning: Option<Meaning>) {
        *self.tracks[id].nested.as_mut().map_or(&mut self.last_answer, |nested| &mut nested.last_answer) =
            meaning;
    }

    pub(super) fn new_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    /// The tracks that wait at a gate, with their deadlines, in the order in which they are asked.
    pub fn asking(&self) -> impl Iterator<Item = (TrackId, Option<Timestamp>)> {
        let others = self.tracks.iter().filter(|track| track.id != self.focus);
        self.tracks.find(self.focus).into_iter().chain(others).filter_map(|track| match track.phase {
            Phase::Asking { deadline } => Some((track.id, deadline)),
            _ => None,
        })
    }

    /// The tracks that need only their time to come, with that time.
    pub fn ready(&self) -> impl Iterator<Item = (TrackId, Timestamp)> {
        self.tracks.iter().filter_map(|track| Some((track.id, track.phase.due_at()?)))
    }

    /// The track that is the first to go on by itself, and when.
    pub(super) fn first_due(&self) -> Option<(TrackId, Timestamp)> {
        self.ready().min_by_key(|(_, time)| *time)
    }

    /// When a waiting run goes on with nobody's answer.
    pub fn rests_until(&self) -> Option<Timestamp> {
        self.first_due().filter(|_| self.status == Status::Waiting).map(|(_, time)| time)
    }

    /// The lanes that tracks work in, but for the main one. Each comes after the lane that it is forked from.
    pub fn lanes_in_use(&self) -> Vec<LaneUse> {
        let mut lanes = Vec::new();
        for track in self.tracks.iter() {
            let mut from = track.parent().map_or(MAIN, |parent| self.tracks[parent].lane());
            for (position, &lane) in [track.home_lane()].iter().chain(&track.scratches).enumerate() {
                lanes.extend((lane != from).then_some(LaneUse { lane, from, is_scratch: position > 0 }));
                from = lane;
            }
        }
        lanes
    }

    /// The lanes of the branches that have ended, and wait to be merged.
    pub fn lanes_to_merge(&self) -> impl Iterator<Item = LaneId> {
        let forks = self.tracks.iter().filter_map(|track| track.fork.as_ref());
        forks.flat_map(|fork| &fork.ended).filter_map(|branch| branch.lane)
    }
}
