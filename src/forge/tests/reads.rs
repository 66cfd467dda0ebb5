//! Paging, conditional requests, and the replies that take some reading.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::mock::{Mock, demo, post, say, sha, user, usual};
use crate::forge::{BranchRules, Kind};

#[tokio::test]
async fn a_sweep_is_free_although_its_time_moves() {
    let noon: Timestamp = "2026-03-03T12:00:00Z".parse().unwrap();
    let mock = Mock::start(move |_| say(200, [post(1, "alice", "Hello", noon)])).await;
    let account = mock.account(Kind::Github);
    for (minutes, found) in [(-60, 1), (0, 1), (1, 0)] {
        let changed = demo(&account).issues_changed_since(noon + SignedDuration::from_mins(minutes)).await;
        assert_eq!(changed.unwrap().len(), found);
    }
    assert_eq!(mock.statuses(), [200, 304, 304]);
}

#[tokio::test]
async fn a_comment_after_a_full_page_is_seen_although_that_page_is_unchanged() {
    let now = Timestamp::now();
    let mut second_pages = [vec![], vec![], vec![post(100, "alice", "", now)]].into_iter();
    let mock = Mock::start(move |asked| match asked.query.as_str() {
        "per_page=100&page=1" => say(200, (0..100).map(|id| post(id, "alice", "", now)).collect::<Value>()),
        _ => say(200, second_pages.next().unwrap_or_default()),
    })
    .await;
    let forge = mock.github();
    assert_eq!(forge.comments(1).await.unwrap().len(), 100);
    assert_eq!(forge.comments(1).await.unwrap().len(), 101);
    assert_eq!(mock.statuses()[..6], [200, 200, 304, 304, 304, 200]);
}

#[tokio::test]
async fn a_comment_that_is_deleted_between_two_pages_hides_no_other() {
    let (now, mut ids) = (Timestamp::now(), Vec::from_iter(0..150));
    let mock = Mock::start(move |asked| {
        let page = ids.chunks(100).nth(usize::from(asked.query.ends_with('2'))).unwrap();
        let page = say(200, page.iter().map(|id| post(*id, "alice", "", now)).collect::<Value>());
        ids.retain(|id| *id != 7);
        page
    });
    assert!(mock.await.github().comments(1).await.unwrap().iter().any(|comment| comment.id == 100));
}

#[tokio::test]
async fn an_empty_page_ends_no_list_that_has_a_next() {
    let mock = Mock::start(|asked| match asked.query.as_str() {
        "per_page=100&page=1" => say(200, json!([])).with("link", r#"<next>; rel="next""#),
        _ => say(200, [post(1, "alice", "", Timestamp::now())]),
    });
    assert_eq!(mock.await.github().comments(1).await.unwrap().len(), 1);
}

#[tokio::test]
async fn no_reply_is_not_taken_for_no_reviews() {
    let error = Mock::start(|_| say(200, ())).await.github().reviews(1).await.unwrap_err();
    assert!(error.may_pass() && error.to_string().ends_with("/pulls/1/reviews is not JSON"), "{error}");
}

#[tokio::test]
async fn a_repository_that_is_gone_has_neither_closed_its_issues_nor_taken_anyones_access() {
    let (gone, there) = (Mock::start(|_| say(404, ())).await.github(), Mock::start(usual).await.github());
    assert!(gone.issue(1).await.is_err() && gone.can_write("alice").await.is_err());
    assert!(there.issue(1).await.unwrap().is_none() && !there.can_write("alice").await.unwrap());
}

#[tokio::test]
async fn an_archived_repository_is_left_alone() {
    let archived = json!({ "id": 1, "private": true, "default_branch": "main", "archived": true });
    let error =
        Mock::start(move |_| say(200, archived.clone())).await.github().repository().await.unwrap_err();
    assert_eq!(error.to_string(), "alice/demo is archived");
}

#[tokio::test]
async fn a_list_that_is_sent_whole_for_every_page_ends() {
    let now = Timestamp::now();
    let mock =
        Mock::start(move |_| say(200, (0..50).map(|id| post(id, "alice", "", now)).collect::<Value>())).await;
    assert_eq!(demo(&mock.account(Kind::Gitea)).comments(1).await.unwrap().len(), 50);
}

#[tokio::test]
async fn only_rules_that_bind_the_bot_count() {
    let rules = async |branch: &str, rule: Value| {
        let mock = Mock::start(move |asked| match asked.route.as_str() {
            "GET /branches/old" => say(200, json!({ "protection": {} })),
            "GET /rulesets/1" => say(200, json!({ "current_user_can_bypass": "always" })),
            "GET /rulesets/2" => say(200, json!({ "current_user_can_bypass": "pull_requests_only" })),
            route if route.starts_with("GET /rules/branches/") => say(200, [rule.clone()]),
            _ => usual(asked),
        });
        let BranchRules { refuses_pushes, needs_signatures } =
            mock.await.github().rules(branch).await.unwrap();
        (refuses_pushes, needs_signatures)
    };
    assert_eq!(rules("new", json!({ "type": "creation" })).await, (true, false));
    assert_eq!(rules("old", json!({ "type": "creation" })).await, (false, false));
    assert_eq!(rules("old", json!({ "type": "required_signatures" })).await, (false, true));
    assert_eq!(rules("old", json!({ "type": "pull_request", "ruleset_id": 1 })).await, (false, false));
    assert_eq!(rules("old", json!({ "type": "pull_request", "ruleset_id": 2 })).await, (true, false));
    let lenient = json!({ "type": "workflows", "parameters": { "do_not_enforce_on_create": true } });
    assert_eq!(rules("new", lenient.clone()).await, (false, false));
    assert_eq!(rules("old", lenient).await, (true, false));
    let named =
        json!({ "type": "branch_name_pattern", "parameters": { "operator": "regex", "pattern": "^fix/" } });
    assert_eq!(rules("fix/it", named.clone()).await, (false, false));
    assert_eq!(rules("attractor/run/1", named).await, (true, false));
}

/// The entries are in the shape and the order that Gitea 1.25 gives.
#[tokio::test]
async fn giteas_feed_tells_a_push_from_a_new_or_deleted_branch() {
    let entry = |id: u64, kind: &str, branch: &str, is_push: bool| {
        let range = format!("alice/demo/compare/{}...{}", sha('a'), sha('b'));
        let content = json!({ "HeadCommit": { "Sha1": sha('b') }, "CompareURL": range }).to_string();
        json!({
            "id": id, "op_type": kind, "ref_name": format!("refs/heads/{branch}"), "act_user": user("bob"),
            "created": Timestamp::now(), "content": if is_push { &content } else { "" },
        })
    };
    let feed = [
        entry(5, "delete_branch", "gone", false),
        entry(3, "commit_repo", "new", false),
        entry(4, "commit_repo", "new", true),
        entry(2, "commit_repo", "gone", true),
        entry(1, "commit_repo", "main", true),
    ];
    let forge = demo(&Mock::start(move |_| say(200, feed.clone())).await.account(Kind::Gitea));
    let range = async |branch| forge.last_push(branch).await.unwrap().map(|push| (push.before, push.after));
    assert_eq!(range("main").await, Some((Some(sha('a')), sha('b'))));
    assert_eq!(range("new").await, Some((None, sha('b'))));
    assert_eq!(range("gone").await, None);
}
