//! What a probe step learns from the forge.

use std::collections::HashMap;
use std::time::Duration;

use super::ForgeHost;
use super::dossier::Writers;
use crate::bot::check;
use crate::error::Result;
use crate::forge::{CheckState, Pull, PullState, Stance};
use crate::run::{Checks, PullFacts, PullStage, Run, ThreadFacts};

/// GitHub begins to work out whether a pull request can be merged only when it is first asked.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];

impl ForgeHost<'_> {
    /// The one that the run is for, or else the one that it has opened.
    fn probed_pull(&self, run: &Run) -> Option<u64> {
        self.commission.source.pull().or_else(|| run.checkpoint.offer?.pull)
    }

    pub(super) async fn probe_pull(&self, run: &Run) -> Result<PullFacts> {
        let Some(number) = self.probed_pull(run) else { return Ok(PullFacts::default()) };
        let mut pull = self.desk.forge.pull(number).await?;
        for pause in PAUSES {
            if pull.is_mergeable.is_none() && pull.state == PullState::Open {
                tokio::time::sleep(pause).await;
                pull = self.desk.forge.pull(number).await?;
            }
        }
        Ok(PullFacts {
            exists: true,
            number,
            state: match pull.state {
                PullState::Open => PullStage::Open,
                PullState::Closed => PullStage::Closed,
                PullState::Merged { .. } => PullStage::Merged,
            },
            draft: pull.is_draft,
            mergeable: pull.state == PullState::Open && pull.is_mergeable == Some(true),
            approved: self.is_approved(number).await?,
            checks: self.checks(run, &pull).await?,
        })
    }

    pub(super) async fn probe_threads(&self, run: &Run) -> Result<ThreadFacts> {
        let Some(number) = self.probed_pull(run) else { return Ok(ThreadFacts::default()) };
        let threads = self.desk.forge.review_threads(number).await?;
        let unresolved = threads.iter().filter(|thread| !thread.is_resolved).count();
        Ok(ThreadFacts { unresolved, total: threads.len() })
    }

    /// By each writer's last word: one approves, and none asks for changes.
    async fn is_approved(&self, pull: u64) -> Result<bool> {
        let (writers, mut last_words) = (Writers::of(self.desk), HashMap::new());
        for review in self.desk.forge.reviews(pull).await?.into_iter().rev() {
            if (review.stance.is_some() || review.is_dismissed) && writers.include(&review.author).await? {
                last_words.entry(review.author.login).or_insert(review.stance);
            }
        }
        let is_said = |stance| last_words.values().any(|word| *word == Some(stance));
        Ok(is_said(Stance::Approves) && !is_said(Stance::RequestsChanges))
    }

    async fn checks(&self, run: &Run, pull: &Pull) -> Result<Checks> {
        let Some(head) = pull.head else { return Ok(Checks::None) };
        // The forge's record lags behind a push, and the old head's checks say nothing of the new one.
        if let Some(published) = run.checkpoint.published.filter(|published| *published != head)
            && self.desk.mirror.contains(published, head).unwrap_or(false)
        {
            return Ok(Checks::Pending);
        }
        let mut checks = self.desk.forge.check_states(head).await?;
        // A run that waited for its own check would wait for ever.
        checks.retain(|(name, _)| !check::is_of_a_run(name));
        let concern = |(_, state)| match state {
            CheckState::Passed => Checks::Success,
            CheckState::Running | CheckState::Waiting => Checks::Pending,
            CheckState::Failed | CheckState::Cancelled => Checks::Failure,
        };
        Ok(checks.into_iter().map(concern).max().unwrap_or_default())
    }
}
