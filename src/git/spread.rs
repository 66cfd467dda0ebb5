//! Sharing out work on many files among threads.
//!
//! The threads last as long as the work. In a shared pool, one run's slow disk or filter would hold up all others.

use std::sync::Mutex;
use std::{iter, panic, thread};

/// Beyond this, threads mostly wait for the file system's locks.
const MOST_THREADS: usize = 8;

/// As many threads as there are cores, and shares of `least` among the items.
pub fn threads_for(items: usize, least: usize) -> usize {
    match items / least {
        0 | 1 => 1,
        shares => thread::available_parallelism().map_or(1, usize::from).min(shares).min(MOST_THREADS),
    }
}

/// Makes a worker for each thread, this one among them. All draw on `items`, so a slow item holds up only one.
pub fn spread<I, W, R>(items: I, threads: usize, mut worker: impl FnMut() -> W) -> Vec<R>
where
    I: Iterator + Send,
    W: FnOnce(&mut dyn Iterator<Item = I::Item>) -> R + Send,
    R: Send,
{
    let items = Mutex::new(items);
    let run = |worker: W| worker(&mut iter::from_fn(|| items.lock().ok()?.next()));
    thread::scope(|scope| {
        // If a thread cannot be had, the others do its share.
        let start = |worker| thread::Builder::new().spawn_scoped(scope, || run(worker)).ok();
        let others: Vec<_> = (1..threads).filter_map(|_| start(worker())).collect();
        let own = run(worker());
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|why| panic::resume_unwind(why)));
        iter::once(own).chain(others).collect()
    })
}
