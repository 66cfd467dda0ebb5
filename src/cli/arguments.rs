//! The commands and their flags. The comments here are the text of `--help` and of `docs/commands.md`.

mod bot;
#[cfg(test)]
mod reference;

use std::path::PathBuf;

pub use bot::{Action, ActionCommand, Doctor, Forge, Keys, LogFormat, Operator, Sandbox, Serve};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::pipeline::variables;
use crate::text::{Pattern, pattern};

/// Runs the pipelines of agent steps, commands and human gates that a repository keeps as .dot files.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// Less the hidden commands, which completion scripts would offer.
    pub fn as_shown() -> clap::Command {
        let all = Self::command();
        let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        clap::Command::new("attractor").version(env!("CARGO_PKG_VERSION")).subcommands(shown)
    }
}

const EXIT_CODES: &str = "Exit codes: 0 succeeded or valid; 1 failed, cancelled or invalid; 2 wrong usage or set-up; 3 waiting or held.";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check pipelines without running them
    Validate(Validate),
    /// Run a pipeline from HEAD, in a worktree of its own
    Run(Run),
    /// Carry on a waiting, held, failed or interrupted run
    Resume(Resume),
    /// End a run, even one that another process is running
    Cancel(Cancel),
    /// Take a run's files and state back to before a node's last visit
    Rewind(Rewind),
    /// Show one run, or list them all
    Status(Status),
    /// List the repository's pipelines and recent runs
    List(List),
    /// Show what a run's steps printed
    Logs(Logs),
    /// Show a run's changes as a patch
    Diff(Diff),
    /// Draw a pipeline, or a run's progress through one
    Graph(Graph),
    /// Print a topology and its cards as one pipeline that other runners accept
    Export(Export),
    /// Remove finished runs older than `keep`, and what killed runs left behind
    Gc,
    /// Add a first pipeline, the settings and the workflows; or bring the workflows' triggers up to date
    Init(Init),
    /// Check this machine and this repository, and say how to fix what is wrong
    Doctor(Doctor),
    /// Print a shell's completion script
    Completions {
        /// The shell to write it for
        #[arg(value_enum, ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Run pipelines from pull requests, on a forge's webhooks
    Serve(Box<Serve>),
    /// Do what an event of GitHub Actions leaves owing, as a step of its job
    Action(Box<Action>),
    /// Run a command inside a sandbox that has no network, with these loopback ports led out
    #[command(hide = true)]
    Relay {
        #[arg(long = "port")]
        ports: Vec<u16>,
        #[arg(last = true)]
        argv: Vec<std::ffi::OsString>,
    },
}

#[derive(Args)]
pub struct Validate {
    /// Files to check, or folders to search [default: the whole repository]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Treat every warning as an error
    #[arg(long)]
    pub strict: bool,
    /// Show notes as well
    #[arg(long)]
    pub pedantic: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Github,
    Sarif,
}

#[derive(Args)]
pub struct Run {
    /// A pipeline's name, or the path of its file
    pub pipeline: String,
    /// What the run is for, in place of the graph's `goal`
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub goal: Option<String>,
    /// A value for prompts (`$NAME`), conditions and commands (`$ATTRACTOR_INPUT_NAME`)
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = input)]
    pub inputs: Vec<(String, String)>,
    /// Take the approving choice at every gate that has one
    #[arg(long)]
    pub auto_approve: bool,
    /// Walk the graph without starting a command or an agent, or making a real commit
    #[arg(long, conflicts_with = "apply")]
    pub simulate: bool,
    #[command(flatten)]
    pub driving: Driving,
}

#[derive(Args)]
pub struct Resume {
    /// The run's id, or enough of its start to be unique
    pub run: String,
    /// Answer the gate: a choice's key, label or target; or approve, revise or reject
    #[arg(long, value_name = "CHOICE")]
    pub answer: Option<String>,
    /// Words to go with the answer, for the next agent
    #[arg(long, value_name = "TEXT", requires = "answer", allow_hyphen_values = true)]
    pub message: Option<String>,
    #[command(flatten)]
    pub driving: Driving,
}

#[derive(Args)]
pub struct Cancel {
    /// The run's id, or enough of its start to be unique
    pub run: String,
}

#[derive(Args)]
pub struct Rewind {
    /// The run's id, or enough of its start to be unique
    pub run: String,
    /// The node to go back to
    pub node: String,
}

#[derive(Args)]
pub struct Driving {
    /// In place of every harness: a shell command that reads a prompt on standard input and prints its reply
    #[arg(long, value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    pub agent_command: Option<String>,
    /// On success, also fast-forward the current branch to the result
    #[arg(long)]
    pub apply: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Status {
    /// The run's id [default: list all runs, newest first]
    pub run: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct List {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Logs {
    /// The run's id [default: the newest run]
    pub run: Option<String>,
    /// Show only this node's steps, and those under it
    pub node: Option<String>,
    /// Show the prompts too
    #[arg(long)]
    pub prompts: bool,
}

#[derive(Args)]
pub struct Diff {
    /// The run's id [default: the newest run]
    pub run: Option<String>,
    /// Show the files as this parallel branch has them, even if it lost or failed
    pub branch: Option<String>,
}

#[derive(Args)]
pub struct Graph {
    /// A pipeline's name or path, or a run's id [default: the only pipeline]
    #[arg(value_name = "PIPELINE|RUN")]
    pub subject: Option<String>,
    /// The language to draw it in
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Drawing,
}

#[derive(Args)]
pub struct Export {
    /// The bundle's folder or name
    #[arg(value_name = "DIR")]
    pub bundle: String,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Drawing {
    #[default]
    Mermaid,
    Dot,
}

#[derive(Args)]
pub struct Init {
    /// An example to add to `.attractor/`, with this repository's commands in it; repeat it, or use commas
    #[arg(long = "template", value_name = "NAME", value_enum, value_delimiter = ',', ignore_case = true)]
    pub templates: Vec<super::init::Template>,
    /// The command that runs the tests, for a new pipeline [default: going by the repository's files]
    #[arg(long, value_name = "CMD", value_parser = plain_command)]
    pub test: Option<String>,
    /// The command that updates the dependencies, likewise
    #[arg(long, value_name = "CMD", value_parser = plain_command)]
    pub update: Option<String>,
    /// The Action for the workflows to use: OWNER/NAME@REF, or ./PATH
    #[arg(long, value_name = "REF", default_value_t = super::init::own_action(), value_parser = action_ref)]
    pub action: String,
    #[command(flatten)]
    pub app: NewApp,
}

#[derive(Args)]
pub struct NewApp {
    /// Also create a GitHub App, through a browser
    #[arg(long = "app", id = "app")]
    pub is_wanted: bool,
    /// The organisation to own the App [default: your own account]
    #[arg(long, value_name = "NAME", requires = "app")]
    pub org: Option<String>,
    /// Where your server takes webhooks, such as https://HOST/webhook [default: none, for the Action]
    #[arg(long, value_name = "URL", requires = "app", value_parser = web_address)]
    pub webhook_url: Option<String>,
    /// GitHub's web address
    #[arg(long, env = "ATTRACTOR_FORGE_URL", value_name = "URL", default_value = super::outfit::GITHUB)]
    pub forge_url: String,
    /// The loopback port for the browser to come back to [default: any free one]
    #[arg(long, requires = "app", default_value_t, hide_default_value = true)]
    pub port: u16,
}

/// It goes into YAML as it is.
fn action_ref(action: &str) -> Result<String, &'static str> {
    static FORM: Pattern = Pattern::new(|| pattern(r"^(\./[\w./-]*|\w[\w.-]*/[\w./-]+@[\w./-]+)$"));
    FORM.is_match(action).then(|| action.to_owned()).ok_or("write OWNER/NAME@REF, or ./PATH")
}

/// It goes into a pipeline as it is, and there into the middle of a line of bash.
fn plain_command(command: &str) -> Result<String, &'static str> {
    static FORM: Pattern = Pattern::new(|| pattern(r"^[\w ./:=,@+*'&|-]*[\w./*']$"));
    let command = command.trim();
    (FORM.is_match(command) && command.matches('\'').count().is_multiple_of(2))
        .then(|| command.to_owned())
        .ok_or("write plain words, `'` and `&&`; put anything more in a script, and name that")
}

fn web_address(url: &str) -> Result<String, &'static str> {
    let parsed = reqwest::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    parsed.map(String::from).ok_or("write it as `https://HOST/webhook`")
}

fn input(assignment: &str) -> Result<(String, String), &'static str> {
    variables::assignment(assignment).ok_or("write NAME=VALUE, with letters, digits and `_` in the name")
}
