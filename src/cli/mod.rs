//! The command line: arguments and terminal output.

mod action;
mod arguments;
mod diff;
mod doctor;
mod export;
mod gc;
mod graph;
mod init;
mod json;
mod list;
mod logs;
mod outfit;
mod output;
mod progress;
mod question;
mod resume;
mod serve;
mod start;
mod status;
mod steer;
mod summary;
mod terminal;
mod validate;

use std::process::ExitCode;

use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::engine::Status;
use crate::error::{Attempt, Result};
use crate::local::{Runs, disk};
use arguments::{Arguments, Command};

#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    /// Failed, cancelled or invalid.
    Failure = 1,
    /// Wrong usage or set-up.
    Usage = 2,
    /// Waiting or held.
    Paused = 3,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Succeeded => Self::Success,
            Status::Failed | Status::Cancelled => Self::Failure,
            Status::Running | Status::Waiting | Status::Held => Self::Paused,
        }
    }
}

impl Runs {
    fn here() -> Result<Self> {
        Self::around(&disk::current_folder()?, output::warning)
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let command = match Arguments::try_parse() {
        Ok(arguments) => arguments.command,
        Err(misuse)
            if misuse.use_stderr() && std::env::args_os().nth(1).is_some_and(|name| name == "action") =>
        {
            return ExitCode::from(action::misused(&misuse) as u8);
        }
        Err(other) => other.exit(),
    };
    let result = match command {
        Command::Validate(arguments) => validate::validate(&arguments),
        Command::Run(arguments) => until_stopped(|stop| start::run(arguments, stop)),
        Command::Resume(arguments) => until_stopped(|stop| resume::resume(arguments, stop)),
        Command::Cancel(arguments) => steer::cancel(&arguments),
        Command::Rewind(arguments) => steer::rewind(&arguments),
        Command::Status(arguments) => status::status(&arguments),
        Command::List(arguments) => list::list(&arguments),
        Command::Logs(arguments) => logs::logs(&arguments),
        Command::Diff(arguments) => diff::diff(&arguments),
        Command::Graph(arguments) => graph::graph(&arguments),
        Command::Export(arguments) => export::export(&arguments),
        Command::Gc => gc::gc(),
        Command::Init(arguments) => init::init(&arguments),
        Command::Doctor(arguments) => runtime().and_then(|tasks| tasks.block_on(doctor::doctor(arguments))),
        Command::Completions { shell } => completions(shell),
        Command::Serve(arguments) => serve::serve(*arguments),
        Command::Action(arguments) => Ok(action::action(*arguments)),
        Command::Relay { ports, argv } => match until_stopped(|_| crate::exec::sandbox::relay(&ports, &argv))
        {
            Ok(code) => return code.into(),
            Err(error) => Err(error),
        },
    };
    let exit = result.unwrap_or_else(|error| {
        output::error(&error);
        Exit::Usage
    });
    ExitCode::from(exit as u8)
}

fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    // The library would panic if it wrote to a closed pipe itself.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::as_shown(), "attractor", &mut script);
    output::raw(&script).map(|()| Exit::Success)
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().trying_to("start")
}

fn until_stopped<T, F: Future<Output = Result<T>>>(
    command: impl FnOnce(CancellationToken) -> F,
) -> Result<T> {
    runtime()?.block_on(async { command(stop_on_signal()?).await })
}

/// A token that Ctrl-C, `kill` or a closed terminal cancels.
fn stop_on_signal() -> Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signals, stop) = (signal(kind).trying_to("listen for signals")?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}
