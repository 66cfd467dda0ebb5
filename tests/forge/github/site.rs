//! What the double remembers that belongs to no one repository.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::extract::Request;
use jiff::Timestamp;

use super::Shared;
use super::faults::{Effect, Faults};
use super::permissions::Grant;
use super::world::{REPOSITORIES, RepoName, USUAL, World, now};

pub struct Site {
    pub url: String,
    pub worlds: BTreeMap<RepoName, Shared>,
    records: Mutex<Records>,
}

#[derive(Default)]
pub struct Records {
    pub app_is_installed: bool,
    /// Oldest first.
    pub tokens: Vec<Token>,
    pub token_life: Duration,
    /// Members, by organisation and slug.
    pub teams: BTreeMap<(String, String), Vec<String>>,
    pub faults: Faults,
    /// What is added to each of the bot's requests.
    pub latency: Duration,
    /// That of `DEMO`.
    pub new_name: Option<&'static str>,
    pub requests: Vec<Logged>,
    /// Each of these fails the test when it ends.
    pub mismatches: Vec<String>,
}

pub struct Token {
    pub secret: String,
    pub grant: Grant,
    pub expires_at: Timestamp,
}

/// A request, to the API or to git, and how it was answered.
#[derive(Clone, Debug)]
pub struct Logged {
    pub method: String,
    /// From the root of the site, without the query.
    pub path: String,
    /// The two together, without any id.
    pub route: String,
    pub status: u16,
    #[allow(dead_code, reason = "the benchmarks use it")]
    pub during: Range<Instant>,
    /// Empty if the credentials were missing or bad.
    pub login: String,
}

impl Site {
    pub fn new(url: &str, storage: &Path, more: usize) -> Self {
        let world = |&repo| (repo, Arc::new(World::new(url, storage, repo).into()));
        let records = Records { token_life: Duration::from_hours(1), ..Records::default() };
        let worlds = REPOSITORIES[..USUAL + more].iter().map(world).collect();
        Self { url: url.to_owned(), worlds, records: records.into() }
    }

    /// What happens to a request of the bot's, and how much later.
    pub fn befall(&self, request: &Request) -> (Option<Effect>, Duration) {
        let mut records = self.records();
        (records.faults.meet(request), records.latency)
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }
}

impl Records {
    pub fn expire_tokens(&mut self) {
        self.tokens.iter_mut().for_each(|token| token.expires_at = now());
    }
}
