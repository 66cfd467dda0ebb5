//! Pipelines as the specification and other runners' references tell people to write them.

use crate::project::Project;

#[test]
fn work_is_verified_by_a_diamond_fixed_in_a_loop_approved_and_committed_by_a_git_only_agent() {
    let project = Project::with(
        r#"work [shape="box" label="Do It" timeout=900s prompt="Do the task"]
        verify [shape="diamond" node_type="conditional" timeout=600s prompt="End with PASS or FAIL."]
        mend [shape="box" timeout=600s prompt="Mend it"]
        tests [shape="parallelogram" timeout=300s tool_command="grep mended README"]
        ask [shape="hexagon" node_type="wait.human" prompt="Go on?"]
        commit_changes [shape="box" timeout=120s allowed_tools="Bash(git:*)" prompt="Commit all.
        1. Look at the diff"]
        start -> work -> verify
        verify -> tests [label="PASS", condition="preferred_label=PASS"]
        verify -> mend [label="FAIL", condition="preferred_label=FAIL"]
        mend -> verify [loop_restart=true]
        tests -> ask -> commit_changes -> exit"#,
    );
    project.sh("attractor validate --strict");
    let agent = project.agent(
        "case $ATTRACTOR_NODE_ID in
           verify) echo Looked.; grep -q mended README && echo PASS || echo FAIL;;
           mend) echo mended >README;;
           commit_changes) echo Mend the README;;
         esac",
    );
    let run = project.run(&format!("--auto-approve {agent}"));
    assert_eq!(run.story(), "start work verify mend verify tests ask commit_changes exit (succeeded)");
    assert_eq!(project.sh(&format!("git log --format=%s main..{}", run.result())), "Mend the README");
}

#[test]
fn plan_implement_and_review_leave_a_prompt_a_response_and_a_status_each() {
    let project = Project::with(
        r#"goal="a greeting"
        plan [prompt="Plan $goal"] implement [prompt="Build it", goal_gate=true] review [prompt="Check it"]
        start -> plan -> implement
        implement -> review [condition="outcome=success"] implement -> plan [condition="outcome=fail"]
        review -> exit [condition="outcome=success"] review -> implement [condition="outcome=fail"]"#,
    );
    let run = project.run(project.agent(r#"echo '{"outcome": "success"}'"#));
    assert_eq!(run.story(), "start plan implement review exit (succeeded)");
    for (back, node, prompt) in
        [(3, "plan", "Plan a greeting"), (2, "implement", "Build it"), (1, "review", "Check it")]
    {
        let stored = |file| project.sh(&format!("git show {}~{back}:.attractor/run/{file}", run.branch()));
        let status: serde_json::Value = serde_json::from_str(&stored("status.json")).unwrap();
        assert_eq!([&status["node"], &status["outcome"]], [node, "success"]);
        assert!(stored("prompt.md").starts_with(prompt));
        assert_eq!(stored("response.md"), r#"{"outcome": "success"}"#);
    }
}

#[test]
fn each_of_a_dozen_steps_reads_what_the_last_one_set() {
    let count = r#"n=$(grep -o '"n": *[0-9]*' $ATTRACTOR_CONTEXT | tr -dc 0-9)
        echo "{\"context_updates\": {\"n\": $((n + 1))}}" >$ATTRACTOR_STAGE_DIR/status.json"#;
    let chain: String = (1..=12).map(|step| format!("s{step} -> ")).collect();
    let project = Project::with(&format!(r#"node [type=tool, command=". ~/count"] start -> {chain}exit"#));
    let run = project.write("../count", count).run("");
    assert_eq!(
        [&run.0["status"], run.context("n")],
        [&serde_json::json!("succeeded"), &serde_json::json!(12)]
    );
}

#[test]
fn a_commands_output_is_what_it_printed_on_standard_output() {
    let project = Project::with(r#"say [type=tool, command="echo out; echo err >&2"] start -> say -> exit"#);
    assert_eq!(project.run("").context("tool.output"), "out");
}

#[test]
fn an_agent_chooses_between_edges_that_are_labelled_in_plain_words() {
    let project = Project::with(
        r#"start -> judge  judge [prompt="Look"]  more [type=tool, command=true]
        judge -> exit [label="nothing is left to do"] judge -> more [label="the tests still fail"] more -> exit"#,
    );
    let run = project.run(project.agent("echo The tests still fail"));
    assert_eq!(run.story(), "start judge more exit (succeeded)");
    project.sh("grep 'nothing is left to do' ~/prompt-1");
}
