//! Topologies: which node runs when, and that an export runs the same way.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::driver::{Driver, report};
use crate::engine::{Expectation, Selection, Status};
use crate::pipeline::{Pipeline, Rule, Severity, Sources};
use crate::{lint, render};

/// `cards` is like `judge validation code notes? 3; ask human-gate`: an id, a type, the inputs (`?` for an
/// optional one) and a cap. Any other node is an agent with one input.
#[track_caller]
fn topology(body: &str, cards: &str) -> Pipeline {
    let card = |id: &str| {
        let own = cards.split("; ").find_map(|line| line.strip_prefix(id)?.strip_prefix(' '));
        let mut words = own.unwrap_or("agent").split(' ');
        let kind = words.next().unwrap();
        let (cap, mut inputs): (Vec<_>, Vec<_>) = words.partition(|word| word.parse::<u32>().is_ok());
        inputs.extend(inputs.is_empty().then_some("input"));
        let port = |name: &&str| {
            format!("{{name: {}, type: any, required: {}}}", name.trim_end_matches('?'), !name.ends_with('?'))
        };
        let text = format!(
            "{{id: {id}, version: 1.0.0, name: A, type: {kind}, action: a, spec: Work., params: {{max_iterations: {}}},
              inputs: [{}], outputs: [{{name: result, type: text}}]}}",
            cap.first().unwrap_or(&"null"),
            Vec::from_iter(inputs.iter().map(port)).join(", ")
        );
        (format!("cards/{id}.yaml"), text.into())
    };
    let words = body
        .split(|c: char| !c.is_ascii_lowercase())
        .filter(|word| !word.is_empty() && !["true", "false"].contains(word));
    let files = Sources { files: words.map(card).collect(), ..Sources::default() };
    let source = format!("digraph {{ node [version=\"1.0.0\"] {body} }}");
    let loaded = lint::check("topology.dot", source.as_bytes(), &files);
    assert!(!loaded.has_errors(), "{source}\n{:#?}", loaded.findings);
    loaded.pipeline.unwrap()
}

#[track_caller]
fn story(body: &str, cards: &str, script: &str) -> String {
    Driver::new(&topology(body, cards)).play(script).story()
}

const FACTORY: &str = r#"plan; build; plan -> test [in=criteria]; build -> test [in=code]
    test -> debug [condition="outcome!=success"]; debug -> test [in=patch]; test -> ship [condition="outcome=success"]"#;
const ITS_CARDS: &str = "test validation criteria code patch; debug agent 2";

#[test]
fn every_root_runs_and_a_loop_goes_on_until_its_condition_fails() {
    assert_eq!(story(FACTORY, ITS_CARDS, ""), "plan build test ship exit (succeeded)");
    for verdict in ["fail", "partial_success", "retry", "unsure", "crash"] {
        let script = format!("test: {verdict}, success");
        assert_eq!(story(FACTORY, ITS_CARDS, &script), "plan build test debug test ship exit (succeeded)");
    }
}

#[test]
fn an_iteration_cap_holds_the_run_and_a_resume_grants_it_again() {
    let pipeline = topology(FACTORY, ITS_CARDS);
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("test: fail").story(), "plan build test debug test debug test (held)");
    assert_eq!(run.reason(), "`debug` met its cap of 2 visits (max_visits)");
    assert!(run.resume().play("").story().ends_with("test debug test ship exit (succeeded)"));
    assert_eq!(story("a -> b -> a", "b agent 0", ""), "a b a (held)");
}

#[test]
fn a_node_waits_for_every_input_that_may_still_come() {
    assert_eq!(story("z; a -> z; a -> b -> c -> z", "", ""), "a b c z exit (succeeded)");
    let lanes = r#"a -> b [condition="lane=1"]; a -> c [condition="lane!=1"]; b -> z; c -> z"#;
    assert_eq!(story(lanes, "", "a: lane=1"), "a b z exit (succeeded)");
    assert_eq!(story(lanes, "", ""), "a c z exit (succeeded)");
}

#[test]
fn a_node_whose_required_input_never_comes_is_passed_over() {
    let body = r#"notes -> ship [in=notes]; test -> ship [in=verdict, condition="ok=yes"]"#;
    let pipeline = topology(body, "ship agent notes verdict");
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("").story(), "notes test exit (succeeded)");
    assert_eq!(run.reason(), "`ship` was passed over, as nothing reached its input `verdict`");
    assert_eq!(story(body, "ship agent notes verdict?", ""), "notes test ship exit (succeeded)");
}

#[test]
fn a_round_ends_before_the_next_and_a_loop_before_what_follows() {
    let again = r#"[condition="again=yes"]"#;
    let siblings =
        format!("seed -> head; head -> a; head -> b; a -> head {again}; b -> head {again}; head -> z");
    assert_eq!(
        story(&siblings, "", "head: again=yes, again=no"),
        "seed head a b head a b z exit (succeeded)"
    );
    let nested = format!(
        r#"seed -> a; a -> d; a -> b -> c; c -> b {again}; c -> d [condition="again!=yes"]; d -> a [condition="never=1"]"#
    );
    assert_eq!(story(&nested, "", "c: again=yes, again=no"), "seed a b c b c d exit (succeeded)");
}

#[test]
fn a_loop_begins_at_the_node_that_needs_nothing_from_it() {
    let body =
        r#"plan -> test [in=criteria]; build -> test [in=code]; test -> build [condition="outcome=fail"]"#;
    let cards = "test validation criteria code; build agent feedback?";
    assert_eq!(story(body, cards, "test: fail, success"), "plan build test build test exit (succeeded)");
}

#[test]
fn a_failure_that_no_edge_takes_stops_the_run_at_that_node() {
    let pipeline = topology("a; b; c; a -> z; b -> z; c -> z", "");
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("b: crash").story(), "a b (failed)");
    assert_eq!(run.reason(), "`b` failed: it crashed");
    assert_eq!(run.resume().play("").story(), "a b b c z exit (succeeded)");
    assert_eq!(story("a [on_failure=continue]; a -> b", "", "a: fail"), "a b exit (succeeded)");
}

#[test]
fn a_failure_that_is_never_made_good_fails_the_run_at_its_end() {
    let pipeline = topology(r#"test -> tell [condition="outcome=fail"]; test -> ship"#, "");
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("test: fail").story(), "test tell (failed)");
    assert_eq!(run.reason(), "`test` failed, and did not run again");
    assert_eq!(run.resume().play("").story(), "test tell test ship exit (succeeded)");
}

#[test]
fn weight_ranks_true_conditions_and_plain_edges_are_taken_beside_them() {
    let body =
        r#"a -> b [condition="x=1"]; a -> c [condition="y=1", weight=2]; a -> d [condition="z=1"]; a -> log"#;
    assert_eq!(story(body, "", "a: x=1 z=1"), "a b d log exit (succeeded)");
    assert_eq!(story(body, "", "a: x=1 y=1"), "a c log exit (succeeded)");
}

#[test]
fn labels_ask_nothing_of_an_agent_but_it_may_name_one() {
    let pipeline = topology("a -> b [label=left]; a -> c [label=right]", "");
    let expected = Expectation::of(&pipeline, pipeline.node("a").unwrap());
    assert_eq!((expected.needs_verdict, expected.labels()), (false, vec![]));
    assert_eq!(Driver::new(&pipeline).play("").story(), "a b c exit (succeeded)");
    assert_eq!(Driver::new(&pipeline).play("a: /Right").story(), "a c exit (succeeded)");
    assert_eq!(Driver::new(&pipeline).play("a: >b").story(), "a b exit (succeeded)");
}

#[test]
fn an_agent_is_offered_a_label_for_each_side_of_a_condition() {
    let body = r#"a -> b [label=good, condition="preferred_label=good"]; a -> c [label=bad, condition="preferred_label!=good"]"#;
    let pipeline = topology(body, "");
    assert_eq!(Expectation::of(&pipeline, pipeline.node("a").unwrap()).labels(), ["good", "bad"]);
}

#[test]
fn a_decision_takes_one_way_and_hears_of_a_failure() {
    let pipeline =
        topology("test -> pick; pick -> fix; pick -> ship; fix -> test", "pick decision; test agent input?");
    assert_eq!(Expectation::of(&pipeline, pipeline.node("pick").unwrap()).labels(), ["fix", "ship"]);
    let story = Driver::new(&pipeline).play("test: fail, success; pick: /fix, /ship").story();
    assert_eq!(story, "test pick fix test pick ship exit (succeeded)");
}

#[test]
fn an_approval_goes_along_all_of_a_gates_plain_edges() {
    let body = "work -> ask; ask -> ship; ask -> tell; ask -> work [label=Revise]";
    let pipeline = topology(body, "ask human-gate; work agent notes?");
    let mut run = Driver::new(&pipeline);
    run.play("").answer(Selection::RequestChanges, "Again.").play("").answer(Selection::Approve, "").play("");
    assert_eq!(run.story(), "work ask work ask ship tell exit (succeeded)");
    assert_eq!(
        Driver::new(&pipeline).play("").answer(Selection::Named("reject".into()), "").play("").status(),
        Status::Waiting
    );

    let last = topology("work -> ask", "ask human-gate");
    assert_eq!(
        Driver::new(&last).play("").answer(Selection::Named("reject".into()), "").status(),
        Status::Cancelled
    );
    assert_eq!(
        Driver::new(&last).play("").answer(Selection::Approve, "").play("").status(),
        Status::Succeeded
    );
}

#[test]
fn a_node_may_be_called_start_or_exit() {
    assert_eq!(story("start -> exit -> end", "", ""), "start exit end _exit (succeeded)");
}

const IDS: &[&str] = &["a", "b", "c", "d", "e", "f"];
const EDGES: &[&str] =
    &["", "", "in=other", "condition=\"context.x=1\"", "condition=\"context.x!=1\", in=other"];

fn graphs() -> impl Strategy<Value = Pipeline> {
    vec((select(IDS), select(IDS), select(EDGES)), 1..9).prop_map(|edges| {
        let body: String =
            edges.iter().map(|(from, to, rest)| format!("{from} -> {to} [{rest}]\n")).collect();
        topology(&body, &Vec::from_iter(IDS.iter().map(|id| format!("{id} agent input other"))).join("; "))
    })
}

/// The nodes that ran, less the numbers of their copies, when step after step sets `x` as listed.
fn visited(pipeline: &Pipeline, values: &[bool]) -> Vec<char> {
    let mut run = Driver::new(pipeline);
    for value in values {
        if run.status() == Status::Running {
            run.step(|_| report(if *value { "x=1" } else { "x=2" }));
        }
    }
    run.attempts.iter().filter_map(|attempt| attempt.node.replace("exit", ".").chars().next()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn with_no_loop_or_condition_each_node_runs_once_after_its_inputs(edges in vec((0..6_usize, 0..6_usize), 1..12)) {
        let edges = Vec::from_iter(edges.iter().filter(|(a, b)| a != b).map(|(a, b)| (IDS[*a.max(b)], IDS[*a.min(b)])));
        let body: String = edges.iter().map(|(from, to)| format!("{from} -> {to}\n")).collect();
        let story = story(&format!("{} {body}", IDS.join(" ")), "", "");
        let path = Vec::from_iter(story.strip_suffix(" exit (succeeded)").unwrap().split(' '));
        prop_assert!(path.len() == IDS.len() && IDS.iter().all(|id| path.contains(id)), "{story}");
        let place = |id| path.iter().position(|ran| ran == id);
        prop_assert!(edges.iter().all(|(from, to)| place(from) < place(to)), "{story}");
    }

    #[test]
    fn a_simulation_succeeds(pipeline in graphs()) {
        let mut run = Driver::new(&pipeline);
        run.engine.simulate();
        prop_assert_eq!(run.play("").status(), Status::Succeeded, "{}", run.story());
    }

    #[test]
    fn an_export_is_valid_and_takes_the_same_steps(pipeline in graphs(), values in vec(any::<bool>(), 20)) {
        let exported = render::export(&pipeline, pipeline.bundle.as_ref().unwrap(), "test").unwrap();
        let loaded = lint::check("test.dot", exported.as_bytes(), &Sources::default());
        let mut faults = loaded.findings.iter().filter(|it| it.rule.severity < Severity::Note && it.rule != Rule::UNCOMMITTED_WORK);
        prop_assert!(faults.next().is_none(), "{exported}\n{:#?}", loaded.findings);
        prop_assert_eq!(visited(&loaded.pipeline.unwrap(), &values), visited(&pipeline, &values), "{}", exported);
    }
}
