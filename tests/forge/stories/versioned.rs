//! What the versioned dialect needs of a forge: inputs, probes and long waits.

use insta::assert_snapshot;
use serde_json::json;

use super::{steady, team_with};
use crate::scenario::{Forge, Setup};

on_both_forges!(a_probe_sees_the_pull_request_as_it_is);

fn team_running(forge: Forge, body: &str) -> Setup {
    team_with(forge, &format!("digraph {{ version=1 entry=a done [outcome=success]\n{body} }}"))
}

fn a_probe_sees_the_pull_request_as_it_is(forge: Forge) {
    let team = team_running(
        forge,
        r#"inputs=round a [probes="pr, threads"] a -> tell -> done
           tell [prompt="$round: $pr.exists $pr.number $pr.state $pr.draft $pr.mergeable $pr.approved $pr.checks $threads.unresolved/$threads.total"]"#,
    )
    .start();
    let pull = team.alice_opens_a_pull_request();
    assert!(team.reply_to(pull, "/attractor run").contains("needs the input `round`"));
    let (head, probed) = (team.head_of("feature"), |round: usize| {
        team.alice().comments(pull, &format!("/attractor run round={round}"));
        let start = format!("{round}: ");
        let told = team
            .wait_for("the agent's prompt", || team.prompts().into_iter().find(|it| it.starts_with(&start)));
        team.wait_until_settled(pull);
        told.lines().next().unwrap()[start.len()..].to_owned()
    });

    team.bob().requests_changes_inline(pull, "Not yet", ("greeting.txt", 1, "Too curt"));
    team.alice().reports_status(&head, "lint", "success");
    team.alice().reports_status(&head, "tests", "pending");
    // The double never gets round to working that out.
    let mergeable = matches!(forge, Forge::Gitea);
    assert_eq!(probed(1), format!("true 1 open false {mergeable} false pending 1/1"));

    team.bob().approves(pull);
    team.eve().requests_changes(pull, "A stranger's word");
    team.alice().reports_status(&head, "tests", "failure");
    assert_eq!(probed(2), format!("true 1 open false {mergeable} true failure 1/1"));
}

#[test]
fn a_long_wait_frees_the_worker_and_can_be_cancelled() {
    let team = team_running(Forge::GitHub, "a [duration=2h] a -> done").start();
    let pull = team.start_a_run();

    let comment = steady(&team.wait_for_comment(pull, "waits until"));
    team.wait_until_settled(pull);

    let time = regex::Regex::new(r"\d{4}-.* UTC").unwrap();
    assert_snapshot!(time.replace(comment.split("\n\n```").next().unwrap(), "TIME"), @"
    ### ⏲️ `fix` is waiting

    **Why:** `a` waits until `TIME`.

    It goes on by itself then. `/attractor cancel` ends it.
    ");
    team.alice().comments(pull, "/attractor cancel");
    team.wait_for_comment(pull, "was cancelled");
}

#[test]
fn a_job_ends_at_a_long_wait_and_no_sweep_takes_it_up_early() {
    let team = team_running(Forge::GitHub, "a [duration=2h] a -> done").in_actions().start();
    let pull = team.alice_opens_a_pull_request();

    team.job_for_comment(pull, "/attractor run").run().leaves("waiting");

    team.wait_for_comment(pull, "The first sweep after that carries it on");
    assert!(!team.job("schedule", json!({})).run().succeeds().outputs.contains_key("status"));
}
