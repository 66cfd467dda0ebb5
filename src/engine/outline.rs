//! A run's progress with nothing in it that a model, a command or a reviewer said.
//!
//! Every field is named here, so that a new one cannot become public by default.

use super::state::Verdict;
use super::{Attempt, Context, Deliveries, State, Status, Track};

impl State {
    pub fn outline(&self) -> Self {
        Self {
            status: self.status,
            // A waiting run's reason only names its gate. Any other may quote a step or a person.
            reason: self.reason.clone().filter(|_| self.status == Status::Waiting),
            tracks: self.tracks.iter().map(Track::outline).collect(),
            spent: self.spent,
            lost_usd: self.lost_usd.clone(),
            met_cap: self.met_cap.clone(),
            granted: self.granted.clone(),
            last_answer: self.last_answer,
        }
    }
}

impl Track {
    fn outline(&self) -> Self {
        Self {
            node: self.node.clone(),
            visit: self.visit,
            attempt: self.attempt,
            lost_attempts: self.lost_attempts,
            phase: self.phase,
            context: Context::default(),
            feedback: None,
            arrival: self.arrival.clone(),
            last_worker: self.last_worker.clone(),
            last_verdict: self.last_verdict.outline(),
            deliveries: Deliveries::default(),
        }
    }
}

impl Attempt {
    pub fn outline(&self) -> Self {
        Self {
            track: self.track,
            node: self.node.clone(),
            visit: self.visit,
            attempt: self.attempt,
            verdict: self.verdict.outline(),
            notes: String::new(),
            cost_usd: self.cost_usd,
            tokens: self.tokens,
            harness: self.harness.clone(),
            is_retried: self.is_retried,
            restarts_loop: self.restarts_loop,
        }
    }
}

impl Verdict {
    /// A step's own word is kept as its outcome only where an edge names it, so the pipeline has told it already.
    fn outline(&self) -> Self {
        Self { outcome: self.outcome.clone(), ..Self::default() }
    }
}
