//! A comment starts a pipeline, a review approves it, and a real commit lands.

use insta::assert_snapshot;

use super::{FIX, steady, team_with};
use crate::scenario::Forge;

on_both_forges!(
    a_comment_starts_a_run_a_review_approves_it_and_a_commit_lands,
    requested_changes_reach_the_agent
);

fn a_comment_starts_a_run_a_review_approves_it_and_a_commit_lands(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    let before = team.head_of("feature");

    let command = team.alice().comments(pull, "/attractor run");

    let waiting = team.wait_for_comment(pull, "is waiting for a review");
    assert_snapshot!("waiting", steady(&waiting));
    assert_eq!(team.reactions(command), ["eyes"]);
    let review = team.wait_for_review_pull_request();
    team.wait_until("alice is asked to review", || {
        team.pull_request(review).requested_reviewers == ["alice"]
    });
    let offered = team.pull_request(review);
    assert_eq!(
        (offered.base.as_str(), offered.title.as_str()),
        ("feature", "Changes by the fix pipeline for #1")
    );
    assert_eq!(offered.author, "bot");
    assert_snapshot!("review", steady(&offered.body));
    assert_eq!(team.git(&["diff", "--name-only", "feature", &offered.head]), "greeting.txt");
    assert_eq!(team.head_of("feature"), before, "nothing is published before the review");

    team.alice().approves(review);

    assert_snapshot!("succeeded", steady(&team.wait_for_comment(pull, "succeeded")));
    assert_eq!(
        team.head_of("feature"),
        offered.head_sha,
        "the commit that was reviewed is the one that lands"
    );
    assert_eq!(team.git(&["rev-parse", "feature^"]), before);
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello\nplease 1");
    let commit = team.git(&["log", "-1", "--format=%an: %B", "feature"]);
    assert!(commit.starts_with("bot: Say please\n\nCo-authored-by: alice <"), "{commit}");
    assert!(!team.git(&["ls-tree", "-r", "feature"]).contains(".attractor/run"));

    let run = format!("attractor/run/pr{pull}-{command}");
    let nodes = team.git(&[
        "log",
        "--first-parent",
        "--reverse",
        "--format=%(trailers:key=Attractor-Node,valueonly)",
        &run,
    ]);
    assert_eq!(
        nodes.split_whitespace().collect::<Vec<_>>(),
        ["start", "work", "test", "review", "save", "exit"]
    );
    team.wait_until("the review branch is gone", || team.branches() == [run.as_str(), "feature", "main"]);
    let offered = team.pull_request(review);
    assert!(!offered.open && (offered.merged || forge == Forge::Gitea), "Gitea does not see merges by push");
    assert_eq!(team.git(&["for-each-ref", "refs/attractor/lease"]), "", "the lease is freed");
    assert_eq!(team.bot_comments(pull).len(), 1, "one comment a run");
    assert_eq!(team.prompts().len(), 1);
    team.git(&["fsck", "--strict"]);
}

fn requested_changes_reach_the_agent(forge: Forge) {
    let team = team_with(forge, FIX).public().start();
    let (pull, review) = team.run_to_the_gate();

    team.bob().requests_changes_inline(review, "Say it twice.", ("greeting.txt", 2, "Louder here."));

    team.wait_for("the gate to open again", || {
        team.bot_comments(pull)
            .into_iter()
            .find(|text| text.contains("Revise by bob") && text.contains("is waiting"))
    });
    assert!(
        team.prompts()[1].contains("Say it twice.\n\ngreeting.txt:2: Louder here."),
        "{:?}",
        team.prompts()
    );
    assert_eq!(team.pull_requests().len(), 2, "the same review pull request shows the new work");

    team.bob().approves(review);

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello\nplease 1\nplease 2");
    assert_eq!(team.git(&["rev-list", "--count", "main..feature"]), "2");
}
