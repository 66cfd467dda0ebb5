//! The examples whose point is on the forge. `tests/cli/examples.rs` runs them all in a terminal.

use crate::scenario::{Forge, Team};

/// The agent does as the arms of a `case` on its node say.
fn team_using(example: &str, arms: &str) -> Team {
    Team::on(Forge::GitHub)
        .with_file(".attractor/job.dot", &example.replace("cargo test", "grep good greeting.txt"))
        .with_agent(&format!(
            "cat > {{scratch}}/prompt-$ATTRACTOR_NODE_ID; case $ATTRACTOR_NODE_ID in {arms} esac"
        ))
        .start()
}

#[test]
fn address_review_pushes_to_the_pull_request_and_answers_the_thread() {
    let team = team_using(
        include_str!("../../../examples/address-review.dot"),
        r#"address) sed -n 's/.*"text": "Say \(.*\)".*/\1/p' "$ATTRACTOR_SOURCE_DIR/threads.json" > greeting.txt; echo Done;;
           answer) id=$(sed -n 's/.*"id": \([0-9]*\).*/\1/p' "$ATTRACTOR_SOURCE_DIR/threads.json")
                   echo "All done. {\"replies\": [{\"thread\": $id, \"text\": \"It now does.\"}]}";;"#,
    );
    let pull = team.alice_opens_a_pull_request();
    team.bob().requests_changes_inline(pull, "Too curt.", ("greeting.txt", 1, "Say good day"));

    team.alice().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "good day");
    assert!(team.notes(pull).iter().any(|note| note.body.ends_with("It now does.")));
}

#[test]
fn implement_issue_has_its_plan_reviewed_and_then_offers_only_the_work() {
    let team = team_using(
        include_str!("../../../examples/implement-issue.dot"),
        "plan) echo good day > PROPOSED_PLAN.md; echo Planned;; build) cp PROPOSED_PLAN.md greeting.txt; echo Built;;
         commit) echo Greet people;;",
    );
    let issue = team.alice().opens_issue("Greet people");
    team.alice().comments(issue, "/attractor run");
    team.wait_for_comment(issue, "is waiting for a review");
    let review = team.wait_for_review_pull_request();
    let branch = team.pull_request(review).head;
    assert_eq!(team.git(&["diff", "--name-only", "main", &branch]), "PROPOSED_PLAN.md");

    team.bob().approves(review);

    team.wait_for_comment(issue, "succeeded");
    assert_eq!(team.git(&["diff", "--name-only", "main", &branch]), "greeting.txt");
    assert_eq!(team.subjects_on(&branch), "Greet people");
}
