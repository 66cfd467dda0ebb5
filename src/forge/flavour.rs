//! The places where the forges differ.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use super::client::Client;
use super::connection::Paging;
use super::rest::Rest;
use super::{BranchRules, FailedCheck, Labelling, Push, RepoName, ReviewThread, wire};
use crate::error::Result;
use crate::git::Sha;

#[async_trait]
pub trait Flavour: Send + Sync {
    fn api_url(&self, web_url: &str) -> String;
    fn paging(&self) -> Paging;
    fn largest_file(&self) -> Option<u64>;
    fn workflow_folders(&self) -> &'static [&'static str];
    fn has_check_runs(&self) -> bool;

    fn open_pulls_filter(&self, repo: &RepoName, branch: &str) -> String;
    fn author_filter(&self, login: &str) -> String;
    fn email(&self, user: &wire::User, host: &str) -> String;
    /// A list that has all of a review's inline comments, and perhaps others.
    fn inline_comments_route(&self, pull: u64, review: u64) -> String;
    fn line_of(&self, comment: &wire::InlineComment) -> Option<u64>;
    /// The field of a new inline comment that holds its line in the head.
    fn line_field(&self) -> &'static str;
    /// The route, under the pull request's, and the request that add a note to a thread.
    fn answer(&self, thread: &ReviewThread, body: &str) -> (String, Value);
    fn note_route(&self, note: u64) -> String;
    /// What to do when the forge will not say who can write.
    fn permission_hint(&self) -> &'static str;

    async fn is_in_team(&self, client: &Client, organisation: &str, team: &str, login: &str) -> Result<bool>;
    /// Those changed since then, and perhaps others.
    async fn recent_issues(&self, rest: &Rest, since: Timestamp) -> Result<Vec<wire::Issue>>;
    async fn labellings(&self, rest: &Rest, number: u64) -> Result<Vec<Labelling>>;
    async fn review_threads(&self, rest: &Rest, pull: u64) -> Result<Vec<ReviewThread>>;
    async fn job_of(&self, rest: &Rest, commit: Sha, check: &FailedCheck) -> Result<Option<u64>>;
    async fn last_push(&self, rest: &Rest, branch: &str) -> Result<Option<Push>>;
    async fn rules(&self, rest: &Rest, branch: &str) -> Result<BranchRules>;
}
