//! The bot as a team meets it: the real binary, a forge over HTTP, and real git.
//!
//! Scenarios run against a GitHub double, which needs only `git`. Those that run against a real Gitea
//! are ignored by default: `GITEA=path/to/gitea cargo test --test forge -- --include-ignored`.
//! So are those that need other tools or npm packages. `.ci/run` installs all of them.

mod client;
mod conformance;
#[path = "../fake_model/mod.rs"]
mod fake_model;
mod git;
mod gitea;
mod github;
mod github_double;
mod harness;
mod mermaid;
mod patience;
mod scenario;
mod stories;
mod storm;
