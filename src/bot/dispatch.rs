//! Turns errands into work: one look at a time for each repository, and a thread for each run.

mod lanes;
mod retry;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::{Assignment, Attended, Bot, Errand, Standing};
use crate::error::{Attempt, Error, Result};
use crate::forge::RepoName;
use lanes::Lanes;
use retry::Streak;

/// Then a later round lists the repositories that this one has not come to.
const TO_LIST_REPOSITORIES: Duration = Duration::from_mins(5);
/// Unoptimised, a look uses two thirds of the usual 2 MiB. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;

type Turn = tokio::sync::Mutex<()>;

pub struct Dispatcher {
    pub bot: Bot,
    stop: CancellationToken,
    tasks: TaskTracker,
    lanes: Lanes,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    turns: HashMap<RepoName, Weak<Turn>>,
    /// Errands whose look has not begun. That look will see whatever a repeat would.
    queued: HashSet<Errand>,
    /// Each errand's next look. Every look works this out afresh, so one alarm is enough.
    alarms: HashMap<Errand, Alarm>,
    ledger: Ledger,
}

/// What a job has to show at its end. A server has only its log.
#[derive(Default)]
pub struct Ledger {
    /// Each as it was left, the latest last.
    pub runs: Vec<Standing>,
    /// As in `Attended`.
    pub needs: Option<BTreeSet<String>>,
    pub refusals: Vec<Error>,
    /// Those of a look have its errand, and go once a later look does better.
    pub troubles: Vec<(Option<Errand>, Error)>,
}

impl Ledger {
    fn note(&mut self, standing: Standing) {
        self.runs.retain(|earlier| earlier.run != standing.run);
        self.runs.push(standing);
    }
}

struct Alarm {
    sleeper: tokio::task::AbortHandle,
    streak: Streak,
    /// The look was refused outright, as at a repository that is deleted. Asking sooner would waste rate limit.
    is_refused: bool,
}

impl Dispatcher {
    pub fn new(bot: Bot, stop: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            bot,
            stop,
            tasks: TaskTracker::new(),
            lanes: Lanes::default(),
            book: Mutex::default(),
        })
    }

    /// Waits until no look and no run is under way.
    pub async fn finish(&self) -> Ledger {
        self.tasks.close();
        self.tasks.wait().await;
        std::mem::take(&mut self.book().ledger)
    }

    /// Sweeps `named`, and every other repository that the bot knows of, now and after each `interval`.
    pub async fn keep_sweeping(self: Arc<Self>, named: Vec<RepoName>, interval: Duration) {
        let sweep = |repo| {
            let errand = Errand::sweep(repo);
            if !self.book().alarms.get(&errand).is_some_and(|alarm| alarm.is_refused) {
                self.notify(errand);
            }
        };
        let round = async |()| {
            named.iter().cloned().for_each(sweep);
            let listing = tokio::time::timeout(TO_LIST_REPOSITORIES, self.bot.known_repositories(&sweep));
            if let Err(trouble) = listing.await.trying_to("list the repositories").flatten() {
                tracing::error!("{}", self.bot.describe(&trouble));
            }
        };
        // Rounds overlap, so that one installation which never answers delays no other.
        let later = stream::repeat(interval).then(tokio::time::sleep);
        stream::iter([()]).chain(later).for_each_concurrent(None, round).await;
    }

    pub fn notify(self: &Arc<Self>, errand: Errand) {
        let mut book = self.book();
        if !book.queued.insert(errand.clone()) {
            return;
        }
        let turn = book.turns.get(&errand.repo).and_then(Weak::upgrade).unwrap_or_default();
        book.turns.insert(errand.repo.clone(), Arc::downgrade(&turn));
        let this = Arc::clone(self);
        self.tasks.spawn(async move {
            let _turn = turn.lock().await;
            let has_failed = this.book().alarms.get(&errand).is_some_and(|alarm| alarm.streak.failures > 0);
            let look = async {
                this.book().queued.remove(&errand);
                if !this.stop.is_cancelled() {
                    let span = tracing::info_span!("look", at = %errand);
                    this.look(errand).instrument(span).await;
                }
            };
            this.lanes.admit(has_failed, look).await;
        });
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, entry: impl FnOnce(&mut Ledger)) {
        if self.bot.outfit.door.job().is_some() {
            entry(&mut self.book().ledger);
        }
    }

    async fn look(self: &Arc<Self>, errand: Errand) {
        let looked_at = errand.clone();
        let attended = self.on_own_thread(async move |bot| bot.attend(&looked_at).await).await;
        let is_refused = attended.as_ref().is_err_and(|trouble| !trouble.may_pass());
        let Attended { assignments, errands, look_again_at, troubles, needs, found, refusal, .. } =
            attended.unwrap_or_else(|trouble| Attended { troubles: vec![trouble], ..Attended::default() });
        troubles.iter().for_each(|trouble| tracing::error!("{}", self.bot.describe(trouble)));
        let result = if troubles.is_empty() { "done" } else { "failed" };
        metrics::counter!("attractor_looks_total", "result" => result).increment(1);
        self.set_alarm(errand.clone(), look_again_at, &troubles, is_refused);
        self.record(|ledger| {
            ledger.troubles.retain(|(of, _)| of.as_ref() != Some(&errand));
            ledger.troubles.extend(troubles.into_iter().map(|trouble| (Some(errand.clone()), trouble)));
            ledger.refusals.extend(refusal);
            found.into_iter().for_each(|standing| ledger.note(standing));
            needs.into_iter().for_each(|needs| ledger.needs.get_or_insert_default().extend(needs));
        });
        assignments.into_iter().for_each(|assignment| self.assign(assignment));
        errands.into_iter().for_each(|errand| self.notify(errand));
    }

    fn assign(self: &Arc<Self>, assignment: Assignment) {
        let (this, errand) = (Arc::clone(self), assignment.errand.clone());
        self.tasks.spawn(async move {
            match this.lanes.start(this.on_own_thread(async move |bot| bot.work(assignment).await)).await {
                Ok(left) => this.record(|ledger| left.into_iter().for_each(|standing| ledger.note(standing))),
                Err(trouble) => {
                    tracing::error!(at = %errand, "{}", this.bot.describe(&trouble));
                    this.record(|ledger| ledger.troubles.push((None, trouble)));
                }
            }
            // An answer may have come while the run was still ours.
            this.notify(errand);
        });
    }

    fn set_alarm(
        self: &Arc<Self>,
        errand: Errand,
        wanted: Option<Timestamp>,
        troubles: &[Error],
        is_refused: bool,
    ) {
        let mut book = self.book();
        let earlier = book.alarms.remove(&errand).inspect(|alarm| alarm.sleeper.abort());
        let mut streak = earlier.map(|alarm| alarm.streak).unwrap_or_default();
        // A job holds its runner for no deadline, slot or lease: those are for a later job's sweep.
        let is_job = self.bot.outfit.door.job().is_some();
        let wanted = wanted.filter(|_| !is_job).map(|time| crate::engine::time_until(time, Timestamp::now()));
        let Some(pause) = wanted.into_iter().chain(streak.count(troubles, is_job)).min() else { return };
        let (this, due) = (Arc::clone(self), errand.clone());
        let sleeper = self.tasks.spawn(async move {
            if this.stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
                this.notify(due);
            }
        });
        book.alarms.insert(errand, Alarm { sleeper: sleeper.abort_handle(), streak, is_refused });
    }

    /// Git blocks, so the bot's work must stay off the threads that answer requests. It stays out of the
    /// runtime's pool for blocking work too, which long runs would fill and which they themselves need.
    async fn on_own_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl AsyncFnOnce(&Bot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (this, runtime, span) = (Arc::clone(self), Handle::current(), tracing::Span::current());
        let (sender, result) = oneshot::channel();
        let thread = move || sender.send(runtime.block_on(work(&this.bot).instrument(span))).is_ok();
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(thread).trying_to("start a thread")?;
        result.await.trying_to("finish the work")?
    }
}
