//! How long to go on trying while the forge fails in a way that may pass.
//!
//! A look tries a few times, since it can be made again from the start. A worker holds work that has been
//! paid for, so it has `Patience`, which every request and use of git within it inherits.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// These hold with or without patience.
const TRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

tokio::task_local! {
    static PATIENCE: Patience;
}

/// Both spans are for one request.
#[derive(Clone, Default)]
pub struct Patience {
    pub with_failures: Duration,
    /// For when the forge has said how long to wait.
    pub with_limits: Duration,
    /// Ends the waiting.
    pub stop: CancellationToken,
}

impl Patience {
    fn current() -> Self {
        PATIENCE.try_with(Self::clone).unwrap_or_default()
    }

    /// The caller's, with another span for failures.
    pub fn lasting(with_failures: Duration) -> Self {
        Self { with_failures, ..Self::current() }
    }

    pub fn during<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        PATIENCE.scope(self.clone(), work)
    }

    /// `wait` is what the forge has asked for, if anything, and `taken` the time since the first try.
    fn allows(&self, failures: u32, taken: Duration, wait: Duration) -> bool {
        let span = if wait.is_zero() { self.with_failures } else { self.with_limits };
        failures < TRIES && wait <= LONGEST_WAIT || taken + wait < span
    }
}

/// The tries at one request.
pub struct Tries {
    failures: u32,
    began: Instant,
}

impl Tries {
    pub fn begin() -> Self {
        Self { failures: 0, began: Instant::now() }
    }

    /// Pauses until the next try is due. If there is to be none, the trouble comes back.
    pub async fn after(&mut self, trouble: Error) -> Result<()> {
        let (Some(wait), patience) = (trouble.may_pass_in(), Patience::current()) else {
            return Err(trouble);
        };
        self.failures += 1;
        let allows = |patience: &Patience| patience.allows(self.failures, self.began.elapsed(), wait);
        if !allows(&patience) {
            return Err(trouble);
        }
        if self.failures == TRIES {
            tracing::warn!("waiting for the forge: {trouble}");
        }
        // A server that is stopping still makes the usual tries.
        let stop = if allows(&Patience::default()) { CancellationToken::new() } else { patience.stop };
        stop.run_until_cancelled(sleep(wait.max(backoff(self.failures)))).await.ok_or(trouble)
    }
}

/// It is uneven, so that workers do not all return together.
fn backoff(failures: u32) -> Duration {
    Duration::from_millis(250 << failures.min(5)).mul_f64(1.0 + fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: Duration = Duration::ZERO;

    fn minutes(count: u64) -> Duration {
        Duration::from_mins(count)
    }

    #[test]
    fn with_no_patience_there_are_three_tries_and_no_long_wait() {
        let look = Patience::default();
        assert!(look.allows(2, minutes(2), NONE) && look.allows(1, NONE, minutes(1)));
        assert!(!look.allows(3, NONE, NONE) && !look.allows(1, NONE, minutes(2)));
    }

    #[test]
    fn patience_lasts_for_its_span_and_begins_no_wait_that_would_outlast_it() {
        let worker = Patience { with_failures: minutes(5), with_limits: minutes(60), ..Patience::default() };
        assert!(worker.allows(30, minutes(4), NONE) && worker.allows(1, NONE, minutes(59)));
        assert!(!worker.allows(30, minutes(5), NONE) && !worker.allows(2, minutes(30), minutes(31)));
    }

    #[tokio::test]
    async fn a_stop_ends_the_wait() {
        let patience = Patience { with_limits: minutes(60), ..Patience::default() };
        patience.stop.cancel();
        let mut tries = Tries::begin();
        assert!(patience.during(tries.after(Error::new("limited").passing_in(minutes(30)))).await.is_err());
    }
}
