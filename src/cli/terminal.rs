//! The host of a run that was started from the command line.

use std::cell::Cell;
use std::io::IsTerminal;
use std::time::Duration;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::output::{self, FAINT, STRONG, paint};
use super::progress::Progress;
use super::runs::Runs;
use super::{menu, summary};
use crate::engine::{Answer, Selection, time_until};
use crate::error::{Error, Result};
use crate::git::{Authorship, Sha, branch_ref};
use crate::pipeline::{Meaning, Node};
use crate::run::{Event, Host, Origin, Question, Reply, Run, Writeup};
use crate::text::{printable, quoted};

pub struct Terminal<'a> {
    runs: &'a Runs,
    pub progress: Progress,
    /// From `--answer`. It is for the gate that the run waits at, and for no later one.
    answer: Cell<Option<Answer>>,
    /// After an answer that matched nothing, `--auto-approve` must not decide instead.
    was_misunderstood: Cell<bool>,
    /// Cleared when a question goes unanswered, since its reader would take the next line.
    can_prompt: Cell<bool>,
    /// Standard output is then for the one object alone.
    prints_json: bool,
    stop: CancellationToken,
}

impl<'a> Terminal<'a> {
    pub fn new(runs: &'a Runs, answer: Option<Answer>, prints_json: bool, stop: CancellationToken) -> Self {
        let can_prompt = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        Self {
            runs,
            progress: Progress::new(),
            answer: Cell::new(answer),
            was_misunderstood: Cell::new(false),
            can_prompt: Cell::new(can_prompt),
            prints_json,
            stop,
        }
    }

    async fn prompt(&self, run: &Run, question: &Question<'_>) -> Option<Answer> {
        let look = format!(
            "`attractor diff {}` shows the changes.\n{} Ctrl-D leaves the run waiting.",
            run.manifest.run,
            menu::instruction(&question.choices)
        );
        output::remark(format_args!("\n{}{}\n", summary::question(run, question), paint(FAINT, look)));
        let mut choice = String::new();
        while choice.is_empty() {
            choice = self.read_line("Choice", question).await?;
        }
        let selection = menu::selection(&question.choices, choice);
        let sends_back =
            question.choices.select(&selection).is_some_and(|choice| choice.meaning == Some(Meaning::Redo));
        let text =
            if sends_back { self.read_line("What should change", question).await? } else { String::new() };
        Some(Answer { selection, text, by: self.runs.user() })
    }

    /// `None` on Ctrl-D, on Ctrl-C, or at the gate's deadline.
    async fn read_line(&self, label: &str, question: &Question<'_>) -> Option<String> {
        output::remark(format_args!("{} ", paint(STRONG, format_args!("{label}:"))));
        let (sender, typed) = tokio::sync::oneshot::channel();
        // A read cannot be cancelled, and the runtime would wait for one on its own threads.
        std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
        let left = question.deadline.map(|deadline| time_until(deadline, Timestamp::now()));
        let line =
            self.stop.run_until_cancelled(tokio::time::timeout(left.unwrap_or(Duration::MAX), typed)).await;
        let line = line.and_then(|line| line.ok()?.ok()??.ok());
        if line.is_none() {
            self.can_prompt.set(false);
            output::remark("\n");
        }
        line.map(|line| line.trim().to_owned())
    }
}

impl Host for Terminal<'_> {
    fn observe(&self, _: &Run, event: Event<'_>) {
        match event {
            Event::Began(node) => self.progress.begin(node),
            Event::Finished(step) => self.progress.finish(step),
            Event::Unmatched(answer) => {
                self.was_misunderstood.set(true);
                if let Selection::Named(name) = &answer.selection {
                    output::warning(&Error::new(format!(
                        "{} does not name one choice, so the gate is still open",
                        quoted(name)
                    )));
                }
            }
        }
    }

    async fn ask(&self, run: &mut Run, question: &Question<'_>) -> Result<Reply> {
        if let Some(answer) = self.answer.take() {
            return Ok(Reply::Answer(answer));
        }
        let approves_all = matches!(run.manifest.origin, Origin::Terminal { auto_approve: true, .. });
        if !self.was_misunderstood.take() && approves_all && question.choices.accepts(&Selection::Approve) {
            return Ok(Reply::Answer(Answer {
                selection: Selection::Approve,
                text: String::new(),
                by: "auto-approve".into(),
            }));
        }
        let is_open = question.deadline.is_none_or(|deadline| deadline > Timestamp::now());
        let answer = if self.can_prompt.get() && is_open { self.prompt(run, question).await } else { None };
        Ok(answer.map_or(Reply::Later, Reply::Answer))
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

    async fn report(&self, _: &Run, _: &Node, writeup: &Writeup) -> Result<String> {
        let text = printable(&writeup.to_string());
        if self.prints_json {
            output::remark(text);
        } else {
            output::result(text)?;
        }
        Ok("printed".into())
    }

    fn authorship(&self) -> Authorship {
        self.runs.repo.configured_authorship()
    }
}
