//! A caller's handler: what it reports, and how its errors, panics and delays become a step's.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::task::JoinError;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use crate::engine::{self, Trouble};
use crate::exec::Ending;
use crate::pipeline::Outcome;
use crate::run::handler::{Handler, Step};
use crate::text::one_line;

/// How long a handler that ran out of time has to come to its next `await`.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_NOTES: usize = 300;

/// Any error of a handler's. It fails the step, and its text says why.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What a handler says when its step ends.
#[derive(Clone, Debug)]
#[must_use]
pub struct Report {
    stated: engine::Report,
    output: String,
}

impl Report {
    /// A report of this outcome.
    pub fn new(outcome: Outcome) -> Self {
        let mut stated = engine::Report::default();
        stated.verdict.outcome = match outcome {
            Outcome::Custom(word) => Outcome::from_word(&one_line(&word, 60)),
            known => known,
        };
        Self { stated, output: String::new() }
    }

    /// The step did what it is for.
    pub fn success() -> Self {
        Self::new(Outcome::Success)
    }

    /// It did not, for this reason.
    pub fn fail(why: impl Into<String>) -> Self {
        Self::new(Outcome::Fail).notes(why)
    }

    /// Sets a key of the context. An object is stored as its leaves, under dotted keys.
    pub fn set(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        self.stated.updates.set(key, value);
        self
    }

    /// Prefers the edge with this label.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.stated.verdict.preferred_label = label.into();
        self
    }

    /// Suggests the edge to this node, after any that was suggested before.
    pub fn suggest(mut self, node: impl Into<String>) -> Self {
        self.stated.verdict.suggested_next_ids.push(node.into());
        self
    }

    /// Says in a line what happened.
    pub fn notes(mut self, notes: impl Into<String>) -> Self {
        self.stated.notes = notes.into();
        self
    }

    /// What the step has to say at length. It is stored, shown by `attractor logs`, and told to later agents.
    pub fn output(mut self, output: impl Into<String>) -> Self {
        self.output = output.into();
        self
    }

    /// What the step spent, which counts against the run's budget.
    pub fn cost_usd(mut self, usd: f64) -> Self {
        self.stated.cost_usd = usd.max(0.0);
        self
    }
}

pub(super) type Function = Arc<dyn Fn(Step) -> BoxFuture<'static, Result<Report, Failure>> + Send + Sync>;

/// The function runs on the caller's runtime, whose clients and timers it may rely on.
pub(super) fn hosted(function: Function, runtime: Handle, secrets: crate::exec::Secrets) -> Handler {
    Arc::new(move |step, deadline| {
        let (function, secrets) = (Arc::clone(&function), secrets.clone());
        let task = AbortOnDropHandle::new(runtime.spawn(async move { function(step).await }));
        supervise(task, deadline)
            .map(move |Report { mut stated, output }| {
                // Before the cut, which could leave the start of a secret.
                stated.notes = one_line(&secrets.remove_from(stated.notes), LONGEST_NOTES);
                (stated, output)
            })
            .boxed()
    })
}

async fn supervise(mut task: AbortOnDropHandle<Result<Report, Failure>>, deadline: Instant) -> Report {
    let broken = |why: String, trouble| Report {
        stated: engine::Report { trouble, ..engine::Report::broken(why) },
        output: String::new(),
    };
    match timeout_at(deadline, &mut task).await {
        Ok(Ok(Ok(report))) => report,
        Ok(Ok(Err(failure))) => broken(with_causes(&*failure), None),
        Ok(Err(lost)) if lost.is_cancelled() => {
            broken("the program ended during its handler".into(), Some(Trouble::NeedsPerson))
        }
        Ok(Err(panic)) => broken(format!("its handler {}", panicked(panic)), None),
        Err(_) => {
            task.abort();
            // One that goes on could still write to the worktree, under the steps that follow.
            match timeout(GRACE, task).await {
                Ok(_) => broken(Ending::TimedOut.to_string(), None),
                Err(_) => broken(
                    format!("{}, and its handler blocks and cannot be stopped", Ending::TimedOut),
                    Some(Trouble::NeedsPerson),
                ),
            }
        }
    }
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

/// The word "panicked", with the panic's message if it has one.
pub(super) fn panicked(task: JoinError) -> String {
    let payload = task.try_into_panic().ok();
    let message = payload.as_ref().and_then(|payload| {
        payload
            .downcast_ref::<&str>()
            .copied()
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
    });
    message.map_or_else(|| "panicked".into(), |message| format!("panicked: {message}"))
}
