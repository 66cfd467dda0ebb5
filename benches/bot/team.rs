//! What every section needs of a team.

use std::thread;
use std::time::Duration;

use crate::scenario::{Forge, Setup, Team};

/// A gate `review`, and a commit if it is approved.
pub const ENDING: &str = r#"review [shape=hexagon]; save [type=commit]
    review -> save [label="[A] Approve"]; review -> exit [label="[X] Reject"]; save -> exit"#;

#[derive(Clone, Copy)]
pub enum Account {
    Token,
    App,
}

/// A repository with one pipeline, made of these statements, a start and an exit.
pub fn with_pipeline(account: Account, body: &str) -> Setup {
    let pipeline = format!(
        "digraph {{ start [shape=Mdiamond]; exit [shape=Msquare]; node [shape=parallelogram]\n{body}\n}}"
    );
    let setup = Team::on(Forge::GitHub).with_file(".attractor/bench.dot", &pipeline);
    match account {
        Account::Token => setup,
        Account::App => setup.as_app(),
    }
}

/// Statements that lead from the start through `steps` commands to the node `end`.
pub fn chain(script: &str, steps: usize, end: &str) -> String {
    let nodes: String = (1..=steps).map(|step| format!("s{step} [command=\"{script}\"]\n")).collect();
    let path: String = (1..=steps).map(|step| format!("s{step} -> ")).collect();
    format!("{nodes}start -> {path}{end}\n")
}

impl Setup {
    /// The server's timer then adds nothing to what a command causes.
    pub fn without_sweeps(self) -> Self {
        self.with_env("ATTRACTOR_SWEEP", "1h")
    }
}

impl Team {
    pub fn runs_working(&self) -> usize {
        let metrics = self.metrics();
        let gauge = metrics.lines().find_map(|line| line.strip_prefix("attractor_runs_working "));
        gauge.and_then(|runs| runs.parse().ok()).expect("the server to count its runs")
    }

    /// Until no run is working, and the bot has asked the forge nothing for `pause`.
    pub fn wait_for_silence(&self, pause: Duration) {
        self.wait_until("the bot is silent", || {
            let (working, before) = (self.runs_working(), self.traffic().len());
            thread::sleep(pause);
            working == 0 && self.traffic().len() == before
        });
    }
}
