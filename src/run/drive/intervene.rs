//! Changes to a run that no step makes.

use std::sync::Arc;

use jiff::Timestamp;

use crate::engine::Engine;
use crate::error::Result;
use crate::git::Repo;
use crate::run::Run;

impl Run {
    /// Holds the run where it is. The caller holds its lock or lease.
    pub fn hold(&mut self, repo: &Repo, reason: String) -> Result<()> {
        self.intervene(repo, |engine| {
            engine.resume(Timestamp::now());
            engine.hold(engine.state().current().id, reason);
        })
    }

    /// Ends the run for good. The caller holds its lock or lease.
    pub fn cancel(&mut self, repo: &Repo, reason: String) -> Result<()> {
        self.intervene(repo, |engine| engine.cancel(reason))
    }

    fn intervene(&mut self, repo: &Repo, change: impl FnOnce(&mut Engine<'_>)) -> Result<()> {
        let valid = Arc::clone(&self.valid);
        let mut engine = self.engine(valid.pipeline())?;
        change(&mut engine);
        self.summary.checkpoint.state = engine.state().clone();
        self.summary.checkpoint.turn_to(engine.state().main().lane());
        self.save(repo, None)
    }
}
