//! One graph within another.

use insta::assert_snapshot;

use super::graph;
use crate::project::Project;

const REVIEW: &str = r#"inputs=tone defaults="tone=kind"
    a [prompt="Be $tone.", outputs="verdict:choice"] tell [prompt="It was $a.verdict."]
    a -> tell [condition="a.verdict = yes"] tell -> done
    a -> a [condition="a.verdict = again", weight=1, repair_budget=1, repair_round=r]
    a -> stop [condition="a.verdict = stop", weight=2] a -> give_up"#;

fn importing(body: &str) -> Project {
    let project = Project::versioned(body);
    project.write(".attractor/lib/review.dot", graph(REVIEW));
    project
}

/// An agent that gives these verdicts in turn.
fn saying(project: &Project, verdicts: &str) -> &'static str {
    project.agent(&format!(r#"set -- {verdicts}; echo "{{\"verdict\": \"${{!call}}\"}}""#))
}

#[test]
fn each_import_has_its_own_outputs_and_rounds() {
    let project = importing(
        r#"a [prompt=Outer, outputs="verdict:choice"] one [import="lib/review.dot"] two [import="lib/review.dot"]
           a -> one -> two two -> done [condition="a.verdict = outer && one.a.verdict = yes"]"#,
    );

    let run = project.run(saying(&project, "outer again yes - again yes -"));

    assert_eq!(run.story(), "a one.a one.a one.tell two.a two.a two.tell done (succeeded)");
    assert_eq!(project.sh("head -qn1 ~/prompt-[24]"), "Be kind.\nIt was yes.");
}

#[test]
fn an_edge_replaces_the_terminal_that_it_names_and_the_rest_end_the_run() {
    let stories = ["yes", "no", "stop"].map(|verdict| {
        let project = importing(
            r#"a [import="lib/review.dot"] rescue [duration=0]
               a -> done [exit=done] a -> rescue [exit=failed] rescue -> done"#,
        );
        project.run(saying(&project, verdict)).story() + "\n"
    });
    assert_snapshot!(stories.concat(), @"
    a.a a.tell done (succeeded)
    a.a rescue done (succeeded)
    a.a a.stop (cancelled: it ended at `a.stop`)
    ");
}

#[test]
fn a_placeholder_counts_visits_and_hands_on_its_arrival() {
    let project = importing(
        r#"a [import="lib/review.dot", max_visits=2] a -> done a -> a [exit=give_up, fidelity=truncate]"#,
    );

    let run = project.run(saying(&project, "no no"));

    assert_eq!(run.story(), "a.a a.a (held: `a` met its cap of 2 visits (max_visits))");
    assert_eq!(project.sh("cd; grep -l 'This is run' prompt-*"), "prompt-2");
}

#[test]
fn imports_nest_and_travel_with_the_run() {
    let project = importing(r#"a [import="lib/gated.dot"] a -> done"#);
    let gated = r#"a [shape=hexagon] inner [import="review.dot"] a -> inner -> done"#;
    let waiting = project.write(".attractor/lib/gated.dot", graph(gated)).run(saying(&project, "yes"));

    project.sh("rm -r .attractor/lib");

    let run = project.resume(&waiting, &format!("--answer approve {}", saying(&project, "yes")));
    assert_eq!(run.story(), "a.a a.inner.a a.inner.tell done (succeeded)");
    assert_eq!(run.context("a.inner.a.verdict"), "yes");
}

#[test]
fn a_branch_goes_on_from_a_failed_terminal_that_an_edge_replaces() {
    let project = importing(
        r#"a [max_parallel=2] l [duration=0] r [import="lib/review.dot"] join [shape=tripleoctagon]
           a -> l -> join -> done a -> r -> join r -> join [exit=failed]"#,
    );
    assert_eq!(project.run(saying(&project, "no")).context("parallel.succeeded"), 2);
}
