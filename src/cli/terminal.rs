//! The person who follows a run from the command line.

use std::cell::Cell;
use std::io::IsTerminal;
use std::time::Duration;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::output::{self, FAINT, STRONG, paint};
use super::progress::Progress;
use super::summary;
use crate::engine::{Answer, time_until};
use crate::error::Result;
use crate::local::{Attendant, Runs, menu};
use crate::pipeline::{Meaning, Node};
use crate::run::{Event, Question, Run, Writeup};
use crate::text::printable;

pub struct Terminal<'a> {
    runs: &'a Runs,
    pub progress: Progress,
    /// Cleared when a question goes unanswered, since its reader would take the next line.
    can_prompt: Cell<bool>,
    /// Standard output is then for the one object alone.
    prints_json: bool,
    stop: CancellationToken,
}

impl<'a> Terminal<'a> {
    pub fn new(runs: &'a Runs, prints_json: bool, stop: CancellationToken) -> Self {
        let can_prompt = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        Self { runs, progress: Progress::new(), can_prompt: Cell::new(can_prompt), prints_json, stop }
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
        if self.can_prompt.get() { self.prompt(run, question).await } else { None }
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
