//! The versioned dialect: a graph with an `entry`, strict attributes, and kinds that follow from them.

mod constraints;
mod declarations;
mod imports;
mod layers;
mod resolve;
mod roles;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub(super) use layers::Importer;
use layers::Layers;

use super::attribute::{Attributes, Key};
use super::build::build_as;
use super::files::References;
use super::flatten::Flat;
use super::role::Role;
use super::{Edge, Ending, Fidelity, Finding, Input, Kind, Limits, Node, Pipeline, Rule, did_you_mean};
use crate::dot::Span;
use crate::text::quoted;

const SCRIPT_TIMEOUT: Duration = Duration::from_mins(10);

/// One file of the dialect, as it is being read.
pub(super) struct Source<'a> {
    pub flat: &'a Flat<'a>,
    pub text: &'a str,
    pub header: Span,
    pub importer: Option<Importer<'a>>,
}

pub(super) fn build(
    Source { flat, text, header, importer }: Source<'_>,
    references: &mut References<'_>,
    findings: &mut Vec<Finding>,
) -> Pipeline {
    let (graph, is_imported) = (&flat.attributes, importer.is_some());
    let roles = Vec::from_iter(flat.nodes.iter().map(|node| roles::role(node, findings)));
    findings.extend(constraints::check(flat, &roles, header));
    let layers = Layers::read(flat, importer, findings);
    let mut pipeline = build_as(roles.clone(), flat, header, references, findings);
    pipeline.is_versioned = true;
    Limits::default().lower_defaults(&mut pipeline);
    pipeline.inputs = declarations::inputs(graph, references.path(), text, findings);
    for ((node, written), role) in pipeline.nodes.iter_mut().zip(&flat.nodes).zip(&roles) {
        finish_node(node, &written.attributes, findings);
        layers.note(written, *role);
        if let Some(agent) = node.agent_mut() {
            agent.settings = resolve::settings(&layers, written, *role, findings);
            // To name a session is to ask for it.
            let stated = written.attributes.span(Key::Fidelity).or(graph.span(Key::DefaultFidelity));
            if agent.history.own_thread.is_some() && stated.is_none() {
                agent.history.fidelity = Fidelity::Full;
            }
        }
    }
    for edge in flat.edges.iter().filter(|edge| edge.attributes.is_on(Key::LoopRestart)) {
        pipeline.nodes[edge.to].begins_rounds = true;
    }
    imports::expand(&mut pipeline, flat, &layers, references, findings);
    findings.extend(layers.unused(flat));
    if !is_imported {
        findings.extend(unstartable(&pipeline));
        // As a manager's child it is given no inputs of its own, and its prompts fall back on these.
        for Input { name, default, .. } in &pipeline.inputs {
            pipeline.variables.extend(default.iter().map(|value| (name.clone(), value.clone())));
        }
    }
    pipeline.entry = entry(flat, findings);
    if let Some(entry) = pipeline.entry.filter(|_| !is_imported) {
        let span = graph.span(Key::Entry).unwrap_or(header);
        let start = Node { label: Some("entry".into()), ..Node::new(Node::ENTRY.into(), span, Kind::Start) };
        pipeline.indices.insert(Arc::clone(&start.id), pipeline.nodes.len());
        pipeline.nodes.push(Node { edges: vec![Edge::plain(entry, span)], ..start });
    }
    pipeline
}

fn finish_node(node: &mut Node, attributes: &Attributes, findings: &mut Vec<Finding>) {
    node.ending = attributes.text(Key::Ending).and_then(|word| Ending::named(&word)).unwrap_or_default();
    match node.kind {
        Kind::Agent(_) => node.yields = declarations::outputs(&node.id, attributes, findings),
        Kind::Command(_) => {
            node.yields = declarations::facts(attributes, findings);
            node.timeout = node.timeout.or(Some(SCRIPT_TIMEOUT));
        }
        _ => {}
    }
}

fn entry(flat: &Flat<'_>, findings: &mut Vec<Finding>) -> Option<usize> {
    let (id, span) = flat.attributes.text_and_span(Key::Entry)?;
    let position = flat.positions.get(id.trim()).copied();
    if position.is_none() {
        let fix = did_you_mean(&id, flat.nodes.iter().map(|node| &node.id));
        let finding =
            Rule::START_NODE.at(span, format!("`entry` names {}, and there is no such node", quoted(&id)));
        findings.push(finding.fix(fix.unwrap_or_else(|| "name the first node by its id".into())));
    }
    position
}

/// A schedule or an event gives no inputs.
fn unstartable(pipeline: &Pipeline) -> Option<Finding> {
    let needed = pipeline.inputs.iter().find(|input| input.default.is_none())?;
    let message = format!("the pipeline cannot start itself, as it needs the input {}", quoted(&needed.name));
    Some(Rule::IDLE_TRIGGER.at(pipeline.triggers.span?, message).fix("give it a value in `defaults`"))
}

impl Role {
    /// As messages and a stylesheet's selectors call it.
    fn noun(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Exit => "terminal",
            Self::Agent => "agent",
            Self::Command | Self::Probe => "command",
            Self::Diamond => "diamond",
            Self::Wait => "wait",
            Self::Gate => "gate",
            Self::Commit => "commit",
            Self::Custom => "custom",
            Self::Report => "report",
            Self::FanOut => "fan-out",
            Self::FanIn => "fan-in",
            Self::Manager => "manager",
            Self::Worktree => "worktree",
            Self::Import => "import",
        }
    }
}
