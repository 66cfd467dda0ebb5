//! How many looks go on at once. Those that are slow or failing have a lane of their own, so that
//! repositories which never answer cannot keep the others waiting.

use std::future::pending;
use std::time::Duration;

use tokio::sync::Semaphore;

/// A look makes about three requests at once, and GitHub allows 100.
const QUICK: usize = 8;
const SLOW: usize = 24;
const SLOW_AFTER: Duration = Duration::from_secs(5);

pub struct Lanes {
    quick: Semaphore,
    slow: Semaphore,
    slow_after: Duration,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { quick: Semaphore::new(QUICK), slow: Semaphore::new(SLOW), slow_after: SLOW_AFTER }
    }
}

impl Lanes {
    /// Begins `work` when there is room for it.
    pub async fn admit<T>(&self, has_failed_before: bool, work: impl Future<Output = T>) -> T {
        if has_failed_before {
            let _place = self.slow.acquire().await;
            return work.await;
        }
        let quick = self.quick.acquire().await;
        let moving_over = async {
            tokio::time::sleep(self.slow_after).await;
            let _place = self.slow.acquire().await;
            drop(quick);
            pending().await
        };
        tokio::select! {
            done = work => done,
            never = moving_over => never,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// Whether one more look is made, beside `count` that never end.
    async fn passes(count: usize, have_failed_before: bool) -> bool {
        let lanes = Lanes { slow_after: Duration::ZERO, ..Lanes::default() };
        tokio::select! {
            biased;
            _ = join_all((0..count).map(|_| lanes.admit(have_failed_before, pending::<()>()))) => false,
            () = lanes.admit(false, async {}) => true,
            () = tokio::time::sleep(Duration::from_secs(30)) => false,
        }
    }

    #[tokio::test]
    async fn looks_that_never_end_make_way() {
        assert!(passes(QUICK + SLOW - 1, false).await);
        assert!(passes(1_000, true).await);
    }
}
