//! A topology laid out along one path, as a classic runner needs it.
//!
//! Every way that a direct run can go is played through with the engine's own rule. A node gets
//! several copies only where what follows it depends on what came before.

use std::collections::{HashMap, HashSet};

use crate::engine::paths::distances;
use crate::engine::{Choices, Deliveries, way_out};
use crate::pipeline::{Edge, Node, NodeIndex, Outcome, Pipeline};

/// Each situation costs time in proportion to the graph.
const MOST_WORK: usize = 5_000_000;

/// One node of the exported graph.
pub struct Stop<'p> {
    pub node: NodeIndex,
    /// Each way on, and the position of the stop that it leads to.
    pub ways: Vec<(Way<'p>, usize)>,
}

impl Stop<'_> {
    pub fn can_break(&self) -> bool {
        self.ways.iter().any(|(way, _)| matches!(way, Way::Break))
    }
}

#[derive(Clone, Copy)]
pub enum Way<'p> {
    /// This edge is chosen, or its condition holds.
    By(&'p Edge),
    /// The node succeeds, and no condition holds.
    Otherwise,
    /// The node ends a loop that nothing else would.
    Break,
}

/// The start comes first. `None` if a run can go too many ways.
pub fn lay_out(pipeline: &Pipeline) -> Option<Vec<Stop<'_>>> {
    let (mut breakers, mut work) = (HashSet::new(), MOST_WORK);
    loop {
        let stops = explore(pipeline, &breakers, &mut work)?;
        // A classic pipeline must have a way to its exit, even where a direct run would go round until it is held.
        let stays = |node: &Node, edge: &Edge| stage(node) == stage(pipeline.target(edge));
        let trapped = trapped(pipeline, &stops).filter(|index| !breakers.contains(index));
        let in_loops = trapped.map(|index| (index, &pipeline.nodes[index]));
        let in_loops = in_loops.filter(|(_, node)| node.edges.iter().any(|edge| stays(node, edge)));
        let leads_out = |node: &Node| node.edges.iter().any(|edge| edge.is_plain() && !stays(node, edge));
        match in_loops.max_by_key(|(_, node)| (stage(node), leads_out(node))) {
            Some((index, _)) => breakers.insert(index),
            None => return Some(merged(&stops)),
        };
    }
}

fn stage(node: &Node) -> Option<usize> {
    node.flow.as_ref().map(|flow| flow.rank.stage)
}

/// A stop for each situation that a run can be in. `breakers` may end their loops.
fn explore<'p>(
    pipeline: &'p Pipeline,
    breakers: &HashSet<NodeIndex>,
    work: &mut usize,
) -> Option<Vec<Stop<'p>>> {
    let start = pipeline.starts().next()?;
    let exit = way_out(pipeline, start)?;
    let size = pipeline.nodes.iter().map(|node| 1 + node.edges.len()).sum::<usize>();
    let mut situations = vec![(start, Deliveries::default())];
    let (mut positions, mut stops) = (HashMap::new(), Vec::new());
    while let Some((index, before)) = situations.get(stops.len()).cloned() {
        let (node, mut stop) = (&pipeline.nodes[index], Stop { node: index, ways: Vec::new() });
        let plain = || node.edges.iter().filter(|edge| edge.is_plain()).collect();
        for (way, taken) in
            ways(pipeline, node).into_iter().chain(breakers.get(&index).map(|_| (Way::Break, plain())))
        {
            *work = work.checked_sub(size)?;
            let mut after = before.clone();
            after.send(pipeline, node, &taken, None);
            if matches!(way, Way::Break) {
                after.mark_read(pipeline, |reader| stage(reader) == stage(node));
            }
            let next = after.next(pipeline).map_or((exit, Deliveries::default()), |next| (next, after));
            let position = *positions.entry(next).or_insert_with_key(|next| {
                situations.push(next.clone());
                situations.len() - 1
            });
            stop.ways.push((way, position));
        }
        stops.push(stop);
    }
    Some(stops)
}

/// The nodes of the stops from which no way leads to the exit.
fn trapped(pipeline: &Pipeline, stops: &[Stop<'_>]) -> impl Iterator<Item = NodeIndex> {
    let mut incoming = vec![Vec::new(); stops.len()];
    for (from, stop) in stops.iter().enumerate() {
        stop.ways.iter().for_each(|&(_, to)| incoming[to].push(from));
    }
    let exit = stops.iter().position(|stop| pipeline.nodes[stop.node].is_exit());
    let to_exit = distances(stops.len(), exit, |to| incoming[to].iter().copied());
    stops.iter().zip(to_exit).filter(|(_, distance)| distance.is_none()).map(|(stop, _)| stop.node)
}

/// The ways to leave a node, each with the edges that its result then takes.
fn ways<'p>(pipeline: &'p Pipeline, node: &'p Node) -> Vec<(Way<'p>, Vec<&'p Edge>)> {
    if node.is_gate() {
        let choices = Choices::at(pipeline, node).all.into_iter();
        return choices
            .map(|choice| (Way::By(choice.edge), Choices::along_with(node, choice.edge)))
            .collect();
    }
    let (plain, tested): (Vec<_>, Vec<_>) = node.edges.iter().partition(|edge| edge.is_plain());
    let mut ways: Vec<(Way<'p>, Vec<&Edge>)> = Vec::new();
    for edge in node.edges.iter().filter(|edge| node.is_judge() || !edge.is_plain()) {
        let is_alike =
            |other: &Edge| text(other) == text(edge) && (!edge.is_plain() || other.label == edge.label);
        match ways.iter_mut().find(|(way, _)| matches!(way, Way::By(other) if is_alike(other))) {
            Some((_, taken)) => taken.push(edge),
            None if node.is_judge() || !edge.admits(&Outcome::Success) => {
                ways.push((Way::By(edge), vec![edge]))
            }
            None => ways.push((Way::By(edge), [&[edge], &plain[..]].concat())),
        }
    }
    let has_picks = node.is_judge() && !plain.is_empty();
    if !node.edges.is_empty() && !has_picks && !always_hold_on_success(&tested) {
        ways.push((Way::Otherwise, plain));
    }
    ways
}

/// Its condition, with no spaces.
pub fn text(edge: &Edge) -> Option<String> {
    edge.condition.as_ref().map(|(text, _)| text.split_whitespace().collect())
}

/// Whether one of the conditions is sure to hold: it asks only for success, or another is its opposite.
fn always_hold_on_success(edges: &[&Edge]) -> bool {
    let texts: Vec<_> = edges.iter().filter_map(|edge| text(edge)).collect();
    let has_opposite = |text: &String| {
        text.matches('=').count() == 1 && text.contains("!=") && texts.contains(&text.replace("!=", "="))
    };
    let is_sure = |edge: &&Edge| edge.test().is_some_and(|test| test.must_hold_after(&Outcome::Success));
    texts.iter().any(has_opposite) || edges.iter().any(is_sure)
}

/// Makes one of all the stops from which a run goes on alike (Moore's algorithm).
fn merged<'p>(stops: &[Stop<'p>]) -> Vec<Stop<'p>> {
    let (mut groups, mut count): (Vec<_>, _) = (stops.iter().map(|stop| stop.node).collect(), 0);
    loop {
        let mut numbers = HashMap::new();
        let number = |(position, stop): (usize, &Stop<'_>)| {
            let (next, onward) = (numbers.len(), Vec::from_iter(stop.ways.iter().map(|(_, to)| groups[*to])));
            *numbers.entry((groups[position], onward)).or_insert(next)
        };
        groups = stops.iter().enumerate().map(number).collect();
        if std::mem::replace(&mut count, numbers.len()) == numbers.len() {
            break;
        }
    }
    let mut kept = Vec::new();
    for (stop, &group) in stops.iter().zip(&groups) {
        if group == kept.len() {
            kept.push(Stop {
                node: stop.node,
                ways: stop.ways.iter().map(|&(way, to)| (way, groups[to])).collect(),
            });
        }
    }
    kept
}
