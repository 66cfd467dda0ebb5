//! Errors in the graph's shape: its start, its exits, and the ways between them.

use std::collections::BTreeSet;

use crate::engine::paths::{distances_to, reachable};
use crate::pipeline::{Finding, Kind, Pipeline, Rule, did_you_mean};
use crate::text::quoted;

/// Each dead end is compared with this many names, and a graph may have 100,000 nodes.
const MOST_GUESSES: usize = 50;

pub fn start_node(pipeline: &Pipeline) -> Vec<Finding> {
    let mut starts = pipeline.starts().map(|index| &pipeline.nodes[index]);
    let Some(first) = starts.next() else {
        // Loading has said what is wrong with its `entry`.
        if pipeline.is_versioned {
            return Vec::new();
        }
        let finding = Rule::START_NODE.at(pipeline.span, "the pipeline has no start node");
        return vec![finding.fix("add `start [shape=Mdiamond]`, with an edge to the first step")];
    };
    starts
        .map(|other| {
            (Rule::START_NODE.at(other.span, format!("{} is a second start node", quoted(&other.id))))
                .fix(format!("{} is the start; give this one another shape", quoted(&first.id)))
        })
        .collect()
}

pub fn terminal_node(pipeline: &Pipeline) -> Vec<Finding> {
    if pipeline.exits().next().is_some() {
        return Vec::new();
    }
    let finding = Rule::TERMINAL_NODE.at(pipeline.span, "the pipeline has no exit node");
    let exit = if pipeline.is_versioned { "done [outcome=\"success\"]" } else { "exit [shape=Msquare]" };
    vec![finding.fix(format!("add `{exit}`, with an edge from the last step"))]
}

/// Of a part that is cut off, only the beginning is named: one edge mends all of it.
pub fn reachability(pipeline: &Pipeline) -> Vec<Finding> {
    if pipeline.starts().count() != 1 {
        return Vec::new();
    }
    let from_start = reachable(pipeline, pipeline.starts());
    let targets = BTreeSet::from_iter(pipeline.nodes.iter().flat_map(|node| &node.edges).map(|edge| edge.to));
    let lost = || (0..pipeline.nodes.len()).filter(|&index| from_start[index].is_none());
    let from_beginnings = reachable(pipeline, lost().filter(|index| !targets.contains(index)));
    (lost().filter(|&index| is_cause(from_beginnings[index])).map(|index| &pipeline.nodes[index]))
        .map(|node| {
            (Rule::REACHABILITY
                .at(node.span, format!("{} cannot be reached from the start", quoted(&node.id))))
            .fix("add an edge to it, or remove it")
        })
        .collect()
}

/// Nodes that no run can reach are left to `reachability`, and a dead end stands for those that lead to it.
pub fn exit_reachable(pipeline: &Pipeline) -> Vec<Finding> {
    if pipeline.exits().next().is_none() {
        return Vec::new();
    }
    let (from_start, to_exit) =
        (reachable(pipeline, pipeline.starts()), distances_to(pipeline, pipeline.exits()));
    let stuck =
        || (0..pipeline.nodes.len()).filter(|&index| from_start[index].is_some() && to_exit[index].is_none());
    let to_dead_ends =
        distances_to(pipeline, stuck().filter(|&index| pipeline.nodes[index].edges.is_empty()));
    let lost = pipeline.nodes.iter().zip(&from_start).filter(|(_, distance)| distance.is_none());
    let lost = Vec::from_iter(lost.map(|(node, _)| &*node.id).take(MOST_GUESSES));
    (stuck().filter(|&index| is_cause(to_dead_ends[index])).map(|index| &pipeline.nodes[index]))
        .filter(|node| !node.is_implied() || node.edges.is_empty())
        .map(|node| {
            let fix = if node.edges.is_empty() {
                // A slip in an edge makes a new node, and cuts off the one that was meant.
                did_you_mean(&node.id, &lost).unwrap_or_else(|| "add an edge from it".into())
            } else {
                "add an edge that leads on to an exit".into()
            };
            Rule::EXIT_REACHABLE
                .at(node.span, format!("no exit can be reached from {}", quoted(&node.id)))
                .fix(fix)
        })
        .collect()
}

/// Given its distance from the evident causes: it is one of them, or is in a loop that none explains.
fn is_cause(distance: Option<usize>) -> bool {
    distance.is_none_or(|steps| steps == 0)
}

pub fn start_no_incoming(pipeline: &Pipeline) -> Vec<Finding> {
    (pipeline.nodes.iter().flat_map(|node| &node.edges))
        .filter(|edge| matches!(pipeline.target(edge).kind, Kind::Start))
        .map(|edge| {
            Rule::START_NO_INCOMING
                .at(edge.span, "this edge leads to the start")
                .fix("point it at the first step")
        })
        .collect()
}

pub fn exit_no_outgoing(pipeline: &Pipeline) -> Vec<Finding> {
    (pipeline.exits().flat_map(|exit| &pipeline.nodes[exit].edges))
        .map(|edge| {
            Rule::EXIT_NO_OUTGOING
                .at(edge.span, "this edge leaves an exit")
                .fix("remove it: a run ends at an exit")
        })
        .collect()
}
