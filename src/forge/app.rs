//! A GitHub App: its installations, and their narrow tokens.

mod signer;
mod slot;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::{self, StreamExt};
use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};

use super::client::Client;
use super::connection::{Connection, Issuer, Pass};
use super::failure::{Answer, Expected};
use super::http::segment;
use super::{RepoName, wire};
use crate::error::{Error, Result};
use signer::Signer;
use slot::Slot;

/// Never `workflows`: with it, a step's change could run with the repository's secrets.
const WANTED: [(&str, &str); 7] = [
    ("actions", "write"),
    ("checks", "write"),
    ("contents", "write"),
    ("issues", "write"),
    ("members", "read"),
    ("pull_requests", "write"),
    ("statuses", "read"),
];

const INSTALLATIONS_AT_ONCE: usize = 16;

pub struct App {
    /// Acts as the App itself, which can do little but make tokens.
    own: Client,
    profile: OnceCell<Profile>,
    tokens: Mutex<HashMap<Scope, Arc<Slot>>>,
    /// A token cannot be asked for by a name that its repository no longer has.
    ids: Mutex<HashMap<RepoName, u64>>,
}

#[derive(Deserialize, Serialize)]
pub struct Profile {
    pub id: u64,
    pub slug: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// All that the bot does, in one repository.
    Repository(RepoName),
    /// Only the names of an installation's repositories.
    Listing(u64),
}

#[derive(Deserialize, Serialize)]
struct Installation {
    id: u64,
    permissions: BTreeMap<String, String>,
    suspended_at: Option<Timestamp>,
}

#[derive(Deserialize, Serialize)]
struct Repositories {
    repositories: Vec<Listed>,
}

#[derive(Deserialize, Serialize)]
struct Listed {
    full_name: String,
    #[serde(default)]
    archived: bool,
}

#[derive(Deserialize)]
struct Minted {
    token: String,
    expires_at: Timestamp,
}

impl App {
    pub fn new(connection: Arc<Connection>, id: &str, pem: &str) -> Result<Self> {
        let own = Client {
            connection,
            issuer: Arc::new(Signer::new(id, pem)?),
            viewer: String::new(),
            polls: true,
        };
        Ok(Self { own, profile: OnceCell::new(), tokens: Mutex::default(), ids: Mutex::default() })
    }

    pub fn client(self: &Arc<Self>, scope: Scope) -> Client {
        let viewer = match scope {
            Scope::Repository(_) => String::new(),
            Scope::Listing(installation) => installation.to_string(),
        };
        let polls = matches!(scope, Scope::Listing(_));
        let issuer = Arc::new(Installed { app: self.clone(), scope });
        Client { connection: self.own.connection.clone(), issuer, viewer, polls }
    }

    pub async fn profile(&self) -> Result<&Profile> {
        let profile = self.profile.get_or_try_init(|| self.own.get("/app")).await;
        profile.map_err(|failure| {
            Error::from(failure).hint("check the App's id and key, and this machine's clock")
        })
    }

    /// The account that the App acts through. Only an installation's token can look it up, and any will do.
    pub async fn user(self: &Arc<Self>, login: &str) -> Result<Option<wire::User>> {
        let (route, mut user) = (&format!("/users/{}", segment(login)), Ok(None));
        let ask = |id| async move { self.client(Scope::Listing(id)).get(route).await.if_visible() };
        let installations = stream::iter(self.installations().await?);
        let mut answers = installations.map(ask).buffer_unordered(INSTALLATIONS_AT_ONCE);
        while let Some(answer) = answers.next().await {
            user = answer;
            if user.is_ok() {
                break;
            }
        }
        user
    }

    /// An installation that is limited, slow or just removed must not stop the service to all the others.
    pub async fn repositories(self: &Arc<Self>, found: &(dyn Fn(RepoName) + Sync)) -> Result<()> {
        let list = |id| async move {
            let client = self.client(Scope::Listing(id));
            match client.list_in("/installation/repositories", |page: Repositories| page.repositories).await {
                Ok(all) => (all.iter().filter(|repo| !repo.archived))
                    .filter_map(|repo| RepoName::parse(&repo.full_name))
                    .for_each(found),
                Err(failure) => {
                    tracing::warn!("skipping installation {id}: {}", Error::from(failure).in_full())
                }
            }
        };
        stream::iter(self.installations().await?).for_each_concurrent(INSTALLATIONS_AT_ONCE, list).await;
        Ok(())
    }

    pub async fn note_id(&self, repo: &RepoName, id: u64) {
        self.ids.lock().await.insert(repo.clone(), id);
    }

    async fn installations(&self) -> Result<Vec<u64>> {
        let all = self.own.list::<Installation>("/app/installations").await?;
        Ok(all.iter().filter(|found| found.suspended_at.is_none()).map(|found| found.id).collect())
    }

    pub async fn granted_in(&self, repo: &RepoName) -> Result<BTreeMap<String, String>> {
        self.profile().await?;
        Ok(self.installation_on(repo).await?.permissions)
    }

    async fn installation_on(&self, repo: &RepoName) -> Result<Installation> {
        self.own.get(&format!("/repos/{repo}/installation")).await.if_found()?.ok_or_else(|| {
            Error::new(format!("the App is not installed on {repo}"))
                .hint("install it there, from the App's page on GitHub")
        })
    }

    /// The installation is looked up each time, as a repository can pass from one to another.
    async fn mint(&self, scope: &Scope) -> Result<(Pass, Timestamp)> {
        let repo = match scope {
            Scope::Listing(id) => {
                return Ok(self.token(*id, json!({ "permissions": narrowed(&BTreeMap::new()) })).await?);
            }
            Scope::Repository(repo) => repo,
        };
        let Installation { id, permissions, .. } = self.installation_on(repo).await?;
        let (permissions, known) = (narrowed(&permissions), self.ids.lock().await.get(repo).copied());
        let by_name = self.token(id, json!({ "repositories": [repo.name()], "permissions": permissions }));
        match (by_name.await, known) {
            (Err(refusal), Some(known)) if refusal.status == Some(StatusCode::UNPROCESSABLE_ENTITY) => {
                Ok(self.token(id, json!({ "repository_ids": [known], "permissions": permissions })).await?)
            }
            (minted, _) => Ok(minted?),
        }
    }

    async fn token(&self, installation: u64, request: Value) -> Answer<(Pass, Timestamp)> {
        let route = format!("/app/installations/{installation}/access_tokens");
        let Minted { token, expires_at } = self.own.post(&route, &request).await?;
        Ok((Pass { token, installation: Some(installation) }, expires_at))
    }

    async fn slot(&self, scope: &Scope) -> Arc<Slot> {
        let mut tokens = self.tokens.lock().await;
        if !tokens.contains_key(scope) {
            tokens.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.is_live());
        }
        tokens.entry(scope.clone()).or_default().clone()
    }
}

/// What we want, as far as it is `granted`, since GitHub refuses a request for more.
fn narrowed(granted: &BTreeMap<String, String>) -> BTreeMap<&'static str, &'static str> {
    let allowed = |(name, wanted)| Some((name, if granted.get(name)? == "read" { "read" } else { wanted }));
    // Every installation has `metadata`, and asking for nothing would give everything.
    WANTED.into_iter().filter_map(allowed).chain([("metadata", "read")]).collect()
}

struct Installed {
    app: Arc<App>,
    scope: Scope,
}

#[async_trait]
impl Issuer for Installed {
    async fn pass(&self, life: Duration) -> Result<Pass> {
        self.app.slot(&self.scope).await.lasting(life, self.app.mint(&self.scope)).await
    }

    async fn withdraw(&self, refused: &Pass) -> bool {
        self.app.slot(&self.scope).await.withdraw(refused).await;
        true
    }
}
