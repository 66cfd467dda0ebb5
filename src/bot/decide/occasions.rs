//! Runs that nobody asks for: which slots and events start one, and which runs they displace.

use jiff::Timestamp;

use super::access::writer;
use super::{Accesses, Action, Scene, Sighting, Thread};
use crate::forge::User;
use crate::git::Sha;
use crate::run::{Delivery, Reason, RunId};

/// A slot or an event that a pipeline listens for.
pub struct Occasion {
    pub run: RunId,
    /// The pipeline's.
    pub path: String,
    pub reason: Reason,
    pub at: Timestamp,
    /// Who brought it about. The first is the run's requester.
    pub actors: Vec<User>,
    /// The new head that it concerns, if it concerns one.
    pub head: Option<Sha>,
}

impl Scene {
    pub(super) fn own_starts(&self, accesses: &Accesses) -> Vec<Action> {
        let may_act = |actor: &User| self.heeds(actor) && writer(accesses, &actor.login).is_ok();
        let counts = |occasion: &Occasion| {
            self.is_recent(occasion.at) && !self.knows(&occasion.run) && occasion.actors.iter().all(may_act)
        };
        let action = |(occasion, Occasion { reason, .. }): (usize, &Occasion)| {
            let is_in_the_way =
                |seen: &Sighting| matches!(reason, Reason::Slot(slot) if self.busy_until(seen) > *slot);
            match self.runs.iter().rposition(is_in_the_way) {
                Some(run) => Action::Skip { occasion, run },
                None => Action::Seize { occasion },
            }
        };
        self.occasions.iter().enumerate().filter(|(_, occasion)| counts(occasion)).map(action).collect()
    }

    /// Until when the run was live or its result was open. It is read from the past, not the present,
    /// so that a slot which was skipped stays skipped.
    fn busy_until(&self, seen: &Sighting) -> Timestamp {
        if seen.is_live() {
            return Timestamp::MAX;
        }
        let is_offered = matches!(seen.run.checkpoint.delivery, Some(Delivery::Offered { .. }));
        let result =
            self.home_of(seen).filter(|home| home.pull.is_some() || is_offered).map(Thread::open_until);
        result.unwrap_or(Timestamp::MIN).max(seen.stored_at)
    }

    /// Where a run with no source is followed: on its pull request, or else on an issue.
    pub fn home_of(&self, seen: &Sighting) -> Option<&Thread> {
        let review = seen.review_pull().and_then(|number| self.thread(number));
        review.or_else(|| self.status_comments(seen.id()).map(|(thread, ..)| thread).last())
    }

    /// Why a live run is to give way, if one of `starts` is the same event's for a newer head.
    pub(super) fn successor(&self, seen: &Sighting, starts: &[Action]) -> Option<String> {
        starts.iter().filter(|_| seen.is_live()).find_map(|start| {
            let Action::Seize { occasion } = start else { return None };
            let Occasion { path, reason, head, .. } = &self.occasions[*occasion];
            let is_same_event = *reason == seen.commission.reason && *path == seen.run.valid.sources().path;
            head.filter(|_| is_same_event)
                .map(|head| format!("a run for the newer head {} replaces it", head.short()))
        })
    }
}
