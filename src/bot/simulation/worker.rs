//! A worker: the product's engine and lease, around steps that each make one commit.

use std::sync::Arc;

use jiff::Timestamp;

use super::commits::Changes;
use super::faults::Fault;
use super::line::Line;
use super::setting::SCHEDULED;
use super::world::{Checkpoint, World};
use crate::bot::commons::Commons;
use crate::bot::decide::landing;
use crate::bot::decide::{Intent, Verdict};
use crate::bot::lease::{Lease, Stored};
use crate::bot::marker::Marker;
use crate::engine::{Answer, Attempt, Engine, Report, Status, TrackId};
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::{Sha, Update, branch_ref};
use crate::pipeline::{Kind, Pipeline};
use crate::run::{Approval, Commission, Delivery, Display, Offer, Run, Step};

pub enum Task {
    Intent(Intent),
    /// With the time of the look that counted the votes.
    Answer(Verdict, Timestamp),
}

pub struct Worker {
    pub line: Line,
    pub run: Run,
    pub lease: Lease,
    pub board: Board,
    pub task: Option<Task>,
}

/// A run's status comments, each with its thread.
pub struct Board(pub Vec<(u64, u64)>);

type Votes = (Vec<Approval>, Timestamp);

impl World {
    /// Adds a checkpoint after `parent`. The forge does not have it yet.
    pub fn save(
        &mut self,
        run: &mut Run,
        parent: Option<Sha>,
        step: Option<Step>,
        change: Changes,
        votes: Option<Votes>,
    ) {
        run.summary.tip = self.commits.add(parent.as_slice(), 0);
        run.steps.extend(step.map(|step| (step, run.summary.tip)));
        self.checkpoints.insert(run.tip, Checkpoint { run: run.clone(), made_at: self.now, change, votes });
    }
}

impl Worker {
    pub async fn work(mut self) -> Result<()> {
        let valid = Arc::clone(&self.run.valid);
        if self.carry_out(valid.pipeline()).await.is_err() {
            // Trouble holds the run at its last checkpoint, but the host's own records stay.
            let saved = self.line.world().checkpoints[&self.run.tip].run.state().clone();
            self.run.summary.checkpoint.state = saved;
            self.hold(valid.pipeline(), "trouble".into())?;
        }
        if self.lease.release(&self.line, self.run.tip).await? == Stored::Done {
            self.board.announce(&self.line, &self.run).await?;
        }
        Ok(())
    }

    async fn carry_out(&mut self, pipeline: &Pipeline) -> Result<()> {
        let (mut answer, claimed) = (None, self.run.clone());
        match self.task.take().unwrap() {
            Task::Intent(Intent::Cancel(reason)) => {
                return self.intervene(pipeline, |engine| engine.cancel(reason));
            }
            Task::Intent(Intent::Hold(reason)) => return self.hold(pipeline, reason),
            Task::Intent(Intent::Rewind(node)) => return self.rewind(pipeline, &node).await,
            Task::Intent(Intent::AskAgain) => self.withdraw_question().await?,
            Task::Intent(_) => {}
            Task::Answer(verdict, looked_at) => {
                if verdict.is_merge() {
                    self.take_in_merge().await?;
                }
                let votes = (verdict.approvals.clone(), looked_at);
                answer = Some((verdict.enter_in(&mut self.run), votes));
            }
        }
        let home = self.commission().source.thread();
        let _ = self.board.write(&self.line, &claimed, home).await;
        self.drive(pipeline, answer).await
    }

    async fn drive(&mut self, pipeline: &Pipeline, mut answer: Option<(Answer, Votes)>) -> Result<()> {
        let mut engine = self.engine(pipeline)?;
        engine.resume(self.line.now());
        while engine.state().status == Status::Running {
            if let Some(track) = engine.begin_ready(self.line.now()).pop() {
                let (report, change) = self.take_step(&engine, track).await?;
                let attempt = engine.finish(track, report, self.line.now(), 0.0);
                self.record(&engine, Some(attempt), change, None);
            } else if let Some((track, _)) = { engine.state().asking().next() } {
                engine.open_gate(track, self.line.now());
                let deadline = engine.state().asking().find_map(|(_, deadline)| deadline);
                self.run.summary.checkpoint.state = engine.state().clone();
                let (attempt, votes) = match (self.ask().await?, answer.take()) {
                    (false, _) => {
                        engine.cancel("closed".into());
                        (None, None)
                    }
                    (true, Some((answer, votes))) => {
                        (engine.answer(track, answer, self.line.now()), Some(votes))
                    }
                    (true, None) if deadline.is_some_and(|time| time <= self.line.now()) => {
                        (engine.time_out(track, self.line.now()), None)
                    }
                    (true, None) => {
                        engine.wait();
                        (None, None)
                    }
                };
                if attempt.is_some() {
                    self.run.summary.checkpoint.asked = None;
                }
                self.record(&engine, attempt, 0, votes);
            } else {
                self.record(&engine, None, 0, None);
            }
            // Checkpoints are pushed in the background, so not each one is.
            if self.line.world().one_in(3)
                && self.lease.renew(&self.line, self.run.tip, &[]).await.ok() == Some(Stored::Lost)
            {
                return Err(Error::new("lost"));
            }
        }
        Ok(())
    }

    async fn take_step(&mut self, engine: &Engine<'_>, track: TrackId) -> Result<(Report, Changes)> {
        self.line.world().check_step(&self.run, self.lease.place(), engine.state().main());
        if matches!(engine.node(track).kind, Kind::Exit) {
            if engine.state().may_publish(track) {
                self.publish().await?;
            }
            return Ok((Report::default(), 0));
        }
        Line::pause().await;
        let (mut world, work) = (self.line.world(), &mut self.run.summary.checkpoint.work);
        let (report, change);
        (report, (work.head, change)) = match world.rng.u32(..8) {
            0 if world.setting.has_moody_steps => (Report::broken("it failed"), (work.head, 0)),
            1..=3 if world.setting.has_moody_steps => (Report::default(), (work.head, 0)),
            _ => (Report::default(), world.commits.edit(work.head)),
        };
        Ok((report, change))
    }

    fn engine<'p>(&self, pipeline: &'p Pipeline) -> Result<Engine<'p>> {
        Engine::new(pipeline, self.run.state().clone(), self.run.attempts())
    }

    fn record(
        &mut self,
        engine: &Engine<'_>,
        attempt: Option<Attempt>,
        change: Changes,
        votes: Option<Votes>,
    ) {
        self.run.summary.checkpoint.state = engine.state().clone();
        let (parent, step) =
            (self.run.tip, attempt.map(|attempt| Step { attempt, millis: 0, excerpt: String::new() }));
        self.line.world().save(&mut self.run, Some(parent), step, change, votes);
    }

    /// Adds a checkpoint for what the host has recorded.
    pub(super) fn store(&mut self) {
        let parent = self.run.tip;
        self.line.world().save(&mut self.run, Some(parent), None, 0, None);
    }

    pub(super) fn commission(&self) -> Commission {
        self.run.manifest.origin.commission().unwrap().clone()
    }

    fn intervene(&mut self, pipeline: &Pipeline, change: impl FnOnce(&mut Engine<'_>)) -> Result<()> {
        let mut engine = self.engine(pipeline)?;
        change(&mut engine);
        self.record(&engine, None, 0, None);
        Ok(())
    }

    fn hold(&mut self, pipeline: &Pipeline, reason: String) -> Result<()> {
        let now = self.line.now();
        self.intervene(pipeline, |engine| {
            engine.resume(now);
            engine.hold(0, reason);
        })
    }

    async fn rewind(&mut self, pipeline: &Pipeline, node: &str) -> Result<()> {
        let pull = self.open_review_pull().await?;
        let run = &mut self.run;
        let is_at_it = *run.state().main().node == *node;
        let kept = run.steps.iter().rposition(|(step, _)| *step.attempt.node == *node).filter(|_| !is_at_it);
        let undone = run.steps.split_off(kept.unwrap_or(run.steps.len()));
        run.undone.extend(undone);
        let earlier = self.line.world().checkpoints[&run.steps.last().unwrap().1].run.checkpoint.clone();
        let checkpoint = &mut run.summary.checkpoint;
        let (head, from, onto) = (earlier.work.head, earlier.footing, checkpoint.footing);
        checkpoint.work.head = {
            let commits = &mut self.line.world().commits;
            let changes = commits.changes(head) | commits.changes(onto);
            commits.replay(head, from, onto).unwrap_or_else(|| commits.add(&[onto], changes))
        };
        checkpoint.offer = checkpoint.offer.map(|offer| Offer { pull, ..offer });
        (checkpoint.approvals, checkpoint.asked) = (earlier.approvals, None);
        let now = self.line.now();
        self.intervene(pipeline, |engine| engine.rewind(earlier.state, node, now))
    }

    async fn withdraw_question(&mut self) -> Result<()> {
        if let Some(asked) = self.run.checkpoint.asked.clone().filter(|it| it.display == Display::ReviewPull)
        {
            let pull = self.line.read(|world| world.thread(asked.thread).pull.clone().unwrap()).await?;
            let is_taken =
                self.line.has(Fault::TakesInAnyMerge) && matches!(pull.state, PullState::Merged { .. });
            if is_taken || landing::has_merged(&self.line.world().commits, &pull, asked.shown) {
                self.take_in_merge().await?;
            }
        }
        self.run.summary.checkpoint.asked = None;
        Ok(())
    }

    async fn take_in_merge(&mut self) -> Result<()> {
        let tip = self.line.tip(&branch_ref(&self.commission().branch)).await?.unwrap();
        let checkpoint = &mut self.run.summary.checkpoint;
        (checkpoint.work.head, checkpoint.delivery) = (tip, Some(Delivery::Pushed));
        checkpoint.land();
        self.store();
        Ok(())
    }
}

impl Board {
    /// Shows a run that has stopped. One that has ended withdraws its offer, unless that is its result.
    pub async fn announce(&mut self, line: &Line, run: &Run) -> Result<()> {
        let (checkpoint, status) = (&run.checkpoint, run.state().status);
        let source = run.manifest.origin.commission().and_then(|it| it.source.thread());
        let asked_on = checkpoint.asked.as_ref().map(|asked| asked.thread);
        let mut home = source.or(asked_on).or(checkpoint.offer.and_then(|offer| offer.pull));
        if home.is_none() && matches!(status, Status::Held | Status::Failed) {
            home = Some(line.issue_for(&Marker::Home(SCHEDULED.clone())).await?);
        }
        self.write(line, run, home).await?;
        let is_spent = status.is_final() && !matches!(checkpoint.delivery, Some(Delivery::Offered { .. }));
        let (Some(offer), name) =
            (checkpoint.offer.filter(|_| is_spent), branch_ref(&run.manifest.run.review_branch()))
        else {
            return Ok(());
        };
        if line.tip(&name).await? != Some(offer.commit) {
            return Ok(());
        }
        let close = |world: &mut World| {
            if let Some(pull) = offer.pull.filter(|pull| world.thread(*pull).is_open()) {
                world.set_state(pull, PullState::Closed);
            }
        };
        line.write(close).await?;
        line.swap(&[Update { name, from: Some(offer.commit), to: None }]).await.map(drop)
    }

    async fn write(&mut self, line: &Line, run: &Run, home: Option<u64>) -> Result<()> {
        let marker = Marker::Status(run.manifest.run.clone(), run.tip);
        for (thread, comment) in &self.0 {
            line.say(*thread, Some(*comment), &marker, "").await?;
        }
        if let Some(home) = home.filter(|home| self.0.iter().all(|(thread, _)| thread != home)) {
            self.0.push((home, line.say(home, None, &marker, "").await?));
        }
        Ok(())
    }
}
