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
mod errand;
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
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::{Mutex, OnceCell};

pub use check::overview;
pub use dispatch::{Dispatcher, Ledger};
pub use door::{Door, Job, RELAY};
pub use errand::{Dispatch, Errand};
pub use host::LONGEST_WAIT;
pub use worker::Standing;

use crate::error::{Error, Result};
use crate::forge::{Account, RepoName, User};
use crate::git::{Scratch, SigningKey};
use crate::run::{RunId, Settings, StateKey};
use desk::Station;
use errand::Topic;
use look::Hinted;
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
        let (account, Errand { repo, topic, clue }) = (&self.outfit.account, errand);
        let forge = if *topic == Topic::Sweep { account.forge_to_poll(repo) } else { account.forge(repo) };
        let hinted = async {
            match *topic {
                Topic::Thread(number) | Topic::Reviewed(number) => Hinted::read(&*forge, number, clue).await,
                _ => Ok(None),
            }
        };
        let (desk, hinted) = tokio::join!(self.desk(repo, Arc::clone(&forge)), hinted);
        let desk = desk?;
        if let Some(name) = desk.repository.name.clone().filter(|name| name != repo) {
            self.forget(repo).await;
            return Ok(Attended {
                errands: vec![Errand { repo: name, ..errand.clone() }],
                ..Attended::default()
            });
        }
        let attended = match topic {
            Topic::Sweep => desk.sweep().await,
            Topic::Thread(_) => desk.look_at_thread(hinted?, clue, true).await,
            Topic::Reviewed(_) => desk.look_at_thread(hinted?, clue, false).await,
            Topic::Pipeline(name) => desk.look(Subject::Pipeline(name.clone()), None, clue).await,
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

impl Attended {
    fn look_again(&mut self, time: Timestamp) {
        self.look_again_at = Some(self.look_again_at.map_or(time, |sooner| sooner.min(time)));
    }

    /// Sets a failure aside, so that it stops nothing else.
    fn endure<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|trouble| self.troubles.push(trouble)).ok()
    }
}
