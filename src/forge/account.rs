//! The bot's account on one forge.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::app::{App, Scope};
use super::client::Client;
use super::connection::{Connection, Pass};
use super::flavour::Flavour;
use super::gitea::Gitea;
use super::github::GitHub;
use super::http::bearer;
use super::rest::Rest;
use super::{Forge, Kind, RepoName, User, wire};
use crate::error::{Error, Result};
use crate::text::quoted;

pub enum Credentials {
    Token(String),
    /// A GitHub App's id or client id, and its private key as PEM text.
    App {
        id: String,
        key: String,
    },
}

#[derive(Clone)]
pub struct Account {
    pub(super) flavour: &'static dyn Flavour,
    pub(super) web_url: String,
    api_url: String,
    host: String,
    access: Access,
    me: Arc<OnceCell<User>>,
}

#[derive(Clone)]
enum Access {
    Token(Client),
    App(Arc<App>),
}

impl Account {
    /// Sends nothing, so that the bot can start while the forge is down.
    /// With no `api_url`, that follows from the web address.
    pub fn connect(
        kind: Kind,
        web_url: &str,
        api_url: Option<&str>,
        credentials: Credentials,
    ) -> Result<Self> {
        let flavour: &dyn Flavour = match kind {
            Kind::Github => &GitHub,
            Kind::Gitea => &Gitea,
        };
        let web_url = web_url.trim().trim_end_matches('/').to_owned();
        let host = host_of(&web_url)?;
        if web_url.starts_with("http:") && !is_local(&host) {
            tracing::warn!("{web_url} is not https, so the token crosses the network unencrypted");
        }
        let api_url =
            api_url.map_or_else(|| flavour.api_url(&web_url), |url| url.trim_end_matches('/').to_owned());
        let connection = Arc::new(Connection::new(&api_url, flavour.paging())?);
        let access = match credentials {
            Credentials::Token(token) => {
                bearer(&token)?;
                let issuer = Arc::new(Pass { token, installation: None });
                Access::Token(Client { connection, issuer, viewer: String::new(), polls: false })
            }
            Credentials::App { .. } if kind == Kind::Gitea => {
                return Err(Error::new("Gitea has no Apps").hint("give the token of an account for the bot"));
            }
            Credentials::App { id, key } => Access::App(Arc::new(App::new(connection, &id, &key)?)),
        };
        Ok(Self { flavour, web_url, api_url, host, access, me: Arc::default() })
    }

    /// Who the bot is on this forge. It is asked once.
    pub async fn identity(&self) -> Result<User> {
        self.me.get_or_try_init(|| self.look_up_identity()).await.cloned()
    }

    /// Names every repository of every installation of an App, each as soon as it is known. A token has none.
    pub async fn installed_on(&self, found: &(dyn Fn(RepoName) + Sync)) -> Result<()> {
        match &self.access {
            Access::Token(_) => Ok(()),
            Access::App(app) => app.repositories(found).await,
        }
    }

    /// Cheap: tokens and cached replies belong to the account.
    pub fn forge(&self, repo: &RepoName) -> Arc<dyn Forge> {
        Arc::new(self.rest(repo))
    }

    /// The same, for requests that will be made again and again. No others push their replies out of the cache.
    pub fn forge_to_poll(&self, repo: &RepoName) -> Arc<dyn Forge> {
        let mut rest = self.rest(repo);
        rest.client.polls = true;
        Arc::new(rest)
    }

    pub(super) fn rest(&self, repo: &RepoName) -> Rest {
        let client = match &self.access {
            Access::Token(client) => client.clone(),
            Access::App(app) => app.client(Scope::Repository(repo.clone())),
        };
        Rest { account: self.clone(), client, repo: repo.clone(), renamed: OnceLock::new() }
    }

    /// Someone of whom only the login and the id are known.
    pub fn named(&self, login: &str, id: i64) -> User {
        let kind = login.ends_with("[bot]").then(|| "Bot".to_owned());
        self.user(wire::User { id, login: login.to_owned(), email: None, kind })
    }

    /// Whether the bot is an App, or has the token of one, as a job of GitHub Actions does. A token does
    /// not show that until `identity` has answered.
    pub(super) fn is_installation(&self) -> bool {
        self.app().is_some() || self.flavour.has_check_runs() && self.me.get().is_some_and(|me| me.is_bot)
    }

    pub(super) fn graphql_url(&self) -> String {
        format!("{}/graphql", self.api_url.trim_end_matches("/v3"))
    }

    pub(super) fn app(&self) -> Option<&App> {
        match &self.access {
            Access::Token(_) => None,
            Access::App(app) => Some(app),
        }
    }

    pub(super) fn user(&self, user: wire::User) -> User {
        let is_bot = user.kind.as_deref() == Some("Bot") || user.id < 0;
        User { email: self.flavour.email(&user, &self.host), login: user.login, is_bot }
    }

    /// Stands in for a deleted account, as both forges do on their pages.
    pub(super) fn user_or_ghost(&self, user: Option<wire::User>) -> User {
        user.map_or_else(|| self.without_id("ghost".into(), false), |user| self.user(user))
    }

    /// An installation's token has no `/user`.
    async fn viewer(&self, client: &Client) -> Result<Option<User>> {
        let query = json!({ "query": "query { viewer { login databaseId } }" });
        let reply: Value = client.post(&self.graphql_url(), &query).await?;
        let viewer = &reply["data"]["viewer"];
        let found = viewer["login"].as_str().zip(viewer["databaseId"].as_i64());
        Ok(found.map(|(login, id)| self.named(login, id)))
    }

    async fn look_up_identity(&self) -> Result<User> {
        match &self.access {
            Access::Token(client) => match client.get("/user").await {
                Err(refusal)
                    if refusal.status == Some(StatusCode::FORBIDDEN) && self.flavour.has_check_runs() =>
                {
                    self.viewer(client).await?.ok_or_else(|| refusal.into())
                }
                user => Ok(self.user(user?)),
            },
            Access::App(app) => {
                let login = format!("{}[bot]", app.profile().await?.slug);
                Ok(app
                    .user(&login)
                    .await?
                    .map_or_else(|| self.without_id(login, true), |user| self.user(user)))
            }
        }
    }

    pub(super) fn without_id(&self, login: String, is_bot: bool) -> User {
        User { email: format!("{login}@users.noreply.{}", self.host), login, is_bot }
    }
}

pub(super) fn host_of(web_url: &str) -> Result<String> {
    let uri =
        web_url.parse::<http::Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    uri.as_ref().and_then(http::Uri::host).map(str::to_owned).ok_or_else(|| {
        Error::new(format!("{} is not a web address", quoted(web_url)))
            .hint("write it as `https://git.example.com`")
    })
}

fn is_local(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
