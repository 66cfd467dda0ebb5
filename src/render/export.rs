//! A topology and its cards as one classic pipeline, in the syntax that every runner reads.

mod losses;
mod path;

use std::collections::HashSet;

use path::{Stop, Way};

use super::graphviz::{Attributes, list, string};
use crate::engine::Choices;
use crate::error::{Error, Result};
use crate::pipeline::{Bundle, Edge, Kind, Meaning, Node, NodeIndex, Outcome, Pipeline, is_identifier};

pub fn export(pipeline: &Pipeline, bundle: &Bundle, name: &str) -> Result<String> {
    let stops = path::lay_out(pipeline).ok_or_else(|| {
        Error::new("a run of this topology can go too many ways to write them as one path")
            .hint("run it directly, or split it into several bundles")
    })?;
    let ids = ids(pipeline, &stops);
    let mut lines = vec![
        format!("// Exported from the bundle {}.", bundle.digest),
        "// What this file cannot express:".to_owned(),
    ];
    lines.extend(losses::losses(pipeline, bundle, &stops).iter().map(|loss| format!("// - {loss}")));
    lines.push(format!("digraph {} {{", identifier(name)));
    let goal = Some(&*pipeline.goal).filter(|goal| !goal.is_empty());
    let of_graph = list(vec![("goal", goal.map(string)), ("label", bundle.title.as_deref().map(string))]);
    lines.extend((!of_graph.is_empty()).then(|| format!("  graph{of_graph}\n")));
    for (stop, id) in stops.iter().zip(&ids) {
        lines.push(format!("  {id}{}", list(node_attributes(&pipeline.nodes[stop.node], id))));
    }
    lines.push(String::new());
    for (stop, id) in stops.iter().zip(&ids) {
        lines.extend(stop.ways.iter().map(|&(way, to)| {
            let attributes = edge_attributes(pipeline, stop, way, stops[to].node);
            format!("  {id} -> {}{}", ids[to], list(attributes))
        }));
    }
    Ok(lines.join("\n") + "\n}\n")
}

/// An id for each stop. One that is fine as it is stays.
fn ids(pipeline: &Pipeline, stops: &[Stop<'_>]) -> Vec<String> {
    let own: HashSet<_> = pipeline.nodes.iter().map(|node| &*node.id).collect();
    // Runners know the ends of a pipeline by these names too.
    let mut taken = HashSet::from(["start", "exit", "end"].map(String::from));
    let id = |stop: &Stop<'_>| match &pipeline.nodes[stop.node] {
        Node { kind: Kind::Start, .. } => "start".to_owned(),
        Node { kind: Kind::Exit, .. } => "exit".to_owned(),
        Node { id, .. } => {
            let plain = identifier(id);
            let mut candidates = std::iter::once(plain.clone()).chain((2..).map(|n| format!("{plain}_{n}")));
            let is_free =
                |it: &String| (**it == **id || !own.contains(&**it)) && taken.insert(it.to_lowercase());
            candidates.find(is_free).unwrap_or_default()
        }
    };
    stops.iter().map(id).collect()
}

fn identifier(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if is_identifier(&plain) { plain } else { format!("_{plain}") }
}

fn node_attributes(node: &Node, id: &str) -> Attributes {
    let shape = |name: &str| ("shape", Some(name.to_owned()));
    let text = |name, value: Option<&str>| (name, value.map(string));
    let (drawn, task) = match &node.kind {
        Kind::Start => return vec![shape("Mdiamond")],
        Kind::Exit => return vec![shape("Msquare")],
        Kind::Command(command) => ("parallelogram", vec![text("tool_command", Some(command))]),
        Kind::Gate(gate) => {
            let mode = text("mode", gate.is_freeform.then_some("freeform"));
            ("hexagon", vec![mode, text("prompt", gate.prompt.as_deref())])
        }
        _ => match node.agent() {
            Some(agent) => (
                if agent.is_judge { "diamond" } else { "box" },
                vec![
                    text("harness", agent.settings.harness.as_deref()),
                    text("llm_provider", agent.settings.provider.as_deref()),
                    text("llm_model", agent.settings.model.as_deref()),
                    text("reasoning_effort", agent.settings.effort.as_deref()),
                    text("prompt", agent.prompt.as_deref().map(not_a_path).as_deref()),
                ],
            ),
            None => ("parallelogram", vec![text("tool_command", Some("true"))]),
        },
    };
    let timeout = node.timeout.map(|time| match time.subsec_millis() {
        0 => format!("{}s", time.as_secs()),
        _ => format!("{}ms", time.as_millis()),
    });
    let mut attributes = vec![
        shape(drawn),
        text("label", Some(node.title())),
        text("card", node.flow.as_ref().map(|flow| &*flow.card)),
        text("dp_node", Some(&*node.id).filter(|own| *own != id)),
        text("class", node.flow.as_ref().map(|flow| flow.classes.join(",")).as_deref()),
        text("timeout", timeout.as_deref()),
        ("max_retries", node.max_retries.map(|count| count.to_string())),
        ("max_visits", node.max_visits.map(|count| count.to_string())),
    ];
    attributes.extend(task);
    attributes
}

/// A prompt that starts with `@` would be read as the name of a file.
fn not_a_path(spec: &str) -> String {
    if spec.trim_start().starts_with('@') { format!("Your task: {spec}") } else { spec.to_owned() }
}

fn edge_attributes(pipeline: &Pipeline, stop: &Stop<'_>, way: Way<'_>, next: NodeIndex) -> Attributes {
    let node = &pipeline.nodes[stop.node];
    let weights = || node.edges.iter().map(|edge| edge.weight);
    let tested = |condition, weight: f64| {
        vec![("condition", Some(string(condition))), ("weight", Some(weight.to_string()))]
    };
    let named = |label| vec![("label", Some(string(label)))];
    let edge = match way {
        Way::By(edge) => edge,
        Way::Break => {
            return [named("done"), tested("preferred_label=done", weights().fold(0.0, f64::max) + 1.0)]
                .concat();
        }
        // Beside an edge that asks for success, a plain one would take failures too.
        Way::Otherwise if node.edges.iter().any(|edge| edge.prefers(&Outcome::Success, &Outcome::Fail)) => {
            return tested("outcome=success", weights().fold(0.0, f64::min) - 1.0);
        }
        Way::Otherwise if stop.can_break() => return named("again"),
        Way::Otherwise => match node.edges.iter().find(|edge| edge.is_plain() && edge.to == next) {
            Some(edge) => edge,
            None => return Vec::new(),
        },
    };
    let label = if node.is_gate() {
        Some(gate_label(pipeline, node, edge))
    } else {
        edge.label.as_deref().map(Into::into)
    };
    vec![
        ("label", label.as_deref().map(string)),
        ("condition", edge.condition.as_ref().map(|(text, _)| string(text))),
        ("weight", (edge.weight != 0.0).then(|| edge.weight.to_string())),
    ]
}

/// A runner takes a gate's answer by the label's words.
fn gate_label(pipeline: &Pipeline, gate: &Node, edge: &Edge) -> String {
    let choice = Choices::at(pipeline, gate).all.into_iter().find(|choice| std::ptr::eq(choice.edge, edge));
    let written = edge.label.as_deref().unwrap_or(&pipeline.target(edge).id);
    match choice.and_then(|choice| choice.meaning).filter(|it| Some(*it) != Meaning::of_label(written)) {
        Some(Meaning::Approve) => format!("Approve: {written}"),
        Some(Meaning::Redo) => format!("Revise: {written}"),
        Some(Meaning::Stop) => format!("Reject: {written}"),
        None => written.to_owned(),
    }
}
