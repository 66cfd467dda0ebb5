//! The files in a checkpoint's `.attractor/run/`. Released formats must stay readable.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lanes::Lanes;
use super::{Cause, Origin, RunId};
use crate::engine::{Attempt, Inputs, Nest, State};
use crate::git::{Sha, Work};
use crate::pipeline::{NodeId, Outcome};
use crate::text::{dollars, roughly};

pub const FORMAT: u32 = 2;

/// `manifest.json`: what never changes about a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub run: RunId,
    /// The pipeline's name.
    pub pipeline: String,
    /// The commit that the pipeline was read from. A terminal reads it from disk instead.
    pub pipeline_commit: Option<Sha>,
    /// The commit that the run started from.
    pub base: Sha,
    pub goal: String,
    pub inputs: Inputs,
    pub simulated: bool,
    pub started_at: Timestamp,
    pub origin: Origin,
}

/// `checkpoint.json`: where the run stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    #[serde(flatten)]
    pub state: State,
    pub work: Work,
    /// The commit of the target branch that the unpublished work sits on.
    pub footing: Sha,
    /// Which lane those two are of, and the others.
    #[serde(default, skip_serializing_if = "Lanes::is_only_main")]
    pub lanes: Lanes,
    /// The last commit that was published.
    pub published: Option<Sha>,
    /// How it was published, on a forge.
    pub delivery: Option<Delivery>,
    pub offer: Option<Offer>,
    /// Why the forge would not open a pull request for the offer.
    pub pull_refusal: Option<String>,
    pub asked: Option<Asked>,
    /// The answers that unpublished work relies on. They are checked again before it is published.
    pub approvals: Vec<Approval>,
    /// The reviews that had come when a gate was last answered, and that the run has therefore heard.
    pub heard_reviews: Vec<u64>,
    /// The unpublished work has been moved onto a new head, and has not been sent back since.
    pub is_replayed: bool,
    /// The comments whose commands the run has obeyed.
    pub receipts: Vec<u64>,
    /// The changes that were left out, as they may not be stored or pushed. One entry a path.
    pub withheld: Vec<Withheld>,
}

impl Checkpoint {
    pub fn first(state: State, work: Work) -> Self {
        Self {
            state,
            work,
            footing: work.head,
            lanes: Lanes::default(),
            published: None,
            delivery: None,
            offer: None,
            pull_refusal: None,
            asked: None,
            approvals: Vec::new(),
            heard_reviews: Vec::new(),
            is_replayed: false,
            receipts: Vec::new(),
            withheld: Vec::new(),
        }
    }

    /// Takes the work as it is on top of `footing`.
    pub fn move_onto(&mut self, footing: Sha, work: Work) {
        self.is_replayed |= footing != self.footing;
        (self.footing, self.work) = (footing, work);
    }

    /// Records that the work's commits are on the branch that they were meant for.
    pub fn land(&mut self) {
        (self.footing, self.published, self.is_replayed) = (self.work.head, Some(self.work.head), false);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withheld {
    pub path: String,
    #[serde(flatten)]
    pub hazard: Hazard,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "hazard")]
pub enum Hazard {
    Secret,
    Oversized,
    /// Over the limit that holds everywhere, and not only on a forge.
    TooLarge,
    /// With the change as a patch, for a person to apply.
    Workflow {
        patch: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "as")]
pub enum Delivery {
    /// On the branch that the run was for.
    Pushed,
    /// The same, on top of commits that came meanwhile and that the run has not seen.
    Replayed,
    /// On the review branch, with what kept it off a pull request's own.
    Offered { obstacle: Option<String> },
    /// Under a ref that is no branch, as the work is on a fork's code.
    Patch,
}

/// The head of the review branch, and its pull request if one could be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub commit: Sha,
    pub pull: Option<u64>,
}

/// A gate as it was opened on a forge. An answer is bound to all of this.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asked {
    pub node: NodeId,
    pub visit: u32,
    /// The pull request or issue that it is asked on.
    pub thread: u64,
    /// The commit that a review must be of.
    pub shown: Sha,
    pub display: Display,
    /// The head of the source pull request. It is not the footing if it conflicts with the work.
    pub source_head: Option<Sha>,
    /// What was there before the gate opened. Ids, unlike times, need no two clocks to agree.
    pub earlier_reviews: Vec<u64>,
    pub last_earlier_comment: u64,
}

/// How a gate shows the run's unpublished changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Display {
    NoChanges,
    ReviewPull,
    /// In the status comment.
    Patch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub gate: NodeId,
    pub by: String,
    pub thread: u64,
    pub cause: Cause,
}

/// `status.json`: one attempt at a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    #[serde(flatten)]
    pub attempt: Attempt,
    pub millis: u64,
    /// The end of `response.md`.
    pub excerpt: String,
}

impl Step {
    pub fn outcome(&self) -> &Outcome {
        &self.attempt.verdict.outcome
    }

    /// Its node, after the branches that it ran in.
    pub fn title(&self) -> String {
        Nest::title(&self.attempt.node, &self.attempt.within)
    }

    /// The parallel branches that it ran in, the outermost first.
    pub fn branches(&self) -> impl Iterator<Item = &str> {
        self.attempt.within.iter().filter_map(|nest| nest.branch.as_deref())
    }

    /// What it spent, in words, if it spent anything.
    pub fn spending(&self) -> Option<String> {
        let Attempt { cost_usd, tokens, .. } = self.attempt;
        if tokens.is_zero() {
            return (cost_usd > 0.0).then(|| dollars(cost_usd));
        }
        Some(format!("{}, {} in, {} out", dollars(cost_usd), roughly(tokens.input), roughly(tokens.output)))
    }

    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.millis)
    }
}
