//! The REST API that GitHub and Gitea share. A `Flavour` supplies the places where they differ.

use std::fmt::Display;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::client::{Client, Wire};
use super::failure::{Answer, Expected};
use super::http::{segment, segments};
use super::{
    Account, Annotation, BranchRules, Check, CheckState, Comment, FailedCheck, Forge, InlineComment, Issue,
    Labelling, NewNote, Proposed, Pull, Push, RepoName, Repository, Review, ReviewThread, check_runs, posts,
    size, statuses, threads, wire,
};
use crate::error::{Error, Result};
use crate::git::{Remote, Sha};

/// Ten minutes, and one for clocks that disagree.
const GIT_TOKEN_LIFE: Duration = Duration::from_mins(11);
const LOG_BYTES: usize = 256 << 10;

pub struct Rest {
    pub account: Account,
    pub client: Client,
    pub repo: RepoName,
    /// The API follows a rename by itself, and git does not.
    pub renamed: OnceLock<RepoName>,
}

impl Rest {
    pub fn route(&self, rest: impl Display) -> String {
        format!("/repos/{}{rest}", self.repo)
    }

    pub async fn list<T: Wire>(&self, route: String) -> Result<Vec<T>> {
        Ok(self.client.list(&self.route(route)).await?)
    }

    pub async fn open_issues(&self, author: &str) -> Result<Vec<wire::Issue>> {
        let filter = self.account.flavour.author_filter(author);
        let open: Vec<wire::Issue> = self.list(format!("/issues?state=open&{filter}")).await?;
        Ok(open.into_iter().filter(|issue| issue.pull_request.is_none()).collect())
    }

    /// The open ones from this repository's own `branch`.
    pub async fn pulls_from(&self, branch: &str) -> Result<Vec<wire::Pull>> {
        let filter = self.account.flavour.open_pulls_filter(&self.repo, branch);
        let open: Vec<wire::Pull> = self.list(format!("/pulls?{filter}")).await?;
        Ok(open
            .into_iter()
            .filter(|pull| pull.head.branch == branch && pull.head.repo == pull.base.repo)
            .collect())
    }

    async fn post(&self, route: String, body: Value) -> Result<()> {
        Ok(self.client.post::<IgnoredAny>(&self.route(route), &body).await.map(drop)?)
    }

    async fn patch(&self, route: String, body: Value) -> Result<()> {
        Ok(self.client.patch(&self.route(route), &body).await?)
    }

    fn web_url(&self, rest: impl Display) -> String {
        format!("{}/{}{rest}", self.account.web_url, self.renamed.get().unwrap_or(&self.repo))
    }

    /// A token that has lost the repository finds nothing in it either, so that is ruled out.
    async fn find<T: Wire>(&self, route: String) -> Answer<Option<T>> {
        let route = self.route(route);
        match self.client.get(&route).await {
            Err(failure) if failure.is_absence() => drop(self.repository().await?),
            found => return found.map(Some),
        }
        Ok(self.client.get(&route).await.if_found()?)
    }
}

#[async_trait]
impl Forge for Rest {
    fn clone_url(&self) -> String {
        self.web_url(".git")
    }

    async fn git_access(&self) -> Result<Remote> {
        Ok(Remote { url: self.web_url(".git"), token: self.client.issuer.pass(GIT_TOKEN_LIFE).await?.token })
    }

    fn commit_url(&self, commit: Sha) -> String {
        self.web_url(format_args!("/commit/{commit}"))
    }

    fn compare_url(&self, base: &str, branch: &str) -> String {
        self.web_url(format_args!("/compare/{}...{}?expand=1", segments(base), segments(branch)))
    }

    fn largest_file(&self) -> Option<u64> {
        self.account.flavour.largest_file()
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        self.account.flavour.workflow_folders()
    }

    async fn repository(&self) -> Result<Repository> {
        let (route, issuer) = (self.route(""), &self.client.issuer);
        let mut found = self.client.get::<wire::Repository>(&route).await.if_found()?;
        // A token stays valid, and sees nothing, once its repository has left the installation.
        if found.is_none() && issuer.withdraw(&issuer.pass(Duration::ZERO).await?).await {
            found = self.client.get(&route).await.if_found()?;
        }
        let found = found.ok_or_else(|| {
            Error::new(format!("the forge shows the bot no repository {}", self.repo))
                .hint("check the name, and that the bot has access to it")
        })?;
        if found.archived {
            return Err(Error::new(format!("{} is archived", self.repo))
                .hint("unarchive it, or take it from the bot"));
        }
        if let Some(app) = self.account.app() {
            app.note_id(&self.repo, found.id).await;
        }
        let repository = Repository::from(found);
        if let Some(name) = repository.name.as_ref().filter(|name| **name != self.repo) {
            self.renamed.get_or_init(|| name.clone());
        }
        Ok(repository)
    }

    /// Octocrab's own call cannot read the word `write`.
    async fn can_write(&self, login: &str) -> Result<bool> {
        match self.find::<wire::Permission>(format!("/collaborators/{}/permission", segment(login))).await {
            Err(refusal) if refusal.status == Some(http::StatusCode::FORBIDDEN) => {
                Err(Error::from(refusal).hint(self.account.flavour.permission_hint()))
            }
            level => {
                Ok(level?.is_some_and(|level| matches!(&*level.permission, "write" | "admin" | "owner")))
            }
        }
    }

    async fn is_in_team(&self, organisation: &str, team: &str, login: &str) -> Result<bool> {
        self.account.flavour.is_in_team(&self.client, organisation, team, login).await
    }

    async fn issue(&self, number: u64) -> Result<Option<Issue>> {
        let found = self.find::<wire::Issue>(format!("/issues/{number}")).await?;
        // A transferred issue redirects to its new self, in another repository.
        Ok(found.filter(|issue| issue.number == number).map(|issue| self.account.issue(issue)))
    }

    async fn issues_changed_since(&self, since: Timestamp) -> Result<Vec<Issue>> {
        let recent = self.account.flavour.recent_issues(self, since).await?.into_iter();
        // The forges count in whole seconds.
        let changed = recent.filter(|issue| issue.updated_at.as_second() >= since.as_second());
        Ok(changed.map(|issue| self.account.issue(issue)).collect())
    }

    async fn open_issues_by(&self, login: &str) -> Result<Vec<Issue>> {
        Ok(self.open_issues(login).await?.into_iter().map(|issue| self.account.issue(issue)).collect())
    }

    async fn create_issue(&self, title: &str, body: &str) -> Result<u64> {
        posts::issue(self, title, body).await
    }

    async fn edit_issue(&self, number: u64, body: &str) -> Result<()> {
        self.patch(format!("/issues/{number}"), json!({ "body": size::body(body) })).await
    }

    async fn close_issue(&self, number: u64) -> Result<()> {
        self.patch(format!("/issues/{number}"), json!({ "state": "closed" })).await
    }

    async fn labellings(&self, number: u64) -> Result<Vec<Labelling>> {
        let mut labellings = self.account.flavour.labellings(self, number).await?;
        labellings.sort_by_key(|labelling| (labelling.at, labelling.id));
        Ok(labellings)
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        Ok(self.account.pull(self.client.get(&self.route(format!("/pulls/{number}"))).await?))
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        Ok(self
            .list("/pulls?state=open".into())
            .await?
            .into_iter()
            .map(|pull| self.account.pull(pull))
            .collect())
    }

    async fn propose(&self, branch: &str, base: &str, title: &str, body: &str) -> Result<Proposed> {
        posts::pull(self, branch, base, title, body).await
    }

    async fn describe_pull(&self, number: u64, title: &str, body: &str) -> Result<()> {
        self.patch(
            format!("/pulls/{number}"),
            json!({ "title": size::title(title), "body": size::body(body) }),
        )
        .await
    }

    async fn close_pull(&self, number: u64) -> Result<()> {
        self.patch(format!("/pulls/{number}"), json!({ "state": "closed" })).await
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let read = || self.list::<wire::Comment>(format!("/issues/{number}/comments"));
        let mut comments = read().await?;
        // One that is deleted between two pages hides another, which could be a receipt.
        if comments.len() >= self.client.connection.paging.size {
            comments = read().await?.into_iter().chain(comments).collect();
            comments.sort_by_key(|comment| comment.id);
            comments.dedup_by_key(|comment| comment.id);
        }
        Ok(comments.into_iter().filter_map(|comment| self.account.comment(comment)).collect())
    }

    async fn comments_since(&self, since: Timestamp) -> Result<Vec<(u64, Comment)>> {
        let placed = |wire::PlacedComment { issue_url, comment }| {
            Some((issue_url.rsplit('/').next()?.parse().ok()?, self.account.comment(comment)?))
        };
        Ok(self
            .list(format!("/issues/comments?since={since:.0}"))
            .await?
            .into_iter()
            .filter_map(placed)
            .collect())
    }

    async fn comment(&self, number: u64, body: &str) -> Result<u64> {
        posts::comment(self, number, body).await
    }

    async fn edit_comment(&self, comment: u64, body: &str) -> Result<()> {
        self.patch(format!("/issues/comments/{comment}"), json!({ "body": size::body(body) })).await
    }

    async fn acknowledge(&self, comment: u64) -> Result<()> {
        self.post(format!("/issues/comments/{comment}/reactions"), json!({ "content": "eyes" })).await
    }

    async fn reviews(&self, pull: u64) -> Result<Vec<Review>> {
        let reviews = self.list(format!("/pulls/{pull}/reviews")).await?;
        Ok(reviews.into_iter().filter_map(|review| self.account.review(review)).collect())
    }

    async fn inline_comments(&self, pull: u64, review: u64) -> Result<Vec<InlineComment>> {
        let comments = self.list(self.account.flavour.inline_comments_route(pull, review)).await?.into_iter();
        let own = comments.filter(|it: &wire::InlineComment| it.pull_request_review_id == Some(review));
        Ok(own.map(|comment| self.account.inline_comment(comment)).collect())
    }

    async fn request_review(&self, pull: u64, reviewers: &[String]) -> Result<()> {
        let teams: Vec<_> = reviewers.iter().filter_map(|name| Some(name.split_once('/')?.1)).collect();
        let people: Vec<_> = reviewers.iter().filter(|name| !name.contains('/')).collect();
        let request = json!({ "reviewers": people, "team_reviewers": teams });
        self.post(format!("/pulls/{pull}/requested_reviewers"), request).await
    }

    async fn review_threads(&self, pull: u64) -> Result<Vec<ReviewThread>> {
        self.account.flavour.review_threads(self, pull).await
    }

    async fn comment_inline(&self, pull: u64, commit: Sha, body: &str, notes: &[NewNote]) -> Result<bool> {
        threads::review(self, pull, commit, body, notes).await
    }

    async fn answer(&self, pull: u64, thread: &ReviewThread, body: &str) -> Result<()> {
        threads::answer(self, pull, thread, body).await
    }

    async fn edit_note(&self, note: u64, body: &str) -> Result<()> {
        self.patch(self.account.flavour.note_route(note), json!({ "body": size::body(body) })).await
    }

    async fn failed_checks(&self, commit: Sha) -> Result<Vec<FailedCheck>> {
        let has_runs = self.account.flavour.has_check_runs();
        let runs = async { if has_runs { check_runs::failed(self, commit).await } else { Ok(Vec::new()) } };
        let (statuses, runs) = tokio::try_join!(statuses::failed(self, commit), runs)?;
        Ok(statuses.into_iter().chain(runs).collect())
    }

    async fn check_states(&self, commit: Sha) -> Result<Vec<(String, CheckState)>> {
        let mut states = statuses::states(self, commit).await?;
        if self.account.flavour.has_check_runs() {
            states.extend(check_runs::states(self, commit).await?);
        }
        Ok(states)
    }

    async fn annotations(&self, check: &FailedCheck) -> Result<Vec<Annotation>> {
        let Some(run) = check.annotated_run else { return Ok(Vec::new()) };
        check_runs::first_annotations(self, run).await
    }

    async fn job_log(&self, commit: Sha, check: &FailedCheck) -> Result<Option<String>> {
        let Some(job) = self.account.flavour.job_of(self, commit, check).await? else { return Ok(None) };
        self.client.end_of(&self.route(format!("/actions/jobs/{job}/logs")), LOG_BYTES).await.if_found()
    }

    async fn has_check(&self, commit: Sha, name: &str, key: &str) -> Result<bool> {
        if self.account.is_installation() {
            check_runs::is_finished(self, commit, name, key).await
        } else {
            statuses::is_finished(self, commit, name, key).await
        }
    }

    async fn report(&self, check: &Check) -> Result<()> {
        if self.account.is_installation() {
            check_runs::report(self, check).await
        } else {
            statuses::report(self, check).await
        }
    }

    async fn start_workflow(
        &self,
        file: &str,
        branch: &str,
        inputs: &[(&str, &str)],
    ) -> Result<Option<String>> {
        let request = json!({ "ref": branch, "inputs": inputs.iter().copied().collect::<Value>() });
        let route = self.route(format!("/actions/workflows/{}/dispatches", segments(file)));
        match self.client.post::<IgnoredAny>(&route, &request).await {
            Err(refusal) if refusal.status.is_some_and(|status| status.is_client_error()) => {
                Ok(Some(refusal.complaint))
            }
            started => Ok(started.map(|_| None)?),
        }
    }

    async fn last_push(&self, branch: &str) -> Result<Option<Push>> {
        self.account.flavour.last_push(self, branch).await
    }

    async fn rules(&self, branch: &str) -> Result<BranchRules> {
        self.account.flavour.rules(self, branch).await
    }

    fn signs_commits(&self) -> bool {
        self.account.is_installation()
    }

    /// GitHub signs only if the request names no author and no committer.
    async fn make_commit(&self, message: &str, tree: Sha, parents: &[Sha]) -> Result<Sha> {
        let request = json!({ "message": message, "tree": tree, "parents": parents });
        let wire::Commit { sha, verification } =
            self.client.post(&self.route("/git/commits"), &request).await?;
        verification.verified.then_some(sha).ok_or_else(|| {
            Error::new(format!("the forge did not sign the commit that it made ({})", verification.reason))
                .hint("give the bot a signing key of its own")
        })
    }
}
