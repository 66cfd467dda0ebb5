//! A forge's things, reduced to what the bot decides on.

use std::fmt;
use std::ops::BitOrAssign;

use jiff::Timestamp;

use crate::git::Sha;

/// `owner/name`, safe to put in a URL and in a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RepoName {
    owner: String,
    name: String,
}

impl RepoName {
    pub fn parse(full_name: &str) -> Option<Self> {
        let is_part = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let (owner, name) =
            full_name.split_once('/').filter(|(owner, name)| is_part(owner) && is_part(name))?;
        Some(Self { owner: owner.to_owned(), name: name.to_owned() })
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Repository {
    /// Survives a rename or a transfer.
    pub id: u64,
    /// What it is called now.
    pub name: Option<RepoName>,
    pub default_branch: String,
    pub uses_sha256: bool,
    pub is_public: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub login: String,
    /// An address by which the forge credits a commit to them.
    pub email: String,
    pub is_bot: bool,
}

impl User {
    pub fn is(&self, login: &str) -> bool {
        self.login.eq_ignore_ascii_case(login)
    }
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub number: u64,
    pub state: PullState,
    pub branch: String,
    pub head: Option<Sha>,
    pub is_from_fork: bool,
    pub is_draft: bool,
    /// `None` until the forge has worked it out, and in a list.
    pub is_mergeable: Option<bool>,
    pub author: User,
    pub base_branch: String,
    pub created_at: Timestamp,
    pub closed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged { by: Option<User> },
}

/// An issue or a pull request.
#[derive(Clone, Debug)]
pub struct Issue {
    pub number: u64,
    pub is_pull: bool,
    pub is_open: bool,
    pub author: User,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proposed {
    Opened(u64),
    /// The bot may not open pull requests. The sentence names the setting that would let it.
    Forbidden(String),
}

/// A label being added.
#[derive(Clone, Debug)]
pub struct Labelling {
    pub id: u64,
    pub label: String,
    pub by: User,
    pub at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Push {
    pub by: User,
    pub at: Timestamp,
    /// `None` if the push made the branch.
    pub before: Option<Sha>,
    pub after: Sha,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchRules {
    pub refuses_pushes: bool,
    pub needs_signatures: bool,
}

impl BitOrAssign for BranchRules {
    fn bitor_assign(&mut self, other: Self) {
        self.refuses_pushes |= other.refuses_pushes;
        self.needs_signatures |= other.needs_signatures;
    }
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: User,
    pub body: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Comment {
    pub fn is_edited(&self) -> bool {
        self.updated_at != self.created_at
    }
}

#[derive(Clone, Debug)]
pub struct Review {
    pub id: u64,
    pub author: User,
    /// `None` for a review that only comments, or that was dismissed.
    pub stance: Option<Stance>,
    pub commit: Option<Sha>,
    pub body: String,
    pub submitted_at: Timestamp,
    pub is_dismissed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Approves,
    RequestsChanges,
}

pub struct InlineComment {
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
}
