//! Errors in the graph's shape: its start, its exits, and the ways between them.

use crate::engine::paths::{distances_to, reachable};
use crate::pipeline::{Finding, Kind, Pipeline, Rule};
use crate::text::quoted;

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

pub fn reachability(pipeline: &Pipeline) -> Vec<Finding> {
    if pipeline.starts().count() != 1 {
        return Vec::new();
    }
    (pipeline.nodes.iter().zip(reachable(pipeline, pipeline.starts())))
        .filter(|(_, distance)| distance.is_none())
        .map(|(node, _)| {
            (Rule::REACHABILITY
                .at(node.span, format!("{} cannot be reached from the start", quoted(&node.id))))
            .fix("add an edge to it, or remove it")
        })
        .collect()
}

/// Nodes that no run can reach are left to `reachability`.
pub fn exit_reachable(pipeline: &Pipeline) -> Vec<Finding> {
    if pipeline.exits().next().is_none() {
        return Vec::new();
    }
    let (from_start, to_exit) =
        (reachable(pipeline, pipeline.starts()), distances_to(pipeline, pipeline.exits()));
    (pipeline.nodes.iter().enumerate())
        .filter(|&(index, _)| from_start[index].is_some() && to_exit[index].is_none())
        .filter(|(_, node)| !node.is_implied() || node.edges.is_empty())
        .map(|(_, node)| {
            let fix = if node.edges.is_empty() {
                "add an edge from it"
            } else {
                "add an edge that leads on to an exit"
            };
            Rule::EXIT_REACHABLE
                .at(node.span, format!("no exit can be reached from {}", quoted(&node.id)))
                .fix(fix)
        })
        .collect()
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
