//! Which attributes a node or an edge must have, may have, and may have only together.

use std::collections::HashSet;

use crate::dot::Span;
use crate::pipeline::attribute::{Attributes, Key, versioned};
use crate::pipeline::flatten::{Flat, FlatEdge, FlatNode};
use crate::pipeline::role::Role;
use crate::pipeline::{Finding, Node, Rule};
use crate::text::quoted;

pub fn check(flat: &Flat<'_>, roles: &[Role], header: Span) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !flat.attributes.has(Key::Version) {
        let finding = Rule::ATTRIBUTE_VALUE.at(header, "the graph has an `entry`, and no `version`");
        findings.push(finding.fix("add `version=\"1\"`"));
    }
    for (node, role) in flat.nodes.iter().zip(roles) {
        findings.extend(misplaced(node, *role).chain(incomplete(node, *role)));
    }
    for edge in &flat.edges {
        findings.extend(faulty_edge(edge, flat.nodes[edge.from].id, roles[edge.from]));
    }
    findings.extend(shared_weights(flat, roles));
    findings
}

fn misplaced(node: &FlatNode<'_>, role: Role) -> impl Iterator<Item = Finding> {
    node.attributes.spans().filter_map(move |(key, span)| {
        let holders =
            versioned::holders(key).filter(|holders| role != Role::Custom && !holders.contains(&role))?;
        let (name, id) = (versioned::name(key), quoted(node.id));
        Some(if role == Role::Probe && holders[0] == Role::Command {
            (Rule::ATTRIBUTE_VALUE.at(span, format!("{id} has `probes`, which excludes `{name}`")))
                .fix("run the script in a node of its own")
        } else {
            let message = format!("`{name}` means nothing on the {} node {id}", role.noun());
            Rule::FORBIDDEN_ATTRIBUTE
                .at(span, message)
                .fix(format!("it belongs on {} nodes", holders[0].noun()))
        })
    })
}

fn incomplete(node: &FlatNode<'_>, role: Role) -> Option<Finding> {
    let has = |key| node.attributes.has(key);
    let (problem, fix) = match role {
        _ if node.id == Node::ENTRY => ("is an id that is kept for the way in", "rename it"),
        _ if has(Key::Prompt) && has(Key::PromptFile) => ("has both `prompt` and `prompt_file`", "keep one"),
        Role::Agent if !has(Key::Prompt) && !has(Key::PromptFile) => (
            "is an agent with no `prompt` or `prompt_file`",
            "add one; if it is meant to end the run, add `outcome=\"success\"`",
        ),
        Role::Command if has(Key::Command) && !has(Key::Facts) => (
            "has a `script`, and no `facts`",
            "declare what its last line gives, as in `facts=\"tests.failed:number\"`",
        ),
        Role::Probe if node.attributes.text(Key::Probes).is_some_and(|list| list.is_empty()) => {
            ("has no probe in `probes`", "list some of `pr`, `threads`, `diff` and `worktree`")
        }
        _ => return None,
    };
    Some(Rule::ATTRIBUTE_VALUE.at(node.span, format!("{} {problem}", quoted(node.id))).fix(fix))
}

fn faulty_edge(FlatEdge { attributes, .. }: &FlatEdge, from: &str, role: Role) -> Option<Finding> {
    if let Some(span) = attributes.span(Key::Exit).filter(|_| role != Role::Import) {
        let message = format!("`exit` means nothing on an edge from {}, which imports nothing", quoted(from));
        return Some(Rule::FORBIDDEN_ATTRIBUTE.at(span, message).fix("route with a `condition`"));
    }
    let (span, problem, fix) = match (attributes.span(Key::RepairBudget), attributes.span(Key::RepairRound)) {
        (Some(span), None) => (
            span,
            "`repair_budget` needs a `repair_round`",
            "name the counter, as in `repair_round=\"tests\"`",
        ),
        (None, Some(span)) => {
            (span, "`repair_round` needs a `repair_budget`", "add one, as in `repair_budget=3`")
        }
        (Some(span), Some(_)) if matches!(role, Role::Gate | Role::FanOut) => (
            span,
            "a repair budget cannot close a gate's choice or a fan-out's branch",
            "put it on another edge of the loop",
        ),
        _ => return None,
    };
    Some(Rule::ATTRIBUTE_VALUE.at(span, problem).fix(fix))
}

/// A gate's conditions are never tried, and each of an import's exits has its own order.
fn shared_weights(flat: &Flat<'_>, roles: &[Role]) -> Vec<Finding> {
    // Adding zero makes -0 the same as 0.
    let weight = |attributes: &Attributes| attributes.number(Key::Weight).unwrap_or(0.0) + 0.0;
    let is_tried = |edge: &&FlatEdge| {
        let has_bad_weight =
            edge.attributes.has(Key::Weight) && edge.attributes.number(Key::Weight).is_none();
        edge.attributes.has(Key::Condition) && roles[edge.from] != Role::Gate && !has_bad_weight
    };
    let mut seen = HashSet::new();
    (flat.edges.iter().filter(is_tried))
        .filter(|edge| {
            !seen.insert((edge.from, edge.attributes.text(Key::Exit), weight(&edge.attributes).to_bits()))
        })
        .map(|edge| {
            let (from, weight) = (quoted(flat.nodes[edge.from].id), weight(&edge.attributes));
            let message = format!("another edge from {from} has a condition and the weight {weight}");
            Rule::ATTRIBUTE_VALUE
                .at(edge.span, message)
                .fix("give each its own `weight`: the highest is tried first")
        })
        .collect()
}
