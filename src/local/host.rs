//! The host of a local run. Its result goes to a branch, and the rest to whoever attends it.

use std::cell::Cell;

use jiff::Timestamp;

use super::{Runs, menu};
use crate::engine::{Answer, Selection};
use crate::error::{Error, Result};
use crate::git::{Authorship, Sha, branch_ref};
use crate::pipeline::Node;
use crate::run::{Event, Host, Origin, Question, Reply, Run, Writeup};

/// Who follows a local run: a person at a terminal, or a program.
pub trait Attendant {
    fn observe(&self, run: &Run, event: Event<'_>);

    /// Hears of a gate, whoever is to answer it.
    fn note_question(&self, _run: &Run, _question: &Question<'_>) {}

    /// `None` leaves the gate open. It must return by the gate's deadline, and when the run is stopped.
    async fn ask(&self, run: &Run, question: &Question<'_>) -> Option<Answer>;

    /// Takes a report, and says in a few words where it went.
    fn report(&self, step: &Node, writeup: &Writeup) -> Result<String>;
}

pub struct LocalHost<'a, A> {
    runs: &'a Runs,
    attendant: &'a A,
    /// For the gate that the run waits at, and for no later one.
    answer: Cell<Option<Answer>>,
    /// After an answer that matched nothing, `--auto-approve` must not decide instead.
    was_misunderstood: Cell<bool>,
    synced: Cell<Option<Sha>>,
}

impl<'a, A> LocalHost<'a, A> {
    pub fn new(runs: &'a Runs, attendant: &'a A, answer: Option<Answer>) -> Self {
        Self {
            runs,
            attendant,
            answer: Cell::new(answer),
            was_misunderstood: Cell::new(false),
            synced: Cell::new(None),
        }
    }

    pub fn sync(&self, run: &Run) -> Result<()> {
        self.runs.sync(run, self.synced.get())?;
        self.synced.set(Some(run.tip));
        Ok(())
    }
}

fn is_approved_unasked(run: &Run, question: &Question<'_>) -> bool {
    matches!(run.manifest.origin, Origin::Terminal { auto_approve: true, .. })
        && question.choices.accepts(&Selection::Approve)
}

impl<A: Attendant> Host for LocalHost<'_, A> {
    fn observe(&self, run: &Run, event: Event<'_>) {
        if let Event::Unmatched(answer) = event {
            self.was_misunderstood.set(true);
            if let Selection::Named(name) = &answer.selection {
                self.runs.warn(&menu::mismatch(name));
            }
        }
        self.attendant.observe(run, event);
    }

    async fn ask(&self, run: &mut Run, question: &Question<'_>) -> Result<Reply> {
        self.attendant.note_question(run, question);
        if let Some(answer) = self.answer.take() {
            return Ok(Reply::Answer(answer));
        }
        if !self.was_misunderstood.take() && is_approved_unasked(run, question) {
            return Ok(Reply::Answer(Answer {
                selection: Selection::Approve,
                text: String::new(),
                by: "auto-approve".into(),
            }));
        }
        self.sync(run)?;
        let is_open = question.deadline.is_none_or(|deadline| deadline > Timestamp::now());
        let answer = if is_open { self.attendant.ask(run, question).await } else { None };
        Ok(answer.map_or(Reply::Later, Reply::Answer))
    }

    fn answers_at_once(&self, run: &Run, question: &Question<'_>) -> bool {
        let answer = self.answer.take();
        let is_given = answer.is_some();
        self.answer.set(answer);
        match is_given || self.was_misunderstood.get() {
            true => is_given && run.state().current().node == question.gate.id,
            false => is_approved_unasked(run, question),
        }
    }

    async fn publish(&self, run: &mut Run, head: Sha) -> Result<()> {
        let branch = run.manifest.run.result_branch();
        let name = branch_ref(&branch);
        self.runs.repo.unlock_ref(&name);
        match self.runs.repo.tip(&name)? {
            Some(tip) if tip == head => {}
            Some(tip) if Some(tip) != run.checkpoint.published || self.runs.repo.is_checked_out(&name)? => {
                return Err(Error::new(format!("{branch} is checked out or has commits of yours"))
                    .hint("rename it, then resume"));
            }
            tip => self.runs.repo.move_ref(&name, tip, head)?,
        }
        run.summary.checkpoint.land();
        Ok(())
    }

    async fn report(&self, _: &Run, step: &Node, writeup: &Writeup) -> Result<String> {
        self.attendant.report(step, writeup)
    }

    fn authorship(&self) -> Authorship {
        self.runs.repo.configured_authorship()
    }
}
