//! What a scenario starts from.

use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use super::server::Settings;
use super::{Access, Forge, Host, STATE_KEY, Team, WEBHOOK_SECRET, expand};
use crate::client::{OWNER, REPO};
use crate::git::SshKey;
use crate::github::{ACTIONS, APP};

#[must_use]
pub struct Setup {
    forge: Forge,
    public: bool,
    more_repositories: usize,
    bot: &'static str,
    polls: bool,
    is_sandboxed: bool,
    signing_key: Option<SshKey>,
    files: Vec<(String, String)>,
    agent: Option<String>,
    variables: Vec<(String, String)>,
}

impl Setup {
    pub(super) fn new(forge: Forge) -> Self {
        let files = vec![("README.md".to_owned(), "# Demo\n".to_owned())];
        Self {
            forge,
            public: false,
            more_repositories: 0,
            bot: "bot",
            polls: false,
            is_sandboxed: false,
            signing_key: None,
            files,
            agent: None,
            variables: Vec::new(),
        }
    }

    /// Adds a file to the first commit on `main`.
    pub fn with_file(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.to_owned(), text.to_owned()));
        self
    }

    pub fn with_config(self, yaml: &str) -> Self {
        self.with_file(".attractor/config.yml", yaml)
    }

    /// The bot is a GitHub App, `attractor[bot]`, which is also installed on two idle repositories of `acme`.
    #[expect(clippy::wrong_self_convention, reason = "it reads as a sentence, and converts nothing")]
    pub fn as_app(mut self) -> Self {
        self.bot = APP;
        self
    }

    /// For an App: `acme` has this many more.
    pub fn with_more_repositories(mut self, count: usize) -> Self {
        self.more_repositories = count;
        self
    }

    /// The bot has alice's token.
    pub fn with_owners_token(mut self) -> Self {
        self.bot = OWNER;
        self
    }

    /// There is no server. The bot is `github-actions[bot]`, in the jobs that the story runs.
    pub fn in_actions(mut self) -> Self {
        self.bot = ACTIONS;
        self
    }

    /// There is no webhook and no secret for one. The server sweeps the repository every second.
    pub fn polling(mut self) -> Self {
        self.polls = true;
        self
    }

    /// Gives the server a fresh key, which the forge knows as the account `bot`'s. An App cannot own one.
    pub fn with_signing_key(mut self) -> Self {
        self.signing_key = Some(SshKey::generate());
        self
    }

    /// Replaces the agent with a shell command: the prompt is its input, and its output the reply.
    pub fn with_agent(mut self, command: &str) -> Self {
        self.agent = Some(command.to_owned());
        self
    }

    /// Sets a variable for the server, such as any of its `ATTRACTOR_*` settings.
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Steps run in the sandbox, as they do by default. It needs bubblewrap, and they cannot see `{scratch}`.
    pub fn sandboxed(mut self) -> Self {
        self.is_sandboxed = true;
        self
    }

    pub fn public(mut self) -> Self {
        self.public = true;
        self
    }

    /// The repository is complete before the server starts, so that the bot hears of none of this.
    pub fn start(self) -> Team {
        let (host, scratch) = (Host::start(self.forge, self.more_repositories), TempDir::new().unwrap());
        let settings = self.settings(&host, &scratch);
        let mut team = Team {
            servers: Vec::new(),
            settings,
            bot: self.bot,
            has_webhook: !self.polls,
            signing_key: self.signing_key,
            observer: host.client(OWNER),
            host,
            scratch,
        };

        let alice = team.alice();
        alice.pushes("main", &self.files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>());
        alice.grants("bob", Access::Write);
        alice.grants("eve", Access::Read);
        if ![ACTIONS, APP, OWNER].contains(&self.bot) {
            alice.grants(self.bot, self.forge.access_for_bot());
        }
        if let Some(key) = &team.signing_key {
            team.host.add_signing_key("bot", key);
        }
        if self.public {
            team.observer.send(Method::PATCH, REPO, &json!({ "private": false }));
        }

        if self.bot != ACTIONS {
            team.add_server();
        }
        team
    }

    fn settings(&self, host: &Host, scratch: &TempDir) -> Settings {
        let mut args = ["--forge", self.forge.name(), "--forge-url", host.url()].map(str::to_owned).to_vec();
        if !self.is_sandboxed {
            args.push("--sandbox=off".to_owned());
        }
        let agent = self.agent.as_ref().map(|agent| expand(agent, scratch.path()));
        let mut variables = Vec::new();
        let mut set =
            |name: &str, value: &str| variables.push((format!("ATTRACTOR_{name}"), value.to_owned()));
        set("STATE_KEY", STATE_KEY);
        if self.bot == APP {
            let app = host.github().install_app();
            set("APP_ID", &app.id);
            set("APP_KEY", &app.pem);
        } else {
            set("TOKEN", host.client(self.bot).token());
        }
        if self.polls {
            set("SWEEP", "1s");
        } else {
            set("WEBHOOK_SECRET", WEBHOOK_SECRET);
        }
        if let Some(key) = &self.signing_key {
            set("SIGNING_KEY", key.path().to_str().unwrap());
        }
        variables.extend_from_slice(&self.variables);
        Settings { args, agent, sweeps: self.polls, variables }
    }
}
