//! Taking a run's commits to where they belong. A person's branch is only ever fast-forwarded, and
//! nothing counts as published until it has been read back.

use super::ForgeHost;
use super::protected::protected_changes;
use crate::bot::decide::landing::{self, Approach};
use crate::bot::say;
use crate::error::{Error, Result};
use crate::git::{Overlap, Replayed, Sha, Update, branch_ref};
use crate::run::{Delivery, Run, Source};
use crate::text::quoted;

/// How often to start over because someone pushed at the same moment.
const TRIES: usize = 3;

enum Landing {
    Done,
    Raced,
    Obstacle(String),
}

impl ForgeHost<'_> {
    /// `tip` is the source pull request's branch, just fetched.
    pub(super) async fn deliver(&self, run: &mut Run, tip: Option<Sha>) -> Result<Delivery> {
        let obstacle = match self.commission.source {
            Source::Fork(_) => return self.keep_as_patch(run).await,
            Source::Issue(_) | Source::Repository => None,
            Source::Pull(_) => match self.land(run, tip).await? {
                Some(obstacle) => Some(obstacle),
                None => {
                    let delivery =
                        if run.checkpoint.is_replayed { Delivery::Replayed } else { Delivery::Pushed };
                    run.summary.checkpoint.land();
                    return Ok(delivery);
                }
            },
        };
        self.sign_work(run).await?;
        let (head, branch) = (run.checkpoint.work.head, run.manifest.run.review_branch());
        let description = say::offer_description(run, self.commission.source.thread(), obstacle.as_deref());
        if let Some(why) = self.push_offer(run, head).await? {
            let first = obstacle.map(|obstacle| format!("{obstacle}, and ")).unwrap_or_default();
            return Err(Error::new(format!(
                "{first}the forge refused the push to {}: {why}",
                quoted(&branch)
            ))
            .hint("let the bot push there, then resume"));
        }
        self.show_offer(run, &description).await?;
        self.read_back(&branch_ref(&branch), head).await?;
        Ok(Delivery::Offered { obstacle })
    }

    async fn keep_as_patch(&self, run: &mut Run) -> Result<Delivery> {
        self.sign_work(run).await?;
        let (name, head) = (run.manifest.run.patch_ref(), run.checkpoint.work.head);
        let current = self.desk.list_refs(std::slice::from_ref(&name)).await?.remove(&name);
        if let Some(why) =
            self.push(run, Update { name: name.clone(), from: current, to: Some(head) }).await?
        {
            return Err(say::cannot_store(&why));
        }
        self.read_back(&name, head).await.map(|()| Delivery::Patch)
    }

    /// Puts the commits on the pull request's branch. Returns what prevents that, if anything does.
    async fn land(&self, run: &mut Run, mut tip: Option<Sha>) -> Result<Option<String>> {
        for _ in 0..TRIES {
            match self.try_to_land(run, tip).await? {
                Landing::Done => return Ok(None),
                Landing::Obstacle(obstacle) => return Ok(Some(obstacle)),
                Landing::Raced => tip = self.fetch_source_branch().await?,
            }
        }
        Ok(Some(format!("{} kept moving", quoted(&self.commission.branch))))
    }

    async fn try_to_land(&self, run: &mut Run, tip: Option<Sha>) -> Result<Landing> {
        let (mirror, branch) = (&self.desk.mirror, &self.commission.branch);
        let (work, footing, name) = (run.checkpoint.work, run.checkpoint.footing, quoted(branch));
        let Some(tip) = tip else {
            return Err(Error::new(format!("there is no branch {name}")).hint("restore it, then resume"));
        };
        let rewriting = || Landing::Obstacle(format!("they would rewrite the history of {name}"));
        match Approach::of(mirror, footing, work.head, tip)? {
            Approach::Landed => return Ok(Landing::Done),
            Approach::Rewrites => return Ok(rewriting()),
            Approach::ForcePushed => {
                return Ok(Landing::Obstacle(format!("{name} has been force-pushed since the run began")));
            }
            Approach::Clear => {}
        }
        let protected = protected_changes(mirror, footing, work.head, &self.commission.protected)?;
        if !protected.is_empty() {
            return Ok(Landing::Obstacle(format!("they change protected paths: {}", say::paths(&protected))));
        }
        match self.replay(work, footing, tip, Overlap::Refuse)? {
            Replayed::Done(work) => run.summary.checkpoint.move_onto(tip, work),
            Replayed::Conflict(paths) => {
                return Ok(Landing::Obstacle(format!(
                    "{name} has moved, and also changed {}",
                    say::paths(&paths)
                )));
            }
        }
        self.desk.fetch_lfs(run).await?;
        self.sign_work(run).await?;
        let head = run.checkpoint.work.head;
        let Some(update) = landing::fast_forward(mirror, branch, tip, head)? else { return Ok(rewriting()) };
        match self.push(run, update).await? {
            None => self.read_back(&branch_ref(branch), head).await.map(|()| Landing::Done),
            Some(_) if self.desk.branch_tip(branch).await? != Some(tip) => Ok(Landing::Raced),
            Some(why) => Ok(Landing::Obstacle(format!("the forge refused the push to {name}: {why}"))),
        }
    }

    async fn read_back(&self, name: &str, commit: Sha) -> Result<()> {
        if landing::shows(
            &self.desk.mirror,
            self.desk.fetch(vec![name.to_owned()]).await?.remove(name),
            commit,
        )? {
            return Ok(());
        }
        Err(Error::new(format!("{} does not show the commit that was pushed to it", quoted(name)))
            .hint("resume to push it again"))
    }
}
