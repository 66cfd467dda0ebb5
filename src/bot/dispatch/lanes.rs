//! How many looks go on at once. Those that are slow or failing have a lane of their own, so that
//! repositories which never answer cannot keep the others waiting.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};

/// A look makes about three requests at once, and GitHub allows 100.
const QUICK: usize = 6;
const SLOW: usize = 24;
const SLOW_AFTER: Duration = Duration::from_secs(10);
/// In a burst, looks would start runs faster than they end, and each takes about 2 MB.
const MOST_STARTING: usize = 8;

pub struct Lanes {
    quick: Semaphore,
    slow: Semaphore,
    /// How many workers are not yet slow.
    starting: watch::Sender<usize>,
    slow_after: Duration,
}

impl Default for Lanes {
    fn default() -> Self {
        let (quick, slow) = (Semaphore::new(QUICK), Semaphore::new(SLOW));
        Self { quick, slow, starting: watch::Sender::new(0), slow_after: SLOW_AFTER }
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
        let _ = self.starting.subscribe().wait_for(|count| *count < MOST_STARTING).await.map(drop);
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

    /// A worker has a lease, so it never waits. It holds back new looks until it ends or turns out to be long.
    pub async fn start<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        self.starting.send_modify(|count| *count += 1);
        let soon = tokio::time::timeout(self.slow_after, &mut work).await;
        self.starting.send_modify(|count| *count -= 1);
        match soon {
            Ok(done) => done,
            Err(_) => work.await,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::{FutureExt, join_all, select};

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

    #[tokio::test]
    async fn many_new_workers_hold_looks_back_and_long_ones_do_not() {
        let lanes = Lanes { slow_after: Duration::from_millis(50), ..Lanes::default() };
        let mut workers = pin!(join_all((0..MOST_STARTING).map(|_| lanes.start(pending::<()>()))));
        let mut look = pin!(lanes.admit(false, async {}));
        assert!((&mut workers).now_or_never().is_none() && (&mut look).now_or_never().is_none());
        select(workers, look).await;
    }
}
