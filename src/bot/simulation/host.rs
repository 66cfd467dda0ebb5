//! Opening a gate and publishing, with their requests in the product's order and under its rules for branches.

use super::faults::Fault;
use super::setting::SCHEDULED;
use super::worker::Worker;
use super::world::{BOT, World};
use crate::bot::commons::Commons;
use crate::bot::decide::landing::{self, Approach};
use crate::bot::lease::Stored;
use crate::bot::marker::Marker;
use crate::error::{Error, Result};
use crate::forge::Pull;
use crate::git::{Sha, Update, Work, branch_ref};
use crate::run::{Asked, Delivery, Display, Offer};

impl Worker {
    /// Opens the gate, unless it is open. `false` if there is nobody left to ask.
    pub(super) async fn ask(&mut self) -> Result<bool> {
        let track = self.run.state().main().clone();
        if self
            .run
            .checkpoint
            .asked
            .as_ref()
            .is_some_and(|it| it.node == track.node && it.visit == track.visit)
        {
            return Ok(true);
        }
        if !self.is_source_open().await? {
            return Ok(false);
        }
        let (line, commission) = (self.line.clone(), self.commission());
        let (source, source_head) = (commission.source.thread(), self.take_in_new_heads().await?);
        let (head, footing) = (self.run.checkpoint.work.head, self.run.checkpoint.footing);
        let review = self.open_review_pull().await?;
        let threads = Vec::from_iter(source.into_iter().chain(review));
        let reviews = |world: &mut World| {
            let on = world.threads.iter().filter(|it| threads.contains(&it.number()));
            on.flat_map(|thread| &thread.reviews).map(|review| review.id).collect()
        };
        let (earlier_reviews, is_offered) =
            (line.read(reviews).await?, head != footing && commission.uses_review_pull);
        let may_have_pull = self.run.checkpoint.offer.is_some() && review.is_none();
        if is_offered {
            self.push_offer().await?;
        }
        let last_on = async |threads: &[u64]| {
            let last = |world: &mut World| {
                threads.iter().filter_map(|it| Some(world.thread(*it).comments.last()?.id)).max()
            };
            line.read(last).await
        };
        let mut last_comment = last_on(&threads).await?;
        let display = if head == footing { Display::NoChanges } else { Display::Patch };
        let (thread, shown, display) = match source {
            _ if is_offered => (self.show_offer().await?, head, Display::ReviewPull),
            Some(source) => (source, source_head.unwrap_or(footing), display),
            None => {
                let issue = line.issue_for(&Marker::Home(SCHEDULED.clone())).await?;
                last_comment = last_comment.max(last_on(&[issue]).await?);
                (issue, footing, display)
            }
        };
        if is_offered && may_have_pull {
            last_comment = last_comment.max(last_on(&[thread]).await?);
        }
        let (node, visit, last_earlier_comment) = (track.node, track.visit, last_comment.unwrap_or(0));
        self.run.summary.checkpoint.asked = Some(Asked {
            node,
            visit,
            thread,
            shown,
            display,
            source_head,
            earlier_reviews,
            last_earlier_comment,
        });
        Ok(true)
    }

    async fn take_in_new_heads(&mut self) -> Result<Option<Sha>> {
        let commission = self.commission();
        let source_head = self.line.tip(&branch_ref(&commission.branch)).await?;
        let source_head = source_head.filter(|_| commission.source.thread().is_some());
        let review_tip = self.line.tip(&branch_ref(&self.run.manifest.run.review_branch())).await?;
        let (mut world, checkpoint) = (self.line.world(), &mut self.run.summary.checkpoint);
        if let Some((offer, tip)) =
            checkpoint.offer.zip(review_tip).filter(|(offer, tip)| offer.commit != *tip)
        {
            let theirs = world.commits.changes(tip) & !world.commits.changes(offer.commit);
            let both = world.commits.changes(checkpoint.work.head) | theirs;
            checkpoint.work.head = world.commits.add(&[checkpoint.work.head, tip], both);
            checkpoint.offer = Some(Offer { commit: tip, ..offer });
        }
        if let Some(onto) = source_head
            && let Some(head) = world.commits.replay(checkpoint.work.head, checkpoint.footing, onto)
        {
            checkpoint.move_onto(onto, Work { head, ..checkpoint.work });
        }
        drop(world);
        self.store();
        Ok(source_head)
    }

    pub(super) async fn publish(&mut self) -> Result<()> {
        let (head, checkpoint) = (self.run.checkpoint.work.head, &self.run.checkpoint);
        if self.line.world().commits.descends(checkpoint.footing, head) || checkpoint.published == Some(head)
        {
            return Ok(());
        }
        if !self.is_source_open().await? {
            return Err(Error::new("it is closed"));
        }
        let delivery = if self.commission().source.thread().is_some() && self.land().await? {
            self.run.summary.checkpoint.land();
            Delivery::Pushed
        } else {
            self.push_offer().await?;
            self.show_offer().await?;
            self.read_back(&self.run.manifest.run.review_branch()).await?;
            Delivery::Offered { obstacle: None }
        };
        let checkpoint = &mut self.run.summary.checkpoint;
        (checkpoint.published, checkpoint.delivery) = (Some(checkpoint.work.head), Some(delivery));
        checkpoint.approvals.clear();
        Ok(())
    }

    /// `false` if something keeps the commits off the source's branch.
    async fn land(&mut self) -> Result<bool> {
        let branch = self.commission().branch;
        loop {
            let tip = self.line.tip(&branch_ref(&branch)).await?.unwrap();
            let update = {
                let (commits, checkpoint) =
                    (&mut self.line.world().commits, &mut self.run.summary.checkpoint);
                let (footing, work) = (checkpoint.footing, checkpoint.work);
                match Approach::of(commits, footing, work.head, tip)? {
                    Approach::Landed => return Ok(true),
                    Approach::Rewrites | Approach::ForcePushed => return Ok(false),
                    Approach::Clear => {}
                }
                let Some(head) = commits.replay(work.head, footing, tip) else { return Ok(false) };
                checkpoint.move_onto(tip, Work { head, ..work });
                landing::fast_forward(commits, &branch, tip, head)?
            };
            let Some(update) = update else { return Ok(false) };
            if self.push(update).await? {
                return self.read_back(&branch).await.map(|()| true);
            }
        }
    }

    async fn read_back(&self, branch: &str) -> Result<()> {
        let (tip, head) = (self.line.tip(&branch_ref(branch)).await?, self.run.checkpoint.work.head);
        let tip = if self.line.has(Fault::TrustsThePush) { Some(head) } else { tip };
        landing::shows(&self.line.world().commits, tip, head)?
            .then_some(())
            .ok_or_else(|| Error::new("not there"))
    }

    async fn push_offer(&mut self) -> Result<()> {
        let (name, earlier) = (branch_ref(&self.run.manifest.run.review_branch()), self.run.checkpoint.offer);
        let (from, pull) = (self.line.tip(&name).await?, self.open_review_pull().await?);
        if !landing::is_ours_to_replace(from, earlier) {
            return Err(Error::new("someone has pushed"));
        }
        let commit = self.run.checkpoint.work.head;
        self.run.summary.checkpoint.offer = Some(Offer { commit, pull });
        if from != Some(commit) && !self.push(Update { name, from, to: Some(commit) }).await.unwrap_or(false)
        {
            self.run.summary.checkpoint.offer = earlier;
            return Err(Error::new("not pushed"));
        }
        Ok(())
    }

    async fn show_offer(&mut self) -> Result<u64> {
        let (branch, base) = (self.run.manifest.run.review_branch(), self.commission().branch);
        let offer = self.run.checkpoint.offer.unwrap();
        let propose = |world: &mut World| {
            let is_it = |pull: &Pull| pull.branch == branch;
            let open = world.threads.iter().find(|it| it.is_open() && it.pull.as_ref().is_some_and(is_it));
            let known = offer.pull.or(open.map(|thread| thread.number()));
            known.unwrap_or_else(|| world.open(BOT, "", Some((&branch, &base))))
        };
        let pull = self.line.write(propose).await?;
        self.run.summary.checkpoint.offer = Some(Offer { pull: Some(pull), ..offer });
        Ok(pull)
    }

    /// Stores the run and moves a branch, all or nothing. `false` if the forge refuses.
    async fn push(&mut self, update: Update) -> Result<bool> {
        self.store();
        match self.lease.renew(&self.line, self.run.tip, &[update]).await? {
            Stored::Lost => Err(Error::new("lost")),
            stored => Ok(stored == Stored::Done),
        }
    }

    pub(super) async fn open_review_pull(&self) -> Result<Option<u64>> {
        let Some(pull) = self.run.checkpoint.offer.and_then(|offer| offer.pull) else { return Ok(None) };
        self.line.read(|world| world.thread(pull).is_open().then_some(pull)).await
    }

    async fn is_source_open(&self) -> Result<bool> {
        let Some(source) = self.commission().source.thread() else { return Ok(true) };
        self.line.read(|world| world.thread(source).is_open()).await
    }
}
