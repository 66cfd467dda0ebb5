//! Drives an engine on a clock that jumps to whatever the run waits for.

use jiff::Timestamp;

use crate::engine::{Answer, Attempt, Engine, Inputs, Phase, Report, Selection, Status, TrackId};
use crate::lint;
use crate::pipeline::{Kind, Outcome, Pipeline, Sources};

/// A valid pipeline of `body`, a start and an exit. Nodes are agents unless they say otherwise.
#[track_caller]
pub fn pipeline(body: &str) -> Pipeline {
    with_child(body, "start -> exit")
}

/// The same, with another such pipeline in `child.dot`.
#[track_caller]
pub fn with_child(body: &str, child: &str) -> Pipeline {
    let [source, child] =
        [body, child].map(|body| format!("digraph {{ start [shape=Mdiamond] exit [shape=Msquare] {body} }}"));
    let files = Sources { files: [("child.dot".into(), child.into())].into(), ..Sources::default() };
    let loaded = lint::check("test.dot", source.as_bytes(), &files);
    assert!(!loaded.has_errors(), "{source}\n{:#?}", loaded.findings);
    loaded.pipeline.unwrap()
}

/// Reads `outcome`, or `crash`, then any of `/label`, `>suggested`, `$cost` and `key=value`.
pub fn report(script: &str) -> Report {
    let mut report = Report::default();
    for word in script.split(' ') {
        match (word.split_at(1), word.split_once('=')) {
            (("/", label), _) => report.verdict.preferred_label = label.into(),
            ((">", id), _) => report.verdict.suggested_next_ids.push(id.into()),
            (("$", cost), _) => report.cost_usd = cost.parse().unwrap(),
            (_, Some((key, value))) => report.updates.set(key, value),
            _ if word == "crash" => report = Report::broken("it crashed"),
            _ => report.verdict.outcome = Outcome::from_word(word),
        }
    }
    report
}

pub struct Driver<'p> {
    pub pipeline: &'p Pipeline,
    pub engine: Engine<'p>,
    pub attempts: Vec<Attempt>,
    pub now: Timestamp,
    pub jitter: f64,
}

impl<'p> Driver<'p> {
    pub fn new(pipeline: &'p Pipeline) -> Self {
        let state = Engine::first_state(pipeline, "the goal", &Inputs::new()).unwrap();
        let engine = Engine::new(pipeline, state, std::iter::empty()).unwrap();
        Self { pipeline, engine, attempts: Vec::new(), now: Timestamp::UNIX_EPOCH, jitter: 0.5 }
    }

    pub fn status(&self) -> Status {
        self.engine.state().status
    }

    /// Ends one attempt, unless a cap or a gate stops the run first. Of several, the oldest track's ends.
    pub fn step(&mut self, report_of: impl FnOnce(&str) -> Report) {
        self.step_of(|_| 0, report_of);
    }

    /// `pick` is given the number of attempts in flight, and says which of them ends.
    pub fn step_of(&mut self, pick: impl FnOnce(usize) -> usize, report_of: impl FnOnce(&str) -> Report) {
        if self.working().is_empty() {
            self.now = self.now.max(self.engine.wakes_at().unwrap_or(self.now));
        }
        self.engine.begin_ready(self.now);
        let working = self.working();
        if working.is_empty() {
            return self.stand_still();
        }
        let id = working[pick(working.len())];
        let (node, own) = (self.engine.node(id), self.engine.own_report(id));
        if let Some(merge) = self.engine.merge(id) {
            let taken = merge.branches.iter().filter(|branch| branch.has_succeeded()).map(|it| it.id.clone());
            self.engine.merged(id, &Vec::from_iter(taken), false);
        }
        let nests = matches!(node.kind, Kind::FanOut(_) | Kind::FanIn(_) | Kind::Manager(_));
        let report = if nests { own } else { report_of(&node.id) };
        self.attempts.push(self.engine.finish(id, report, self.now, self.jitter));
    }

    pub fn working(&self) -> Vec<TrackId> {
        let tracks = self.engine.state().tracks.iter();
        tracks.filter(|track| track.phase == Phase::Working).map(|track| track.id).collect()
    }

    fn stand_still(&mut self) {
        if self.status() == Status::Running
            && self.engine.wakes_at().is_none()
            && !self.engine.begin_in_place_of_waiting(self.now)
        {
            let (gate, _) = self.engine.state().asking().next().expect("it is stuck");
            self.engine.open_gate(gate, self.now);
            self.engine.wait();
        }
    }

    /// Runs until the run stops. `script` is like `a: fail, success; b: retry`: a node's last
    /// report repeats, and a node with none succeeds.
    pub fn play(&mut self, script: &str) -> &mut Self {
        let lines = script.split("; ").filter_map(|line| line.split_once(": "));
        let mut lines: Vec<(&str, Vec<&str>)> =
            lines.map(|(id, all)| (id, all.split(", ").collect())).collect();
        while self.status() == Status::Running || !self.working().is_empty() {
            self.step(|node| match lines.iter_mut().find(|(id, _)| *id == node) {
                Some((_, left)) if left.len() > 1 => report(left.remove(0)),
                Some((_, left)) => report(left[0]),
                None => Report::default(),
            });
        }
        self
    }

    pub fn resume(&mut self) -> &mut Self {
        self.engine.resume(self.now);
        self
    }

    pub fn answer(&mut self, selection: Selection, text: &str) -> &mut Self {
        let answer = Answer { selection, text: text.into(), by: "reviewer".into() };
        self.resume();
        self.attempts.extend(self.engine.answer(self.engine.state().current().id, answer, self.now));
        self
    }

    pub fn context(&self, key: &str) -> Option<String> {
        self.engine.state().main().context.text(key).map(Into::into)
    }

    pub fn reason(&self) -> &str {
        self.engine.state().reason.as_deref().unwrap_or_default()
    }

    /// The attempts after the start, a retried one with `~`, and then the status.
    pub fn story(&self) -> String {
        let told =
            |attempt: &Attempt| format!("{}{} ", attempt.node, if attempt.is_retried { "~" } else { "" });
        format!("{}({})", self.attempts.iter().skip(1).map(told).collect::<String>(), self.status())
    }
}

#[track_caller]
pub fn story(body: &str, script: &str) -> String {
    Driver::new(&pipeline(body)).play(script).story()
}
