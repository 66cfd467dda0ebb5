//! Opening a subject's runs, as far as they can be trusted.

use super::Look;
use crate::bot::decide::Sighting;
use crate::bot::stock::Stocked;
use crate::bot::subject::Subject;
use crate::error::{Error, Result};
use crate::git::{Overlap, Replayed, Sha, Work, branch_ref};
use crate::run::{Display, Run, RunId};

/// Runs that have ended are opened only if they are among a subject's latest.
const LATEST_RUNS: usize = 20;

impl Look<'_> {
    pub(super) fn sight_runs(&mut self) {
        let mut stock = Vec::from_iter(self.desk.stock(&self.refs));
        stock.retain(|(id, _)| Subject::of(id).as_ref() == Some(&self.scene.subject));
        stock.sort_by_key(|(_, stocked)| stocked.summary.as_ref().ok().map(|run| run.manifest.started_at));
        let first_of_latest = stock.len().saturating_sub(LATEST_RUNS);
        for (position, (id, stocked)) in stock.into_iter().enumerate() {
            self.scene.stored.insert(id.clone());
            let has_ended = stocked.summary.as_ref().is_ok_and(|run| run.state().status.is_final());
            if has_ended && position < first_of_latest && !self.scene.is_recent(stocked.stored_at) {
                continue;
            }
            match self.sight(&id, stocked) {
                Ok(seen) => self.scene.runs.push(seen),
                Err(why) => {
                    tracing::warn!(run = %id, "not trusted: {}", crate::text::one_line(&why.to_string(), 300));
                    self.scene.distrusted.push((id, why.to_string()));
                }
            }
        }
    }

    fn sight(&self, id: &RunId, stocked: Stocked) -> Result<Sighting> {
        let (mirror, is_taken) = (&self.desk.mirror, stocked.is_taken(self.scene.now));
        let run = Run::open(mirror, stocked.summary?)?;
        // An earlier checkpoint is genuine too, but to go on from it would spend its answers twice.
        let is_behind = |shown: Sha| !mirror.contains(run.tip, shown).unwrap_or(false);
        if self.scene.status_comments(id).any(|(.., shown)| is_behind(shown)) {
            return Err(Error::new("its branch was moved back from the checkpoint that its comment shows"));
        }
        let commission = run.manifest.origin.commission().cloned();
        Ok(Sighting {
            commission: commission.ok_or_else(|| Error::new("it was started in a terminal"))?,
            place: stocked.place,
            stored_at: stocked.stored_at,
            lease: stocked.lease,
            is_taken,
            has_unpublished_work: run.has_uncommitted_work(mirror)?,
            review_tip: self.refs.get(&branch_ref(&id.review_branch())).copied(),
            is_offer_on_source: self.is_offer_on_source(&run)?,
            run,
        })
    }

    /// Whether merging what the gate shows into the source's branch would change nothing.
    fn is_offer_on_source(&self, run: &Run) -> Result<bool> {
        let (mirror, footing) = (&self.desk.mirror, run.checkpoint.footing);
        let asked = run.checkpoint.asked.as_ref().filter(|asked| asked.display == Display::ReviewPull);
        let moved = asked.zip(self.scene.source_tip).filter(|(asked, tip)| asked.source_head != Some(*tip));
        let Some((asked, tip)) = moved.filter(|_| run.open_question().is_some()) else { return Ok(false) };
        if mirror.contains(tip, asked.shown)? {
            return Ok(true);
        }
        // A squash or a rebase has made other commits of it.
        let changes = Work { files: mirror.files_at(asked.shown)?, ..mirror.work_at(footing)? };
        let merged = mirror.replay(changes, footing, tip, Overlap::Merge, &self.desk.identity())?;
        Ok(merged == Replayed::Done(mirror.work_at(tip)?))
    }
}
