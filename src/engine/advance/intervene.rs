//! What is done to a run from outside its pipeline: hold, cancel, resume, take over and rewind.

use jiff::Timestamp;

use super::{Engine, GREATEST_COST};
use crate::engine::{Attempt, MAIN, Phase, Report, State, Status, Track, TrackId, Trouble, caps};
use crate::text::quoted;

impl Engine<'_> {
    /// Stops the run so that a resume begins this track's attempt again.
    pub fn hold(&mut self, id: TrackId, reason: String) {
        if self.state.tracks[id].phase != Phase::Nesting {
            self.state.tracks[id].phase = Phase::READY;
        }
        self.state.focus = id;
        self.stop(Status::Held, reason);
    }

    /// Holds the run after an attempt that could not do its work. The attempt's money counts.
    pub(super) fn hold_for(&mut self, id: TrackId, report: &Report) -> Attempt {
        let attempt = self.record(id, report, true);
        let reason = if report.trouble == Some(Trouble::OverBudget) {
            let budget = self.budget(id);
            let reason = budget.reason(self.pipeline);
            self.state.met_cap = Some(budget.cap);
            reason
        } else {
            format!("{} cannot go on: {}", quoted(&attempt.node), report.notes)
        };
        self.hold(id, reason);
        attempt
    }

    /// The cap on money that the track's agent is nearest to.
    pub fn budget(&self, id: TrackId) -> caps::Allowance {
        let node = self.node(id);
        caps::tightest_budget(self.pipeline.caps, &self.state, node, self.spent_on(node))
    }

    /// What is left of the run's own cap on money.
    pub fn money_left(&self) -> f64 {
        caps::of_run(self.pipeline.caps, &self.state).left()
    }

    pub fn cancel(&mut self, reason: String) {
        self.state.tracks.0.iter_mut().for_each(|track| track.phase = Phase::Ended);
        self.stop(Status::Cancelled, reason);
    }

    /// Makes a waiting, held, failed or cut-off run ready to go on.
    pub fn resume(&mut self, now: Timestamp) {
        if self.state.status.is_final() {
            return;
        }
        self.state.granted.extend(self.state.met_cap.take());
        for id in self.state.tracks.ids() {
            match self.state.tracks[id].phase {
                Phase::Working => self.state.tracks[id].phase = Phase::READY,
                Phase::Ended => self.place(id, self.index(&self.state.tracks[id].node), now),
                Phase::Ready { .. } | Phase::Asking { .. } | Phase::Nesting => {}
            }
        }
        (self.state.status, self.state.reason) = (Status::Running, None);
    }

    /// Charges for the attempts that a dead worker had begun, so that a step that kills its worker meets a cap.
    pub fn count_lost_attempt(&mut self) {
        for id in self.state.tracks.ids() {
            let (node, track) = (self.node(id), &mut self.state.tracks[id]);
            match track.phase {
                // It was charged for when it began.
                Phase::Working => track.phase = Phase::READY,
                Phase::Ready { .. } => self.state.spent.begin(node),
                Phase::Asking { .. } | Phase::Nesting | Phase::Ended => continue,
            }
            track.lost_attempts += 1;
        }
    }

    /// Goes back to `earlier`, which the engine's history led to, and holds the run there.
    /// What was spent and granted since then stays.
    pub fn rewind(&mut self, earlier: State, node: &str, now: Timestamp) {
        (self.state.tracks, self.state.last_answer) = (earlier.tracks, earlier.last_answer);
        self.state.met_cap = None;
        let is_there = |track: &&Track| *track.node == *node;
        self.state.focus = self.state.tracks.iter().find(is_there).map_or(MAIN, |track| track.id);
        for id in self.state.tracks.ids() {
            match self.state.tracks[id].phase {
                Phase::Nesting => {}
                _ if self.state.tracks[id].watch.is_some() => self.state.tracks[id].phase = Phase::READY,
                _ => self.place(id, self.index(&self.state.tracks[id].node), now),
            }
        }
        self.stop(Status::Held, format!("it was rewound to {}", quoted(&self.state.current().node)));
    }

    /// An attempt that a rewind undid is no visit and meets no goal, but its money is gone.
    pub fn count_undone(&mut self, attempt: &Attempt) {
        self.count_money(&attempt.node, attempt.cost_usd);
    }

    /// Raises the run's spending to what a worker that was cut off knew it to be. The node that it is at pays.
    pub fn count_spending(&mut self, known_usd: f64) {
        let usd = caps::rounded((known_usd - self.state.spent.usd).min(GREATEST_COST));
        if usd > 0.0 {
            let node = self.state.main().node.clone();
            self.state.spent.usd = caps::rounded(self.state.spent.usd + usd);
            self.count_money(&node, usd);
            let lost = self.state.lost_usd.entry(node).or_default();
            *lost = caps::rounded(*lost + usd);
        }
    }
}
