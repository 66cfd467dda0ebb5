use super::driver::{Driver, pipeline, report, story};
use crate::engine::{Engine, Phase, Selection, Status};

/// Three branches between `split` and `join`, with these attributes on the fan-out.
fn three(attributes: &str) -> String {
    format!(
        "split [shape=component {attributes}] join [shape=tripleoctagon] \
         start -> split  split -> a -> join  split -> b -> join  split -> c -> join  join -> exit"
    )
}

#[test]
fn each_join_policy_counts_the_branches_its_own_way() {
    for (attributes, script, outcome) in [
        ("", "", "success"),
        ("", "b: fail", "partial_success"),
        ("", "a: fail; b: fail; c: fail", "fail"),
        ("join_policy=unheard_of", "b: fail", "partial_success"),
        ("error_policy=ignore", "b: fail", "success"),
        ("error_policy=fail_fast", "b: fail", "fail"),
        ("join_policy=first_success", "a: fail; b: fail", "success"),
        ("join_policy=first_success", "a: fail; b: fail; c: fail", "fail"),
        ("join_policy=k_of_n k=2", "a: fail", "success"),
        ("join_policy=k_of_n k=2", "a: fail; c: fail", "fail"),
        ("join_policy=k_of_n k=4", "", "fail"),
        ("join_policy=quorum", "a: fail", "success"),
        ("join_policy=quorum", "a: fail; b: fail", "fail"),
        ("join_policy=quorum quorum_ratio=1", "a: partial_success", "success"),
        ("join_policy=quorum quorum_ratio=1 error_policy=ignore", "a: fail", "success"),
    ] {
        let pipeline = pipeline(&three(attributes));
        let mut run = Driver::new(&pipeline);
        let join = run.play(script).attempts.iter().find(|attempt| &*attempt.node == "join").unwrap();
        assert_eq!(join.verdict.outcome.as_str(), outcome, "{attributes}: {script}");
        assert_eq!(run.status() == Status::Succeeded, outcome != "fail");
    }
}

#[test]
fn no_more_than_max_parallel_run_at_once() {
    let pipeline = pipeline(&three("max_parallel=2"));
    let (mut run, mut most) = (Driver::new(&pipeline), 0);
    while run.status() == Status::Running {
        run.step_of(|working| (most = most.max(working), 0).1, |_| report("success"));
    }
    assert_eq!((most, run.story().as_str()), (2, "a b c split join exit (succeeded)"));
}

#[test]
fn a_decided_join_stops_the_branches_that_run_and_begins_no_other() {
    let pipeline = pipeline(&three("join_policy=first_success max_parallel=2"));
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("b: success $2").story(), "a b split join exit (succeeded)");
    assert_eq!((run.attempts[2].verdict.outcome.as_str(), run.engine.state().spent.usd), ("skipped", 2.0));
    assert_eq!(run.context("parallel.fan_in.best_id").unwrap(), "a");
    assert!(run.context("parallel.results").unwrap().contains("it was not begun"));
}

#[test]
fn the_best_branch_is_chosen_by_outcome_then_score_then_id() {
    let best =
        |script| Driver::new(&pipeline(&three(""))).play(script).context("parallel.fan_in.best_id").unwrap();
    assert_eq!(best(""), "a");
    assert_eq!(best("a: partial_success score=9"), "b");
    assert_eq!(best("c: success score=0.5"), "c");
}

#[test]
fn a_branch_has_its_own_copy_of_the_context() {
    let body = r#"split [shape=component] join [shape=tripleoctagon] start -> before -> split
        split -> a -> join  split -> b  b -> join [condition="shared=yes && own!=a"]  join -> exit"#;
    let pipeline = pipeline(body);
    let mut run = Driver::new(&pipeline);
    run.play("before: success shared=yes; a: success own=a");
    assert_eq!((run.context("parallel.succeeded").unwrap().as_str(), run.context("own")), ("2", None));
}

#[test]
fn with_no_fan_in_branches_stop_at_the_first_node_that_all_reach() {
    let body = r#"split [shape=component] start -> split  split -> a -> a2 -> both  split -> b -> both -> exit
        a -> sorry [condition="outcome=fail"]  b -> sorry [condition="outcome=fail"]  sorry -> exit"#;
    assert_eq!(story(body, ""), "a a2 b split both exit (succeeded)");
    assert_eq!(
        story("split [shape=component] start -> split -> a -> exit  split -> b -> exit", ""),
        "a b split exit (succeeded)"
    );
    let apart =
        "split [shape=component] other [shape=Msquare] start -> split -> a -> exit  split -> b -> other";
    assert_eq!(story(apart, "a: fail"), "a b split other (succeeded)");
}

#[test]
fn fan_outs_nest_with_a_fan_in_each_or_one_for_both() {
    let nodes = "outer [shape=component] inner [shape=component] join [shape=tripleoctagon] \
                 start -> outer -> inner  outer -> c -> join -> exit";
    let own = format!("{nodes} in [shape=tripleoctagon] inner -> a -> in  inner -> b -> in -> after -> join");
    assert_eq!(story(&own, ""), "c a b inner in after outer join exit (succeeded)");
    let shared = format!("{nodes} inner -> a -> join  inner -> b -> join");
    assert_eq!(story(&shared, ""), "c a b inner outer join exit (succeeded)");
}

/// `inner` fans out inside a branch of `outer`, and both end at `join`.
const NESTED: &str = "outer [shape=component] inner [shape=component] join [shape=tripleoctagon] \
    start -> outer -> inner  outer -> c -> join -> exit  inner -> a -> join  inner -> b -> join";

#[test]
fn a_fan_out_that_fails_inside_a_branch_says_why() {
    let pipeline = pipeline(NESTED);
    let results = Driver::new(&pipeline).play("a: crash; b: fail").context("parallel.results").unwrap();
    assert!(
        results.contains("`inner` failed: 0 of 2 branches succeeded; `a` failed: it crashed"),
        "{results}"
    );
}

#[test]
fn a_conflict_inside_a_branch_holds_the_run_even_if_the_merge_took_nothing() {
    let pipeline = pipeline(NESTED);
    let mut run = Driver::new(&pipeline);
    while run.story() != "c a b (running)" {
        run.step(|_| report("success"));
    }
    let [inner] = run.engine.begin_ready(run.now)[..] else { panic!("{}", run.story()) };
    run.engine.merged(inner, &[], true);
    run.attempts.push(run.engine.finish(inner, report("crash"), run.now, 0.0));
    assert_eq!(run.story(), "c a b inner (held)");
    assert_eq!(run.resume().play("").story(), "c a b inner a b inner outer join exit (succeeded)");
}

#[test]
fn a_branch_may_loop_and_the_whole_fan_out_may_too() {
    let body = r#"split [shape=component] join [shape=tripleoctagon] start -> split -> a -> join
        split -> b -> join  b -> mend [condition="outcome=fail"]  mend -> b
        join -> check -> exit  check -> split [condition="outcome=fail"]"#;
    assert_eq!(
        story(body, "b: fail, success; check: fail, success"),
        "a b mend b split join check a b split join check exit (succeeded)"
    );
}

#[test]
fn a_retry_target_before_the_fan_out_is_taken_by_the_run_and_not_by_the_branch() {
    let body = "retry_target=build split [shape=component] join [shape=tripleoctagon] test [goal_gate=true] \
                start -> build -> split -> test -> join  split -> lint -> join -> exit";
    assert_eq!(
        story(body, "test: fail, success"),
        "build test lint split join build test lint split join exit (succeeded)"
    );
}

#[test]
fn a_failed_join_is_resumed_with_only_the_branches_that_failed() {
    let pipeline = pipeline(&three("join_policy=k_of_n k=3"));
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("b: crash").story(), "a b c split join (failed)");
    assert_eq!(run.reason(), "`join` failed: 2 of 3 branches succeeded, and 3 must; `b` failed: it crashed");
    assert_eq!(run.resume().play("").story(), "a b c split join b split join exit (succeeded)");
}

#[test]
fn a_fan_out_may_retry_its_failed_branches_or_leave_by_a_failure_edge() {
    let retried = three("join_policy=k_of_n k=3 max_retries=1");
    assert_eq!(story(&retried, "c: fail, success"), "a b c split~ c split join exit (succeeded)");
    let handled =
        three("error_policy=fail_fast") + r#" split -> sorry [condition="outcome=fail"] sorry -> exit"#;
    assert_eq!(story(&handled, "a: fail"), "a b c split sorry exit (succeeded)");
    assert_eq!(story(&handled, ""), "a b c split join exit (succeeded)");
}

fn two_gates(attributes: &str) -> String {
    format!(
        "split [shape=component {attributes}] join [shape=tripleoctagon] start -> split  join -> exit \
         node [shape=hexagon timeout=1h] split -> legal  split -> security  split -> work -> join  work [shape=box] \
         legal -> join [label=Approve]  legal -> exit [label=Reject] \
         security -> join [label=Approve]  security -> exit [label=Reject]"
    )
}

#[test]
fn a_run_waits_only_when_no_branch_can_go_on_and_a_gates_time_runs_from_its_turn() {
    let pipeline = pipeline(&two_gates(""));
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("").story(), "work (waiting)");
    assert_eq!(run.reason(), "`legal` needs an answer, and then `security`");
    let deadlines: Vec<_> = run.engine.state().asking().map(|(_, deadline)| deadline.is_some()).collect();
    assert_eq!(deadlines, [true, false]);
    run.answer(Selection::Approve, "").play("").answer(Selection::Approve, "").play("");
    assert_eq!(run.story(), "work legal security split join exit (succeeded)");
}

#[test]
fn a_branch_that_waits_at_a_gate_gives_up_its_place() {
    assert_eq!(story(&two_gates("max_parallel=1"), ""), "work (waiting)");
}

#[test]
fn a_rejection_in_one_branch_cancels_the_run_in_either_order_unless_the_join_can_do_without_it() {
    let (yes, no) = (Selection::Approve, Selection::RequestChanges);
    for (attributes, status) in [("", Status::Cancelled), ("join_policy=k_of_n k=2", Status::Succeeded)] {
        for [first, second] in [[&yes, &no], [&no, &yes]] {
            let pipeline = pipeline(&two_gates(attributes));
            let mut run = Driver::new(&pipeline);
            run.play("").answer(first.clone(), "").play("").answer(second.clone(), "").play("");
            assert_eq!(run.status(), status);
            assert!(status == Status::Succeeded || run.reason() == "reviewer chose `Reject`");
        }
    }
}

#[test]
fn a_cap_met_in_one_branch_holds_the_run_there_and_lets_the_others_end_their_steps() {
    let body = three("") + r#" a [max_visits=1] a -> a [condition="outcome=fail"]"#;
    let pipeline = pipeline(&body);
    let mut run = Driver::new(&pipeline);
    assert_eq!(run.play("a: fail").story(), "a b c (held)");
    assert_eq!(&*run.engine.state().current().node, "a");
    assert_eq!(run.resume().play("").story(), "a b c a split join exit (succeeded)");
}

/// Random policies, outcomes and orders of ending, with the state stored and read back at random moments.
#[test]
fn every_nested_run_comes_to_an_end_and_reads_back_the_same() {
    const POLICIES: [&str; 5] =
        ["", "join_policy=first_success", "join_policy=quorum", "error_policy=fail_fast", "max_parallel=1"];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [outer, inner] = [(); 2].map(|()| POLICIES[random.usize(..POLICIES.len())]);
        let pipeline = pipeline(&format!(
            r#"outer [shape=component {outer}] inner [shape=component {inner}] in [shape=tripleoctagon]
               join [shape=tripleoctagon] start -> outer -> inner -> a -> shared -> in  inner -> b -> shared
               in -> join  outer -> c -> join -> exit  outer -> join  b -> inner [condition="outcome=fail"]
               c -> c [condition="outcome=fail"]  join -> outer [condition="outcome=partial_success"]"#
        ));
        let mut run = Driver::new(&pipeline);
        while run.status() == Status::Running || !run.working().is_empty() {
            let (pick, outcome) = (random.usize(..), ["success", "success", "fail"][random.usize(..3)]);
            run.step_of(|working| pick % working, |_| report(outcome));
            if run.status() == Status::Running && random.u8(..4) == 0 {
                let stored =
                    serde_json::from_str(&serde_json::to_string(run.engine.state()).unwrap()).unwrap();
                assert_eq!(&stored, run.engine.state());
                run.engine = Engine::new(&pipeline, stored, run.attempts.iter()).unwrap();
                run.resume();
            }
        }
        let state = run.engine.state();
        let has_ended = state.tracks.len() == 1 && state.main().phase == Phase::Ended;
        assert!(has_ended || state.status == Status::Held, "seed {seed}: {}", run.story());
        let mut visits: Vec<_> = run.attempts.iter().map(|attempt| (&attempt.node, attempt.visit)).collect();
        visits.sort();
        assert!(visits.windows(2).all(|pair| pair[0] != pair[1]), "seed {seed}: {visits:?}");
    }
}
