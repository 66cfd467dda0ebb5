//! Imports. A placeholder comes to lead to the other graph's entry, and its edges leave that graph's terminals.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::layers::{Importer, Layers};
use crate::dot::{MAX_EDGES, Span};
use crate::pipeline::attribute::Key;
use crate::pipeline::compose::imported_graph;
use crate::pipeline::files::References;
use crate::pipeline::flatten::{Flat, FlatEdge, too_many};
use crate::pipeline::{
    Declared, Edge, Ending, Finding, Input, Kind, Node, NodeIndex, Pipeline, Rule, variables,
};
use crate::text::{MOST_LISTED, listed, quoted};

pub fn expand(
    pipeline: &mut Pipeline,
    flat: &Flat<'_>,
    layers: &Layers<'_>,
    references: &mut References<'_>,
    findings: &mut Vec<Finding>,
) {
    let mut written: HashMap<NodeIndex, Vec<&FlatEdge>> = HashMap::new();
    for edge in flat.edges.iter().filter(|edge| matches!(pipeline.nodes[edge.from].kind, Kind::Junction)) {
        written.entry(edge.from).or_default().push(edge);
    }
    for (index, placeholder) in flat.nodes.iter().enumerate() {
        let attributes = &placeholder.attributes;
        let named = attributes.text_and_span(Key::Import);
        let Some((path, span)) = named.filter(|_| matches!(pipeline.nodes[index].kind, Kind::Junction))
        else {
            continue;
        };
        let other = read(path.trim(), span, Importer { layers, placeholder }, references, findings);
        let exits = written.remove(&index).unwrap_or_default();
        let is_taken_in = other.is_some_and(|other| {
            let taken = take_in(pipeline, index, other, &exits, span);
            findings.extend(taken.clone().unwrap_or_else(|finding| vec![finding]));
            taken.is_ok()
        });
        // It may have had terminals, so that the run seems to have no end is no further fault.
        if !is_taken_in && exits.is_empty() {
            pipeline.nodes[index].kind = Kind::Exit;
        }
    }
}

fn read(
    path: &str,
    span: Span,
    importer: Importer<'_>,
    references: &mut References<'_>,
    findings: &mut Vec<Finding>,
) -> Option<Pipeline> {
    let refusal =
        |problem: &str, fix| Rule::FILE_REFERENCE.at(span, format!("{} {problem}", quoted(path))).fix(fix);
    let document = references.document(path).map_err(|problem| {
        findings
            .push(refusal(&problem, "name a graph in this repository, by its path from this file's folder"));
    });
    let graph = imported_graph(&document.ok()?, span, importer, references, findings)?;
    if !graph.is_versioned {
        findings.push(refusal("is not a complete versioned graph", "give it `version` and `entry`"));
    }
    Some(graph).filter(|graph| graph.entry.is_some())
}

/// An error leaves the placeholder as it was. Otherwise these are the findings about its exits.
fn take_in(
    pipeline: &mut Pipeline,
    placeholder: NodeIndex,
    mut other: Pipeline,
    written: &[&FlatEdge],
    span: Span,
) -> Result<Vec<Finding>, Finding> {
    let (prefix, entry) = (Arc::clone(&pipeline.nodes[placeholder].id), other.entry.unwrap_or_default());
    if other.exits().count() * written.len() > MAX_EDGES {
        return Err(too_many(span, MAX_EDGES, "edges"));
    }
    qualify(&mut other, &prefix);
    let inputs = std::mem::take(&mut other.inputs);
    let offset = pipeline.graft(other, &prefix, span)?;
    inputs.into_iter().for_each(|input| declare(&mut pipeline.inputs, input));
    let way_in = vec![Edge::plain(entry + offset, span)];
    let edges = std::mem::replace(&mut pipeline.nodes[placeholder].edges, way_in);
    let exits = edges.into_iter().zip(written).map(|(edge, written)| Exit {
        name: written.attributes.text(Key::Exit).map(|name| name.trim().to_owned()),
        span: written.attributes.span(Key::Exit).unwrap_or(edge.span),
        edge,
    });
    let imported = offset..pipeline.nodes.len();
    Ok(leave(pipeline, placeholder, imported, &Vec::from_iter(exits)))
}

fn declare(inputs: &mut Vec<Input>, input: Input) {
    match inputs.iter_mut().find(|known| known.name == input.name) {
        Some(known) => known.default = known.default.take().or(input.default),
        None => inputs.push(input),
    }
}

/// Puts the prefix on the graph's outputs, rounds and threads, and on each use of them.
fn qualify(graph: &mut Pipeline, prefix: &str) {
    let prefixed = |name: &str| format!("{prefix}.{name}");
    let agents = graph.nodes.iter().filter(|node| node.agent().is_some());
    let outputs = Vec::from_iter(agents.flat_map(|node| &node.yields).cloned());
    let declared = Declared::of(&outputs);
    let renamed = |key: &str| declared.covers(key).then(|| prefixed(key));
    let variable = |name: &str| {
        renamed(name.strip_prefix("context.").unwrap_or(name))
            .map(|key| Cow::from(format!("${{context.{key}}}")))
    };
    // Nodes that share a template go on sharing it.
    let mut rewritten: HashMap<Arc<str>, Arc<str>> = HashMap::new();
    for node in &mut graph.nodes {
        if let Some(agent) = node.agent_mut() {
            agent.history.own_thread = agent.history.own_thread.as_deref().map(|name| prefixed(name).into());
            node.yields.iter_mut().for_each(|field| field.key = prefixed(&field.key));
        }
        if let Some(template) = template(node).filter(|_| !outputs.is_empty()) {
            let entry = rewritten.entry(Arc::clone(template));
            *template = Arc::clone(entry.or_insert_with(|| variables::expand(template, variable).into()));
        }
        for edge in &mut node.edges {
            edge.repair.iter_mut().for_each(|repair| repair.round = prefixed(&repair.round).into());
            edge.condition.iter_mut().for_each(|(_, parsed)| *parsed = Arc::new(parsed.renamed(&renamed)));
        }
    }
}

/// The node's text in which variables expand.
fn template(node: &mut Node) -> Option<&mut Arc<str>> {
    if node.agent().is_some() {
        return node.agent_mut()?.prompt.as_mut();
    }
    match &mut node.kind {
        Kind::Gate(gate) => gate.prompt.as_mut(),
        Kind::Commit(commit) => commit.message.as_mut(),
        _ => None,
    }
}

/// An edge from the placeholder.
struct Exit {
    name: Option<String>,
    span: Span,
    edge: Edge,
}

/// Gives each terminal the edges that name its id; unless one of them always matches, those that name
/// its outcome; and then, for a success, those that name nothing. With none, it still ends the run.
fn leave(
    pipeline: &mut Pipeline,
    placeholder: NodeIndex,
    imported: Range<NodeIndex>,
    exits: &[Exit],
) -> Vec<Finding> {
    let (name, span) = (Arc::clone(&pipeline.nodes[placeholder].id), pipeline.nodes[placeholder].span);
    let mut terminals = Vec::from_iter(pipeline.nodes[imported].iter_mut().filter(|node| node.is_exit()));
    let ids = Vec::from_iter(terminals.iter().map(|node| node.id[name.len() + 1..].to_owned()));
    let (mut findings, mut is_used) = (Vec::new(), vec![false; exits.len()]);
    for (terminal, id) in terminals.iter_mut().zip(&ids) {
        let closeness = |exit: &Exit| match &exit.name {
            Some(name) if ids.contains(name) => (name == id).then_some(0),
            Some(name) => (Ending::named(&name.to_lowercase()) == Some(terminal.ending)).then_some(1),
            None => (terminal.ending == Ending::Success).then_some(2),
        };
        let mut edges: Vec<Edge> = Vec::new();
        for wanted in 0..3 {
            if edges.iter().any(|edge| edge.is_plain() && edge.repair.is_none()) {
                break;
            }
            for (position, exit) in
                exits.iter().enumerate().filter(|(_, exit)| closeness(exit) == Some(wanted))
            {
                edges.push(exit.edge.clone());
                is_used[position] = true;
            }
        }
        if edges.is_empty() && !exits.is_empty() && terminal.ending == Ending::Success {
            let message = format!(
                "no edge from {} takes its terminal {}, so that ends the whole run",
                quoted(&name),
                quoted(id)
            );
            findings.push(Rule::IMPORT_ENDING.at(span, message).fix("add an edge that names it in `exit`"));
        } else if !edges.is_empty() && terminal.edges.is_empty() {
            (terminal.kind, terminal.ending, terminal.edges) = (Kind::Junction, Ending::Success, edges);
        }
    }
    let listed = listed(ids.iter().map(String::as_str), MOST_LISTED);
    for (exit, _) in exits.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
        let wanted = exit
            .name
            .as_deref()
            .map_or_else(|| "successful terminal".into(), |name| format!("terminal {}", quoted(name)));
        let message = format!("{} has no {wanted} for this edge to replace", quoted(&name));
        let fix = format!("set `exit` to an id or an outcome of its terminals: {listed}");
        findings.push(Rule::ATTRIBUTE_VALUE.at(exit.span, message).fix(fix));
        // So that its target is not also said to be out of reach.
        pipeline.nodes[placeholder].edges.push(Edge { weight: f64::MIN, ..exit.edge.clone() });
    }
    findings
}
