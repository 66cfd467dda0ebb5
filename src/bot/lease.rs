//! One worker a run: a ref on the forge, claimed and renewed by compare-and-swap.
//!
//! Every push for a run carries its lease, atomically, so a worker that has lost it can change nothing.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::commons::Commons;
use super::desk::Refs;
use crate::error::{Attempt, Result};
use crate::git::{Pushed, Repo, Sha, Update};
use crate::run::{Run, RunId};

/// Points to the lease with which a run last took a place under the repository's caps.
pub const ADMITTED: &str = "refs/attractor/admitted";
const MOST_UNTOLD_USD: f64 = 1.0;

/// The message of the commit that the lease's ref points to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    worker: String,
    pub expires: Timestamp,
    /// How many workers in a row have taken the run at this checkpoint.
    pub attempt: u32,
    /// All that the run has spent, with the step in flight, so that whoever takes over can count it.
    pub spent_usd: f64,
    /// The comments that the worker is obeying. No checkpoint on the forge may show that yet.
    pub receipts: Vec<u64>,
}

/// A run's refs on the forge, as they were last seen.
#[derive(Clone, Debug)]
pub struct Place {
    /// The ref that stores the run.
    pub name: String,
    pub tip: Option<Sha>,
    pub lease: Option<Sha>,
}

pub struct Lease {
    run: RunId,
    place: Place,
    /// Where the pushes since then that had no answer would have left the refs. One may have landed, or still may.
    unanswered: Vec<Place>,
    terms: Terms,
    pub period: Duration,
    /// For the next renewal.
    pub spent_usd: f64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Stored {
    Done,
    /// Another worker has the run, or has moved it on.
    Lost,
    Refused(String),
}

/// The last claim that had been admitted when a look read the runs. What it counted and decided holds until the next:
/// after that, the place may be gone, or the command obeyed by another run.
#[derive(Clone, Copy)]
pub struct Admission(Option<Sha>);

#[derive(Debug, PartialEq, Eq)]
pub enum Claimed {
    Tried(Stored),
    /// Another run has been admitted since the count.
    Overtaken,
}

impl Place {
    /// What moves the run from its branch to its hidden ref. Nothing, if it is there.
    pub fn hiding(&self, run: &RunId) -> Vec<Update> {
        let moves = [(self.name.clone(), self.tip, None), (run.hidden_ref(), None, self.tip)];
        let moves = moves.into_iter().filter(|_| self.name != run.hidden_ref());
        moves.map(|(name, from, to)| Update { name, from, to }).collect()
    }
}

impl Admission {
    /// The `refs` must have been read before the count.
    pub fn among(refs: &Refs) -> Self {
        Self(refs.get(ADMITTED).copied())
    }
}

impl Terms {
    pub fn at(repo: &Repo, commit: Sha) -> Self {
        Self::read(&repo.message_of(commit).unwrap_or_default())
    }

    /// A lease that cannot be read has run out.
    pub fn read(message: &str) -> Self {
        serde_json::from_str(message).unwrap_or(Self { attempt: 1, ..Self::default() })
    }

    pub fn hold_at(&self, now: Timestamp) -> bool {
        self.expires > now
    }
}

impl Lease {
    /// A lease that `claim` takes, if the refs are still as they were seen.
    pub fn unclaimed(run: &Run, place: Place, period: Duration, attempt: u32) -> Self {
        let (spent_usd, receipts) = (run.state().spent.usd, run.checkpoint.receipts.clone());
        let worker = format!("{:016x}", fastrand::u64(..));
        let terms = Terms { worker, expires: Timestamp::MIN, attempt, spent_usd, receipts };
        Self { run: run.manifest.run.clone(), place, unanswered: Vec::new(), terms, period, spent_usd }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn needs_renewal(&self, now: Timestamp) -> bool {
        now + self.period * 2 / 3 > self.terms.expires
    }

    /// Whether a crash would now lose sight of enough money to be worth a push.
    pub fn lags_behind_spending(&self) -> bool {
        self.spent_usd - self.terms.spent_usd >= MOST_UNTOLD_USD
    }

    pub async fn is_still_ours(&self, commons: &impl Commons) -> Result<bool> {
        let now = commons.tip(&self.run.lease_ref()).await?;
        Ok(self.unanswered.iter().chain([&self.place]).any(|place| place.lease == now))
    }

    /// Takes the run. One that is to work also takes the place that follows `admission`, in the same push.
    pub async fn claim(
        &mut self,
        commons: &impl Commons,
        tip: Sha,
        admission: Option<&mut Admission>,
    ) -> Result<Claimed> {
        let Some(admission) = admission else {
            return self.renew(commons, tip, &[]).await.map(Claimed::Tried);
        };
        let (terms, note) = self.next_terms(commons, tip, &[])?;
        let admit = [Update { name: ADMITTED.into(), from: admission.0, to: Some(note) }];
        let mut stored = Stored::Lost;
        for place in self.places() {
            stored = self.push(commons, place, Some(note), tip, &admit).await?;
            match stored {
                Stored::Done => (self.terms, *admission) = (terms.clone(), Admission(Some(note))),
                Stored::Refused(_) if commons.tip(ADMITTED).await? != admission.0 => {
                    return Ok(Claimed::Overtaken);
                }
                Stored::Refused(_) => continue,
                Stored::Lost => {}
            }
            break;
        }
        Ok(Claimed::Tried(stored))
    }

    /// Pushes the checkpoint `tip` and the `others`, and holds the lease for another period.
    pub async fn renew(&mut self, commons: &impl Commons, tip: Sha, others: &[Update]) -> Result<Stored> {
        self.renew_carrying(commons, tip, others, &[]).await
    }

    /// The same, and gives the forge the objects of `cargo` without putting them on a branch.
    pub async fn renew_carrying(
        &mut self,
        commons: &impl Commons,
        tip: Sha,
        others: &[Update],
        cargo: &[Sha],
    ) -> Result<Stored> {
        let (terms, note) = self.next_terms(commons, tip, cargo)?;
        // With other branches in the push, a refusal may be for any of them.
        let stored = match others {
            [] => self.store_anywhere(commons, Some(note), tip).await?,
            _ => self.push(commons, self.place.clone(), Some(note), tip, others).await?,
        };
        if stored == Stored::Done {
            self.terms = terms;
        }
        Ok(stored)
    }

    /// Pushes the checkpoint `tip` and frees the run.
    pub async fn release(&mut self, commons: &impl Commons, tip: Sha) -> Result<Stored> {
        self.store_anywhere(commons, None, tip).await
    }

    fn next_terms(&self, commons: &impl Commons, tip: Sha, cargo: &[Sha]) -> Result<(Terms, Sha)> {
        let attempt = if self.place.tip == Some(tip) { self.terms.attempt } else { 1 };
        let expires = commons.now() + self.period;
        let terms = Terms { expires, attempt, spent_usd: self.spent_usd, ..self.terms.clone() };
        let message = serde_json::to_string(&terms).trying_to("write a lease")? + "\n";
        Ok((terms, commons.write_note(&message, cargo)?))
    }

    /// Where branch rules refuse the run's branch, it is stored out of their reach from then on.
    fn places(&self) -> impl Iterator<Item = Place> + use<> {
        let hidden = Place { name: self.run.hidden_ref(), tip: None, lease: self.place.lease };
        let fallback = (self.place.name != hidden.name).then_some(hidden);
        [self.place.clone()].into_iter().chain(fallback)
    }

    async fn store_anywhere(
        &mut self,
        commons: &impl Commons,
        lease: Option<Sha>,
        tip: Sha,
    ) -> Result<Stored> {
        let mut stored = Stored::Lost;
        for place in self.places() {
            stored = self.push(commons, place, lease, tip, &[]).await?;
            if !matches!(stored, Stored::Refused(_)) {
                break;
            }
        }
        Ok(stored)
    }

    async fn push(
        &mut self,
        commons: &impl Commons,
        from: Place,
        lease: Option<Sha>,
        tip: Sha,
        others: &[Update],
    ) -> Result<Stored> {
        let names = [self.run.lease_ref(), from.name.clone()];
        let (old, new) = ([from.lease, from.tip], [lease, Some(tip)]);
        let own = (0..2).map(|at| Update { name: names[at].clone(), from: old[at], to: new[at] });
        let to = Place { name: from.name.clone(), tip: Some(tip), lease };
        self.unanswered.push(to.clone());
        let pushed = commons.swap(&own.chain(others.iter().cloned()).collect::<Vec<_>>()).await;
        if !matches!(pushed, Ok(Pushed::Done)) {
            // The refs tell a lost reply from a lost race, and both from a refusal.
            let refs = commons.tips(&names).await?;
            match (names.map(|name| refs.get(&name).copied()), pushed) {
                (now, _) if now == new => {}
                (now, _) if now != old => {
                    let landed =
                        self.unanswered.iter().find(|place| [place.lease, place.tip] == now).cloned();
                    let Some(landed) = landed else { return Ok(Stored::Lost) };
                    // A bare renewal must not take back a checkpoint that has landed.
                    let tip = landed.tip.filter(|_| from.tip == Some(tip)).unwrap_or(tip);
                    self.place = landed.clone();
                    return Box::pin(self.push(commons, landed, lease, tip, others)).await;
                }
                (_, Ok(Pushed::Refused(why))) => return Ok(Stored::Refused(why)),
                (_, other) => drop(other?),
            }
        }
        (self.place, self.unanswered) = (to, Vec::new());
        Ok(Stored::Done)
    }
}
