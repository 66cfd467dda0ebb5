//! Outputs, facts and probes.

use insta::assert_snapshot;
use serde_json::json;

use super::COUNT;
use crate::project::Project;

const JUDGE: &str = r#"a [prompt=Judge, outputs="verdict:choice, notes:text, data:json"]
    a -> done [condition="a.verdict = yes"] a -> stop [condition="a.verdict = no", weight=1]"#;

#[test]
fn outputs_are_asked_for_checked_and_stored() {
    let project = Project::versioned(JUDGE);
    let agent = project.agent(
        r#"test $call = 2 || { echo '{"verdict": "maybe", "notes": 3}'; exit; }
           echo 'Fine. {"verdict": "Yes", "notes": "Tidy", "data": {"files": ["a"]}, "extra": 1}'"#,
    );

    let run = project.run(agent);

    assert_eq!(run.story(), "a done (succeeded)");
    let stored =
        ["verdict", "notes", "data", "data.files", "extra"].map(|name| run.context(&format!("a.{name}")));
    assert_eq!(json!(stored), json!(["yes", "Tidy", { "files": ["a"] }, ["a"], null]));
    assert_snapshot!(project.sh("cat ~/prompt-2"), @r#"
    Judge

    ## How to report

    End your reply with a JSON object that has these fields:

    - `verdict`: one of "yes", "no"
    - `notes`: a string
    - `data`: any JSON value

    If you cannot do the task, write {"outcome": "fail", "notes": "why"} to `status.json` in the folder `$ATTRACTOR_STAGE_DIR`, or end with that object instead.

    ## Your earlier reply

    ```
    {"verdict": "maybe", "notes": 3}
    ```

    Your reply did not end with the outputs that were asked for: `verdict` must be one of "yes", "no", and is `"maybe"`; `notes` must be a string, and is `3`; `data` is missing. Do not repeat the work; report on it now, in the way that you were told above.
    "#);
}

#[test]
fn a_choice_that_no_condition_names_needs_an_edge_that_takes_it() {
    let stories =
        ["", "a -> give_up", r#"a -> give_up [condition="a.verdict != yes", weight=-1]"#].map(|edge| {
            let project = Project::versioned(&format!("{JUDGE} {edge}"));
            let run = project.run(project.agent(r#"echo '{"verdict": "maybe", "notes": "", "data": null}'"#));
            format!("{} {}\n", project.sh("wc -l <~/calls"), run.story())
        });
    assert_snapshot!(stories.concat(), @r#"
    2 a (failed: `a` failed: the agent's outputs are wrong, though asked twice: `verdict` must be one of "yes", "no", and is `"maybe"`)
    1 a give_up (failed: it ended at `give_up`)
    1 a give_up (failed: it ended at `give_up`)
    "#);
}

#[test]
fn an_agent_that_says_it_failed_owes_no_outputs() {
    let project = Project::versioned(JUDGE);
    let run = project.run(project.agent(r#"echo '{"outcome": "fail", "failure_reason": "No diff"}'"#));
    assert_eq!(
        (run.story(), project.sh("wc -l <~/calls")),
        ("a (failed: `a` failed: No diff)".into(), "1".into())
    );
}

#[test]
fn work_demands_changed_files() {
    let stories = ["touch new", "test $call = 1 || touch new", "echo Done"].map(|script| {
        let project = Project::versioned(r#"a [prompt=Fix, outputs="patch:work"] a -> done"#);
        let run = project.run(project.agent(script));
        format!("{} {} {}\n", project.sh("wc -l <~/calls"), run.context("a.patch"), run.story())
    });
    assert_snapshot!(stories.concat(), @"
    1 true a done (succeeded)
    2 true a done (succeeded)
    2 null a (failed: `a` failed: it changed no files)
    ");
}

#[test]
fn a_script_ends_with_all_of_its_facts() {
    let project = Project::versioned(
        r#"a [script="echo Testing; bash ~/script", facts="tests.failed:number, tests.ok:bool, name:text"]
           a -> done [condition="tests.failed = 0 && tests.ok"]"#,
    );
    let stories = [
        r#"echo '{"tests.failed": 0.0, "tests.ok": true, "name": "", "more": 1}'; echo"#,
        r#"echo '{"tests": {"failed": 0, "ok": true}, "name": "x"}'; echo noise >&2"#,
        r#"echo '{"tests.failed": "0", "tests.ok": true}'"#,
        r#"echo '{"tests.failed": 0, "tests.ok": true, "name": ""}'; exit 3"#,
        "true",
    ]
    .map(|script| project.write("../script", script).run("").story() + "\n");
    assert_snapshot!(stories.concat(), @r#"
    a done (succeeded)
    a done (succeeded)
    a (failed: `a` failed: among its facts, `tests.failed` must be a number, and is `"0"`; `name` is missing)
    a (failed: `a` failed: exit code 3)
    a (failed: `a` failed: its last line is not a JSON object of its facts: `Testing`)
    "#);
}

#[test]
fn a_step_that_fails_leaves_no_fact_of_an_earlier_visit() {
    let script = COUNT.replace("echo", "test $ATTRACTOR_VISIT = 1 && echo");
    let project = Project::versioned(&format!(r#"a [{script}] a -> a [condition="n = 1"] a -> done"#));
    assert_eq!(project.run("").story(), "a a (failed: `a` failed: exit code 1)");
}

#[test]
fn probes_see_the_work_and_no_pull_request() {
    let project = Project::versioned(
        r#"a [probes="diff, worktree"] write [prompt=Write] b [probes="pr, threads, diff, worktree"]
           save [type=commit] c [probes="diff, worktree"]
           a -> write [condition="diff.empty && worktree.clean"] write -> b
           b -> save [condition="!pr.exists && !worktree.clean"] save -> c -> done"#,
    );

    let run = project.run(project.agent("echo bye >README; seq 3 >new; printf '\\0\\n' >binary"));

    assert_eq!(run.story(), "a write b save c done (succeeded)");
    assert_eq!(run.context("worktree.head"), &project.sh(&format!("git rev-parse {}", run.result())));
    let is_probed =
        |key: &&String| ["pr.", "threads.", "diff.", "worktree.c"].iter().any(|it| key.starts_with(it));
    let keys = run.0["context"].as_object().unwrap().keys().filter(is_probed);
    assert_snapshot!(keys.map(|key| format!("{key} {}\n", run.context(key))).collect::<String>(), @r#"
    diff.deletions 1
    diff.empty false
    diff.files 3
    diff.insertions 4
    pr.approved false
    pr.checks "none"
    pr.draft false
    pr.exists false
    pr.mergeable false
    pr.number 0
    pr.state "none"
    threads.total 0
    threads.unresolved 0
    worktree.clean true
    "#);
}

#[test]
fn what_branches_declare_is_there_after_the_join_and_not_beside_them() {
    let project = Project::versioned(&format!(
        r#"a [{COUNT}] split [max_parallel=1] join [shape=tripleoctagon]
           l [script="echo '{{\"n\": 7}}'", facts="n:number"] r [prompt="n=$n", outputs="said:text"]
           a -> split -> l -> join split -> r -> join join -> done [condition="n = 7 && r.said = hi"]"#
    ));
    assert_eq!(
        project.run(project.agent(r#"echo '{"said": "hi"}'"#)).story(),
        "a split join done (succeeded)"
    );
    assert_eq!(project.sh("head -n1 ~/prompt-1"), "n=1");
}
