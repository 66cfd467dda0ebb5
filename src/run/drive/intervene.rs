//! Changes to a run that no step makes.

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
        self.change_state(change)?;
        let lane = self.state().main().lane();
        self.summary.checkpoint.turn_to(lane);
        self.save(repo, None)
    }
}
