//! Work that is not for this process: it is left to a new job, or to this job once it is equipped.

use super::Look;
use crate::bot::marker::Marker;
use crate::bot::summon::Summoned;
use crate::bot::{Door, say};
use crate::config::Runner;
use crate::error::{Error, Result};
use crate::git::Sha;
use crate::run::{Run, RunId};

impl Look<'_> {
    /// If not, what this process can run does not matter.
    pub(super) fn works_here(&self) -> bool {
        match &self.desk.outfit.door {
            Door::Server => self.scene.config.runner == Runner::Server,
            Door::Job(job) => job.is_equipped() && !job.is_closing(),
        }
    }

    /// Nothing is stored: whoever comes looks afresh, and finds the same thing owed. Returns the forge's
    /// refusal, if any.
    pub(super) async fn leave(&mut self, run: &Run, stored: Option<Sha>) -> Result<Option<Error>> {
        if self.desk.outfit.door.job().is_some_and(|job| !job.is_equipped()) {
            // Any pipeline may be asked for by the time that the job is ready.
            let nodes = self.catalog.models().chain([run.pipeline()]).flat_map(|pipeline| &pipeline.nodes);
            let named = nodes.filter_map(|node| node.agent()).map(|agent| agent.settings.harness.as_deref());
            self.attended
                .needs
                .get_or_insert_default()
                .extend(named.map(|name| RunId::slug(name.unwrap_or("auto"))));
            return Ok(None);
        }
        match self.desk.summon_worker(&run.manifest.run, stored).await? {
            Summoned::Coming(or_else_at) => self.attended.look_again(or_else_at),
            Summoned::Refused(why) => return self.explain(&run.manifest.run, &why).await.map(|()| Some(why)),
        }
        Ok(None)
    }

    /// Tells those who follow a run, once, why nothing happens. A run that has not begun is refused instead.
    async fn explain(&mut self, run: &RunId, why: &Error) -> Result<()> {
        let (marker, home) = (
            Marker::Queued(run.clone()),
            self.scene.status_comments(run).last().map(|(thread, ..)| thread.number()),
        );
        if let Some(thread) = home.filter(|_| !self.scene.has_said(&marker)) {
            self.say_once(thread, &marker, &say::stranded(run, why)).await?;
        }
        Ok(())
    }
}
