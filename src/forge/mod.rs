//! What the bot needs from a forge, in our own types, and the forges that provide it.

mod account;
mod app;
mod audit;
mod cache;
mod check;
mod check_runs;
mod client;
mod connection;
mod failure;
mod flavour;
mod gitea;
mod github;
mod http;
mod model;
mod patience;
mod policy;
mod posts;
mod registration;
mod rest;
mod size;
mod statuses;
#[cfg(test)]
mod tests;
mod threads;
mod translate;
pub mod webhook;
mod wire;

use async_trait::async_trait;
use jiff::Timestamp;

pub use account::{Account, Credentials};
pub use check::{Annotation, Check, CheckState, FailedCheck, Level};
pub use model::{
    BranchRules, Comment, InlineComment, Issue, Labelling, Proposed, Pull, PullState, Push, RepoName,
    Repository, Review, Stance, User,
};
pub use patience::{Patience, Tries};
pub use registration::{Registered, Registration};
pub use size::is_copy;
pub use threads::{NewNote, Note, ReviewThread};

use crate::error::Result;
use crate::git::{Remote, Sha};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Github,
    Gitea,
}

/// One repository on a forge, as the bot's account sees it.
///
/// Text that passes a limit of the forge's is cut, and no call posts twice, even if a reply is lost.
#[async_trait]
pub trait Forge: Send + Sync {
    fn clone_url(&self) -> String;
    /// Its token lasts ten minutes or more, so ask before each use of git. If git fails, `repository`
    /// replaces a token that was revoked, and finds the new address after a rename.
    async fn git_access(&self) -> Result<Remote>;
    fn commit_url(&self, commit: Sha) -> String;
    /// The page from which a person can open a pull request.
    fn compare_url(&self, base: &str, branch: &str) -> String;
    /// In bytes.
    fn largest_file(&self) -> Option<u64>;
    fn workflow_folders(&self) -> &'static [&'static str];
    async fn repository(&self) -> Result<Repository>;

    async fn can_write(&self, login: &str) -> Result<bool>;
    async fn is_in_team(&self, organisation: &str, team: &str, login: &str) -> Result<bool>;

    /// An issue or a pull request.
    async fn issue(&self, number: u64) -> Result<Option<Issue>>;
    /// Issues and pull requests, in any state.
    async fn issues_changed_since(&self, since: Timestamp) -> Result<Vec<Issue>>;
    /// Without pull requests.
    async fn open_issues_by(&self, login: &str) -> Result<Vec<Issue>>;
    async fn create_issue(&self, title: &str, body: &str) -> Result<u64>;
    async fn edit_issue(&self, number: u64, body: &str) -> Result<()>;
    async fn close_issue(&self, number: u64) -> Result<()>;
    /// Oldest first.
    async fn labellings(&self, number: u64) -> Result<Vec<Labelling>>;

    async fn pull(&self, number: u64) -> Result<Pull>;
    async fn open_pulls(&self) -> Result<Vec<Pull>>;
    /// Opens a pull request, or finds the open one between these branches and leaves it as it is.
    async fn propose(&self, branch: &str, base: &str, title: &str, body: &str) -> Result<Proposed>;
    async fn describe_pull(&self, number: u64, title: &str, body: &str) -> Result<()>;
    async fn close_pull(&self, number: u64) -> Result<()>;

    /// Those on an issue or a pull request, oldest first.
    async fn comments(&self, number: u64) -> Result<Vec<Comment>>;
    /// Those made or edited since then in the whole repository, each with its thread.
    async fn comments_since(&self, since: Timestamp) -> Result<Vec<(u64, Comment)>>;
    async fn comment(&self, number: u64, body: &str) -> Result<u64>;
    async fn edit_comment(&self, comment: u64, body: &str) -> Result<()>;
    /// Shows the author that the bot has seen the comment.
    async fn acknowledge(&self, comment: u64) -> Result<()>;

    /// The submitted reviews, oldest first.
    async fn reviews(&self, pull: u64) -> Result<Vec<Review>>;
    async fn inline_comments(&self, pull: u64, review: u64) -> Result<Vec<InlineComment>>;
    /// `reviewers` are logins and `organisation/team` names.
    async fn request_review(&self, pull: u64, reviewers: &[String]) -> Result<()>;

    /// Resolved or not, oldest first.
    async fn review_threads(&self, pull: u64) -> Result<Vec<ReviewThread>>;
    /// Leaves the notes as one review that only comments. `false` if the forge will not have them on those lines.
    async fn comment_inline(&self, pull: u64, commit: Sha, body: &str, notes: &[NewNote]) -> Result<bool>;
    async fn answer(&self, pull: u64, thread: &ReviewThread, body: &str) -> Result<()>;
    async fn edit_note(&self, note: u64, body: &str) -> Result<()>;

    /// The check runs and statuses whose latest result is a failure, the bot's own among them.
    async fn failed_checks(&self, commit: Sha) -> Result<Vec<FailedCheck>>;
    /// The name and latest state of each check run and status.
    async fn check_states(&self, commit: Sha) -> Result<Vec<(String, CheckState)>>;
    /// The first few of those that the check left on lines.
    async fn annotations(&self, check: &FailedCheck) -> Result<Vec<Annotation>>;
    /// The end of the log, if the check is an Actions job. It may begin in the middle of a line.
    async fn job_log(&self, commit: Sha, check: &FailedCheck) -> Result<Option<String>>;
    /// Whether the bot has reported this check as finished.
    async fn has_check(&self, commit: Sha, name: &str, key: &str) -> Result<bool>;
    /// Creates or updates the check with this commit, name and key: a check run for an App, else a status.
    async fn report(&self, check: &Check) -> Result<()>;

    /// Starts a workflow by its file's name. Returns the forge's refusal, if any. A lost reply may start two.
    async fn start_workflow(
        &self,
        file: &str,
        branch: &str,
        inputs: &[(&str, &str)],
    ) -> Result<Option<String>>;

    /// The forge's record can lag behind git, so compare `after` with the commit in question.
    async fn last_push(&self, branch: &str) -> Result<Option<Push>>;
    /// As far as the bot may see them. The branch need not exist.
    async fn rules(&self, branch: &str) -> Result<BranchRules>;
    fn signs_commits(&self) -> bool;
    /// Has the forge make and sign a commit from objects that it already has. No ref moves.
    async fn make_commit(&self, message: &str, tree: Sha, parents: &[Sha]) -> Result<Sha>;
}
