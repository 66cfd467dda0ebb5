//! A run that a workflow run asks for. It has no thread, so a refusal goes back to the job.

use super::Look;
use super::launch::calls_agents;
use super::start::Plan;
use crate::bot::decide::Access;
use crate::bot::desk::Desk;
use crate::bot::say::{self, Remark};
use crate::bot::subject::Subject;
use crate::bot::{Attended, Dispatch, Standing};
use crate::error::{Error, Result};
use crate::pipeline::discovery;
use crate::run::Reason;
use crate::text::quoted;

impl Desk {
    pub async fn look_at_dispatch(&self, dispatch: &Dispatch) -> Result<Attended> {
        let paths = self.catalog(&self.fetch(vec![self.default_ref()]).await?).await?.paths();
        let path = match discovery::select(dispatch.pipeline.as_deref(), &paths) {
            Ok(path) => path,
            Err(error) => {
                let error = error.about(format!("on {}", quoted(&self.repository.default_branch)));
                return Ok(Attended { refusal: Some(error), ..Attended::default() });
            }
        };
        let mut look = self.survey(Subject::pipeline(path), Vec::new()).await?;
        look.attended.refusal = look.start_dispatched(dispatch, path).await?.map(say::refusal);
        Ok(look.attended)
    }
}

impl Look<'_> {
    async fn start_dispatched(&mut self, dispatch: &Dispatch, path: &str) -> Result<Option<Remark>> {
        let id = self.scene.subject.run_for_dispatch(dispatch.id);
        if self.scene.knows(&id) {
            let seen = self.scene.runs.iter().find(|seen| *seen.id() == id);
            self.attended.found = seen.map(|seen| Standing::of(&seen.run));
            // The job that began it may have been cancelled.
            self.attended.errands.push(self.desk.errand((&self.scene.subject).into()));
            return Ok(None);
        }
        let actor = self.desk.outfit.account.named(&dispatch.actor, dispatch.actor_id);
        if !matches!(self.grant_of(&actor, &Default::default()).await?, Access::Writer { .. }) {
            let error = Error::new(format!("{} has no write access", quoted(&actor.login)))
                .hint("have a maintainer start the workflow, or list a bot under `bots` in the settings");
            return Ok(Some(error.into()));
        }
        let clean = |text: &String| self.desk.without_secrets(text);
        let goal = dispatch.goal.as_ref().map(clean);
        let run = self.create(Plan {
            id,
            catalog: &self.catalog,
            path,
            goal: goal.as_deref(),
            inputs: dispatch.inputs.iter().map(|(name, value)| (name.clone(), clean(value))).collect(),
            reason: Reason::Dispatch(dispatch.id),
            requester: Some(&actor),
        });
        let run = match run {
            Ok(run) => run,
            Err(remark) => return Ok(Some(remark)),
        };
        // It cannot wait for room, as no later look would know of it.
        match self.shortage(true, calls_agents(run.pipeline())).await? {
            Some(shortage) => Ok(Some(Remark::Short(shortage))),
            None => self.launch(run).await,
        }
    }
}
