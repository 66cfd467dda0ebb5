//! Repositories, and the checks on their commits.

use serde_json::{Value, json};

use super::{LONG_AGO, app, fill, fill_urls, node_id, user};
use crate::github::API;
use crate::github::accounts::Login;
use crate::github::checks::CheckRun;
use crate::github::threads::Tip;
use crate::github::world::{RepoName, World};

/// `owner`'s copy: the repository itself, or a fork.
pub fn repository(world: &World, owner: Login) -> Value {
    let repo = RepoName { owner, ..world.repo };
    let url = format!("{}{API}/repos/{repo}", world.url);
    let called = RepoName { name: world.new_name.unwrap_or(repo.name), ..repo };
    let mut repository = json!({
        "id": repo.id(),
        "node_id": node_id("R", repo.id()),
        "name": called.name,
        "full_name": called.to_string(),
        "owner": user(&world.url, owner),
        "private": world.private,
        "visibility": if world.private { "private" } else { "public" },
        "fork": repo != world.repo,
        "default_branch": "main",
        "has_issues": true,
        "url": url,
        "html_url": format!("{}/{repo}", world.url),
        "clone_url": format!("{}/{repo}.git", world.url),
    });
    let unread = "archive assignees blobs branches collaborators comments commits compare contents contributors \
        deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events \
        issues keys labels languages merges milestones notifications pulls releases ssh stargazers statuses \
        subscribers subscription svn tags teams trees";
    fill_urls(&mut repository, unread, &url);
    let counts = "forks forks_count network_count open_issues open_issues_count size stargazers_count \
        subscribers_count watchers watchers_count";
    fill(&mut repository, counts, &json!(0));
    let switches = "archived disabled has_discussions has_downloads has_pages has_projects has_wiki";
    fill(&mut repository, switches, &json!(false));
    fill(&mut repository, "description homepage language license mirror_url", &Value::Null);
    fill(&mut repository, "created_at pushed_at updated_at", &json!(LONG_AGO));
    repository
}

pub fn check_run(world: &World, run: &CheckRun) -> Value {
    let url = world.api_url(format!("/check-runs/{}", run.id));
    let repo = json!({ "id": world.repo.id(), "name": world.repo.name, "url": world.api_url("") });
    let end = |tip: &Tip| json!({ "ref": tip.branch, "sha": tip.sha, "repo": repo });
    // A fork's pull request is never among them.
    let pulls = world
        .open_pulls()
        .filter(|pull| pull.head.sha == run.head_sha && pull.head.owner == world.repo.owner);
    let pulls = pulls.map(|pull| {
        let url = world.api_url(format!("/pulls/{}", pull.number));
        json!({ "id": pull.id(), "number": pull.number, "url": url, "head": end(&pull.head), "base": end(&pull.base) })
    });
    json!({
        "id": run.id,
        "node_id": node_id("CR", run.id),
        "name": run.name,
        "head_sha": run.head_sha,
        "external_id": run.external_id,
        "url": url,
        "html_url": world.web_url(format!("/runs/{}", run.id)),
        "details_url": run.details_url,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": run.started_at,
        "completed_at": run.completed_at,
        "output": {
            "title": run.title,
            "summary": run.summary,
            "text": run.text,
            "annotations_count": run.annotations.len(),
            "annotations_url": format!("{url}/annotations"),
        },
        "check_suite": { "id": 1 },
        "app": app(&world.url, run.app),
        "pull_requests": pulls.collect::<Value>(),
    })
}
