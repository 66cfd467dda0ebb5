//! A fan-out: its branches begin, end, and are joined. Their files are the driver's to merge.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::nesting::News;
use super::{Engine, Report, Trouble};
use crate::engine::joins::{join_of, leads_to};
use crate::engine::nest::{Conclusion, Stage};
use crate::engine::route::Situation;
use crate::engine::track::Arrival;
use crate::engine::{Attempt, Branch, Context, Fork, Phase, Track, TrackId};
use crate::pipeline::{Edge, Ending, FanOut, Join, Kind, Meaning, NodeId, NodeIndex, Outcome};
use crate::text::{listed, quoted};

/// A merge that is due.
pub struct Merge<'a> {
    /// The best first.
    pub branches: Vec<&'a Branch>,
    pub keeps_best: bool,
    /// Whether enough of the branches succeeded.
    pub is_joined: bool,
}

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
        let own_fan_in =
            join.filter(|join| matches!(join.kind, Kind::FanIn(_)) && !self.stops_at(id, &join.id));
        let track = &mut self.state.tracks[id];
        track.phase = Phase::Nesting;
        track.fork = Some(Fork {
            fan_out: node.id.clone(),
            join: join.map(|join| join.id.clone()),
            merges_at: own_fan_in.unwrap_or(node).id.clone(),
            stage: Stage::Running,
            queued,
            ended,
        });
    }

    fn fork(&self, id: TrackId) -> Option<(&Fork, &'p FanOut)> {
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
        let has_room = |(fork, rules): (&Fork, &FanOut)| {
            running < rules.max_parallel && !fork.is_decided(rules.join, rules.on_error)
        };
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

    fn stops_at(&self, id: TrackId, node: &NodeId) -> bool {
        self.forks_around(id).any(|fork| fork.join.as_ref() == Some(node))
    }

    /// Ends a branch that has come to its join, to an exit, or back to its fan-out. Returns whether it has.
    pub(super) fn ends_branch(&mut self, id: TrackId, target: NodeIndex) -> bool {
        let (target, track) = (&self.pipeline.nodes[target], &self.state.tracks[id]);
        let last = quoted(&track.last_worker);
        let conclusion = if self.forks_around(id).any(|fork| fork.fan_out == target.id) {
            Conclusion::new(Outcome::Fail, format!("{last} led back to the fan-out"))
        } else if target.ending != Ending::Success && self.forks_around(id).next().is_some() {
            Conclusion::new(Outcome::Fail, format!("{last} led to {}", quoted(&target.id)))
        } else if self.stops_at(id, &target.id) || target.is_exit() && self.forks_around(id).next().is_some()
        {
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
            is_rejected: track
                .nested
                .as_ref()
                .is_some_and(|nested| nested.last_answer == Some(Meaning::Stop)),
            is_merged: false,
            values: track.context.written_in_branch(|key| self.pipeline.declares(key)),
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
        if self.fork(parent).is_some_and(|(fork, rules)| fork.is_decided(rules.join, rules.on_error)) {
            self.abandon_under(parent);
        }
    }

    /// No branch is running, and no more will begin.
    pub(super) fn close_fork(&mut self, id: TrackId) {
        let node = self.node(id);
        let Some(fork) = &mut self.state.tracks[id].fork else { return };
        let unbegun = fork.queued.drain(..).filter_map(|position| node.edges.get(position));
        fork.ended.extend(unbegun.map(|edge| Branch {
            id: self.pipeline.target(edge).id.clone(),
            conclusion: Conclusion::new(Outcome::Skipped, "it was not begun"),
            score: edge.score,
            lane: None,
            reached: None,
            is_rejected: false,
            is_merged: false,
            values: Context::default(),
        }));
        fork.stage = Stage::Over;
        // A refusal stands for the whole run, unless the join's policy says that it can do without that branch.
        let is_refused = self.fork(id).is_some_and(|(fork, rules)| {
            let is_needed = rules.join == Join::WaitAll || !self.join_report(id).verdict.outcome.meets_goal();
            is_needed && fork.ended.iter().any(|branch| branch.is_rejected)
        });
        if is_refused {
            self.state.set_last_answer(id, Some(Meaning::Stop));
        }
    }

    /// What the branches come to together. A fan-in that no fan-out led to passes the last outcome on.
    pub(super) fn join_report(&self, id: TrackId) -> Report {
        let Some((fork, rules)) = self.fork(id) else {
            return Report { verdict: self.state.tracks[id].last_verdict.clone(), ..Report::default() };
        };
        let (mut report, ranked) = (Report::from(fork.verdict(rules.join, rules.on_error)), fork.ranked());
        let result = |branch: &&Branch| {
            let Branch { id, conclusion: Conclusion { outcome, notes }, score, .. } = branch;
            json!({ "id": id, "outcome": outcome, "notes": notes, "score": score })
        };
        for branch in ranked.iter().rev().filter(|branch| branch.has_succeeded()) {
            report.updates.update(branch.values.clone());
        }
        report.updates.set("parallel.results", ranked.iter().map(result).collect::<Value>());
        report.updates.set("parallel.succeeded", ranked.iter().filter(|it| it.has_succeeded()).count());
        report.updates.set("parallel.failed", ranked.iter().filter(|it| it.has_failed()).count());
        if let Some(best) = ranked.first() {
            best.name_as_best(&mut report.updates);
        }
        // Only running the branches again can change it, and a fan-in cannot do that.
        let is_settled = report.verdict.outcome == Outcome::Fail && fork.fan_out != self.node(id).id;
        Report { trouble: is_settled.then_some(Trouble::Lasting), ..report }
    }

    /// The merge that the track's step is to make, if it is to make one.
    pub fn merge(&self, id: TrackId) -> Option<Merge<'_>> {
        let (node, (fork, rules)) = (self.node(id), self.fork(id)?);
        let says_best = matches!(&node.kind, Kind::FanIn(fan_in) if fan_in.keeps_best);
        (fork.merges_at == node.id && fork.stage != Stage::Spent).then(|| Merge {
            branches: fork.ranked(),
            keeps_best: says_best || rules.keeps_best || rules.join == Join::FirstSuccess,
            is_joined: fork.verdict(rules.join, rules.on_error).outcome.meets_goal(),
        })
    }

    /// Hears which branches' work the merge took, and whether that was all that it should have.
    pub fn merged(&mut self, id: TrackId, taken: &[NodeId], is_complete: bool) {
        let Some(fork) = &mut self.state.tracks[id].fork else { return };
        for branch in &mut fork.ended {
            branch.lane = None;
            branch.is_merged = !is_complete && (branch.is_merged || taken.contains(&branch.id));
        }
        fork.stage = Stage::Spent;
    }

    /// Whether the track's last merge left out a branch that had succeeded.
    pub(super) fn is_in_conflict(&self, id: TrackId) -> bool {
        self.fork(id).is_some_and(|(fork, rules)| {
            fork.stage == Stage::Spent
                && fork.verdict(rules.join, rules.on_error).outcome.meets_goal()
                && fork.ended.iter().any(|branch| branch.is_merged)
        })
    }

    /// Names the fan-outs that went on without a branch, so that a success is not taken for a whole one.
    pub(super) fn partial_fan_outs(&self) -> Option<String> {
        let fan_outs = self.pipeline.all(|node| matches!(node.kind, Kind::FanOut(_)));
        let partial = fan_outs.filter(|&index| self.tallies[index].latest == Some(Outcome::PartialSuccess));
        let names = listed(partial.map(|index| &*self.pipeline.nodes[index].id), 3);
        (!names.is_empty()).then(|| format!("a branch of {names} failed, and its work was left out"))
    }

    /// Where the track goes once its branches have been joined.
    fn after_branches(&self, id: TrackId) -> Option<NodeIndex> {
        let fork = self.state.tracks[id].fork.as_ref()?;
        let reached = || fork.ranked().into_iter().find_map(|branch| branch.reached.as_ref());
        self.pipeline.index_of(fork.join.as_ref().or_else(reached)?)
    }

    /// A failed fan-out follows an edge or a retry target that is for failure, or else lets its join decide.
    pub(super) fn leave_fan_out(&mut self, id: TrackId, attempt: &Attempt, now: Timestamp) {
        let join = self.after_branches(id);
        let (node, has_failed) = (self.node(id), !attempt.verdict.outcome.meets_goal());
        let takes_failure = |&join: &NodeIndex| {
            let join = &self.pipeline.nodes[join];
            let ends_the_branch = self.is_in_conflict(id) && self.stops_at(id, &join.id);
            !ends_the_branch
                && node.retry_targets.is_empty()
                && (join.is_diamond() || matches!(join.kind, Kind::FanIn(_)))
        };
        let handler = node.edges.iter().find(|edge| edge.prefers(&Outcome::Fail, &Outcome::Success));
        let target = match has_failed && !node.continues_on_failure {
            true => handler.map(|edge| edge.to).or(join.filter(takes_failure)),
            false => join,
        };
        let Some(target) = target else { return self.find_no_edge(id, attempt, now) };
        self.state.tracks[id].arrival = Some(Arrival { from: node.id.clone(), edge: None });
        self.arrive(id, target, now);
    }

    /// A fan-in can be tried again only while it has its branches' work. After that, its fan-out must be.
    pub(super) fn node_to_repeat(&self, id: TrackId, failed: NodeIndex) -> NodeIndex {
        let has_work = self.state.tracks[id].fork.as_ref().is_some_and(|fork| fork.stage != Stage::Spent);
        if has_work || !matches!(self.pipeline.nodes[failed].kind, Kind::FanIn(_)) {
            return failed;
        }
        let own = self.state.tracks[id].fork.as_ref().map(|fork| self.index(&fork.fan_out));
        let mut fan_outs = self.pipeline.all(|node| matches!(node.kind, Kind::FanOut(_)));
        own.or_else(|| fan_outs.find(|&it| join_of(self.pipeline, it) == Some(failed))).unwrap_or(failed)
    }
}
