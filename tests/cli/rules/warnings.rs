//! Warnings and notes.

use insta::assert_snapshot;

use super::{broken, finding};
use crate::project::Project;

#[test]
fn type_known() {
    let body = "ask [type=human, shape=hexagon]
        start -> ask -> exit";
    assert_snapshot!(broken("type_known", body), @"
    warning[type_known]: there is no node type `human`, so the shape decides
     --> .attractor/job.dot:3:8
      |
    3 |   ask [type=human, shape=hexagon]
      |        ^^^^^^^^^^
      |
      = help: use one of `start`, `exit`, `codergen`, `tool`, `conditional`, `wait`, `wait.human`, `commit`, `report`, `parallel`, `parallel.fan_in`, `stack.manager_loop`
    ");
    assert!(
        broken("type_known", &body.replace("human", "wait.hunam")).ends_with("did you mean `wait.human`?")
    );
}

#[test]
fn fidelity_valid() {
    let body = "start -> exit [fidelity=some]";
    assert_snapshot!(broken("fidelity_valid", body), @"
    warning[fidelity_valid]: `fidelity` cannot be `some`
     --> .attractor/job.dot:3:18
      |
    3 |   start -> exit [fidelity=some]
      |                  ^^^^^^^^^^^^^
      |
      = help: use one of `full`, `truncate`, `compact`, `summary`, `summary:low`, `summary:medium`, `summary:high`
    ");
}

#[test]
fn join_policy() {
    let body = "fan [shape=component, join_policy=most]
        start -> fan -> exit";
    assert_snapshot!(broken("join_policy", body), @"
    warning[join_policy]: `join_policy` cannot be `most`
     --> .attractor/job.dot:3:25
      |
    3 |   fan [shape=component, join_policy=most]
      |                         ^^^^^^^^^^^^^^^^
      |
      = help: use one of `wait_all`, `first_success`, `k_of_n`, `quorum`
    ");
}

#[test]
fn retry_target_exists() {
    let body = "retry_target=Start
        start -> exit";
    assert_snapshot!(broken("retry_target_exists", body), @"
    warning[retry_target_exists]: there is no node `Start`
     --> .attractor/job.dot:3:3
      |
    3 |   retry_target=Start
      |   ^^^^^^^^^^^^^^^^^^
      |
      = help: name a node by its id, in the same letter case
    ");
}

#[test]
fn goal_gate_has_retry() {
    let body = "test [type=tool, script=make, timeout=1m, goal_gate=true]
        start -> test -> exit";
    assert_snapshot!(broken("goal_gate_has_retry", body), @"
    warning[goal_gate_has_retry]: `test` is a goal gate with no retry target, so the run fails if it is unmet at the exit
     --> .attractor/job.dot:3:3
      |
    3 |   test [type=tool, script=make, timeout=1m, goal_gate=true]
      |   ^^^^
      |
      = help: set `retry_target` on it or on the graph
    ");
}

#[test]
fn goal_gate_skippable() {
    let body = r#"test [type=tool, script=make, timeout=1m, goal_gate=true, retry_target=test]
        start -> test -> exit
        start -> exit [condition="quick"]"#;
    assert_snapshot!(broken("goal_gate_skippable", body), @"
    warning[goal_gate_skippable]: a run can reach an exit without passing the goal gate `test`
     --> .attractor/job.dot:3:3
      |
    3 |   test [type=tool, script=make, timeout=1m, goal_gate=true, retry_target=test]
      |   ^^^^
      |
      = help: route every path that should succeed through it
    ");
}

#[test]
fn prompt_on_llm_nodes() {
    let body = "work [timeout=1m] save [type=commit]
        start -> work -> save -> exit";
    assert_snapshot!(broken("prompt_on_llm_nodes", body), @"
    warning[prompt_on_llm_nodes]: `work` is an agent step with no prompt
     --> .attractor/job.dot:3:3
      |
    3 |   work [timeout=1m] save [type=commit]
      |   ^^^^
      |
      = help: add a `prompt`; or, if it is not meant for an agent, check its id and its `shape`
    ");
}

#[test]
fn diamond_edges() {
    let body = "ok [shape=diamond]
        start -> ok -> exit";
    assert_snapshot!(broken("diamond_edges", body), @"
    warning[diamond_edges]: `ok` is a diamond with nothing to decide
     --> .attractor/job.dot:3:3
      |
    3 |   ok [shape=diamond]
      |   ^^
      |
      = help: give it at least two edges, or remove it
    ");
}

#[test]
fn ambiguous_fork() {
    let body = "test [type=tool, script=make, timeout=1m]
        start -> test -> exit
        start -> exit";
    assert_snapshot!(broken("ambiguous_fork", body), @"
    warning[ambiguous_fork]: `start` goes to `exit` and not to `test` only because of how they are spelt
     --> .attractor/job.dot:4:3
      |
    4 |   start -> test -> exit
      |   ^^^^^^^^^^^^^
      |
      = help: give the edges conditions or different weights; to run both steps, put one after the other
    ");
}

#[test]
fn gate_reviewable() {
    let body = "ask [shape=hexagon]
        start -> ask
        ask -> exit [label=Red]
        ask -> exit [label=Blue]";
    assert_snapshot!(broken("gate_reviewable", body), @r#"
    warning[gate_reviewable]: `ask` is a gate that a pull request review cannot answer
     --> .attractor/job.dot:3:3
      |
    3 |   ask [shape=hexagon]
      |   ^^^
      |
      = help: mark exactly one edge `review="approve"`, and one `review="redo"` or `review="stop"`
    "#);
}

#[test]
fn default_choice() {
    let body = "ask [shape=hexagon, default_choice=later]
        start -> ask -> exit";
    assert_snapshot!(broken("default_choice", body), @"
    warning[default_choice]: `ask` has no choice `later`
     --> .attractor/job.dot:3:3
      |
    3 |   ask [shape=hexagon, default_choice=later]
      |   ^^^
      |
      = help: set `human.default_choice` to the key, label or target of one of its edges
    ");
}

#[test]
fn uncommitted_work() {
    let body = r#"work [prompt="Fix it", timeout=1m]
        start -> work -> exit"#;
    assert_snapshot!(broken("uncommitted_work", body), @r#"
    warning[uncommitted_work]: no commit step follows `work`, so its changes stay on the run branch
     --> .attractor/job.dot:3:3
      |
    3 |   work [prompt="Fix it", timeout=1m]
      |   ^^^^
      |
      = help: add a node with `type="commit"` before the exit
    "#);
}

#[test]
fn unknown_attribute() {
    let body = "start -> exit [color=red, wieght=2]";
    assert_snapshot!(broken("unknown_attribute", body), @"
    warning[unknown_attribute]: `wieght` means nothing on an edge
     --> .attractor/job.dot:3:29
      |
    3 |   start -> exit [color=red, wieght=2]
      |                             ^^^^^^
      |
      = help: did you mean `weight`?
    ");
}

#[test]
fn portable_syntax() {
    let body = "start -> exit # the only edge";
    assert_snapshot!(broken("portable_syntax", body), @"
    warning[portable_syntax]: other runners refuse `#` comments
     --> .attractor/job.dot:3:17
      |
    3 |   start -> exit # the only edge
      |                 ^^^^^^^^^^^^^^^
      |
      = help: start the comment with `//`
    ");
}

#[test]
fn timeout() {
    let body = "test [type=tool, script=make]
        start -> test -> exit";
    assert_snapshot!(broken("timeout", body), @"
    note[timeout]: `test` has no timeout, so it may run for an hour
     --> .attractor/job.dot:3:3
      |
    3 |   test [type=tool, script=make]
      |   ^^^^
      |
      = help: add one, such as `timeout=10m`
    ");
}

#[test]
fn loop_restart() {
    let body = "test [type=tool, script=make, timeout=1m]
        start -> test -> exit
        test -> test [status=fail]";
    assert_snapshot!(broken("loop_restart", body), @"
    note[loop_restart]: this edge closes a loop, and agents will hear of earlier rounds
     --> .attractor/job.dot:5:3
      |
    5 |   test -> test [status=fail]
      |   ^^^^^^^^^^^^
      |
      = help: add `loop_restart=true` to begin each round afresh
    ");
}

#[test]
fn idle_trigger() {
    let body = "timezone=\"Europe/Berlin\"
        start -> exit";
    assert_snapshot!(broken("idle_trigger", body), @r#"
    warning[idle_trigger]: `timezone` has no effect without a `schedule`
     --> .attractor/job.dot:3:3
      |
    3 |   timezone="Europe/Berlin"
      |   ^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: add that, or remove this
    "#);
}

#[test]
fn workflow_drift() {
    let project = Project::with("start -> exit");
    project.sh("attractor init");
    assert_snapshot!(finding("workflow_drift", project.pipeline("schedule=\"0 3 * * *\"\nstart -> exit")), @r#"
    warning[workflow_drift]: no workflow wakes the worker for the schedule `0 3 * * * (UTC)`, so only the sweep starts this
     --> .attractor/job.dot:3:3
      |
    3 |   schedule="0 3 * * *"
      |   ^^^^^^^^^^^^^^^^^^^^
      |
      = help: run `attractor init`, and commit what it changes
    "#);
}

#[test]
fn unused_setting() {
    let project = Project::versioned("profile_fast=\"effort=low\"\na [duration=1m] a -> done");
    assert_snapshot!(finding("unused_setting", &project), @r#"
    warning[unused_setting]: nothing selects the profile `fast`
     --> .attractor/job.dot:2:1
      |
    2 | profile_fast="effort=low"
      | ^^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: name it in a `profile` attribute, or remove it
    "#);
}

#[test]
fn import_ending() {
    let project = Project::versioned("a [import=\"../part.txt\"]\na -> done [exit=one]");
    let part = "a [probes=diff] one [outcome=success] two [outcome=success] a -> one a -> two [condition=x]";
    project.write("part.txt", format!("digraph {{ version=1 entry=a {part} }}"));
    assert_snapshot!(finding("import_ending", &project), @r#"
    warning[import_ending]: no edge from `a` takes its terminal `two`, so that ends the whole run
     --> .attractor/job.dot:2:1
      |
    2 | a [import="../part.txt"]
      | ^
      |
      = help: add an edge that names it in `exit`
    "#);
}
