//! The JSON that both forges send. Only the fields that we read are named, so new ones do no harm.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::Sha;

#[derive(Deserialize, Serialize)]
pub struct User {
    /// Gitea's system users have negative ids.
    pub id: i64,
    pub login: String,
    pub email: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub struct Repository {
    pub id: u64,
    pub full_name: Option<String>,
    pub private: bool,
    pub default_branch: String,
    pub object_format_name: Option<String>,
    pub has_pull_requests: Option<bool>,
    #[serde(default)]
    pub archived: bool,
}

#[derive(Deserialize, Serialize)]
pub struct Permission {
    pub permission: String,
}

#[derive(Deserialize, Serialize)]
pub struct Pull {
    pub number: u64,
    pub state: String,
    pub user: Option<User>,
    pub created_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pub merged_at: Option<Timestamp>,
    pub merged_by: Option<User>,
    pub draft: Option<bool>,
    pub mergeable: Option<bool>,
    pub head: Side,
    pub base: Side,
}

#[derive(Deserialize, Serialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub label: Option<String>,
    pub sha: String,
    /// Missing once a fork is deleted.
    pub repo: Option<Named>,
}

#[derive(Deserialize, Serialize, PartialEq)]
pub struct Named {
    pub full_name: String,
}

#[derive(Deserialize, Serialize)]
pub struct Issue {
    pub number: u64,
    pub state: String,
    pub user: Option<User>,
    #[serde(default)]
    pub title: String,
    pub body: Option<String>,
    pub labels: Vec<Label>,
    pub pull_request: Option<Present>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// An object of which it matters only that it is there.
#[derive(Deserialize, Serialize)]
pub struct Present {}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
pub enum Label {
    Name(String),
    Whole {
        #[serde(default)]
        name: String,
    },
}

impl Label {
    pub fn into_name(self) -> String {
        let (Self::Name(name) | Self::Whole { name }) = self;
        name
    }
}

#[derive(Deserialize, Serialize)]
pub struct Comment {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Deserialize, Serialize)]
pub struct Review {
    pub id: u64,
    pub user: Option<User>,
    pub state: String,
    pub body: Option<String>,
    pub commit_id: Option<String>,
    pub submitted_at: Option<Timestamp>,
    /// Gitea leaves a dismissed review's state as it was.
    #[serde(default)]
    pub dismissed: bool,
}

#[derive(Deserialize, Serialize)]
pub struct InlineComment {
    pub pull_request_review_id: Option<u64>,
    pub path: String,
    pub body: String,
    pub line: Option<u64>,
    pub position: Option<u64>,
}

#[derive(Deserialize)]
pub struct Commit {
    pub sha: Sha,
    pub verification: Verification,
}

#[derive(Deserialize)]
pub struct Verification {
    pub verified: bool,
    pub reason: String,
}

/// `None` for what a forge sends where there is no commit: zeros, nothing, or a name.
pub fn commit(hex: &str) -> Option<Sha> {
    hex.contains(|digit| digit != '0').then(|| hex.to_owned().try_into().ok())?
}

/// A comment in the list for a whole repository.
#[derive(Deserialize, Serialize)]
pub struct PlacedComment {
    pub issue_url: String,
    #[serde(flatten)]
    pub comment: Comment,
}
