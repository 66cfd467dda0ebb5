//! The runs that a repository stores, as far as their last checkpoints tell.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::decide::{Usage, is_recent};
use super::desk::{Desk, Refs};
use super::lease::{Place, Terms};
use super::subject::Subject;
use crate::error::{Error, Result};
use crate::git::Sha;
use crate::run::{RunId, Summary};

const TIME_TO_RENEW: SignedDuration = SignedDuration::from_secs(30);

pub struct Stocked {
    pub place: Place,
    /// Or why it cannot be trusted.
    pub summary: Result<Summary>,
    /// When its last checkpoint was made.
    pub stored_at: Timestamp,
    pub lease: Option<Terms>,
}

/// The patterns of the refs that hold the runs and leases of one subject, or of all.
pub fn patterns(subject: Option<&Subject>) -> Vec<String> {
    let start = subject.map(|subject| format!("{subject}-")).unwrap_or_default();
    [RunId::BRANCH_PREFIX, RunId::HIDDEN_PREFIX, RunId::LEASE_PREFIX]
        .map(|place| format!("{place}{start}*"))
        .into()
}

impl Desk {
    pub fn stock(&self, refs: &Refs) -> BTreeMap<RunId, Stocked> {
        let mut runs = BTreeMap::new();
        // Hidden refs sort first. A run that has both has moved there from its branch.
        for (name, &tip) in refs {
            let Some(id) = RunId::stored_at(name) else { continue };
            let lease = refs.get(&id.lease_ref()).copied();
            runs.entry(id).or_insert_with_key(|id| Stocked {
                place: Place { name: name.clone(), tip: Some(tip), lease },
                summary: self.trusted(id, tip).inspect_err(|_| self.station.checkup.doubt()),
                stored_at: self.mirror.time_of(tip).unwrap_or(Timestamp::MIN),
                lease: lease.map(|commit| self.terms(id, commit)),
            });
        }
        runs
    }

    /// An outage may have kept our own worker from renewing. To take its run would throw its work away.
    fn terms(&self, id: &RunId, commit: Sha) -> Terms {
        let mut terms = Terms::at(&self.mirror, commit);
        let now = Timestamp::now();
        if terms.expires <= now && self.station.is_working_on(id) {
            terms.expires = now + TIME_TO_RENEW;
        }
        terms
    }

    /// Anyone who can push can write these refs, or copy a genuine run to them from elsewhere.
    fn trusted(&self, id: &RunId, tip: Sha) -> Result<Summary> {
        let summary = Summary::read_sealed(&self.mirror, tip, &self.outfit.state_key)?;
        let repository = summary.manifest.origin.commission().map(|commission| commission.repository);
        if summary.manifest.run != *id || repository != Some(self.repository.id) {
            return Err(Error::new("its branch holds another run, or another repository's"));
        }
        Ok(summary)
    }

    /// What the repository's runs have used of its caps.
    pub async fn usage(&self, now: Timestamp) -> Result<Usage> {
        let mut usage = Usage::default();
        for stocked in self.stock(&self.fetch(patterns(None)).await?).values() {
            let Ok(summary) = &stocked.summary else { continue };
            usage.working += u32::from(stocked.is_taken(now));
            usage.started += u32::from(is_recent(summary.manifest.started_at, now));
            let spent =
                summary.state().spent.usd.max(stocked.lease.as_ref().map_or(0.0, |terms| terms.spent_usd));
            usage.usd += if is_recent(stocked.stored_at, now) { spent } else { 0.0 };
        }
        Ok(usage)
    }
}

impl Stocked {
    pub fn is_taken(&self, now: Timestamp) -> bool {
        self.lease.as_ref().is_some_and(|terms| terms.hold_at(now))
    }
}
