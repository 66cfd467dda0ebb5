//! Signed commits, also where every branch requires them.

use super::{FIX, pipeline, team_with};
use crate::scenario::{Forge, Setup};

/// The agent makes a commit of its own, and leaves a change for the commit step.
const COMMITTING: &str =
    "echo x > own.txt; git add .; git commit -qm Own; echo please >> greeting.txt; echo Done";

/// The gate is opened twice, the second time on top of a new head.
fn every_commit_is_signed(setup: Setup) {
    let team = setup.with_agent(COMMITTING).start();
    let pull = team.alice_opens_a_pull_request();
    team.require_signatures("attractor/*");
    team.alice().comments(pull, "/attractor run");
    team.wait_for_comment(pull, "Review the changes in");
    let review = team.wait_for_review_pull_request();
    let first = team.pull_request(review).head_sha;
    let hers = team.alice().pushes("feature", &[("other.txt", "meanwhile\n")]);
    team.require_signatures("feature");
    team.wait_until("the gate has taken it in", || {
        team.pull_request(review).head_sha != first
            || team.bot_comments(pull)[0].contains("Review these changes")
    });
    team.wait_for_comment(pull, "is waiting for a review");

    team.alice().comments(pull, "/attractor approve");

    assert!(team.wait_for_comment(pull, "succeeded").contains("Published"));
    assert_eq!(team.git(&["log", "--format=%s", &format!("{hers}..feature")]), "Say please\nOwn");
    for commit in [first, team.head_of("feature"), team.git(&["rev-parse", "feature^"])] {
        assert!(team.is_verified(&commit), "{commit}");
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn github_signs_an_apps_commits() {
    every_commit_is_signed(team_with(Forge::GitHub, FIX).as_app());
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_key_signs_them_on_github() {
    every_commit_is_signed(team_with(Forge::GitHub, FIX).with_signing_key());
}

#[test]
#[ignore = "needs gitea and ssh-keygen"]
fn a_key_signs_them_on_gitea() {
    every_commit_is_signed(team_with(Forge::Gitea, FIX).with_signing_key());
}

#[test]
#[ignore = "needs ssh-keygen"]
fn where_every_branch_requires_signatures_the_reviewed_commit_lands() {
    let team =
        team_with(Forge::GitHub, FIX).with_file(".github/workflows/ci.yml", "on: push\n").as_app().start();
    let pull = team.alice_opens_a_pull_request();
    team.require_signatures("*");

    team.alice().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "Review the changes in");
    let review = team.pull_request(team.wait_for_review_pull_request());
    team.bob().approves(review.number);
    team.wait_for_comment(pull, "succeeded");
    assert!(team.head_of("feature") == review.head_sha && team.is_verified(&review.head_sha));
    assert!(team.run_branches().is_empty());
}

on_both_forges!(a_bot_that_cannot_sign_says_so_before_it_spends);

fn a_bot_that_cannot_sign_says_so_before_it_spends(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    team.require_signatures("*");

    assert!(team.reply_to(pull, "/attractor run").contains("need signed commits, and the bot cannot sign"));
    assert!(team.prompts().is_empty());
}

#[test]
#[ignore = "needs ssh-keygen"]
fn signing_keeps_links_modes_submodules_copies_awkward_names_and_merges() {
    let agent = r#"git merge -q --no-ff origin/main -m Merge; ln -s greeting.txt link; cp greeting.txt 'a "é"'
        echo true >tool; chmod +x tool; echo please >>greeting.txt; git add -A; mkdir lib
        git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,lib
        git commit -qm Own; git rev-parse HEAD^{tree} >{scratch}/tree; echo Done"#;
    let team = team_with(Forge::GitHub, &pipeline("work [shape=box, prompt=Go]; start -> work -> exit"));
    let team = team.with_agent(agent).as_app().start();
    let pull = team.alice_opens_a_pull_request();
    let later = team.bob().pushes("main", &[("later.txt", "since\n")]);

    team.alice().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "succeeded");
    let made = std::fs::read_to_string(team.scratch().join("tree")).unwrap();
    assert_eq!(
        [team.git(&["rev-parse", "feature^{tree}"]), team.git(&["rev-parse", "feature^^2"])],
        [made.trim(), &later]
    );
    assert!(
        ["120000", "100755", "160000"].iter().all(|mode| team.git(&["ls-tree", "feature"]).contains(mode))
    );
    assert!(
        team.is_verified(&team.head_of("feature")) && team.is_verified(&team.git(&["rev-parse", "feature^"]))
    );
}
