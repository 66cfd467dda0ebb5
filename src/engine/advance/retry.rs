//! Whether a step's report ends its visit, or the node is tried again.

use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, RETRY_COUNT, later};
use crate::engine::paths::decided_edges;
use crate::engine::{Attempt, Phase, Report, TrackId, Trouble};
use crate::pipeline::Outcome;
use crate::text::quoted;

/// For passing trouble, unless the node says otherwise.
const LEAST_RETRIES: u32 = 2;

impl Engine<'_> {
    /// Retries the step, holds the run, or leaves the node.
    pub(super) fn weigh(&mut self, id: TrackId, mut report: Report, now: Timestamp, jitter: f64) -> Attempt {
        self.demand_work(id, &mut report);
        let (node, track) = (self.node(id), &self.state.tracks[id]);
        if node.is_diamond() {
            report.verdict = track.last_verdict.clone();
            return self.conclude(id, report, None, now);
        }
        if matches!(report.trouble, Some(Trouble::NeedsPerson | Trouble::OverBudget)) {
            return self.hold_for(id, &report);
        }
        let usual_retries = self
            .pipeline
            .child_of(node)
            .map_or(self.pipeline.default_max_retries, |it| it.default_max_retries);
        let is_routed = |outcome| decided_edges(self.pipeline, node).any(|edge| edge.names(outcome));
        let retries = match report.verdict.outcome.clone() {
            _ if report.trouble == Some(Trouble::Lasting) => None,
            _ if report.trouble == Some(Trouble::Unfinished) => Some(1),
            _ if report.trouble == Some(Trouble::Passing) => {
                Some(node.max_retries.unwrap_or(usual_retries.max(LEAST_RETRIES)))
            }
            Outcome::Custom(_) | Outcome::Retry if is_routed(&report.verdict.outcome) => None,
            Outcome::Retry => Some(node.max_retries.unwrap_or(usual_retries)),
            Outcome::Custom(word) => {
                report.notes = format!("no edge names its outcome {}", quoted(&word));
                report.verdict.outcome = Outcome::Fail;
                node.max_retries
            }
            Outcome::Fail => node.max_retries,
            Outcome::Success | Outcome::PartialSuccess | Outcome::Skipped => None,
        };
        match retries {
            Some(retries) if track.attempt <= retries => return self.retry(id, report, now, jitter),
            Some(_) if report.verdict.outcome == Outcome::Retry => {
                report.verdict.outcome =
                    if node.allows_partial { Outcome::PartialSuccess } else { Outcome::Fail };
                report.notes =
                    format!("it has no retries left. {}", report.notes).trim_end_matches([' ', '.']).into();
            }
            _ => {}
        }
        if node.agent().is_some() {
            self.state.tracks[id].feedback = None;
        }
        self.conclude(id, report, None, now)
    }

    fn retry(&mut self, id: TrackId, report: Report, now: Timestamp, jitter: f64) -> Attempt {
        let attempt = self.record(id, &report, true);
        let track = &mut self.state.tracks[id];
        track.context.update(report.updates);
        track.context.set(format!("{RETRY_COUNT}{}", track.node), track.attempt);
        track.phase = Phase::Ready { not_before: Some(later(now, backoff(track.attempt, jitter))) };
        track.attempt += 1;
        attempt
    }
}

/// 200 ms, doubling up to a minute, then spread by half either way.
fn backoff(attempt: u32, jitter: f64) -> Duration {
    let doubled = Duration::from_millis(200).saturating_mul(2_u32.saturating_pow(attempt - 1));
    doubled.min(Duration::from_mins(1)).mul_f64(0.5 + jitter)
}
