//! The flags of the commands that set the bot up or check it: `doctor`, `serve` and `action`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::forge;

#[derive(Args)]
pub struct Doctor {
    /// Treat every warning as an error
    #[arg(long)]
    pub strict: bool,
    /// A repository in which to check the bot's permissions; repeat it, or use commas
    #[arg(long = "repo", env = "ATTRACTOR_REPO", value_name = "OWNER/NAME", value_delimiter = ',', value_parser = repository)]
    pub repos: Vec<forge::RepoName>,
    #[command(flatten)]
    pub forge: Forge,
    #[command(flatten)]
    pub keys: Keys,
    /// The command that stands in for every harness. It is not run
    #[arg(long, env = "ATTRACTOR_AGENT_COMMAND", value_name = "CMD", hide_env_values = true)]
    pub agent_command: Option<String>,
}

#[derive(Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, env = "ATTRACTOR_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:8080")]
    pub listen: String,
    #[command(flatten)]
    pub forge: Forge,
    /// The secret that the forge signs its webhooks with
    #[arg(long, env = "ATTRACTOR_WEBHOOK_SECRET", value_name = "SECRET", hide_env_values = true)]
    pub webhook_secret: Option<String>,
    /// A repository to sweep, so that it works with no webhook too; repeat it, or use commas
    #[arg(long = "repo", env = "ATTRACTOR_REPO", value_name = "OWNER/NAME", value_delimiter = ',', value_parser = repository)]
    pub repos: Vec<forge::RepoName>,
    /// How often to look for what no webhook has announced
    #[arg(long, env = "ATTRACTOR_SWEEP", value_name = "TIME", default_value = "30s", value_parser = interval)]
    pub sweep: std::time::Duration,
    /// How to write the log, on standard error
    #[arg(long, env = "ATTRACTOR_LOG_FORMAT", value_enum, default_value_t, ignore_case = true)]
    pub log_format: LogFormat,
    #[command(flatten)]
    pub operator: Operator,
}

#[derive(Args)]
pub struct Action {
    /// What to do; `auto` goes by the event
    #[arg(long, env = "ATTRACTOR_COMMAND", value_enum, default_value_t, ignore_case = true)]
    pub command: ActionCommand,
    /// The pipeline to start or validate
    #[arg(long, env = "ATTRACTOR_PIPELINE")]
    pub pipeline: Option<String>,
    /// What the run is for, in place of the graph's `goal`
    #[arg(long, env = "ATTRACTOR_GOAL", value_name = "TEXT", allow_hyphen_values = true)]
    pub goal: Option<String>,
    /// Values for the run: NAME=VALUE, one a line
    #[arg(long, env = "ATTRACTOR_INPUTS", value_name = "LINES", hide_env_values = true)]
    pub inputs: Option<String>,
    /// How long to work before handing over to a new job
    #[arg(long, env = "ATTRACTOR_TIME_LIMIT", value_name = "TIME", default_value = "330m", value_parser = time_limit)]
    pub time_limit: std::time::Duration,
    /// Run no step, and set the output `has-work` if one is owed
    #[arg(long)]
    pub look_only: bool,
    #[command(flatten)]
    pub operator: Operator,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum ActionCommand {
    #[default]
    Auto,
    Validate,
    Run,
}

// What the bot is given, by a server's operator or by a workflow.
#[derive(Args)]
pub struct Operator {
    /// Where to keep mirrors, worktrees and a made state key [default: ~/.cache/attractor/server, or in the job's temp folder]
    #[arg(long, env = "ATTRACTOR_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Whether steps run in a sandbox; without one they can do all that the server can
    #[arg(long, env = "ATTRACTOR_SANDBOX", value_enum, default_value_t, ignore_case = true)]
    pub sandbox: Sandbox,
    /// A variable that a repository's `env` may pass into the sandbox; repeat it, or use commas
    #[arg(long, env = "ATTRACTOR_ALLOW_ENV", value_name = "NAME", value_delimiter = ',')]
    pub allow_env: Vec<String>,
    /// A folder that a repository's `read_paths` may show in the sandbox; repeat it, or use commas
    #[arg(long, env = "ATTRACTOR_ALLOW_READ", value_name = "PATH", value_delimiter = ',')]
    pub allow_read: Vec<PathBuf>,
    /// A file or folder to keep out of the sandbox, though it lies in a toolchain; repeat it, or use commas
    #[arg(long, env = "ATTRACTOR_HIDE", value_name = "PATH", value_delimiter = ',')]
    pub hide: Vec<PathBuf>,
    /// The agent: a shell command that reads a prompt on standard input and prints its reply
    #[arg(long, env = "ATTRACTOR_AGENT_COMMAND", value_name = "CMD", hide_env_values = true)]
    pub agent_command: Option<String>,
    #[command(flatten)]
    pub keys: Keys,
}

#[derive(Args)]
pub struct Keys {
    /// The access token of the bot's own account
    #[arg(long, env = "ATTRACTOR_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The id of the GitHub App to act as, in place of a token
    #[arg(long, env = "ATTRACTOR_APP_ID", value_name = "ID")]
    pub app_id: Option<String>,
    /// The App's private key: its text, or the path of its file
    #[arg(
        long,
        env = "ATTRACTOR_APP_KEY",
        value_name = "KEY",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub app_key: Option<String>,
    /// The secret that seals and encrypts checkpoints [default for a server: one made and kept in the data folder]
    #[arg(
        long,
        env = "ATTRACTOR_STATE_KEY",
        value_name = "SECRET",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub state_key: Option<String>,
    /// An SSH key to sign commits with: its text, or the path of its file
    #[arg(
        long,
        env = "ATTRACTOR_SIGNING_KEY",
        value_name = "KEY",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub signing_key: Option<String>,
}

#[derive(Args)]
pub struct Forge {
    /// The kind of forge
    #[arg(
        long = "forge",
        value_name = "FORGE",
        env = "ATTRACTOR_FORGE",
        value_enum,
        default_value = "github",
        ignore_case = true
    )]
    pub kind: forge::Kind,
    /// The forge's web address [default for GitHub: https://github.com]
    #[arg(long = "forge-url", env = "ATTRACTOR_FORGE_URL", value_name = "URL")]
    pub url: Option<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Sandbox {
    #[default]
    On,
    Off,
}

fn repository(name: &str) -> Result<forge::RepoName, &'static str> {
    forge::RepoName::parse(name.trim()).ok_or("write OWNER/NAME")
}

fn interval(time: &str) -> Result<std::time::Duration, &'static str> {
    crate::pipeline::duration(time.trim())
        .filter(|time| time.as_secs() > 0)
        .ok_or("write a second or more, such as `30s` or `5m`")
}

/// A bare number would be seconds here, and minutes in the job's `timeout-minutes`.
fn time_limit(time: &str) -> Result<std::time::Duration, &'static str> {
    let has_unit = time.trim_end().ends_with(char::is_alphabetic);
    interval(time).ok().filter(|_| has_unit).ok_or("write a duration with its unit, such as `50m` or `5h`")
}
