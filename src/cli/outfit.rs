//! Setting the bot up, as `serve` and `action` do and as `doctor` checks.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::arguments::{Forge, Keys, Operator, Sandbox};
use crate::agent::{Agents, Providers};
use crate::bot::{Bot, Door, Outfit};
use crate::error::{Attempt, Error, Result};
use crate::exec::Secrets;
use crate::exec::sandbox::{self, Policy};
use crate::forge::{Account, Credentials, Kind};
use crate::git::SigningKey;
use crate::run::{Settings, StateKey};

pub const GITHUB: &str = "https://github.com";

/// Seals the runs that need no secret, so that every checkpoint has one form.
const OPEN_KEY: &str = "attractor: no state key was given";

/// What each door finds out in its own way.
pub struct Site<'a> {
    pub door: Door,
    pub forge: Kind,
    pub web_url: &'a str,
    pub api_url: Option<&'a str>,
    pub credentials: Credentials,
    pub data_folder: &'a Path,
    pub state_key: Option<&'a str>,
    pub webhook_secret: Option<&'a str>,
}

/// Words the lack of a setting, from its name and its meaning.
pub type Missing = fn(&str, &str) -> Error;

/// The lack of a flag, or of the variable that stands for it.
pub fn missing_flag(command: &str, flag: &str, what: &str) -> Error {
    let variable = flag.to_uppercase().replace('-', "_");
    Error::new(format!("`{command}` needs {what}"))
        .hint(format!("set ATTRACTOR_{variable}, or pass `--{flag}`"))
}

impl Forge {
    pub(super) fn web_url(&self, missing: Missing) -> Result<String> {
        let usual = (self.kind == Kind::Github).then(|| GITHUB.to_owned());
        given(self.url.as_deref()).or(usual).ok_or_else(|| missing("forge-url", "the forge's web address"))
    }
}

impl Keys {
    /// The App, if any of it is given, or else the token.
    pub(super) fn credentials(&self, missing: Missing) -> Result<Option<Credentials>> {
        match (given(self.app_id.as_deref()), private_key(self.app_key.as_deref(), "app-key")?) {
            (Some(id), Some(key)) => Ok(Some(Credentials::App { id, key })),
            (Some(_), None) => Err(missing("app-key", "the App's private key")),
            (None, Some(_)) => Err(missing("app-id", "the App's id")),
            (None, None) => Ok(given(self.token.as_deref()).map(Credentials::Token)),
        }
    }

    pub(super) fn signing_key(&self) -> Result<Option<String>> {
        private_key(self.signing_key.as_deref(), "signing-key")
    }
}

impl Operator {
    pub(super) fn data_folder(&self, usual: PathBuf) -> Result<PathBuf> {
        let folder = self.data_dir.clone().unwrap_or(usual);
        (fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()))
            .trying_to(format!("create {}", folder.display()))
            .map_err(|error| error.hint("pass another `--data-dir`"))
    }

    /// It needs a runtime, and sends nothing.
    pub(super) fn bot(&self, site: Site<'_>, stop: CancellationToken) -> Result<Bot> {
        let signing_key = self.keys.signing_key()?;
        let (Credentials::Token(credential) | Credentials::App { key: credential, .. }) = &site.credentials;
        let keys = [Some(&**credential), site.state_key, site.webhook_secret, signing_key.as_deref()];
        let keys: Vec<_> = keys.into_iter().flatten().map(str::to_owned).collect();
        let settings = Settings {
            agents: Agents::of_bot(given(self.agent_command.as_deref())),
            handlers: Default::default(),
            work_folder: site.data_folder.join("work"),
            sandbox: (self.sandbox == Sandbox::On)
                .then(|| self.sandbox(site.data_folder, &keys))
                .transpose()?,
            secrets: Secrets::with_environment(keys),
            listener: None,
            stop,
        };
        Ok(Bot::new(Outfit {
            state_key: StateKey::new(site.state_key.unwrap_or(OPEN_KEY))?,
            signing_key: signing_key.as_deref().map(SigningKey::new).transpose()?,
            account: Account::connect(site.forge, site.web_url, site.api_url, site.credentials)?,
            door: site.door,
            mirrors: site.data_folder.join("mirrors"),
            settings,
        }))
    }

    fn sandbox(&self, data_folder: &Path, keys: &[String]) -> Result<Arc<sandbox::Sandbox>> {
        let bubblewrap = sandbox::probe()?;
        if !bubblewrap.hides_abstract_sockets {
            tracing::warn!(
                "steps can reach this machine's abstract Unix sockets: hiding them needs Linux 6.12, with Landlock"
            );
        }
        let key_files =
            [&self.keys.app_key, &self.keys.signing_key].into_iter().filter_map(|key| given(key.as_deref()));
        let policy = Policy {
            variables: self.allow_env.clone(),
            readable: self.allow_read.clone(),
            hidden: key_files
                .map(PathBuf::from)
                .chain([data_folder.into()])
                .chain(self.hide.clone())
                .collect(),
            keys: Secrets::new(model_keys().chain(keys.iter().cloned())),
            caches: data_folder.join("caches"),
        };
        let sandbox = sandbox::Sandbox::new(bubblewrap, policy)?;
        check_agent_command(self.agent_command.as_deref().unwrap_or_default(), &sandbox)?;
        Ok(Arc::new(sandbox))
    }
}

/// Refuses a program, or the script that it is given, which every agent step would fail to find.
fn check_agent_command(command: &str, sandbox: &sandbox::Sandbox) -> Result<()> {
    for (position, word) in shlex::Shlex::new(command).take(2).enumerate() {
        let (path, is_program) = (Path::new(&word), position == 0);
        let is_outside = path.is_absolute() && (is_program || path.is_file()) && !sandbox.can_show(path);
        // The sandbox has another home.
        let in_home = word.strip_prefix("~/").or(word.strip_prefix("$HOME/")).zip(std::env::home_dir());
        if is_outside || in_home.is_some_and(|(rest, home)| home.join(rest).is_file()) {
            return Err(Error::new(format!("`--agent-command` names {word}, which is not in the sandbox"))
                .hint(
                    "put it in a folder on PATH other than the home itself, and give its name or full path",
                ));
        }
        if path.is_relative() && word.contains('/') && path.is_file() {
            tracing::warn!(
                "`--agent-command` will run the {word} of each run's worktree; for this one, put its folder on PATH"
            );
        }
    }
    Ok(())
}

pub fn model_keys() -> impl Iterator<Item = String> {
    Providers::VARIABLES.iter().filter(|name| !name.ends_with("_URL")).flat_map(std::env::var)
}

/// Trimmed, since a value read from a file often ends in a newline.
pub fn given(value: Option<&str>) -> Option<String> {
    value.map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned)
}

/// A key is given as its text, in which `\n` may stand for a line's end, or as the path of its file.
fn private_key(value: Option<&str>, flag: &str) -> Result<Option<String>> {
    let read = |value: String| {
        if value.contains("-----BEGIN") {
            return Ok(value.replace("\\n", "\n").replace("\r\n", "\n"));
        }
        // The value is not shown, as it may be a key that has lost its first line.
        let bytes = fs::read(value).trying_to(format!("read the file that `--{flag}` names"));
        crate::text::decode(&bytes.map_err(|error| error.hint("give the key's path, or its whole text"))?)
            .trying_to(format!("read the key in `--{flag}`"))
    };
    given(value).map(read).transpose()
}
