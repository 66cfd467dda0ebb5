//! Routes that request, submit, list and dismiss reviews.

use axum::extract::Path;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::accounts::{self, Login};
use super::paging::Page;
use super::rest::{Call, Refusal, Reply, check_length, created, ok};
use super::threads::{InlineComment, Review, Verdict};
use super::world::{Access, now};
use super::{Shared, wire};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/pulls/{number}/comments", get(all_inline_comments))
        .route("/pulls/{number}/requested_reviewers", post(request))
        .route("/pulls/{number}/reviews", get(list).post(submit))
        .route("/pulls/{number}/reviews/{id}/comments", get(inline_comments))
        .route("/pulls/{number}/reviews/{id}/dismissals", put(dismiss))
}

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    reviewers: Vec<String>,
}

/// One unsuitable name refuses the whole request.
async fn request(mut call: Call, Path(number): Path<u64>, Json(request): Json<Request>) -> Reply {
    call.pull(number)?;
    let author = call.issue(number)?.author;
    call.require(Access::Write)?;
    let suitable = |name: &String| match accounts::named(name) {
        Some(user) if user == author => {
            Err(Refusal::invalid("Review cannot be requested from pull request author."))
        }
        Some(user) if call.world.collaborators.contains_key(user) => Ok(user),
        _ => Err(Refusal::invalid("Reviews may only be requested from collaborators.")),
    };
    let reviewers: Vec<Login> = request.reviewers.iter().map(suitable).collect::<Result<_, _>>()?;
    for reviewer in reviewers {
        if call.world.pull_mut(number).requested_reviewers.insert(reviewer) {
            let details = json!({ "requested_reviewer": wire::user(&call.world.url, reviewer) });
            call.world.touch(number);
            call.world.announce_change("review_requested", call.user, number, details);
        }
    }
    created(wire::simple_pull(&call.world, call.pull(number)?))
}

async fn list(call: Call, page: Page, Path(number): Path<u64>) -> Reply {
    call.pull(number)?;
    let reviews = call.world.reviews.values().filter(|review| review.pull == number);
    page.of(reviews.map(|review| wire::review(&call.world, review)))
}

#[derive(Deserialize)]
struct Submission {
    event: Verdict,
    commit_id: Option<String>,
    #[serde(default)]
    body: String,
    #[serde(default)]
    comments: Vec<InlineComment>,
}

/// Anyone who can see a pull request can review it. Whether that counts is for the reader to check.
async fn submit(mut call: Call, Path(number): Path<u64>, Json(mut new): Json<Submission>) -> Reply {
    let pull = call.pull(number)?;
    check_length(&new.body)?;
    if call.issue(number)?.author == call.user && new.event != Verdict::Commented {
        return Err(Refusal::unprocessable("Can not approve or request changes on your own pull request"));
    }
    let commit = new.commit_id.unwrap_or_else(|| pull.head.sha.clone());
    for comment in &mut new.comments {
        check_length(&comment.body)?;
        if !call.world.diff_shows(number, &commit, comment) {
            return Err(Refusal::unprocessable("Line could not be resolved"));
        }
        comment.id = call.world.next_id();
    }
    let id = call.world.next_id();
    let review = Review {
        id,
        pull: number,
        author: call.user,
        verdict: new.event,
        body: new.body,
        commit,
        comments: new.comments,
        submitted_at: now(),
    };
    call.world.reviews.insert(id, review);
    call.world.pull_mut(number).requested_reviewers.remove(call.user);
    announce(&mut call, "submitted", id);
    ok(wire::review(&call.world, &call.world.reviews[&id]))
}

async fn inline_comments(call: Call, page: Page, Path((number, id)): Path<(u64, u64)>) -> Reply {
    let review = find(&call, number, id)?;
    page.of(review.comments.iter().map(|comment| wire::inline_comment(&call.world, review, comment)))
}

async fn all_inline_comments(call: Call, page: Page, Path(number): Path<u64>) -> Reply {
    call.pull(number)?;
    let reviews = call.world.reviews.values().filter(|review| review.pull == number);
    let comments = reviews.flat_map(|review| review.comments.iter().map(move |comment| (review, comment)));
    page.of(comments.map(|(review, comment)| {
        wire::join(wire::inline_comment(&call.world, review, comment), json!({ "line": comment.line }))
    }))
}

async fn dismiss(mut call: Call, Path((number, id)): Path<(u64, u64)>) -> Reply {
    call.require(Access::Write)?;
    if !matches!(find(&call, number, id)?.verdict, Verdict::Approved | Verdict::ChangesRequested) {
        return Err(Refusal::unprocessable("Can not dismiss a commented or dismissed pull request review"));
    }
    call.world.reviews.get_mut(&id).unwrap().verdict = Verdict::Dismissed;
    announce(&mut call, "dismissed", id);
    ok(wire::review(&call.world, &call.world.reviews[&id]))
}

fn find(call: &Call, number: u64, id: u64) -> Result<&Review, Refusal> {
    call.world.reviews.get(&id).filter(|review| review.pull == number).ok_or_else(Refusal::not_found)
}

fn announce(Call { user, world, .. }: &mut Call, action: &str, id: u64) {
    let number = world.reviews[&id].pull;
    world.touch(number);
    let pull = wire::simple_pull(world, &world.pulls[&number]);
    let mut review = wire::review(world, &world.reviews[&id]);
    // Webhooks write the state in lower case, and REST in upper.
    review["state"] = review["state"].as_str().unwrap().to_lowercase().into();
    world.announce(
        "pull_request_review",
        user,
        json!({ "action": action, "review": review, "pull_request": pull }),
    );
}
