//! What has come along which edges of a topology, and so which node is next.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::Feedback;
use super::paths::distances;
use crate::pipeline::{Edge, Node, NodeId, NodeIndex, Pipeline, Rank};

/// What each node handed on at its latest visit. The replies themselves are in the run's steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Deliveries(Vec<Delivery>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Delivery {
    from: NodeId,
    /// A position among that node's edges.
    edge: usize,
    /// Its target has not run since it came.
    is_new: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    answer: Option<Feedback>,
}

/// One thing that a node has been handed.
pub struct HandOff<'a> {
    pub from: &'a Node,
    pub edge: &'a Edge,
    /// What a person wrote, if it comes from a gate.
    pub answer: Option<&'a Feedback>,
}

impl Delivery {
    fn edge<'p>(&self, pipeline: &'p Pipeline) -> Option<&'p Edge> {
        pipeline.node(&self.from)?.edges.get(self.edge)
    }
}

impl Deliveries {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Records that a node has run, and has sent its result along just these of its edges.
    pub fn send(&mut self, pipeline: &Pipeline, node: &Node, taken: &[&Edge], answer: Option<&Feedback>) {
        self.0.retain(|delivery| delivery.from != node.id);
        self.mark_read(pipeline, |reader| reader.id == node.id);
        let taken: HashSet<_> = taken.iter().map(|edge| std::ptr::from_ref(*edge)).collect();
        let positions =
            (0..node.edges.len()).filter(|&at| taken.contains(&std::ptr::from_ref(&node.edges[at])));
        self.0.extend(positions.map(|edge| Delivery {
            from: node.id.clone(),
            edge,
            is_new: true,
            answer: answer.cloned(),
        }));
        self.0.sort_by(|a, b| (&a.from, a.edge).cmp(&(&b.from, b.edge)));
    }

    /// What these nodes have been handed is no longer a reason for them to run.
    pub fn mark_read(&mut self, pipeline: &Pipeline, is_reader: impl Fn(&Node) -> bool) {
        for delivery in &mut self.0 {
            delivery.is_new &= delivery.edge(pipeline).is_some_and(|edge| !is_reader(pipeline.target(edge)));
        }
    }

    /// What a node has been handed, old and new. What came through a relay is from the node before that.
    pub fn to<'a>(&'a self, pipeline: &'a Pipeline, node: &'a Node) -> Vec<HandOff<'a>> {
        let (mut found, mut receivers, mut seen) = (Vec::new(), vec![node], HashSet::new());
        while let Some(receiver) = receivers.pop() {
            for delivery in &self.0 {
                let edge = delivery.edge(pipeline).filter(|edge| pipeline.target(edge).id == receiver.id);
                let Some((from, edge)) = pipeline.node(&delivery.from).zip(edge) else { continue };
                if from.flow.as_ref().is_some_and(|flow| flow.relays) {
                    receivers.extend(seen.insert(&from.id).then_some(from));
                } else if edge.wire.is_some() {
                    found.push(HandOff { from, edge, answer: delivery.answer.as_ref() });
                }
            }
        }
        found
    }

    /// The node to run now, of those that have something new and all that they require.
    ///
    /// A node waits for each earlier one that may yet feed it. A loop ends before what follows it
    /// begins, and one round of it ends before the next begins.
    pub fn next(&self, pipeline: &Pipeline) -> Option<NodeIndex> {
        let mut due = self.with_news(pipeline);
        let starved = self.starved(pipeline);
        due.retain(|node, _| !starved.contains_key(node));
        let forward = |from: NodeIndex| forward_edges(pipeline, &pipeline.nodes[from]);
        let may_run = distances(pipeline.nodes.len(), due.keys().copied(), |from| {
            forward(from).map(|(_, edge)| edge.to)
        });
        let new: HashSet<_> = self.0.iter().filter(|it| it.is_new).map(|it| (&it.from, it.edge)).collect();
        for from in (0..may_run.len()).filter(|&from| may_run[from].is_some()) {
            let awaited = forward(from).filter(|(at, _)| !new.contains(&(&pipeline.nodes[from].id, *at)));
            for (_, edge) in awaited {
                due.remove(&edge.to);
            }
        }
        let order = |(node, starts_round): &(NodeIndex, bool)| {
            rank(&pipeline.nodes[*node]).map(|Rank { stage, place }| (stage, *starts_round, place))
        };
        due.into_iter().min_by_key(order).map(|(node, _)| node)
    }

    /// The nodes that have been handed something new, and whether all of that came round a loop.
    fn with_news(&self, pipeline: &Pipeline) -> BTreeMap<NodeIndex, bool> {
        let mut nodes = BTreeMap::new();
        for delivery in self.0.iter().filter(|delivery| delivery.is_new) {
            let Some((from, edge)) = pipeline.node(&delivery.from).zip(delivery.edge(pipeline)) else {
                continue;
            };
            if let Some(target) = rank(pipeline.target(edge)) {
                *nodes.entry(edge.to).or_insert(true) &= Some(target) <= rank(from);
            }
        }
        nodes
    }

    /// The nodes that have something new but cannot run, each with a required input that nothing has reached.
    ///
    /// An input that only a later node feeds is not required, since the first round could never begin.
    pub fn starved<'p>(&self, pipeline: &'p Pipeline) -> BTreeMap<NodeIndex, &'p str> {
        let input =
            |edge: &'p Edge| Some((edge.to, &*edge.wire.as_ref().filter(|wire| wire.is_required)?.input));
        let fed: BTreeSet<_> = self.0.iter().filter_map(|delivery| input(delivery.edge(pipeline)?)).collect();
        let due = self.with_news(pipeline);
        let edges = pipeline.nodes.iter().flat_map(|node| forward_edges(pipeline, node));
        edges
            .filter_map(|(_, edge)| input(edge))
            .filter(|it| due.contains_key(&it.0) && !fed.contains(it))
            .collect()
    }
}

fn rank(node: &Node) -> Option<Rank> {
    node.flow.as_ref().map(|flow| flow.rank)
}

/// The edges that lead to a later node, with their positions.
fn forward_edges<'p>(pipeline: &'p Pipeline, node: &'p Node) -> impl Iterator<Item = (usize, &'p Edge)> {
    let leads_on = move |edge: &Edge| rank(node).is_some_and(|own| Some(own) < rank(pipeline.target(edge)));
    node.edges.iter().enumerate().filter(move |(_, edge)| leads_on(edge))
}

/// Where a run goes when no node of the topology that `from` is in is ready.
pub fn way_out(pipeline: &Pipeline, from: NodeIndex) -> Option<NodeIndex> {
    let reached = distances(pipeline.nodes.len(), [from], |index| {
        let node = &pipeline.nodes[index];
        node.edges.iter().filter(|_| node.flow.is_some()).map(|edge| edge.to)
    });
    pipeline.all(|node| node.flow.is_none()).find(|&index| reached[index].is_some())
}
