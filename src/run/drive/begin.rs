//! The start of a step: the job that it needs, and a place to do it.

use std::sync::Arc;
use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::runnable::assign;
use super::{Driver, Finished, Running};
use crate::agent::{Ledger, Request, prompt};
use crate::engine::{Expectation, TrackId};
use crate::error::{Error, Result};
use crate::exec::Listener;
use crate::pipeline::{Agent, Kind};
use crate::run::job::{Job, Stage};
use crate::run::workspace::{Order, Workspace};
use crate::run::{Event, Host};

impl<H: Host> Driver<'_, H> {
    /// Starts the step that a track has begun, or first the making of its worktree.
    pub(super) async fn begin(&mut self, id: TrackId) -> Result<()> {
        let (began, stop) = (Instant::now(), CancellationToken::new());
        self.running.insert(id, Running { began, stop, ledger: None, plan: None });
        self.turn_to(id);
        self.gather_for(id).await;
        self.host.observe(self.run, Event::Began(self.engine.node(id), &self.engine.state().tracks[id]));
        if self.runs_a_program(id) {
            self.show_merge(id)?;
            if !self.workspaces.contains_key(&self.in_view()) {
                let order = Order::of(self.repo, self.run, self.settings, self.host.authorship().author);
                self.spawn(id, async move { Finished::SetUp(order.fill().await.map(Box::new)) });
                return Ok(());
            }
        }
        self.start(id)
    }

    /// The track's lane is in view, and has a worktree if the step needs one.
    pub(super) fn start(&mut self, id: TrackId) -> Result<()> {
        let (job, secrets) = (self.job(id)?, self.settings.secrets.clone());
        self.running.entry(id).and_modify(|running| running.began = Instant::now());
        self.spawn(id, async move {
            let (report, transcript) = job.run(&secrets).await;
            Finished::Step(report.into(), transcript)
        });
        Ok(())
    }

    fn spawn(&mut self, id: TrackId, work: impl Future<Output = Finished> + Send + 'static) {
        let stop = self.running.get(&id).map(|running| running.stop.clone()).unwrap_or_default();
        self.jobs
            .spawn(async move { (id, stop.run_until_cancelled(work).await.unwrap_or(Finished::Stopped)) });
    }

    pub(super) fn runs_a_program(&self, id: TrackId) -> bool {
        self.engine.node(id).runs_a_program() && !self.run.manifest.simulated && !self.has_failed_to_join(id)
    }

    fn job(&mut self, id: TrackId) -> Result<Job> {
        let node = self.engine.node(id);
        if !self.runs_a_program(id) {
            return Ok(Job::Done(self.engine.own_report(id)));
        }
        let diff = match &node.kind {
            Kind::Command(script) => {
                return Ok(Job::Command {
                    stage: self.stage(id)?,
                    script: Arc::clone(script),
                    facts: node.yields.clone(),
                });
            }
            Kind::Custom(custom) => {
                let (stage, track) = (self.stage(id)?, &self.engine.state().tracks[id]);
                return self.settings.handlers.job(self.run, node, custom, track, stage);
            }
            Kind::Commit(step) if step.writer.is_some() => Some(self.run.diff_for(self.repo, step)?),
            _ => None,
        };
        let Some(agent) = node.agent().filter(|_| diff.as_deref() != Some("")) else {
            return Ok(Job::Done(self.engine.own_report(id)));
        };
        self.agent_job(id, agent, diff.as_deref())
    }

    /// With a `diff`, the agent's task is to word the commit of that.
    fn agent_job(&mut self, id: TrackId, agent: &Agent, diff: Option<&str>) -> Result<Job> {
        let node = self.engine.node(id);
        let mut assignment = assign(&self.settings.agents, node, agent)?;
        let mut stage = self.stage(id)?;
        stage.shell.variables.extend(assignment.variables(&agent.settings));
        let (previous, edge) = self.engine.arrival(id).unwrap_or((node, None));
        let thread = self.workspace()?.threads.join(agent.thread(edge, &previous.id), &node.id, &assignment);
        let (earlier, known_steps) = thread.take().map(|place| (place.id, place.steps)).unzip();

        let track = &self.engine.state().tracks[id];
        let task = self.run.expand(agent.prompt.as_deref().unwrap_or(node.title()), track);
        let mut briefing = self.run.briefing(self.repo, track, agent.fidelity(edge), known_steps)?;
        briefing.sections.extend(self.run.hand_offs(self.repo, node, track)?);
        briefing.sections.extend(self.about_source(node, &stage));
        briefing.sections.extend(self.about_branches(id)?);
        let prompt = match diff {
            Some(diff) => prompt::for_commit_message(&task, &briefing, diff),
            None => prompt::for_task(&task, &briefing, &Expectation::of(self.pipeline, node)),
        };
        let budget_usd = self.engine.budget(id).left();
        let ledger = Ledger::new(budget_usd);
        self.running.entry(id).and_modify(|running| running.ledger = Some(ledger.clone()));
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

    fn workspace(&mut self) -> Result<&mut Workspace> {
        self.workspaces.get_mut(&self.in_view()).ok_or_else(no_worktree)
    }

    fn stage(&mut self, id: TrackId) -> Result<Stage> {
        let workspace = self.workspaces.get_mut(&self.in_view()).ok_or_else(no_worktree)?;
        let mut stage = workspace.stage(self.run, self.engine.node(id), &self.engine.state().tracks[id])?;
        let hear = self.settings.listener.clone();
        stage.shell.listener = hear.map(|hear| Arc::new(move |line: &str| hear(id, line)) as Listener);
        if let Some(dossier) = &self.dossier {
            dossier.lay_out(&mut stage)?;
        }
        Ok(stage)
    }
}

fn no_worktree() -> Error {
    Error::new("the step has no worktree")
}
