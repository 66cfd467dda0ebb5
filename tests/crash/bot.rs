//! The server, and jobs of GitHub Actions, as doors to be killed.

use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::trial::{Door, Leg, PIPELINE, step};
use crate::git::Git;
use crate::scenario::{Forge, RunningJob, Setup, Team};

const LEASE: Duration = Duration::from_secs(4);
/// What may have become of the data folder by the time that the server is back.
const MISHAPS: [&str; 6] = [
    "true",
    "true",
    "true",
    "find . -mindepth 1 -delete",
    "find . -type f -exec truncate -s 0 {} +",
    "find . -path '*/objects/*' -type f -exec truncate -s -9 {} +",
];

pub struct Bot {
    job: Option<RunningJob>,
    pub team: Team,
    pub pull: u64,
    is_server: bool,
}

impl Bot {
    pub fn server() -> Self {
        let mut bot = Self::new(|setup| setup, true);
        bot.team.sweep_on_restart();
        bot
    }

    pub fn jobs() -> Self {
        Self::new(Setup::in_actions, false)
    }

    fn new(door: fn(Setup) -> Setup, is_server: bool) -> Self {
        let pipeline = format!("digraph {{ start [shape=Mdiamond] exit [shape=Msquare]\n{PIPELINE}\n}}");
        let setup = Team::on(Forge::GitHub)
            .with_file(".attractor/job.dot", &pipeline)
            .with_file("step.sh", &step("{scratch}".as_ref()))
            .with_config(&format!("lease: {}s", LEASE.as_secs()));
        let team = door(setup).start();
        let pull = team.alice().opens_pull_request("feature", &[("change", "text\n")]);
        Self { job: None, team, pull, is_server }
    }

    /// The run is at the end of the leg, has told its people so, and no worker has it.
    pub fn has_arrived(&self, leg: Leg) -> bool {
        let headline = if leg == Leg::ToTheGate { "is waiting for a review" } else { "`job` succeeded" };
        self.team.bot_comments(self.pull).iter().any(|comment| comment.contains(headline))
            && self.team.refs("refs/attractor/lease").is_empty()
    }

    fn in_data_folder(&self, script: &str) -> String {
        let output =
            Command::new("bash").args(["-c", script]).current_dir(self.team.data_folder()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Door for Bot {
    const LONGEST_DELAY: Duration = Duration::from_millis(1200);

    fn notes(&self) -> PathBuf {
        self.team.scratch().to_owned()
    }

    fn set_off(&mut self, leg: Leg) {
        let command = if leg == Leg::ToTheGate { "/attractor run" } else { "/attractor approve" };
        if self.is_server {
            self.team.alice().comments(self.pull, command);
        } else {
            self.job = Some(self.team.job_for_comment(self.pull, command).start());
        }
    }

    fn kill(&mut self, leg: Leg) -> bool {
        match self.job.take() {
            Some(job) => drop(job),
            None => self.team.kill_server(),
        }
        !self.has_arrived(leg)
    }

    fn recover(&mut self, leg: Leg, luck: &mut Rng) {
        if self.is_server {
            self.in_data_folder(luck.choice(MISHAPS).unwrap());
            self.team.restart_server_on_its_data();
        } else if !self.team.refs("refs/attractor/lease").is_empty() {
            thread::sleep(LEASE);
        }
        self.team.wait_until("the run arrives", || {
            if !self.is_server {
                self.team.job("schedule", json!({})).run().succeeds();
            }
            self.has_arrived(leg) || {
                thread::sleep(LEASE / 8);
                false
            }
        });
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.team.git(arguments)
    }

    fn result(&self) -> String {
        "feature".into()
    }

    fn leftovers(&self) -> Vec<String> {
        let mut left = self.team.refs("refs/attractor/lease");
        let runs = self.team.refs("refs/heads/attractor/run/");
        let statuses =
            self.team.bot_comments(self.pull).into_iter().filter(|text| text.contains("```mermaid"));
        let reviews = self.team.pull_requests().into_iter().skip(1).map(|pull| format!("{pull:?}"));
        left.extend(runs.into_iter().skip(1).chain(statuses.skip(1)).chain(reviews.skip(1)));
        if self.is_server {
            let mirror = self.team.data_folder().join("mirrors/alice/demo.git");
            self.team
                .wait_until("the mirror is sound", || Git::new(&mirror, "alice").attempt(&["fsck"]).is_ok());
            // A live server's locks come and go.
            let found =
                "find work mirrors/*/.aside -mindepth 1; find mirrors -name '*.lock' -not -name packs.lock";
            self.team.wait_until("the data folder is clear", || self.in_data_folder(found).is_empty());
        }
        left
    }
}
