//! Where a run came from, and so where its commits go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Grants;
use crate::git::Sha;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "from")]
pub enum Origin {
    Terminal {
        auto_approve: bool,
        /// The full name of the branch to fast-forward on success.
        apply_to: Option<String>,
        setup: Option<String>,
    },
    Forge(Box<Commission>),
}

/// What was asked for on a forge, with the settings that are pinned for the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commission {
    /// The forge's id for the repository, which a rename leaves as it is.
    pub repository: u64,
    pub source: Source,
    /// A pull request's own branch; for any other source, the default branch.
    pub branch: String,
    pub reason: Reason,
    /// Nobody asks for a scheduled run.
    pub requester: Option<Person>,
    pub uses_review_pull: bool,
    /// Git pathspecs. A change to these is published only as a pull request.
    pub protected: Vec<String>,
    /// The default branch's commit, from which agents get their settings.
    pub trusted: Sha,
    pub setup: Option<String>,
    pub grants: Grants,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Pull(u64),
    Fork(u64),
    Issue(u64),
    /// A schedule, a dispatch, or a push to the default branch.
    Repository,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Comment(u64),
    Slot(Timestamp),
    /// As it is written in `on`.
    Event(String),
    /// A workflow run of GitHub Actions, by its id.
    Dispatch(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub login: String,
    pub email: String,
}

/// Something that a person did, by its id on the forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Comment(u64),
    Review(u64),
    /// The merging of this pull request.
    Merge(u64),
}

impl Origin {
    /// The command that runs in each of the run's worktrees, before any node.
    pub fn setup(&self) -> Option<&str> {
        match self {
            Self::Terminal { setup, .. } => setup.as_deref(),
            Self::Forge(commission) => commission.setup.as_deref(),
        }
    }

    pub fn commission(&self) -> Option<&Commission> {
        match self {
            Self::Terminal { .. } => None,
            Self::Forge(commission) => Some(commission),
        }
    }
}

impl Source {
    /// The number of the pull request or issue.
    pub fn thread(self) -> Option<u64> {
        match self {
            Self::Pull(number) | Self::Fork(number) | Self::Issue(number) => Some(number),
            Self::Repository => None,
        }
    }

    /// The number, if it is a pull request's.
    pub fn pull(self) -> Option<u64> {
        self.thread().filter(|_| !matches!(self, Self::Issue(_)))
    }
}
