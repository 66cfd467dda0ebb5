//! What stays the same through one history: the pipeline, the settings, and how badly things go.

use std::sync::LazyLock;
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;

use crate::bot::subject::Subject;
use crate::config::Config;
use crate::git::testing::Checkout;
use crate::lint::Valid;
use crate::pipeline::{Sources, load};
use crate::run::{Manifest, Origin, Run, RunId};

pub const PATH: &str = "fix.dot";
/// The subject of the runs that the schedule starts.
pub static SCHEDULED: LazyLock<Subject> = LazyLock::new(|| Subject::pipeline(PATH));

#[derive(Clone, Copy, Debug)]
pub enum Graph {
    NoGate,
    Gate,
    TwoApprovals,
    TwoGates,
}

/// A run of each graph at its first checkpoint, made once in a real repository.
static FIRST_CHECKPOINTS: LazyLock<[Run; 4]> = LazyLock::new(|| {
    let checkout = Checkout::new("");
    checkout.sh("save first");
    let gate = |attributes: &str, then: &str| {
        format!(
            "gate [shape=hexagon {attributes}] write -> gate; gate -> write [label=Revise]
             gate -> exit [label=Reject]; gate -> polish [label=Approve]; polish -> {then} exit"
        )
    };
    let twice = "again [shape=hexagon timeout=\"2h\"] ".to_owned() + &gate("", "again ->");
    ["write -> polish -> exit".into(), gate("", ""), gate("human.approvals=2", ""), twice].map(|rest| {
        let graph = format!(
            "digraph {{ start [shape=Mdiamond] exit [shape=Msquare] write [command=w] polish [command=p]
             start -> write; {rest} }}"
        );
        let manifest = Manifest {
            run: RunId::of(&["new"]),
            pipeline: "fix".into(),
            pipeline_commit: None,
            base: checkout.id("main"),
            goal: String::new(),
            inputs: Default::default(),
            simulated: false,
            started_at: Timestamp::UNIX_EPOCH,
            origin: Origin::Terminal { auto_approve: false, apply_to: None, setup: None },
        };
        let valid = Valid::new(load(PATH, graph.as_bytes(), &Sources::default())).unwrap();
        Run::create(&checkout.repo, manifest, valid).unwrap()
    })
});

#[derive(Clone, Debug)]
pub struct Setting {
    pub graph: Graph,
    pub config: Config,
    pub has_schedule: bool,
    pub refuses_run_branches: bool,
    /// Whether requests fail, replies and events are lost, and servers stall and crash.
    pub is_rough: bool,
    /// Whether steps fail, or change nothing.
    pub has_moody_steps: bool,
}

impl Setting {
    pub fn calm(graph: Graph) -> Self {
        Self {
            graph,
            config: Config::default(),
            has_schedule: false,
            refuses_run_branches: false,
            is_rough: false,
            has_moody_steps: false,
        }
    }

    pub fn random(rng: &mut Rng) -> Self {
        let graphs = [Graph::NoGate, Graph::Gate, Graph::Gate, Graph::TwoApprovals, Graph::TwoGates];
        let (graph, usual) = (rng.choice(graphs).unwrap(), Config::default());
        let mut one_in = |times| rng.u32(..times) == 0;
        let config = Config {
            review_pr: !one_in(3),
            runs_at_once: if one_in(3) { 1 } else { usual.runs_at_once },
            runs_per_day: if one_in(5) { 2 } else { usual.runs_per_day },
            keep: if one_in(5) { Duration::from_secs(10) } else { usual.keep },
            ..usual
        };
        Self {
            graph,
            config,
            has_schedule: one_in(4),
            refuses_run_branches: one_in(8),
            is_rough: !one_in(4),
            has_moody_steps: one_in(2),
        }
    }

    pub fn first_checkpoint(&self) -> Run {
        FIRST_CHECKPOINTS[self.graph as usize].clone()
    }
}
