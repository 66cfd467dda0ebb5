//! `attractor serve`.

use std::fs;
use std::io::Write;
use std::path::Path;

use tokio::net::TcpListener;

use super::arguments::{Keys, LogFormat, Serve};
use super::outfit::{Site, given, missing_flag};
use super::{Exit, stop_on_signal};
use crate::agent::Agents;
use crate::bot::Door;
use crate::error::{Attempt, Error, Result};
use crate::forge::Credentials;
use crate::local::disk;
use crate::pipeline::ModelSettings;
use crate::run::StateKey;
use crate::server::{self, Options};

pub fn serve(arguments: Serve) -> Result<Exit> {
    let operator = &arguments.operator;
    let credentials = credentials(&operator.keys)?;
    let webhook_secret = given(arguments.webhook_secret.as_deref());
    if webhook_secret.is_none() && arguments.repos.is_empty() && matches!(credentials, Credentials::Token(_))
    {
        return Err(missing("webhook-secret", "the secret that the forge signs its webhooks with").hint(
            "set ATTRACTOR_WEBHOOK_SECRET; or name each repository with `--repo`, to poll it instead",
        ));
    }
    let forge_url = arguments.forge.web_url(missing)?;

    let data_folder = operator.data_folder(disk::cache_folder().join("server"))?;
    start_logging(arguments.log_format);
    let state_key =
        given(operator.keys.state_key.as_deref()).map_or_else(|| kept_state_key(&data_folder), Ok)?;

    tokio::runtime::Runtime::new().trying_to("start")?.block_on(async {
        let site = Site {
            door: Door::Server,
            forge: arguments.forge.kind,
            web_url: &forge_url,
            api_url: None,
            credentials,
            data_folder: &data_folder,
            state_key: Some(&state_key),
            webhook_secret: webhook_secret.as_deref(),
        };
        let stop = stop_on_signal()?;
        let bot = operator.bot(site, stop.clone())?;
        let listener =
            (TcpListener::bind(&arguments.listen).await.trying_to(format!("listen on {}", arguments.listen)))
                .map_err(|error| error.hint("pass a free `--listen HOST:PORT`"))?;
        tracing::info!("listening on http://{}", listener.local_addr().trying_to("find the address")?);
        let options =
            Options { webhook_secret, repositories: arguments.repos, sweep_interval: arguments.sweep };
        introduce(&options, &Agents::of_bot(given(operator.agent_command.as_deref())));
        server::serve(listener, bot, options, stop).await?;
        Ok(Exit::Success)
    })
}

/// An idle server logs nothing, so it says at the start what it will do.
fn introduce(options: &Options, agents: &Agents) {
    let named = Vec::from_iter(options.repositories.iter().map(ToString::to_string));
    let named =
        if named.is_empty() { "each repository that it comes to know".into() } else { named.join(", ") };
    let webhooks =
        if options.webhook_secret.is_some() { "taking webhooks at /webhook" } else { "taking no webhooks" };
    tracing::info!("{webhooks}, and sweeping {named} every {:?}", options.sweep_interval);
    match agents.assign(&ModelSettings::default()) {
        Ok(assignment) => tracing::info!("agent: {}", assignment.agent),
        Err(why) => tracing::info!("only pipelines with no agent step can run here: {}", why.in_full()),
    }
}

fn start_logging(format: LogFormat) {
    let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).with_target(false);
    // Its complaint about a closed pipe would be printed to that pipe, and panic.
    let logs = logs.log_internal_errors(false);
    match format {
        LogFormat::Text => logs.init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
}

fn credentials(keys: &Keys) -> Result<Credentials> {
    match keys.credentials(missing)? {
        Some(Credentials::App { .. }) if given(keys.token.as_deref()).is_some() => {
            Err(Error::new("`serve` was given both a token and an App").hint("leave one of them out"))
        }
        Some(credentials) => Ok(credentials),
        None => Err(missing("token", "the access token of the bot's account, or `--app-id` and `--app-key`")),
    }
}

/// The key in the data folder, which is made if there is none.
fn kept_state_key(data_folder: &Path) -> Result<String> {
    let path = data_folder.join("state.key");
    if !path.exists() {
        let key = StateKey::generate()?;
        let keep = || {
            // Made aside and private, so that nobody reads half of it. If another server was first, its key stays.
            let mut file = tempfile::NamedTempFile::new_in(data_folder)?;
            writeln!(file, "{key}")?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)
                .map(drop)
                .or_else(|lost| if path.exists() { Ok(()) } else { Err(lost.error) })
        };
        keep().trying_to(format!("write {}", path.display()))?;
        tracing::warn!(
            "made the state key {}: keep a copy, since no run can be carried on without it",
            path.display()
        );
    }
    fs::read_to_string(&path).map(|key| key.trim().to_owned()).trying_to(format!("read {}", path.display()))
}

fn missing(flag: &str, what: &str) -> Error {
    missing_flag("serve", flag, what)
}
