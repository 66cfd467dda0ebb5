//! A forge as a run's host: gates become reviews, and results become pushes or pull requests.

mod approvals;
mod dossier;
mod gate;
mod offer;
mod probe;
mod protected;
mod publish;
mod report;
mod sign;

use std::cell::Cell;
use std::time::Duration;

use tokio::sync::Mutex;

pub use protected::protected_paths;

use super::desk::Desk;
use super::inert;
use super::lease::{Lease, Stored};
use crate::engine::Answer;
use crate::error::{Error, Result};
use crate::forge::Patience;
use crate::git::{Authorship, Sha, Update};
use crate::pipeline::Node;
use crate::run::{
    Asked, Commission, Dossier, Event, Host, Person, PullFacts, Question, Reply, Restrictions, Run, Source,
    ThreadFacts, Writeup,
};

/// Steps can do without a part of the dossier, and one may be broken for good.
const TO_READ_A_PART: Duration = Duration::from_mins(5);
/// For any longer, the worker leaves the run, and a later look finds it due.
pub const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct ForgeHost<'a> {
    pub desk: &'a Desk,
    commission: Commission,
    pub lease: Mutex<Lease>,
    /// The latest checkpoint, for the background push.
    pub tip: Cell<Sha>,
    /// With the steps in flight, for the lease.
    pub spent_usd: Cell<f64>,
    /// For the gate that the run waits at, and for no later one.
    answer: Cell<Option<Answer>>,
    steps_in_flight: Cell<usize>,
}

impl<'a> ForgeHost<'a> {
    pub fn new(desk: &'a Desk, run: &Run, lease: Lease, branch: String) -> Result<Self> {
        let commission = run.manifest.origin.commission().map(|given| Commission { branch, ..given.clone() });
        Ok(Self {
            desk,
            commission: commission.ok_or_else(|| Error::new("the run was started in a terminal"))?,
            lease: Mutex::new(lease),
            tip: Cell::new(run.tip),
            spent_usd: Cell::new(run.state().spent.usd),
            answer: Cell::new(None),
            steps_in_flight: Cell::new(0),
        })
    }

    /// Whether the end of the job has cut a step off.
    pub fn has_outlasted_its_job(&self) -> bool {
        self.steps_in_flight.get() > 0
            && self.desk.outfit.door.job().is_some_and(|job| job.time_left().is_zero())
    }

    /// Stores the run and moves a ref, all or nothing. Returns the forge's refusal, if any.
    async fn push(&self, run: &mut Run, update: Update) -> Result<Option<String>> {
        let mut lease = self.lease.lock().await;
        run.store(&self.desk.mirror)?;
        let stored = lease.renew(self.desk, run.tip, &[update]).await?;
        if stored == Stored::Done {
            self.tip.set(run.tip);
        }
        refusal(stored)
    }

    /// The end of a commit message, which names the requester.
    fn credit(&self) -> String {
        let trailer = |Person { login, email }: &Person| format!("\nCo-authored-by: {login} <{email}>\n");
        self.commission.requester.as_ref().map(trailer).unwrap_or_default()
    }

    /// The head of the pull request that the run is for, if its branch is in this repository.
    async fn fetch_source_branch(&self) -> Result<Option<Sha>> {
        match self.commission.source {
            Source::Pull(_) => self.desk.fetch_branch(&self.commission.branch).await,
            _ => Ok(None),
        }
    }

    /// Whether the pull request or issue that the run is for is still open. One with neither always is.
    async fn is_source_open(&self) -> Result<bool> {
        let Some(number) = self.commission.source.thread() else { return Ok(true) };
        Ok(self.desk.forge.issue(number).await?.is_some_and(|issue| issue.is_open))
    }
}

fn refusal(stored: Stored) -> Result<Option<String>> {
    match stored {
        Stored::Done => Ok(None),
        Stored::Refused(why) => Ok(Some(why)),
        Stored::Lost => Err(lost()),
    }
}

fn lost() -> Error {
    Error::new("another worker has taken the run")
}

impl Host for ForgeHost<'_> {
    fn observe(&self, run: &Run, event: Event<'_>) {
        self.tip.set(run.tip);
        match event {
            Event::Began(..) => self.steps_in_flight.update(|steps| steps + 1),
            Event::Finished(_) => self.steps_in_flight.update(|steps| steps.saturating_sub(1)),
            _ => {}
        }
        if let (Event::Began(node, _), Some(job)) = (event, self.desk.outfit.door.job()) {
            job.begin(node);
        }
        if let Event::Finished(step) = event {
            metrics::counter!("attractor_steps_total").increment(1);
            tracing::info!(node = ?step.attempt.node, outcome = ?step.outcome().as_str(), millis = step.millis, "step");
        }
    }

    async fn ask(&self, run: &mut Run, question: &Question<'_>) -> Result<Reply> {
        let is_this_visit = |asked: &Asked| asked.node == question.gate.id && asked.visit == question.visit;
        if run.checkpoint.asked.as_ref().is_some_and(is_this_visit) {
            return Ok(self.answer.take().map_or(Reply::Later, Reply::Answer));
        }
        if !self.is_source_open().await? {
            return Ok(Reply::Cancel("its pull request or issue was closed".into()));
        }
        run.summary.checkpoint.asked = Some(self.open_gate(run, question).await?);
        Ok(Reply::Later)
    }

    async fn publish(&self, run: &mut Run, head: Sha) -> Result<()> {
        if run.checkpoint.published == Some(head) {
            return Ok(());
        }
        let (approved, is_open, tip) =
            tokio::join!(self.check_approvals(run), self.is_source_open(), self.fetch_source_branch());
        approved?;
        if !is_open? {
            return Err(Error::new("its pull request or issue is closed, so nothing was published")
                .hint("reopen it, then resume"));
        }
        let delivery = self.deliver(run, tip?).await?;
        let checkpoint = &mut run.summary.checkpoint;
        (checkpoint.published, checkpoint.delivery) = (Some(checkpoint.work.head), Some(delivery));
        checkpoint.approvals.clear();
        Ok(())
    }

    fn note_spending(&self, usd: f64) {
        self.spent_usd.set(usd);
    }

    async fn dossier(&self, run: &Run) -> Option<Dossier> {
        Some(Patience::lasting(TO_READ_A_PART).during(self.gather(run)).await)
    }

    async fn pull_facts(&self, run: &Run) -> Result<PullFacts> {
        self.probe_pull(run).await
    }

    async fn thread_facts(&self, run: &Run) -> Result<ThreadFacts> {
        self.probe_threads(run).await
    }

    fn longest_wait(&self) -> Duration {
        LONGEST_WAIT
    }

    async fn report(&self, run: &Run, step: &Node, writeup: &Writeup) -> Result<String> {
        self.post_report(run, step, writeup).await
    }

    fn has_time_for(&self, node: &Node) -> bool {
        self.desk.outfit.door.job().is_none_or(|job| job.admits(node))
    }

    fn authorship(&self) -> Authorship {
        Authorship::of(self.desk.identity())
    }

    fn commit_message(&self, _: &Run, written: String) -> String {
        inert::commit_message(&written) + &self.credit()
    }

    fn restrictions(&self) -> Restrictions {
        let forge = &self.desk.forge;
        Restrictions { largest_file: forge.largest_file(), workflow_folders: forge.workflow_folders() }
    }
}
