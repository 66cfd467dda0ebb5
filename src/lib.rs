//! A Git-native automation bot: pipelines of agent steps, commands and human gates, kept as
//! `.dot` files and run from a pull request or a terminal.
//!
//! Each group of modules below uses only the groups before it.

// The product reports errors and writes through `cli::output`. Tests may panic and print.
#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::print_stdout, clippy::print_stderr)
)]

// Shared by all.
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

#[cfg(test)]
#[path = "../tests/fake_model/mod.rs"]
mod fake_model;

pub use cli::main;
