//! A new run that stands where another does.

use std::sync::Arc;

use super::Run;
use super::append::Occasion;
use super::summary::Protection;
use crate::error::Result;
use crate::git::Repo;
use crate::run::Manifest;
use crate::run::record::Checkpoint;

impl Run {
    /// Writes this run's steps, files and state again under `manifest`. No ref points to the copy yet.
    ///
    /// The copy is not sealed, has published nothing, and needs neither the original nor its key.
    pub fn copy_as(&self, repo: &Repo, manifest: Manifest) -> Result<Self> {
        let mut copy = Self::unwritten(repo, manifest, Arc::clone(&self.valid), Protection::None)?;
        for (step, commit) in &self.steps {
            copy.stand_at(&self.as_of(repo, *commit)?.checkpoint);
            copy.append(repo, Occasion::Step(step.clone().into(), self.transcript(repo, *commit)?))?;
        }
        copy.stand_at(&self.checkpoint);
        copy.append(repo, Occasion::Standing)?;
        Ok(copy)
    }

    /// Takes none of what the other's host recorded.
    fn stand_at(&mut self, other: &Checkpoint) {
        let checkpoint = &mut self.summary.checkpoint;
        checkpoint.state = other.state.clone();
        checkpoint.take_lanes_of(other);
        checkpoint.unland(self.summary.manifest.base);
    }
}
