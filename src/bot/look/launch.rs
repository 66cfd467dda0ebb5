//! Giving a run to a worker: within the repository's caps, with somewhere to publish, and under its lease.

use jiff::{SignedDuration, Timestamp};

use super::Look;
use crate::bot::Topic;
use crate::bot::decide::{Shortage, Usage};
use crate::bot::lease::{Admission, Claimed, Lease, Place, Stored};
use crate::bot::marker::Marker;
use crate::bot::say::{self, Remark};
use crate::bot::worker::{Assignment, Task};
use crate::config::RunRefs;
use crate::error::{Error, Result};
use crate::forge::BranchRules;
use crate::pipeline::{Kind, Pipeline};
use crate::run::{Run, RunId};

impl Look<'_> {
    /// Claims a new run, or queues it. A remark says why it will never start; an error may pass.
    pub(super) async fn launch(&mut self, run: Run) -> Result<Option<Remark>> {
        if self.scene.is_outdated(Timestamp::now()) {
            self.attended.is_overtaken = true;
            return Ok(None);
        }
        let id = run.manifest.run.clone();
        let (counted, obstacle) = tokio::join!(self.count(), self.obstacle_to_publishing(&run));
        self.ahead.usage = Some(counted?);
        match self.shortage(true, calls_agents(run.pipeline())).await? {
            // The place that is missing may be the one that another worker has just given to this very run.
            Some(_) if !self.desk.list_refs(&[id.run_ref(), id.hidden_ref()]).await?.is_empty() => {
                return Ok(None);
            }
            Some(shortage @ Shortage::AtOnce(_)) => {
                return self.queue(&id, self.scene.subject.thread(), shortage).await.map(|()| None);
            }
            Some(shortage) => return Ok(Some(Remark::Short(shortage))),
            None => {}
        }
        if let Some(obstacle) = obstacle? {
            return Ok(Some(obstacle.into()));
        }
        let is_hidden = self.scene.config.run_refs == RunRefs::Hidden
            || self.scene.source_pull().is_some_and(|pull| pull.is_from_fork);
        let name = if is_hidden { id.hidden_ref() } else { id.run_ref() };
        let place = Place { name, tip: None, lease: self.refs.get(&id.lease_ref()).copied() };
        Ok(self.claim(run, place, 1, Task::Drive).await?.map(Remark::from))
    }

    /// A run that will commit needs one branch that takes its commits.
    async fn obstacle_to_publishing(&self, run: &Run) -> Result<Option<Error>> {
        let branches = self.branches_for(&run.manifest.run);
        if branches.is_empty() || !commits(run.pipeline()) {
            return Ok(None);
        }
        let mut rules = BranchRules::default();
        for branch in &branches {
            rules = match &self.ahead.rules {
                Some((of, rules)) if of == branch => *rules,
                _ => self.desk.forge.rules(branch).await?,
            };
            if !rules.refuses_pushes && (!rules.needs_signatures || self.desk.can_sign()) {
                return Ok(None);
            }
        }
        Ok(Some(if rules.refuses_pushes {
            Error::new("the branch rules leave nowhere to put its commits")
                .hint("let the bot push to `attractor/review/**`")
        } else {
            Error::new("the branch rules need signed commits, and the bot cannot sign")
                .hint("start the server with `--signing-key`, or as a GitHub App")
        }))
    }

    /// Where a new run's commits could go, the best first. A fork's go to no branch.
    pub(super) fn branches_for(&self, run: &RunId) -> Vec<String> {
        match self.scene.source_pull() {
            Some(pull) if pull.is_from_fork => Vec::new(),
            pull => pull.map(|pull| pull.branch.clone()).into_iter().chain([run.review_branch()]).collect(),
        }
    }

    /// The repository's cap that leaves no room for one more run to work.
    pub(super) async fn shortage(&mut self, is_new: bool, calls_agents: bool) -> Result<Option<Shortage>> {
        let (usage, _) = *self.ahead.usage.insert(self.count().await?);
        Ok(usage.against(&self.scene.config, is_new, calls_agents))
    }

    pub(super) async fn count(&self) -> Result<(Usage, Admission)> {
        match self.ahead.usage {
            Some(counted) => Ok(counted),
            None => Ok((self.desk.usage(Timestamp::now()).await?, Admission::among(&self.refs))),
        }
    }

    /// Leaves what is owed for a later look, and says so once.
    pub(super) async fn queue(&mut self, run: &RunId, thread: Option<u64>, shortage: Shortage) -> Result<()> {
        let pause = if matches!(shortage, Shortage::AtOnce(_)) { 10 } else { 600 };
        self.attended.look_again(self.scene.now + SignedDuration::from_secs(pause));
        let marker = Marker::Queued(run.clone());
        if let Some(thread) = thread.filter(|_| !self.scene.has_said(&marker)) {
            self.say_once(thread, &marker, &say::queued(run, shortage)).await?;
        }
        Ok(())
    }

    /// Takes the run's lease, unless another worker gets there first. Returns the forge's refusal, if any.
    pub(super) async fn claim(
        &mut self,
        run: Run,
        place: Place,
        attempt: u32,
        task: Task,
    ) -> Result<Option<Error>> {
        let is_work = task.is_work();
        if is_work && !self.works_here() {
            return self.leave(&run, place.tip).await;
        }
        let (id, is_new) = (run.manifest.run.clone(), place.tip.is_none());
        let mut lease = Lease::unclaimed(&run, place, self.scene.config.lease, attempt);
        let (usage, admission) =
            self.ahead.usage.as_mut().filter(|_| is_work).map(|(it, last)| (it, last)).unzip();
        match lease.claim(self.desk, run.tip, admission).await? {
            Claimed::Tried(Stored::Done) => {}
            Claimed::Overtaken => {
                (self.ahead.usage, self.attended.is_overtaken) = (None, true);
                return Ok(None);
            }
            // Whoever won may do something else, or die. The next look will tell.
            Claimed::Tried(Stored::Lost) => {
                self.attended.look_again(Timestamp::now() + SignedDuration::from_secs(1));
                return Ok(None);
            }
            Claimed::Tried(Stored::Refused(why)) => return Ok(Some(say::cannot_store(&why))),
        }
        if let Some(usage) = usage {
            usage.working += 1;
            usage.started += u32::from(is_new);
        }
        let (errand, board) = (self.desk.errand(Topic::from(&self.scene.subject)), self.board(&id));
        self.attended.assignments.push(Assignment {
            errand,
            desk: self.desk.clone(),
            run,
            lease,
            task,
            board,
            branch: self.scene.branch.clone(),
        });
        Ok(None)
    }
}

pub(super) fn calls_agents(pipeline: &Pipeline) -> bool {
    pipeline.nodes.iter().any(|node| node.agent().is_some())
}

pub(super) fn commits(pipeline: &Pipeline) -> bool {
    pipeline.nodes.iter().any(|node| matches!(node.kind, Kind::Commit(_)))
}
