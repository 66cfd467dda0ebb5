//! The loop: begin what is ready, checkpoint what ends, ask at gates, until the run must stop.

mod begin;
mod intervene;
mod join;
mod keep;
mod lanes;
mod runnable;
mod settle;
mod source;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use join::Plan;
pub use runnable::{assign, check_runnable};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::handler::Handlers;
use super::stored::Transcript;
use super::workspace::Workspace;
use super::{Dossier, Event, Host, Run, Withheld};
use crate::agent::{Agents, Ledger};
use crate::engine::{Engine, LaneId, News, Report, Status, TrackId, time_until};
use crate::error::{Attempt, Result};
use crate::exec::Secrets;
use crate::exec::sandbox::Sandbox;
use crate::git::Repo;
use crate::pipeline::Pipeline;

const SPENDING_INTERVAL: Duration = Duration::from_secs(1);

/// Is told the latest line of output of the step that a track is running.
pub type StepListener = Arc<dyn Fn(TrackId, &str) + Send + Sync>;

/// How this worker runs nodes.
#[derive(Clone)]
pub struct Settings {
    pub agents: Agents,
    pub handlers: Handlers,
    /// Where worktrees are made.
    pub work_folder: PathBuf,
    /// Without one, nodes run as this process does.
    pub sandbox: Option<Arc<Sandbox>>,
    pub secrets: Secrets,
    pub listener: Option<StepListener>,
    /// Ends the running steps. The run stays as its last checkpoint has it, but for what they spent.
    pub stop: CancellationToken,
}

/// Carries the run on until it ends, waits, is held or is stopped. The caller holds its lock or lease.
///
/// Trouble outside the pipeline, such as a refused push, holds the run at its last checkpoint.
pub async fn drive(repo: &Repo, run: &mut Run, host: &impl Host, settings: &Settings) -> Result<()> {
    let (repo, valid) = (&repo.clone().remembering(), Arc::clone(&run.valid));
    let mut engine = run.engine(valid.pipeline())?;
    engine.resume(Timestamp::now());
    let mut driver = Driver {
        repo,
        run,
        host,
        settings,
        pipeline: valid.pipeline(),
        engine,
        jobs: JoinSet::new(),
        running: BTreeMap::new(),
        workspaces: BTreeMap::new(),
        removals: JoinSet::new(),
        hands_over: false,
        dossier: None,
        withheld: Vec::new(),
    };
    let result = match driver.go().await {
        // The stop has cut short a wait for the forge, and that is no reason to hold the run.
        Err(trouble) if trouble.may_pass() && settings.stop.is_cancelled() => Ok(()),
        result => result,
    };
    driver.jobs.shutdown().await;
    let spent_usd = driver.spent_usd();
    driver.workspaces.clear();
    driver.removals.join_all().await;
    if result.is_ok() && spent_usd <= run.saved.state.spent.usd {
        return Ok(());
    }
    // The host's own records stay, since they tell of things that it has done.
    let (saved, checkpoint) = (&run.saved, &mut run.summary.checkpoint);
    checkpoint.state = saved.state.clone();
    checkpoint.take_lanes_of(saved);
    run.count_spending(spent_usd)?;
    let Err(trouble) = result else { return run.save(repo, None) };
    run.hold(repo, settings.secrets.remove_from(trouble.in_full())).map_err(|_| trouble)
}

struct Running {
    began: Instant,
    stop: CancellationToken,
    /// An agent's accounts.
    ledger: Option<Ledger>,
    /// The merge that a fan-in's agent is shown.
    plan: Option<Plan>,
}

impl Running {
    fn usd(&self) -> f64 {
        self.ledger.as_ref().map_or(0.0, |ledger| ledger.usage().usd)
    }
}

enum Finished {
    /// The step itself has yet to run.
    SetUp(Result<Box<Workspace>>),
    Step(Box<Report>, Transcript),
    Stopped,
}

struct Driver<'a, H> {
    repo: &'a Repo,
    run: &'a mut Run,
    host: &'a H,
    settings: &'a Settings,
    pipeline: &'a Pipeline,
    engine: Engine<'a>,
    jobs: JoinSet<(TrackId, Finished)>,
    /// The attempts that have begun, and whose end the engine has not yet heard of.
    running: BTreeMap<TrackId, Running>,
    workspaces: BTreeMap<LaneId, Workspace>,
    removals: JoinSet<()>,
    /// The host has no time for a step. No further one begins, and another worker carries on.
    hands_over: bool,
    /// The source as it was last read.
    dossier: Option<Dossier>,
    /// What the guard has left out. With anything here, no further step begins.
    withheld: Vec<Withheld>,
}

impl<H: Host> Driver<'_, H> {
    async fn go(&mut self) -> Result<()> {
        let mut announced = None;
        loop {
            self.take_stock()?;
            if self.may_begin() {
                for track in self.engine.begin_ready(Timestamp::now()) {
                    self.begin(track).await?;
                }
                self.take_stock()?;
            }
            let wakes_at = self.engine.wakes_at().filter(|_| self.may_begin());
            let rests = self.engine.has_long_wait(Timestamp::now(), self.host.longest_wait());
            let is_idle = self.running.is_empty() && (wakes_at.is_none() || rests);
            if let Some(track) = self.gate_to_ask(is_idle) {
                if self.is_answered(track) || !self.engine.begin_in_place_of_waiting(Timestamp::now()) {
                    self.ask(track).await?;
                }
                continue;
            }
            if is_idle {
                if rests {
                    self.engine.rest();
                }
                return self.halt();
            }
            if let Some((node, until)) = self.engine.next_wait()
                && announced.replace(until) != Some(until)
            {
                self.host.observe(self.run, Event::Waits(node, until));
            }
            let now = Timestamp::now();
            let spending = self.running.values().any(|it| it.ledger.is_some()).then_some(SPENDING_INTERVAL);
            let times = wakes_at.into_iter().chain(self.engine.next_cycle());
            let pause = times.map(|time| time_until(time, now)).chain(spending).min();
            tokio::select! {
                biased;
                () = self.settings.stop.cancelled() => return Ok(()),
                Some(finished) = self.jobs.join_next() => {
                    let (track, finished) = finished.trying_to("run the step")?;
                    self.settle(track, finished).await?;
                }
                () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => {
                    self.engine.end_due_cycles(Timestamp::now());
                }
            }
            self.share_budget();
            self.host.note_spending(self.spent_usd());
        }
    }

    /// Acts on whatever the engine has decided since it was last asked.
    fn take_stock(&mut self) -> Result<()> {
        for news in self.engine.take_news() {
            let event = match &news {
                News::BranchBegan { fan_out, branch } => Event::BranchBegan { fan_out, branch },
                News::BranchEnded { fan_out, branch } => Event::BranchEnded { fan_out, branch },
            };
            self.host.observe(self.run, event);
        }
        let unwanted = self.running.iter().filter(|(track, _)| !self.engine.is_wanted(**track));
        unwanted.for_each(|(_, running)| running.stop.cancel());
        self.tidy_lanes()?;
        let is_too_late = |(track, _)| !self.host.has_time_for(self.engine.node(track));
        self.hands_over |= self.engine.wakes_at().is_some() && self.engine.state().ready().any(is_too_late);
        self.capture_for_next_steps()
    }

    fn may_begin(&self) -> bool {
        !self.hands_over && self.withheld.is_empty()
    }

    /// Gates are asked one at a time, since each shows its own files in the one place.
    fn gate_to_ask(&mut self, is_idle: bool) -> Option<TrackId> {
        let state = self.engine.state();
        let first = state.asking().next().filter(|_| state.status == Status::Running && self.may_begin())?;
        self.run.summary.checkpoint.state = state.clone();
        state
            .asking()
            .map(|(track, _)| track)
            .find(|track| self.is_answered(*track))
            .or(is_idle.then_some(first.0))
    }

    fn is_answered(&self, track: TrackId) -> bool {
        self.run.question(self.pipeline, track).is_some_and(|it| self.host.answers_at_once(self.run, &it))
    }

    /// What the running steps have spent, of which the engine has yet to hear.
    fn usd_in_flight(&self) -> f64 {
        self.running.values().map(Running::usd).sum()
    }

    fn spent_usd(&self) -> f64 {
        self.engine.state().spent.usd + self.usd_in_flight()
    }

    /// Agents that work at once spend from one cap, so each may spend only what the others have left.
    fn share_budget(&self) {
        let left = self.engine.money_left() - self.usd_in_flight();
        for running in self.running.values() {
            running.ledger.iter().for_each(|ledger| ledger.lower_budget(running.usd() + left));
        }
    }
}

#[cfg(test)]
mod tests;
