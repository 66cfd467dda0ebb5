//! Reads and writes under one set of credentials: conditional, paged, and never made twice.

use std::any::type_name;
use std::collections::HashSet;
use std::sync::Arc;

use http::{Method, StatusCode};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::cache::{Extent, Kept, Key};
use super::connection::{Connection, Issuer, Outcome, Paging};
use super::failure::{Answer, Failure};
use super::http::{Reply, Request};
use super::patience::Tries;
use crate::error::{Attempt, Error, Result};

const MOST_PAGES: usize = 200;

/// What can be read from a reply, and written to the cache without the fields that it ignores.
pub trait Wire: Serialize + DeserializeOwned + Send {}

impl<T: Serialize + DeserializeOwned + Send> Wire for T {}

#[derive(Clone)]
pub struct Client {
    pub connection: Arc<Connection>,
    pub issuer: Arc<dyn Issuer>,
    /// Keeps apart the cached replies of credentials that see different things at one route.
    pub viewer: String,
    /// Whether it makes the same requests again and again.
    pub polls: bool,
}

impl Client {
    pub async fn get<T: Wire>(&self, route: &str) -> Answer<T> {
        Ok(self.read(route).await?.0)
    }

    /// The last `bytes` of a text of any length.
    pub async fn end_of(&self, route: &str, bytes: usize) -> Answer<String> {
        let request = Request { method: Method::GET, route, body: None, etag: None, keeps_last: Some(bytes) };
        let reply = self.insist(&request).await?;
        if reply.status.is_success() { Ok(reply.body) } else { Err(Failure::of(&request, &reply)) }
    }

    /// Every page of a list.
    pub async fn list<T: Wire>(&self, route: &str) -> Answer<Vec<T>> {
        self.list_until(route, |_| false).await
    }

    /// The pages up to the first with an item that `is_far_enough`.
    pub async fn list_until<T: Wire>(
        &self,
        route: &str,
        is_far_enough: impl Fn(&T) -> bool,
    ) -> Answer<Vec<T>> {
        // Gitea sends some empty lists as `null`.
        self.pages(route, Option::unwrap_or_default, is_far_enough).await
    }

    /// Every page of a list that comes inside an object.
    pub async fn list_in<P: Wire, T: Wire>(&self, route: &str, open: fn(P) -> Vec<T>) -> Answer<Vec<T>> {
        self.pages(route, open, |_| false).await
    }

    /// For a POST that does no harm if it happens twice.
    pub async fn post<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Answer<T> {
        self.write_once(Method::POST, route, body, || async { Ok(None) }).await
    }

    /// For a PATCH that does no harm if it happens twice.
    pub async fn patch(&self, route: &str, body: &Value) -> Answer<()> {
        self.write_once(Method::PATCH, route, body, || async { Ok(None::<IgnoredAny>) }).await.map(drop)
    }

    /// When the result is unknown, asks `look` for what the request would have made before trying again.
    pub async fn write_once<T: DeserializeOwned, Look: Future<Output = Result<Option<T>>>>(
        &self,
        method: Method,
        route: &str,
        body: &Value,
        look: impl Fn() -> Look,
    ) -> Answer<T> {
        let request = Request { method, route, body: Some(body), etag: None, keeps_last: None };
        let mut tries = Tries::begin();
        loop {
            let error = match self.connection.exchange(&request, &*self.issuer).await? {
                Outcome::Known(reply) => return understand(&request, &reply),
                Outcome::Unknown(error) => error,
            };
            let (lead, next) = (format!("{error}, and then"), tries.after(error).await);
            match look().await.map_err(|unseen| unseen.about(lead))? {
                Some(made) => return Ok(made),
                None => next?,
            }
        }
    }

    async fn pages<P: Wire, T: Wire>(
        &self,
        route: &str,
        open: fn(P) -> Vec<T>,
        is_far_enough: impl Fn(&T) -> bool,
    ) -> Answer<Vec<T>> {
        let Paging { parameter, size } = self.connection.paging;
        let joiner = if route.contains('?') { '&' } else { '?' };
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        for number in 1..=MOST_PAGES {
            let (page, extent) =
                self.read(&format!("{route}{joiner}{parameter}={size}&page={number}")).await?;
            let (page, before) = (open(page), items.len());
            // A full page that was the last keeps its ETag when the list grows.
            let is_full = page.len() == size;
            // A forge may leave out what the bot cannot see after it has cut the page.
            let is_gap = page.is_empty() && extent.has_next;
            items.extend(page.into_iter().filter(|item| seen.insert(json!(item).to_string())));
            // Gitea gives some lists a count and no link, and sends others whole for every page.
            let is_short = extent.total.is_some_and(|total| total > items.len() as u64);
            let goes_on = is_gap || items.len() > before && (extent.has_next || is_full || is_short);
            if !goes_on || items[before..].iter().any(&is_far_enough) {
                return Ok(items);
            }
        }
        Err(Error::new(format!("the forge's list at {route} is longer than {MOST_PAGES} pages")).into())
    }

    async fn read<T: Wire>(&self, route: &str) -> Answer<(T, Extent)> {
        let key = Key::of(&[&self.viewer, route, type_name::<T>()]);
        let cache = self.connection.cache(self.polls);
        let kept = cache.lock().await.get(key);
        let etag = kept.as_ref().map(|kept| kept.etag.as_str());
        let request = Request { method: Method::GET, route, body: None, etag, keeps_last: None };
        let reply = self.insist(&request).await?;
        if let Some(kept) = kept.as_ref().filter(|_| reply.status == StatusCode::NOT_MODIFIED) {
            return Ok((parse(&request, &kept.json)?, kept.extent));
        }
        let value = understand(&request, &reply)?;
        let extent = Extent {
            has_next: reply.header("link").is_some_and(|link| link.contains("rel=\"next\"")),
            total: reply.number("x-total-count"),
        };
        if let Some(etag) = reply.header("etag") {
            let kept = Kept { etag: etag.to_owned(), json: json!(value).to_string().as_str().into(), extent };
            cache.lock().await.keep(key, Arc::new(kept));
        }
        Ok((value, extent))
    }

    async fn insist(&self, request: &Request<'_>) -> Result<Reply> {
        let mut tries = Tries::begin();
        loop {
            match self.connection.exchange(request, &*self.issuer).await? {
                Outcome::Known(reply) => return Ok(reply),
                Outcome::Unknown(error) => tries.after(error).await?,
            }
        }
    }
}

fn understand<T: DeserializeOwned>(request: &Request<'_>, reply: &Reply) -> Answer<T> {
    if !reply.status.is_success() {
        return Err(Failure::of(request, reply));
    }
    Ok(parse(request, if reply.body.trim().is_empty() { "null" } else { &reply.body })?)
}

fn parse<T: DeserializeOwned>(request: &Request<'_>, json: &str) -> Result<T> {
    serde_json::from_str(json).trying_to(format_args!("understand the reply to {request}"))
}
