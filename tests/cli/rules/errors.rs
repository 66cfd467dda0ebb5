//! The rules that keep a pipeline from running.

use insta::assert_snapshot;

use super::{broken, finding};
use crate::project::Project;

#[test]
fn syntax() {
    let body = "start -> exit [label=two words]";
    assert_snapshot!(broken("syntax", body), @r#"
    error[syntax]: expected `=`, found `]`
     --> .attractor/job.dot:3:33
      |
    3 |   start -> exit [label=two words]
      |                                 ^
      |
      = help: put a value that has spaces or symbols in double quotes, with `\"` for a quote
    "#);
}

#[test]
fn start_node() {
    let body = "begin [shape=Mdiamond]
        start -> exit
        begin -> exit";
    assert_snapshot!(broken("start_node", body), @"
    error[start_node]: `begin` is a second start node
     --> .attractor/job.dot:3:3
      |
    3 |   begin [shape=Mdiamond]
      |   ^^^^^
      |
      = help: `start` is the start; give this one another shape
    ");
}

#[test]
fn terminal_node() {
    let project = Project::plain_folder();
    project.write("job.dot", "digraph job { start [shape=Mdiamond] }");
    assert_snapshot!(finding("terminal_node", &project), @"
    error[terminal_node]: the pipeline has no exit node
     --> job.dot:1:1
      |
    1 | digraph job { start [shape=Mdiamond] }
      | ^^^^^^^
      |
      = help: add `exit [shape=Msquare]`, with an edge from the last step
    ");
}

#[test]
fn reachability() {
    let body = "start -> exit
        lost [type=tool, script=make, timeout=1m]
        lost -> exit";
    assert_snapshot!(broken("reachability", body), @"
    error[reachability]: `lost` cannot be reached from the start
     --> .attractor/job.dot:4:3
      |
    4 |   lost [type=tool, script=make, timeout=1m]
      |   ^^^^
      |
      = help: add an edge to it, or remove it
    ");
}

#[test]
fn exit_reachable() {
    let body = "start -> exit
        start -> stuck [status=fail]
        stuck [type=tool, script=make, timeout=1m]";
    assert_snapshot!(broken("exit_reachable", body), @"
    error[exit_reachable]: no exit can be reached from `stuck`
     --> .attractor/job.dot:5:3
      |
    5 |   stuck [type=tool, script=make, timeout=1m]
      |   ^^^^^
      |
      = help: add an edge from it
    ");
}

#[test]
fn a_slip_in_an_edge_is_told_where_it_is_and_not_at_every_node_around_it() {
    let errors = |body| {
        let seen = Project::new().pipeline(body).see("attractor validate --format json").json();
        let found = seen["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] == "error");
        Vec::from_iter(found.map(|it| format!("{}: {}", it["message"], it["fix"]).replace('"', "")))
    };
    assert_eq!(
        errors("start -> format -> chek  check -> save -> exit"),
        [
            "no exit can be reached from `chek`: did you mean `check`?",
            "`check` cannot be reached from the start: add an edge to it, or remove it"
        ]
    );
    // A loop has no beginning and no end.
    assert_eq!(errors("start -> exit  a -> b -> a  b -> exit").len(), 2);
    assert_eq!(errors("start -> exit  start -> a -> b -> a").len(), 2);
}

#[test]
fn start_no_incoming() {
    let body = "test [type=tool, script=make, timeout=1m]
        start -> test -> exit
        test -> start [status=fail, loop_restart=true]";
    assert_snapshot!(broken("start_no_incoming", body), @"
    error[start_no_incoming]: this edge leads to the start
     --> .attractor/job.dot:5:3
      |
    5 |   test -> start [status=fail, loop_restart=true]
      |   ^^^^^^^^^^^^^
      |
      = help: point it at the first step
    ");
}

#[test]
fn exit_no_outgoing() {
    let body = "start -> exit
        exit -> exit [loop_restart=true]";
    assert_snapshot!(broken("exit_no_outgoing", body), @"
    error[exit_no_outgoing]: this edge leaves an exit
     --> .attractor/job.dot:4:3
      |
    4 |   exit -> exit [loop_restart=true]
      |   ^^^^^^^^^^^^
      |
      = help: remove it: a run ends at an exit
    ");
}

#[test]
fn condition_syntax() {
    let body = r#"start -> exit [condition="outcome=success &&"]"#;
    assert_snapshot!(broken("condition_syntax", body), @r#"
    error[condition_syntax]: this condition does not parse: it ends too soon
     --> .attractor/job.dot:3:18
      |
    3 |   start -> exit [condition="outcome=success &&"]
      |                  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: write tests such as `outcome=success && context.count > 2`
    "#);
}

#[test]
fn stylesheet_syntax() {
    let body = r#"model_stylesheet="* { timeout: 5m; }"
        start -> exit"#;
    assert_snapshot!(broken("stylesheet_syntax", body), @r#"
    error[stylesheet_syntax]: the stylesheet does not parse: `timeout` is not a model setting
     --> .attractor/job.dot:3:3
      |
    3 |   model_stylesheet="* { timeout: 5m; }"
      |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: write rules such as `.review { llm_model: opus; reasoning_effort: high; }`
    "#);
}

#[test]
fn tool_command() {
    let body = "test [shape=parallelogram, timeout=1m]
        start -> test -> exit";
    assert_snapshot!(broken("tool_command", body), @r#"
    error[tool_command]: `test` has no `tool_command`
     --> .attractor/job.dot:3:3
      |
    3 |   test [shape=parallelogram, timeout=1m]
      |   ^^^^
      |
      = help: add `tool_command="make test"`
    "#);
}

#[test]
fn file_reference() {
    let body = r#"ask [shape=hexagon, prompt="@missing.md"]
        start -> ask -> exit"#;
    assert_snapshot!(broken("file_reference", body), @r#"
    error[file_reference]: `missing.md` is neither beside the graph nor at the repository's root
     --> .attractor/job.dot:3:23
      |
    3 |   ask [shape=hexagon, prompt="@missing.md"]
      |                       ^^^^^^^^^^^^^^^^^^^^
      |
      = help: name a text file in this repository, by its path from the graph's folder
    "#);
}

#[test]
fn attribute_value() {
    let body = "max_steps=many
        start -> exit";
    assert_snapshot!(broken("attribute_value", body), @"
    error[attribute_value]: `max_steps` cannot be `many`
     --> .attractor/job.dot:3:3
      |
    3 |   max_steps=many
      |   ^^^^^^^^^^^^^^
      |
      = help: use a whole number, 1 or more
    ");
}

#[test]
fn settings() {
    let project = Project::plain_folder();
    project.pipeline("start -> exit").write(".attractor/config.yml", "keep: 7d\nreview-prs: false\n");
    assert_snapshot!(project.see("attractor validate"), @"
    [stdout]
    error[settings]: there is no setting `review-prs`
     --> .attractor/config.yml:2:1
      |
    2 | review-prs: false
      | ^^^^^^^^^^
      |
      = help: did you mean `review_pr`?

    Checked the settings and 1 pipeline: 1 error.
    [exit 1]
    ");
}

#[test]
fn duplicate_node() {
    let project = Project::versioned("a [duration=1m]\na [duration=2m] a -> done");
    assert_snapshot!(finding("duplicate_node", &project), @"
    error[duplicate_node]: `a` is declared twice
     --> .attractor/job.dot:3:1
      |
    3 | a [duration=2m] a -> done
      | ^
      |
      = help: give it another id, or put the attributes in one list
    ");
}
