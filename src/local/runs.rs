//! The runs in the user's repository: finding one, and knowing whether a process has it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::lock::RunLock;
use super::{disk, trust};
use crate::engine::Status;
use crate::error::{Error, Result};
use crate::git::{Identity, Repo, Sha, branch_ref};
use crate::run::{Origin, Run, RunId, StateKey, Summary};
use crate::text::quoted;

pub const KEY_VARIABLE: &str = "ATTRACTOR_STATE_KEY";

pub struct Runs {
    pub repo: Repo,
    /// Outside the repository, so that a tool that looks upward for its project finds none of the user's.
    pub work_folder: PathBuf,
    on_warning: Box<dyn Fn(&Error)>,
}

impl Runs {
    /// Those of the repository that `folder` is in.
    pub fn around(folder: &Path, on_warning: impl Fn(&Error) + 'static) -> Result<Self> {
        let work_folder = disk::cache_folder().join("work");
        Ok(Self { repo: Repo::discover(folder)?, work_folder, on_warning: Box::new(on_warning) })
    }

    pub(super) fn warn(&self, doubt: &Error) {
        (self.on_warning)(doubt);
    }

    pub fn state_key() -> Result<Option<StateKey>> {
        let secret = std::env::var(KEY_VARIABLE).ok().filter(|secret| !secret.is_empty());
        secret.map(|secret| StateKey::new(&secret).map_err(|error| error.about(KEY_VARIABLE))).transpose()
    }

    /// Who is at the terminal.
    pub fn user(&self) -> String {
        let author = self.repo.configured_authorship().author;
        let login = std::env::var("USER").ok().filter(|login| !login.is_empty() && author == Identity::bot());
        login.unwrap_or(author.name)
    }

    /// Each run's latest checkpoint, on its own branch or on a fetched copy that is further on.
    fn tips(&self) -> Result<BTreeMap<RunId, Sha>> {
        let mut tips = BTreeMap::new();
        let refs = |prefix| self.repo.refs(prefix).map(IntoIterator::into_iter);
        for (name, tip) in
            refs(RunId::BRANCH_PREFIX)?.chain(refs(RunId::HIDDEN_PREFIX)?).chain(refs("refs/remotes/")?)
        {
            let id =
                name.split_once("/attractor/run/").and_then(|(_, id)| RunId::try_from(id.to_owned()).ok());
            let Some(known) = id.map(|id| tips.entry(id).or_insert(tip)) else { continue };
            if self.repo.contains(tip, *known)? {
                *known = tip;
            }
        }
        Ok(tips)
    }

    /// Every run that can be read, newest first.
    pub fn all(&self) -> Result<Vec<Summary>> {
        let read = self.tips()?.into_iter().map(|(id, tip)| self.read(&id, tip));
        let mut runs: Vec<_> = read.filter_map(|run| run.inspect_err(|why| self.warn(why)).ok()).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.manifest.started_at));
        Ok(runs)
    }

    /// The newest runs, as the state key shows them.
    pub fn latest(&self, count: usize) -> Result<Vec<Summary>> {
        Ok(self.all()?.into_iter().take(count).map(|run| self.unseal(run)).collect())
    }

    fn read(&self, id: &RunId, tip: Sha) -> Result<Summary> {
        let summary = Summary::read(&self.repo, tip).map_err(|error| error.about(format!("run {id}")))?;
        if summary.manifest.run != *id {
            let stored = &summary.manifest.run;
            return Err(Error::new(format!("the branch of run {id} holds run {stored}"))
                .hint(format!("rename it to attractor/run/{stored}")));
        }
        Ok(summary)
    }

    /// The run with this id, branch or unique start of an id; with none, the newest.
    pub fn find(&self, name: Option<&str>) -> Result<Summary> {
        let Some(name) = name else {
            let none =
                || Error::new("there are no runs here").hint("start one with `attractor run PIPELINE`");
            return self.all()?.into_iter().next().ok_or_else(none);
        };
        let wanted = name.trim().rsplit("attractor/run/").next().unwrap_or(name).to_lowercase();
        let mut matches: Vec<_> =
            self.tips()?.into_iter().filter(|(id, _)| id.as_str().starts_with(&wanted)).collect();
        // An exact id sorts before every longer one.
        if matches.first().is_some_and(|(id, _)| id.as_str() == wanted) {
            matches.truncate(1);
        }
        match &matches[..] {
            [(id, tip)] if !wanted.is_empty() => self.read(id, *tip),
            [(first, _), (second, _), ..] => {
                Err(Error::new(format!("several runs start with {}", quoted(name)))
                    .hint(format!("give more of the id, as in {first} or {second}")))
            }
            _ => Err(Error::new(format!("there is no run {}", quoted(name)))
                .hint("`attractor status` lists the runs here; for one from elsewhere, `git fetch` first")),
        }
    }

    pub fn open(&self, name: Option<&str>) -> Result<Run> {
        Run::open(&self.repo, self.unseal(self.find(name)?))
    }

    /// A sealed run as the state key shows it. With no key, or after a warning with a wrong one, as it was.
    fn unseal(&self, run: Summary) -> Summary {
        if !run.has_unchecked_seal() {
            return run;
        }
        let read = |key: StateKey| Summary::read_sealed(&self.repo, run.tip, &key);
        let unsealed = Self::state_key().and_then(|key| key.map(read).transpose());
        let unsealed = unsealed.map_err(|error| error.about(format!("run {}", run.manifest.run)));
        unsealed.inspect_err(|why| self.warn(why)).ok().flatten().unwrap_or(run)
    }

    /// Refuses a run of which only the outline could be read.
    pub fn check_readable(run: &Summary) -> Result<()> {
        if run.is_outline() {
            let id = &run.manifest.run;
            return Err(Error::new(format!("the prompts, replies and context of run {id} are encrypted"))
                .hint(format!("set {KEY_VARIABLE} to the bot's key")));
        }
        Ok(())
    }

    /// An id that no run here has, with its lock.
    pub(super) fn claim_new_id(&self, pipeline: &str) -> Result<(RunId, RunLock)> {
        self.check_branch_names()?;
        let mut id = RunId::random(pipeline);
        while !trust::looks_random(&id) || self.repo.tip(&id.run_ref())?.is_some() {
            id = RunId::random(pipeline);
        }
        self.lock(&id).map(|lock| (id, lock))
    }

    /// Git cannot keep a branch `a` beside a branch `a/b`.
    fn check_branch_names(&self) -> Result<()> {
        for name in ["attractor", "attractor/run", "attractor/result"] {
            if self.repo.tip(&branch_ref(name))?.is_some() {
                return Err(Error::new(format!(
                    "the branch `{name}` is in the way: runs are stored in branches under `{name}/`"
                ))
                .hint(format!("rename it with `git branch -m {name} NEW-NAME`")));
            }
        }
        Ok(())
    }

    /// Readies the branch of a locked run for more checkpoints.
    pub(super) fn adopt(&self, run: &Run) -> Result<()> {
        let id = &run.manifest.run;
        if self.repo.is_checked_out(&id.run_ref())? {
            return Err(Error::new(format!("the branch of run {id} is checked out, and this would move it"))
                .hint("switch to another branch first"));
        }
        run.adopt(&self.repo)
    }

    /// The full name of the ref that has the run's checkpoints.
    pub fn ref_of(&self, run: &Summary) -> String {
        let hidden = run.manifest.run.hidden_ref();
        let is_hidden = self.repo.tip(&hidden).is_ok_and(|tip| tip == Some(run.tip));
        if is_hidden { hidden } else { run.manifest.run.run_ref() }
    }

    pub fn lock_path(&self, id: &RunId) -> PathBuf {
        self.repo.own_folder().join(format!("{id}.lock"))
    }

    pub(super) fn lock(&self, id: &RunId) -> Result<RunLock> {
        RunLock::try_take(&self.lock_path(id))?.ok_or_else(|| {
            Error::new(format!("run {id} is already running in another process")).hint(format!(
                "wait for it, stop it there with Ctrl-C, or end it with `attractor cancel {id}`"
            ))
        })
    }

    /// A run's status and the reason for it. One that says it is running, with no process, was cut off.
    pub fn standing(&self, run: &Summary) -> (Status, Option<String>) {
        let (state, is_local) = (run.state(), matches!(run.manifest.origin, Origin::Terminal { .. }));
        match state.status {
            status if !is_local || status.is_final() => (status, state.reason.clone()),
            _ if RunLock::is_held(&self.lock_path(&run.manifest.run)) => (Status::Running, None),
            Status::Running => {
                (Status::Held, Some(format!("it was interrupted at {}", quoted(&state.current().node))))
            }
            status => (status, state.reason.clone()),
        }
    }
}
