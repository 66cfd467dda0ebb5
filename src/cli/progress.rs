//! Live progress on standard error: a spinner for each running step, and a line for each that ends.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::output::{self, BAD, FAINT, GOOD, PENDING, paint};
use crate::engine::{Nest, Track, TrackId, time_until};
use crate::pipeline::{Node, Outcome};
use crate::run::{Step, StepListener};
use crate::text::{elapsed, one_line};

const FAILURE_LINES: usize = 12;

pub struct Progress {
    display: MultiProgress,
    spinners: Arc<Mutex<BTreeMap<TrackId, ProgressBar>>>,
    is_terminal: bool,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            display: MultiProgress::new(),
            spinners: Arc::default(),
            is_terminal: std::io::stderr().is_terminal(),
        }
    }

    /// Shows each running step's latest line beside its spinner.
    pub fn listener(&self) -> Option<StepListener> {
        let spinners = Arc::clone(&self.spinners);
        let show = move |track, line: &str| {
            if let Some(spinner) = spinners.lock().ok().and_then(|spinners| spinners.get(&track).cloned()) {
                spinner.set_message(one_line(line, 200));
            }
        };
        self.is_terminal.then(|| Arc::new(show) as StepListener)
    }

    pub fn begin(&self, node: &Node, track: &Track) {
        if !node.runs_a_program() {
            return;
        }
        let name = one_line(&Nest::title(&node.id, track.within()), 60);
        if !self.is_terminal {
            return output::remark(format_args!("  … {name}\n"));
        }
        let style =
            ProgressStyle::with_template("  {spinner:.yellow} {prefix:16} {elapsed:>7.dim}  {wide_msg:.dim}");
        let spinner =
            ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let spinner = self.display.add(spinner.with_prefix(name));
        spinner.enable_steady_tick(Duration::from_millis(100));
        self.spinners.lock().into_iter().for_each(|mut all| drop(all.insert(track.id, spinner.clone())));
    }

    /// A short wait needs no explaining.
    pub fn wait(&self, node: &Node, until: Timestamp) {
        if time_until(until, Timestamp::now()) > Duration::from_secs(5) {
            let (name, time) = (one_line(&node.id, 60), until.strftime("%F %T UTC"));
            self.display.suspend(|| output::remark(format_args!("  … {name} waits until {time}\n")));
        }
    }

    pub fn finish(&self, step: &Step) {
        if let Some(spinner) = self.spinners.lock().ok().and_then(|mut all| all.remove(&step.attempt.track)) {
            spinner.finish_and_clear();
            self.display.remove(&spinner);
        }
        let has_failed = matches!(step.outcome(), Outcome::Fail | Outcome::Retry);
        let text = line(step) + &output::block(&step.excerpt, if has_failed { FAILURE_LINES } else { 0 });
        self.display.suspend(|| output::remark(text));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.spinners.lock().iter().flat_map(|all| all.values()).for_each(ProgressBar::finish_and_clear);
        let _ = self.display.clear();
    }
}

/// One step in a line: how it went, how long it took, and what it had to say.
pub fn line(step: &Step) -> String {
    let (attempt, outcome) = (&step.attempt, step.outcome());
    let (sign, word) = match outcome {
        _ if attempt.is_retried => (paint(PENDING, "↻"), "to be tried again"),
        Outcome::Success => (paint(GOOD, "✓"), attempt.verdict.preferred_label.as_str()),
        Outcome::Fail => (paint(BAD, "✗"), ""),
        _ => (paint(PENDING, "•"), outcome.as_str()),
    };
    // A gate's notes already name its choice.
    let word = if *outcome == Outcome::Success && !attempt.notes.is_empty() { "" } else { word };
    let details =
        [attempt.notes.as_str(), word].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>();
    let time = paint(FAINT, format_args!("{:>7}", elapsed(step.duration())));
    let spending = step.spending().map(|spending| paint(FAINT, spending) + "  ").unwrap_or_default();
    let (name, details) = (one_line(&step.title(), 60), one_line(&details.join("; "), 300));
    let line = format!("  {sign} {name:16} {time}  {spending}{details}");
    format!("{}\n", line.trim_end())
}
