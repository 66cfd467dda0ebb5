//! People push while a gate is open.

use super::{FIX, pipeline, team_with};
use crate::scenario::Forge;

on_both_forges!(a_new_head_on_the_source_opens_the_gate_anew, a_push_to_the_review_branch_is_taken_in);

fn a_new_head_on_the_source_opens_the_gate_anew(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    let shown = team.pull_request(review).head_sha;

    let pushed = team.alice().pushes("feature", &[("other.txt", "meanwhile\n")]);

    let again = team.wait_for_next_round(pull, review, &shown);
    assert_eq!(team.git(&["rev-parse", &format!("{again}^")]), pushed);
    team.bob().approves(review);
    assert!(team.wait_for_comment(pull, "succeeded").contains("**not retested**"));
    assert_eq!((team.head_of("feature"), team.prompts().len()), (again, 1));
}

fn a_push_to_the_review_branch_is_taken_in(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    let (branch, run) = (team.pull_request(review).head, &team.run_branches()[0]);
    let checkpoint = team.head_of(run);

    let pushed = team.bob().pushes(&branch, &[("extra.txt", "mine\n")]);

    team.wait_until("the run takes it in", || team.head_of(run) != checkpoint);
    team.wait_until_settled(pull);
    team.alice().approves_commit(review, &pushed);
    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.head_of("feature"), pushed);
}

#[test]
fn an_approval_does_not_cover_what_was_pushed_after_it() {
    let mut team = team_with(Forge::GitHub, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    let (branch, before) = (team.pull_request(review).head, team.head_of("feature"));
    team.stop_server();
    team.alice().approves(review);
    team.bob().pushes(&branch, &[("sneaked.txt", "in\n")]);

    team.sweep_on_restart();
    team.restart_server();

    team.wait_for_comment(review, "@alice your answer does not count: there is a new head");
    // GitHub has been seen to list an old review under the new head.
    team.github().move_reviews_to_head(review);
    team.wait_for_a_look(pull);
    team.wait_until_settled(pull);
    team.wait_for_a_look(pull);
    assert!(team.bot_comments(pull)[0].contains("is waiting"));
    assert_eq!(team.head_of("feature"), before);
}

#[test]
fn a_force_push_takes_its_dropped_commit_out_of_the_run() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    let first = team.head_of("feature");
    team.alice().pushes("feature", &[("regret.txt", "oops\n")]);
    team.alice().comments(pull, "/attractor run");
    team.wait_for_comment(pull, "is waiting");
    let review = team.wait_for_review_pull_request();
    let shown = team.pull_request(review).head_sha;

    team.alice().force_pushes("feature", &first);

    team.wait_for_next_round(pull, review, &shown);
    team.bob().approves(review);
    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["diff", "--name-only", &first, "feature"]), "greeting.txt");
}

#[test]
fn a_new_head_that_conflicts_is_named_and_never_overwritten() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (pull, review) = team.run_to_the_gate();

    let pushed = team.alice().pushes("feature", &[("greeting.txt", "hello\nthank you\n")]);

    team.wait_for_comment(pull, "conflicts with the work, so I have not taken it in");
    team.bob().approves(review);
    assert!(team.wait_for_comment(pull, "succeeded").contains(&format!("offered in #{review}")));
    assert_eq!(team.head_of("feature"), pushed);
    assert!(team.pull_request(review).open);
}

#[test]
fn a_head_that_holds_the_shown_work_leaves_the_gate_open_for_the_merge_to_be_recorded() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    let waiting = team.head_of(&team.run_branches()[0]);

    // As a squash looks until the forge records it, here with other changes beside it.
    team.alice().pushes("feature", &[("greeting.txt", "hello\nplease 1\n"), ("other.txt", "hers\n")]);
    team.wait_for_a_look(pull);
    team.wait_for_a_look(pull);

    assert_eq!(team.refs("refs/attractor/lease"), [""; 0]);
    assert_eq!(team.head_of(&team.run_branches()[0]), waiting);
    team.alice().merges(review);
    assert!(team.wait_for_comment(pull, "succeeded").contains("Approve by alice"));
}

#[test]
fn the_bots_own_push_is_no_new_head_and_undoes_no_approval() {
    let steps = r#"one [command="echo 1 > one"]; two [command="echo 2 > two"]; first [shape=hexagon]; second [shape=hexagon]
        early [type=commit, publish=true]; late [type=commit]; start -> one -> first -> early -> two -> second -> late -> exit"#;
    let team = team_with(Forge::GitHub, &pipeline(steps)).with_config("review_pr: false").start();
    let pull = team.alice_opens_a_pull_request();
    team.bob().comments(pull, "/attractor run");
    team.wait_for_comment(pull, "is waiting");
    team.bob().approves(pull);
    team.wait_until("the first commit lands", || team.git(&["ls-tree", "feature"]).contains("one"));
    team.wait_until_settled(pull);

    team.bob().approves(pull);

    team.wait_for_comment(pull, "succeeded");
    assert!(!team.bot_comments(pull).concat().contains("does not count"));
}
