//! A simulated run: every step succeeds, so it heads for an exit wherever routing is stuck or goes round.

use super::Engine;
use crate::engine::TrackId;
use crate::engine::paths::distances_to;
use crate::pipeline::{Edge, Ending, Node};

impl<'p> Engine<'p> {
    pub fn simulate(&mut self) {
        let (pipeline, far) = (self.pipeline, self.pipeline.nodes.len());
        let good = pipeline.all(|node| node.is_exit() && node.ending == Ending::Success);
        let both =
            distances_to(pipeline, good).into_iter().zip(distances_to(pipeline, pipeline.all(Node::is_exit)));
        self.exit_distances = Some(both.map(|(to_good, to_any)| to_good.or(Some(far + to_any?))).collect());
    }

    pub(super) fn is_simulated(&self) -> bool {
        self.exit_distances.is_some()
    }

    /// The edge that a simulation takes in place of routing's choice, if it takes one.
    pub(super) fn shortcut(&self, id: TrackId, node: &'p Node, is_stuck: bool) -> Option<&'p Edge> {
        let distances =
            self.exit_distances.as_ref().filter(|_| is_stuck || self.state.tracks[id].visit > 1)?;
        node.edges.iter().min_by_key(|edge| distances[edge.to].unwrap_or(usize::MAX))
    }

    /// Whether a simulation could end only badly along this edge.
    pub(super) fn gives_up(&self, edge: &Edge) -> bool {
        self.exit_distances.as_ref().is_some_and(|distances| distances[edge.to] >= Some(distances.len()))
    }
}
