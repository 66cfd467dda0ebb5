//! A line of work through the graph: the run's own, a parallel branch, or a manager's child.

use std::ops::{Deref, Index, IndexMut};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::nest::{Conclusion, Fork, Nest, Watch};
use super::report::Verdict;
use super::{Context, Deliveries};
use crate::pipeline::{Meaning, NodeId};
use crate::text::quoted;

/// No two tracks of a run have the same.
pub type TrackId = usize;
/// Names a set of files with its commits, and the worktree that holds them.
pub type LaneId = usize;

/// The track that a run begins with, and that track's first lane.
pub const MAIN: usize = 0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Track {
    #[serde(default)]
    pub id: TrackId,
    pub node: NodeId,
    pub visit: u32,
    pub attempt: u32,
    /// How often a worker died during this visit. Each time counts against the node's cap on visits.
    pub(super) lost_attempts: u32,
    pub phase: Phase,
    pub context: Context,
    /// What a reviewer or a manager said, until an agent has heard it.
    pub feedback: Option<Feedback>,
    pub(super) arrival: Option<Arrival>,
    /// The last node that did work, and what it reported: a diamond passes this on.
    pub(super) last_worker: NodeId,
    pub(super) last_verdict: Verdict,
    #[serde(default, skip_serializing_if = "Deliveries::is_empty")]
    pub deliveries: Deliveries,
    /// The lanes that `worktree` nodes have made for it, the innermost last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) scratches: Vec<LaneId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) nested: Option<Nested>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<Fork>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) watch: Option<Watch>,
}

/// What only a branch or a child has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Nested {
    pub parent: TrackId,
    /// The outermost first.
    pub within: Vec<Nest>,
    /// A branch has its own. A child works in its manager's.
    pub lane: LaneId,
    pub last_answer: Option<Meaning>,
    /// Its parent needs no more of it, and it ends as soon as its step has been stopped.
    pub is_unwanted: bool,
    pub conclusion: Option<Conclusion>,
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
    /// Its branches, or its child, are at work.
    Nesting,
    Ended,
}

impl Phase {
    pub(super) const READY: Self = Self::Ready { not_before: None };

    pub(super) fn due_at(self) -> Option<Timestamp> {
        match self {
            Self::Ready { not_before } => Some(not_before.unwrap_or(Timestamp::MIN)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Feedback {
    pub by: String,
    pub text: String,
    /// It is a manager's steering, and no person's review.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_steering: bool,
}

impl Track {
    pub(super) fn new(id: TrackId, node: &NodeId, context: Context) -> Self {
        Self {
            id,
            node: node.clone(),
            visit: 1,
            attempt: 1,
            lost_attempts: 0,
            phase: Phase::READY,
            context,
            feedback: None,
            arrival: None,
            last_worker: node.clone(),
            last_verdict: Verdict::default(),
            deliveries: Deliveries::default(),
            scratches: Vec::new(),
            nested: None,
            fork: None,
            watch: None,
        }
    }

    pub fn parent(&self) -> Option<TrackId> {
        self.nested.as_ref().map(|nested| nested.parent)
    }

    /// The fan-outs and managers that it runs under, the outermost first.
    pub fn within(&self) -> &[Nest] {
        self.nested.as_ref().map_or(&[], |nested| &nested.within)
    }

    /// The innermost parallel branch that it is in.
    pub fn branch(&self) -> Option<&str> {
        self.within().iter().rev().find_map(|nest| nest.branch.as_deref())
    }

    /// Where its next step works.
    pub fn lane(&self) -> LaneId {
        self.scratches.last().copied().unwrap_or(self.home_lane())
    }

    pub fn home_lane(&self) -> LaneId {
        self.nested.as_ref().map_or(MAIN, |nested| nested.lane)
    }

    /// Who gave its last answer, and which.
    pub(super) fn rejection(&self) -> String {
        let [by, label] =
            ["human.gate.by", "human.gate.label"].map(|key| self.context.text(key).unwrap_or_default());
        format!("{by} chose {}", quoted(&label))
    }

    /// Whether it is a branch or a child whose last gate answer was "stop".
    pub(super) fn is_rejected(&self) -> bool {
        self.nested.as_ref().is_some_and(|nested| nested.last_answer == Some(Meaning::Stop))
    }

    pub(super) fn is_unwanted(&self) -> bool {
        self.nested.as_ref().is_some_and(|nested| nested.is_unwanted)
    }
}

/// The tracks that have not ended, in the order of their ids. So the main one is first, and each follows its parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tracks(pub(super) Vec<Track>);

impl Tracks {
    pub fn find(&self, id: TrackId) -> Option<&Track> {
        self.0.binary_search_by_key(&id, |track| track.id).ok().map(|position| &self.0[position])
    }

    pub(super) fn ids(&self) -> Vec<TrackId> {
        self.0.iter().map(|track| track.id).collect()
    }

    pub(super) fn under(&self, parent: TrackId) -> impl Iterator<Item = &Track> {
        self.0.iter().filter(move |track| track.parent() == Some(parent))
    }

    /// The tracks at any depth under this one.
    pub(super) fn all_under(&self, top: TrackId) -> Vec<TrackId> {
        let ids = self.0.iter().map(|track| track.id);
        ids.filter(|&id| self.above(id).any(|above| above.id == top)).collect()
    }

    /// The track's parent, then that one's, and so on.
    pub(super) fn above(&self, id: TrackId) -> impl Iterator<Item = &Track> {
        std::iter::successors(self.find(id), |track| self.find(track.parent()?)).skip(1)
    }

    /// Whether they are as this type promises.
    pub(super) fn are_in_order(&self) -> bool {
        let has_its_parent = |track: &Track| match track.parent() {
            Some(parent) => parent < track.id && self.find(parent).is_some(),
            None => track.id == MAIN,
        };
        !self.0.is_empty() && self.0.is_sorted_by(|a, b| a.id < b.id) && self.0.iter().all(has_its_parent)
    }

    pub(super) fn remove(&mut self, id: TrackId) -> Track {
        self.0.remove(self.position(id))
    }

    fn position(&self, id: TrackId) -> usize {
        self.0.partition_point(|track| track.id < id)
    }
}

impl Deref for Tracks {
    type Target = [Track];

    fn deref(&self) -> &[Track] {
        &self.0
    }
}

impl Index<TrackId> for Tracks {
    type Output = Track;

    fn index(&self, id: TrackId) -> &Track {
        &self.0[self.position(id)]
    }
}

impl IndexMut<TrackId> for Tracks {
    fn index_mut(&mut self, id: TrackId) -> &mut Track {
        let position = self.position(id);
        &mut self.0[position]
    }
}
