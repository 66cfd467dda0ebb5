//! `attractor logs`.

use super::arguments::Logs;
use super::output::{FAINT, STRONG, paint};
use super::{Exit, output, progress};
use crate::error::{Error, Result};
use crate::git::Sha;
use crate::local::Runs;
use crate::run::Step;
use crate::text::quoted;

pub fn logs(arguments: &Logs) -> Result<Exit> {
    let runs = Runs::here()?;
    let (run, wanted) = (runs.open(arguments.run.as_deref())?, arguments.node.as_deref());
    if let Some(node) = wanted.filter(|node| run.pipeline().node(node).is_none()) {
        return Err(Error::new(format!("the pipeline has no node {}", quoted(node)))
            .hint(format!("`attractor status {}` lists the run's steps", run.manifest.run)));
    }
    Runs::check_readable(&run)?;
    let is_wanted = |(step, _): &&(Step, Sha)| wanted.is_none_or(|node| belongs_to(step, node));
    if !run.steps.iter().skip(1).chain(&run.undone).any(|step| is_wanted(&step)) {
        let of = wanted.map(|node| format!(" of {}", quoted(node))).unwrap_or_default();
        output::remark(format_args!("Run {} has finished no step{of}.\n", run.manifest.run));
    }
    let show = |(step, checkpoint): &(Step, Sha)| {
        let transcript = run.transcript(&runs.repo, *checkpoint)?;
        let prompt =
            if arguments.prompts { output::block(&transcript.prompt, usize::MAX) } else { String::new() };
        let mut shown = prompt;
        for (title, text) in [("activity", &transcript.activity), ("reply", &transcript.response)] {
            if !shown.is_empty() && !text.is_empty() {
                shown += &paint(FAINT, format_args!("    ├─ {title}\n"));
            }
            shown += &output::block(text, usize::MAX);
        }
        output::result(format_args!("{}{shown}", progress::line(step)))
    };
    run.steps.iter().skip(1).filter(is_wanted).try_for_each(show)?;
    if run.undone.iter().any(|step| is_wanted(&step)) {
        output::result(format_args!("\n{}\n", paint(STRONG, "Undone by a rewind")))?;
        run.undone.iter().filter(is_wanted).try_for_each(show)?;
    }
    Ok(Exit::Success)
}

/// A fan-out or a manager prints nothing itself: its work is the steps under it.
fn belongs_to(step: &Step, node: &str) -> bool {
    *step.attempt.node == *node || step.attempt.within.iter().any(|nest| *nest.node == *node)
}
