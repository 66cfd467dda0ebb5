//! All that the double remembers about one repository and its forks, apart from what git does.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::API;
use super::accounts::{self, Caller, Login, ORGANISATION};
use super::activity::Activity;
use super::checks::CheckRun;
use super::permissions::Level;
use super::rules::Ruleset;
use super::statuses::Status;
use super::threads::{Comment, Issue, Pull, Review};
use super::webhooks::Webhooks;
use crate::client::OWNER;
use crate::git::{Git, SshKey};

pub const DEMO: RepoName = RepoName { owner: OWNER, name: "demo" };
/// How many of `REPOSITORIES` every site has.
pub const USUAL: usize = 3;
/// The organisation's first two are there to be confused with `DEMO`, and with each other.
pub static REPOSITORIES: LazyLock<Vec<RepoName>> = LazyLock::new(|| {
    let numbered = (1..=100).map(|number| &*format!("project-{number}").leak());
    let names = ["demo", "tools"].into_iter().chain(numbered);
    [DEMO].into_iter().chain(names.map(|name| RepoName { owner: ORGANISATION, name })).collect()
});

const HOOKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forge/github/hooks");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RepoName {
    pub owner: Login,
    pub name: &'static str,
}

pub struct World {
    pub url: String,
    pub storage: PathBuf,
    pub repo: RepoName,
    /// What replies call it, once it has been renamed.
    pub new_name: Option<&'static str>,
    pub private: bool,
    pub bot_may_propose: bool,
    pub collaborators: BTreeMap<Login, Access>,
    pub rulesets: Vec<Ruleset>,
    pub issues: BTreeMap<u64, Issue>,
    /// What the issues of these numbers have besides, being pull requests.
    pub pulls: BTreeMap<u64, Pull>,
    pub comments: BTreeMap<u64, Comment>,
    pub reviews: BTreeMap<u64, Review>,
    pub check_runs: BTreeMap<u64, CheckRun>,
    pub statuses: Vec<Status>,
    pub activity: Vec<Activity>,
    /// The inputs of the workflow runs that were asked for, until a test takes them.
    pub dispatches: Vec<serde_json::Value>,
    pub signing_key: Option<SshKey>,
    pub webhooks: Webhooks,
    last_id: u64,
}

/// GitHub reads the old names of the levels and writes the new ones.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    None,
    #[serde(rename(deserialize = "pull"))]
    Read,
    #[serde(rename(deserialize = "push"))]
    Write,
    Admin,
}

impl World {
    pub fn new(url: &str, storage: &Path, repo: RepoName) -> Self {
        Self {
            url: url.to_owned(),
            storage: storage.join(repo.id().to_string()),
            repo,
            new_name: None,
            private: true,
            bot_may_propose: true,
            collaborators: [(repo.owner, Access::Admin)].into(),
            rulesets: Vec::new(),
            issues: BTreeMap::new(),
            pulls: BTreeMap::new(),
            comments: BTreeMap::new(),
            reviews: BTreeMap::new(),
            check_runs: BTreeMap::new(),
            statuses: Vec::new(),
            activity: Vec::new(),
            dispatches: Vec::new(),
            signing_key: None,
            webhooks: Webhooks::default(),
            // GitHub's ids outgrew 32 bits, and must never be mistaken for pull request numbers.
            last_id: 5_000_000_000,
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn pull_mut(&mut self, number: u64) -> &mut Pull {
        self.pulls.get_mut(&number).expect("the route has looked the pull request up")
    }

    pub fn open_pulls(&self) -> impl Iterator<Item = &Pull> {
        self.pulls.values().filter(|pull| self.issues[&pull.number].is_open())
    }

    pub fn comments_on(&self, number: u64) -> impl Iterator<Item = &Comment> {
        self.comments.values().filter(move |comment| comment.issue == number)
    }

    /// What `caller` may do with the commits in `owner`'s copy of the repository.
    pub fn access(&self, owner: Login, caller: Option<&Caller>) -> Access {
        let public = if self.private { Access::None } else { Access::Read };
        match caller {
            Some(Caller::Person(login)) if *login == owner => Access::Admin,
            Some(Caller::Person(login)) => match self.collaborators.get(login) {
                Some(granted) if owner == self.repo.owner => *granted,
                // Those who can see a repository can see its forks, and no more.
                Some(_) => Access::Read,
                None => public,
            },
            Some(Caller::Installation(_, grant))
                if grant.repositories.contains(&RepoName { owner, ..self.repo }) =>
            {
                if grant.allows("contents", Level::Write) {
                    Access::Write
                } else if grant.allows("contents", Level::Read) {
                    Access::Read
                } else {
                    public
                }
            }
            _ => public,
        }
    }

    pub fn api_url(&self, route: impl Display) -> String {
        format!("{}{API}/repos/{}{route}", self.url, self.repo)
    }

    pub fn web_url(&self, page: impl Display) -> String {
        format!("{}/{}{page}", self.url, self.repo)
    }

    pub fn git_dir(&self, owner: &str) -> PathBuf {
        self.storage.join(owner).join(format!("{}.git", self.repo.name))
    }

    pub fn git(&self) -> Git {
        self.git_of(self.repo.owner)
    }

    pub fn git_of(&self, owner: &str) -> Git {
        Git::new(self.git_dir(owner), "github")
    }

    pub fn create_copy(&self, owner: &str) {
        fs::create_dir_all(self.git_dir(owner)).unwrap();
        fs::File::options().create(true).append(true).open(self.signers_file()).unwrap();
        let git = self.git_of(owner);
        git.run(&["init", "--bare", "--initial-branch=main", "--template="]);
        for (name, value) in [
            ("core.hooksPath", HOOKS),
            ("gpg.format", "ssh"),
            ("gpg.ssh.allowedSignersFile", self.signers_file().to_str().unwrap()),
            ("receive.autogc", "false"),
            ("receive.hideRefs", "refs/pull"),
            ("uploadpack.allowAnySHA1InWant", "true"),
            ("uploadpack.allowFilter", "true"),
        ] {
            git.run(&["config", name, value]);
        }
    }
}

impl RepoName {
    pub fn find(owner: &str, name: &str) -> Option<Self> {
        REPOSITORIES
            .iter()
            .copied()
            .find(|it| it.owner.eq_ignore_ascii_case(owner) && it.name.eq_ignore_ascii_case(name))
    }

    pub fn id(self) -> u64 {
        let place = REPOSITORIES.iter().position(|other| other.name == self.name).unwrap();
        1000 * (place as u64 + 1) + accounts::id(self.owner)
    }
}

impl Display for RepoName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.owner, self.name)
    }
}

/// GitHub's clock has whole seconds, so "after" is often "at the same time".
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap()
}
