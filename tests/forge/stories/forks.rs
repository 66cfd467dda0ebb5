//! A fork's code runs only when a writer names its commit, and never reaches a branch.

use super::{FIX, team_with};
use crate::scenario::Forge;

on_both_forges!(forks_are_off_at_first, a_forks_run_ends_in_a_patch_and_a_ref);

fn forks_are_off_at_first(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let pull = team.eve().opens_pull_request_from_fork("feature", &[("greeting.txt", "hi\n")]);
    let head = team.pull_request(pull).head_sha;

    assert!(team.reply_to(pull, &format!("/attractor run sha={head}")).contains("set `forks: true`"));
    assert!(team.refs("refs/attractor/run/").is_empty() && team.run_branches().is_empty());
}

fn a_forks_run_ends_in_a_patch_and_a_ref(forge: Forge) {
    let team = team_with(forge, FIX).with_config("forks: true").start();
    // A branch here with the same name is not the fork's.
    let ours = team.alice().pushes("feature", &[("greeting.txt", "ours\n")]);
    let pull = team.eve().opens_pull_request_from_fork("feature", &[("greeting.txt", "theirs\n")]);
    let head = team.pull_request(pull).head_sha;
    assert!(team.reply_to(pull, "/attractor run").contains("name the commit that you have read"));
    for wrong in [&ours, &head[..7]] {
        assert!(team.reply_to(pull, &format!("/attractor run sha={wrong}")).contains("nothing was started"));
    }
    assert!(team.reply_to(pull, &format!("/attractor run --from-pr sha={head}")).contains("is only for"));

    team.alice().comments(pull, &format!("/attractor run sha={head}"));

    assert!(team.wait_for_comment(pull, "is waiting for a review").contains(" theirs\n+please 1"));
    team.alice().approves(pull);
    team.wait_for_comment(pull, "@alice your answer does not count");
    team.alice().comments(pull, "/attractor approve");

    let (status, result) =
        (team.wait_for_comment(pull, "succeeded"), team.refs("refs/attractor/result/").remove(0));
    assert!(status.contains("+please 1") && status.contains(&result), "{status}");
    assert_eq!(team.git(&["rev-parse", &format!("{result}^")]), head);
    assert_eq!((team.branches(), team.head_of("feature")), (vec!["feature".into(), "main".into()], ours));
}
