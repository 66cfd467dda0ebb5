//! The versioned dialect's one rule that needs the whole graph, imports and all.

use crate::engine::joins::join_of;
use crate::engine::paths::distances;
use crate::pipeline::{Finding, Node, NodeIndex, Pipeline, Rule};
use crate::text::quoted;

pub fn thread_in_a_branch(pipeline: &Pipeline) -> Vec<Finding> {
    let has_thread = |node: &Node| node.agent().is_some_and(|agent| agent.history.own_thread.is_some());
    if !pipeline.is_versioned || !pipeline.nodes.iter().any(has_thread) {
        return Vec::new();
    }
    let mut is_in_a_branch = vec![false; pipeline.nodes.len()];
    for fan_out in pipeline.all(Node::is_fan_out) {
        let join = join_of(pipeline, fan_out);
        let within = |index: NodeIndex| pipeline.nodes[index].targets().filter(|to| Some(*to) != join);
        for (index, distance) in distances(pipeline.nodes.len(), [fan_out], within).into_iter().enumerate() {
            is_in_a_branch[index] |= distance.is_some();
        }
    }
    (pipeline.nodes.iter().zip(is_in_a_branch))
        .filter(|(node, is_in_a_branch)| *is_in_a_branch && has_thread(node))
        .map(|(node, _)| {
            let message = format!("{} is inside a parallel branch, and has a `thread`", quoted(&node.id));
            Rule::ATTRIBUTE_VALUE
                .at(node.span, message)
                .fix("remove it: each branch begins its own conversations")
        })
        .collect()
}
