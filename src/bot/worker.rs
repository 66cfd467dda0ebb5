//! What a worker is given and what it leaves, and the one worker that a run has in this process.

mod shift;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::board::Board;
use super::decide::Verdict;
use super::desk::Desk;
use super::lease::Lease;
use super::{Bot, Errand};
use crate::engine::Status;
use crate::error::Result;
use crate::git::Sha;
use crate::run::{Reason, Run, RunId};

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

impl Task {
    /// Whether it takes a place under the repository's caps.
    pub fn is_work(&self) -> bool {
        !matches!(self, Self::Hold(_) | Self::Cancel(_))
    }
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
        let station = Arc::clone(&assignment.desk.station);
        let _known = station.working_on(&key.1);
        let result = shift::serve(assignment, shift.stop.clone()).instrument(span).await;
        working.decrement(1);
        self.shifts.lock().await.retain(|_, other| other.ended != shift.ended);
        result
    }
}
