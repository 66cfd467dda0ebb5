//! Pull requests and their reviews.

use serde_json::{Value, json};

use super::issues::{association, page_url, thread};
use super::{fill, fill_urls, join, links, node_id, repository, user};
use crate::github::threads::{InlineComment, Pull, Review, Tip};
use crate::github::world::World;

/// A pull request as lists and review events have it: without `merged` and `merged_by`.
pub fn simple_pull(world: &World, pull: &Pull) -> Value {
    let (issue, url) = (&world.issues[&pull.number], api_url(world, pull.number));
    let reviewers = pull.requested_reviewers.iter().map(|login| user(&world.url, login));
    let mut own = json!({
        "id": pull.id(),
        "node_id": node_id("PR", pull.id()),
        "url": url,
        "issue_url": world.api_url(format!("/issues/{}", pull.number)),
        "draft": false,
        "head": tip(world, &pull.head),
        "base": tip(world, &pull.base),
        "requested_reviewers": reviewers.collect::<Value>(),
        "requested_teams": [],
        "auto_merge": null,
        "merged_at": pull.merge.as_ref().and(issue.closed_at),
        "merge_commit_sha": pull.merge.as_ref().map(|merge| &merge.sha),
        "_links": links("comments commits html issue review_comment review_comments self statuses", &url),
    });
    fill_urls(&mut own, "comments commits diff patch review_comment review_comments statuses", &url);
    join(thread(world, issue), own)
}

pub fn pull(world: &World, pull: &Pull) -> Value {
    let mut details = json!({
        "merged": pull.merge.is_some(),
        "merged_by": pull.merge.as_ref().map(|merge| user(&world.url, merge.by)),
        // As GitHub has it until a job in the background has looked.
        "mergeable": null,
        "mergeable_state": "unknown",
        "maintainer_can_modify": false,
        "comments": world.comments_on(pull.number).count(),
    });
    fill(&mut details, "additions changed_files commits deletions review_comments", &json!(0));
    join(simple_pull(world, pull), details)
}

pub fn review(world: &World, review: &Review) -> Value {
    let url = api_url(world, review.pull);
    json!({
        "id": review.id,
        "node_id": node_id("PRR", review.id),
        "html_url": format!("{}#pullrequestreview-{}", page_url(world, review.pull), review.id),
        "pull_request_url": url,
        "user": user(&world.url, review.author),
        "author_association": association(world, review.author),
        "state": review.verdict,
        "body": review.body,
        "commit_id": review.commit,
        "submitted_at": review.submitted_at,
        "_links": links("html pull_request", &url),
    })
}

/// As the route for one review gives it, with no line.
pub fn inline_comment(world: &World, review: &Review, comment: &InlineComment) -> Value {
    let url = world.api_url(format!("/pulls/comments/{}", comment.id));
    json!({
        "id": comment.id,
        "node_id": node_id("PRRC", comment.id),
        "url": url,
        "html_url": format!("{}#discussion_r{}", page_url(world, review.pull), comment.id),
        "pull_request_url": api_url(world, review.pull),
        "pull_request_review_id": review.id,
        "user": user(&world.url, review.author),
        "author_association": association(world, review.author),
        "body": comment.body,
        "path": comment.path,
        "diff_hunk": "",
        // An offset into the diff, which is the line number only in a new file.
        "position": comment.line,
        "original_position": comment.line,
        "commit_id": review.commit,
        "original_commit_id": review.commit,
        "created_at": review.submitted_at,
        "updated_at": review.submitted_at,
        "_links": links("html pull_request self", &url),
    })
}

fn tip(world: &World, tip: &Tip) -> Value {
    json!({
        "label": tip.label(),
        "ref": tip.branch,
        "sha": tip.sha,
        "user": user(&world.url, tip.owner),
        "repo": repository(world, tip.owner),
    })
}

fn api_url(world: &World, number: u64) -> String {
    world.api_url(format!("/pulls/{number}"))
}
