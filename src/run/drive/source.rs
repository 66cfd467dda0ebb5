//! Between the steps and the run's source: what they are shown of it, and what is posted there.

use super::Driver;
use crate::engine::{Report, TrackId};
use crate::error::Result;
use crate::pipeline::Node;
use crate::run::job::Stage;
use crate::run::{Host, report};

impl<H: Host> Driver<'_, H> {
    /// Reads the source if the track's step could look at it, and it has not been read since the last gate.
    pub(super) async fn gather_for(&mut self, track: TrackId) {
        let node = self.engine.node(track);
        if node.runs_a_program() && self.dossier.is_none() && !self.run.manifest.simulated {
            self.dossier =
                self.settings.stop.run_until_cancelled(self.host.dossier(self.run)).await.flatten();
        }
    }

    /// The sections of an agent's prompt that say where the source is, and what becomes of its reply.
    pub(super) fn about_source(&self, node: &Node, stage: &Stage) -> Vec<String> {
        let is_reported = node.is_agent_step() && report::is_reported(self.pipeline, node);
        let format = is_reported.then(|| report::FORMAT.to_owned());
        self.dossier.iter().map(|dossier| dossier.index(&stage.folder)).chain(format).collect()
    }

    pub(super) async fn report(&self, track: TrackId) -> Result<Report> {
        let Some(writeup) =
            self.run.writeup(self.repo, &self.engine.state().tracks[track], &self.settings.secrets)?
        else {
            return Ok(Report::broken("there is nothing to report, as no agent has replied"));
        };
        let notes = self.host.report(self.run, self.engine.node(track), &writeup).await?;
        Ok(Report::success(notes))
    }
}
