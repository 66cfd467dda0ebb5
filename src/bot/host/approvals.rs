//! The answers that a run relies on: taking them, and asking the forge about them again before publishing.

use futures_util::future::try_join_all;

use super::ForgeHost;
use crate::bot::decide::landing::has_merged;
use crate::bot::decide::{Verdict, standing_objectors, still_approves};
use crate::error::{Error, Result};
use crate::run::{Approval, Cause, Delivery, Display, Run};
use crate::text::quoted;

impl ForgeHost<'_> {
    /// Takes the answer to the gate that the run waits at.
    pub async fn accept(&self, run: &mut Run, verdict: Verdict) -> Result<()> {
        if verdict.is_merge() {
            self.take_in_merge(run).await?;
        }
        self.answer.set(Some(verdict.enter_in(run)));
        Ok(())
    }

    /// Closes the gate unanswered, so that it opens anew. A merge that was no answer has still happened.
    pub async fn withdraw_question(&self, run: &mut Run) -> Result<()> {
        if let Some(asked) = run.checkpoint.asked.as_ref().filter(|it| it.display == Display::ReviewPull)
            && has_merged(&self.desk.mirror, &self.desk.forge.pull(asked.thread).await?, asked.shown)
        {
            self.take_in_merge(run).await?;
        }
        run.summary.checkpoint.asked = None;
        Ok(())
    }

    /// Merging the review pull request has published all of the work, so the run goes on from there.
    async fn take_in_merge(&self, run: &mut Run) -> Result<()> {
        let Some(tip) = self.desk.fetch_branch(&self.commission.branch).await? else { return Ok(()) };
        let checkpoint = &mut run.summary.checkpoint;
        (checkpoint.work, checkpoint.delivery) = (self.desk.mirror.work_at(tip)?, Some(Delivery::Pushed));
        checkpoint.land();
        run.store(&self.desk.mirror)
    }

    pub(super) async fn check_approvals(&self, run: &Run) -> Result<()> {
        let lapses = try_join_all(run.checkpoint.approvals.iter().map(|approval| self.lapse(approval)));
        let (lapses, unopposed) = tokio::join!(lapses, self.check_objections(run));
        for (approval, lapse) in run.checkpoint.approvals.iter().zip(lapses?) {
            if let Some(lapse) = lapse {
                let (by, gate) = (&approval.by, &approval.gate);
                return Err(Error::new(format!(
                    "nothing was published, since {by} approved {} but {lapse}",
                    quoted(gate)
                ))
                .hint(format!("`/attractor rewind {gate}` asks again")));
            }
        }
        unopposed
    }

    async fn check_objections(&self, run: &Run) -> Result<()> {
        let review_pull = run.checkpoint.offer.and_then(|offer| offer.pull);
        let relied_on = run.checkpoint.approvals.last();
        let Some((pull, Approval { gate, .. })) = review_pull.zip(relied_on) else { return Ok(()) };
        for objector in
            standing_objectors(&self.desk.forge.reviews(pull).await?, &run.checkpoint.heard_reviews)
        {
            if self.desk.forge.can_write(&objector.login).await? {
                return Err(Error::new(format!(
                    "nothing was published, since {} has now requested changes",
                    objector.login
                ))
                .hint(format!("`/attractor rewind {gate}` asks again")));
            }
        }
        Ok(())
    }

    async fn lapse(&self, Approval { by, thread, cause, .. }: &Approval) -> Result<Option<&'static str>> {
        let forge = &self.desk.forge;
        // A bot was heeded because the settings name it.
        let may_write = async { Ok::<_, Error>(by.ends_with("[bot]") || forge.can_write(by).await?) };
        let stands = async {
            Ok(match *cause {
                Cause::Merge(_) => true,
                Cause::Review(id) => still_approves(&forge.reviews(*thread).await?, id),
                Cause::Comment(id) => {
                    forge.comments(*thread).await?.iter().any(|it| it.id == id && !it.is_edited())
                }
            })
        };
        let (may_write, stands) = tokio::try_join!(may_write, stands)?;
        if !may_write {
            return Ok(Some("no longer has write access"));
        }
        Ok((!stands).then_some("that answer has been withdrawn"))
    }
}
