//! The way to one forge, shared by all credentials: it obeys rate limits and replaces refused tokens.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::StatusCode;
use tokio::sync::Mutex;

use super::cache::Cache;
use super::failure::Failure;
use super::http::{Http, Reply, Request};
use super::patience::Tries;
use super::policy::{self, Verdict};
use crate::error::{Error, Result};
use crate::text::elapsed;

/// For what every sweep asks again. It grows with the repositories.
const POLLED_BYTES: usize = 8 << 20;
/// For the rest, which is asked again only while its thread is busy. A run that waits needs none of it.
const PASSING_BYTES: usize = 2 << 20;
/// Enough for a request to arrive.
const REQUEST_LIFE: Duration = Duration::from_mins(1);
/// GitHub may refuse a new token until all of its servers have heard of it.
const TO_LEARN_A_TOKEN: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Pass {
    pub token: String,
    /// All the tokens of one installation share a rate limit.
    pub installation: Option<u64>,
}

/// Where tokens come from.
#[async_trait]
pub trait Issuer: Send + Sync {
    /// A token that lasts for `life` at least.
    async fn pass(&self, life: Duration) -> Result<Pass>;
    /// Stops giving out this token, and says whether there can be another.
    async fn withdraw(&self, refused: &Pass) -> bool;
}

/// A token that never changes.
#[async_trait]
impl Issuer for Pass {
    async fn pass(&self, _: Duration) -> Result<Pass> {
        Ok(self.clone())
    }

    async fn withdraw(&self, _: &Pass) -> bool {
        false
    }
}

pub struct Connection {
    http: Http,
    pub paging: Paging,
    polled: Mutex<Cache>,
    passing: Mutex<Cache>,
    silences: Mutex<HashMap<Allowance, Silence>>,
}

/// How to ask for the largest page.
#[derive(Clone, Copy)]
pub struct Paging {
    pub parameter: &'static str,
    pub size: usize,
}

/// What one rate limit covers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Allowance {
    installation: Option<u64>,
    is_graphql: bool,
}

struct Silence {
    until: Instant,
    strikes: u32,
}

pub enum Outcome {
    Known(Reply),
    /// The forge may or may not have acted.
    Unknown(Error),
}

impl Connection {
    pub fn new(api_url: &str, paging: Paging) -> Result<Self> {
        let [polled, passing] = [POLLED_BYTES, PASSING_BYTES].map(|bytes| Mutex::new(Cache::new(bytes)));
        Ok(Self { http: Http::new(api_url)?, paging, polled, passing, silences: Mutex::default() })
    }

    pub fn cache(&self, is_polled: bool) -> &Mutex<Cache> {
        if is_polled { &self.polled } else { &self.passing }
    }

    /// Repeats only a request that the forge turned away, so it is safe for any method.
    pub async fn exchange(&self, request: &Request<'_>, issuer: &dyn Issuer) -> Result<Outcome> {
        let (mut limits, mut refusals) = (Tries::begin(), 0);
        loop {
            let pass = issuer.pass(REQUEST_LIFE).await?;
            let allowance = Allowance { installation: pass.installation, is_graphql: request.is_graphql() };
            if let Some(wait) = self.silence_left(allowance).await {
                limits.after(limited(request, wait)).await?;
                continue;
            }
            let reply = match self.http.send(request, &pass.token).await {
                Ok(reply) => reply,
                Err(error) => return Ok(Outcome::Unknown(error)),
            };
            let verdict = policy::judge(request, &reply);
            self.heed(allowance, &reply, verdict).await;
            let is_minted_in_vain = reply.status == StatusCode::UNAUTHORIZED && pass.installation.is_some();
            match verdict {
                Verdict::Limited => {}
                Verdict::Unauthorised if refusals == 0 && issuer.withdraw(&pass).await => refusals += 1,
                Verdict::Unauthorised if is_minted_in_vain && refusals == 1 => {
                    tokio::time::sleep(TO_LEARN_A_TOKEN).await;
                    refusals += 1;
                }
                // An App that had lost its access would have been given no token.
                Verdict::Unauthorised if is_minted_in_vain => {
                    return Ok(Outcome::Unknown(unanswered(request, &reply)));
                }
                Verdict::Unknown => return Ok(Outcome::Unknown(unanswered(request, &reply))),
                Verdict::Final | Verdict::Unauthorised => return Ok(Outcome::Known(reply)),
            }
        }
    }

    async fn silence_left(&self, allowance: Allowance) -> Option<Duration> {
        self.silences.lock().await.get(&allowance)?.until.checked_duration_since(Instant::now())
    }

    async fn heed(&self, allowance: Allowance, reply: &Reply, verdict: Verdict) {
        let (mut silences, now) = (self.silences.lock().await, Instant::now());
        let last = silences.get(&allowance);
        // A request that was already under way neither ends a silence nor counts as pressing on.
        if last.is_some_and(|last| last.until > now) {
            return;
        }
        let strikes = last.map_or(0, |last| last.strikes);
        match policy::silence(reply, verdict, strikes) {
            Some(wait) => {
                tracing::warn!("the forge wants no requests for {}", elapsed(wait));
                silences.insert(allowance, Silence { until: now + wait, strikes: strikes + 1 })
            }
            None => silences.remove(&allowance),
        };
    }
}

fn limited(request: &Request<'_>, wait: Duration) -> Error {
    Error::new(format!("the forge's rate limit holds back {request}"))
        .hint(format!("try again in {}", elapsed(wait)))
        .passing_in(wait)
}

fn unanswered(request: &Request<'_>, reply: &Reply) -> Error {
    let error = if reply.status.is_success() {
        Error::new(format!("the forge's reply to {request} is not JSON"))
            .hint("check the forge's address, and any proxy in front of it")
    } else {
        Failure::of(request, reply).into()
    };
    error.passing_in(policy::named_wait(reply).unwrap_or_default())
}
