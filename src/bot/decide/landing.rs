//! What the bot may do to a branch, given how its commits relate.

use crate::error::Result;
use crate::forge::{Pull, PullState};
use crate::git::{Repo, Sha, Update, branch_ref};
use crate::run::Offer;

pub trait Ancestry {
    /// Whether `tip` is `commit` or descends from it.
    fn contains(&self, tip: Sha, commit: Sha) -> Result<bool>;
}

impl Ancestry for Repo {
    fn contains(&self, tip: Sha, commit: Sha) -> Result<bool> {
        Repo::contains(self, tip, commit)
    }
}

/// How a run's commits stand to the branch that they are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approach {
    Landed,
    /// They can go on top of it.
    Clear,
    /// A step has rewritten the branch's history.
    Rewrites,
    /// A person has, and the commits would bring back what they took away.
    ForcePushed,
}

impl Approach {
    /// Of the commits from `footing` to `head`, to a branch that is at `tip`.
    pub fn of(history: &impl Ancestry, footing: Sha, head: Sha, tip: Sha) -> Result<Self> {
        Ok(if history.contains(tip, head)? {
            Self::Landed
        } else if !history.contains(head, footing)? {
            Self::Rewrites
        } else if !history.contains(tip, footing)? {
            Self::ForcePushed
        } else {
            Self::Clear
        })
    }
}

/// The only move that the bot makes of a person's branch. `None` if it would drop a commit.
pub fn fast_forward(history: &impl Ancestry, branch: &str, tip: Sha, head: Sha) -> Result<Option<Update>> {
    let update = Update { name: branch_ref(branch), from: Some(tip), to: Some(head) };
    Ok(history.contains(head, tip)?.then_some(update))
}

/// Whether a review branch that is at `tip` has nothing that the run has not made or taken in.
pub fn is_ours_to_replace(tip: Option<Sha>, offer: Option<Offer>) -> bool {
    tip.is_none() || tip == offer.map(|offer| offer.commit)
}

/// Whether the pull request was merged with `shown` in it. It may have been merged before that was pushed.
pub fn has_merged(history: &impl Ancestry, pull: &Pull, shown: Sha) -> bool {
    // A head that was never fetched is not known to hold it.
    matches!(pull.state, PullState::Merged { .. }) && shows(history, pull.head, shown).unwrap_or(false)
}

/// Whether a ref that was read back at `tip` shows `commit` as published.
pub fn shows(history: &impl Ancestry, tip: Option<Sha>, commit: Sha) -> Result<bool> {
    tip.map_or(Ok(false), |tip| history.contains(tip, commit))
}
