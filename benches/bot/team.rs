//! What every section needs of a team.

use std::thread;
use std::time::{Duration, Instant};

use crate::github::Logged;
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

    /// The seconds from the start of `cause` until the forge has answered a request of the bot's that `is_awaited`.
    pub fn seconds_until<T>(&self, cause: impl FnOnce() -> T, is_awaited: impl Fn(&Logged) -> bool) -> f64 {
        let began = Instant::now();
        cause();
        let is_it = |it: &Logged| it.during.start > began && it.login == self.bot_login() && is_awaited(it);
        let request = self.wait_for("the bot's request", || self.github().last_request(is_it));
        (request.during.end - began).as_secs_f64()
    }

    /// The seconds until the bot has replied to a command.
    pub fn seconds_to_reply(&self, thread: u64, command: &str) -> f64 {
        let is_reply = |it: &Logged| it.method == "POST" && it.path.ends_with("/comments");
        self.seconds_until(|| self.alice().comments(thread, command), is_reply)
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
