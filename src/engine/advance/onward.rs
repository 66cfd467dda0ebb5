//! Leaving a node: along an edge, back to a retry target, or out of the run past its goal gates.

use jiff::Timestamp;

use super::{Engine, RETRY_COUNT, later};
use crate::engine::nest::Conclusion;
use crate::engine::report::Verdict;
use crate::engine::route::Situation;
use crate::engine::track::Arrival;
use crate::engine::{Attempt, MAIN, Phase, Report, Status, TrackId};
use crate::pipeline::{Edge, Ending, Kind, Node, NodeIndex, Outcome, WorktreeAction};
use crate::text::{one_line, quoted};

impl<'p> Engine<'p> {
    /// Records a node's last attempt and leaves it, by `chosen` or by routing.
    pub(super) fn conclude(
        &mut self,
        id: TrackId,
        mut report: Report,
        chosen: Option<&'p Edge>,
        now: Timestamp,
    ) -> Attempt {
        let node = self.node(id);
        if node.is_exit() && node.ending != Ending::Success {
            report.verdict.outcome = Outcome::Fail;
        }
        let mut attempt = self.record(id, &report, false);
        if node.is_exit() {
            self.end_at_exit(id, node);
            return attempt;
        }
        let track = &mut self.state.tracks[id];
        // No edge may be taken on what an earlier visit gave.
        track.context.forget(|key| node.declares(key));
        track.context.update(report.updates);
        track.context.set("outcome", report.verdict.outcome.as_str());
        track.context.set("preferred_label", report.verdict.preferred_label.as_str());
        if !node.is_diamond() && !matches!(node.kind, Kind::Junction) {
            track.context.set("last_stage", node.own_id());
            (track.last_worker, track.last_verdict) = (node.id.clone(), report.verdict.clone());
        }
        if node.flow.is_some() {
            self.flow_on(id, &attempt, report.broke, chosen, now);
            return attempt;
        }
        match node.kind {
            Kind::FanOut(_) => {
                self.leave_fan_out(id, &attempt, now);
                return attempt;
            }
            Kind::Worktree(WorktreeAction::Create) => {
                let lane = self.state.new_id();
                self.state.tracks[id].scratches.push(lane);
            }
            Kind::Worktree(WorktreeAction::Remove) => drop(track.scratches.pop()),
            _ => {}
        }
        let edge = chosen.or_else(|| self.route(id, node, &report.verdict, report.broke));
        let context = &mut self.state.tracks[id].context;
        if report.verdict.outcome.meets_goal() && attempt.attempt > 1 {
            context.forget(|key| key.strip_prefix(RETRY_COUNT) == Some(&node.id));
        }
        match edge {
            Some(edge) => attempt.restarts_loop = self.follow(id, node, edge, now),
            None => self.find_no_edge(id, &attempt, now),
        }
        attempt
    }

    /// The node that a track came from, and the edge, if it came straight along one.
    pub fn arrival(&self, id: TrackId) -> Option<(&'p Node, Option<&'p Edge>)> {
        let track = &self.state.tracks[id];
        let Arrival { from, edge } = track.arrival.as_ref()?;
        let from = self.pipeline.node(from)?;
        let edge = edge.and_then(|position| from.edges.get(position));
        let leads_here = |target: &Node| target.id == track.node || matches!(target.kind, Kind::Junction);
        Some((from, edge.filter(|edge| leads_here(self.pipeline.target(edge)))))
    }

    pub(super) fn route(
        &self,
        id: TrackId,
        node: &'p Node,
        verdict: &Verdict,
        broke: bool,
    ) -> Option<&'p Edge> {
        let track = &self.state.tracks[id];
        let routed =
            Situation { pipeline: self.pipeline, node, verdict, context: &track.context, broke }.edge();
        self.shortcut(id, node, routed.is_none_or(|edge| self.gives_up(edge))).or(routed)
    }

    pub(super) fn find_no_edge(&mut self, id: TrackId, attempt: &Attempt, now: Timestamp) {
        let (node, outcome) = (self.node(id), &attempt.verdict.outcome);
        let target = self.pipeline.retry_targets_of(node).next().filter(|_| outcome.went_wrong());
        if let Some(target) = target.filter(|&to| self.may_jump_to(id, to)) {
            self.state.tracks[id].arrival = Some(Arrival { from: node.id.clone(), edge: None });
            return self.arrive(id, target, now);
        }
        let name = quoted(&node.id);
        let reason = match attempt.notes.as_str() {
            notes if *outcome == Outcome::Fail && !notes.is_empty() => format!("{name} failed: {notes}"),
            _ => format!("no edge from {name} matches the outcome {}", quoted(outcome.as_str())),
        };
        // A diamond would only repeat itself, so a resume goes back to the node before it.
        self.fail(id, self.index(&self.state.tracks[id].last_worker), reason);
    }

    /// Moves to a node; but an exit is entered only with the goal gates met.
    pub(super) fn arrive(&mut self, id: TrackId, target: NodeIndex, now: Timestamp) {
        let nodes = &self.pipeline.nodes;
        if self.ends_branch(id, target) {
            return;
        }
        if !nodes[target].is_exit() || !self.state.may_publish(id) {
            return self.place(id, target, now);
        }
        let latest = |index: NodeIndex| self.tallies[index].latest.as_ref();
        let mut goals = self.pipeline.all(|node| node.is_goal_gate && node.child == nodes[target].child);
        if let Some(unmet) = goals.find(|&goal| latest(goal).is_some_and(|outcome| !outcome.meets_goal())) {
            let back = self.pipeline.retry_targets_of(&nodes[unmet]).next();
            return match back.filter(|&back| !nodes[back].is_exit()) {
                Some(back) => self.place(id, back, now),
                None => {
                    self.fail(id, unmet, format!("the goal gate {} is not met", quoted(&nodes[unmet].id)))
                }
            };
        }
        let mut workers = self.pipeline.all(|node| !node.is_diamond() && node.child == nodes[target].child);
        let failed = workers.find(|&index| latest(index) == Some(&Outcome::Fail));
        match (self.skipped_goals(&nodes[target]), failed) {
            (Some(skipped), Some(failed)) => {
                self.fail(id, failed, format!("{} failed, and {skipped}", quoted(&nodes[failed].id)));
            }
            _ => self.place(id, target, now),
        }
    }

    /// Of the graph that this exit ends.
    fn skipped_goals(&self, exit: &Node) -> Option<String> {
        let goals =
            self.pipeline.all(|node| node.is_goal_gate && !node.is_exit() && node.child == exit.child);
        let skipped = goals.filter(|&goal| self.tallies[goal].latest.is_none());
        let names: Vec<_> = skipped.map(|goal| quoted(&self.pipeline.nodes[goal].id)).collect();
        let plural = if names.len() > 1 { "s" } else { "" };
        (!names.is_empty()).then(|| format!("the goal gate{plural} {} never ran", names.join(", ")))
    }

    pub(super) fn place(&mut self, id: TrackId, target: NodeIndex, now: Timestamp) {
        let node = &self.pipeline.nodes[target];
        // Two branches may be at one node at once.
        let beside = self.state.tracks.iter().filter(|other| other.id != id && other.node == node.id);
        let earlier_visits = beside.map(|other| other.visit).fold(self.tallies[target].visits, u32::max);
        let not_before = match node.kind {
            Kind::Wait(duration) if !self.is_simulated() => Some(later(now, duration)),
            _ => None,
        };
        let track = &mut self.state.tracks[id];
        track.fork.take_if(|fork| !node.is_diamond() && fork.fan_out != node.id && fork.merges_at != node.id);
        if node.is_exit() {
            track.scratches.clear();
        }
        track.context.begin(node);
        (track.node, track.visit, track.attempt) = (node.id.clone(), earlier_visits + 1, 1);
        (track.phase, track.lost_attempts) = (Phase::Ready { not_before }, 0);
    }

    fn end_at_exit(&mut self, id: TrackId, exit: &Node) {
        let said =
            exit.label.as_deref().map(|label| format!(": {}", one_line(label, 200))).unwrap_or_default();
        let reason = format!("it ended at {}{said}", quoted(&exit.id));
        match exit.ending {
            Ending::Success => {
                let caveats = [self.skipped_goals(exit), self.starved_node(id), self.partial_fan_outs()];
                let caveats = caveats.into_iter().flatten().reduce(|all, next| format!("{all}; {next}"));
                self.end(id, Status::Succeeded, caveats);
            }
            Ending::Aborted => self.end(id, Status::Cancelled, Some(reason)),
            // The exit would only fail again, so a resume goes back to the step before it.
            Ending::Failed => self.fail(id, self.index(&self.state.tracks[id].last_worker), reason),
        }
    }

    /// Fails the run, leaving the track at the node that a resume should repeat.
    pub(super) fn fail(&mut self, id: TrackId, repeat: NodeIndex, reason: String) {
        let repeat = self.node_to_repeat(id, repeat);
        if id != MAIN && self.state.tracks[id].fork.as_ref().is_some_and(|fork| fork.is_in_conflict) {
            // Ending the branch or child would drop work that has succeeded, and the run might not even fail.
            self.place(id, repeat, Timestamp::MIN);
            return self.hold(id, reason);
        }
        let track = &mut self.state.tracks[id];
        (track.node, track.visit) = (self.pipeline.nodes[repeat].id.clone(), self.tallies[repeat].visits);
        self.end(id, Status::Failed, Some(reason));
    }

    fn end(&mut self, id: TrackId, status: Status, reason: Option<String>) {
        if id != MAIN {
            let outcome = if status == Status::Succeeded { Outcome::Success } else { Outcome::Fail };
            return self.end_nested(id, Conclusion::new(outcome, reason.unwrap_or_default()));
        }
        self.state.tracks[id].phase = Phase::Ended;
        (self.state.status, self.state.reason) = match self.state.may_publish(id) {
            true => (status, reason),
            false => (Status::Cancelled, Some(self.state.main().rejection())),
        };
    }
}
