//! A run in flight, and where one stands.
//!
//! Git's work blocks, so each run has a thread and a runtime of its own. The thread is one of the
//! caller's blocking pool, so that the program does not end before the run's processes have.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::attend::Caller;
use super::{Error, Event, Question, Runner, handler};
use crate::engine::Status;
use crate::error::{self, Attempt};
use crate::local::{Claim, Runs};
use crate::run::{Run, Settings};

/// A run that this process is carrying on, and the [`Stream`] of its events.
///
/// It goes on whether or not the events are read. Dropping this stops it, as [`stop`](Self::stop) does.
#[derive(Debug)]
#[must_use = "dropping it stops the run"]
pub struct Running {
    id: String,
    events: mpsc::UnboundedReceiver<Event>,
    thread: JoinHandle<error::Result<Summary>>,
    stop: DropGuard,
}

/// Where a run stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The run's id, which the command line knows it by too.
    pub run: String,
    /// Whether it has ended, and how.
    pub status: Status,
    /// Why, unless it is running or simply succeeded.
    pub reason: Option<String>,
    /// The nodes that finished, in order. Retries count once; branches and children are left out.
    pub path: Vec<String>,
    /// The inputs and what the steps have set, under flat keys.
    pub context: BTreeMap<String, serde_json::Value>,
    /// The gate that it waits at. Those of other branches are asked in turn.
    pub question: Option<Question>,
    /// All that it has spent.
    pub cost_usd: f64,
    /// The full name of the branch that holds its checkpoints.
    pub run_ref: String,
    /// The full name of the branch that holds its commits, if it has published any.
    pub result_ref: Option<String>,
}

impl Summary {
    pub(super) fn of(runs: &Runs, run: &Run) -> Self {
        let (status, reason) = runs.standing(run);
        let open = run.open_question().filter(|_| status == Status::Waiting);
        Self {
            run: run.manifest.run.to_string(),
            status,
            reason,
            path: run.path().map(Into::into).collect(),
            context: run.state().main().context.clone().into(),
            question: open.map(|question| Question::of(&runs.repo, run, &question)),
            cost_usd: run.state().spent.usd,
            run_ref: runs.ref_of(run),
            result_ref: run.result_ref(),
        }
    }
}

impl Running {
    /// Returns once `claim` has either stored and locked a run, or refused.
    pub(super) async fn begin(
        runner: Runner,
        claim: impl FnOnce(&Runs, &Settings) -> error::Result<Claim> + Send + 'static,
    ) -> Result<Self, Error> {
        let ((sender, events), (named, name)) = (mpsc::unbounded_channel(), oneshot::channel());
        let (runtime, stop) = (Handle::current(), CancellationToken::new());
        let guard = stop.clone().drop_guard();
        let thread = tokio::task::spawn_blocking(move || {
            let warnings = sender.clone();
            let runs = runner.runs(move |doubt| drop(warnings.send(Event::Warning(doubt.in_full()))))?;
            let mut settings = runs.settings(runner.agent_command, stop.clone());
            for (name, function) in runner.handlers {
                let hosted = handler::hosted(function, runtime.clone(), settings.secrets.clone());
                settings.handlers.0.insert(name, hosted);
            }
            let claim = claim(&runs, &settings)?;
            let _ = named.send(claim.run.manifest.run.to_string());
            let caller = Caller {
                runs: &runs,
                events: sender,
                interviewer: runner.interviewer,
                runtime,
                stop,
                tip: Cell::new(None),
                was_misunderstood: Cell::new(false),
            };
            let own_runtime = Builder::new_current_thread().enable_all().build().trying_to("start")?;
            own_runtime.block_on(carry_on(claim, &caller, &settings))
        });
        match name.await {
            Ok(id) => Ok(Self { id, events, thread, stop: guard }),
            Err(_) => {
                Err(joined(thread).await.err().unwrap_or_else(|| error::Error::new("no run began").into()))
            }
        }
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The next event, or `None` once the run has stopped.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Ends the steps in flight, as Ctrl-C does. The run stays at its last checkpoint, to be resumed.
    ///
    /// [`Runner::cancel`] ends a run for good.
    pub fn stop(&self) {
        self.stop.token().cancel();
    }

    /// Waits until the run ends, waits at a gate, is held or is stopped.
    pub async fn finish(self) -> Result<Summary, Error> {
        let Self { events, thread, stop: _stop, .. } = self;
        drop(events);
        joined(thread).await
    }
}

impl Stream for Running {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(context)
    }
}

async fn carry_on(claim: Claim, caller: &Caller<'_>, settings: &Settings) -> error::Result<Summary> {
    caller.tell(Event::RunBegan { run: claim.run.manifest.run.to_string() });
    caller.tell_of_checkpoint(&claim.run);
    let run = caller.runs.carry_on(claim, caller, settings).await?.run;
    caller.tell_of_checkpoint(&run);
    let summary = Summary::of(caller.runs, &run);
    caller.tell(Event::RunStopped { status: summary.status, reason: summary.reason.clone() });
    Ok(summary)
}

pub(super) async fn joined<T>(thread: JoinHandle<error::Result<T>>) -> Result<T, Error> {
    Ok(thread.await.trying_to("finish the run's work")??)
}
