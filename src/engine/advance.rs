//! Moves a run's state forward: steps begin, report and retry.

mod answer;
mod cross;
mod dataflow;
mod intervene;
mod manager;
mod nesting;
mod onward;
mod parallel;
mod rest;
mod work;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
pub use nesting::News;
pub use parallel::Merge;

use super::caps::{self, Spent, Tokens};
use super::joins::MOST_NESTING;
use super::nest::Stage;
use super::paths::{decided_edges, distances_to};
use super::state::Verdict;
use super::track::Tracks;
use super::{Attempt, Context, Inputs, MAIN, Phase, State, Status, Track, TrackId};
use crate::error::{Error, Result};
use crate::pipeline::{Ending, Kind, Node, NodeIndex, Outcome, Pipeline};
use crate::text::quoted;

const RESTART_COUNT: &str = "internal.loop_restart_count";
const RETRY_COUNT: &str = "internal.retry_count.";
/// A step states its own cost, and a sum that overflowed could not be stored.
const GREATEST_COST: f64 = 1e6;
/// For passing trouble, unless the node says otherwise.
const LEAST_RETRIES: u32 = 2;

/// What a step says when it ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub verdict: Verdict,
    pub updates: Context,
    pub notes: String,
    pub cost_usd: f64,
    pub tokens: Tokens,
    pub harness: Option<String>,
    /// It crashed, ran out of time or gave no verdict, as opposed to reporting a failure.
    pub broke: bool,
    pub trouble: Option<Trouble>,
    pub changed_files: bool,
}

/// A breakdown that says nothing of the work, and so is not handled as a failure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// It is retried, even where the node does not ask for that.
    Passing,
    /// It left undone what it was asked for. It is asked once more.
    Unfinished,
    /// It would only happen again, so it is not retried.
    Lasting,
    /// It holds the run: no edge of the pipeline can replace a key or pay a bill.
    NeedsPerson,
    /// It holds the run at the cap that stopped it.
    OverBudget,
}

impl Report {
    pub fn success(notes: impl Into<String>) -> Self {
        Self { notes: notes.into(), ..Self::default() }
    }

    pub fn broken(why: impl Into<String>) -> Self {
        let verdict = Verdict { outcome: Outcome::Fail, ..Verdict::default() };
        Self { verdict, notes: why.into(), broke: true, ..Self::default() }
    }
}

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
        pipeline
            .variables
            .iter()
            .for_each(|(name, value)| context.set(format!("graph.{name}"), value.as_str()));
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
        let mut engine = Self { pipeline, state, tallies, exit_distances: None, news: Vec::new() };
        history.for_each(|attempt| engine.count(attempt));
        for (node, usd) in engine.state.lost_usd.clone() {
            engine.count_money(&node, usd);
        }
        Ok(engine)
    }

    /// From now on, head for an exit wherever routing is stuck or a node is visited again.
    pub fn simulate(&mut self) {
        let (pipeline, far) = (self.pipeline, self.pipeline.nodes.len());
        let good = pipeline.all(|node| node.is_exit() && node.ending == Ending::Success);
        let both =
            distances_to(pipeline, good).into_iter().zip(distances_to(pipeline, pipeline.all(Node::is_exit)));
        self.exit_distances = Some(both.map(|(to_good, to_any)| to_good.or(Some(far + to_any?))).collect());
    }

    fn is_simulated(&self) -> bool {
        self.exit_distances.is_some()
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
            let phase = self.state.tracks[id].phase;
            let is_due =
                matches!(phase, Phase::Ready { not_before } if not_before.is_none_or(|time| time <= now));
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
        let node_usd = self.tallies[self.index(&node.id)].usd;
        if let Some(met) = caps::first_met(self.pipeline.caps, &self.state, track, node, node_usd) {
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

    /// When the next track that is biding its time becomes ready.
    pub fn wakes_at(&self) -> Option<Timestamp> {
        let times = self.state.tracks.iter().filter_map(|track| match track.phase {
            Phase::Ready { not_before } => Some(not_before.unwrap_or(Timestamp::MIN)),
            _ => None,
        });
        times.min().filter(|_| self.state.status == Status::Running)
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

    /// Retries the step, holds the run, or leaves the node.
    fn weigh(&mut self, id: TrackId, mut report: Report, now: Timestamp, jitter: f64) -> Attempt {
        self.demand_work(id, &mut report);
        let (node, track) = (self.node(id), &self.state.tracks[id]);
        if node.is_diamond() {
            report.verdict = track.last_verdict.clone();
            return self.conclude(id, report, None, now);
        }
        if matches!(report.trouble, Some(Trouble::NeedsPerson | Trouble::OverBudget)) {
            return self.hold_for(id, &report);
        }
        let usual_retries = self
            .pipeline
            .child_of(node)
            .map_or(self.pipeline.default_max_retries, |it| it.default_max_retries);
        let is_routed = |outcome| decided_edges(self.pipeline, node).any(|edge| edge.names(outcome));
        let retries = match report.verdict.outcome.clone() {
            _ if report.trouble == Some(Trouble::Lasting) => None,
            _ if report.trouble == Some(Trouble::Unfinished) => Some(1),
            _ if report.trouble == Some(Trouble::Passing) => {
                Some(node.max_retries.unwrap_or(usual_retries.max(LEAST_RETRIES)))
            }
            Outcome::Custom(_) | Outcome::Retry if is_routed(&report.verdict.outcome) => None,
            Outcome::Retry => Some(node.max_retries.unwrap_or(usual_retries)),
            Outcome::Custom(word) => {
                report.notes = format!("no edge names its outcome {}", quoted(&word));
                report.verdict.outcome = Outcome::Fail;
                node.max_retries
            }
            Outcome::Fail => node.max_retries,
            Outcome::Success | Outcome::PartialSuccess | Outcome::Skipped => None,
        };
        match retries {
            Some(retries) if track.attempt <= retries => return self.retry(id, report, now, jitter),
            Some(_) if report.verdict.outcome == Outcome::Retry => {
                report.verdict.outcome =
                    if node.allows_partial { Outcome::PartialSuccess } else { Outcome::Fail };
                report.notes =
                    format!("it has no retries left. {}", report.notes).trim_end_matches([' ', '.']).into();
            }
            _ => {}
        }
        if node.agent().is_some() {
            self.state.tracks[id].feedback = None;
        }
        self.conclude(id, report, None, now)
    }

    fn retry(&mut self, id: TrackId, report: Report, now: Timestamp, jitter: f64) -> Attempt {
        let attempt = self.record(id, &report, true);
        let track = &mut self.state.tracks[id];
        track.context.update(report.updates);
        track.context.set(format!("{RETRY_COUNT}{}", track.node), track.attempt);
        track.phase = Phase::Ready { not_before: Some(later(now, backoff(track.attempt, jitter))) };
        track.attempt += 1;
        attempt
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
        let Some(index) = self.pipeline.index_of(&attempt.node) else { return };
        let tally = &mut self.tallies[index];
        tally.visits = tally.visits.max(attempt.visit);
        tally.usd = caps::rounded(tally.usd + attempt.cost_usd);
        if !attempt.is_retried && attempt.verdict.outcome != Outcome::Skipped {
            tally.latest = Some(attempt.verdict.outcome.clone());
        }
    }
}

/// 200 ms, doubling up to a minute, then spread by half either way.
fn backoff(attempt: u32, jitter: f64) -> Duration {
    let doubled = Duration::from_millis(200).saturating_mul(2_u32.saturating_pow(attempt - 1));
    doubled.min(Duration::from_mins(1)).mul_f64(0.5 + jitter)
}

/// Zero for a time that has passed.
pub fn time_until(time: Timestamp, now: Timestamp) -> Duration {
    now.duration_until(time).try_into().unwrap_or_default()
}

fn later(now: Timestamp, wait: Duration) -> Timestamp {
    now.checked_add(wait).unwrap_or(Timestamp::MAX)
}
