//! A Git-native automation bot: pipelines of agent steps, commands and human gates, kept as
//! `.dot` files and run from a pull request or a terminal.
//!
//! As a library it validates, runs and resumes pipelines in a local repository. Start at [`Runner`].
//!
//! ```no_run
//! use attractor::{Answer, Event, Options, Report, Runner, Step};
//!
//! # async fn example() -> Result<(), attractor::Error> {
//! let runner = Runner::new(".")
//!     .handler("stamp", async |step: Step| {
//!         std::fs::write(step.worktree.join("STAMP"), &step.run)?;
//!         Ok(Report::success())
//!     })
//!     .interviewer(async |_question| Some(Answer::new("approve")));
//!
//! let mut run = runner.run(".attractor/release.dot", Options::new().input("version", "1.2.0")).await?;
//! while let Some(event) = run.next_event().await {
//!     if let Event::StepEnded { node, outcome, .. } = event {
//!         println!("{node}: {outcome}");
//!     }
//! }
//! println!("{}", run.finish().await?.status);
//! # Ok(())
//! # }
//! ```

// The product reports errors and writes through `cli::output`. Tests may panic and print.
#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::print_stdout, clippy::print_stderr)
)]

// Each group of modules uses only the groups before it. These two are shared by all.
mod error;
mod text;

// The language and its rules, with no I/O.
mod dot;

mod pipeline;

mod engine;

mod lint;
mod render;

mod config;

// The outside world.
mod git;

mod exec;
mod forge;

mod agent;

// Runs, and the places that they are started from.
mod run;

mod bot;
mod local;

mod actions;
mod server;

mod cli;
mod library;

#[cfg(test)]
#[path = "../tests/fake_model/mod.rs"]
mod fake_model;
#[cfg(test)]
mod manual;

#[doc(hidden)]
pub use cli::main;
pub use engine::Status;
pub use library::{
    Answer, Choice, Error, Event, Failure, Options, Problem, Question, Report, Runner, Running, Summary,
};
pub use lint::Diagnostic;
pub use pipeline::written::{Attributes, Edge, Graph, Node};
pub use pipeline::{Outcome, Severity};
pub use run::handler::Step;
