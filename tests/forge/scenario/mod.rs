//! A small team, their repository and the bot, on either forge.
//!
//! ```ignore
//! let team = Team::on(Forge::GitHub).with_file(".attractor/fix.dot", PIPELINE).start();
//! let pr = team.alice().opens_pull_request("feature", &[("a.txt", "text\n")]);
//! team.alice().comments(pr, "/attractor run");
//! team.wait_for_comment(pr, "Succeeded");
//! ```
//!
//! In `alice/demo`, alice is the owner, bob and the bot can write, and eve can only read.
//!
//! A benchmark can use this too. It needs the modules `client`, `git`, `gitea`, `github` and `patience` beside it.

mod checks;
mod doctor;
mod host;
mod job;
mod observe;
mod person;
mod server;
mod setup;
mod threads;

use std::path::{Path, PathBuf};
use std::thread;

use tempfile::TempDir;

use self::host::Host;
pub use self::host::{Access, Forge};
pub use self::job::{Ended, Job, RunningJob};
pub use self::observe::Issue;
use self::person::Person;
#[allow(unused_imports, reason = "the benchmarks use it")]
pub use self::server::program;
use self::server::{Server, Settings};
pub use self::setup::Setup;
use crate::client::{Client, http};
use crate::git::SshKey;
use crate::github::{APP, GitHub, ROBOT};

pub const WEBHOOK_SECRET: &str = "test-webhook-secret";
pub const STATE_KEY: &str = "test-state-key-of-some-length";

pub struct Team {
    // Dropped in this order, so that the bot never sees its forge vanish.
    servers: Vec<Server>,
    settings: Settings,
    bot: &'static str,
    has_webhook: bool,
    signing_key: Option<SshKey>,
    /// The owner's view, through which the tests look on.
    observer: Client,
    host: Host,
    scratch: TempDir,
}

impl Team {
    pub fn on(forge: Forge) -> Setup {
        Setup::new(forge)
    }

    pub fn alice(&self) -> Person<'_> {
        Person::new(self, "alice")
    }

    pub fn bob(&self) -> Person<'_> {
        Person::new(self, "bob")
    }

    pub fn eve(&self) -> Person<'_> {
        Person::new(self, "eve")
    }

    /// Another App, which may write. As on GitHub, its account has no role, and cannot be given one.
    #[track_caller]
    pub fn robot(&self) -> Person<'_> {
        self.github();
        Person::new(self, ROBOT)
    }

    /// `bot`, or the App's account.
    pub fn bot_login(&self) -> &'static str {
        self.bot
    }

    /// The key of [`Setup::with_signing_key`].
    pub fn signing_key(&self) -> &SshKey {
        self.signing_key.as_ref().expect("the team has a signing key")
    }

    /// A folder outside the repository. In files and in the agent's command, `{scratch}` stands for it.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The secret that the bot must never show. For an App, it is the newest installation token.
    pub fn bot_token(&self) -> String {
        match self.bot {
            APP => self.github().installation_tokens().pop().expect("the App has asked for a token"),
            login => self.host.client(login).token().to_owned(),
        }
    }

    /// The switches that only the double has.
    #[track_caller]
    pub fn github(&self) -> &GitHub {
        self.host.github()
    }

    pub fn add_team(&self, organisation: &str, name: &str, members: &[&str]) {
        match &self.host {
            Host::GitHub(github) => github.add_team(organisation, name, members),
            Host::Gitea(gitea) => gitea.add_team(organisation, name, members),
        }
    }

    /// Refuses every push to the branches that match `pattern`, in which `*` stands for anything.
    pub fn protect_branch(&self, pattern: &str) {
        self.host.protect_branch(pattern);
    }

    /// Refuses unverified commits on the branches that match `pattern`. People's commits are unsigned too.
    pub fn require_signatures(&self, pattern: &str) {
        self.host.require_signatures(pattern);
    }

    /// What the first server says at `/metrics`.
    pub fn metrics(&self) -> String {
        let reply = http().get(format!("{}/metrics", self.server_url())).send().unwrap();
        reply.error_for_status().unwrap().text().unwrap()
    }

    pub fn server_url(&self) -> String {
        self.servers[0].url()
    }

    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn server_urls(&self) -> Vec<String> {
        self.servers.iter().map(Server::url).collect()
    }

    /// Of their processes.
    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn server_ids(&self) -> Vec<u32> {
        self.servers.iter().map(Server::id).collect()
    }

    /// What every server has logged, across restarts.
    pub fn server_log(&self) -> String {
        self.servers.iter().map(Server::log).collect()
    }

    /// Sends SIGTERM and waits for the exit. Webhooks are lost until [`Self::restart_server`].
    pub fn stop_server(&mut self) {
        assert!(self.servers[0].terminate(), "the server ignored SIGTERM");
    }

    pub fn stop_every_server(&mut self) {
        assert!(self.servers.iter_mut().all(Server::terminate), "a server ignored SIGTERM");
    }

    /// Sends SIGKILL, so that the server stores nothing and frees no lease.
    pub fn kill_server(&mut self) {
        self.servers[0].kill();
    }

    /// Servers that start from now on are told of the repository, and so look at it unprompted.
    pub fn sweep_on_restart(&mut self) {
        self.settings.sweeps = true;
    }

    /// Stops the server if it runs, and starts it on the same port with an empty data folder.
    pub fn restart_server(&mut self) {
        self.stop_server();
        std::fs::remove_dir_all(self.data_folder()).unwrap();
        self.restart_server_on_its_data();
    }

    /// Starts a server that has stopped or was killed, with whatever it left in its data folder.
    pub fn restart_server_on_its_data(&mut self) {
        self.servers[0].start_again(&self.settings);
    }

    /// The first server's.
    pub fn data_folder(&self) -> PathBuf {
        self.servers[0].data_folder()
    }

    /// Both servers then get every webhook.
    pub fn start_second_server(&mut self) {
        self.add_server();
    }

    fn add_server(&mut self) {
        let server = self.servers.push_mut(Server::start(&self.settings));
        if self.has_webhook {
            self.host.add_webhook(&format!("{}/webhook", server.url()), WEBHOOK_SECRET);
        }
    }

    fn expand(&self, text: &str) -> String {
        expand(text, self.scratch())
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        for server in &mut self.servers {
            server.terminate();
        }
        let log = self.server_log();
        if thread::panicking() {
            // Whichever assertion failed, the log is the first thing to read.
            eprintln!("--- server log ---\n{log}");
        } else {
            assert!(!log.contains("panicked"), "the server panicked:\n{log}");
        }
    }
}

fn expand(text: &str, scratch: &Path) -> String {
    text.replace("{scratch}", scratch.to_str().unwrap())
}
