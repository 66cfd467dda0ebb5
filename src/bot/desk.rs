//! One repository as the bot works on it: the forge's side, and the mirror on this machine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::catalog::Catalog;
use super::dibs::Caller;
use super::marker::Marker;
use super::summon::Calls;
use super::sweep::Memory;
use super::{Bot, Errand, Outfit, Topic};
use crate::error::{Error, Result};
use crate::forge::{Forge, RepoName, Repository, User};
use crate::git::{Checkup, Identity, Repo, Sha, branch_ref};
use crate::run::RunId;
use crate::text::{one_line, quoted};

/// GitHub advises at most six pushes a minute to a repository.
const PUSH_INTERVAL: Duration = Duration::from_secs(10);

pub type Refs = BTreeMap<String, Sha>;

/// What this process keeps of a repository between looks. All of it may be lost.
#[derive(Default)]
pub struct Station {
    catalog: Mutex<Option<Arc<Catalog>>>,
    last_push_turn: Mutex<Option<Instant>>,
    pub checkup: Checkup,
    pub memory: Mutex<Memory>,
    /// Two runs that fail together must not each open one.
    pub opening_issue: Mutex<()>,
    pub caller: Caller,
    pub calls: Mutex<Calls>,
    working: std::sync::Mutex<Vec<Weak<RunId>>>,
}

impl Station {
    /// Notes that a worker in this process has the run, for as long as the result is kept.
    pub fn working_on(&self, run: &RunId) -> Arc<RunId> {
        let (mut working, run) = (self.working(), Arc::new(run.clone()));
        working.retain(|other| other.strong_count() > 0);
        working.push(Arc::downgrade(&run));
        run
    }

    pub fn is_working_on(&self, run: &RunId) -> bool {
        self.working().iter().filter_map(Weak::upgrade).any(|other| *other == *run)
    }

    fn working(&self) -> MutexGuard<'_, Vec<Weak<RunId>>> {
        self.working.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub struct Desk {
    pub me: User,
    pub name: RepoName,
    pub forge: Arc<dyn Forge>,
    pub repository: Repository,
    pub mirror: Repo,
    pub outfit: Arc<Outfit>,
    pub station: Arc<Station>,
    /// All that its look has read is at least this new.
    pub began: Timestamp,
}

impl Bot {
    pub(super) async fn desk(&self, name: &RepoName, forge: Arc<dyn Forge>) -> Result<Desk> {
        let (began, me) = (Timestamp::now(), self.me().await?.clone());
        let repository = forge.repository().await?;
        let station = Arc::clone(self.stations.lock().await.entry(name.clone()).or_default());
        Ok(Desk {
            mirror: station.checkup.open(&self.mirror_of(name), repository.uses_sha256)?,
            station,
            outfit: Arc::clone(&self.outfit),
            name: name.clone(),
            me,
            forge,
            repository,
            began,
        })
    }

    fn mirror_of(&self, name: &RepoName) -> PathBuf {
        self.outfit.mirrors.join(format!("{name}.git"))
    }

    /// Drops the mirror of a repository that now has another name, once no run needs it.
    pub(super) async fn forget(&self, old_name: &RepoName) {
        if self.shifts.lock().await.keys().all(|(repo, _)| repo != old_name) {
            self.stations.lock().await.remove(old_name);
            // Whatever is left is swept, and so comes here again.
            let _ = std::fs::remove_dir_all(self.mirror_of(old_name));
        }
    }

    /// Names the repositories that an App is installed on, or else those that the bot has worked on before.
    pub async fn known_repositories(&self, found: &(dyn Fn(RepoName) + Sync)) -> Result<()> {
        if self.me().await?.is_bot {
            return self.outfit.account.installed_on(found).await;
        }
        let entries = |folder| std::fs::read_dir(folder).into_iter().flatten().flatten();
        let mirrors = entries(self.outfit.mirrors.clone()).flat_map(|owner| entries(owner.path()));
        let name = |mirror: std::fs::DirEntry| {
            RepoName::parse(
                mirror.path().strip_prefix(&self.outfit.mirrors).ok()?.to_str()?.strip_suffix(".git")?,
            )
        };
        mirrors.filter_map(name).for_each(found);
        Ok(())
    }
}

impl Desk {
    pub fn errand(&self, topic: Topic) -> Errand {
        Errand::new(self.name.clone(), topic)
    }

    pub fn default_ref(&self) -> String {
        branch_ref(&self.repository.default_branch)
    }

    pub fn identity(&self) -> Identity {
        Identity { name: self.me.login.clone(), email: self.me.email.clone() }
    }

    pub fn can_sign(&self) -> bool {
        self.outfit.signing_key.is_some() || self.forge.signs_commits()
    }

    /// Books the repository's next free moment for a push that can wait.
    pub async fn book_push(&self, own_last: Instant) -> Instant {
        let mut last = self.station.last_push_turn.lock().await;
        let turn = last.map_or(own_last, |last| last.max(own_last)) + PUSH_INTERVAL;
        *last.insert(turn)
    }

    /// The settings and pipelines of the default branch, which must be among `refs`.
    pub async fn catalog(&self, refs: &Refs) -> Result<Arc<Catalog>> {
        let missing =
            || Error::new(format!("there is no branch {}", quoted(&self.repository.default_branch)));
        let tip = *refs.get(&self.default_ref()).ok_or_else(missing)?;
        let mut kept = self.station.catalog.lock().await;
        Ok(Arc::clone(match &mut *kept {
            Some(catalog) if catalog.commit == tip => catalog,
            stale => stale.insert(Arc::new(Catalog::at(&self.mirror, tip)?)),
        }))
    }

    /// Posts a comment, or puts it in place of an earlier one. Returns its id.
    pub async fn say(&self, thread: u64, replacing: Option<u64>, marker: &Marker, text: &str) -> Result<u64> {
        let body = marker.on(&self.without_secrets(text));
        match replacing {
            Some(comment) => self.forge.edit_comment(comment, &body).await.map(|()| comment),
            None => self.forge.comment(thread, &body).await,
        }
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.outfit.settings.secrets.remove_from(text)
    }

    /// For what is only a courtesy, such as a reaction: its failure is logged and changes nothing.
    pub fn courtesy<T>(&self, result: Result<T>) -> Option<T> {
        let log =
            |error: &Error| tracing::warn!("{}", one_line(&self.without_secrets(&error.in_full()), 1000));
        result.inspect_err(log).ok()
    }
}
