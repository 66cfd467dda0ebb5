//! The branches of a fan-out, once all have ended: what they come to, and where the run goes from there.
//!
//! Their files are the driver's to merge.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Engine;
use crate::engine::joins::join_of;
use crate::engine::nest::{CONFLICTS, Conclusion, Stage};
use crate::engine::track::Arrival;
use crate::engine::{Attempt, Branch, Context, Report, Track, TrackId, Trouble};
use crate::pipeline::{Join, Kind, Meaning, Node, NodeId, NodeIndex, Outcome};
use crate::text::listed;

/// A merge that is due.
pub struct Merge<'a> {
    /// The best first.
    pub branches: Vec<&'a Branch>,
    pub keeps_best: bool,
    /// Whether enough of the branches succeeded.
    pub is_joined: bool,
}

impl Engine<'_> {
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
            let is_needed = rules.join == Join::WaitAll || !fork.is_joined(rules);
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
        let (mut report, ranked) = (Report::from(fork.conclusion(rules)), fork.ranked());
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
            is_joined: fork.is_joined(rules),
        })
    }

    /// Hears which branches' work the merge took, and whether it left any out for a conflict.
    pub fn merged(&mut self, id: TrackId, taken: &[NodeId], has_conflicts: bool) {
        let is_joined = self.fork(id).is_some_and(|(fork, rules)| fork.is_joined(rules));
        let Track { fork: Some(fork), context, .. } = &mut self.state.tracks[id] else { return };
        let is_complete = is_joined && !has_conflicts;
        for branch in &mut fork.ended {
            branch.lane = None;
            branch.is_merged = !is_complete && (branch.is_merged || taken.contains(&branch.id));
        }
        (fork.stage, fork.is_in_conflict) = (Stage::Spent, is_joined && has_conflicts);
        // No edge may be taken on what an earlier merge met.
        context.forget(|key| key == CONFLICTS);
    }

    /// Names the fan-outs that went on without a branch, so that a success is not taken for a whole one.
    pub(super) fn partial_fan_outs(&self) -> Option<String> {
        let fan_outs = self.pipeline.all(Node::is_fan_out);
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
        // A join that is an outer fan-out's too would only end this branch.
        let takes_failure = |&join: &NodeIndex| {
            let join = &self.pipeline.nodes[join];
            (join.is_diamond() || join.is_fan_in())
                && node.retry_targets.is_empty()
                && !self.stops_at(id, &join.id)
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
        if has_work || !self.pipeline.nodes[failed].is_fan_in() {
            return failed;
        }
        let own = self.state.tracks[id].fork.as_ref().map(|fork| self.index(&fork.fan_out));
        let mut fan_outs = self.pipeline.all(Node::is_fan_out);
        own.or_else(|| fan_outs.find(|&it| join_of(self.pipeline, it) == Some(failed))).unwrap_or(failed)
    }
}
