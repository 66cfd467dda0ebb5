//! A run that this process has locked, and carrying it on.

use tokio_util::sync::CancellationToken;

use super::host::LocalHost;
use super::{Attendant, RunLock, Runs};
use crate::agent::Agents;
use crate::engine::{Answer, Status};
use crate::error::{Error, Result};
use crate::exec::Secrets;
use crate::git::{Scratch, Sha, branch_name};
use crate::run::{Origin, Run, Settings, drive};

pub struct Claim {
    pub run: Run,
    lock: RunLock,
    /// For the gate that the run waits at, and for no later one.
    pub(super) answer: Option<Answer>,
    /// The full name of the branch to fast-forward on success.
    pub(super) apply_to: Option<String>,
}

/// A run that has ended, waits, is held or was stopped, and whose lock is free again.
pub struct Stopped {
    pub run: Run,
    pub is_applied: bool,
}

impl Runs {
    /// Nodes run as the user does, with the user's agents.
    pub fn settings(&self, agent_command: Option<String>, stop: CancellationToken) -> Settings {
        Settings {
            agents: Agents::of_user(agent_command),
            handlers: Default::default(),
            work_folder: self.work_folder.clone(),
            sandbox: None,
            secrets: Secrets::with_environment([]),
            listener: None,
            stop,
        }
    }

    pub(super) fn claim(&self, run: Run, lock: RunLock) -> Result<Claim> {
        self.adopt(&run)?;
        Scratch::sweep(&self.work_folder);
        let apply_to = match &run.manifest.origin {
            Origin::Terminal { apply_to, .. } if !run.state().status.is_final() => apply_to.clone(),
            _ => None,
        };
        Ok(Claim { run, lock, answer: None, apply_to })
    }

    /// Drives the run for as long as it can go, or until another process asks to cancel it.
    pub async fn carry_on(
        &self,
        Claim { mut run, lock, answer, apply_to }: Claim,
        attendant: &impl Attendant,
        settings: &Settings,
    ) -> Result<Stopped> {
        let host = LocalHost::new(self, attendant, answer);
        let listening = async {
            lock.until_asked_to_cancel().await;
            settings.stop.cancel();
            std::future::pending().await
        };
        tokio::select! {
            driven = drive(&self.repo, &mut run, &host, settings) => driven,
            never = listening => never,
        }?;
        if lock.is_asked_to_cancel() && !run.state().status.is_final() {
            self.record_cancellation(&mut run)?;
        }
        host.sync(&run)?;
        drop(lock);

        let mut is_applied = false;
        if let (Some(branch), Status::Succeeded) = (apply_to, run.state().status) {
            is_applied = self.apply(&run, &branch).await.inspect_err(|why| self.warn(why)).unwrap_or(false);
        }
        Ok(Stopped { run, is_applied })
    }

    /// Makes the run safe from a power cut, which comes before anyone is told where it stands.
    /// `synced` is an earlier checkpoint that is safe already.
    pub(super) fn sync(&self, run: &Run, synced: Option<Sha>) -> Result<()> {
        let known = Vec::from_iter(synced.into_iter().chain([run.manifest.base]));
        let refs = Vec::from_iter(run.result_ref().into_iter().chain([run.manifest.run.run_ref()]));
        self.repo.sync(run.tip, &known, &refs)
    }

    pub(super) fn branch_to_apply_to(&self) -> Result<String> {
        let branch = self.repo.current_branch()?.filter(|_| self.repo.root().is_some());
        branch.ok_or_else(|| {
            Error::new("`--apply` needs a branch to be checked out").hint("switch to one, or leave it out")
        })
    }

    /// Whether there was a result to apply.
    async fn apply(&self, run: &Run, branch: &str) -> Result<bool> {
        let Some(result) = run.checkpoint.published else { return Ok(false) };
        let applied = if self.repo.current_branch()?.is_some_and(|current| current == branch) {
            self.repo.fast_forward(result).await
        } else {
            Err(Error::new(format!("{} is no longer checked out", branch_name(branch).unwrap_or(branch))))
        };
        let hint =
            format!("take it when you are ready, with `git merge {}`", run.manifest.run.result_branch());
        applied.map(|()| true).map_err(|why| why.about("the result was not applied").hint(hint))
    }
}
