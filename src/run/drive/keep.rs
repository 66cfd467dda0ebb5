//! From the worktree to a checkpoint. Work gets there only by way of the guard.

use std::time::Duration;

use super::Driver;
use crate::agent::Threads;
use crate::engine::{Attempt, MAIN, Status};
use crate::error::Result;
use crate::git::Thoroughness;
use crate::pipeline::Node;
use crate::run::guard::{self, Guard};
use crate::run::stored::Transcript;
use crate::run::{Event, Host, Step};
use crate::text::tail;

const LONGEST_EXCERPT: usize = 4 << 10;

impl<H: Host> Driver<'_, H> {
    /// Makes the state of the worktree in view, less whatever must be withheld, the work.
    pub(super) fn capture(&mut self, thoroughness: Thoroughness) -> Result<()> {
        let Some(workspace) = self.workspaces.get_mut(&self.in_view()) else { return Ok(()) };
        let Some(captured) = workspace.capture(thoroughness)? else { return Ok(()) };
        let guard = Guard { secrets: &self.settings.secrets, restrictions: self.host.restrictions() };
        let (work, withheld) = guard.screen(
            &workspace.store,
            self.run.checkpoint.footing,
            self.run.checkpoint.work,
            captured,
        )?;
        // The worktree is about to go, and with it any change that the watcher could not see.
        if work.files != captured.files && thoroughness == Thoroughness::Changes {
            return self.capture(Thoroughness::Everything);
        }
        self.repo.admit(&workspace.store, work)?;
        self.run.summary.checkpoint.work = work;
        self.withheld.extend(withheld);
        self.align_worktree()
    }

    /// Brings the worktree to the run's work. If its files are not those, the next step gets a new one.
    pub(super) fn align_worktree(&mut self) -> Result<()> {
        if let Some(workspace) = self.workspaces.get_mut(&self.in_view())
            && !workspace.worktree.follow(self.run.checkpoint.work)?
        {
            self.discard_worktree();
        }
        Ok(())
    }

    pub(super) fn record(&mut self, attempt: Attempt, took: Duration, transcript: Transcript) -> Result<()> {
        // A reviewer's words reach the next agent as feedback, not as a step's output.
        let is_gate = self.pipeline.node(&attempt.node).is_some_and(Node::is_gate);
        let excerpt = if is_gate { "" } else { tail(transcript.response.trim(), LONGEST_EXCERPT) }.to_owned();
        if let Some(workspace) = self.workspaces.get_mut(&self.in_view()).filter(|_| attempt.restarts_loop) {
            workspace.threads = Threads::default();
        }
        let millis = took.as_millis().try_into().unwrap_or(u64::MAX);
        self.save(Some((Step { attempt, millis, excerpt }, transcript)))?;
        if let Some((step, _)) = self.run.steps.last() {
            self.host.observe(self.run, Event::Finished(step));
        }
        Ok(())
    }

    /// Stores the run as this worker leaves it, with the files of its open gate in view, or else its own.
    pub(super) fn halt(&mut self) -> Result<()> {
        self.leave_all()?;
        let state = self.engine.state();
        self.turn_to(if state.status == Status::Waiting { state.current().id } else { MAIN });
        self.save(None)
    }

    fn leave_all(&mut self) -> Result<()> {
        Vec::from_iter(self.workspaces.keys().copied()).into_iter().try_for_each(|lane| self.leave(lane))
    }

    pub(super) fn save(&mut self, step: Option<(Step, Transcript)>) -> Result<()> {
        let stops = self.engine.state().status != Status::Running || !self.withheld.is_empty();
        if stops && self.running.is_empty() {
            self.leave_all()?;
        }
        let checkpoint = &mut self.run.summary.checkpoint;
        checkpoint.state = self.engine.state().clone();
        checkpoint
            .asked
            .take_if(|asked| checkpoint.state.tracks.iter().all(|track| track.node != asked.node));
        if !self.withheld.is_empty() {
            guard::record(&mut checkpoint.withheld, &self.withheld);
            guard::hold(&mut checkpoint.state, &self.withheld);
        }
        self.run.save(self.repo, step)
    }
}
