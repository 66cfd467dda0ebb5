//! What a run needs from the place where it was started: a terminal, or a pull request.

use std::time::Duration;

use jiff::Timestamp;

use super::{Dossier, PullFacts, Run, Step, ThreadFacts, Writeup};
use crate::engine::{Answer, Branch, Choices, Track};
use crate::error::Result;
use crate::git::{Authorship, Sha};
use crate::pipeline::Node;

pub trait Host {
    fn observe(&self, run: &Run, event: Event<'_>);

    /// Puts a gate's question. What the host must remember of it goes in the run's checkpoint.
    ///
    /// It may replace the checkpoint's work, as with signed or replayed commits. The worktree follows.
    async fn ask(&self, run: &mut Run, question: &Question<'_>) -> Result<Reply>;

    /// Whether `ask` has the answer already. Any other question waits until no step is running.
    fn answers_at_once(&self, _run: &Run, _question: &Question<'_>) -> bool {
        false
    }

    /// Makes `head` the run's result. An error holds the run, and a resume tries again.
    ///
    /// It may replace the work, as `ask` may. It records in the checkpoint what it published.
    async fn publish(&self, run: &mut Run, head: Sha) -> Result<()>;

    /// Hears, about once a second, all that the run has spent, with the steps in flight.
    fn note_spending(&self, _usd: f64) {}

    /// What there is to read about the run's source, if it has one.
    async fn dossier(&self, _run: &Run) -> Option<Dossier> {
        None
    }

    /// For a probe step. An error holds the run, and a resume tries again.
    async fn pull_facts(&self, _run: &Run) -> Result<PullFacts> {
        Ok(PullFacts::default())
    }

    async fn thread_facts(&self, _run: &Run) -> Result<ThreadFacts> {
        Ok(ThreadFacts::default())
    }

    /// For a longer wait the run stops, and the host sees to it that it goes on when that is over.
    fn longest_wait(&self) -> Duration {
        Duration::MAX
    }

    /// Posts a report in place of any that this step has posted before, and says in a few words where.
    ///
    /// An error holds the run, and a resume tries again.
    async fn report(&self, run: &Run, step: &Node, writeup: &Writeup) -> Result<String>;

    fn authorship(&self) -> Authorship;

    /// If not, the run stops before this step, for another worker to carry on.
    fn has_time_for(&self, _node: &Node) -> bool {
        true
    }

    fn restrictions(&self) -> Restrictions {
        Restrictions::default()
    }

    /// The message that a real commit gets, given the one that the pipeline or its agent wrote.
    fn commit_message(&self, _run: &Run, written: String) -> String {
        written
    }
}

/// What a run's commits must not hold, beside secrets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Restrictions {
    /// In bytes.
    pub largest_file: Option<u64>,
    /// Paths from the root, with no slash at either end.
    pub workflow_folders: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Began(&'a Node, &'a Track),
    BranchBegan {
        fan_out: &'a str,
        branch: &'a str,
    },
    BranchEnded {
        fan_out: &'a str,
        branch: &'a Branch,
    },
    /// The run has nothing to begin until this wait node's time is up.
    Waits(&'a Node, Timestamp),
    /// The step has ended, and its checkpoint is stored.
    Finished(&'a Step),
    /// An answer named none of the gate's choices.
    Unmatched(&'a Answer),
}

pub struct Question<'a> {
    pub gate: &'a Node,
    pub visit: u32,
    pub prompt: String,
    pub choices: Choices<'a>,
    pub deadline: Option<Timestamp>,
}

pub enum Reply {
    Answer(Answer),
    /// Nobody has answered, so the run waits.
    Later,
    Cancel(String),
}
