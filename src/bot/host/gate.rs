//! Opening a gate where the work can be seen, on top of whatever people have pushed meanwhile.

use super::ForgeHost;
use crate::bot::desk::Desk;
use crate::bot::say;
use crate::error::{Error, Result};
use crate::git::{Overlap, Replayed, Sha, Work};
use crate::run::{Asked, Display, Offer, Question, Run};
use crate::text::quoted;

impl ForgeHost<'_> {
    pub(super) async fn open_gate(&self, run: &mut Run, question: &Question<'_>) -> Result<Asked> {
        let Desk { forge, mirror, .. } = self.desk;
        let source_head = self.take_in_new_heads(run).await?;
        let has_changes = run.checkpoint.work.files != mirror.tree_of(run.checkpoint.footing)?;
        let (source, review) = (self.commission.source, self.open_review_pull(run).await?);

        // A review names its commit, so it is enough that those from before the push are known.
        let (mut earlier_reviews, mut comments) = (Vec::new(), Vec::new());
        for pull in source.pull().into_iter().chain(review) {
            earlier_reviews.extend(forge.reviews(pull).await?.iter().map(|review| review.id));
        }
        let (mut is_pushed, has_offered) = (false, run.checkpoint.offer.is_some());
        if has_changes && self.commission.uses_review_pull {
            self.sign_work(run).await?;
            let proposal = self.sign(run, run.propose(mirror, self, question)?).await?;
            is_pushed = self.push_offer(run, proposal).await?.is_none();
        }
        // A command does not, so whatever was said until the work could be seen is too early.
        for thread in source.thread().into_iter().chain(review) {
            comments.extend(forge.comments(thread).await?);
        }
        if is_pushed {
            self.show_offer(run, &say::review_description(mirror, run, question, source.thread())).await?;
        }
        let offered =
            run.checkpoint.offer.filter(|_| is_pushed).and_then(|offer| Some((offer.pull?, offer.commit)));
        // A worker may have opened this pull request, and died before it could store that.
        if let Some((pull, _)) = offered.filter(|_| has_offered && review.is_none()) {
            comments.extend(forge.comments(pull).await?);
        }
        let display = match offered {
            Some(_) => Display::ReviewPull,
            None if has_changes => Display::Patch,
            None => Display::NoChanges,
        };
        let (thread, shown) = match (offered, source.thread()) {
            (Some(offered), _) => offered,
            (None, Some(thread)) => (thread, source_head.unwrap_or(run.checkpoint.footing)),
            (None, None) => {
                let issue = self.desk.pipeline_issue(&run.valid.sources().path).await?;
                comments.extend(forge.comments(issue).await?);
                (issue, run.checkpoint.footing)
            }
        };
        Ok(Asked {
            node: question.gate.id.clone(),
            visit: question.visit,
            thread,
            shown,
            display,
            source_head,
            earlier_reviews,
            last_earlier_comment: comments.iter().map(|comment| comment.id).max().unwrap_or(0),
        })
    }

    /// Returns the source pull request's head. If that conflicts with the work, the work stays where it is.
    async fn take_in_new_heads(&self, run: &mut Run) -> Result<Option<Sha>> {
        let source_head = self.fetch_source_branch().await?;
        self.take_in_review_branch(run, source_head).await?;
        if let Some(head) = source_head
            && let Replayed::Done(work) =
                self.replay(run.checkpoint.work, run.checkpoint.footing, head, Overlap::Merge)?
        {
            run.summary.checkpoint.move_onto(head, work);
        }
        // The work and the offer must not be parted by any trouble that follows.
        run.store(&self.desk.mirror)?;
        self.desk.fetch_lfs(run).await?;
        Ok(source_head)
    }

    async fn take_in_review_branch(&self, run: &mut Run, source_head: Option<Sha>) -> Result<()> {
        let (mirror, branch, work) =
            (&self.desk.mirror, run.manifest.run.review_branch(), run.checkpoint.work);
        let Some(offer) = run.checkpoint.offer else { return Ok(()) };
        let Some(tip) = self.desk.fetch_branch(&branch).await?.filter(|tip| *tip != offer.commit) else {
            return Ok(());
        };
        // What the run has done since it made the offer, as changes to the offered commit.
        let since_offer = if mirror.contains(work.head, offer.commit)? {
            work
        } else {
            Work { files: work.files, ..mirror.work_at(offer.commit)? }
        };
        let checkpoint = &mut run.summary.checkpoint;
        checkpoint.work = match self.replay(since_offer, offer.commit, tip, Overlap::Merge)? {
            Replayed::Done(work) => work,
            Replayed::Conflict(paths) => {
                let (branch, paths) = (quoted(&branch), say::paths(&paths));
                return Err(Error::new(format!(
                    "what was pushed to {branch} conflicts with the run's newer work in {paths}"
                ))
                .hint("revert it there, then resume"));
            }
        };
        checkpoint.offer = Some(Offer { commit: tip, ..offer });
        // They may have brought the branch up to date, by a merge or a rebase.
        let target = match source_head {
            Some(head) => Some(head),
            None => self.desk.fetch_branch(&self.commission.branch).await?,
        };
        if let Some(shared) = target.map(|target| mirror.merge_base(tip, target)).transpose()?.flatten()
            && (mirror.contains(shared, checkpoint.footing)? || !mirror.contains(tip, checkpoint.footing)?)
        {
            checkpoint.footing = shared;
        }
        Ok(())
    }

    pub(super) fn replay(&self, work: Work, from: Sha, onto: Sha, overlap: Overlap) -> Result<Replayed> {
        if from == onto {
            return Ok(Replayed::Done(work));
        }
        self.desk.mirror.replay(work, from, onto, overlap, &self.desk.identity())
    }
}
