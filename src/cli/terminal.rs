//! The person who follows a run from the command line.

use std::cell::Cell;
use std::io::IsTerminal;
use std::time::Duration;

use jiff::Timestamp;
use rustix::termios::{self, QueueSelector};
use tokio_util::sync::CancellationToken;

use super::output::{self, FAINT, STRONG, paint};
use super::progress::Progress;
use super::{diff, question};
use crate::engine::{Answer, Selection, time_until};
use crate::error::Result;
use crate::local::{Attendant, Runs, menu};
use crate::pipeline::{Meaning, Node};
use crate::run::{Event, Question, Run, Writeup};
use crate::text::printable;

const DIFF: &str = "diff";

pub struct Terminal<'a> {
    runs: &'a Runs,
    pub progress: Progress,
    /// How many steps the run had when a question went unanswered.
    /// No other is asked then, since the reader of that one would take the next line.
    unanswered_at: Cell<Option<usize>>,
    /// Standard output is then for the one object alone.
    prints_json: bool,
    stop: CancellationToken,
}

impl<'a> Terminal<'a> {
    pub fn new(runs: &'a Runs, prints_json: bool, stop: CancellationToken) -> Self {
        Self { runs, progress: Progress::new(), unanswered_at: Cell::new(None), prints_json, stop }
    }

    /// Whether the gate that the run waits at is the one on the screen.
    pub fn shows_gate_of(&self, run: &Run) -> bool {
        self.unanswered_at.get() == Some(run.steps.len())
    }

    async fn prompt(&self, run: &Run, question: &Question<'_>) -> Option<Answer> {
        let selection = self.choose(run, question).await?;
        let sends_back =
            question.choices.select(&selection).is_some_and(|choice| choice.meaning == Some(Meaning::Redo));
        let text =
            if sends_back { self.read_line("What should change", question).await? } else { String::new() };
        Some(Answer { selection, text, by: self.runs.user() })
    }

    async fn choose(&self, run: &Run, question: &Question<'_>) -> Option<Selection> {
        let (repo, choices) = (&self.runs.repo, &question.choices);
        let changes = question::changes(repo, run);
        let offers_diff = !changes.is_empty() && choices.select(&Selection::Named(DIFF.into())).is_none();
        let look = if offers_diff { format!(" `{DIFF}` shows the changes.") } else { String::new() };
        let help =
            paint(FAINT, format_args!("{}{look} Ctrl-D leaves the run waiting.", menu::instruction(choices)));
        output::remark(format_args!("\n{}{help}\n", question::text(repo, run, question)));
        // What was typed while the steps ran is no answer to a question that had not been shown.
        let _ = termios::tcflush(std::io::stdin(), QueueSelector::IFlush);
        loop {
            let word = self.read_line("Choice", question).await?;
            let selection = menu::selection(choices, word.clone());
            if word.is_empty() {
                continue;
            } else if offers_diff && word.eq_ignore_ascii_case(DIFF) {
                let patch = diff::for_reading(repo, &changes).inspect_err(output::warning);
                output::remark(patch.unwrap_or_default());
            } else if choices.accepts(&selection) {
                return Some(selection);
            } else {
                output::warning(&menu::mismatch(&word));
            }
            output::remark(format_args!("{help}\n"));
        }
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
            output::remark("\n");
        }
        line.map(|line| line.trim().to_owned())
    }
}

impl Attendant for Terminal<'_> {
    fn observe(&self, _: &Run, event: Event<'_>) {
        match event {
            Event::Began(node, track) => self.progress.begin(node, track),
            Event::Waits(node, until) => self.progress.wait(node, until),
            Event::Finished(step) => self.progress.finish(step),
            _ => {}
        }
    }

    async fn ask(&self, run: &Run, question: &Question<'_>) -> Option<Answer> {
        let has_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        if !has_terminal || self.unanswered_at.get().is_some() {
            return None;
        }
        let answer = self.prompt(run, question).await;
        self.unanswered_at.set(answer.is_none().then_some(run.steps.len()));
        answer
    }

    fn report(&self, _: &Node, writeup: &Writeup) -> Result<String> {
        let text = printable(&writeup.to_string());
        if self.prints_json {
            output::remark(text);
        } else {
            output::result(text)?;
        }
        Ok("printed".into())
    }
}
