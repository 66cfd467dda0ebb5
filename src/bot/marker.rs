//! The hidden first line of all that the bot writes: its receipt for what the text deals with.

use std::fmt;

use super::subject::{Subject, digest};
use crate::forge::{Comment, Issue, Note, User};
use crate::git::Sha;
use crate::run::{Cause, RunId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Marker {
    /// A run's status comment, as of this checkpoint.
    Status(RunId, Sha),
    /// The cause is dealt with, and is never looked at again.
    Settled(Cause),
    /// The cause is an approval that counts, and more are needed.
    Counted(Cause),
    /// The run waits for room under the repository's caps.
    Queued(RunId),
    /// A slot or an event would have started this run, and never will.
    Declined(RunId),
    /// Says something of the run at this checkpoint.
    Notice(Sha),
    /// The issue that a pipeline's own runs share.
    Home(Subject),
    /// The comment or the issue that holds a report.
    Report(ReportKey),
    /// A report's note on a line.
    Finding(ReportKey),
    /// A report's note in someone's thread.
    Answer(ReportKey),
}

/// Stands for one report step of one pipeline, in all of its runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportKey(String);

impl ReportKey {
    pub fn of(pipeline_path: &str, node: &str) -> Self {
        Self(digest(&format!("{pipeline_path}\0{node}"))[..12].to_owned())
    }
}

impl Marker {
    pub fn of(comment: &Comment, me: &User) -> Option<Self> {
        Self::read(&comment.body).filter(|_| comment.author.is(&me.login))
    }

    pub fn of_issue(issue: &Issue, me: &User) -> Option<Self> {
        Self::read(&issue.body).filter(|_| issue.author.is(&me.login))
    }

    pub fn of_note(note: &Note, me: &User) -> Option<Self> {
        Self::read(&note.body).filter(|_| note.author.is(&me.login))
    }

    /// Only the first line is read, as the rest may quote anyone.
    fn read(body: &str) -> Option<Self> {
        let line = body.lines().next()?.trim().strip_prefix("<!-- attractor ")?.strip_suffix(" -->")?;
        let run = |id: &str| RunId::try_from(id.to_owned()).ok();
        let sha = |hex: &str| Sha::try_from(hex.to_owned()).ok();
        let cause = |kind, id: &str| match (kind, id.parse().ok()?) {
            ("comment", id) => Some(Cause::Comment(id)),
            ("review", id) => Some(Cause::Review(id)),
            ("merge", id) => Some(Cause::Merge(id)),
            _ => None,
        };
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["status", id, tip] => Some(Self::Status(run(id)?, sha(tip)?)),
            ["settled", kind, id] => cause(kind, id).map(Self::Settled),
            ["counted", kind, id] => cause(kind, id).map(Self::Counted),
            ["queued", id] => run(id).map(Self::Queued),
            ["declined", id] => run(id).map(Self::Declined),
            ["notice", tip] => sha(tip).map(Self::Notice),
            ["home", name] => Subject::named(name).map(Self::Home),
            ["report", key] => Some(Self::Report(ReportKey(key.into()))),
            ["finding", key] => Some(Self::Finding(ReportKey(key.into()))),
            ["answer", key] => Some(Self::Answer(ReportKey(key.into()))),
            _ => None,
        }
    }

    pub fn on(&self, body: &str) -> String {
        format!("<!-- attractor {self} -->\n{body}")
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = |cause: &Cause| match cause {
            Cause::Comment(id) => format!("comment {id}"),
            Cause::Review(id) => format!("review {id}"),
            Cause::Merge(id) => format!("merge {id}"),
        };
        let words = match self {
            Self::Status(run, tip) => format!("status {run} {tip}"),
            Self::Settled(what) => format!("settled {}", cause(what)),
            Self::Counted(what) => format!("counted {}", cause(what)),
            Self::Queued(run) => format!("queued {run}"),
            Self::Declined(run) => format!("declined {run}"),
            Self::Notice(tip) => format!("notice {tip}"),
            Self::Home(subject) => format!("home {subject}"),
            Self::Report(ReportKey(key)) => format!("report {key}"),
            Self::Finding(ReportKey(key)) => format!("finding {key}"),
            Self::Answer(ReportKey(key)) => format!("answer {key}"),
        };
        f.write_str(&words)
    }
}
