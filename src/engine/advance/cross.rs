//! Crossing an edge: its restart, its repair round, and the junctions behind it.

use jiff::Timestamp;

use super::{Engine, RESTART_COUNT, RETRY_COUNT};
use crate::engine::report::Verdict;
use crate::engine::track::Arrival;
use crate::engine::{MAIN, TrackId};
use crate::pipeline::{Edge, Kind, Node};

impl<'p> Engine<'p> {
    /// Takes the track to the next node that is a step. Says whether that restarted a loop.
    pub(super) fn follow(&mut self, id: TrackId, from: &'p Node, mut edge: &'p Edge, now: Timestamp) -> bool {
        let mut has_restarted = self.cross(id, from, edge);
        // Junctions in a circle become steps, which the caps count.
        for _ in &self.pipeline.nodes {
            let target = self.pipeline.target(edge);
            // It is a step where its visits are counted, and where a branch might have to end at it.
            let is_passed =
                matches!(target.kind, Kind::Junction) && target.max_visits.is_none() && id == MAIN;
            let Some(onward) =
                is_passed.then(|| self.route(id, target, &Verdict::default(), false)).flatten()
            else {
                break;
            };
            self.state.tracks[id].context.begin(target);
            has_restarted |= self.cross(id, target, onward);
            edge = onward;
        }
        self.arrive(id, edge.to, now);
        has_restarted
    }

    fn cross(&mut self, id: TrackId, from: &Node, edge: &Edge) -> bool {
        let track = &mut self.state.tracks[id];
        // What the edge into a junction says of history is for the agent behind it.
        if !matches!(from.kind, Kind::Junction) || edge.fidelity.is_some() {
            let position = from.edges.iter().position(|other| std::ptr::eq(other, edge));
            track.arrival = Some(Arrival { from: from.id.clone(), edge: position });
        }
        let context = &mut track.context;
        if let Some(counter) = edge.repair.as_ref().map(|repair| repair.counter()) {
            context.set(&counter, context.count(&counter) + 1);
        }
        if edge.restarts_loop {
            context.forget(|key| key.starts_with(RETRY_COUNT));
            context.forget_since_start_of(self.pipeline.target(edge));
            context.set(RESTART_COUNT, context.count(RESTART_COUNT) + 1);
        }
        edge.restarts_loop
    }
}
