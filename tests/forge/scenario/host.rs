//! The two forges, and every way in which they differ for the people who use them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::git::SshKey;
use crate::gitea::Gitea;
use crate::github::GitHub;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forge {
    GitHub,
    Gitea,
}

#[derive(Clone, Copy, Debug)]
pub enum Access {
    Read,
    Write,
    Admin,
}

impl Forge {
    pub(super) fn name(self) -> &'static str {
        self.pick("github", "gitea")
    }

    /// Gitea tells only a repository's admins what other people may do in it.
    pub(super) fn access_for_bot(self) -> Access {
        self.pick(Access::Write, Access::Admin)
    }

    pub(super) fn permission(self, access: Access) -> &'static str {
        match access {
            Access::Read => self.pick("pull", "read"),
            Access::Write => self.pick("push", "write"),
            Access::Admin => "admin",
        }
    }

    /// Given GitHub's word, Gitea silently leaves the review pending.
    pub(super) fn approval(self) -> &'static str {
        self.pick("APPROVE", "APPROVED")
    }

    pub(super) fn inline_comment(self, path: &str, line: u32, text: &str) -> Value {
        json!({ "path": path, self.pick("line", "new_position"): line, "body": text })
    }

    pub(super) fn dismissal(self) -> Method {
        self.pick(Method::PUT, Method::POST)
    }

    pub(super) fn merge(self) -> (Method, Value) {
        self.pick((Method::PUT, json!({ "merge_method": "merge" })), (Method::POST, json!({ "Do": "merge" })))
    }

    /// Where a commit's reply says whether its signature holds.
    pub(super) fn verified(self) -> &'static str {
        self.pick("/verification/verified", "/commit/verification/verified")
    }

    /// The field of a commit status that holds its state.
    pub(super) fn status_state(self) -> &'static str {
        self.pick("state", "status")
    }

    fn pick<T>(self, github: T, gitea: T) -> T {
        match self {
            Self::GitHub => github,
            Self::Gitea => gitea,
        }
    }
}

/// A running forge.
pub(super) enum Host {
    GitHub(GitHub),
    Gitea(Gitea),
}

impl Host {
    pub fn start(forge: Forge, more_repositories: usize) -> Self {
        match forge {
            Forge::GitHub => Self::GitHub(GitHub::with_more_repositories(more_repositories)),
            Forge::Gitea => Self::Gitea(Gitea::start()),
        }
    }

    pub fn forge(&self) -> Forge {
        match self {
            Self::GitHub(_) => Forge::GitHub,
            Self::Gitea(_) => Forge::Gitea,
        }
    }

    pub fn url(&self) -> &str {
        match self {
            Self::GitHub(github) => github.url(),
            Self::Gitea(gitea) => gitea.url(),
        }
    }

    pub fn client(&self, login: &str) -> Client {
        match self {
            Self::GitHub(github) => github.client(login),
            Self::Gitea(gitea) => gitea.client(login),
        }
    }

    pub fn add_webhook(&self, url: &str, secret: &str) {
        match self {
            Self::GitHub(github) => github.add_webhook(url, secret),
            Self::Gitea(gitea) => gitea.add_webhook(url, secret),
        }
    }

    pub fn protect_branch(&self, pattern: &str) {
        match self {
            Self::GitHub(github) => github.protect_branch(pattern),
            Self::Gitea(gitea) => gitea.protect_branch(pattern),
        }
    }

    pub fn require_signatures(&self, pattern: &str) {
        match self {
            Self::GitHub(github) => github.require_signatures(pattern),
            Self::Gitea(gitea) => gitea.require_signatures(pattern),
        }
    }

    pub fn add_signing_key(&self, login: &'static str, key: &SshKey) {
        match self {
            Self::GitHub(github) => github.add_signing_key(login, key),
            Self::Gitea(gitea) => gitea.add_signing_key(login, key),
        }
    }

    #[track_caller]
    pub fn github(&self) -> &GitHub {
        match self {
            Self::GitHub(github) => github,
            Self::Gitea(_) => panic!("this scenario needs the GitHub double"),
        }
    }
}
