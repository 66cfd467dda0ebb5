//! Cancelling and rewinding a local run.

use std::time::{Duration, Instant};

use super::lock::POLL_INTERVAL;
use super::{RunLock, Runs, trust};
use crate::engine::Status;
use crate::error::{Error, Result};
use crate::run::{Origin, Run, RunId};
use crate::text::{one_line, quoted};

const PATIENCE: Duration = Duration::from_mins(1);

impl Runs {
    /// Ends the run for good. If a process has it, this blocks until that has stopped its step.
    pub fn cancel(&self, name: &str) -> Result<Run> {
        let id = self.find_local(name, "cancel")?;
        let _lock = self.take_from_driver(&id)?;
        let mut run = self.open(Some(id.as_str()))?;
        if run.state().status == Status::Succeeded {
            return Err(Error::new(format!("run {id} has already succeeded"))
                .hint(format!("`attractor status {id}` shows its result")));
        }
        if run.state().status != Status::Cancelled {
            self.adopt(&run)?;
            self.record_cancellation(&mut run)?;
        }
        self.sync(&run, None).map(|()| run)
    }

    pub fn rewind(&self, name: &str, node: &str) -> Result<Run> {
        let id = self.find_local(name, &format!("rewind {}", one_line(node, 200)))?;
        let _lock = self.lock(&id)?;
        let mut run = self.open(Some(id.as_str()))?;
        run.can_rewind(node)?;
        self.adopt(&run)?;
        run.rewind(&self.repo, node)?;
        self.sync(&run, None).map(|()| run)
    }

    pub(super) fn record_cancellation(&self, run: &mut Run) -> Result<()> {
        run.cancel(
            &self.repo,
            format!("{} stopped it at {}", self.user(), quoted(&run.state().current().node)),
        )
    }

    /// A forge's run is changed only by the bot, which holds its lease and its key.
    fn find_local(&self, name: &str, command: &str) -> Result<RunId> {
        let run = self.find(Some(name))?;
        let id = run.manifest.run.clone();
        if !matches!(run.manifest.origin, Origin::Terminal { .. }) {
            return Err(Error::new(format!("run {id} belongs to a forge"))
                .hint(format!("comment `/attractor {command}` on its pull request or issue")));
        }
        trust::check_from_terminal(self, &run, name).map(|()| id)
    }

    /// Takes the run's lock, asking any process that has it to stop its step and cancel.
    fn take_from_driver(&self, id: &RunId) -> Result<RunLock> {
        let (path, began) = (self.lock_path(id), Instant::now());
        while began.elapsed() < PATIENCE {
            if let Some(lock) = RunLock::try_take(&path)? {
                return Ok(lock);
            }
            RunLock::ask_to_cancel(&path);
            std::thread::sleep(POLL_INTERVAL);
        }
        Err(Error::new(format!("the process that has run {id} does not answer")).hint(
            "if it is suspended, let it go on and it will cancel the run; or kill it, and cancel again",
        ))
    }
}
