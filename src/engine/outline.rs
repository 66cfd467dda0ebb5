//! A run's progress with nothing in it that a model, a command or a reviewer said.
//!
//! Every field is named here, so that a new one cannot become public by default.

use super::nest::{Conclusion, Watch};
use super::report::Verdict;
use super::track::{Nested, Tracks};
use super::{Attempt, Branch, Context, Deliveries, Fork, State, Status, Track};

impl State {
    pub fn outline(&self) -> Self {
        Self {
            status: self.status,
            // A waiting run's reason only names its gate. Any other may quote a step or a person.
            reason: self.reason.clone().filter(|_| self.status == Status::Waiting),
            tracks: Tracks(self.tracks.iter().map(Track::outline).collect()),
            last_id: self.last_id,
            focus: self.focus,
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
            id: self.id,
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
            scratches: self.scratches.clone(),
            nested: self.nested.as_ref().map(|nested| Nested {
                parent: nested.parent,
                within: nested.within.clone(),
                lane: nested.lane,
                last_answer: nested.last_answer,
                is_unwanted: nested.is_unwanted,
                conclusion: nested.conclusion.as_ref().map(Conclusion::outline),
            }),
            fork: self.fork.as_ref().map(Fork::outline),
            watch: self.watch.as_ref().map(|watch| Watch {
                cycles: watch.cycles,
                next_cycle: watch.next_cycle,
                conclusion: watch.conclusion.as_ref().map(Conclusion::outline),
            }),
        }
    }
}

impl Fork {
    fn outline(&self) -> Self {
        let branch = |branch: &Branch| Branch {
            id: branch.id.clone(),
            conclusion: branch.conclusion.outline(),
            score: 0.0,
            lane: branch.lane,
            reached: branch.reached.clone(),
            is_rejected: branch.is_rejected,
            is_merged: branch.is_merged,
            values: Context::default(),
        };
        Self {
            fan_out: self.fan_out.clone(),
            join: self.join.clone(),
            merges_at: self.merges_at.clone(),
            stage: self.stage,
            queued: self.queued.clone(),
            ended: self.ended.iter().map(branch).collect(),
            is_in_conflict: self.is_in_conflict,
        }
    }
}

impl Conclusion {
    fn outline(&self) -> Self {
        Self::new(self.outcome.clone(), "")
    }
}

impl Attempt {
    pub fn outline(&self) -> Self {
        Self {
            track: self.track,
            within: self.within.clone(),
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
