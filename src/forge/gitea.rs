//! Where Gitea has ways of its own.

mod feed;
mod jobs;
mod rules;
mod threads;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Client;
use super::connection::Paging;
use super::failure::Expected;
use super::flavour::Flavour;
use super::http::segment;
use super::rest::Rest;
use super::{BranchRules, FailedCheck, Labelling, Push, RepoName, ReviewThread, wire};
use crate::error::Result;
use crate::git::Sha;

pub struct Gitea;

#[derive(Deserialize, Serialize)]
struct Team {
    id: u64,
    name: String,
}

#[derive(Deserialize, Serialize)]
struct Event {
    id: u64,
    #[serde(rename = "type")]
    kind: String,
    /// For a label, "1" if it was added.
    body: String,
    user: Option<wire::User>,
    label: Option<wire::Label>,
    created_at: Timestamp,
}

#[async_trait]
impl Flavour for Gitea {
    fn api_url(&self, web_url: &str) -> String {
        format!("{web_url}/api/v1")
    }

    fn paging(&self) -> Paging {
        Paging { parameter: "limit", size: 50 }
    }

    fn largest_file(&self) -> Option<u64> {
        None
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[".github/workflows", ".gitea/workflows"]
    }

    fn has_check_runs(&self) -> bool {
        false
    }

    /// It cannot filter by branch.
    fn open_pulls_filter(&self, _: &RepoName, _: &str) -> String {
        "state=open".into()
    }

    fn author_filter(&self, login: &str) -> String {
        format!("type=issues&created_by={}", segment(login))
    }

    fn email(&self, user: &wire::User, host: &str) -> String {
        user.email
            .clone()
            .filter(|email| !email.is_empty())
            .unwrap_or_else(|| format!("{}@noreply.{host}", user.login))
    }

    fn inline_comments_route(&self, pull: u64, review: u64) -> String {
        format!("/pulls/{pull}/reviews/{review}/comments")
    }

    /// Here a position is a line of the file, where on GitHub it is a line of the diff.
    fn line_of(&self, comment: &wire::InlineComment) -> Option<u64> {
        comment.position.filter(|line| *line > 0)
    }

    fn line_field(&self) -> &'static str {
        "new_position"
    }

    /// It has no route for a reply, but a review's comment joins the conversation on its line.
    fn answer(&self, thread: &ReviewThread, body: &str) -> (String, Value) {
        let line = if thread.is_on_old_code { "old_position" } else { self.line_field() };
        let comment = json!({ "path": thread.path, line: thread.line, "body": body });
        ("reviews".into(), json!({ "event": "COMMENT", "comments": [comment] }))
    }

    fn note_route(&self, note: u64) -> String {
        format!("/issues/comments/{note}")
    }

    fn permission_hint(&self) -> &'static str {
        "make the bot an administrator of this repository, as Gitea tells nobody else who can write"
    }

    async fn is_in_team(&self, client: &Client, organisation: &str, team: &str, login: &str) -> Result<bool> {
        // Its search finds only the teams that the bot is itself in.
        let route = format!("/orgs/{}/teams", segment(organisation));
        let teams: Vec<Team> = client.list(&route).await.if_found()?.unwrap_or_default();
        let Some(team) = teams.iter().find(|found| found.name.eq_ignore_ascii_case(team)) else {
            return Ok(false);
        };
        let route = format!("/teams/{}/members/{}", team.id, segment(login));
        Ok(client.get::<wire::Present>(&route).await.if_found()?.is_some())
    }

    async fn recent_issues(&self, rest: &Rest, since: Timestamp) -> Result<Vec<wire::Issue>> {
        rest.list(format!("/issues?state=all&since={since:.0}")).await
    }

    async fn labellings(&self, rest: &Rest, number: u64) -> Result<Vec<Labelling>> {
        let labelling = |event: Event| {
            let label = event.label.filter(|_| event.kind == "label" && event.body == "1")?.into_name();
            Some(Labelling { id: event.id, label, by: rest.account.user(event.user?), at: event.created_at })
        };
        // Asked for whole: its pages have no link or total, and lose their inline comments after being cut.
        let timeline: Option<Vec<_>> =
            rest.client.get(&rest.route(format!("/issues/{number}/timeline"))).await?;
        Ok(timeline.into_iter().flatten().filter_map(labelling).collect())
    }

    async fn review_threads(&self, rest: &Rest, pull: u64) -> Result<Vec<ReviewThread>> {
        threads::of(rest, pull).await
    }

    async fn job_of(&self, rest: &Rest, commit: Sha, check: &FailedCheck) -> Result<Option<u64>> {
        jobs::linked_as(rest, commit, check.url.as_deref().unwrap_or_default()).await
    }

    async fn last_push(&self, rest: &Rest, branch: &str) -> Result<Option<Push>> {
        feed::last_push(rest, branch).await
    }

    async fn rules(&self, rest: &Rest, branch: &str) -> Result<BranchRules> {
        rules::of(rest, branch).await
    }
}
