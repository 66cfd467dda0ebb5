//! Where GitHub, and GitHub Enterprise Server, have ways of their own.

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
use crate::error::{Attempt, Result};
use crate::git::{Sha, branch_ref};

const WEEK_SECONDS: i64 = 7 * 24 * 60 * 60;

pub struct GitHub;

#[derive(Deserialize, Serialize)]
struct Membership {
    state: String,
}

#[derive(Deserialize, Serialize)]
struct Event {
    id: u64,
    event: String,
    actor: Option<wire::User>,
    label: Option<wire::Label>,
    created_at: Timestamp,
}

#[derive(Deserialize, Serialize)]
struct Activity {
    actor: Option<wire::User>,
    timestamp: Timestamp,
    before: String,
    after: String,
}

#[async_trait]
impl Flavour for GitHub {
    fn api_url(&self, web_url: &str) -> String {
        match web_url.strip_prefix("https://") {
            Some(host) if host == "github.com" || host.ends_with(".ghe.com") => format!("https://api.{host}"),
            _ => format!("{web_url}/api/v3"),
        }
    }

    fn paging(&self) -> Paging {
        Paging { parameter: "per_page", size: 100 }
    }

    fn largest_file(&self) -> Option<u64> {
        Some(100 << 20)
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[".github/workflows"]
    }

    fn has_check_runs(&self) -> bool {
        true
    }

    fn open_pulls_filter(&self, repo: &RepoName, branch: &str) -> String {
        format!("state=open&head={}", segment(&format!("{}:{branch}", repo.owner())))
    }

    fn author_filter(&self, login: &str) -> String {
        format!("creator={}", segment(login))
    }

    fn email(&self, user: &wire::User, host: &str) -> String {
        format!("{}+{}@users.noreply.{host}", user.id, user.login)
    }

    /// The route for one review is an old one, and gives no lines.
    fn inline_comments_route(&self, pull: u64, _: u64) -> String {
        format!("/pulls/{pull}/comments")
    }

    fn line_of(&self, comment: &wire::InlineComment) -> Option<u64> {
        comment.line
    }

    fn line_field(&self) -> &'static str {
        "line"
    }

    fn answer(&self, thread: &ReviewThread, body: &str) -> (String, Value) {
        (format!("comments/{}/replies", thread.id), json!({ "body": body }))
    }

    fn note_route(&self, note: u64) -> String {
        format!("/pulls/comments/{note}")
    }

    fn permission_hint(&self) -> &'static str {
        "check that the bot's token can read this repository's metadata"
    }

    async fn is_in_team(&self, client: &Client, organisation: &str, team: &str, login: &str) -> Result<bool> {
        let route =
            format!("/orgs/{}/teams/{}/memberships/{}", segment(organisation), segment(team), segment(login));
        // Someone who is only invited has the state "pending".
        Ok(client.get(&route).await.if_found()?.is_some_and(|Membership { state }| state == "active"))
    }

    /// Asks from the start of a week, because a request is free only if it is the same as the last.
    async fn recent_issues(&self, rest: &Rest, since: Timestamp) -> Result<Vec<wire::Issue>> {
        let second = since.as_second();
        let start = Timestamp::from_second(second - second % WEEK_SECONDS).trying_to("round a time")?;
        let route = rest.route(format!("/issues?state=all&sort=updated&direction=desc&since={start}"));
        Ok(rest
            .client
            .list_until(&route, |issue: &wire::Issue| issue.updated_at.as_second() < second)
            .await?)
    }

    async fn labellings(&self, rest: &Rest, number: u64) -> Result<Vec<Labelling>> {
        let labelling = |event: Event| {
            let label = event.label.filter(|_| event.event == "labeled")?.into_name();
            Some(Labelling { id: event.id, label, by: rest.account.user(event.actor?), at: event.created_at })
        };
        Ok(rest.list(format!("/issues/{number}/events")).await?.into_iter().filter_map(labelling).collect())
    }

    async fn review_threads(&self, rest: &Rest, pull: u64) -> Result<Vec<ReviewThread>> {
        threads::of(rest, &rest.account.graphql_url(), pull).await
    }

    async fn job_of(&self, _: &Rest, _: Sha, check: &FailedCheck) -> Result<Option<u64>> {
        Ok(check.job)
    }

    async fn last_push(&self, rest: &Rest, branch: &str) -> Result<Option<Push>> {
        let name = branch_ref(branch);
        let route = rest.route(format!("/activity?ref={}&direction=desc&per_page=1", segment(&name)));
        let push = |activity: Activity| {
            Some(Push {
                by: rest.account.user_or_ghost(activity.actor),
                at: activity.timestamp,
                before: wire::commit(&activity.before),
                after: wire::commit(&activity.after)?,
            })
        };
        Ok(rest.client.get::<Vec<Activity>>(&route).await?.into_iter().next().and_then(push))
    }

    async fn rules(&self, rest: &Rest, branch: &str) -> Result<BranchRules> {
        rules::of(rest, branch).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_is_found_from_the_web_address() {
        assert_eq!(GitHub.api_url("https://github.com"), "https://api.github.com");
        assert_eq!(GitHub.api_url("https://git.example.test"), "https://git.example.test/api/v3");
    }
}
