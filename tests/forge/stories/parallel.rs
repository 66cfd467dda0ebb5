//! Parallel branches, each with a gate of its own.

use insta::assert_snapshot;

use super::{pipeline, steady, team_with};
use crate::scenario::{Forge, Team};

on_both_forges!(each_branch_is_reviewed_in_its_turn_on_its_own_changes);

const TWO_GATES: &str = r#"
    split [shape=component]; join [shape=tripleoctagon]; save [type=commit, commit_message="Add both"]
    code [command="echo code > code.txt"]; code_ok [shape=hexagon, label="Is the code right?"]
    docs [command="echo docs > docs.txt"]; docs_ok [shape=hexagon, label="Are the docs right?"]
    start -> split -> code -> code_ok; code_ok -> join [label=Approve]; code_ok -> exit [label=Reject]
    split -> docs -> docs_ok; docs_ok -> join [label=Approve]; docs_ok -> exit [label=Reject]
    join -> save -> exit"#;

impl Team {
    fn files_under_review(&self, review: u64) -> String {
        self.git(&["diff", "--name-only", &format!("feature...{}", self.pull_request(review).head)])
    }

    /// Returns the review pull request's new head.
    fn wait_for_the_second_gate(&self, pull: u64, review: u64, first: &str) -> String {
        self.wait_for_comment(pull, "Are the docs right?");
        self.wait_for_next_round(pull, review, first)
    }
}

fn each_branch_is_reviewed_in_its_turn_on_its_own_changes(forge: Forge) {
    let team = team_with(forge, &pipeline(TWO_GATES)).start();
    let (pull, review) = team.run_to_the_gate();
    let (before, first) = (team.head_of("feature"), team.pull_request(review).head_sha);
    let comment = steady(&team.bot_comments(pull)[0]);
    insta::allow_duplicates! {
        assert_snapshot!(comment.split("| Step |").next().unwrap(), @r#"
        ### ✋ `fix` is waiting for a review

        **Review the changes in #2.**

        **Gate:** Is the code right?

        | Choice | By review of #2 | By comment |
        |---|---|---|
        | Approve | Approve | `/attractor approve` |
        | Reject | Request changes | `/attractor reject` |

        It is in the branch `code`, and shows no other branch's work.

        Under `split`:
        - branch `code` waits at `code_ok`, which is asked now
        - branch `docs` waits at `docs_ok`, which will be asked in its turn

        ```mermaid
        flowchart TD
          n0(["start"]):::done
          n1(["exit"])
          n2[["split"]]:::current
          n3[["join"]]
          n4[("save")]
          n5[/"code"/]:::done
          n6{{"Is the code right?"}}:::current
          n7[/"docs"/]:::done
          n8{{"Are the docs right?"}}:::queued
          n0 --> n2
          n2 ==> n5
          n2 ==> n7
          n3 --> n4
          n4 --> n1
          n5 --> n6
          n6 -->|"Approve"| n3
          n6 -->|"Reject"| n1
          n7 --> n8
          n8 -->|"Approve"| n3
          n8 -->|"Reject"| n1
          classDef done fill:#dafbe1,stroke:#1a7f37,color:#1f2328
          classDef current fill:#fff8c5,stroke:#9a6700,color:#1f2328
          classDef queued fill:#ddf4ff,stroke:#0969da,color:#1f2328
        ```
        "#);
    }
    assert_eq!(team.files_under_review(review), "code.txt");

    team.bob().approves(review);
    team.wait_for_the_second_gate(pull, review, &first);
    assert_eq!(
        (team.files_under_review(review), team.head_of("feature")),
        ("docs.txt".into(), before.clone())
    );

    team.bob().approves(review);
    team.wait_for_comment(pull, "`fix` succeeded");
    assert_eq!(team.git(&["diff", "--name-only", &before, "feature"]), "code.txt\ndocs.txt");
}

#[test]
fn a_head_that_only_one_branch_has_taken_in_is_kept_by_the_merge() {
    let team = team_with(Forge::GitHub, &pipeline(TWO_GATES)).start();
    let (pull, review) = team.run_to_the_gate();
    let first = team.pull_request(review).head_sha;
    team.bob().approves(review);
    let second = team.wait_for_the_second_gate(pull, review, &first);

    let pushed = team.alice().pushes("feature", &[("other.txt", "meanwhile\n")]);

    team.wait_for_next_round(pull, review, &second);
    team.bob().approves(review);
    team.wait_for_comment(pull, "`fix` succeeded");
    assert_eq!(team.git(&["rev-parse", "feature^"]), pushed);
    assert_eq!(team.git(&["diff", "--name-only", &pushed, "feature"]), "code.txt\ndocs.txt");
}

#[test]
fn rejecting_one_branch_publishes_neither() {
    let team = team_with(Forge::GitHub, &pipeline(TWO_GATES)).start();
    let (pull, review) = team.run_to_the_gate();
    let (before, first) = (team.head_of("feature"), team.pull_request(review).head_sha);

    team.bob().comments(pull, "/attractor reject");
    team.wait_for_the_second_gate(pull, review, &first);
    team.bob().approves(review);

    team.wait_for_comment(pull, "was cancelled");
    assert_eq!(team.head_of("feature"), before);
}
