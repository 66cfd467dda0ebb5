//! Carrying a claimed run on: keeping its lease, pushing its checkpoints and showing its progress.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::board::Board;
use super::decide::Verdict;
use super::desk::Desk;
use super::host::ForgeHost;
use super::lease::{Lease, Stored};
use super::summon::Summoned;
use super::{Bot, Errand, Job, say};
use crate::engine::Status;
use crate::error::{Error, Result};
use crate::git::Sha;
use crate::run::{Reason, Run, RunId, Settings, Summary, drive};

/// How often a worker looks whether its lease has been moved.
const WATCH_INTERVAL: Duration = Duration::from_secs(10);
const LAST_PUSH_TRIES: u32 = 5;

/// A run whose lease is ours.
pub struct Assignment {
    /// What to look at once the work is done.
    pub errand: Errand,
    pub(super) desk: Desk,
    pub(super) run: Run,
    pub(super) lease: Lease,
    pub(super) task: Task,
    pub(super) board: Board,
    /// What the run's branch is called now.
    pub(super) branch: String,
}

pub enum Task {
    Drive,
    Answer(Verdict),
    AskAgain,
    Rewind(String),
    Commit,
    Hold(String),
    Cancel(String),
}

/// How a run was left.
pub struct Standing {
    pub run: RunId,
    pub status: Status,
    pub reason: Option<String>,
    /// The last that it published.
    pub commit: Option<Sha>,
    /// The workflow run that asked for it.
    pub dispatch: Option<u64>,
}

impl Standing {
    pub(super) fn of(run: &Run) -> Self {
        let cause = run.manifest.origin.commission().map(|commission| &commission.reason);
        Self {
            run: run.manifest.run.clone(),
            status: run.state().status,
            reason: run.state().reason.clone(),
            commit: run.checkpoint.published,
            dispatch: if let Some(Reason::Dispatch(id)) = cause { Some(*id) } else { None },
        }
    }
}

/// One worker's time with a run.
#[derive(Clone)]
pub struct Shift {
    stop: CancellationToken,
    ended: CancellationToken,
}

impl Bot {
    /// Works until the run ends, waits or is held. This blocks its thread for git's sake.
    ///
    /// `None` means that another worker has taken the run.
    pub(super) async fn work(&self, assignment: Assignment) -> Result<Option<Standing>> {
        let key = (assignment.errand.repo.clone(), assignment.run.manifest.run.clone());
        let shift = Shift { stop: self.outfit.settings.stop.child_token(), ended: CancellationToken::new() };
        let _ending = shift.ended.drop_guard_ref();
        // We have the lease, so an earlier worker in this process has lost it.
        let earlier = self.shifts.lock().await.insert(key.clone(), shift.clone());
        if let Some(Shift { stop, ended }) = earlier {
            stop.cancel();
            ended.cancelled().await;
        }
        let (span, working) = (
            tracing::info_span!("run", repo = %key.0, id = %key.1),
            metrics::gauge!("attractor_runs_working"),
        );
        working.increment(1);
        let result = serve_shift(assignment, shift.stop.clone()).instrument(span).await;
        working.decrement(1);
        self.shifts.lock().await.retain(|_, other| other.ended != shift.ended);
        result
    }
}

async fn serve_shift(
    Assignment { desk, mut run, lease, task, board, branch, .. }: Assignment,
    stop: CancellationToken,
) -> Result<Option<Standing>> {
    tracing::info!("taken");
    run.adopt(&desk.mirror)?;
    let host = ForgeHost::new(&desk, &run, lease, branch)?;
    let mut worker =
        Worker { host: &host, settings: &Settings { stop, ..desk.outfit.settings.clone() }, board };
    let result = worker.attend_to(&mut run, task).await;
    let Some(run) = worker.store(run, result.err()).await? else {
        tracing::info!("lost to another worker");
        return Ok(None);
    };
    let status = run.state().status.to_string();
    tracing::info!("{status}");
    metrics::counter!("attractor_run_stops_total", "status" => status).increment(1);
    let stored_as = host.lease.lock().await.place().name.clone();
    let announced = worker.board.announce(&desk, &run, &stored_as).await;
    if run.state().status == Status::Running
        && desk.outfit.door.job().is_some_and(Job::is_closing)
        && let Summoned::Refused(why) = desk.summon_worker(&run.manifest.run, Some(run.tip)).await?
    {
        return Err(why);
    }
    announced.map(|()| Some(Standing::of(&run)))
}

struct Worker<'a> {
    host: &'a ForgeHost<'a>,
    settings: &'a Settings,
    board: Board,
}

impl Worker<'_> {
    /// Does the task, and keeps the lease meanwhile.
    async fn attend_to(&mut self, run: &mut Run, task: Task) -> Result<()> {
        let (host, settings, done) = (self.host, self.settings, CancellationToken::new());
        let shown = (!matches!(task, Task::Cancel(_) | Task::Hold(_))).then(|| run.clone());
        let working = async {
            let _guard = done.drop_guard_ref();
            carry_out(task, run, host, settings).await
        };
        let keeping = async {
            if let Some(run) = shown {
                self.show(&run).await;
            }
            self.keep(&done).await;
        };
        tokio::join!(keeping, working).1
    }

    /// Only the pauses are cut short, never a push, so the lease always knows what the forge has.
    async fn keep(&mut self, done: &CancellationToken) {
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
            if desk.courtesy(self.touch(is_our_turn).await) == Some(false) {
                return self.settings.stop.cancel();
            }
        }
    }

    /// Renews or checks the lease, and shows whatever that pushed. `false` means that the run must stop.
    async fn touch(&mut self, is_our_turn: bool) -> Result<bool> {
        let (desk, mut lease) = (self.host.desk, self.host.lease.lock().await);
        if !is_our_turn && !lease.needs_renewal(Timestamp::now()) {
            return lease.is_still_ours(desk).await;
        }
        let (tip, before) = (self.host.tip.get(), lease.place().tip);
        let is_stored = lease.renew(desk, tip, &[]).await? == Stored::Done;
        drop(lease);
        if is_stored && before != Some(tip) {
            self.show(&self.open(tip)?).await;
        }
        Ok(is_stored)
    }

    async fn show(&mut self, run: &Run) {
        let stored_as = self.host.lease.lock().await.place().name.clone();
        self.board.show_progress(self.host.desk, run, &stored_as).await;
    }

    fn open(&self, tip: Sha) -> Result<Run> {
        let Desk { mirror, outfit, .. } = self.host.desk;
        Run::open(mirror, Summary::read_sealed(mirror, tip, &outfit.state_key)?)
    }

    /// Pushes the last checkpoint and frees the lease. Returns the run as stored, if it is still ours.
    async fn store(&self, run: Run, trouble: Option<Error>) -> Result<Option<Run>> {
        let trouble = match trouble {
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
        if !lease.is_still_ours(desk).await? {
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

    async fn release(&self, tip: Sha) -> Result<Stored> {
        let (desk, mut lease) = (self.host.desk, self.host.lease.lock().await);
        for tries in 1..LAST_PUSH_TRIES {
            if let Some(stored) = desk.courtesy(lease.release(desk, tip).await) {
                return Ok(stored);
            }
            sleep(Duration::from_secs(1 << tries)).await;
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
