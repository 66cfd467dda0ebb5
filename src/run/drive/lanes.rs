//! Keeping the run's lanes, and their worktrees, in step with the engine's tracks.

use super::Driver;
use crate::engine::{LaneId, MAIN, TrackId};
use crate::error::Result;
use crate::git::Thoroughness;
use crate::pipeline::Kind;
use crate::run::Host;
use crate::run::lanes::Lane;

impl<H: Host> Driver<'_, H> {
    pub(super) fn turn_to(&mut self, track: TrackId) {
        self.run.summary.checkpoint.turn_to(self.engine.state().tracks[track].lane());
    }

    pub(super) fn in_view(&self) -> LaneId {
        self.run.checkpoint.lanes.in_view()
    }

    /// Opens the lanes that tracks have come to need, and closes those that they are done with.
    pub(super) fn tidy_lanes(&mut self) -> Result<()> {
        let in_use = self.engine.state().lanes_in_use();
        in_use.iter().for_each(|lane| self.run.summary.checkpoint.open_lane(*lane));
        let is_left = |id: &LaneId| *id != MAIN && in_use.iter().all(|it| it.lane != *id);
        for lane in self.workspaces.keys().copied().filter(is_left).collect::<Vec<_>>() {
            self.leave(lane)?;
        }
        for lane in self.run.checkpoint.lanes.unused_by(self.engine.state()) {
            if self.run.checkpoint.lane(lane) != self.run.saved.lane(lane) {
                // No branch's work is lost, wanted or not.
                self.save(None)?;
            }
            self.run.summary.checkpoint.close_lane(self.repo, lane)?;
            if self.is_idle(self.in_view()) {
                self.switch_worktree()?;
            }
        }
        Ok(())
    }

    /// Looks at every file wherever the next step commits, publishes, shows, probes or forks the work.
    pub(super) fn capture_for_next_steps(&mut self) -> Result<()> {
        let needs_all = |&track: &TrackId| {
            matches!(
                self.engine.node(track).kind,
                Kind::Exit
                    | Kind::Commit(_)
                    | Kind::Gate(_)
                    | Kind::FanOut(_)
                    | Kind::Worktree(_)
                    | Kind::Probe(_)
            )
        };
        for track in Vec::from_iter(self.engine.state().ready().map(|(track, _)| track).filter(needs_all)) {
            self.turn_to(track);
            self.capture(Thoroughness::Everything)?;
        }
        Ok(())
    }

    /// Takes all that a lane's worktree holds, and removes it.
    pub(super) fn leave(&mut self, lane: LaneId) -> Result<()> {
        let before = self.in_view();
        self.run.summary.checkpoint.turn_to(lane);
        self.capture(Thoroughness::Everything)?;
        self.discard_worktree();
        self.run.summary.checkpoint.turn_to(before);
        Ok(())
    }

    /// Removing a worktree takes as long as making one, and nothing need wait for it.
    pub(super) fn discard_worktree(&mut self) {
        if let Some(workspace) = self.workspaces.remove(&self.in_view()) {
            self.removals.spawn_blocking(|| drop(workspace));
        }
    }

    /// Gives the lane in view other files.
    pub(super) fn switch_to(&mut self, lane: Lane) -> Result<()> {
        self.run.summary.checkpoint.set_lane_in_view(lane);
        self.switch_worktree()
    }

    fn switch_worktree(&mut self) -> Result<()> {
        let (lane, work) = (self.in_view(), self.run.checkpoint.work);
        if let Some(workspace) = self.workspaces.get_mut(&lane)
            && !workspace.switch(work)?
        {
            self.discard_worktree();
        }
        Ok(())
    }

    fn is_idle(&self, lane: LaneId) -> bool {
        self.running.keys().all(|track| self.engine.state().tracks[*track].lane() != lane)
    }
}
