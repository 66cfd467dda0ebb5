//! Questions about the graph's shape. Each answer takes time linear in its size.

use std::collections::{HashSet, VecDeque};
use std::iter;

use crate::pipeline::{Edge, Node, NodeIndex, Pipeline};

/// How many moves each node is from the nearest of `sources`, where `next` lists a node's moves.
pub fn distances<I: IntoIterator<Item = NodeIndex>>(
    size: usize,
    sources: impl IntoIterator<Item = NodeIndex>,
    next: impl Fn(NodeIndex) -> I,
) -> Vec<Option<usize>> {
    let mut distances = vec![None; size];
    let mut queue: VecDeque<_> = sources.into_iter().map(|source| (source, 0)).collect();
    while let Some((node, distance)) = queue.pop_front() {
        if distances[node].is_none() {
            distances[node] = Some(distance);
            queue.extend(next(node).into_iter().map(|target| (target, distance + 1)));
        }
    }
    distances
}

/// How far a run at `sources` is from each node, by edges, retry targets and managers.
pub fn reachable(pipeline: &Pipeline, sources: impl Iterator<Item = NodeIndex>) -> Vec<Option<usize>> {
    distances(pipeline.nodes.len(), sources.chain(pipeline.retry_targets.iter().copied()), |index| {
        let node = &pipeline.nodes[index];
        let of_child = pipeline.child_of(node).into_iter().flat_map(|child| &child.retry_targets);
        let jumps = node.retry_targets.iter().chain(of_child).copied().chain(node.child_start());
        node.targets().chain(jumps)
    })
}

/// The nodes that a run at `sources` may yet come to.
pub fn ahead(pipeline: &Pipeline, sources: impl Iterator<Item = NodeIndex>) -> impl Iterator<Item = &Node> {
    reached(pipeline, reachable(pipeline, sources))
}

/// The nodes that a run at `sources` may come to before it next waits for a person.
pub fn until_a_gate(pipeline: &Pipeline, sources: Vec<NodeIndex>) -> impl Iterator<Item = &Node> {
    let moves = |index: NodeIndex| {
        let node = &pipeline.nodes[index];
        let all = node.targets().chain(pipeline.retry_targets_of(node)).chain(node.child_start());
        all.filter(|_| !node.is_gate())
    };
    reached(pipeline, distances(pipeline.nodes.len(), sources, moves))
}

/// The nodes that have a distance.
pub fn reached(pipeline: &Pipeline, distances: Vec<Option<usize>>) -> impl Iterator<Item = &Node> {
    pipeline.nodes.iter().zip(distances).filter_map(|(node, distance)| distance.map(|_| node))
}

/// How many edges each node is from the nearest of `goals`.
pub fn distances_to(pipeline: &Pipeline, goals: impl Iterator<Item = NodeIndex>) -> Vec<Option<usize>> {
    let edges =
        pipeline.nodes.iter().enumerate().flat_map(|(from, node)| node.targets().map(move |to| (from, to)));
    // For each node its last incoming edge, and for each edge the one before it: two vectors, not one a node.
    let mut last = vec![None; pipeline.nodes.len()];
    let edges: Vec<_> = edges.enumerate().map(|(edge, (from, to))| (from, last[to].replace(edge))).collect();
    let incoming = |node: NodeIndex| iter::successors(last[node], |edge: &usize| edges[*edge].1);
    distances(last.len(), goals, |node| incoming(node).map(|edge| edges[edge].0))
}

/// The node, then the diamonds that pass its verdict on: all whose edges its verdict decides.
pub fn deciders<'p>(pipeline: &'p Pipeline, node: &'p Node) -> Vec<&'p Node> {
    let (mut deciders, mut seen, mut done) = (vec![node], HashSet::new(), 0);
    while let Some(decider) = deciders.get(done) {
        let to_diamonds =
            decider.edges.iter().filter(|edge| pipeline.target(edge).is_diamond() && seen.insert(edge.to));
        let diamonds: Vec<_> = to_diamonds.map(|edge| pipeline.target(edge)).collect();
        deciders.extend(diamonds);
        done += 1;
    }
    deciders
}

/// The edges of the node's `deciders`.
pub fn decided_edges<'p>(pipeline: &'p Pipeline, node: &'p Node) -> impl Iterator<Item = &'p Edge> {
    deciders(pipeline, node).into_iter().flat_map(|decider| &decider.edges)
}
