//! Carrying a claimed run on: keeping its lease, pushing its checkpoints and showing its progress.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{Assignment, Standing, Task};
use crate::bot::board::Board;
use crate::bot::desk::Desk;
use crate::bot::host::ForgeHost;
use crate::bot::lease::Stored;
use crate::bot::summon::Summoned;
use crate::bot::{Door, Job, say};
use crate::engine::Status;
use crate::error::{Error, Result};
use crate::forge::Patience;
use crate::git::Sha;
use crate::run::{Run, Settings, Summary, drive};

/// How often a worker looks whether its lease has been moved.
const WATCH_INTERVAL: Duration = Duration::from_secs(10);
/// How often a checkpoint may fail to arrive while the forge takes other pushes.
const LAST_PUSH_ROUNDS: u32 = 3;

pub async fn serve(
    Assignment { desk, mut run, lease, task, mut board, branch, .. }: Assignment,
    stop: CancellationToken,
) -> Result<Option<Standing>> {
    tracing::info!("taken");
    run.adopt(&desk.mirror)?;
    let host = ForgeHost::new(&desk, &run, lease, branch)?;
    let (patience, stored) = (patience(&desk.outfit.door, &stop), CancellationToken::new());
    let settings = &Settings { stop, ..desk.outfit.settings.clone() };
    let worker = Worker { host: &host, settings, patience: &patience, pushed: Notify::new() };
    let first = task.is_work().then(|| run.clone());
    // Side by side, so that trouble with the API keeps no checkpoint from being pushed.
    let showing = patience.during(worker.show(&mut board, first, &stored));
    let working = async {
        let _guard = stored.drop_guard_ref();
        let result = worker.attend_to(&mut run, task).await;
        worker.store(run, result.err()).await
    };
    let Some(run) = tokio::join!(showing, working).1? else {
        tracing::info!("lost to another worker");
        return Ok(None);
    };
    let status = run.state().status.to_string();
    tracing::info!("{}", if run.state().status == Status::Running { "paused" } else { &status });
    metrics::counter!("attractor_run_stops_total", "status" => status).increment(1);
    let stored_as = host.lease.lock().await.place().name.clone();
    let announced = patience.during(board.announce(&desk, &run, &stored_as)).await;
    if run.state().status == Status::Running
        && desk.outfit.door.job().is_some_and(Job::is_closing)
        && let Summoned::Refused(why) = desk.summon_worker(&run.manifest.run, Some(run.tip)).await?
    {
        return Err(why);
    }
    announced.map(|()| Some(Standing::of(&run)))
}

/// A server outlasts any rate limit, whose window is an hour. A job pays for its waiting.
fn patience(door: &Door, stop: &CancellationToken) -> Patience {
    let minutes = if door.job().is_some() { [5, 5] } else { [30, 65] };
    let [with_failures, with_limits] = minutes.map(Duration::from_mins);
    Patience { with_failures, with_limits, stop: stop.clone() }
}

struct Worker<'a> {
    host: &'a ForgeHost<'a>,
    settings: &'a Settings,
    patience: &'a Patience,
    /// Tells that the forge has a newer checkpoint.
    pushed: Notify,
}

impl Worker<'_> {
    /// Does the task, and keeps the lease meanwhile.
    async fn attend_to(&self, run: &mut Run, task: Task) -> Result<()> {
        let done = CancellationToken::new();
        let working = async {
            let _guard = done.drop_guard_ref();
            self.patience.during(carry_out(task, run, self.host, self.settings)).await
        };
        tokio::join!(self.keep(&done), working).1
    }

    /// Only the pauses are cut short, never a push, so the lease always knows what the forge has.
    async fn keep(&self, done: &CancellationToken) {
        let (desk, interval) = (self.host.desk, WATCH_INTERVAL.min(self.host.lease.lock().await.period / 4));
        let (mut last_push, mut turn) = (Instant::now(), None::<Instant>);
        loop {
            let next_watch = Instant::now() + interval;
            let wake = turn.map_or(next_watch, |turn| turn.min(next_watch));
            if done.run_until_cancelled(sleep_until(wake)).await.is_none() {
                return;
            }
            let mut lease = self.host.lease.lock().await;
            lease.spent_usd = self.host.spent_usd.get();
            let has_news = lease.place().tip != Some(self.host.tip.get()) || lease.lags_behind_spending();
            drop(lease);
            if turn.is_none() && has_news {
                turn = Some(desk.book_push(last_push).await);
            }
            let is_our_turn = turn.take_if(|turn| *turn <= Instant::now()).is_some();
            if is_our_turn {
                last_push = Instant::now();
            }
            let goes_on = match desk.courtesy(self.touch(is_our_turn).await) {
                Some(is_ours) => is_ours,
                // Steps would go on spending for a repository that has been deleted.
                None => desk.courtesy(desk.regain_access().await).is_some(),
            };
            if !goes_on {
                return self.settings.stop.cancel();
            }
        }
    }

    /// Renews or checks the lease. `false` means that the run must stop.
    async fn touch(&self, is_our_turn: bool) -> Result<bool> {
        let (desk, mut lease) = (self.host.desk, self.host.lease.lock().await);
        if !is_our_turn && !lease.needs_renewal(Timestamp::now()) {
            return lease.is_still_ours(desk).await;
        }
        let (tip, before) = (self.host.tip.get(), lease.place().tip);
        let is_stored = lease.renew(desk, tip, &[]).await? == Stored::Done;
        if is_stored && before != Some(tip) {
            self.pushed.notify_one();
        }
        Ok(is_stored)
    }

    /// Shows the run as it was taken, and then the checkpoints that are pushed, until the last is `stored`.
    async fn show(&self, board: &mut Board, mut next: Option<Run>, stored: &CancellationToken) {
        let (desk, place) = (self.host.desk, async || self.host.lease.lock().await.place().clone());
        loop {
            if let Some(run) = next {
                board.show_progress(desk, &run, &place().await.name).await;
            }
            if stored.run_until_cancelled(self.pushed.notified()).await.is_none() {
                return;
            }
            next = place().await.tip.and_then(|tip| desk.courtesy(self.open(tip)));
        }
    }

    fn open(&self, tip: Sha) -> Result<Run> {
        let Desk { mirror, outfit, .. } = self.host.desk;
        Run::open(mirror, Summary::read_sealed(mirror, tip, &outfit.state_key)?)
    }

    /// Pushes the last checkpoint and frees the lease. Returns the run as stored, if it is still ours.
    async fn store(&self, run: Run, trouble: Option<Error>) -> Result<Option<Run>> {
        let trouble = match trouble {
            // The worker was stopped while it waited for the forge. The next will find the same thing owed.
            Some(trouble) if trouble.may_pass() && self.settings.stop.is_cancelled() => {
                let pushed = self.host.lease.lock().await.place().tip.ok_or(trouble)?;
                return (self.release(pushed).await? == Stored::Done).then(|| self.open(pushed)).transpose();
            }
            Some(trouble) => trouble,
            None => match self.release(run.tip).await {
                Ok(Stored::Done) => return Ok(Some(run)),
                Ok(Stored::Lost) => return Ok(None),
                Ok(Stored::Refused(why)) => say::cannot_store(&why),
                Err(trouble) => trouble,
            },
        };
        // Left as it is, the run would be taken over and would meet the same trouble for ever.
        let (desk, lease) = (self.host.desk, self.host.lease.lock().await);
        let Some(pushed) = lease.place().tip else { return Err(trouble) };
        if !self.patience.during(lease.is_still_ours(desk)).await? {
            return Ok(None);
        }
        drop(lease);
        let mut held = self.open(pushed)?;
        held.summary.checkpoint.receipts.clone_from(&run.checkpoint.receipts);
        held.count_spending(run.state().spent.usd)?;
        held.adopt(&desk.mirror)?;
        held.hold(&desk.mirror, desk.without_secrets(&trouble.in_full()))?;
        Ok((self.release(held.tip).await? == Stored::Done).then_some(held))
    }

    /// A bare renewal tells an outage, which is waited out, from a checkpoint that the forge cannot take.
    async fn release(&self, tip: Sha) -> Result<Stored> {
        let (desk, mut lease) = (self.host.desk, self.host.lease.lock().await);
        for _ in 0..LAST_PUSH_ROUNDS {
            if let Some(stored) = desk.courtesy(lease.release(desk, tip).await) {
                return Ok(stored);
            }
            let pushed = lease.place().tip.unwrap_or(tip);
            desk.courtesy(self.patience.during(lease.renew(desk, pushed, &[])).await);
        }
        lease.release(desk, tip).await
    }
}

async fn carry_out(task: Task, run: &mut Run, host: &ForgeHost<'_>, settings: &Settings) -> Result<()> {
    let mirror = &host.desk.mirror;
    match task {
        Task::Cancel(reason) => return run.cancel(mirror, reason),
        Task::Hold(reason) => return run.hold(mirror, reason),
        Task::Commit => return run.commit_rest(mirror, host).await,
        Task::Rewind(node) => {
            host.forget_closed_offer(run).await?;
            return run.rewind(mirror, &node);
        }
        Task::Answer(verdict) => host.accept(run, verdict).await?,
        Task::AskAgain => host.withdraw_question(run).await?,
        Task::Drive => {}
    }
    host.desk.fetch_lfs(run).await?;
    drive(mirror, run, host, settings).await?;
    // Handed over, it would be begun and cut off for ever.
    if host.has_outlasted_its_job() && run.state().status == Status::Running {
        return run.hold(mirror, say::outlasts_a_job(&run.state().current().node));
    }
    Ok(())
}
