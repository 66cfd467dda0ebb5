//! A repository's settings.

mod grants;
mod keys;
#[cfg(test)]
mod reference;
mod search;
#[cfg(test)]
mod tests;
mod yaml;

use std::time::Duration;

pub use grants::{AGENT_SETTINGS, Grants, Network, is_agent_setting};

use crate::dot::Span;
use crate::lint::{self, Diagnostic};
use crate::pipeline::{Bounds, Files, Limits, Rule};
use crate::text;

const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Config {
    /// `include` and `exclude`.
    pub bounds: Bounds,
    /// How long a finished run's branch stays.
    pub keep: Duration,
    pub run_refs: RunRefs,
    /// Whether a gate on unpublished work is asked on a pull request of its own.
    pub review_pr: bool,
    pub forks: bool,
    /// Whether a public repository's runs are stored in the clear.
    pub transcripts: bool,
    /// The logins of bots whose commands count.
    pub bots: Vec<String>,
    /// Git pathspecs, beside the paths that are always protected.
    pub protected: Vec<String>,
    /// How long a silent worker keeps its claim on a run.
    pub lease: Duration,
    pub runner: Runner,
    pub runs_at_once: u32,
    pub runs_per_day: u32,
    pub usd_per_day: f64,
    /// The most that a pipeline's caps may be.
    pub ceilings: Limits,
    /// A shell command that runs in every new worktree.
    pub setup: Option<String>,
    pub grants: Grants,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunRefs {
    #[default]
    Branches,
    /// Outside `refs/heads`.
    Hidden,
}

/// Where the runs that a server starts do their work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Runner {
    #[default]
    Server,
    /// In jobs of the worker workflow.
    Actions,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            bounds: Bounds::default(),
            keep: Duration::from_hours(14 * 24),
            run_refs: RunRefs::default(),
            review_pr: true,
            forks: false,
            transcripts: false,
            bots: Vec::new(),
            protected: Vec::new(),
            lease: Duration::from_mins(5),
            runner: Runner::default(),
            runs_at_once: 20,
            runs_per_day: 100,
            usd_per_day: 250.0,
            ceilings: Limits::default(),
            setup: None,
            grants: Grants::default(),
        }
    }
}

impl Config {
    pub const PATH: &str = ".attractor/config.yml";
    /// The name that people try next. To pass over it would drop their settings without a word.
    pub const MISSPELT_PATH: &str = ".attractor/config.yaml";

    /// The repository's settings, and what is wrong with them.
    ///
    /// A faulty key keeps its default, so that pipelines can still be found and checked. Nothing else
    /// may act on faulty settings.
    pub fn read(files: &dyn Files) -> (Self, Vec<Diagnostic>) {
        let (config, mut problems) = match files.read(Self::PATH) {
            Ok(bytes) => Self::parse(&bytes.unwrap_or_default(), Self::PATH),
            Err(why) => {
                let fix = "keep the settings themselves in the repository";
                (Self::default(), about_file(Self::PATH, format!("this file cannot be used: {why}"), fix))
            }
        };
        if !matches!(files.read(Self::MISSPELT_PATH), Ok(None)) {
            let message = format!("settings are read only from `{}`", Self::PATH);
            problems.extend(about_file(Self::MISSPELT_PATH, message, "rename this file to end in `.yml`"));
        }
        (config, problems)
    }

    /// As `read`, for the content of `file`.
    pub fn parse(bytes: &[u8], file: &str) -> (Self, Vec<Diagnostic>) {
        let mut config = Self::default();
        if bytes.len() > MAX_BYTES {
            let message = format!("the file is larger than {} KiB", MAX_BYTES >> 10);
            return (config, about_file(file, message, "use globs in place of long lists"));
        }
        let (source, mut findings) = match text::decode(bytes) {
            Ok(source) => {
                let findings = keys::apply(&source, &mut config);
                (source, findings)
            }
            Err(error) => {
                let source = text::decode(&bytes[..error.valid_up_to()]).unwrap_or_default();
                let finding = Rule::SETTINGS.at(Span::at(source.len()), "the file is not UTF-8 from here on");
                (source, vec![finding.fix("save it as UTF-8")])
            }
        };
        findings.sort();
        (config, lint::place(&findings, &source, file))
    }

    pub fn may_start_itself(&self, path: &str) -> bool {
        self.bounds.may_start_itself(path)
    }
}

/// A problem that no one line has.
fn about_file(file: &str, message: String, fix: &str) -> Vec<Diagnostic> {
    let finding = Rule::SETTINGS.at(Span::at(0), message).fix(fix);
    lint::place([&finding], "", file)
}
