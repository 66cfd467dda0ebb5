//! Fetching from a forge.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use gix::progress::Discard;
use gix::protocol::transport::client::blocking_io::http;
use gix::remote::Direction;
use gix::remote::fetch::{RefMap, Shallow, Status, Tags};
use rustls::ClientConfig;
use rustls_platform_verifier::BuilderVerifierExt;

use super::scratch::Lock;
use super::{Repo, Sha};
use crate::error::{Attempt, Error, Result};

/// How long a forge may send nothing. While it builds a pack, it sends keep-alives.
pub(super) const SILENCE: Duration = Duration::from_mins(1);

/// gix makes a new client for each exchange, which would read all of the system's certificates again.
static TLS: LazyLock<Option<ClientConfig>> = LazyLock::new(|| {
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().ok()?;
    Some(config.with_platform_verifier().ok()?.with_no_client_auth())
});

/// A repository on a forge. The token is never written to disk or put in an argument.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    pub token: String,
}

impl Remote {
    pub(super) fn authorization(&self) -> String {
        format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{}", self.token)))
    }

    fn transport(&self, silence: Duration) -> http::Options {
        let client = http::reqwest::Options {
            configure_client: Some(Box::new(move |client| {
                // It bounds each read, not the whole transfer.
                let client = client.timeout(silence);
                Ok(match TLS.clone() {
                    Some(tls) => client.tls_backend_preconfigured(tls),
                    None => client,
                })
            })),
            configure_request: None,
        };
        http::Options {
            extra_headers: vec![self.authorization()],
            backend: Some(Arc::new(Mutex::new(client))),
            ..Default::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Errand {
    List,
    Fetch,
    FetchTips,
}

impl Repo {
    /// Fetches the refs that match `patterns`, forgets those that the remote has lost, and returns
    /// those that it has now. A pattern is a full name with at most one `*`.
    pub fn fetch(&self, remote: &Remote, patterns: &[String]) -> Result<BTreeMap<String, Sha>> {
        let _turn = Lock::wait_for(&self.packs_lock())?;
        let found = (self.talk_to(remote, &refspecs(patterns), Errand::Fetch, SILENCE))
            .trying_to(format!("fetch {}", remote.url))
            .map_err(Error::passing)?;
        let current: BTreeMap<_, _> = found.iter().map(|(name, id)| (tracking(name), id)).collect();
        for pattern in patterns.iter().map(|pattern| tracking(pattern)) {
            let prefix = pattern.split('*').next().unwrap_or_default();
            for name in self.refs(prefix)?.into_keys() {
                if matches(&pattern, &name) && !current.contains_key(&name) {
                    self.delete_ref(&name)?;
                }
            }
        }
        Ok(found)
    }

    /// Fetches a commit by its id, unless it is here. No ref points to it afterwards.
    pub fn fetch_commit(&self, remote: &Remote, commit: Sha) -> Result<()> {
        if self.gix.has_object(commit.0) {
            return Ok(());
        }
        let _turn = Lock::wait_for(&self.packs_lock())?;
        self.talk_to(remote, &[commit.to_string()], Errand::Fetch, SILENCE)
            .trying_to(format!("fetch {} from {}", commit.short(), remote.url))
            .map_err(Error::passing)?;
        if !self.gix.has_object(commit.0) {
            return Err(Error::new(format!("{} did not send the commit {}", remote.url, commit.short())));
        }
        Ok(())
    }

    /// Fetches the commits that the refs point to, and none of their history. It is for a new, short-lived mirror.
    pub fn fetch_tips(&self, remote: &Remote, patterns: &[String]) -> Result<BTreeMap<String, Sha>> {
        self.talk_to(remote, &refspecs(patterns), Errand::FetchTips, SILENCE)
            .trying_to(format!("fetch {}", remote.url))
            .map_err(Error::passing)
    }

    /// The refs that `fetch` would return, with nothing fetched.
    pub fn remote_refs(&self, remote: &Remote, patterns: &[String]) -> Result<BTreeMap<String, Sha>> {
        self.talk_to(remote, &refspecs(patterns), Errand::List, SILENCE)
            .trying_to(format!("list the refs of {}", remote.url))
            .map_err(Error::passing)
    }

    fn talk_to(
        &self,
        remote: &Remote,
        refspecs: &[String],
        errand: Errand,
        silence: Duration,
    ) -> gix::Result<BTreeMap<String, Sha>> {
        if refspecs.is_empty() {
            return Ok(BTreeMap::new());
        }
        // While it negotiates, gix looks for no new packs, so it needs a handle that knows today's.
        let fresh = gix::open_opts(self.gix.git_dir(), self.gix.open_options().clone_without_trust())?;
        let origin = (fresh.remote_at(remote.url.as_str())?.with_fetch_tags(Tags::None))
            .with_refspecs(refspecs.iter().map(String::as_str), Direction::Fetch)?;
        let connection = origin
            .connect(Direction::Fetch)?
            .with_transport_options(Box::new(remote.transport(silence)))
            // If the token is refused, no credential helper or prompt may offer another.
            .with_credentials(|_| Ok(None));
        // Packed, since a stale loose ref `a` would block a new `a/b` before it could be pruned.
        let fetch = connection.prepare_fetch(Discard, Default::default())?.with_write_packed_refs_only(true);
        let fetch = match errand {
            Errand::FetchTips => fetch.with_shallow(Shallow::DepthAtRemote(NonZero::<u32>::MIN)),
            Errand::List | Errand::Fetch => fetch,
        };
        let found = named(fetch.ref_map());
        if errand != Errand::List
            && !fetch.ref_map().mappings.is_empty()
            && let Status::Change { write_pack_bundle, .. } =
                fetch.receive(Discard, &AtomicBool::new(false))?.status
            && let Some(keep) = write_pack_bundle.keep_path
        {
            // gix leaves this if no ref moved. At worst, the pack is never merged with others.
            let _ = std::fs::remove_file(keep);
        }
        Ok(found)
    }
}

fn named(listed: &RefMap) -> BTreeMap<String, Sha> {
    let found = listed.mappings.iter().filter_map(|mapping| {
        Some((mapping.remote.as_name()?.to_string(), Sha(mapping.remote.as_id()?.to_owned())))
    });
    found.collect()
}

fn refspecs(patterns: &[String]) -> Vec<String> {
    patterns.iter().map(|pattern| format!("+{pattern}:{}", tracking(pattern))).collect()
}

/// Where a mirror keeps its copy of one of the remote's refs.
fn tracking(name: &str) -> String {
    super::branch_name(name).map_or_else(|| name.into(), |branch| format!("refs/remotes/origin/{branch}"))
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    }
}

#[cfg(test)]
mod tests;
