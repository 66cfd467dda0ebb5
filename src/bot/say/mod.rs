//! All of the bot's wording. Any text that it did not write itself goes through `inert`.

mod gate;
mod listings;
mod notices;
mod replies;
mod report;
mod status;

pub use gate::review_description;
pub use listings::{pipelines, runs};
pub use notices::*;
pub use replies::{Remark, reply};
pub use report::{findings_introduction, note, report, report_title, withdrawn};
pub use status::View;

use super::inert::{code, prose};
use crate::engine::Status;
use crate::run::Run;
use crate::text::listed;

const MOST_LISTED: usize = 20;

/// As code spans.
fn list(items: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = items.iter().take(MOST_LISTED).map(|item| code(item.as_ref())).collect();
    shown.join(", ") + if items.len() > MOST_LISTED { ", …" } else { "" }
}

/// The first few, for a sentence that will be made inert later.
pub fn paths(paths: &[String]) -> String {
    listed(paths.iter().map(String::as_str), 3)
}

/// A name from a pipeline could be anything, so only a well-formed login or team is a mention.
fn mention(name: &str) -> String {
    let is_login = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_login { format!("@{name}") } else { code(name) }
}

/// A sign, and the words that follow a pipeline's name.
fn standing(run: &Run, is_attended: bool) -> (&'static str, &'static str) {
    match run.state().status {
        _ if is_attended => ("⏳", "is running"),
        Status::Running => ("⏸️", "is paused"),
        Status::Waiting if run.open_question().is_none() => ("⏲️", "is waiting"),
        Status::Waiting => ("✋", "is waiting for a review"),
        Status::Held => ("⏸️", "is held"),
        Status::Succeeded => ("✅", "succeeded"),
        Status::Failed => ("❌", "failed"),
        Status::Cancelled => ("🚫", "was cancelled"),
    }
}

fn goal(run: &Run) -> Option<String> {
    (!run.manifest.goal.is_empty()).then(|| format!("**Goal:** {}", prose(&run.manifest.goal, 300)))
}

/// Why the run stands as it does, with no full stop.
fn reason(run: &Run, limit: usize) -> Option<String> {
    run.state().reason.as_deref().map(|reason| prose(reason.trim_end_matches('.'), limit))
}
