//! What an export cannot express. It lists only what applies to the topology at hand.

use std::collections::HashMap;

use super::path::{self, Stop, Way};
use crate::pipeline::{Bundle, Edge, Kind, Node, Outcome, Pipeline, is_portable_condition};
use crate::text;

/// The attributes of a topology that reach an export, or that mean nothing there.
const CARRIED: &str = "card version digest in out label shape class goal condition weight timeout max_retries \
    max_visits llm_model llm_provider reasoning_effort harness";
const MOST_NAMED: usize = 8;

pub fn losses(pipeline: &Pipeline, bundle: &Bundle, stops: &[Stop<'_>]) -> Vec<String> {
    let mut copies: HashMap<_, Vec<_>> = HashMap::new();
    stops.iter().for_each(|stop| copies.entry(&*pipeline.nodes[stop.node].id).or_default().push(stop));
    let copies = |node: &Node| copies.get(&*node.id).map_or(&[][..], Vec::as_slice);
    let about = |applies: &dyn Fn(&Node) -> bool, loss: &str| {
        let nodes = pipeline.nodes.iter().filter(|node| is_step(node) && applies(node));
        listed(nodes.map(|node| &*node.id)).map(|nodes| format!("{loss}: {nodes}."))
    };
    let is_a = |node: &Node, term: &str| node.flow.iter().any(|flow| flow.types.iter().any(|it| it == term));
    let has_edge = |node: &Node, is_wanted: &dyn Fn(&Edge) -> bool| node.edges.iter().any(is_wanted);
    let left_out = bundle.attributes.iter().copied().filter(|name| !CARRIED.split(' ').any(|it| it == *name));
    let losses = [
        Some("Ports, and who hears whom: a runner may tell an agent of any earlier step.".to_owned()),
        about(
            &|node| node.max_visits.is_some(),
            "A cap on visits is `max_visits`, which other runners ignore",
        ),
        about(
            &|node| copies(node).len() > 1,
            "These have several copies, and each copy counts its own visits",
        ),
        about(&|node| copies(node).is_empty(), "These are left out, as no single way leads to them"),
        about(
            &|node| copies(node).first().is_some_and(|stop| may_overlap(stop)),
            "Where several conditions hold at once, only one is followed",
        ),
        about(
            &|node| {
                let routes_failure = has_edge(node, &|edge| !edge.is_plain() && edge.admits(&Outcome::Fail));
                routes_failure && matches!(node.kind, Kind::Agent(_) | Kind::Command(_)) && !node.is_judge()
            },
            "A failure that an edge takes does not fail the run, even if the step never runs again",
        ),
        about(
            &|node| {
                has_edge(node, &|edge| edge.condition.iter().any(|(text, _)| !is_portable_condition(text)))
            },
            "Other runners cannot read a condition on an edge from",
        ),
        about(
            &|node| copies(node).iter().any(|stop| stop.can_break()),
            "No condition ends a loop, so it ends when the label `done` is chosen at",
        ),
        about(
            &Node::is_judge,
            "Other runners pass through a diamond, and do not give its prompt to an agent",
        ),
        about(&|node| is_a(node, "human-input"), "Other runners may take only a choice, and no text, at"),
        about(
            &|node| matches!(node.kind, Kind::Wait(_)),
            "Branches run one after another, so these do nothing",
        ),
        about(&|node| is_a(node, "manager-loop"), "A card names no child pipeline, so these are agents"),
        listed(left_out).map(|names| format!("These attributes of the topology are left out: {names}.")),
    ];
    losses.into_iter().flatten().collect()
}

fn is_step(node: &Node) -> bool {
    !matches!(node.kind, Kind::Start | Kind::Exit)
}

/// Whether two of its conditions, of equal weight, are not plainly exclusive.
fn may_overlap(stop: &Stop<'_>) -> bool {
    let tested = stop.ways.iter().filter_map(|(way, _)| match way {
        Way::By(edge) => Some((path::text(edge)?, edge.weight)),
        Way::Otherwise | Way::Break => None,
    });
    let tested: Vec<_> = tested.collect();
    let exclude = |a: &str, b: &str| match a.split_once('=').zip(b.split_once('=')) {
        _ if a.contains(['&', '|']) || b.contains(['&', '|']) => false,
        Some(((key, value), (other_key, other_value))) if key == other_key => {
            !key.ends_with('!') && value != other_value
        }
        _ => a.replace("!=", "=") == b.replace("!=", "="),
    };
    (0..tested.len()).any(|at| {
        tested[..at].iter().any(|(a, weight)| *weight == tested[at].1 && !exclude(a, &tested[at].0))
    })
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(text::listed(names, MOST_NAMED)).filter(|names| !names.is_empty())
}
