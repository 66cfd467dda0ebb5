//! Doing once what no lease covers, such as a reply.
//!
//! A forge has no "post unless it is there". So a worker first adds the deed to a short list in one ref, by
//! compare-and-swap, and the others leave it alone for a while. Nothing is released, so a crash leaves no lock.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::commons::Commons;
use super::desk::Desk;
use super::marker::Marker;
use crate::error::{Attempt, Error, Result};
use crate::git::{Pushed, Update};

const LIST: &str = "refs/attractor/dibs";
/// Long enough to post, and for the forge's lists to show the post.
pub const PERIOD: SignedDuration = SignedDuration::from_mins(1);
/// Each lost race is another worker's progress, so a few are enough.
const TRIES: usize = 20;
const WAITING_INTERVAL: Duration = Duration::from_secs(1);

/// Tells one process from the others, so that it may try again at once what it has failed to do.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller(u64);

#[derive(Serialize, Deserialize)]
struct Dibs {
    by: Caller,
    at: Timestamp,
}

pub enum Once<T> {
    /// By this call, or earlier.
    Done(T),
    /// Another worker has until then to do it.
    Theirs(Timestamp),
}

impl Default for Caller {
    fn default() -> Self {
        Self(fastrand::u64(..))
    }
}

impl Caller {
    /// Has `make` do the deed, unless another worker is at it or `find` finds it done.
    pub async fn once<T>(
        self,
        commons: &impl Commons,
        deed: &Marker,
        find: impl AsyncFnOnce() -> Result<Option<T>>,
        make: impl AsyncFnOnce() -> Result<T>,
    ) -> Result<Once<T>> {
        let theirs_until = self.call(commons, &deed.to_string()).await?;
        Ok(match (find().await?, theirs_until) {
            (Some(found), _) => Once::Done(found),
            (None, Some(time)) => Once::Theirs(time),
            (None, None) => Once::Done(make().await?),
        })
    }

    /// Returns the end of another worker's dibs, if it was first.
    async fn call(self, commons: &impl Commons, deed: &str) -> Result<Option<Timestamp>> {
        let mut last_try = None;
        for _ in 0..TRIES {
            let (from, text) = commons.read_note(LIST).await?.unzip();
            // Nobody won, so the bot cannot push here. It must still be able to say so.
            if last_try.replace(from) == Some(from) {
                return Ok(None);
            }
            let mut list: BTreeMap<String, Dibs> =
                text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
            let now = commons.now();
            list.retain(|_, dibs| dibs.at.duration_until(now).abs() < PERIOD);
            if let Some(theirs) = list.insert(deed.to_owned(), Dibs { by: self, at: now })
                && theirs.by != self
            {
                return Ok(Some(theirs.at + PERIOD));
            }
            let message = serde_json::to_string(&list).trying_to(format_args!("write {LIST}"))? + "\n";
            let update = Update { name: LIST.into(), from, to: Some(commons.write_note(&message, &[])?) };
            if matches!(commons.swap(&[update]).await, Ok(Pushed::Done)) {
                return Ok(None);
            }
        }
        Err(Error::new(format!("other workers kept moving {LIST}")))
    }
}

impl Desk {
    /// Posts a comment, unless the thread has one with this marker. Returns its id.
    pub async fn say_once(&self, thread: u64, marker: &Marker, text: &str) -> Result<Once<u64>> {
        let find = async || self.said(thread, marker).await;
        self.station
            .caller
            .once(self, marker, find, async || self.say(thread, None, marker, text).await)
            .await
    }

    /// The bot's comment with this marker, as the forge has the thread now.
    pub async fn said(&self, thread: u64, marker: &Marker) -> Result<Option<u64>> {
        let comments = self.forge.comments(thread).await?;
        Ok(comments.iter().find(|it| Marker::of(it, &self.me).as_ref() == Some(marker)).map(|it| it.id))
    }

    /// The bot's open issues with this marker.
    pub async fn issues_marked(&self, marker: &Marker) -> Result<Vec<u64>> {
        let issues = self.forge.open_issues_by(&self.me.login).await?;
        let marked = issues.iter().filter(|issue| Marker::of_issue(issue, &self.me).as_ref() == Some(marker));
        Ok(marked.map(|issue| issue.number).collect())
    }

    /// The one open issue with this marker. It is opened if need be.
    pub async fn issue_for(&self, marker: &Marker, title: &str, text: &str) -> Result<u64> {
        let find = async || Ok(self.issues_marked(marker).await?.into_iter().min());
        let open = async || {
            let opened = self.forge.create_issue(title, &marker.on(&self.without_secrets(text))).await;
            opened.map_err(|error| error.hint("turn on the repository's issues, and let the bot write them"))
        };
        let _turn = self.station.opening_issue.lock().await;
        if let Some(issue) = find().await? {
            return Ok(issue);
        }
        loop {
            match self.station.caller.once(self, marker, &find, &open).await? {
                Once::Done(issue) => return Ok(issue),
                Once::Theirs(_) => tokio::time::sleep(WAITING_INTERVAL).await,
            }
        }
    }
}
