//! The bot's own part of a step: committing, publishing, and asking at a gate.

use std::time::Instant;

use jiff::Timestamp;

use super::{Driver, Finished};
use crate::engine::{Selection, TrackId};
use crate::error::{Error, Result};
use crate::git::{Thoroughness, Work};
use crate::pipeline::{Commit, Ending, Kind, Outcome};
use crate::run::stored::Transcript;
use crate::run::{Event, Host, Reply};
use crate::text::{counted, one_line};

impl<H: Host> Driver<'_, H> {
    /// Does the bot's own part of a step whose job has ended, and checkpoints it.
    pub(super) async fn settle(
        &mut self,
        Finished { track, began, mut report, transcript }: Finished,
    ) -> Result<()> {
        let is_real = !self.run.manifest.simulated;
        match &self.engine.node(track).kind {
            Kind::Command(_) | Kind::Agent(_) => self.capture(Thoroughness::Changes)?,
            Kind::Commit(step) if is_real && report.verdict.outcome == Outcome::Success => {
                report.notes = self.commit(track, step, &transcript.response)?;
                if step.publishes {
                    self.publish().await?;
                }
            }
            Kind::Commit(_) => self.capture(Thoroughness::Changes)?,
            Kind::Report if is_real => report = self.report(track).await?,
            Kind::Exit if self.engine.node(track).ending == Ending::Success => self.publish().await?,
            _ => {}
        }
        self.ledgers.remove(&track);
        let attempt = self.engine.finish(track, report, Timestamp::now(), fastrand::f64());
        self.record(attempt, began, transcript)
    }

    fn commit(&mut self, track: TrackId, step: &Commit, reply: &str) -> Result<String> {
        self.capture(Thoroughness::Everything)?;
        let (before, offered) =
            (self.run.checkpoint.work, self.run.checkpoint.offer.map(|offer| offer.commit));
        let message =
            self.run.commit_message(self.host, Some(step), reply, &self.engine.state().tracks[track]);
        let message = self.settings.secrets.remove_from(message);
        let work = self.repo.commit_work(before, &step.paths, &message, &self.host.authorship(), offered)?;
        if work == before {
            return Ok("no changes".into());
        }
        self.run.summary.checkpoint.work = work;
        self.align_worktree()?;
        let files = self.repo.changes(self.repo.tree_of(before.head)?, self.repo.tree_of(work.head)?)?.len();
        let subject = one_line(message.lines().next().unwrap_or_default(), 72);
        Ok(format!("{} {subject} ({})", work.head.short(), counted(files, "file")))
    }

    async fn publish(&mut self) -> Result<()> {
        let head = self.run.checkpoint.work.head;
        if !self.engine.state().may_publish() || self.repo.contains(self.run.checkpoint.footing, head)? {
            return Ok(());
        }
        // Stored first, so that a crash cannot leave a published commit that the run does not know.
        if head != self.run.saved.work.head {
            self.save(None)?;
        }
        let work = self.run.checkpoint.work;
        let result = self.host.publish(self.run, head).await;
        self.after_host(work, result)
    }

    pub(super) async fn ask(&mut self, track: TrackId) -> Result<()> {
        let (began, work) = (Instant::now(), self.run.checkpoint.work);
        self.run.summary.checkpoint.state = self.engine.state().clone();
        let question =
            self.run.question(self.pipeline, track).ok_or_else(|| Error::new("the run waits at no gate"))?;
        let reply = self.host.ask(self.run, &question).await;
        let reply = self.after_host(work, reply)?;
        let now = Timestamp::now();
        let (mut transcript, mut attempt) =
            (Transcript { prompt: question.prompt, ..Transcript::default() }, None);
        match reply {
            Reply::Answer(mut answer) => {
                answer.text = self.settings.secrets.remove_from(answer.text);
                if let Selection::Named(words) = &mut answer.selection {
                    *words = self.settings.secrets.remove_from(&**words);
                }
                transcript.response.clone_from(&answer.text);
                attempt = self.engine.answer(track, answer.clone(), now);
                if attempt.is_none() {
                    self.host.observe(self.run, Event::Unmatched(&answer));
                }
            }
            Reply::Later if question.deadline.is_some_and(|deadline| deadline <= now) => {
                attempt = self.engine.time_out(track, now);
            }
            Reply::Later => self.engine.wait(track),
            Reply::Cancel(reason) => self.engine.cancel(reason),
        }
        let Some(attempt) = attempt else { return Ok(()) };
        self.run.summary.checkpoint.asked = None;
        self.dossier = None;
        self.record(attempt, began, transcript)
    }

    /// Takes up work that the host put in place of `before`.
    ///
    /// That work stays even if the host then failed, since its other records may refer to it.
    fn after_host<T>(&mut self, before: Work, result: Result<T>) -> Result<T> {
        if result.is_err() && self.run.checkpoint.work != before {
            self.run.save(self.repo, None)?;
        }
        let answer = result?;
        self.align_worktree()?;
        Ok(answer)
    }
}
