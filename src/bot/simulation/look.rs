//! A look, with its requests in the product's order. What is owed is decided by the product.

use std::cell::Cell;
use std::collections::HashSet;

use super::faults::Fault;
use super::line::Line;
use super::survey::{count, stock, survey};
use super::worker::{Board, Task, Worker};
use super::world::{READER, SOURCE};
use crate::bot::commons::Commons;
use crate::bot::decide::{
    Access, Accesses, Action, Intent, Occasion, Retirement, Scene, Shortage, Sighting, Usage, Verdict,
};
use crate::bot::desk::Refs;
use crate::bot::lease::{Admission, Claimed, Lease, Place, Stored};
use crate::bot::marker::Marker;
use crate::bot::say::{self, Remark};
use crate::bot::subject::Subject;
use crate::error::Result;
use crate::forge::{Comment, PullState};
use crate::git::{Update, Work, branch_ref};
use crate::run::{Cause, Commission, Origin, Person, Reason, Run, RunId, Source};

struct Look<'a> {
    line: &'a Line,
    scene: Scene,
    refs: Refs,
    admission: Cell<Admission>,
    /// What was counted ahead.
    usage: Cell<Option<Usage>>,
    hire: &'a dyn Fn(Worker),
}

/// `hire` starts a worker on a run that has been claimed.
pub async fn look(line: &Line, subject: Subject, hinted: Option<u64>, hire: &dyn Fn(Worker)) -> Result<()> {
    let (scene, refs, usage) = survey(line, subject, hinted).await?;
    let look =
        Look { line, scene, admission: Admission::among(&refs).into(), usage: usage.into(), refs, hire };
    let mut idle = Vec::from_iter(0..look.scene.runs.len());
    for action in look.scene.decide(&look.accesses().await) {
        idle.retain(|at| !matches!(action, Action::Carry { run, .. } if run == *at));
        // A failure stops nothing else.
        let _ = look.act(action).await;
    }
    for run in idle.into_iter().filter(|run| look.scene.show_at(*run).is_some_and(|at| at <= look.scene.now))
    {
        look.show(&look.scene.runs[run]).await?;
    }
    Ok(())
}

/// A sweep's removal of old runs.
pub async fn retire(line: &Line) -> Result<()> {
    let (now, refs) = (line.now(), line.read(|world| world.refs.clone()).await?);
    let stock = stock(&line.world(), &refs, now, |_| true);
    for Sighting { run, place, stored_at, is_taken, .. } in stock {
        let (id, config) = (&run.manifest.run, line.world().setting.config.clone());
        let removal = || Update { name: place.name.clone(), from: place.tip, to: None };
        let updates = match Retirement::of(run.state().status, stored_at, is_taken, &config, now) {
            Retirement::NotYet => continue,
            Retirement::Hide if !line.has(Fault::RemovesRecentRuns) => place.hiding(id),
            Retirement::Hide | Retirement::Remove => vec![removal()],
        };
        if !updates.is_empty() {
            line.swap(&updates).await?;
        }
    }
    Ok(())
}

impl Look<'_> {
    async fn accesses(&self) -> Accesses {
        let mut accesses = Accesses::new();
        for person in self.scene.people().0 {
            let access = match self.line.read(|_| !person.is(READER)).await {
                Ok(true) => Access::Writer { teams: HashSet::new() },
                Ok(false) => Access::Reader,
                Err(error) if self.line.has(Fault::RemovesSecretsLast) => Access::Unknown(error.in_full()),
                Err(error) => Access::unknown(&error, &self.line.secrets()),
            };
            accesses.insert(person.login, access);
        }
        accesses
    }

    async fn act(&self, action: Action) -> Result<()> {
        let (line, scene) = (self.line, &self.scene);
        match action {
            Action::Reply { thread, marker, to, remark } => {
                line.say_once(thread, &marker, &say::reply(&to, &remark)).await
            }
            Action::Tell { .. } => unreachable!("nobody in the model asks"),
            Action::Start { comment, .. } => self.start(&comment).await,
            Action::Seize { occasion } => {
                let Occasion { run, reason, .. } = &scene.occasions[occasion];
                let Some(_) = self.launch(self.create(run.clone(), reason.clone(), None)).await? else {
                    return Ok(());
                };
                let issue = line.issue_for(&Marker::Home(scene.subject.clone())).await?;
                line.say_once(issue, &Marker::Declined(run.clone()), "").await
            }
            Action::Skip { occasion, run } => match scene.home_of(&scene.runs[run]).filter(|it| it.is_open())
            {
                Some(home) => {
                    line.say_once(home.number(), &Marker::Declined(scene.occasions[occasion].run.clone()), "")
                        .await
                }
                None => Ok(()),
            },
            Action::Carry { run, intent, receipts } => self.carry(&scene.runs[run], intent, receipts).await,
        }
    }

    async fn start(&self, comment: &Comment) -> Result<()> {
        let run = self.create(
            self.scene.subject.run_for_comment(comment.id),
            Reason::Comment(comment.id),
            Some(comment),
        );
        let Some(shortage) = self.launch(run).await? else { return Ok(()) };
        let text = say::reply(&comment.author.login, &Remark::Short(shortage));
        self.line.say_once(SOURCE, &Marker::Settled(Cause::Comment(comment.id)), &text).await
    }

    fn create(&self, mut id: RunId, reason: Reason, command: Option<&Comment>) -> Run {
        let (mut world, Scene { branch, config, subject, now, .. }) = (self.line.world(), &self.scene);
        if world.has(Fault::NamesRunsByTheClock) {
            id = subject.run_for_dispatch(now.as_second().unsigned_abs());
        }
        let (mut run, base) = (world.setting.first_checkpoint(), self.refs[&branch_ref(branch)]);
        let commission = Commission {
            repository: 1,
            source: subject.thread().map_or(Source::Repository, Source::Pull),
            branch: branch.clone(),
            reason,
            requester: command.map(|it| Person { login: it.author.login.clone(), email: String::new() }),
            uses_review_pull: config.review_pr,
            protected: Vec::new(),
            trusted: base,
            setup: None,
            grants: config.grants.clone(),
        };
        let (manifest, checkpoint) = (&mut run.summary.manifest, &mut run.summary.checkpoint);
        (manifest.run, manifest.base, manifest.started_at) = (id, base, world.now);
        manifest.origin = Origin::Forge(commission.into());
        (checkpoint.footing, checkpoint.work) = (base, Work { head: base, ..checkpoint.work });
        let first_step = run.steps.pop().map(|(step, _)| step);
        world.save(&mut run, None, first_step, 0, None);
        run
    }

    /// Returns the cap for which the run will never start.
    async fn launch(&self, run: Run) -> Result<Option<Shortage>> {
        if self.scene.is_outdated(self.line.now()) {
            return Ok(None);
        }
        let id = &run.manifest.run;
        match self.shortage(true).await? {
            Some(_) if !self.line.tips(&[id.run_ref(), id.hidden_ref()]).await?.is_empty() => {
                return Ok(None);
            }
            Some(Shortage::AtOnce(_)) => return Ok(None),
            Some(shortage) => return Ok(Some(shortage)),
            None => {}
        }
        let place = Place { name: id.run_ref(), tip: None, lease: self.refs.get(&id.lease_ref()).copied() };
        self.claim(run, place, 1, Task::Intent(Intent::Resume)).await.map(|()| None)
    }

    async fn carry(&self, seen: &Sighting, intent: Intent, receipts: Vec<u64>) -> Result<()> {
        if matches!(intent, Intent::AskAgain) {
            let thread = seen.run.checkpoint.asked.as_ref().and_then(|asked| self.scene.thread(asked.thread));
            let is_open =
                thread.and_then(|it| it.pull.as_ref()).is_some_and(|it| it.state == PullState::Open);
            self.line.world().check_withdrawal(seen, self.scene.source_tip.filter(|_| is_open));
        }
        if intent.is_work() && self.shortage(false).await?.is_some() {
            return Ok(());
        }
        let task = match intent {
            Intent::Answer(votes) => {
                Task::Answer(Verdict::of(&self.scene, seen, votes, Vec::new())?, self.scene.now)
            }
            other => Task::Intent(other),
        };
        self.claim(seen.inherited(receipts)?, seen.place.clone(), seen.lost_workers() + 1, task).await
    }

    async fn shortage(&self, is_new: bool) -> Result<Option<Shortage>> {
        let usage = match self.usage.take() {
            Some(usage) => usage,
            None => count(self.line).await?,
        };
        Ok(usage.against(&self.scene.config, is_new, false))
    }

    async fn claim(&self, run: Run, place: Place, attempt: u32, task: Task) -> Result<()> {
        let mut lease = Lease::unclaimed(&run, place, self.scene.config.lease, attempt);
        let line = self.line.clone();
        let is_work = !matches!(&task, Task::Intent(intent) if !intent.is_work());
        let mut admission = self.admission.get();
        line.is_claiming.set(is_work);
        if lease.claim(&line, run.tip, is_work.then_some(&mut admission)).await?
            == Claimed::Tried(Stored::Done)
        {
            line.is_claiming.set(false);
            self.admission.set(admission);
            (self.hire)(Worker { board: self.board(&run), line, run, lease, task: Some(task) });
        }
        Ok(())
    }

    fn board(&self, run: &Run) -> Board {
        Board(
            self.scene
                .status_comments(&run.manifest.run)
                .map(|(on, comment, _)| (on.number(), comment))
                .collect(),
        )
    }

    /// In place of a worker that died before it could.
    async fn show(&self, seen: &Sighting) -> Result<()> {
        let (line, marker) = (self.line, Marker::Status(seen.id().clone(), seen.run.tip));
        let find = async || match self.scene.where_followed(seen) {
            Some(home) => Ok(line.said(home, &marker).await?.map(drop)),
            None => Ok(None),
        };
        let show = async || self.board(&seen.run).announce(line, &seen.run).await;
        line.caller.once(line, &marker, find, show).await.map(drop)
    }
}
