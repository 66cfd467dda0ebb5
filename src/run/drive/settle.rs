//! The bot's own part of a step: committing, publishing, and asking at a gate.

use std::time::Instant;

use jiff::Timestamp;

use super::{Driver, Finished, Running};
use crate::engine::{MAIN, Report, Selection, TrackId};
use crate::error::{Error, Result};
use crate::git::{Thoroughness, Work};
use crate::pipeline::{Commit, Ending, Kind, Outcome, WorktreeAction};
use crate::run::stored::Transcript;
use crate::run::{Event, Host, Reply};
use crate::text::{counted, listed, one_line};

impl<H: Host> Driver<'_, H> {
    /// Takes up a job that has ended.
    pub(super) async fn settle(&mut self, track: TrackId, finished: Finished) -> Result<()> {
        self.turn_to(track);
        let (report, transcript) = match finished {
            Finished::SetUp(workspace) => {
                self.workspaces.insert(self.in_view(), *workspace?);
                return self.start(track);
            }
            Finished::Step(report, transcript) if self.engine.is_wanted(track) => {
                (self.do_own_part(track, *report, &transcript).await?, transcript)
            }
            Finished::Step(report, transcript) => (*report, transcript),
            Finished::Stopped => {
                let cost_usd = self.running.get(&track).map_or(0.0, Running::usd);
                (Report { cost_usd, ..Report::default() }, Transcript::default())
            }
        };
        if !self.engine.is_wanted(track) {
            self.capture(Thoroughness::Everything)?;
        }
        let took = self.running.remove(&track).map(|running| running.began.elapsed()).unwrap_or_default();
        let attempt = self.engine.finish(track, report, Timestamp::now(), fastrand::f64());
        self.record(attempt, took, transcript)
    }

    /// What the bot itself does at the end of a step.
    async fn do_own_part(
        &mut self,
        track: TrackId,
        mut report: Report,
        transcript: &Transcript,
    ) -> Result<Report> {
        let (node, is_real) = (self.engine.node(track), !self.run.manifest.simulated);
        if self.runs_a_program(track) {
            let before = self.run.checkpoint.work.files;
            self.capture(Thoroughness::Changes)?;
            report.changed_files = self.run.checkpoint.work.files != before;
        }
        match &node.kind {
            Kind::Commit(step) if is_real && report.verdict.outcome == Outcome::Success => {
                report.notes = self.commit(track, step, &transcript.response)?;
                let lanes = &mut self.run.summary.checkpoint.lanes;
                lanes.due_to_publish.extend(step.publishes.then_some(lanes.in_view()));
            }
            Kind::Probe(probes) if is_real => report = self.run.probe(self.repo, self.host, probes).await?,
            Kind::Worktree(WorktreeAction::Remove) if !report.broke => {
                let paths = self.run.checkpoint.uncommitted_in_lane(self.repo)?;
                if !paths.is_empty() {
                    report.notes = format!(
                        "left behind, as uncommitted: {}",
                        listed(paths.iter().map(String::as_str), 3)
                    );
                }
            }
            Kind::Report if is_real => report = self.report(track).await?,
            Kind::FanOut(_) | Kind::FanIn(_) => {
                report = self.join(track, self.runs_a_program(track).then_some(report))?
            }
            _ => {}
        }
        let is_due = self.in_view() == MAIN && self.run.checkpoint.lanes.due_to_publish.contains(&MAIN);
        if is_due || node.is_exit() && node.ending == Ending::Success && track == MAIN {
            self.publish(track).await?;
            self.run.summary.checkpoint.lanes.due_to_publish.remove(&MAIN);
        }
        Ok(report)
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

    async fn publish(&mut self, track: TrackId) -> Result<()> {
        let head = self.run.checkpoint.work.head;
        if !self.engine.state().may_publish(track) || self.repo.contains(self.run.checkpoint.footing, head)? {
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
        self.engine.open_gate(track, Timestamp::now());
        self.turn_to(track);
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
            Reply::Later => self.engine.wait(),
            Reply::Cancel(reason) => self.engine.cancel(reason),
        }
        let Some(attempt) = attempt else { return Ok(()) };
        self.run.summary.checkpoint.asked = None;
        self.dossier = None;
        self.record(attempt, began.elapsed(), transcript)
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
