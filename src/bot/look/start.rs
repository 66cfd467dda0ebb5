//! Starting a run. Its settings come from the default branch, and so does its pipeline unless the
//! command says otherwise.

use jiff::Timestamp;

use super::Look;
use crate::bot::Door;
use crate::bot::catalog::Catalog;
use crate::bot::command::Request;
use crate::bot::host::protected_paths;
use crate::bot::marker::Marker;
use crate::bot::say::{self, Remark};
use crate::engine::Inputs;
use crate::error::{Error, Result};
use crate::forge::{Comment, User};
use crate::git::Sha;
use crate::lint::{self, Valid};
use crate::pipeline::{Severity, discovery};
use crate::run::{Commission, Manifest, Origin, Person, Reason, Run, RunId, Seal, Source, check_runnable};
use crate::text::quoted;

/// Fewer digits could be matched by a commit made for the purpose.
const SHORTEST_SHA: usize = 12;
const GRANTING_IN_A_JOB: &str = "in the `env` of the Action's step, set the variable, or list the folder in \
                                 ATTRACTOR_ALLOW_READ; the runner's own and the bot's keys are never passed";

pub(super) struct Plan<'a> {
    pub id: RunId,
    pub catalog: &'a Catalog,
    pub path: &'a str,
    pub goal: Option<&'a str>,
    pub inputs: Inputs,
    pub reason: Reason,
    pub requester: Option<&'a User>,
}

impl Look<'_> {
    /// Claims a run for a command, or tells the commenter why there is none.
    pub(super) async fn start(&mut self, comment: &Comment, words: &str) -> Result<()> {
        let Some(thread) = self.scene.subject.thread() else { return Ok(()) };
        let is_new = !self.scene.has_said(&Marker::Queued(self.scene.subject.run_for_comment(comment.id)));
        let desk = self.desk;
        let acknowledging = async {
            if is_new {
                desk.courtesy(desk.forge.acknowledge(comment.id).await);
            }
        };
        let launching = async {
            match self.requested(comment, words) {
                Ok(run) => self.launch(run).await,
                Err(remark) => Ok(Some(remark)),
            }
        };
        let refusal = tokio::join!(acknowledging, launching).1?;
        let Some(remark) = refusal else { return Ok(()) };
        self.settle(thread, comment, &remark).await
    }

    /// The same for a slot or an event.
    pub(super) async fn seize(&mut self, at: usize) -> Result<()> {
        let occasion = &self.scene.occasions[at];
        let plan = Plan {
            id: occasion.run.clone(),
            catalog: &self.catalog,
            path: &occasion.path,
            goal: None,
            inputs: Inputs::new(),
            reason: occasion.reason.clone(),
            requester: occasion.actors.first(),
        };
        let refusal = match self.create(plan) {
            Ok(run) => self.launch(run).await?,
            Err(remark) => Some(remark),
        };
        let Some(remark) = refusal else { return Ok(()) };
        let occasion = &self.scene.occasions[at];
        let thread = match self.scene.subject.thread() {
            Some(thread) => thread,
            None => self.desk.pipeline_issue(&occasion.path).await?,
        };
        self.decline(at, thread, &say::declined(&occasion.path, &occasion.reason, &remark)).await
    }

    pub(super) async fn skip(&mut self, at: usize, in_the_way: usize) -> Result<()> {
        let seen = &self.scene.runs[in_the_way];
        let Some(home) = self.scene.home_of(seen).filter(|home| home.is_open()) else { return Ok(()) };
        self.decline(at, home.number(), &say::skipped(&self.scene.occasions[at].reason, seen.is_live())).await
    }

    /// Slots come again and again, so the latest takes the place of the one before.
    async fn decline(&mut self, at: usize, thread: u64, text: &str) -> Result<()> {
        let occasion = &self.scene.occasions[at];
        let earlier =
            self.scene.markers().find_map(|(on, comment, marker)| match (marker, &occasion.reason) {
                (Marker::Declined(run), Reason::Slot(_)) if on.number() == thread && run < occasion.run => {
                    Some(comment)
                }
                _ => None,
            });
        let marker = Marker::Declined(occasion.run.clone());
        match earlier {
            Some(_) => self.desk.say(thread, earlier, &marker, text).await.map(drop),
            None => self.say_once(thread, &marker, text).await,
        }
    }

    fn requested(&self, comment: &Comment, words: &str) -> Result<Run, Remark> {
        let (request, (source, _, head)) = (Request::parse(words)?, self.ground()?);
        let is_named = |sha: &String| sha.len() >= SHORTEST_SHA && head.to_string().starts_with(sha);
        match (source, &request.sha) {
            (Source::Fork(_), _) if !self.scene.config.forks => return Err(Remark::ForksAreOff),
            (Source::Fork(_) | Source::Issue(_), _) if request.is_from_pull => {
                return Err(Remark::NotFromPull);
            }
            (Source::Fork(_), None) => return Err(Remark::NameTheCommit(head)),
            (_, Some(sha)) if !is_named(sha) => return Err(Remark::NotTheHead(head)),
            _ => {}
        }
        let own = request.is_from_pull.then(|| Catalog::at(&self.desk.mirror, head)).transpose()?;
        let catalog = own.as_ref().unwrap_or(&self.catalog);
        let paths = catalog.paths();
        // It would otherwise be taken for the goal of the default branch's only pipeline.
        if matches!(source, Source::Pull(_))
            && own.is_none()
            && request.has_words()
            && request.name_among(&paths).is_none()
            && let Ok(proposed) = Catalog::at(&self.desk.mirror, head)
            && let Some(name) = request.name_among(&proposed.paths())
        {
            return Err(Remark::OnlyInPull(name.to_owned()));
        }
        let place = if request.is_from_pull {
            "this pull request".into()
        } else {
            quoted(&self.desk.repository.default_branch)
        };
        let (path, goal) = request.resolve(&paths).map_err(|error| error.on(&place))?;
        self.create(Plan {
            id: self.scene.subject.run_for_comment(comment.id),
            catalog,
            path,
            goal,
            inputs: request.inputs.clone(),
            reason: Reason::Comment(comment.id),
            requester: Some(&comment.author),
        })
    }

    /// What a new run is for: its source, the branch that its commits are meant for, and its first commit.
    fn ground(&self) -> Result<(Source, &str, Sha)> {
        let (default, thread) = (self.desk.repository.default_branch.as_str(), self.scene.subject.thread());
        let Some(pull) = self.scene.source_pull() else {
            return Ok((thread.map_or(Source::Repository, Source::Issue), default, self.catalog.commit));
        };
        let source = if pull.is_from_fork { Source::Fork(pull.number) } else { Source::Pull(pull.number) };
        let missing = || Error::new(format!("there is no branch {}", quoted(&pull.branch)));
        Ok((source, &pull.branch, self.scene.source_tip.ok_or_else(missing)?))
    }

    pub(super) fn create(
        &self,
        Plan { id, catalog, path, goal, inputs, reason, requester }: Plan<'_>,
    ) -> Result<Run, Remark> {
        let config =
            self.catalog.config.as_ref().map_err(|errors| Remark::invalid("the settings", errors))?;
        let paths = catalog.paths();
        let position = paths.iter().position(|known| known == path).unwrap_or_default();
        let loaded = &catalog.pipelines[position];
        let valid = Valid::stored(loaded.sources.clone()).filter(|_| !loaded.has_errors());
        let valid = valid
            .ok_or_else(|| Remark::invalid("the pipeline", &lint::diagnose(loaded, path, Severity::Error)))?;
        let valid = valid.under(config.ceilings)?;
        let (pipeline, outfit, (source, branch, base)) =
            (valid.pipeline(), &self.desk.outfit, self.ground()?);
        let inputs = pipeline.inputs_from(inputs, goal)?;
        // Not even `--from-pr` lets a pull request widen its own sandbox.
        let grants = if matches!(source, Source::Fork(_)) {
            config.grants.for_a_fork()
        } else {
            config.grants.clone()
        };
        if self.works_here() {
            check_runnable(pipeline, pipeline.starts(), Some(&outfit.settings.agents))?;
            outfit.settings.check_grants(&grants).map_err(|refusal| match outfit.door {
                Door::Server => refusal,
                Door::Job(_) => refusal.hint(GRANTING_IN_A_JOB),
            })?;
        }
        if let Some(job) = outfit.door.job() {
            job.check_key(self.desk.repository.is_public, pipeline)?;
        }
        let commission = Commission {
            repository: self.desk.repository.id,
            source,
            branch: branch.to_owned(),
            reason,
            requester: requester.map(|user| Person { login: user.login.clone(), email: user.email.clone() }),
            uses_review_pull: config.review_pr && !matches!(source, Source::Fork(_)),
            protected: protected_paths(&self.catalog, config),
            trusted: self.catalog.commit,
            setup: config.setup.clone(),
            grants,
        };
        let manifest = Manifest {
            run: id,
            pipeline: discovery::names(&paths)[position].to_owned(),
            pipeline_commit: Some(catalog.commit),
            base,
            goal: Manifest::goal_for(pipeline, goal, &inputs),
            inputs,
            simulated: false,
            started_at: Timestamp::now(),
            origin: Origin::Forge(Box::new(commission)),
        };
        let encrypts = self.desk.repository.is_public && !config.transcripts;
        Ok(Run::create_sealed(
            &self.desk.mirror,
            manifest,
            valid,
            Seal { key: outfit.state_key.clone(), encrypts },
        )?)
    }
}
