//! Taking a run back to before a node's last visit. Its branch only grows, so nothing is lost.

use jiff::Timestamp;

use super::append::Occasion;
use super::{Rewind, Run, Summary};
use crate::engine::{Attempt, MAIN};
use crate::error::{Error, Result};
use crate::git::{Overlap, Replayed, Repo, Work};
use crate::pipeline::Kind;
use crate::text::quoted;

impl Run {
    /// Adds a checkpoint that holds the run, ready at `node`. The caller holds its lock or lease.
    ///
    /// This revives a run that has ended. What it spent and published stays.
    pub fn rewind(&mut self, repo: &Repo, node: &str) -> Result<()> {
        let rewind = self.rewind_to(node)?;
        let mut earlier = self.as_of(repo, self.steps[rewind.steps_kept - 1].1)?;
        earlier.checkpoint.turn_to(MAIN);
        self.summary.checkpoint.turn_to(MAIN);
        let (work, earlier) = (restored_work(repo, &earlier, self)?, earlier.checkpoint);
        self.undo(rewind);
        self.change_state(|engine| engine.rewind(earlier.state, node, Timestamp::now()))?;
        let checkpoint = &mut self.summary.checkpoint;
        (checkpoint.work, checkpoint.approvals) = (work, earlier.approvals);
        (checkpoint.lanes, checkpoint.withheld, checkpoint.asked) = (earlier.lanes, earlier.withheld, None);
        self.extend_branch(repo, Occasion::Rewind(rewind))
    }

    /// The node to rewind a cancelled run to: where it stood or, if a gate sent it to an exit, that gate.
    pub fn last_stop(&self) -> &str {
        let (here, pipeline) = (&*self.state().current().node, self.pipeline());
        let is_exit = |id: &str| pipeline.node(id).is_some_and(|node| node.is_exit());
        let gates = self.attempts().filter(|attempt| {
            pipeline.node(&attempt.node).is_some_and(|node| matches!(node.kind, Kind::Gate(_)))
        });
        gates.rev().find(|_| is_exit(here)).map_or(here, |gate| &gate.node)
    }

    pub fn can_rewind(&self, node: &str) -> Result<()> {
        self.rewind_to(node).map(drop)
    }

    /// The node that the run stands at is being visited, so a repeated rewind goes no further back.
    fn rewind_to(&self, node: &str) -> Result<Rewind> {
        let standing = self.state().tracks.iter().map(|track| (&track.node, track.visit));
        let finished = self.attempts().map(|attempt| (&attempt.node, attempt.visit));
        let last_visit = finished.chain(standing).rfind(|(id, _)| ***id == *node);
        let Some(visit) = last_visit.filter(|_| !self.steps.is_empty()) else {
            return Err(self.never_at(node));
        };
        // The step of a fan-out or a manager comes after the steps under it.
        let is_part = |attempt: &Attempt| {
            let mut around = attempt.within.iter().map(|nest| (&nest.node, nest.visit));
            (&attempt.node, attempt.visit) == visit || around.any(|nest| nest == visit)
        };
        let began = self.attempts().position(is_part);
        // The start node does nothing, so its step can always stay.
        Ok(Rewind { steps_kept: began.unwrap_or(self.steps.len()).max(1) })
    }

    fn never_at(&self, node: &str) -> Error {
        let mut visited = Vec::new();
        let is_start =
            |id: &&str| self.pipeline().node(id).is_some_and(|node| matches!(node.kind, Kind::Start));
        for name in self.path().skip_while(is_start).chain([&*self.state().main().node]).map(quoted) {
            if !visited.contains(&name) {
                visited.push(name);
            }
        }
        let fault = match self.pipeline().node(node) {
            Some(_) => "the run has not been to",
            None => "the pipeline has no node",
        };
        Error::new(format!("{fault} {}", quoted(node))).hint(format!("name one of {}", visited.join(", ")))
    }
}

/// The earlier work, on top of what has been published since, so that committing it undoes none of that.
fn restored_work(repo: &Repo, earlier: &Summary, now: &Summary) -> Result<Work> {
    let (work, old, new) = (earlier.checkpoint.work, earlier.checkpoint.footing, now.checkpoint.footing);
    if old == new {
        return Ok(work);
    }
    // Someone else's change to a file can be merged with a draft of it. The run's own finished version cannot.
    let has_published = earlier.checkpoint.published != now.checkpoint.published;
    let overlap = if has_published { Overlap::Refuse } else { Overlap::Merge };
    let old = if repo.contains(new, work.head)? { work.head } else { old };
    match repo.replay(work, old, new, overlap, &repo.configured_authorship().committer)? {
        Replayed::Done(work) => Ok(work),
        Replayed::Conflict(_) => {
            let clean = repo.work_at(new)?;
            Ok(Work { files: repo.overlay(work.files, repo.files_at(old)?, clean.files)?, ..clean })
        }
    }
}
