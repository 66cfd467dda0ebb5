//! The server as its operator meets it: webhooks, restarts, a second server, secrets.

use hmac::{Hmac, KeyInit, Mac};

use super::{FIX, NO_GATE, ON_CUE, pipeline, team_with};
use crate::client::http;
use crate::scenario::{Forge, Team, WEBHOOK_SECRET};

on_both_forges!(
    a_waiting_run_needs_nothing_but_its_branch,
    a_run_beyond_the_cap_waits_its_turn,
    old_runs_are_removed_and_are_not_started_again
);

fn a_waiting_run_needs_nothing_but_its_branch(forge: Forge) {
    let mut team = team_with(forge, FIX).start();
    let (pull, review) = team.run_to_the_gate();

    team.restart_server();
    team.bob().approves(review);

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello\nplease 1");
    assert_eq!((team.prompts().len(), team.bot_comments(pull).len()), (1, 1));
}

/// Posts a delivery, signed with `secret` if there is one.
fn deliver(team: &Team, secret: Option<&str>, body: Vec<u8>) -> (u16, String) {
    let mut request = http().post(format!("{}/webhook", team.server_url()));
    if let Some(secret) = secret {
        let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&body);
        request = request
            .header("X-Hub-Signature-256", format!("sha256={}", hex::encode(mac.finalize().into_bytes())));
    }
    let reply = request.body(body).send().unwrap();
    (reply.status().as_u16(), reply.text().unwrap())
}

#[test]
fn only_a_signed_delivery_is_taken() {
    let team = team_with(Forge::GitHub, FIX).start();
    let ping = || br#"{"zen": "Keep it simple.", "something_new": []}"#.to_vec();
    let refused = (
        401,
        "The signature is missing or wrong. Give the webhook the secret in --webhook-secret.\n".to_owned(),
    );

    assert_eq!(deliver(&team, None, ping()), refused);
    assert_eq!(deliver(&team, Some("a guess"), ping()), refused);
    assert_eq!(deliver(&team, Some(WEBHOOK_SECRET), ping()).0, 200);
    assert_eq!(deliver(&team, Some(WEBHOOK_SECRET), b"payload=%7B%7D".to_vec()).0, 400);
    assert_eq!(deliver(&team, None, vec![b' '; (25 << 20) + 1]).0, 413);
}

#[test]
fn a_signed_delivery_is_still_only_a_hint() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    let never_said = serde_json::json!({
        "action": "created",
        "repository": { "full_name": "alice/demo" },
        "issue": { "number": pull, "pull_request": {} },
        "comment": { "id": 1, "body": "/attractor run", "user": { "login": "alice" } },
    });

    assert_eq!(deliver(&team, Some(WEBHOOK_SECRET), never_said.to_string().into_bytes()).0, 202);

    team.alice().comments(pull, "/attractor help");
    team.wait_for_comment(pull, "these are my commands");
    assert!(team.run_branches().is_empty());
}

#[test]
fn a_delivery_with_the_wrong_reviewer_and_branch_lends_nobody_access() {
    let team = team_with(Forge::GitHub, FIX).with_env("ATTRACTOR_SWEEP", "1h").start();
    let (pull, review) = team.run_to_the_gate();
    team.wait_until_settled(pull);
    team.github().mute_webhooks(true);
    let misleading = serde_json::json!({
        "repository": { "full_name": "alice/demo" },
        "sender": { "login": "bob" },
        "pull_request": { "number": review, "head": { "ref": "attractor/review/pr99-1" } },
        "review": { "id": team.eve().approves(review) },
    });

    deliver(&team, Some(WEBHOOK_SECRET), misleading.to_string().into_bytes());

    team.wait_for_comment(review, "@eve your answer does not count");
    assert_eq!(team.subjects_on("feature"), "Write greeting.txt");
}

#[test]
fn two_servers_and_repeated_deliveries_make_one_run() {
    let mut team = team_with(Forge::GitHub, FIX).start();
    team.start_second_server();
    let pull = team.alice_opens_a_pull_request();

    team.alice().comments(pull, "/attractor run");
    team.github().redeliver_last_webhook();
    team.wait_for_comment(pull, "is waiting");
    team.bob().approves(team.wait_for_review_pull_request());
    team.github().redeliver_last_webhook();

    team.wait_for_comment(pull, "succeeded");
    assert_eq!((team.prompts().len(), team.run_branches().len(), team.bot_comments(pull).len()), (1, 1, 1));
    assert_eq!(team.subjects_on("feature").matches("Say please").count(), 1);
}

#[test]
fn an_event_is_not_lost_while_the_forge_fails() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    team.github().fail("GET", "/comments", 502);

    team.alice().comments(pull, "/attractor run");
    team.wait_until("the failure is logged", || team.server_log().contains("502"));
    team.github().recover();

    team.wait_for_comment(pull, "is waiting");
}

#[test]
fn health_metrics_and_logs_are_for_programs() {
    let team = team_with(Forge::GitHub, &pipeline(NO_GATE)).with_env("ATTRACTOR_LOG_FORMAT", "json").start();
    let pull = team.start_a_run();
    team.wait_for_comment(pull, "succeeded");

    assert_eq!(http().get(format!("{}/healthz", team.server_url())).send().unwrap().status(), 200);
    team.wait_until("the worker is gone", || team.metrics().contains("\nattractor_runs_working 0\n"));
    let metrics = team.metrics();
    for line in [
        "attractor_steps_total 3",
        "attractor_run_stops_total{status=\"succeeded\"} 1",
        "# TYPE attractor_webhooks_total counter",
    ] {
        assert!(metrics.lines().any(|shown| shown == line), "no {line} in:\n{metrics}");
    }
    let log = team.server_log();
    let mut entries = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert_eq!(entries.find(|entry| entry["message"] == "succeeded").unwrap()["span"]["repo"], "alice/demo");
}

fn a_run_beyond_the_cap_waits_its_turn(forge: Forge) {
    let team = team_with(forge, &pipeline(ON_CUE)).with_config("runs_at_once: 1").start();
    let first = team.start_a_run();
    team.wait_until_begun(1);
    let second = team.bob().opens_pull_request("other", &[("other.txt", "other\n")]);

    team.bob().comments(second, "/attractor run");

    team.wait_for_comment(second, "has to wait: this repository's runs have met their cap of 1 at once");
    assert_eq!(team.times_begun(), 1);
    team.give_the_cue();
    team.wait_for_comment(first, "succeeded");
    team.wait_for_comment(second, "succeeded");
}

#[test]
fn the_days_runs_are_capped_and_a_restart_does_not_reset_that() {
    let mut team = team_with(Forge::GitHub, &pipeline(NO_GATE)).with_config("runs_per_day: 1").start();
    let pull = team.start_a_run();
    team.wait_for_comment(pull, "succeeded");
    team.restart_server();

    assert!(team.reply_to(pull, "/attractor run").contains("cap of 1 in 24 hours (`runs_per_day`)"));
}

#[test]
fn the_days_spending_is_capped() {
    let team = team_with(Forge::GitHub, &pipeline("work [shape=box, prompt=Go]; start -> work -> exit"))
        .with_agent(
            r#"echo '{"outcome": "success", "cost_usd": 3}' > $ATTRACTOR_STAGE_DIR/status.json; echo Done"#,
        )
        .with_config("usd_per_day: 2.50")
        .start();
    let pull = team.start_a_run();
    team.wait_for_comment(pull, "succeeded");

    assert!(team.reply_to(pull, "/attractor run").contains("cap of $2.50 in 24 hours"));
}

fn old_runs_are_removed_and_are_not_started_again(forge: Forge) {
    let team = team_with(forge, &pipeline(ON_CUE)).with_config("keep: 1s").polling().start();
    team.give_the_cue();
    let pull = team.start_a_run();
    team.wait_for_comment(pull, "succeeded");

    team.wait_until("its branch is gone", || team.run_branches().is_empty());

    team.wait_for_a_look(pull);
    assert_eq!((team.times_begun(), team.git(&["show", "feature:new.txt"]).as_str()), (1, "new"));
}

#[test]
fn the_server_starts_only_with_its_secrets() {
    let complaint = |arguments: &str| {
        let mut serve = std::process::Command::new(env!("CARGO_BIN_EXE_attractor"));
        let output = serve.env_clear().arg("serve").args(arguments.split(' ')).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    let forge = "--forge-url http://127.0.0.1:9";
    assert!(complaint(&format!("{forge} --token t --sandbox off")).contains("set ATTRACTOR_WEBHOOK_SECRET"));
}
