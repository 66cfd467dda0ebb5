//! The start of a step: the job that it needs, and a place to do it.

use std::sync::Arc;

use super::Driver;
use super::runnable::assign;
use crate::agent::{Ledger, Request, Threads, prompt};
use crate::engine::{Expectation, Report, TrackId};
use crate::error::Result;
use crate::pipeline::Kind;
use crate::run::Host;
use crate::run::job::{Job, Stage};
use crate::run::workspace::Workspace;

impl<H: Host> Driver<'_, H> {
    /// What there is to do for the node that a track has begun.
    pub(super) fn job(&mut self, id: TrackId) -> Result<Job> {
        let node = self.engine.node(id);
        if self.run.manifest.simulated {
            return Ok(Job::Done(Report::default()));
        }
        let diff = match &node.kind {
            Kind::Command(script) => {
                return Ok(Job::Command {
                    stage: self.stage(id)?,
                    script: Arc::clone(script),
                    facts: node.yields.clone(),
                });
            }
            Kind::Commit(step) if step.writer.is_some() => Some(self.run.diff_for(self.repo, step)?),
            _ => None,
        };
        let Some(agent) = node.agent().filter(|_| diff.as_deref() != Some("")) else {
            return Ok(Job::Done(Report::default()));
        };
        let mut assignment = assign(&self.settings.agents, node, agent)?;
        let mut stage = self.stage(id)?;
        stage.shell.variables.extend(assignment.variables());
        let (previous, edge) = self.engine.arrival(id).unwrap_or((node, None));
        let thread = self.threads.join(agent.thread(edge, &previous.id), &node.id, &assignment);
        let (earlier, known_steps) = thread.take().map(|place| (place.id, place.steps)).unzip();

        let track = &self.engine.state().tracks[id];
        let task = self.run.expand(agent.prompt.as_deref().unwrap_or(node.title()), track);
        let mut briefing = self.run.briefing(self.repo, track, agent.fidelity(edge), known_steps)?;
        briefing.hand_offs = self.run.hand_offs(self.repo, node, track)?;
        briefing.source = self.about_source(node, &stage);
        let prompt = match diff {
            Some(diff) => prompt::for_commit_message(&task, &briefing, &diff),
            None => prompt::for_task(&task, &briefing, &Expectation::of(self.pipeline, node)),
        };
        let budget_usd = self.engine.budget(id).left();
        let ledger = Ledger::new(budget_usd);
        self.ledgers.insert(id, ledger.clone());
        assignment.request = Request {
            prompt,
            stage: stage.folder.clone(),
            budget_usd: Some(budget_usd),
            thread: earlier,
            ..assignment.request
        };
        Ok(Job::Agent {
            stage,
            assignment: assignment.into(),
            thread,
            ledger,
            steps: self.run.steps.len() + 1,
            valid: Arc::clone(&self.run.valid),
            node: node.id.clone(),
        })
    }

    fn stage(&mut self, id: TrackId) -> Result<Stage> {
        if self.workspace.is_none() {
            // The agents kept them in the last workspace's home.
            self.threads = Threads::default();
        }
        let workspace = match &mut self.workspace {
            Some(workspace) => workspace,
            none => none.insert(Workspace::create(
                self.repo,
                self.run,
                self.settings,
                &self.host.authorship().author,
            )?),
        };
        let mut stage = workspace.stage(self.run, self.engine.node(id), &self.engine.state().tracks[id])?;
        if let Some(dossier) = &self.dossier {
            dossier.lay_out(&mut stage)?;
        }
        Ok(stage)
    }
}
