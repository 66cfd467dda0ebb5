//! Each example, as `init` writes it, with a scripted agent.

use std::fs;

use crate::project::{Project, Run};

/// A repository in which `template` is the pipeline `job`, and whose tests pass unless a file is `broken`.
/// The agent keeps each node's last prompt as `~/NODE`, and then does as the arms of a `case` on `NODE.VISIT` say.
fn using(template: &str, arms: &str) -> (Project, &'static str) {
    let project = Project::new();
    project
        .write("test.sh", "! grep -H broken code*")
        .write("update.sh", "cp ~/update code")
        .write("code", "old\n");
    project.sh(&format!(
        "attractor init --template {template} --test 'sh test.sh' --update 'sh update.sh'
         cd .attractor; if [ -d {template} ]; then mv {template} job; else mv {template}.dot job.dot; fi
         git add -A ..; git commit -m 'Set up'"
    ));
    project.write(
        "../agent",
        format!("cat >~/$ATTRACTOR_NODE_ID\ncase $ATTRACTOR_NODE_ID.$ATTRACTOR_VISIT in\n{arms}\nesac"),
    );
    (project, "--agent-command '. ~/agent'")
}

impl Project {
    /// Each commit's subject, and the lines that it adds.
    fn published(&self, run: &Run) -> String {
        self.sh(&format!("git log -p --format=+%s main..{} | sed -n 's|^+++ b/|+|; s/^+//p'", run.result()))
    }

    #[track_caller]
    fn assert_told(&self, node: &str, words: &str) {
        let prompt = self.sh(&format!("cat ~/{node}"));
        assert!(prompt.contains(words), "{prompt}");
    }
}

#[test]
fn hello_makes_a_real_commit() {
    let project = Project::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hello.dot");
    project.write("examples/hello.dot", fs::read(example).unwrap());

    let run = Run::of(&project.see("attractor run examples/hello.dot --auto-approve --json"));

    assert_eq!(
        project.published(&run),
        format!("Add a greeting to hello.txt\nhello.txt\nHello from run {}", run.id())
    );
}

#[test]
fn fix_tests_tries_until_they_pass_and_asks_nobody_if_they_do_already() {
    let (project, agent) = using(
        "fix-tests",
        "fix.1) echo still broken >code; echo Tried;; fix.2) echo mended >code; echo Mended;;",
    );
    assert_eq!(project.run(agent).story(), "start baseline done (succeeded)");
    project.sh("echo broken >code; git commit -am Break");
    assert_eq!(project.run(&format!("--input test=true {agent}")).story(), "start baseline done (succeeded)");

    let run = project.run(&format!("--auto-approve {agent}"));

    assert_eq!(run.story(), "start baseline fix test fix test review commit done (succeeded)");
    project.assert_told("fix", "code:still broken");
    assert_eq!(project.published(&run), "Fix the failing tests\ncode\nmended");
}

#[test]
fn address_review_answers_only_once_the_change_is_published() {
    let (project, agent) = using(
        "address-review",
        r#"address.1) echo broken >code; echo Tried;; address.2) echo renamed >code; echo Renamed;;
           answer.1) echo "It says $(git -C ~/repo show attractor/result/$ATTRACTOR_RUN_ID:code).";;"#,
    );

    let seen = project.see(&format!("attractor run job --json {agent}"));

    let run = Run::of(&seen);
    assert_eq!(run.story(), "start address test address test commit answer post done (succeeded)");
    assert!(seen.stderr.contains("It says renamed."), "{seen}");
    project.assert_told("answer", r#""replies""#);
    assert_eq!(project.published(&run), "Address the review comments\ncode\nrenamed");
}

#[test]
fn implement_issue_builds_nothing_until_the_plan_is_approved_and_commits_no_plan() {
    let (project, agent) = using(
        "implement-issue",
        "plan.*) echo plan $ATTRACTOR_VISIT >PROPOSED_PLAN.md; echo Planned;;
         build.1) cp PROPOSED_PLAN.md code; echo Built;; commit.1) echo Add the flag;;",
    );
    let run = project.run(&format!("--goal 'Add a flag' {agent}"));
    let revised = project.resume(&run, &format!("--answer revise --message 'Call it --loud' {agent}"));
    assert!(revised.story().starts_with("start plan approve plan (waiting"), "{}", revised.story());
    project.assert_told("plan", "Call it --loud");

    let run = project.resume(&run, &format!("--answer approve {agent}"));

    assert_eq!(run.story(), "start plan approve plan approve build test tidy commit done (succeeded)");
    assert_eq!(project.published(&run), "Add the flag\ncode\nplan 2");
}

#[test]
fn update_dependencies_calls_an_agent_only_for_an_update_that_breaks_the_tests() {
    let (project, agent) = using("update-dependencies", "adapt.1) echo adapted >code; echo Adapted;;");
    let night = |update: &str| project.write("../update", format!("{update}\n")).run(agent);

    assert_eq!(night("old").story(), "start baseline update changes done (succeeded)");
    let harmless = night("new");
    assert_eq!(harmless.story(), "start baseline update changes test commit done (succeeded)");
    assert_eq!(project.published(&harmless), "Update the dependencies\ncode\nnew");
    let breaking = night("broken");
    assert_eq!(breaking.story(), "start baseline update changes test adapt test commit done (succeeded)");
    assert_eq!(project.published(&breaking), "Update the dependencies\ncode\nadapted");

    project.sh("echo broken >code; git commit -am Break");
    assert_eq!(night("new").story(), "start baseline (failed: `baseline` failed: exit code 1)");
}

#[test]
fn review_makes_one_report_of_three_even_if_one_reviewer_fails() {
    let (project, agent) = using(
        "review",
        r#"bugs.1) echo It overflows;; security.1) exit 1;; tests.1) echo Zero is untested;;
           edit.1) echo 'One fault. {"findings": [{"path": "code", "line": 1, "text": "It overflows."}]}';;"#,
    );

    let seen = project.see(&format!("attractor run job --json {agent}"));

    let run = Run::of(&seen);
    assert!(run.story().starts_with("start split join edit post done (succeeded") && !run.has_result());
    for heard in ["It overflows", "Zero is untested", "security: fail"] {
        project.assert_told("edit", heard);
    }
    assert!(seen.stderr.contains("code:1: It overflows."), "{seen}");
}

#[test]
fn best_of_three_keeps_the_judges_choice_of_those_that_pass() {
    let (project, agent) = using(
        "best-of-three",
        r#"smallest.1) echo broken >code; echo Done;;
           clearest.1 | safest.1) echo new >code-$ATTRACTOR_NODE_ID; echo Done;;
           judge.1) echo '{"outcome": "success", "best_id": "safest"}';;
           revise.1) echo revised >>code-safest; echo Revised;; commit.1) echo Cache it;;"#,
    );
    let run = project.run(agent);
    project.assert_told("judge", "### `smallest`: fail");

    project.resume(&run, &format!("--answer revise {agent}"));
    let run = project.resume(&run, &format!("--answer approve {agent}"));

    let story = run.story();
    assert!(
        story.starts_with("start split judge test review revise test review commit done (succeeded"),
        "{story}"
    );
    assert_eq!(project.published(&run), "Cache it\ncode-safest\nnew\nrevised");
}

#[test]
fn fix_bug_believes_the_tests_and_not_the_agent() {
    let (project, agent) = using(
        "fix-bug",
        r#"reproduce.1) [ $ATTRACTOR_INPUT_BUG = imagined ] || echo broken >code
                        echo '{"verdict": "reproduced", "cause": "an empty list"}';;
           fix.*) [ $ATTRACTOR_INPUT_BUG = easy ] && echo mended >code || echo broken >>code
                  echo '{"patch": "Check the length"}';;
           commit.1) echo Sort an empty list;;"#,
    );
    let run = |bug| project.run(&format!("--input bug={bug} --auto-approve {agent}"));

    assert!(run("imagined").story().starts_with("reproduce confirm unclear (failed"));
    assert!(
        run("hard")
            .story()
            .starts_with(&format!("reproduce confirm {}give_up (failed", "fix test ".repeat(4)))
    );
    let easy = run("easy");
    assert_eq!(easy.story(), "reproduce confirm fix test review commit done (succeeded)");
    project.assert_told("fix", "The likely cause: an empty list");
    assert_eq!(project.published(&easy), "Sort an empty list\ncode\nmended");
}

#[test]
fn factory_keeps_the_criteria_from_the_builder_and_commits_what_meets_them() {
    let (project, agent) = using(
        "factory",
        r#"planner.1) echo It must be silent;; builder.1) echo broken >code; echo Built;;
           debugger.1) echo silent >code; echo Mended;;
           tester.1) echo '{"outcome": "fail"}';; tester.2) echo '{"outcome": "success"}';;"#,
    );

    let run = project.run(&format!("--goal 'Add --quiet' {agent}"));

    assert_eq!(run.story(), "start planner builder tester debugger tester deployer exit (succeeded)");
    assert_eq!(project.sh("cd; grep -l 'must be silent' builder tester debugger"), "tester");
    assert_eq!(project.published(&run), "Add --quiet\ncode\nsilent");
}
