//! A repository's git side. An exchange that fails in a way that may pass is made again.

use std::time::Duration;

use super::desk::{Desk, Refs};
use crate::error::{Attempt, Error, Result};
use crate::forge::Tries;
use crate::git::{Pushed, Remote, Repo, Scratch, Sha, Update, branch_ref};
use crate::run::Run;

/// Trouble with the API is not git's, so git waits no longer for it than this.
const TO_ASK_THE_API: Duration = Duration::from_secs(5);

pub struct Glance {
    pub refs: Refs,
    /// Its mirror has the commits that the refs point to, and perhaps no others.
    pub desk: Desk,
    _folder: Option<Scratch>,
}

impl Desk {
    /// Fetches the refs that match, and returns them as the forge has them now.
    pub async fn fetch(&self, mut patterns: Vec<String>) -> Result<Refs> {
        patterns.sort();
        patterns.dedup();
        self.exchange_aside(move |mirror, remote| mirror.fetch(remote, &patterns)).await
    }

    /// The same, for whoever reads only the commits that the refs point to. A job starts with no mirror and may
    /// find nothing to do, so it leaves their history on the forge.
    pub async fn glance(&self, patterns: Vec<String>) -> Result<Glance> {
        if self.outfit.door.job().is_none() || !self.mirror.refs("refs/")?.is_empty() {
            return Ok(Glance { refs: self.fetch(patterns).await?, desk: self.clone(), _folder: None });
        }
        let folder = Scratch::new(&self.outfit.settings.work_folder, "glance")?;
        let mirror = Repo::mirror(&folder.path().join("tips.git"), self.repository.uses_sha256)?;
        let desk = Self { mirror, ..self.clone() };
        let refs = desk.exchange_aside(move |mirror, remote| mirror.fetch_tips(remote, &patterns)).await?;
        Ok(Glance { refs, desk, _folder: Some(folder) })
    }

    /// The same refs, with nothing fetched.
    pub async fn list_refs(&self, patterns: &[String]) -> Result<Refs> {
        let patterns = patterns.to_vec();
        self.exchange_aside(move |mirror, remote| mirror.remote_refs(remote, &patterns)).await
    }

    pub async fn fetch_commit(&self, commit: Sha) -> Result<()> {
        self.exchange_aside(move |mirror, remote| mirror.fetch_commit(remote, commit)).await
    }

    pub async fn fetch_branch(&self, branch: &str) -> Result<Option<Sha>> {
        Ok(self.fetch(vec![branch_ref(branch)]).await?.remove(&branch_ref(branch)))
    }

    pub async fn branch_tip(&self, branch: &str) -> Result<Option<Sha>> {
        Ok(self.list_refs(&[branch_ref(branch)]).await?.remove(&branch_ref(branch)))
    }

    /// A worktree cannot reach the forge, so it needs these before it is made.
    pub async fn fetch_lfs(&self, run: &Run) -> Result<()> {
        self.exchange(async |remote| self.mirror.fetch_lfs(&remote, run.checkpoint.work.files).await).await
    }

    /// Each update names the value that it replaces, so a push that is repeated cannot land twice. If its
    /// first reply was lost, the second may be a refusal.
    pub async fn push(&self, updates: &[Update]) -> Result<Pushed> {
        self.exchange(async |remote| {
            metrics::counter!("attractor_pushes_total").increment(1);
            let pushed = self.mirror.push(&remote, updates).await?;
            // Git takes a proxy's web page for a repository that has no refs.
            if pushed.is_stale() && self.are_unmoved(updates).await? {
                return Err(Error::new(format!("{} did not show git its refs", remote.url)).passing());
            }
            Ok(pushed)
        })
        .await
    }

    async fn are_unmoved(&self, updates: &[Update]) -> Result<bool> {
        let names: Vec<_> = updates.iter().map(|update| update.name.clone()).collect();
        let refs = self.list_refs(&names).await?;
        Ok(updates.iter().all(|update| refs.get(&update.name).copied() == update.from))
    }

    /// Asks the API for the repository, which replaces a revoked token and finds a new name, as git cannot.
    /// It fails only if the repository is gone, or is closed to the bot.
    pub async fn regain_access(&self) -> Result<()> {
        match tokio::time::timeout(TO_ASK_THE_API, self.forge.repository()).await {
            Ok(Err(trouble)) if !trouble.may_pass() => Err(trouble),
            _ => Ok(()),
        }
    }

    async fn exchange<T>(&self, talk: impl AsyncFn(Remote) -> Result<T>) -> Result<T> {
        let mut tries = Tries::begin();
        loop {
            match talk(self.forge.git_access().await?).await {
                Ok(answer) => return Ok(answer),
                Err(trouble) => tries.after(trouble).await?,
            }
            self.regain_access().await?;
        }
    }

    /// On a thread of its own, since gix blocks, and the caller may have a lease to keep meanwhile.
    async fn exchange_aside<T: Send + 'static>(
        &self,
        talk: impl FnOnce(&Repo, &Remote) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.exchange(async |remote| {
            let (mirror, talk) = (self.mirror.clone(), talk.clone());
            tokio::task::spawn_blocking(move || talk(&mirror, &remote))
                .await
                .trying_to("talk to the forge")?
        })
        .await
    }
}
