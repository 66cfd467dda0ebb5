//! What the bot says unasked: short comments, titles and descriptions.

use super::{Remark, goal, mention, reason, replies};
use crate::bot::decide::Shortage;
use crate::bot::inert::{code, prose};
use crate::engine::Status;
use crate::error::Error;
use crate::forge::InlineComment;
use crate::pipeline::discovery;
use crate::run::{Delivery, Reason, Run, RunId};
use crate::text::{clip, quoted};

/// Tells people that a run has stopped and needs someone.
pub fn notice(names: &[String], run: &Run) -> String {
    let (name, reason) = (code(&run.manifest.pipeline), reason(run, 600).unwrap_or_default());
    let pull = run.checkpoint.offer.and_then(|offer| offer.pull);
    let text = match (run.state().status, &run.checkpoint.delivery, pull) {
        (Status::Waiting, ..) => {
            format!("{name} is waiting: {reason}. Its status comment says how to answer.")
        }
        (Status::Failed, ..) => {
            format!("{name} failed: {reason}. `/attractor resume` tries that step again.")
        }
        (Status::Succeeded, Some(Delivery::Offered { .. }), Some(pull)) => {
            format!("{name} has finished. Merge #{pull} to take its commits.")
        }
        (Status::Succeeded, ..) => {
            format!("{name} has finished. Its status comment says how to take its commits.")
        }
        _ => format!("{name} is held: {reason}. `/attractor resume` carries it on."),
    };
    names.iter().take(super::MOST_LISTED).map(|name| mention(name) + " ").collect::<String>() + &text
}

/// The last word on a review pull request.
pub fn closing(run: &Run) -> String {
    match (run.state().status, run.checkpoint.published) {
        (Status::Succeeded, Some(commit)) => format!("This work has been published, as {commit}."),
        (Status::Succeeded, None) => "The run has ended with nothing to publish.".into(),
        _ => format!(
            "Run `{}` was cancelled. Its status comment says where its work is kept.",
            run.manifest.run
        ),
    }
}

/// A title is not Markdown, so a name keeps only harmless characters.
pub(super) fn in_title(name: &str) -> String {
    clip(&name.replace(|c: char| !c.is_alphanumeric() && !"-_./".contains(c), "-"), 80).into_owned()
}

pub(super) fn for_source(source: Option<u64>) -> String {
    source.map(|number| format!(" for #{number}")).unwrap_or_default()
}

pub fn review_title(run: &Run, source: Option<u64>) -> String {
    format!("Changes by the {} pipeline{}", in_title(&run.manifest.pipeline), for_source(source))
}

pub fn offer_description(run: &Run, source: Option<u64>, obstacle: Option<&str>) -> String {
    let made = format!("{} made these commits{}", code(&run.manifest.pipeline), for_source(source));
    let goal = goal(run).map(|goal| format!("\n\n{goal}")).unwrap_or_default();
    match obstacle {
        None => format!("{made}.{goal}"),
        Some(obstacle) => format!(
            "{made}, but did not push them there: {}.{goal}\n\n\
             They have not been tested with anything newer. Merge this pull request to take them.",
            prose(obstacle, 600),
        ),
    }
}

/// The title and the text of the issue that a pipeline's own runs share.
pub fn pipeline_issue(path: &str) -> (String, String) {
    let text = format!(
        "{} starts itself, so its runs have no pull request to report on. They are shown here when they need \
         someone, and take commands such as `/attractor resume` here. The next one to succeed closes this issue.",
        code(path)
    );
    (format!("The {} pipeline needs attention", in_title(discovery::name(path))), text)
}

pub fn recovered(run: &Run) -> String {
    format!("Run `{}` succeeded, so I am closing this.", run.manifest.run)
}

pub(super) fn occasion(reason: &Reason) -> String {
    match reason {
        Reason::Comment(_) => "a command".into(),
        Reason::Slot(time) => format!("the slot of {}", time.strftime("%Y-%m-%d %H:%M UTC")),
        Reason::Event(name) => format!("the event {}", code(name)),
        Reason::Dispatch(id) => format!("the workflow run {id}"),
    }
}

/// Why a dispatch starts nothing, as plain text for the job.
pub fn refusal(remark: Remark) -> Error {
    match remark {
        Remark::CannotStart(error) => error,
        Remark::Invalid(what, errors) => {
            let first = errors.first().map(|it| format!(": {}:{}: {}", it.file, it.line, it.message));
            Error::new(format!("there is an error in {what}{}", first.unwrap_or_default()))
                .hint("see `attractor validate`")
        }
        other => Error::new(replies::text(&other)),
    }
}

pub fn outlasts_a_job(node: &str) -> String {
    format!(
        "{} did not end within a whole job; raise the Action's `time-limit`, or split the step",
        quoted(node)
    )
}

pub fn skipped(slot: &Reason, is_live: bool) -> String {
    let why = if is_live { "this run has not ended" } else { "this result is still open" };
    format!("I skipped {}, since {why}.", occasion(slot))
}

pub fn declined(path: &str, reason: &Reason, remark: &Remark) -> String {
    format!("{} was due for {}, but {}", code(path), occasion(reason), replies::text(remark))
}

pub fn queued(run: &RunId, cap: Shortage) -> String {
    format!("Run `{run}` has to wait: {}. It goes ahead by itself when there is room.", shortage(cap))
}

pub fn stranded(run: &RunId, why: &Error) -> String {
    format!("Run `{run}` has to wait: {}. I keep trying.", prose(&why.in_full(), 600))
}

pub(super) fn shortage(cap: Shortage) -> String {
    let (amount, setting) = match cap {
        Shortage::AtOnce(runs) => (format!("{runs} at once"), "runs_at_once"),
        Shortage::Runs(runs) => (format!("{runs} in 24 hours"), "runs_per_day"),
        Shortage::Money(usd) => (format!("${usd:.2} in 24 hours"), "usd_per_day"),
    };
    format!("this repository's runs have met their cap of {amount} (`{setting}`)")
}

pub fn workers_lost(count: u32) -> String {
    format!("{count} workers in a row were lost at this step; check whether it uses up the server's memory")
}

pub fn cannot_store(refusal: &str) -> Error {
    Error::new(format!("the forge refused to store the run: {refusal}"))
        .hint("let the bot push to `refs/attractor/**`")
}

/// An inline comment as an agent is told it.
pub fn inline_comment(InlineComment { path, line, body }: &InlineComment) -> String {
    format!("{path}{}: {}", line.map(|line| format!(":{line}")).unwrap_or_default(), body.trim())
}
