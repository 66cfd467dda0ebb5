//! When a look that has failed is made again.

use std::time::Duration;

use crate::error::Error;

/// The pauses after each failure in a row. The last is repeated.
const SECONDS: [u64; 6] = [1, 5, 30, 120, 600, 1800];
/// So that what came in during an outage is done soon after it.
const LONGEST_WHILE_PASSING: Duration = Duration::from_mins(2);
/// By then, what was owed is too old to act on.
const GIVE_UP_AFTER: Duration = Duration::from_hours(24);
/// A job pays for its waiting, and the next sweep tries again.
const MOST_IN_A_JOB: usize = 2;

/// An errand's failures in a row.
#[derive(Clone, Copy, Default)]
pub struct Streak {
    pub failures: usize,
    waited: Duration,
}

impl Streak {
    /// Counts a look that has met these troubles. Returns the pause before the next, if there is to be one.
    pub fn count(&mut self, troubles: &[Error], is_job: bool) -> Option<Duration> {
        let usual = Duration::from_secs(SECONDS[self.failures.min(SECONDS.len() - 1)]);
        let pause_for = |trouble: &Error| match trouble.may_pass_in() {
            Some(wait) if !is_job => usual.min(LONGEST_WHILE_PASSING).max(wait),
            _ => usual,
        };
        let is_over = if is_job { self.failures >= MOST_IN_A_JOB } else { self.waited >= GIVE_UP_AFTER };
        let pause = troubles.iter().map(pause_for).min().filter(|_| !is_over);
        *self = pause.map_or_else(Self::default, |pause| Self {
            failures: self.failures + 1,
            waited: self.waited + pause,
        });
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses(trouble: Error, is_job: bool) -> Vec<u64> {
        let (mut streak, troubles) = (Streak::default(), [trouble]);
        std::iter::from_fn(|| streak.count(&troubles, is_job)).map(|pause| pause.as_secs()).collect()
    }

    #[test]
    fn a_refusal_is_tried_ever_less_often_and_an_outage_every_two_minutes_for_a_day() {
        let (refused, down) = (pauses(Error::new("404"), false), pauses(Error::new("502").passing(), false));
        assert_eq!((&refused[..7], refused.len()), (&[1, 5, 30, 120, 600, 1800, 1800][..], 53));
        assert_eq!((&down[..5], down.len()), (&[1, 5, 30, 120, 120][..], 723));
    }

    #[test]
    fn a_server_waits_out_a_rate_limit_and_a_job_does_not() {
        let limited = || Error::new("429").passing_in(Duration::from_mins(50));
        assert_eq!(pauses(limited(), false)[0], 3000);
        assert_eq!(pauses(limited(), true), [1, 5]);
    }
}
