//! The `attractor` program as people use it, in real repositories with scripted agents.

mod agents;
mod api_agent;
mod bot_branch;
mod cancel;
mod cards;
mod commands;
mod commits;
mod compatibility;
#[cfg(target_os = "linux")]
mod crashes;
mod doctor;
mod errors;
mod examples;
#[path = "../fake_model/mod.rs"]
mod fake_model;
mod forge_runs;
mod formats;
mod gates;
mod gc;
mod harnesses;
mod hostile;
mod init;
mod inspect;
mod interrupt;
mod library;
mod manual;
mod parallel;
mod pretend_github;
mod project;
mod report;
mod repositories;
mod rewind;
mod rules;
mod session;
mod settings;
mod shell;
mod spending;
mod validate;
mod versioned;
mod withheld;
