//! `attractor action`: one step of a job in GitHub Actions.

use std::path::PathBuf;
use std::time::Instant;

use super::arguments::{Action, ActionCommand, Format, Keys, Operator, Sandbox, Validate};
use super::outfit::{Site, given, model_keys};
use super::{Exit, output, stop_on_signal, validate};
use crate::actions::{self, Wish, runner};
use crate::bot::{self, Door, Job};
use crate::error::{Attempt, Error, Result};
use crate::exec::Secrets;
use crate::forge::Kind;
use crate::lint;
use crate::local::disk;
use crate::text::{Pattern, one_line, pattern};

pub fn action(arguments: Action) -> Exit {
    attend(arguments).unwrap_or_else(|error| fail(&error.in_full()))
}

/// The flags are the Action's inputs, and its user knows them only as those.
pub fn misused(misuse: &clap::Error) -> Exit {
    static FLAG: Pattern = Pattern::new(|| pattern(r"'--([a-z-]+) <\w+>'"));
    let text = misuse.to_string();
    let text = text.trim_start_matches("error: ").split("\n\nFor more").next().unwrap_or_default();
    fail(&one_line(&FLAG.replace_all(text, "the input `$1`"), 500))
}

fn fail(message: &str) -> Exit {
    runner::annotate("error", &Secrets::with_environment([]).remove_from(message));
    Exit::Usage
}

fn attend(arguments: Action) -> Result<Exit> {
    let validates = match arguments.command {
        ActionCommand::Auto => actions::is_for_validation(&runner::variable::<String>("GITHUB_EVENT_NAME")?),
        command => command == ActionCommand::Validate,
    };
    if validates {
        validate_workspace(given(arguments.pipeline.as_deref()).as_deref())
    } else {
        work(arguments)
    }
}

fn validate_workspace(pipeline: Option<&str>) -> Result<Exit> {
    // A required check must not pass for want of anything to look at.
    if disk::current_folder()?.read_dir().trying_to("read the workspace")?.next().is_none() {
        return Err(Error::new("the workspace is empty").hint("add `actions/checkout` before this step"));
    }
    let named = pipeline.map(|name| disk::find(Some(name))).transpose()?;
    let paths = named.map(|(path, _)| path).into_iter().collect();
    let found =
        validate::examine(&Validate { paths, format: Format::Github, strict: false, pedantic: false })?;
    output::result(lint::output::github(&found.diagnostics) + &found.verdict)?;
    let pipelines = found.pipelines.iter().map(|(_, loaded)| loaded);
    runner::add_to_summary(&bot::overview(&found.verdict, &found.diagnostics, pipelines))?;
    Ok(found.exit())
}

fn work(
    Action { command, pipeline, goal, inputs, time_limit, look_only, mut operator }: Action,
) -> Result<Exit> {
    let ends = Instant::now() + time_limit;
    let event = runner::event()?;
    let errands = event.errands(Wish { pipeline, goal, inputs }, command == ActionCommand::Run)?;
    if errands.is_empty() {
        return Ok(Exit::Success);
    }
    // On the stream that carries the runner's commands, so that no line can overtake them.
    let logs = tracing_subscriber::fmt().with_writer(std::io::stdout).with_ansi(false).with_target(false);
    logs.log_internal_errors(false).init();
    // The token has a default, so an App is what was meant.
    let credentials = operator.keys.credentials(missing)?;
    let credentials = credentials.ok_or_else(|| missing("token", "a token, such as `github.token`"))?;
    let data_folder = operator.data_folder(runner::variable::<PathBuf>("RUNNER_TEMP")?.join("attractor"))?;
    let state_key = given(operator.keys.state_key.as_deref());
    if look_only {
        operator.sandbox = Sandbox::Off;
    }
    bound_sandbox(&mut operator);
    let site = Site {
        door: Door::Job(Job::new(ends, state_key.is_some(), !look_only)),
        forge: Kind::Github,
        web_url: &runner::variable::<String>("GITHUB_SERVER_URL")?,
        api_url: Some(&runner::variable::<String>("GITHUB_API_URL")?),
        credentials,
        data_folder: &data_folder,
        state_key: state_key.as_deref(),
        webhook_secret: None,
    };
    tokio::runtime::Runtime::new().trying_to("start")?.block_on(async {
        let stop = stop_on_signal()?;
        let has_succeeded =
            actions::attend(operator.bot(site, stop.clone())?, event.run_id, errands, ends, stop).await?;
        Ok(if has_succeeded { Exit::Success } else { Exit::Failure })
    })
}

/// Whoever writes the settings also writes the workflow. So `env` may ask for any of the step's
/// variables, but for the runner's own and those that hold one of the bot's keys.
fn bound_sandbox(operator: &mut Operator) {
    let Keys { token, app_key, state_key, signing_key, .. } = &operator.keys;
    let keys = [token, app_key, state_key, signing_key];
    let keys = Secrets::new(keys.into_iter().flatten().cloned().chain(model_keys()));
    let is_harmless = |value: &[u8]| keys.found_in(value).is_ok_and(|found| found.is_empty());
    let harmless = std::env::vars_os().filter(|(_, value)| is_harmless(value.as_encoded_bytes()));
    let names = harmless.filter_map(|(name, _)| name.into_string().ok());
    operator.allow_env.extend(names.filter(|name| !name.starts_with("ATTRACTOR_")));
    operator.allow_env.retain(|name| !runner::is_own_variable(name));
    operator.hide.extend(runner::own_paths());
}

fn missing(input: &str, what: &str) -> Error {
    Error::new(format!("the Action needs {what}"))
        .hint(format!("set the input `{input}`, and check that the secret which it names exists"))
}
