//! What an installation's token may do, and what each route asks of it.

use std::collections::BTreeMap;

use axum::http::Method;
use serde::{Deserialize, Serialize};

use super::accounts::{Login, ORGANISATION};
use super::world::{REPOSITORIES, RepoName};

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Read,
    Write,
}

#[derive(Clone)]
pub struct Grant {
    pub account: Login,
    pub repositories: Vec<RepoName>,
    pub permissions: BTreeMap<String, Level>,
}

impl Grant {
    /// All that an installation on `account` was given. That leaves out `workflows` and `administration`.
    pub fn whole(account: Login) -> Self {
        let written = ["actions", "checks", "contents", "issues", "pull_requests", "statuses"];
        let read =
            ["merge_queues", "metadata"].into_iter().chain((account == ORGANISATION).then_some("members"));
        let levels = read.map(|name| (name, Level::Read)).chain(written.map(|name| (name, Level::Write)));
        Self {
            account,
            repositories: REPOSITORIES.iter().copied().filter(|repo| repo.owner == account).collect(),
            permissions: levels.map(|(name, level)| (name.to_owned(), level)).collect(),
        }
    }

    pub fn allows(&self, permission: &str, needed: Level) -> bool {
        self.permissions.get(permission).is_some_and(|level| *level >= needed)
    }

    /// `route` is the part of the path after the repository's name.
    pub fn allows_route(&self, method: &Method, route: &str) -> bool {
        let level = if method == Method::GET { Level::Read } else { Level::Write };
        let segments: Vec<_> = route.split('/').skip(1).collect();
        let any_of: &[&str] = match segments[..] {
            [] | ["collaborators" | "rules" | "rulesets", ..] if level == Level::Read => &["metadata"],
            ["issues"] | ["issues", _] => &["issues"],
            ["issues", ..] => &["issues", "pull_requests"],
            ["activity" | "branches" | "git", ..] | ["pulls", _, "merge"] => &["contents"],
            ["actions", ..] => &["actions"],
            ["pulls", ..] => &["pull_requests"],
            ["check-runs", ..] | ["commits", _, "check-runs"] => &["checks"],
            ["statuses", _] | ["commits", _, "status" | "statuses"] => &["statuses"],
            _ => &["administration"],
        };
        any_of.iter().any(|permission| self.allows(permission, level))
    }
}
