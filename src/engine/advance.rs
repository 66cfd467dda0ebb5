//! Moves a run's state forward: steps begin, report and retry.

mod answer;
mod branches;
mod cross;
mod dataflow;
mod intervene;
mod join;
mod manager;
mod nesting;
mod onward;
mod rest;
mod retry;
mod simulate;
mod work;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
pub use join::Merge;
pub use nesting::News;

use super::caps::{self, Spent};
use super::joins::MOST_NESTING;
use super::nest::Stage;
use super::track::Tracks;
use super::{Attempt, Context, Inputs, MAIN, Phase, Report, State, Status, Track, TrackId};
use crate::error::{Error, Result};
use crate::pipeline::{Declared, Kind, Node, NodeIndex, Outcome, Pipeline};

const RESTART_COUNT: &str = "internal.loop_restart_count";
const RETRY_COUNT: &str = "internal.retry_count.";
/// A step states its own cost, and a sum that overflowed could not be stored.
const GREATEST_COST: f64 = 1e6;

/// The sum of one node's attempts.
#[derive(Clone, Default)]
struct Tally {
    visits: u32,
    latest: Option<Outcome>,
    usd: f64,
}

pub struct Engine<'p> {
    pipeline: &'p Pipeline,
    state: State,
    tallies: Vec<Tally>,
    declared: Declared<'p>,
    /// In a simulation, how far each node is from an exit. One that does not succeed is farther than any node.
    exit_distances: Option<Vec<Option<usize>>>,
    news: Vec<News>,
}

impl<'p> Engine<'p> {
    /// The state of a run that has yet to take its first step.
    pub fn first_state(pipeline: &Pipeline, goal: &str, inputs: &Inputs) -> Result<State> {
        let start = pipeline.starts().next().ok_or_else(|| Error::new("the pipeline has no start node"))?;
        let node = &pipeline.nodes[start].id;
        let mut context = Context::default();
        for (name, value) in &pipeline.variables {
            context.set(format!("graph.{name}"), value.as_str());
        }
        inputs.iter().for_each(|(name, value)| context.set(name, value.as_str()));
        context.set("graph.goal", goal);
        context.set(RESTART_COUNT, 0);
        Ok(State {
            status: Status::Running,
            reason: None,
            tracks: Tracks(vec![Track::new(MAIN, node, context)]),
            last_id: MAIN,
            focus: MAIN,
            spent: Spent::default(),
            lost_usd: BTreeMap::new(),
            met_cap: None,
            granted: Vec::new(),
            last_answer: None,
        })
    }

    /// Picks up `state`, which `history` led to.
    pub fn new<'h>(
        pipeline: &'p Pipeline,
        state: State,
        history: impl Iterator<Item = &'h Attempt>,
    ) -> Result<Self> {
        let fits =
            |track: &Track| pipeline.node(&track.node).and(pipeline.node(&track.last_worker)).is_some();
        if !state.is_sound() || !state.tracks.iter().all(fits) {
            return Err(Error::new("the run's checkpoint does not fit its pipeline").hint("start a new run"));
        }
        let tallies = vec![Tally::default(); pipeline.nodes.len()];
        let declared = Declared::of(pipeline.nodes.iter().flat_map(|node| &node.yields));
        let mut engine = Self { pipeline, state, tallies, declared, exit_distances: None, news: Vec::new() };
        history.for_each(|attempt| engine.count(attempt));
        for (node, usd) in engine.state.lost_usd.clone() {
            engine.count_money(&node, usd);
        }
        Ok(engine)
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn node(&self, track: TrackId) -> &'p Node {
        &self.pipeline.nodes[self.index(&self.state.tracks[track].node)]
    }

    /// `new` has checked every id in the state.
    fn index(&self, id: &str) -> NodeIndex {
        self.pipeline.index_of(id).unwrap_or_default()
    }

    /// Begins an attempt on every track that can take one now. Gates go straight to asking, and fan-outs and
    /// managers to their branches and children: their own steps begin when those have ended.
    pub fn begin_ready(&mut self, now: Timestamp) -> Vec<TrackId> {
        let mut begun = Vec::new();
        for id in self.state.tracks.ids() {
            let is_due = self.state.tracks[id].phase.due_at().is_some_and(|time| time <= now);
            if is_due && self.state.status == Status::Running {
                self.begin(id, now);
                begun.extend((self.state.tracks[id].phase == Phase::Working).then_some(id));
            }
        }
        self.regroup(now);
        begun
    }

    fn begin(&mut self, id: TrackId, now: Timestamp) {
        let (track, node) = (&self.state.tracks[id], self.node(id));
        if track.watch.is_some() || track.fork.as_ref().is_some_and(|fork| fork.stage == Stage::Over) {
            // It was counted when it began.
            self.state.tracks[id].phase = Phase::Working;
            return;
        }
        if let Some(met) = caps::first_met(self.pipeline.caps, &self.state, track, node, self.spent_on(node))
        {
            self.hold(id, met.reason(self.pipeline));
            self.state.met_cap = Some(met.cap);
            return;
        }
        self.state.spent.begin(node);
        let track = &mut self.state.tracks[id];
        track.context.set("current_node", node.own_id());
        track.context.set("internal.node_visit_count", track.visit);
        let may_nest = track.within().len() < MOST_NESTING;
        match &node.kind {
            Kind::Gate(_) => track.phase = Phase::Asking { deadline: None },
            Kind::FanOut(_) if may_nest => self.fan_out(id),
            Kind::Manager(manager) if may_nest => self.begin_child(id, manager, now),
            _ => track.phase = Phase::Working,
        }
    }

    /// Takes a step's report. `jitter`, from 0 to 1, spreads a retry's delay.
    pub fn finish(&mut self, id: TrackId, report: Report, now: Timestamp, jitter: f64) -> Attempt {
        if !self.is_wanted(id) {
            return self.discard(id, report, now);
        }
        let track = &mut self.state.tracks[id];
        track.watch = None;
        if let Some(fork) = track.fork.as_mut().filter(|fork| fork.stage == Stage::Over) {
            fork.stage = Stage::Concluded;
        }
        let attempt = self.weigh(id, report, now, jitter);
        self.after_step(id, &attempt, now);
        attempt
    }

    fn after_step(&mut self, id: TrackId, attempt: &Attempt, now: Timestamp) {
        self.show_to_managers(id, attempt, now);
        self.regroup(now);
    }

    fn stop(&mut self, status: Status, reason: String) {
        (self.state.status, self.state.reason) = (status, Some(reason));
    }

    fn record(&mut self, id: TrackId, report: &Report, is_retried: bool) -> Attempt {
        let track = &self.state.tracks[id];
        let attempt = Attempt {
            track: id,
            within: track.within().to_vec(),
            node: track.node.clone(),
            visit: track.visit,
            attempt: track.attempt,
            verdict: report.verdict.clone(),
            notes: report.notes.clone(),
            cost_usd: caps::rounded(report.cost_usd.clamp(0.0, GREATEST_COST)),
            tokens: report.tokens,
            harness: report.harness.clone(),
            is_retried,
            restarts_loop: false,
        };
        self.state.spent.usd = caps::rounded(self.state.spent.usd + attempt.cost_usd);
        self.count(&attempt);
        attempt
    }

    fn count(&mut self, attempt: &Attempt) {
        self.count_money(&attempt.node, attempt.cost_usd);
        let Some(index) = self.pipeline.index_of(&attempt.node) else { return };
        let tally = &mut self.tallies[index];
        tally.visits = tally.visits.max(attempt.visit);
        if !attempt.is_retried && attempt.verdict.outcome != Outcome::Skipped {
            tally.latest = Some(attempt.verdict.outcome.clone());
        }
    }

    fn count_money(&mut self, node: &str, usd: f64) {
        if let Some(index) = self.pipeline.index_of(node) {
            self.tallies[index].usd = caps::rounded(self.tallies[index].usd + usd);
        }
    }

    fn spent_on(&self, node: &Node) -> f64 {
        self.tallies[self.index(&node.id)].usd
    }
}

/// Zero for a time that has passed.
pub fn time_until(time: Timestamp, now: Timestamp) -> Duration {
    now.duration_until(time).try_into().unwrap_or_default()
}

fn later(now: Timestamp, wait: Duration) -> Timestamp {
    now.checked_add(wait).unwrap_or(Timestamp::MAX)
}
