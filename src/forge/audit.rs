//! What the bot's credentials lack in a repository, as far as that shows without writing anything.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::failure::Expected;
use super::registration::PERMISSIONS;
use super::rest::Rest;
use super::{Account, Forge, RepoName};
use crate::error::{Attempt, Error, Result};

pub struct Lack {
    pub what: Error,
    /// Otherwise only one feature needs it.
    pub stops_the_bot: bool,
}

#[derive(Deserialize, Serialize)]
struct JobPermissions {
    can_approve_pull_request_reviews: bool,
}

impl Account {
    /// An error means that the credentials do not reach the repository at all.
    pub async fn audit(&self, repo: &RepoName) -> Result<Vec<Lack>> {
        match self.app() {
            Some(app) => Ok(lacking(&app.granted_in(repo).await?)),
            None => self.rest(repo).audit_token().await,
        }
    }

    /// Whether `GITHUB_TOKEN` may open pull requests. Only an administrator is told.
    pub async fn may_jobs_open_pulls(&self, repo: &RepoName) -> Result<Option<bool>> {
        let rest = self.rest(repo);
        let found = rest.client.get(&rest.route("/actions/permissions/workflow")).await.if_visible()?;
        Ok(found.map(|JobPermissions { can_approve_pull_request_reviews: may }| may))
    }
}

fn lacking(granted: &BTreeMap<String, String>) -> Vec<Lack> {
    let lack = |(name, level, purpose): (&str, &str, Option<&str>)| {
        let is_granted = granted.get(name).is_some_and(|has| has != "read" || level == "read");
        let result = purpose.map(|purpose| format!(", so it cannot {purpose}")).unwrap_or_default();
        let what = Error::new(format!("the App lacks `{name}: {level}`{result}"))
            .hint("add that in the App's settings, and accept it in the installation's");
        (!is_granted).then_some(Lack { what, stops_the_bot: purpose.is_none() })
    };
    PERMISSIONS.into_iter().filter_map(lack).collect()
}

impl Rest {
    async fn audit_token(&self) -> Result<Vec<Lack>> {
        let me =
            self.account.identity().await.map_err(|error| error.hint("check the token and `--forge-url`"))?;
        self.repository().await?;
        let needs = |what: &str, error: Error| error.hint(format!("let the token read and write {what}"));
        // Every command depends on the answer to this question.
        let may_write = self.can_write(&me.login).await;
        // Gitea lets a reader begin a push. An installation's token has no role, and pushes all the same.
        let is_reader = matches!(may_write, Ok(false)) && !me.is_bot;
        let lacks = [
            if is_reader {
                Some(no_push("its account can only read"))
            } else {
                self.try_pushing().await.err()
            },
            self.open_pulls().await.err().map(|error| needs("pull requests", error)),
            self.open_issues_by(&me.login).await.err().map(|error| needs("issues", error)),
            // Gitea tells anyone of their own access, and only an administrator of someone else's.
            may_write.and(self.can_write(self.repo.owner()).await).err(),
        ];
        Ok(lacks.into_iter().flatten().map(|what| Lack { what, stops_the_bot: true }).collect())
    }

    /// The first request of a push, which changes nothing.
    async fn try_pushing(&self) -> Result<()> {
        let remote = self.git_access().await?;
        let exchange = async {
            let client = reqwest::Client::builder()
                .user_agent("attractor")
                .timeout(Duration::from_secs(45))
                .build()?;
            let request = client.get(format!("{}/info/refs?service=git-receive-pack", remote.url));
            request.basic_auth("x-access-token", Some(&remote.token)).send().await
        };
        match exchange.await.trying_to("reach the repository over git")?.status() {
            StatusCode::OK => Ok(()),
            status => Err(no_push(status)),
        }
    }
}

fn no_push(why: impl Display) -> Error {
    Error::new(format!("the token may not push ({why})"))
        .hint("give its account write access, and let the token read and write contents")
}
