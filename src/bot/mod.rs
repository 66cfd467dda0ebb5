//! The host for a forge. It reads what is there, decides what is owed in pure functions, and acts.
//!
//! A door, the server or a job of GitHub Actions, turns each hint into an `Errand` for the `Dispatcher`.

mod board;
mod catalog;
mod check;
mod command;
mod commons;
mod decide;
mod desk;
mod dibs;
mod dispatch;
mod door;
mod host;
mod inert;
mod lease;
mod look;
mod marker;
mod remote;
mod say;
#[cfg(test)]
mod simulation;
mod stock;
mod subject;
mod summon;
mod sweep;
mod worker;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::{Mutex, OnceCell};

pub use check::overview;
pub use dispatch::{Dispatcher, Ledger};
pub use door::{Door, Job, RELAY};
pub use host::LONGEST_WAIT;
pub use worker::Standing;

use crate::engine::Inputs;
use crate::error::{Error, Result};
use crate::forge::webhook::Hint;
use crate::forge::{Account, RepoName, User};
use crate::git::{Scratch, SigningKey};
use crate::run::{RunId, Settings, StateKey};
use desk::Station;
use subject::Subject;
use worker::Assignment;

/// What the operator gives the bot.
pub struct Outfit {
    pub account: Account,
    pub door: Door,
    /// Where mirrors are kept. They are only a cache.
    pub mirrors: PathBuf,
    pub settings: Settings,
    pub state_key: StateKey,
    pub signing_key: Option<SigningKey>,
}

pub struct Bot {
    outfit: Arc<Outfit>,
    me: OnceCell<User>,
    stations: Mutex<HashMap<RepoName, Arc<Station>>>,
    /// The runs that this process has, so that a cancel need not wait for a look at the lease.
    shifts: Mutex<HashMap<(RepoName, RunId), worker::Shift>>,
}

/// Something to look at. Looking twice does no harm, so a lost, late or repeated event changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Errand {
    pub repo: RepoName,
    topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Topic {
    Sweep,
    /// A pull request or an issue.
    Thread(u64),
    /// A pull request that has been reviewed. That can answer a run, but starts none.
    Reviewed(u64),
    Pipeline(String),
    Dispatch(Box<Dispatch>),
}

/// A workflow run's request for a run that has no source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dispatch {
    /// The workflow run's.
    pub id: u64,
    pub actor: String,
    pub actor_id: i64,
    /// With one pipeline, no name is needed.
    pub pipeline: Option<String>,
    pub goal: Option<String>,
    pub inputs: Inputs,
}

#[derive(Default)]
pub struct Attended {
    /// Runs whose leases this process now holds.
    pub assignments: Vec<Assignment>,
    /// What else needs a look now.
    pub errands: Vec<Errand>,
    /// When something falls due that no event will announce: a deadline, a slot or the end of a lease.
    pub look_again_at: Option<Timestamp>,
    /// What could not be done this time. The rest was done all the same.
    pub troubles: Vec<Error>,
    /// There is work for a job that is not equipped yet. These harnesses may be asked for; `auto` means any.
    pub needs: Option<BTreeSet<String>>,
    /// The run that a dispatch has started before.
    pub found: Option<Standing>,
    /// Another worker has changed what this look had counted on, so it must be repeated.
    is_overtaken: bool,
    /// Why a dispatch starts nothing.
    pub refusal: Option<Error>,
}

impl Bot {
    pub fn new(outfit: Outfit) -> Self {
        Scratch::sweep(&outfit.settings.work_folder);
        Self {
            outfit: Arc::new(outfit),
            me: OnceCell::new(),
            stations: Mutex::default(),
            shifts: Mutex::default(),
        }
    }

    /// Asked on first use, so that the bot can start while the forge is down.
    pub async fn me(&self) -> Result<&User> {
        let me = self.me.get_or_try_init(|| self.outfit.account.identity()).await;
        let hint = match self.outfit.door {
            Door::Server => "check the token or the App's id and key, `--forge` and `--forge-url`",
            Door::Job(_) => "check the input `token`, or `app-id` and `app-key`",
        };
        me.map_err(|error| error.hint(hint))
    }

    pub fn login(&self) -> Option<&str> {
        self.me.get().map(|me| me.login.as_str())
    }

    /// Does what is owed. Calls for one repository must not overlap.
    async fn attend(&self, errand: &Errand) -> Result<Attended> {
        let forge = self.outfit.account.forge(&errand.repo);
        let thread = async {
            match errand.topic {
                Topic::Thread(number) => look::thread(&*forge, number, false).await,
                Topic::Reviewed(number) => look::thread(&*forge, number, true).await,
                _ => Ok(None),
            }
        };
        let (desk, thread) = tokio::join!(self.desk(&errand.repo, Arc::clone(&forge)), thread);
        let desk = desk?;
        if let Some(name) = desk.repository.name.clone().filter(|name| *name != errand.repo) {
            self.forget(&errand.repo).await;
            return Ok(Attended {
                errands: vec![Errand { repo: name, ..errand.clone() }],
                ..Attended::default()
            });
        }
        let attended = match &errand.topic {
            Topic::Sweep => desk.sweep().await,
            Topic::Thread(_) => desk.look_at_thread(thread?, true).await,
            Topic::Reviewed(_) => desk.look_at_thread(thread?, false).await,
            Topic::Pipeline(name) => desk.look(Subject::Pipeline(name.clone()), None).await,
            Topic::Dispatch(dispatch) => desk.look_at_dispatch(dispatch).await,
        };
        if !attended.as_ref().is_ok_and(|attended| attended.troubles.is_empty()) {
            desk.station.checkup.doubt();
        }
        let mut attended = attended?;
        attended.errands.extend(attended.is_overtaken.then(|| errand.clone()));
        Ok(attended)
    }

    /// An error as it may be logged.
    pub fn describe(&self, trouble: &Error) -> String {
        crate::text::one_line(&self.outfit.settings.secrets.remove_from(trouble.in_full()), 1000)
    }
}

impl Errand {
    pub fn sweep(repo: RepoName) -> Self {
        Self { repo, topic: Topic::Sweep }
    }

    /// `subject` is what the bot passes as `at` when it starts the worker workflow.
    pub fn at(repo: RepoName, subject: &str) -> Option<Self> {
        Some(Self { repo, topic: Topic::from(&Subject::named(subject)?) })
    }

    pub fn review(repo: RepoName, pull: u64) -> Self {
        Self { repo, topic: Topic::Reviewed(pull) }
    }

    pub fn dispatch(repo: RepoName, dispatch: Dispatch) -> Self {
        Self { repo, topic: Topic::Dispatch(dispatch.into()) }
    }
}

impl From<Hint> for Errand {
    fn from(Hint { repo, thread }: Hint) -> Self {
        Self { repo, topic: thread.map_or(Topic::Sweep, Topic::Thread) }
    }
}

impl From<&Subject> for Topic {
    fn from(subject: &Subject) -> Self {
        match subject {
            Subject::Pull(number) | Subject::Issue(number) => Self::Thread(*number),
            Subject::Pipeline(name) => Self::Pipeline(name.clone()),
        }
    }
}

impl fmt::Display for Errand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.topic {
            Topic::Sweep => self.repo.fmt(f),
            Topic::Thread(number) | Topic::Reviewed(number) => write!(f, "{}#{number}", self.repo),
            Topic::Pipeline(name) => write!(f, "{}:{name}", self.repo),
            Topic::Dispatch(dispatch) => write!(f, "{}, workflow run {}", self.repo, dispatch.id),
        }
    }
}

impl Attended {
    fn look_again(&mut self, time: Timestamp) {
        self.look_again_at = Some(self.look_again_at.map_or(time, |sooner| sooner.min(time)));
    }

    /// Sets a failure aside, so that it stops nothing else.
    fn endure<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|trouble| self.troubles.push(trouble)).ok()
    }
}
