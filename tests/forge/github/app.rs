//! Routes for the App, its installations and their tokens.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Extension, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::accounts::{self, APP, Caller, Login, ORGANISATION};
use super::app_key::APP_ID;
use super::paging::Page;
use super::permissions::{Grant, Level};
use super::rest::{Refusal, Reply, created, ok};
use super::site::{Site, Token};
use super::wire;
use super::world::{DEMO, RepoName, now};
use crate::client::OWNER;

pub fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/app", get(async |AsApp(site)| ok(wire::app(&site.url, APP))))
        .route("/app/installations", get(installations))
        .route("/app/installations/{id}/access_tokens", post(mint))
        .route("/repos/{owner}/{name}/installation", get(installation_on))
        .route("/installation/repositories", get(repositories))
}

pub fn installation_id(account: Login) -> u64 {
    70_000 + accounts::id(account)
}

/// A request that the App signed itself.
struct AsApp(Arc<Site>);

impl FromRequestParts<Arc<Site>> for AsApp {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Refusal> {
        match parts.extensions.get() {
            Some(Caller::App) => Ok(Self(Arc::clone(site))),
            _ => Err(Refusal::new(StatusCode::UNAUTHORIZED, "A JSON web token could not be decoded")),
        }
    }
}

/// The organisation's comes first, so that taking the first is a mistake.
fn grants(site: &Site) -> impl Iterator<Item = Grant> + use<> {
    let is_installed = site.records().app_is_installed;
    [ORGANISATION, OWNER].into_iter().filter(move |_| is_installed).map(Grant::whole)
}

async fn installations(AsApp(site): AsApp, page: Page) -> Reply {
    page.of(grants(&site).map(|grant| wire::installation(&site.url, &grant)))
}

async fn installation_on(AsApp(site): AsApp, Path((owner, name)): Path<(String, String)>) -> Reply {
    let repo = RepoName::find(&owner, &name).ok_or_else(Refusal::not_found)?;
    let grant = grants(&site).find(|grant| grant.repositories.contains(&repo));
    ok(wire::installation(&site.url, &grant.ok_or_else(Refusal::not_found)?))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Narrowing {
    repositories: Vec<String>,
    repository_ids: Vec<u64>,
    permissions: BTreeMap<String, Level>,
}

impl Narrowing {
    fn apply(self, mut grant: Grant, new_name: Option<&str>) -> Result<Grant, Refusal> {
        let refusal = |message| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message);
        let find = |wanted: &dyn Fn(&RepoName) -> bool| grant.repositories.iter().copied().find(wanted);
        let called = |repo: &RepoName| new_name.filter(|_| *repo == DEMO).unwrap_or(repo.name);
        let named =
            self.repositories.iter().map(|name| find(&|repo| called(repo).eq_ignore_ascii_case(name)));
        let numbered = self.repository_ids.iter().map(|id| find(&|repo| repo.id() == *id));
        let chosen: Vec<_> = named.chain(numbered).collect::<Option<_>>().ok_or_else(|| {
            refusal("There is at least one repository that does not exist or is not accessible to the parent installation.")
        })?;
        if !self.permissions.iter().all(|(name, level)| grant.allows(name, *level)) {
            return Err(refusal("The permissions requested are not granted to this installation."));
        }
        if !chosen.is_empty() {
            grant.repositories = chosen;
        }
        if !self.permissions.is_empty() {
            grant.permissions = self.permissions;
            grant.permissions.insert("metadata".to_owned(), Level::Read);
        }
        Ok(grant)
    }
}

async fn mint(AsApp(site): AsApp, Path(id): Path<u64>, body: Bytes) -> Reply {
    let whole =
        grants(&site).find(|grant| installation_id(grant.account) == id).ok_or_else(Refusal::not_found)?;
    let narrowing = if body.is_empty() { Ok(Narrowing::default()) } else { serde_json::from_slice(&body) };
    let new_name = site.records().new_name;
    let grant = narrowing.map_err(|error| Refusal::invalid(&error.to_string()))?.apply(whole, new_name)?;

    // As long as the real ones have become, and with all of their punctuation.
    let noise = |length| iter::repeat_with(fastrand::alphanumeric).take(length).collect::<String>();
    let secret =
        format!("ghs_{APP_ID}_eyJ{}.{}-{}.{}_{}", noise(33), noise(200), noise(180), noise(40), noise(45));
    let mut records = site.records();
    let expires_at = now() + records.token_life;
    let reply = json!({ "token": secret, "expires_at": expires_at, "permissions": grant.permissions });
    records.tokens.push(Token { secret, grant, expires_at });
    created(reply)
}

async fn repositories(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    page: Page,
) -> Reply {
    let Caller::Installation(_, grant) = caller else {
        return Err(Refusal::forbidden("You must authenticate with an installation access token."));
    };
    let mut repositories: Vec<Value> = Vec::new();
    for (repo, world) in site.worlds.iter().filter(|(repo, _)| grant.repositories.contains(repo)) {
        repositories.push(wire::repository(&*world.lock().await, repo.owner));
    }
    page.within(json!({}), "repositories", repositories.into_iter())
}
