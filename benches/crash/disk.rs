//! A server that lives on while its data folder's disk is full for a time.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::crash::bot::Bot;
use crate::crash::trial::{Door, Leg};

const FULL_FOR: Duration = Duration::from_secs(2);

pub struct FullDisk(Bot);

impl FullDisk {
    pub fn new() -> Self {
        let mut bot = Bot::server();
        bot.team.stop_server();
        let mut mount = Command::new("mount");
        let status =
            mount.args(["-t", "tmpfs", "-o", "size=8m", "tmpfs"]).arg(bot.team.data_folder()).status();
        assert!(status.unwrap().success(), "cannot mount a tmpfs: run this under `unshare -rm`");
        bot.team.restart_server_on_its_data();
        Self(bot)
    }
}

impl Door for FullDisk {
    const LONGEST_DELAY: Duration = Bot::LONGEST_DELAY;

    fn notes(&self) -> PathBuf {
        self.0.notes()
    }

    fn set_off(&mut self, leg: Leg) {
        self.0.set_off(leg);
    }

    fn kill(&mut self, leg: Leg) -> bool {
        let ballast = self.0.team.data_folder().join("ballast");
        io::copy(&mut io::repeat(0), &mut File::create(&ballast).unwrap()).unwrap_err();
        let is_on_its_way = !self.0.has_arrived(leg);
        thread::sleep(FULL_FOR);
        fs::remove_file(ballast).unwrap();
        is_on_its_way
    }

    /// The run may have gone on by itself. If it has stopped, it must have said why.
    fn recover(&mut self, leg: Leg, _: &mut Rng) {
        let Bot { team, pull, .. } = &self.0;
        let mut answered = None;
        team.wait_until("the run arrives", || {
            let status = team.bot_comments(*pull).into_iter().find(|text| text.contains("```mermaid"));
            if let Some(text) = status.as_ref().filter(|text| text.contains("/attractor resume"))
                && status != answered
            {
                assert!(text.contains("space"), "{text}");
                team.alice().comments(*pull, "/attractor resume");
                answered = status;
            }
            self.0.has_arrived(leg)
        });
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.0.git(arguments)
    }

    fn result(&self) -> String {
        self.0.result()
    }

    fn leftovers(&self) -> Vec<String> {
        self.0.leftovers()
    }
}

impl Drop for FullDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(self.0.team.data_folder()).status();
    }
}
