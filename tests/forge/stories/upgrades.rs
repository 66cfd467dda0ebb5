//! Runs that the released server stored. `fixtures/README.md` says how they were made.

use std::fs::File;

use serde_json::json;

use super::{FIX, team_with};
use crate::client::{OWNER, REPO};
use crate::git::Git;
use crate::scenario::{Forge, Setup, Team};

/// The forge as that server left it: the run waits on the second pull request, for the first.
fn upgraded(setup: Setup, fixture: &str) -> (Team, u64, u64) {
    let mut team = setup.start();
    team.stop_server();
    let stream = File::open(format!("{}/fixtures/runs/{fixture}.fi", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let clone = team.clone_as(OWNER);
    let git = Git::new(clone.path(), OWNER);
    assert!(
        git.command().args(["fast-import", "--quiet", "--force"]).stdin(stream).status().unwrap().success()
    );
    git.run(&["push", "--force", "origin", "refs/heads/*:refs/heads/*", "refs/attractor/*:refs/attractor/*"]);
    let pull = team.alice().proposes("feature");
    let offer = team.branches().into_iter().find(|branch| branch.starts_with("attractor/review/"));
    let proposal = json!({ "title": "Review", "head": offer, "base": "feature" });
    team.github().client(team.bot_login()).post(&format!("{REPO}/pulls"), &proposal);
    let review = team.wait_for_review_pull_request();
    team.restart_server();
    (team, pull, review)
}

#[test]
fn a_sealed_run_is_approved_and_published_with_no_step_repeated() {
    let (team, pull, review) = upgraded(team_with(Forge::GitHub, FIX), "format-2-sealed");
    let shown = team.pull_request(review).head_sha;

    team.bob().approves(review);

    team.wait_for_comment(pull, "succeeded");
    assert_eq!((team.head_of("feature"), team.prompts().len()), (shown, 0));
}

#[test]
fn an_encrypted_run_is_revised_and_then_published() {
    let (team, pull, review) = upgraded(team_with(Forge::GitHub, FIX).public(), "format-2-encrypted");
    let first = team.pull_request(review).head_sha;

    team.bob().requests_changes(review, "Once more.");
    let second = team.wait_for_next_round(pull, review, &first);
    team.bob().approves(review);

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.head_of("feature"), second);
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello\nplease 1\nplease 2");
    assert!(team.prompts()[0].contains("Work on: Greet politely"));
    assert!(!team.git(&["log", "--patch", &team.run_branches()[0]]).contains("I added a please"));
}
