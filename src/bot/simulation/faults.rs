//! Faults that can be planted around the product's code, to show that the simulation would find them.

use super::promises::Promise;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A push moves a run's refs wherever they are.
    IgnoresTheLease,
    /// A worker that takes over goes on from the checkpoint before the last.
    TakesOverTooFarBack,
    /// A run's id comes from the time of the look, and not from its cause.
    NamesRunsByTheClock,
    /// A finished run is removed while its command is still recent.
    RemovesRecentRuns,
    /// A look does not know what had been said before the gate opened.
    ForgetsWhatCameEarlier,
    /// Every review reads as one of the pull request's head, as on a forge that moves them after a rebase.
    TakesReviewsAsCurrent,
    /// A look trusts refs that it read before the comments on a review pull request.
    ReadsRefsFirst,
    /// A push moves a branch wherever it is.
    ForcePushes,
    /// The read-back shows what was pushed, and not what the forge has.
    TrustsThePush,
    /// Any merge of the review pull request is taken for one of the work that the gate shows.
    TakesInAnyMerge,
    /// Secrets are removed from nothing.
    KeepsSecrets,
    /// Secrets are removed only from finished text, in which they may have been cut or changed.
    RemovesSecretsLast,
    /// No server sees another's dibs.
    CallsNoDibs,
    /// A claim does not move the ref that dates the count of the caps.
    SkipsAdmission,
    /// The head that a merge makes is taken for someone's new work.
    SeesAMergeAsAPush,
}

/// Each fault, and the promise that it must be seen to break.
///
/// The search begins at a seed that has found it, which only saves time.
pub const PLANTED: [(Fault, Promise, u64); 15] = [
    (Fault::IgnoresTheLease, Promise::StoredStepsStay, 1),
    (Fault::TakesOverTooFarBack, Promise::StoredStepsStay, 1),
    (Fault::NamesRunsByTheClock, Promise::OneRunACause, 0),
    (Fault::RemovesRecentRuns, Promise::OneRunACause, 851),
    (Fault::ForgetsWhatCameEarlier, Promise::ApprovalsAreSpentOnce, 16),
    (Fault::TakesReviewsAsCurrent, Promise::ApprovalsAreSpentOnce, 163),
    (Fault::ReadsRefsFirst, Promise::ApprovalsAreSpentOnce, 11569),
    (Fault::ForcePushes, Promise::NoCommitIsOverwritten, 631),
    (Fault::TrustsThePush, Promise::SuccessIsPublished, 58),
    (Fault::TakesInAnyMerge, Promise::SuccessIsPublished, 2428),
    (Fault::KeepsSecrets, Promise::NoSecretLeaves, 13),
    (Fault::RemovesSecretsLast, Promise::NoSecretLeaves, 14),
    (Fault::CallsNoDibs, Promise::NothingIsSaidTwice, 18),
    (Fault::SkipsAdmission, Promise::CapsHold, 885),
    (Fault::SeesAMergeAsAPush, Promise::NothingIsLost, 18),
];
