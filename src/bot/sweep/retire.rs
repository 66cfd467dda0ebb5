//! Removing the refs of runs that finished long ago.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::bot::decide::Retirement;
use crate::bot::desk::Desk;
use crate::bot::stock::Stocked;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::{Pushed, Update, branch_ref};
use crate::run::RunId;

impl Desk {
    pub(super) async fn remove_old_runs(
        &self,
        config: &Config,
        stock: &BTreeMap<RunId, Stocked>,
        now: Timestamp,
    ) -> Result<()> {
        let mut doomed = Vec::new();
        for (id, stocked) in stock {
            let Ok(run) = &stocked.summary else { continue };
            let retirement =
                Retirement::of(run.state().status, stocked.stored_at, stocked.is_taken(now), config, now);
            if retirement == Retirement::NotYet {
                continue;
            }
            let mut names = vec![id.run_ref(), id.hidden_ref(), id.patch_ref(), id.lease_ref()];
            if let Some(offer) = run.checkpoint.offer {
                let pull = match offer.pull {
                    Some(number) => Some(self.forge.pull(number).await?),
                    None => None,
                };
                match pull {
                    Some(pull) if pull.state == PullState::Open => continue,
                    Some(pull) if pull.head == Some(offer.commit) => {
                        names.push(branch_ref(&id.review_branch()))
                    }
                    // The branch is the run's result, or has someone's commits.
                    _ => {}
                }
            }
            if retirement == Retirement::Hide {
                let moves = stocked.place.hiding(id);
                // A job's sweep may have left it out of the mirror.
                if let Some(tip) = moves.iter().find_map(|update| update.to) {
                    self.fetch_commit(tip).await?;
                }
                doomed.extend(moves);
                continue;
            }
            let refs = self.list_refs(&names).await?;
            if refs.get(&stocked.place.name).copied() == stocked.place.tip {
                doomed.extend(refs.into_iter().map(|(name, tip)| Update { name, from: Some(tip), to: None }));
                self.mirror.delete_ref(&id.run_ref())?;
            }
        }
        if doomed.is_empty() {
            return Ok(());
        }
        match self.push(&doomed).await? {
            Pushed::Done => Ok(()),
            Pushed::Refused(why) => Err(Error::new(format!("the forge refused to remove old runs: {why}"))),
        }
    }
}
