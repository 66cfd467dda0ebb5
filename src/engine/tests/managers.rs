use std::time::Duration;

use super::driver::{Driver, pipeline, report, with_child};
use crate::engine::{Selection, Status};
use crate::pipeline::Pipeline;

fn managed(attributes: &str, child: &str) -> Pipeline {
    with_child(
        &format!("m [shape=house stack.child_dotfile=\"child.dot\" {attributes}] start -> m -> exit"),
        child,
    )
}

#[test]
fn a_manager_ends_as_its_child_does_and_takes_its_context() {
    let pipeline = managed("", "start -> a -> exit");
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("m.a: success found=3").story(), "m.start m.a m.exit m exit (succeeded)");
    assert_eq!(["found", "stack.child.status"].map(|key| run.context(key).unwrap()), ["3", "completed"]);

    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("m.a: crash").reason(), "`m` failed: in its child, `m.a` failed: it crashed");
    assert_eq!(run.resume().play("").status(), Status::Succeeded);
}

#[test]
fn a_child_has_its_own_goal_gates_and_retry_targets() {
    let child = r#"retry_target=a test [goal_gate=true on_failure=continue] start -> a -> test -> exit"#;
    let pipeline = managed("", child);
    assert_eq!(
        Driver::new(&pipeline).play("m.test: fail, success").story(),
        "m.start m.a m.test m.a m.test m.exit m exit (succeeded)"
    );
    let body =
        r#"m [shape=house stack.child_dotfile="child.dot"] start -> m  m -> exit [condition="outcome=fail"]"#;
    let handled = with_child(body, "test [goal_gate=true] start -> test -> exit");
    assert_eq!(Driver::new(&handled).play("m.test: fail").status(), Status::Succeeded);
}

#[test]
fn the_stop_condition_reads_what_the_manager_has_observed() {
    let child = "start -> a -> b -> exit";
    for condition in ["stack.child.active_stage=a", "context.enough=yes"] {
        let pipeline = managed(&format!("manager.stop_condition=\"{condition}\""), child);
        assert_eq!(
            Driver::new(&pipeline).play("m.a: success enough=yes").story(),
            "m.start m.a m exit (succeeded)"
        );
    }
    let blind = managed("manager.stop_condition=\"enough=yes\" manager.actions=wait", child);
    assert!(Driver::new(&blind).play("m.a: success enough=yes").story().contains("m.b"));
}

#[test]
fn a_child_that_outlasts_the_cycles_is_stopped() {
    let pipeline = managed("manager.max_cycles=2 manager.poll_interval=1m", "start -> a -> exit");
    let mut run = Driver::new(&pipeline);
    while run.attempts.len() < 2 {
        run.step(|_| report("success"));
    }
    let working = run.engine.begin_ready(run.now)[0];
    for is_wanted in [true, false] {
        run.now = run.engine.next_cycle().unwrap();
        run.engine.end_due_cycles(run.now);
        assert_eq!(run.engine.is_wanted(working), is_wanted);
    }
    assert_eq!(
        run.play("").reason(),
        "`m` failed: its child had not ended after 2 cycles (manager.max_cycles)"
    );

    let by_steps = managed("manager.max_cycles=2 manager.actions=observe", "start -> a -> b -> exit");
    assert_eq!(Driver::new(&by_steps).play("").story(), "m.start m.a m (failed)");
}

#[test]
fn days_at_a_childs_gate_are_one_cycle_and_a_rejection_there_cancels_the_run() {
    let child =
        "ok [shape=hexagon] start -> ok  ok -> a [label=Approve]  ok -> exit [label=Reject]  a -> exit";
    let pipeline = managed("manager.max_cycles=2", child);
    for (selection, status) in
        [(Selection::Approve, Status::Succeeded), (Selection::RequestChanges, Status::Cancelled)]
    {
        let mut run = Driver::new(&pipeline);
        assert_eq!(run.play("").status(), Status::Waiting);
        run.now += Duration::from_hours(72);
        run.engine.end_due_cycles(run.now);
        assert_eq!(run.answer(selection, "").play("").status(), status);
    }
}

#[test]
fn steering_reaches_the_first_agent_and_the_one_after_a_failure() {
    let child = r#"start -> a -> b -> exit  b -> c [condition="outcome=fail"]  c -> exit"#;
    let pipeline = managed("prompt=\"Stay small.\" manager.actions=\"observe,steer,wait\"", child);
    let (mut run, mut steered) = (Driver::new(&pipeline), Vec::new());
    while run.status() == Status::Running {
        let child = run.engine.state().tracks.get(1).filter(|child| child.feedback.is_some());
        steered.extend(child.map(|child| child.node.to_string()));
        run.step(|node| report(if node == "m.b" { "fail" } else { "success" }));
    }
    assert_eq!(steered, ["m.start", "m.a", "m.c"]);
}

#[test]
fn the_parents_caps_hold_the_child() {
    let pipeline = with_child(
        "max_budget_usd=1 m [shape=house stack.child_dotfile=\"child.dot\"] start -> m -> exit",
        "max_budget_usd=100 start -> a -> b -> exit",
    );
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("m.a: success $1").story(), "m.start m.a (held)");
    assert_eq!(run.resume().play("").status(), Status::Succeeded);
}

#[test]
fn a_manager_with_no_child_has_only_its_stop_condition() {
    let pipeline = pipeline("m [shape=house manager.stop_condition=\"done=yes\"] start -> a -> m -> exit");
    assert_eq!(Driver::new(&pipeline).play("a: success done=yes").status(), Status::Succeeded);
    let reason = "`m` failed: it names no child, and its stop condition is not met";
    assert_eq!(Driver::new(&pipeline).play("").reason(), reason);
}
