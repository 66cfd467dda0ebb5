//! What an answer at a human gate means.

use super::driver::{Driver, pipeline};
use crate::engine::Selection::{self, Approve, RequestChanges};
use crate::engine::{Feedback, Status};

const REVIEW: [&str; 3] = [r#"label="[S] Ship it""#, r#"label="[F] Fix""#, r#"label="Abort""#];
const STILL_OPEN: &str = "(waiting)";

fn named(word: &str) -> Selection {
    Selection::Named(word.into())
}

/// A gate `g` with these edges, to `x`, `y` and `z` in turn.
fn gate(edges: &[&str]) -> String {
    let edges =
        edges.iter().zip(["x", "y", "z"]).map(|(edge, to)| format!("g -> {to} [{edge}] {to} -> exit "));
    format!("start -> g  g [shape=hexagon] {}", edges.collect::<String>())
}

#[track_caller]
fn after(edges: &[&str], selection: Selection) -> String {
    Driver::new(&pipeline(&gate(edges))).play("").answer(selection, "").play("").story()
}

#[test]
fn an_answer_names_a_key_a_label_a_target_or_a_meaning_in_any_case() {
    for word in ["s", "S", "ship IT", "[S] Ship it", "X", "Approve"] {
        assert_eq!(after(&REVIEW, named(word)), "g x exit (succeeded)", "{word}");
    }
    assert_eq!(after(&REVIEW, named("revise")), "g y exit (succeeded)");
}

#[test]
fn an_answer_that_matches_nothing_leaves_the_gate_open() {
    for word in ["", "ship", "do not ship it"] {
        assert_eq!(after(&REVIEW, named(word)), STILL_OPEN, "{word}");
    }
}

#[test]
fn request_changes_means_redo_and_only_failing_that_stop() {
    assert_eq!(after(&REVIEW, RequestChanges), "g y exit (succeeded)");
    assert_eq!(after(&["label=Yes", "label=No"], RequestChanges), "g y exit (cancelled)");
}

#[test]
fn order_never_decides() {
    assert_eq!(after(&["label=Red", "label=Blue"], Approve), STILL_OPEN);
    assert_eq!(after(&["label=Ship", "label=Deploy"], Approve), STILL_OPEN);
    assert_eq!(after(&["label=Red", "label=Rose"], named("r")), STILL_OPEN);
}

#[test]
fn meaning_also_comes_from_being_alone_from_a_condition_or_from_review() {
    assert_eq!(after(&["label=Onward"], Approve), "g x exit (succeeded)");
    let by_condition = [r#"condition="outcome=fail""#, r#"condition="outcome=success""#];
    assert_eq!(after(&by_condition, Approve), "g y exit (succeeded)");
    assert_eq!(after(&by_condition, RequestChanges), "g x exit (succeeded)");
    assert_eq!(
        after(&["label=Yes, review=redo", "label=No, review=approve"], Approve),
        "g y exit (succeeded)"
    );
}

#[test]
fn the_chosen_edge_is_taken_whatever_its_condition() {
    assert_eq!(
        after(&[r#"label=Red, condition="never=1""#, "label=Blue"], named("red")),
        "g x exit (succeeded)"
    );
}

#[test]
fn stopping_cancels_the_run_and_forbids_publishing() {
    let pipeline = pipeline(&gate(&REVIEW));
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("").answer(named("reject"), "").play("").story(), "g z exit (cancelled)");
    assert!(!run.engine.state().may_publish(0));
    assert_eq!(run.resume().status(), Status::Cancelled);
    assert_eq!(after(&["label=Approve"], named("reject")), "g (cancelled)");
}

#[test]
fn each_visit_asks_again_and_only_the_last_answer_counts() {
    let pipeline = pipeline("start -> a -> g  g [shape=hexagon]  g -> a [label=No]  g -> exit [label=Yes]");
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("").answer(named("no"), "").play("").story(), "a g a (waiting)");
    assert_eq!(run.answer(Approve, "").play("").story(), "a g a g exit (succeeded)");
}

#[test]
fn the_answer_reaches_the_context_and_its_text_only_the_next_agent() {
    let pipeline = pipeline(&gate(&REVIEW));
    let mut run = Driver::new(&pipeline);
    run.play("").answer(named("fix"), "Use tabs");
    let stored =
        ["selected", "label", "text", "by"].map(|key| run.context(&format!("human.gate.{key}")).unwrap());
    assert_eq!(stored, ["F", "[F] Fix", "Use tabs", "reviewer"]);
    let feedback = Feedback { is_steering: false, by: "reviewer".into(), text: "Use tabs".into() };
    assert_eq!(run.engine.state().main().feedback, Some(feedback));
    assert_eq!(run.play("").engine.state().main().feedback, None);
}

#[test]
fn a_freeform_edge_takes_any_other_text() {
    let pipeline = pipeline(&gate(&["label=Approve", "freeform=true"]));
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("").answer(named("Make it Blue"), "").play("").story(), "g y exit (succeeded)");
    assert_eq!(run.context("human.gate.text").unwrap(), "Make it Blue");
}

#[test]
fn at_its_deadline_a_gate_takes_its_default_or_holds_the_run() {
    for (default, expected) in [("human.default_choice=y", "g y exit (succeeded)"), ("", "(held)")] {
        let pipeline = pipeline(&format!("{} g [timeout=1h, {default}]", gate(&REVIEW)));
        let mut run = Driver::new(&pipeline);
        let deadline = run.play("").engine.state().asking().next().unwrap().1.unwrap();
        assert_eq!(deadline.as_second(), 3600);
        let taken = run.resume().engine.time_out(0, deadline);
        run.attempts.extend(taken);
        assert_eq!(run.play("").story(), expected);
    }
}

#[test]
fn a_gate_has_no_deadline_unless_it_says_so() {
    let pipeline = pipeline(&gate(&REVIEW));
    assert_eq!(Driver::new(&pipeline).play("").engine.state().asking().next(), Some((0, None)));
}
