//! The review branch and its pull request: where a gate shows work, and where a result waits to be taken.

use super::ForgeHost;
use crate::bot::decide::landing::is_ours_to_replace;
use crate::bot::say;
use crate::error::{Error, Result};
use crate::forge::{Proposed, PullState};
use crate::git::{Sha, Update, branch_ref};
use crate::run::{Offer, Run};
use crate::text::quoted;

impl ForgeHost<'_> {
    pub(super) async fn open_review_pull(&self, run: &Run) -> Result<Option<u64>> {
        let Some(pull) = run.checkpoint.offer.and_then(|offer| offer.pull) else { return Ok(None) };
        Ok((self.desk.forge.pull(pull).await?.state == PullState::Open).then_some(pull))
    }

    /// A run that is wound back after its pull request was closed starts afresh.
    pub async fn forget_closed_offer(&self, run: &mut Run) -> Result<()> {
        if self.open_review_pull(run).await?.is_none() {
            let checkpoint = &mut run.summary.checkpoint;
            checkpoint.offer = checkpoint.offer.map(|offer| Offer { pull: None, ..offer });
        }
        Ok(())
    }

    /// Puts `commit` on the review branch. Returns the forge's refusal, if any.
    pub(super) async fn push_offer(&self, run: &mut Run, commit: Sha) -> Result<Option<String>> {
        let (branch, earlier) = (run.manifest.run.review_branch(), run.checkpoint.offer);
        let (current, open) = (self.desk.branch_tip(&branch).await?, self.open_review_pull(run).await?);
        if !is_ours_to_replace(current, earlier) {
            return Err(Error::new(format!(
                "someone has pushed to {} since its last review",
                quoted(&branch)
            ))
            .hint("`/attractor rewind` to the gate takes that in and asks again"));
        }
        // Recorded with the push, so that the bot never takes its own commit for someone else's.
        run.summary.checkpoint.offer = Some(Offer { commit, pull: open });
        if current != Some(commit) {
            let pushed =
                self.push(run, Update { name: branch_ref(&branch), from: current, to: Some(commit) }).await;
            if !matches!(pushed, Ok(None)) {
                run.summary.checkpoint.offer = earlier;
                return pushed;
            }
            // A forge may dismiss reviews of the old head, and that is not their authors' doing.
            run.summary.checkpoint.approvals.retain(|approval| Some(approval.thread) != open);
        }
        Ok(None)
    }

    /// Has a pull request show the review branch, if the forge allows one.
    pub(super) async fn show_offer(&self, run: &mut Run, description: &str) -> Result<()> {
        let Some(Offer { commit, pull: open }) = run.checkpoint.offer else { return Ok(()) };
        let (forge, branch) = (&self.desk.forge, run.manifest.run.review_branch());
        let title = say::review_title(run, self.commission.source.thread());
        let description = self.desk.without_secrets(description);
        let proposed = match open {
            Some(pull) => {
                forge.describe_pull(pull, &title, &description).await.map(|()| Proposed::Opened(pull))
            }
            None => forge.propose(&branch, &self.commission.branch, &title, &description).await,
        };
        let (pull, refusal) = match proposed? {
            Proposed::Opened(pull) => (Some(pull), None),
            Proposed::Forbidden(why) => (None, Some(why)),
        };
        let checkpoint = &mut run.summary.checkpoint;
        (checkpoint.offer, checkpoint.pull_refusal) = (Some(Offer { commit, pull }), refusal);
        Ok(())
    }
}
