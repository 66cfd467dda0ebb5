//! Pipelines that start themselves on an event.

use super::{FIX, NO_GATE, ON_CUE, pipeline, team_with};
use crate::scenario::{Forge, Setup};

on_both_forges!(
    a_new_head_replaces_the_events_older_run_and_the_bots_own_push_starts_nothing,
    a_label_starts_a_run,
    a_failed_check_starts_one_run,
    a_push_to_the_default_branch_starts_a_run_if_it_touches_the_paths,
);

fn on(forge: Forge, event: &str, steps: &str) -> Setup {
    team_with(forge, &pipeline(&format!("{event}\n{steps}")))
}

fn a_new_head_replaces_the_events_older_run_and_the_bots_own_push_starts_nothing(forge: Forge) {
    let team = on(forge, "on=pull_request", ON_CUE).start();
    let pull = team.alice_opens_a_pull_request();
    team.wait_until_begun(1);

    team.bob().pushes("feature", &[("other.txt", "newer\n")]);

    team.wait_for_comment(pull, "a run for the newer head");
    team.wait_until_begun(2);
    team.give_the_cue();
    team.wait_for_comment(pull, "succeeded");
    assert!(team.git(&["log", "-1", "feature"]).contains("Co-authored-by: bob"));
    team.wait_for_check(&team.head_of("feature"), "attractor/validate", "success");
    team.wait_for_a_look(pull);
    assert_eq!((team.times_begun(), team.run_branches().len()), (2, 2));
}

#[test]
fn a_readers_pull_request_and_a_forks_start_nothing() {
    let team = on(Forge::GitHub, "on=pull_request", NO_GATE).with_config("forks: true").start();
    team.alice().pushes("draft", &[("draft.txt", "not ready\n")]);

    let pulls =
        [team.eve().proposes("draft"), team.bob().opens_pull_request_from_fork("mine", &[("a", "a")])];

    pulls.into_iter().for_each(|pull| team.wait_for_a_look(pull));
    assert!(team.run_branches().is_empty());
    assert!(team.refs("refs/attractor/run/").is_empty() && team.refs("refs/attractor/lease/").is_empty());
}

#[test]
fn merging_the_review_pull_request_is_no_new_event() {
    let team = team_with(Forge::GitHub, &FIX.replace("goal =", "on = pull_request; goal =")).start();
    let pull = team.alice_opens_a_pull_request();
    team.wait_for_comment(pull, "is waiting for a review");

    team.alice().merges(team.wait_for_review_pull_request());

    team.wait_for_comment(pull, "succeeded");
    team.wait_for_a_look(pull);
    assert_eq!(team.run_branches().len(), 1);
}

fn a_label_starts_a_run(forge: Forge) {
    let team = on(forge, r#"on="label:Fix-Me""#, NO_GATE).start();
    let (pull, issue) = (team.alice_opens_a_pull_request(), team.alice().opens_issue("Add it"));
    team.bob().labels(pull, "question");
    team.wait_for_a_look(pull);
    assert!(team.run_branches().is_empty());

    team.bob().labels(pull, "fix-me");
    team.bob().labels(issue, "fix-me");

    assert!(team.wait_for_comment(pull, "succeeded").contains("Published"));
    team.wait_for_comment(issue, "@bob `fix` has finished. Merge");
    assert_eq!(team.run_branches().len(), 2);
}

fn a_failed_check_starts_one_run(forge: Forge) {
    let team = on(forge, "on=check_failed", NO_GATE).polling().start();
    let pull = team.alice_opens_a_pull_request();
    team.alice().reports_status(&team.head_of("feature"), "ci/lint", "success");
    team.wait_for_a_look(pull);
    assert!(team.run_branches().is_empty());

    team.alice().reports_status(&team.head_of("feature"), "ci/test", "failure");

    team.wait_for_comment(pull, "succeeded");
    // That the bot's own fix fails too must not begin a loop.
    team.alice().reports_status(&team.head_of("feature"), "ci/test", "failure");
    team.wait_for_a_look(pull);
    assert_eq!(team.run_branches().len(), 1);
}

fn a_push_to_the_default_branch_starts_a_run_if_it_touches_the_paths(forge: Forge) {
    let team = on(forge, r#"on=push; on.paths="src/**""#, NO_GATE).start();
    team.alice().pushes("main", &[("docs/guide.md", "words\n")]);
    team.wait_for_a_look(team.alice().opens_issue("Anyone there?"));
    assert!(team.run_branches().is_empty());

    let head = team.bob().pushes("main", &[("src/lib.rs", "code\n")]);

    let result = team.pull_request(team.wait_for_review_pull_request());
    team.wait_for_comment(result.number, "@bob `fix` has finished");
    assert_eq!(team.git(&["rev-parse", &format!("{}^", result.head)]), head);
    assert_eq!(team.run_branches().len(), 1);
}
