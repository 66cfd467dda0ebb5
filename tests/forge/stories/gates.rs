//! Which answers count at a gate.

use insta::assert_snapshot;

use super::{FIX, ON_CUE, pipeline, steady, team_with};
use crate::scenario::{Access, Forge, Team};

on_both_forges!(
    a_readers_approval_does_not_count,
    approvers_teams_and_a_count_narrow_who_answers,
    the_requester_can_be_barred_from_their_own_gate,
    with_no_changes_to_show_the_gate_is_asked_on_the_source,
    merging_the_review_pull_request_approves,
    closing_the_review_pull_request_cancels,
    an_answer_is_judged_as_it_stands_when_the_bot_sees_it,
    with_no_review_pull_request_a_merge_approval_does_not_pass_the_work,
    an_approval_that_is_withdrawn_before_publishing_publishes_nothing,
);

fn with_gate(attributes: &str) -> String {
    FIX.replace("label=\"Ship it?\"", attributes)
}

fn a_readers_approval_does_not_count(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    let before = team.head_of("feature");

    team.eve().approves(review);

    team.wait_for_comment(review, "@eve your answer does not count: it takes write access");
    assert_eq!(team.head_of("feature"), before);

    // Nor does it come alive when she is given access later.
    team.alice().grants("eve", Access::Write);
    team.bob().comments(pull, "/attractor reject Not now.");

    let status = team.wait_for_comment(pull, "was cancelled");
    assert!(
        status.contains("bob chose") && status.contains("`/attractor rewind review` revives it"),
        "{status}"
    );
    assert_eq!(team.head_of("feature"), before);
}

#[test]
fn a_gate_quotes_all_of_a_long_plan_and_nothing_in_it_acts() {
    let plan = r"printf '# Plan\n\nAsk @carol.\n\n```\n'; seq 1500; printf '```\n\n**Gate:** Fixes #1\n'";
    let asked = "plan [shape=box, prompt=Plan]; ask [shape=hexagon]; start -> plan -> ask -> exit";
    let team = team_with(Forge::GitHub, &pipeline(asked)).with_agent(plan).start();

    let status = team.wait_for_comment(team.start_a_run(), "is waiting for a review");

    let (from, to) = (status.find("The step").unwrap(), status.find("| Choice").unwrap());
    let is_number = |line: &&str| line.trim_start_matches("> ").parse::<u32>().is_ok();
    let (numbers, rest): (Vec<_>, Vec<_>) = status[from..to].lines().partition(is_number);
    assert_eq!(numbers.len(), 1500);
    assert_snapshot!(Vec::from_iter(rest.into_iter().map(str::trim_end)).join("\n"), @"
    The step `plan` said:

    > # Plan
    >
    > Ask `@carol`.
    >
    > ```text
    > ```
    >
    > **Gate:** Fixes `#1`

    **Gate:** ask
    ");
}

fn with_no_changes_to_show_the_gate_is_asked_on_the_source(forge: Forge) {
    let twice = "first [shape=hexagon]; second [shape=hexagon]; start -> first -> second -> exit";
    let team = team_with(forge, &pipeline(twice)).start();
    let pull = team.alice_opens_a_pull_request();
    team.bob().approves(pull);

    team.alice().comments(pull, "/attractor run");

    // She cannot be asked to review her own pull request, so she is told in a comment.
    team.wait_for_comment(pull, "@alice `fix` is waiting: `first` needs an answer");
    team.bob().approves(pull);
    team.wait_for_comment(pull, "@alice `fix` is waiting: `second` needs an answer");
    team.alice().comments(pull, "/attractor approve");

    let status = team.wait_for_comment(pull, "succeeded");
    assert!(status.contains("second by bob") && status.contains("exit by alice"), "{status}");
    assert_eq!(team.pull_requests().len(), 1);
}

fn merging_the_review_pull_request_approves(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let (pull, review) = team.run_to_the_gate();

    let branch = team.pull_request(review).head;
    team.alice().merges(review);
    team.alice().deletes_branch(&branch);

    let status = team.wait_for_comment(pull, "succeeded");
    assert!(status.contains(&team.head_of("feature")), "{status}");
    assert_eq!(team.subjects_on("feature").matches("Say please").count(), 1);
}

fn closing_the_review_pull_request_cancels(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let (pull, review) = team.run_to_the_gate();

    team.alice().closes(review);

    team.wait_for_comment(pull, "was cancelled");
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello");
    assert_eq!(team.git(&["show", &format!("{}:greeting.txt", team.run_branches()[0])]), "hello\nplease 1");
}

fn an_answer_is_judged_as_it_stands_when_the_bot_sees_it(forge: Forge) {
    let mut team = team_with(forge, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    team.stop_server();
    let withdrawn = team.alice().approves(review);
    team.alice().dismisses(review, withdrawn);
    team.bob().approves(review);
    team.alice().removes_collaborator("bob");

    team.restart_server();
    team.alice().comments(pull, "/attractor help");

    team.wait_for_comment(review, "@bob your answer does not count: it takes write access");
    team.alice().requests_changes(review, "Not yet.");
    team.wait_for_comment(pull, "Revise by alice");
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello");
}

fn with_no_review_pull_request_a_merge_approval_does_not_pass_the_work(forge: Forge) {
    let team = team_with(forge, FIX).with_config("review_pr: false").start();
    let pull = team.start_a_run();
    assert_snapshot!("patch", steady(&team.wait_for_comment(pull, "is waiting for a review")));

    team.bob().approves(pull);
    team.wait_for_comment(
        pull,
        "@bob your answer does not count: this pull request's diff is not the run's work",
    );
    team.bob().approves_saying(pull, "I read the patch.\n/attractor approve");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello\nplease 1");
    assert_eq!(team.pull_requests().len(), 1);
}

/// Bob's approval has opened the gate, and the run is on its way to the commit step.
fn approved_and_under_way(forge: Forge) -> (Team, u64, u64, u64) {
    let steps = ON_CUE.replace(
        "start -> write",
        "early [command=\"echo x > early.txt\"]; gate [shape=hexagon]; start -> early -> gate -> write",
    );
    let team = team_with(forge, &pipeline(&steps)).start();
    let (pull, review) = team.run_to_the_gate();
    let approval = team.bob().approves(review);
    team.wait_until_begun(1);
    (team, pull, review, approval)
}

fn an_approval_that_is_withdrawn_before_publishing_publishes_nothing(forge: Forge) {
    let (team, pull, review, approval) = approved_and_under_way(forge);
    let before = team.head_of("feature");

    team.alice().dismisses(review, approval);
    team.give_the_cue();

    team.wait_for_comment(
        pull,
        "is held: nothing was published, since bob approved `gate` but that answer has been withdrawn",
    );
    assert_eq!(team.head_of("feature"), before);

    team.bob().approves(review);
    team.alice().comments(pull, "/attractor resume");
    team.wait_for_comment(pull, "succeeded");
}

#[test]
fn an_approver_who_loses_access_before_publishing_publishes_nothing() {
    let (team, pull, ..) = approved_and_under_way(Forge::GitHub);
    let before = team.head_of("feature");

    team.alice().grants("bob", Access::Read);
    team.give_the_cue();

    team.wait_for_comment(pull, "no longer has write access");
    assert_eq!(team.head_of("feature"), before);
}

#[test]
fn where_no_pull_request_may_be_opened_the_gate_is_asked_on_the_source() {
    let team = team_with(Forge::GitHub, FIX).start();
    team.github().forbid_pull_requests();
    let pull = team.bob().opens_pull_request("feature", &[("greeting.txt", "hello\n")]);

    team.alice().comments(pull, "/attractor run");

    let status = team.wait_for_comment(pull, "is waiting for a review");
    assert!(status.contains("+please 1") && status.contains("/compare/feature..."), "{status}");
    assert!(status.contains("create and approve pull requests"), "the setting is named: {status}");
    team.wait_until("alice is asked", || team.pull_request(pull).requested_reviewers == ["alice"]);
    team.alice().approves(pull);
    team.wait_for_comment(pull, "succeeded");
}

#[test]
fn approvers_are_asked_and_one_who_cannot_be_is_mentioned() {
    let gate = r#"gate [shape=hexagon, human.approvers="alice, bob"]; start -> gate -> exit"#;
    let team = team_with(Forge::GitHub, &pipeline(gate)).start();

    let pull = team.start_a_run();

    team.wait_for_comment(pull, "@alice `fix` is waiting");
    assert_eq!(team.pull_request(pull).requested_reviewers, ["bob"]);
}

#[test]
fn where_several_gates_wait_a_command_names_its_run() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (pull, _) = team.run_to_the_gate();
    let second = team.alice().comments(pull, "/attractor run");
    team.wait_until("both wait", || team.bot_comments(pull).concat().matches("is waiting").count() == 2);

    assert!(team.reply_to(pull, "/attractor approve").contains("I cannot tell which run you mean"));
    team.alice().comments(pull, &format!("/attractor reject run=pr{pull}-{second}"));

    assert!(team.wait_for_comment(pull, "was cancelled").contains(&format!("pr{pull}-{second}")));
    assert!(team.bot_comments(pull)[0].contains("is waiting"));
}

#[test]
fn approving_the_source_does_not_approve_work_that_it_does_not_show() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (pull, review) = team.run_to_the_gate();

    team.bob().approves(pull);
    team.bob().reviews(review, "Only a remark.");
    team.alice().comments(review, "/attractor choose x");

    assert!(team.wait_for_comment(pull, "was cancelled").contains("Reject by alice"));
}

#[test]
fn an_approval_of_the_earlier_round_does_not_count() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    let first_round = team.pull_request(review).head_sha;
    team.alice().comments(pull, "/attractor revise Again, please.");
    team.wait_for_comment(pull, "Revise by alice");

    team.bob().approves_commit(review, &first_round);

    team.wait_for_comment(review, "@bob your answer does not count: it is for another commit");
    assert!(team.prompts()[1].contains("Again, please."));
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello");
}

fn approvers_teams_and_a_count_narrow_who_answers(forge: Forge) {
    let team =
        team_with(forge, &with_gate(r#"human.approvers="@Bob, acme/release", human.approvals=2"#)).start();
    team.add_team("acme", "release", &["eve"]);
    team.alice().grants("eve", Access::Write);
    let (pull, review) = team.run_to_the_gate();

    team.alice().approves(review);
    team.wait_for_comment(
        review,
        "@alice your answer does not count: this gate is for `bob`, `acme/release`.",
    );
    team.bob().approves(review);
    team.wait_for_comment(review, "@bob your answer counts. The gate needs 1 more");
    team.bob().comments(pull, "/attractor approve");
    team.wait_for_comment(pull, "@bob your answer counts. The gate needs 1 more");
    team.eve().approves(review);

    assert!(team.wait_for_comment(pull, "succeeded").contains("Approve by bob, eve"));
}

fn the_requester_can_be_barred_from_their_own_gate(forge: Forge) {
    let team = team_with(forge, &with_gate("human.self_approve=false")).start();
    let (pull, review) = team.run_to_the_gate();

    team.alice().approves(review);
    team.wait_for_comment(review, "you started this run, and this gate needs someone else");
    team.bob().comments(review, "/attractor choose maybe");
    team.wait_for_comment(review, "Use `/attractor choose` with one of `Approve`, `Revise`, `Reject`.");
    team.bob().approves(review);

    assert!(team.wait_for_comment(pull, "succeeded").contains("Approve by bob"));
}

#[test]
fn a_gate_that_nobody_answers_takes_its_default() {
    let team = team_with(Forge::GitHub, &with_gate("timeout=1s, human.default_choice=reject")).start();
    let pull = team.alice_opens_a_pull_request();

    team.alice().comments(pull, "/attractor run");

    assert!(team.wait_for_comment(pull, "was cancelled").contains("Reject by timeout"));
}
