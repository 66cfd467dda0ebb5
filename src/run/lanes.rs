//! A run's sets of files: its own, and one for each parallel branch and scratch worktree.
//!
//! One lane at a time is in view. It is the checkpoint's `work` and `footing`, and the checkpoint's tree, so
//! whatever captures, commits or shows "the work" need know of no other.

mod unmerged;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::record::Checkpoint;
use crate::engine::{LaneId, LaneUse, MAIN, State};
use crate::error::Result;
use crate::git::{Repo, Sha, Work};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lane {
    pub work: Work,
    /// The commit of the target branch that the unpublished work sits on.
    pub footing: Sha,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lanes {
    in_view: LaneId,
    aside: BTreeMap<LaneId, Lane>,
    /// Of each but the main lane.
    forks: BTreeMap<LaneId, Forked>,
    /// A commit step there has asked to publish, which must wait until the work is the run's own.
    pub(super) due_to_publish: BTreeSet<LaneId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Forked {
    from: LaneId,
    /// That lane as it was then.
    base: Lane,
    is_scratch: bool,
}

impl Lanes {
    pub fn is_only_main(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn in_view(&self) -> LaneId {
        self.in_view
    }

    pub(super) fn base_of(&self, id: LaneId) -> Option<Lane> {
        self.forks.get(&id).map(|forked| forked.base)
    }

    /// The work that has been set aside, or has changed there, since `earlier`.
    pub(super) fn set_aside_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = Work> + 'a {
        let is_new = |(id, lane): &(&LaneId, &Lane)| earlier.aside.get(id) != Some(lane);
        self.aside.iter().filter(is_new).map(|(_, lane)| lane.work)
    }

    /// Those that `state` has no more use for, the newest first.
    pub(super) fn unused_by(&self, state: &State) -> Vec<LaneId> {
        let used: BTreeSet<_> =
            state.lanes_in_use().iter().map(|it| it.lane).chain(state.lanes_to_merge()).collect();
        self.forks.keys().rev().copied().filter(|id| !used.contains(id)).collect()
    }
}

impl Checkpoint {
    pub(super) fn lane(&self, id: LaneId) -> Option<Lane> {
        if id == self.lanes.in_view { Some(self.lane_in_view()) } else { self.lanes.aside.get(&id).copied() }
    }

    pub(super) fn lane_in_view(&self) -> Lane {
        Lane { work: self.work, footing: self.footing }
    }

    pub(super) fn set_lane_in_view(&mut self, lane: Lane) {
        (self.work, self.footing) = (lane.work, lane.footing);
    }

    pub(super) fn turn_to(&mut self, id: LaneId) {
        let Some(lane) = self.lanes.aside.remove(&id) else { return };
        self.lanes.aside.insert(self.lanes.in_view, self.lane_in_view());
        self.lanes.in_view = id;
        self.set_lane_in_view(lane);
    }

    /// Goes back to another checkpoint's files, in every lane.
    pub(super) fn take_lanes_of(&mut self, other: &Self) {
        (self.work, self.footing, self.lanes) = (other.work, other.footing, other.lanes.clone());
    }

    /// Counts all that any lane has done since `base` as unpublished.
    pub(super) fn unland(&mut self, base: Sha) {
        let Lanes { aside, forks, .. } = &mut self.lanes;
        let lanes = aside.values_mut().chain(forks.values_mut().map(|forked| &mut forked.base));
        lanes.map(|lane| &mut lane.footing).chain([&mut self.footing]).for_each(|footing| *footing = base);
    }

    /// Makes the lane, unless it is there already.
    pub(super) fn open_lane(&mut self, LaneUse { lane, from, is_scratch }: LaneUse) {
        if let (None, Some(base)) = (self.lane(lane), self.lane(from)) {
            self.lanes.aside.insert(lane, base);
            self.lanes.forks.insert(lane, Forked { from, base, is_scratch });
        }
    }

    /// The paths that the lane in view has changed since it was forked, and has not committed.
    pub(super) fn uncommitted_in_lane(&self, repo: &Repo) -> Result<Vec<String>> {
        let Some(base) = self.lanes.base_of(self.lanes.in_view) else { return Ok(Vec::new()) };
        let changed = BTreeSet::from_iter(repo.changed_paths(base.work.files, self.work.files, &[])?);
        let mut paths = repo.changed_paths(repo.files_at(self.work.head)?, self.work.files, &[])?;
        paths.retain(|path| changed.contains(path));
        Ok(paths)
    }

    /// Forgets a lane. If it was a scratch, its commits go to the lane that it came from, which is then in view.
    pub(super) fn close_lane(&mut self, repo: &Repo, id: LaneId) -> Result<()> {
        let (Some(closed), Some(Forked { from, base, is_scratch })) =
            (self.lane(id), self.lanes.forks.remove(&id))
        else {
            return Ok(());
        };
        self.turn_to(MAIN);
        self.turn_to(from);
        self.lanes.aside.remove(&id);
        let was_due = self.lanes.due_to_publish.remove(&id);
        if is_scratch && closed.work.head != base.work.head && self.lanes.in_view == from {
            let committed = repo.work_at(closed.work.head)?;
            let files = repo.merge_favouring_theirs([
                repo.files_at(base.work.head)?,
                self.work.files,
                committed.files,
            ])?;
            self.set_lane_in_view(Lane { work: Work { files, ..committed }, footing: closed.footing });
            self.lanes.due_to_publish.extend(was_due.then_some(from));
        }
        Ok(())
    }
}
