//! What the doors ask the bot to look at.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::subject::Subject;
use crate::engine::Inputs;
use crate::forge::RepoName;
use crate::forge::webhook::{Clue, Hint};

/// Something to look at. Looking twice does no harm, so a lost, late or repeated event changes nothing.
#[derive(Clone, Debug, Eq)]
pub struct Errand {
    pub repo: RepoName,
    pub(super) topic: Topic,
    /// It only makes the look quicker, so it does not tell two errands apart.
    pub(super) clue: Clue,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Sweep,
    /// A pull request or an issue.
    Thread(u64),
    /// A pull request that has been reviewed. That can answer a run, but starts none.
    Reviewed(u64),
    Pipeline(String),
    Dispatch(Box<Dispatch>),
}

/// A workflow run's request for a run that has no source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dispatch {
    /// The workflow run's.
    pub id: u64,
    pub actor: String,
    pub actor_id: i64,
    /// With one pipeline, no name is needed.
    pub pipeline: Option<String>,
    pub goal: Option<String>,
    pub inputs: Inputs,
}

impl Errand {
    pub(super) fn new(repo: RepoName, topic: Topic) -> Self {
        Self { repo, topic, clue: Clue::default() }
    }

    pub fn sweep(repo: RepoName) -> Self {
        Self::new(repo, Topic::Sweep)
    }

    /// `subject` is what the bot passes as `at` when it starts the worker workflow.
    pub fn at(repo: RepoName, subject: &str) -> Option<Self> {
        Some(Self::new(repo, Topic::from(&Subject::named(subject)?)))
    }

    /// A pull request of which it is known only that it has changed, or that it `is_reviewed`.
    pub fn pull(repo: RepoName, number: u64, is_reviewed: bool) -> Self {
        let topic = if is_reviewed { Topic::Reviewed(number) } else { Topic::Thread(number) };
        Self { repo, topic, clue: Clue { is_pull: true, ..Clue::default() } }
    }

    pub fn dispatch(repo: RepoName, dispatch: Dispatch) -> Self {
        Self::new(repo, Topic::Dispatch(dispatch.into()))
    }
}

impl PartialEq for Errand {
    fn eq(&self, other: &Self) -> bool {
        (&self.repo, &self.topic) == (&other.repo, &other.topic)
    }
}

impl Hash for Errand {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.repo, &self.topic).hash(state);
    }
}

impl From<Hint> for Errand {
    fn from(Hint { repo, thread, clue }: Hint) -> Self {
        Self { repo, topic: thread.map_or(Topic::Sweep, Topic::Thread), clue }
    }
}

impl From<&Subject> for Topic {
    fn from(subject: &Subject) -> Self {
        match subject {
            Subject::Pull(number) | Subject::Issue(number) => Self::Thread(*number),
            Subject::Pipeline(name) => Self::Pipeline(name.clone()),
        }
    }
}

impl fmt::Display for Errand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.topic {
            Topic::Sweep => self.repo.fmt(f),
            Topic::Thread(number) | Topic::Reviewed(number) => write!(f, "{}#{number}", self.repo),
            Topic::Pipeline(name) => write!(f, "{}:{name}", self.repo),
            Topic::Dispatch(dispatch) => write!(f, "{}, workflow run {}", self.repo, dispatch.id),
        }
    }
}
