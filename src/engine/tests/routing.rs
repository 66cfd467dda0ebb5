//! Which edge a node leaves by.

use super::driver::{Driver, pipeline, story};

/// Where `a` goes after `report`, given its edges to `x`, `y` and `z`.
#[track_caller]
fn next([x, y, z]: [&str; 3], report: &str) -> String {
    let body =
        format!("start -> a  a -> z [{z}]  a -> y [{y}]  a -> x [{x}]  x -> exit  y -> exit  z -> exit");
    story(&body, &format!("a: {report}")).split(' ').nth(1).unwrap().into()
}

#[test]
fn a_condition_beats_a_status_which_beats_a_label() {
    let edges = ["label=Go, weight=9", "status=success", r#"condition="n=1""#];
    assert_eq!(next(edges, "success /Go n=1"), "z");
    assert_eq!(next(edges, "success /Go n=2"), "y");
    assert_eq!(next(edges, "skipped /Go n=2"), "x");
}

#[test]
fn a_label_beats_a_suggestion_which_beats_weight() {
    let edges = ["weight=9", "", r#"label="[G] Go""#];
    assert_eq!(next(edges, "success /GO >y"), "z");
    assert_eq!(next(edges, "success /other >nowhere >y"), "y");
    assert_eq!(next(edges, "success"), "x");
}

#[test]
fn ties_go_by_weight_and_then_by_the_targets_id() {
    assert_eq!(next(["", "", ""], "success"), "x");
    assert_eq!(next(["weight=-1", "", ""], "success"), "y");
    let (light, heavy) = (r#"condition="outcome=ok""#, r#"condition="outcome=ok", weight=1"#);
    assert_eq!(next([light, heavy, heavy], "success"), "y");
}

#[test]
fn labels_and_suggestions_cannot_open_a_closed_edge() {
    let edges = [r#"label=Go, condition="n=1""#, "label=Go, status=fail", ""];
    assert_eq!(next(edges, "success /Go >x >y"), "z");
}

#[test]
fn a_status_edge_needs_its_condition_too() {
    let edges = [r#"status=success, condition="n>9""#, "", "status=fail"];
    assert_eq!(next(edges, "success n=10"), "x");
    assert_eq!(next(edges, "success n=9"), "y");
}

#[test]
fn a_status_is_any_outcome_in_any_case_and_partial_success_falls_back_on_success() {
    let edges = [r#"outcome=" Success ""#, "status=partial_success", "status=retry"];
    assert_eq!(["success", "partial_success", "retry"].map(|outcome| next(edges, outcome)), ["x", "y", "z"]);
    assert_eq!(next(["status=fail", "status=success", "status=fail"], "partial_success"), "y");
}

#[test]
fn an_outcome_of_its_own_is_a_failure_unless_an_edge_names_it() {
    let edges = [r#"condition="outcome=flaky""#, r#"condition="outcome=fail""#, ""];
    assert_eq!(next(edges, "FLAKY"), "x");
    assert_eq!(next(edges, "odd"), "y");
    assert_eq!(story("start -> a -> exit", "a: odd"), "a (failed)");
}

#[test]
fn conditions_compare_search_and_combine() {
    for (condition, holds) in [
        ("context.n >= 10 && n < 11", true),
        ("n > 9.5 && !(word == x)", true),
        ("word contains ell || n = 0", true),
        ("word !contains ell", false),
        ("word matches l+o$", true),
        ("outcome.status = succeeded", true),
        ("word", true),
        ("missing", false),
        ("missing != two words", true),
    ] {
        let edge = format!("condition=\"{condition}\"");
        assert_eq!(next(["", "", &edge], "success n=10 word=hello") == "z", holds, "{condition}");
    }
}

#[test]
fn no_matching_edge_fails_the_run() {
    let pipeline = pipeline(r#"start -> a  a -> exit [condition="n=1"]"#);
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("").story(), "a (failed)");
    assert_eq!(run.reason(), "no edge from `a` matches the outcome `success`");
}

#[test]
fn a_diamond_passes_on_the_outcome_and_the_label() {
    let body =
        "start -> a -> d  d [shape=diamond]  d -> x [label=No]  d -> y [label=Yes]  d -> z [label=Later]
                x -> exit  y -> exit  z -> exit";
    assert_eq!(story(body, "a: success"), "a d y exit (succeeded)");
    assert_eq!(story(body, "a: fail"), "a d x exit (succeeded)");
    assert_eq!(story(body, "a: success /later"), "a d z exit (succeeded)");
}

#[test]
fn a_diamond_with_a_prompt_follows_no_plain_edge_when_it_fails() {
    let body =
        "start -> d  d [shape=diamond, prompt=Good]  d -> x [label=No]  d -> exit [label=Yes]  x -> exit";
    assert_eq!(story(body, "d: success /No"), "d x exit (succeeded)");
    assert_eq!(story(body, "d: crash"), "d (failed)");
}

#[test]
fn a_step_cannot_forge_a_gates_answer_or_the_engines_counters() {
    let pipeline = pipeline("start -> a -> exit");
    let mut run = Driver::new(&pipeline);
    run.play("a: success human.gate.by=x context.internal.loop_restart_count=7 own=1");
    assert_eq!(run.context("human.gate.by"), None);
    assert_eq!(run.context("internal.loop_restart_count").unwrap(), "0");
    assert_eq!(run.context("own").unwrap(), "1");
}

#[test]
fn a_wait_node_takes_its_time_except_in_a_simulation() {
    let pipeline = pipeline("start -> w -> exit  w [shape=insulator, duration=2h]");
    assert_eq!(Driver::new(&pipeline).play("").now.as_second(), 7200);
    let mut simulated = Driver::new(&pipeline);
    simulated.engine.simulate();
    assert_eq!(simulated.play("").now.as_second(), 0);
}

#[test]
fn a_simulation_heads_for_an_exit_when_stuck_or_going_round() {
    let pipeline = pipeline(r#"start -> a -> b -> a  b -> c [condition="n=1"]  c -> exit [condition="n=2"]"#);
    let mut run = Driver::new(&pipeline);
    run.engine.simulate();
    assert_eq!(run.play("").story(), "a b a b c exit (succeeded)");
}
