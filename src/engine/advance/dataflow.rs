//! Leaving a node of a topology: its result goes along every open edge, and the run to whichever node is ready.

use jiff::Timestamp;

use super::Engine;
use crate::engine::deliveries::way_out;
use crate::engine::route::Situation;
use crate::engine::{Attempt, Choices, Deliveries, TrackId};
use crate::pipeline::{Edge, Kind, Label, Node, Outcome};
use crate::text::quoted;

impl<'p> Engine<'p> {
    pub(super) fn flow_on(
        &mut self,
        id: TrackId,
        attempt: &Attempt,
        broke: bool,
        chosen: Option<&'p Edge>,
        now: Timestamp,
    ) {
        let (pipeline, node, track) = (self.pipeline, self.node(id), &self.state.tracks[id]);
        let (here, verdict) = (self.index(&node.id), &attempt.verdict);
        let mut taken = match chosen {
            Some(edge) => Choices::along_with(node, edge),
            None => open_edges(&Situation { pipeline, node, verdict, context: &track.context, broke }),
        };
        if let Some(edge) = self.shortcut(id, node, taken.is_empty()) {
            taken = vec![edge];
        }

        let track = &mut self.state.tracks[id];
        if matches!(node.kind, Kind::Start) {
            track.deliveries = Deliveries::default();
        }
        track.deliveries.send(pipeline, node, &taken, track.feedback.take().as_ref());
        if taken.is_empty() && has_failed(&verdict.outcome) && !node.continues_on_failure {
            return self.find_no_edge(id, attempt, now);
        }
        if let Some(next) = track.deliveries.next(pipeline) {
            let is_fed =
                track.deliveries.to(pipeline, &pipeline.nodes[next]).iter().any(|it| it.from.id == node.id);
            track.context.forget(|key| holds_reply_of(key, node).is_some_and(|is_own| !is_own || !is_fed));
            return self.place(id, next, now);
        }
        // A decision's outcome says which way to go, not how its own work went.
        let counts =
            |other: &Node| other.child == node.child && !other.is_judge() && !other.continues_on_failure;
        match pipeline.all(counts).find(|&other| self.tallies[other].latest.as_ref().is_some_and(has_failed))
        {
            Some(failed) => {
                let reason = format!("{} failed, and did not run again", quoted(&pipeline.nodes[failed].id));
                self.fail(id, failed, reason);
            }
            None => self.arrive(id, way_out(pipeline, here).unwrap_or(here), now),
        }
    }

    /// Names a node that was handed some of its inputs, and never the rest.
    pub(super) fn starved_node(&self, id: TrackId) -> Option<String> {
        let (node, input) = self.state.tracks[id].deliveries.starved(self.pipeline).pop_first()?;
        let (node, input) = (quoted(&self.pipeline.nodes[node].id), quoted(input));
        Some(format!("{node} was passed over, as nothing reached its input {input}"))
    }
}

/// For a key under which the context keeps a step's reply, whether that is this node's.
fn holds_reply_of(key: &str, node: &Node) -> Option<bool> {
    match key {
        "last_response" => Some(matches!(node.kind, Kind::Agent(_))),
        "tool.output" | "tool_stdout" => Some(matches!(node.kind, Kind::Command(_))),
        "human.gate.text" => Some(node.is_gate()),
        _ => None,
    }
}

fn has_failed(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Fail | Outcome::Retry)
}

/// The edges whose conditions hold, and the plain ones. A decision takes just one way.
fn open_edges<'p>(situation: &Situation<'p, '_>) -> Vec<&'p Edge> {
    let Situation { pipeline, node, verdict, .. } = *situation;
    let mut open = true_conditions(situation);
    let mut plain: Vec<_> = node.edges.iter().filter(|edge| edge.is_plain()).collect();
    if node.is_judge() {
        let picked = situation.edge().filter(|_| open.is_empty());
        plain.retain(|edge| picked.is_some_and(|picked| picked.label == edge.label));
    } else if verdict.outcome.went_wrong() && !node.continues_on_failure {
        plain.retain(|edge| pipeline.target(edge).is_judge());
    } else {
        let wanted = Label::normal(&verdict.preferred_label);
        let is_asked_for = |edge: &&Edge| {
            edge.label.as_deref().is_some_and(|label| !wanted.is_empty() && Label::normal(label) == wanted)
                || verdict.suggested_next_ids.iter().any(|id| id == pipeline.target(edge).own_id())
        };
        if plain.iter().any(is_asked_for) {
            plain.retain(is_asked_for);
        }
    }
    open.extend(plain);
    open
}

/// Of the edges whose conditions hold, those with the greatest weight.
fn true_conditions<'p>(situation: &Situation<'p, '_>) -> Vec<&'p Edge> {
    let outcome = &situation.verdict.outcome;
    let holding = |read_as: &Outcome, considered: &dyn Fn(&Edge) -> bool| -> Vec<&'p Edge> {
        situation
            .node
            .edges
            .iter()
            .filter(|edge| considered(edge) && situation.holds(edge, read_as))
            .collect()
    };
    // As in any pipeline, edges that know nothing of an outcome take it for the nearer of success and failure.
    let is_unusual = matches!(outcome, Outcome::Custom(_) | Outcome::Retry);
    let mut edges = holding(outcome, &|edge| !is_unusual || edge.names(outcome));
    if edges.is_empty() && (is_unusual || *outcome == Outcome::PartialSuccess) {
        let nearer = if is_unusual { Outcome::Fail } else { Outcome::Success };
        edges = holding(&nearer, &|edge| !edge.names(outcome));
    }
    let heaviest = edges.iter().map(|edge| edge.weight).reduce(f64::max);
    edges.retain(|edge| Some(edge.weight) == heaviest);
    edges
}
