//! Transforms and lint rules.

use attractor::{Graph, Options, Problem, Runner, Severity};

use super::{JOB, run, runner, story};
use crate::project::{Project, Run};

fn findings(runner: &Runner) -> String {
    let found = runner.validate(JOB).unwrap().into_iter().filter(|found| found.severity < Severity::Note);
    Vec::from_iter(found.map(|found| found.to_string())).join("\n")
}

/// Puts another graph's step before the exit.
fn audit(graph: &mut Graph) {
    let audit =
        Graph::parse(r#"digraph { audit [shape=parallelogram, script="echo one"] audit -> exit }"#).unwrap();
    graph.edges.iter_mut().filter(|edge| edge.to == "exit").for_each(|edge| edge.to = "audit".into());
    graph.nodes.extend(audit.node("audit").cloned());
    graph.edges.extend(audit.edges);
}

#[tokio::test]
async fn transforms_apply_in_order_and_the_run_keeps_their_graph_in_a_program_without_them() {
    let project = Project::with("start -> ask -> exit ask [shape=hexagon]");
    let runner = runner(&project).transform(audit).transform(|graph| {
        let audit = graph.declare("audit");
        let command = format!("{}; printf '%s' \"t\\wo\"", audit.get("tool_command").unwrap());
        audit.set("tool_command", command);
    });
    let waiting = run(&runner).await;
    let run = Run::of(&project.see(&format!("attractor resume {} --answer approve --json", waiting.run)));
    assert_eq!(run.story(), "start ask audit exit (succeeded)");
    assert_eq!(run.context("tool.output"), "one\nt\\wo");
}

#[tokio::test]
async fn a_transform_comes_before_validation_and_keeps_defaults_classes_and_the_stylesheet() {
    let project = Project::with(
        r#"model_stylesheet=".deep-work { llm_model: opus }"
        subgraph { label="Deep Work" node [prompt="Think"] think }
        start -> think"#,
    );
    let runner = runner(&project).agent_command("echo $ATTRACTOR_MODEL $(grep -c ^Think)");
    let refusal = runner.run(JOB, Options::new()).await.unwrap_err();
    assert!(refusal.diagnostics().iter().any(|found| found.rule == "exit_reachable"));
    let run = run(&runner.transform(|graph| _ = graph.connect("think", "exit"))).await;
    assert_eq!(story(&run), "start think exit (succeeded)");
    assert_eq!(run.context["last_response"], "opus 1");
}

#[test]
fn findings_on_a_transformed_graph_point_at_the_authors_lines() {
    let project = Project::with(
        r#"# A comment
        start -> ask -> exit
        ask [shape=hexagon,
          timeuot=1m]"#,
    );
    let runner = runner(&project).transform(audit).transform(|graph| {
        graph.declare("ask").set("max_visits", "many");
        graph.declare("audit").remove("command");
    });
    insta::assert_snapshot!(findings(&runner), @r#"
    .attractor/job.dot:1:1: error[tool_command]: `audit` has no `tool_command`; add `tool_command="make test"`
    .attractor/job.dot:3:3: warning[portable_syntax]: other runners refuse `#` comments; start the comment with `//`
    .attractor/job.dot:5:3: error[attribute_value]: `max_visits` cannot be `many`; use a whole number, 1 or more
    .attractor/job.dot:6:3: warning[unknown_attribute]: `timeuot` means nothing on a node; did you mean `timeout`?
    "#);
}

#[tokio::test]
async fn a_rule_sees_the_transformed_graph_and_each_child_and_its_error_stops_the_run() {
    let project = Project::with(
        r#"start -> boss
        boss -> exit [weight=1]
        boss [shape=house, stack.child_dotfile="../child.dot"]"#,
    );
    project.write(
        "child.dot",
        "digraph {\n start -> build -> exit\n build [shape=parallelogram, script=make]\n}",
    );
    let runner = runner(&project)
        .transform(audit)
        .rule("no_commands", Severity::Error, |graph| {
            let commands = graph.nodes.iter().filter(|node| node.attributes.get("tool_command").is_some());
            commands
                .map(|node| Problem::at_node(node, format!("{} is a command", node.id)).fix("remove it"))
                .collect()
        })
        .rule("no_weights", Severity::Warning, |graph| {
            let weighted = graph.edges.iter().filter(|edge| edge.attributes.get("weight").is_some());
            weighted.map(|edge| Problem::at_edge(edge, "this has a weight")).collect()
        });
    insta::assert_snapshot!(findings(&runner), @"
    .attractor/job.dot:1:1: error[no_commands]: audit is a command; remove it
    .attractor/job.dot:4:3: warning[no_weights]: this has a weight
    child.dot:3:2: error[no_commands]: build is a command; remove it
    ");
    assert_eq!(runner.run(JOB, Options::new()).await.unwrap_err().diagnostics().len(), 2);
}
