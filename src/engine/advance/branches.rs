//! A fan-out's branches, from when they are queued until each has ended.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{Engine, News};
use crate::engine::joins::{join_of, leads_to};
use crate::engine::nest::{Conclusion, Stage};
use crate::engine::route::Situation;
use crate::engine::track::Arrival;
use crate::engine::{Branch, Fork, Phase, Track, TrackId};
use crate::pipeline::{Edge, Ending, FanOut, Kind, NodeId, NodeIndex, Outcome};
use crate::text::quoted;

impl<'p> Engine<'p> {
    /// Queues a branch for each edge, less those that an earlier try has seen to.
    pub(super) fn fan_out(&mut self, id: TrackId) {
        let (node, track) = (self.node(id), &self.state.tracks[id]);
        let is_done = |branch: &&Branch| branch.is_merged || branch.has_succeeded() && branch.lane.is_some();
        let ended: Vec<_> = track.fork.iter().flat_map(|fork| &fork.ended).filter(is_done).cloned().collect();
        let mut begun: HashSet<_> = ended.iter().map(|branch| &branch.id).collect();
        let (verdict, context) = (&Default::default(), &track.context);
        let situation = Situation { pipeline: self.pipeline, node, verdict, context, broke: false };
        let starts_one = |edge: &Edge| situation.allows(edge) && begun.insert(&self.pipeline.target(edge).id);
        let queued = node.edges.iter().map(starts_one).zip(0..).filter(|(is_so, _)| *is_so).map(|(_, at)| at);
        let queued = queued.collect();

        let join = join_of(self.pipeline, self.index(&node.id)).map(|join| &self.pipeline.nodes[join]);
        let own_fan_in = join.filter(|join| join.is_fan_in() && !self.stops_at(id, &join.id));
        let track = &mut self.state.tracks[id];
        track.phase = Phase::Nesting;
        track.fork = Some(Fork {
            fan_out: node.id.clone(),
            join: join.map(|join| join.id.clone()),
            merges_at: own_fan_in.unwrap_or(node).id.clone(),
            stage: Stage::Running,
            queued,
            ended,
            is_in_conflict: false,
        });
    }

    pub(super) fn fork(&self, id: TrackId) -> Option<(&Fork, &'p FanOut)> {
        let fork = self.state.tracks[id].fork.as_ref()?;
        match &self.pipeline.node(&fork.fan_out)?.kind {
            Kind::FanOut(rules) => Some((fork, rules)),
            _ => None,
        }
    }

    /// For when every branch waits at a gate: begins queued ones in their places. Returns whether there were any.
    ///
    /// No gate is asked until those have stopped too, so no more than `max_parallel` ever run.
    pub fn begin_in_place_of_waiting(&mut self, now: Timestamp) -> bool {
        let nesting = self.state.tracks.iter().rev().filter(|track| track.phase == Phase::Nesting);
        let has_begun = Vec::from_iter(nesting.map(|track| track.id))
            .into_iter()
            .any(|id| (0..).take_while(|&running| self.begin_branch(id, running, now)).count() > 0);
        self.regroup(now);
        has_begun
    }

    /// Returns whether there was one to begin, and room for it.
    pub(super) fn begin_branch(&mut self, id: TrackId, running: usize, now: Timestamp) -> bool {
        let node = self.node(id);
        let has_room =
            |(fork, rules): (&Fork, &FanOut)| running < rules.max_parallel && !fork.is_decided(rules);
        let fork = self.fork(id).is_some_and(has_room).then(|| self.state.tracks[id].fork.as_mut());
        let Some(position) = fork.flatten().and_then(|fork| fork.queued.pop_front()) else { return false };
        let Some(edge) = node.edges.get(position) else { return true };
        let name = self.pipeline.target(edge).id.clone();
        self.news.push(News::BranchBegan { fan_out: node.id.clone(), branch: name.clone() });
        let branch = self.nest(id, Some(name));
        self.state.tracks[branch].arrival = Some(Arrival { from: node.id.clone(), edge: Some(position) });
        if self.pipeline.is_versioned {
            self.state.tracks[branch].context.begin_branch();
        }
        self.arrive(branch, edge.to, now);
        true
    }

    /// The forks that a track is a branch of, the innermost first.
    fn forks_around(&self, id: TrackId) -> impl Iterator<Item = &Fork> {
        self.state.tracks.above(id).map_while(|above| above.fork.as_ref())
    }

    pub(super) fn stops_at(&self, id: TrackId, node: &NodeId) -> bool {
        self.forks_around(id).any(|fork| fork.join.as_ref() == Some(node))
    }

    /// Ends a branch that has come to its join, to an exit, or back to its fan-out. Returns whether it has.
    pub(super) fn ends_branch(&mut self, id: TrackId, target: NodeIndex) -> bool {
        let (target, track) = (&self.pipeline.nodes[target], &self.state.tracks[id]);
        if self.forks_around(id).next().is_none() {
            return false;
        }
        let last = quoted(&track.last_worker);
        let conclusion = if self.forks_around(id).any(|fork| fork.fan_out == target.id) {
            Conclusion::new(Outcome::Fail, format!("{last} led back to the fan-out"))
        } else if target.ending != Ending::Success {
            Conclusion::new(Outcome::Fail, format!("{last} led to {}", quoted(&target.id)))
        } else if self.stops_at(id, &target.id) || target.is_exit() {
            match &track.last_verdict.outcome {
                Outcome::Success | Outcome::Skipped => Conclusion::new(Outcome::Success, ""),
                Outcome::PartialSuccess => Conclusion::new(Outcome::PartialSuccess, ""),
                other => {
                    Conclusion::new(Outcome::Fail, format!("{last} ended in {}", quoted(other.as_str())))
                }
            }
        } else {
            return false;
        };
        self.state.tracks[id].node = target.id.clone();
        self.end_nested(id, conclusion);
        true
    }

    /// A branch that went back to before its fan-out would redo, on its own files, what all of them share.
    pub(super) fn may_jump_to(&self, id: TrackId, target: NodeIndex) -> bool {
        let Some(Fork { fan_out, join: Some(join), .. }) = self.forks_around(id).next() else { return true };
        leads_to(self.pipeline, target, self.index(join), self.index(fan_out))
    }

    pub(super) fn take_branch(&mut self, parent: TrackId, track: &Track, id: NodeId, conclusion: Conclusion) {
        let fan_out = self.node(parent);
        let by_edge = fan_out.edges.iter().find(|edge| self.pipeline.target(edge).id == id);
        let stated = track.context.text("score").and_then(|score| score.trim().parse::<f64>().ok());
        let branch = Branch {
            score: stated.filter(|score| score.is_finite()).or(by_edge.map(|edge| edge.score)).unwrap_or(0.0),
            lane: Some(track.home_lane()),
            reached: conclusion.outcome.meets_goal().then(|| track.node.clone()),
            is_rejected: track.is_rejected(),
            is_merged: false,
            values: track.context.written_in_branch(|key| self.declared.covers(key)),
            id,
            conclusion,
        };
        self.news.push(News::BranchEnded { fan_out: fan_out.id.clone(), branch: branch.clone() });
        let above = &mut self.state.tracks[parent];
        if branch.is_rejected {
            above.context.take_from(&track.context, |key| key.starts_with("human.gate."));
        }
        // What any branch's agent has heard is not said again. What a branch's own gate was told last, is.
        if above.fork.as_ref().is_some_and(|fork| fork.ended.is_empty()) || track.feedback.is_some() {
            above.feedback.clone_from(&track.feedback);
        }
        above.fork.iter_mut().for_each(|fork| fork.ended.push(branch.clone()));
        if self.fork(parent).is_some_and(|(fork, rules)| fork.is_decided(rules)) {
            self.abandon_under(parent);
        }
    }
}
