//! Where a fan-out's branches meet.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::paths::distances;
use crate::pipeline::{Kind, NodeIndex, Outcome, Pipeline};

/// Of fan-outs and managers within each other.
pub const MOST_NESTING: usize = 64;

/// The fan-in that most of the branches come to. With none, the first node that all of them reach.
pub fn join_of(pipeline: &Pipeline, fan_out: NodeIndex) -> Option<NodeIndex> {
    Search { pipeline, joins: HashMap::new() }.join(fan_out, 0)
}

/// Whether a branch at `from` can still get to `join`, without beginning the fan-out again.
pub fn leads_to(pipeline: &Pipeline, from: NodeIndex, join: NodeIndex, fan_out: NodeIndex) -> bool {
    let moves = |index: NodeIndex| pipeline.nodes[index].targets().filter(move |_| index != fan_out);
    distances(pipeline.nodes.len(), [from], moves)[join].is_some()
}

struct Search<'p> {
    pipeline: &'p Pipeline,
    /// A fan-out that is still being searched has none, so no search goes round a loop.
    joins: HashMap<NodeIndex, Option<NodeIndex>>,
}

impl Search<'_> {
    fn join(&mut self, fan_out: NodeIndex, depth: usize) -> Option<NodeIndex> {
        if depth > MOST_NESTING || self.joins.contains_key(&fan_out) {
            return self.joins.get(&fan_out).copied().flatten();
        }
        self.joins.insert(fan_out, None);
        let starts: Vec<_> = self.hopeful_moves(fan_out).collect();
        let mut votes = BTreeMap::<NodeIndex, usize>::new();
        for &start in &starts {
            if let Some(fan_in) = self.first_fan_in(start, depth) {
                *votes.entry(fan_in).or_default() += 1;
            }
        }
        let elected = votes.into_iter().rev().max_by_key(|(_, votes)| *votes).map(|(fan_in, _)| fan_in);
        let join = elected.or_else(|| self.meeting(fan_out, &starts));
        self.joins.insert(fan_out, join);
        join
    }

    /// The nearest that is not an inner fan-out's own.
    fn first_fan_in(&mut self, start: NodeIndex, depth: usize) -> Option<NodeIndex> {
        let nodes = &self.pipeline.nodes;
        let (mut queue, mut seen) = (VecDeque::from([start]), HashSet::from([start]));
        while let Some(index) = queue.pop_front() {
            let onward: Vec<_> = match nodes[index].kind {
                Kind::FanIn(_) => return Some(index),
                Kind::FanOut(_) => match self.join(index, depth + 1) {
                    Some(inner) if nodes[inner].is_fan_in() => nodes[inner].targets().collect(),
                    meeting => meeting.into_iter().collect(),
                },
                _ => nodes[index].targets().collect(),
            };
            queue.extend(onward.into_iter().filter(|next| seen.insert(*next)));
        }
        None
    }

    /// A step that only handles their failures is no place for them to meet.
    fn meeting(&self, fan_out: NodeIndex, starts: &[NodeIndex]) -> Option<NodeIndex> {
        let size = self.pipeline.nodes.len();
        let mut furthest = vec![Some(0); size];
        for &start in starts {
            let own = distances(size, [start], |index| self.hopeful_moves(index).filter(|to| *to != fan_out));
            for (furthest, own) in furthest.iter_mut().zip(own) {
                *furthest = furthest.zip(own).map(|(a, b)| a.max(b));
            }
        }
        let shared =
            furthest.into_iter().enumerate().filter_map(|(index, distance)| Some((distance?, index)));
        // A gate's "reject" may be a short way out of every branch.
        let is_exit = |index: NodeIndex| self.pipeline.nodes[index].edges.is_empty();
        shared.min_by_key(|&(distance, index)| (is_exit(index), distance)).map(|(_, index)| index)
    }

    fn hopeful_moves(&self, index: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let edges = &self.pipeline.nodes[index].edges;
        let has_hope = edges.iter().any(|edge| edge.admits(&Outcome::Success));
        edges.iter().filter(move |edge| !has_hope || edge.admits(&Outcome::Success)).map(|edge| edge.to)
    }
}
