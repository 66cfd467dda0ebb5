//! Retries and rate limits.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::mock::{Mock, demo, post, say, user, usual};
use crate::forge::{Kind, Proposed};

const BODY: &str = "<!-- attractor notice -->\nHeld.\n";

/// A forge that answers the first POST with 502, after it has or has not acted on it.
async fn losing_a_reply(acts: bool) -> Mock {
    let now = Timestamp::now();
    let yesterday = now - SignedDuration::from_hours(24);
    let mut posts =
        vec![post(1, "bot", BODY, yesterday), post(2, "eve", BODY, now), post(3, "bot", "Hi", now)];
    let mut is_first = true;
    Mock::start(move |asked| match asked.route.as_str() {
        "GET /issues/1/comments" => say(200, posts.clone()),
        "GET /issues" => {
            say(200, posts.iter().filter(|post| post["user"] == user("bot")).cloned().collect::<Vec<_>>())
        }
        "POST /issues/1/comments" | "POST /issues" if std::mem::take(&mut is_first) => {
            posts.extend(acts.then(|| post(4, "bot", BODY.trim(), now)));
            say(502, ())
        }
        "POST /issues/1/comments" | "POST /issues" => say(201, post(5, "bot", BODY, now)),
        _ => usual(asked),
    })
    .await
}

#[tokio::test]
async fn a_post_is_repeated_only_if_it_left_nothing() {
    for (acts, id, requests) in [(true, 4, 1), (false, 5, 2)] {
        let mock = losing_a_reply(acts).await;
        assert_eq!(mock.github().comment(1, BODY).await.unwrap(), id);
        assert_eq!(mock.asked("POST /issues/1/comments").len(), requests);

        let mock = losing_a_reply(acts).await;
        assert_eq!(mock.github().create_issue("Held", BODY).await.unwrap(), id);
        assert_eq!(mock.asked("POST /issues").len(), requests);
    }
}

#[tokio::test]
async fn a_post_is_not_repeated_when_the_forge_cannot_say_what_it_left() {
    let mock = Mock::start(|_| say(502, ())).await;
    assert!(mock.github().comment(1, BODY).await.is_err());
    assert_eq!(mock.asked("POST /issues/1/comments").len(), 1);
    assert_eq!(mock.asked("GET /user").len(), 3);
}

#[tokio::test]
async fn a_refused_pull_request_is_found_or_explained() {
    let proposal = async |status, message: &'static str, base: &'static str| {
        let side = |branch| json!({ "ref": branch, "sha": "", "repo": { "full_name": "alice/demo" } });
        let pull = json!({
            "number": 9, "state": "open", "created_at": Timestamp::now(), "head": side("fix"), "base": side(base),
        });
        let mock = Mock::start(move |asked| match asked.route.as_str() {
            "POST /pulls" => say(status, json!({ "errors": [{ "message": message }] })),
            "GET /pulls" => say(200, [pull.clone()]),
            _ => usual(asked),
        });
        mock.await.github().propose("fix", "main", "Fix", "").await
    };
    let actions = "GitHub Actions is not permitted to create or approve pull requests.";
    for (status, message) in [(502, ""), (422, "A pull request already exists"), (403, actions)] {
        assert_eq!(proposal(status, message, "main").await.unwrap(), Proposed::Opened(9));
    }
    let forbidden = proposal(403, actions, "other").await.unwrap();
    assert!(matches!(forbidden, Proposed::Forbidden(why) if why.contains("Allow GitHub Actions to create")));
    let error = proposal(422, "No commits between", "other").await.unwrap_err();
    assert!(error.to_string().contains("(No commits between)"), "{error}");
}

#[tokio::test]
async fn a_short_limit_is_waited_out() {
    let mut replies =
        [say(429, ()).with("retry-after", "1"), say(201, post(8, "bot", "", Timestamp::now()))].into_iter();
    let mock = Mock::start(move |_| replies.next().unwrap()).await;
    assert_eq!(mock.github().comment(1, BODY).await.unwrap(), 8);
}

#[tokio::test]
async fn a_long_limit_stops_every_request_and_is_not_taken_for_a_refusal() {
    let mock = Mock::start(|_| say(403, ()).with("retry-after", "1800")).await;
    let account = mock.account(Kind::Github);
    let error = demo(&account).propose("fix", "main", "Fix", "").await.unwrap_err().in_full();
    assert!(
        error.starts_with("the forge's rate limit holds back POST /repos/alice/demo/pulls; try again in 29m")
    );
    assert!(demo(&account).rules("main").await.is_err());
    assert_eq!(mock.statuses(), [403]);
}

#[tokio::test]
async fn graphql_has_a_limit_of_its_own_and_reports_it_with_200() {
    let reset = (Timestamp::now().as_second() + 1800).to_string();
    let mock = Mock::start(move |asked| match asked.route.as_str() {
        "GET" => usual(asked),
        _ => (say(200, json!({ "errors": [{ "type": "RATE_LIMITED", "message": "Too many" }] })))
            .with("x-ratelimit-remaining", "0")
            .with("x-ratelimit-reset", &reset),
    });
    let forge = mock.await.github();
    assert!(forge.review_threads(1).await.unwrap_err().may_pass());
    forge.repository().await.unwrap();
}

#[tokio::test]
async fn a_refused_token_is_not_tried_again() {
    let mock = Mock::start(|_| say(401, json!({ "message": "Bad credentials" }))).await;
    let error = mock.account(Kind::Github).identity().await.unwrap_err();
    assert_eq!(error.to_string(), "the forge answered 401 Unauthorized to GET /user (Bad credentials)");
    assert_eq!(mock.statuses(), [401]);
}

#[tokio::test]
async fn a_reply_needs_no_body_and_a_comment_is_cut_to_fit() {
    let mock = Mock::start(|_| say(204, ())).await;
    mock.github().acknowledge(1).await.unwrap();
    mock.github().edit_comment(1, &"line\n".repeat(20_000)).await.unwrap();
    assert!(mock.asked("PATCH /issues/comments/1")[0].body["body"].as_str().unwrap().len() <= 65_536);
}

#[tokio::test]
async fn requests_are_counted_by_method_and_status() {
    let recorder = metrics_exporter_prometheus::PrometheusBuilder::new().build_recorder();
    let _recording = metrics::set_default_local_recorder(&recorder);
    let forge = Mock::start(usual).await.github();
    for _ in 0..3 {
        forge.repository().await.unwrap();
    }
    assert!(
        recorder.handle().render().contains(r#"attractor_forge_requests_total{method="GET",status="304"} 2"#)
    );
}
