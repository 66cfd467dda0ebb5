//! What runs are about. A run's id is its subject's name and then its cause, so that one cause can only
//! ever start one run, and one pattern of refs finds all of a subject's runs.

use std::fmt;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::pipeline::discovery;
use crate::run::RunId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Pull(u64),
    Issue(u64),
    /// A pipeline that a schedule, a push or a dispatch starts, by a name made from its path.
    Pipeline(String),
}

impl Subject {
    pub fn pipeline(path: &str) -> Self {
        Self::Pipeline(RunId::of(&[&RunId::slug(discovery::stem(path)), &digest(path)[..6]]).to_string())
    }

    pub fn of(run: &RunId) -> Option<Self> {
        Self::named(run.as_str().rsplit_once('-')?.0)
    }

    /// That of the run which shows its work on this branch.
    pub fn of_review_branch(branch: &str) -> Option<Self> {
        Self::of(&RunId::of_review_branch(branch)?)
    }

    pub fn named(name: &str) -> Option<Self> {
        let number = |kind| name.strip_prefix(kind)?.parse().ok();
        let pipeline = || Some(RunId::try_from(name.strip_prefix("auto-")?.to_owned()).ok()?.to_string());
        (number("pr").map(Self::Pull).or_else(|| number("issue").map(Self::Issue)))
            .or_else(|| pipeline().map(Self::Pipeline))
    }

    pub fn thread(&self) -> Option<u64> {
        match self {
            Self::Pull(number) | Self::Issue(number) => Some(*number),
            Self::Pipeline(_) => None,
        }
    }

    pub fn run_for_comment(&self, comment: u64) -> RunId {
        self.run(&comment.to_string())
    }

    pub fn run_for_slot(&self, slot: Timestamp) -> RunId {
        self.run(&slot.strftime("%Y%m%dt%H%Mz").to_string())
    }

    pub fn run_for_dispatch(&self, workflow_run: u64) -> RunId {
        self.run(&format!("d{workflow_run}"))
    }

    /// `instance` tells one such event from the next: a new head, or one adding of a label.
    pub fn run_for_event(&self, path: &str, event: &str, instance: &str) -> RunId {
        self.run(&format!("e{}", &digest(&format!("{path}\0{event}\0{instance}"))[..10]))
    }

    fn run(&self, cause: &str) -> RunId {
        RunId::of(&[&self.to_string(), cause])
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(number) => write!(f, "pr{number}"),
            Self::Issue(number) => write!(f, "issue{number}"),
            Self::Pipeline(name) => write!(f, "auto-{name}"),
        }
    }
}

pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runs_id_leads_back_to_its_subject() {
        let nightly = Subject::pipeline(".attractor/Nightly Update.dot");
        let slot = nightly.run_for_slot("2027-01-04T03:00:00Z".parse().unwrap());
        assert!(
            slot.as_str().starts_with("auto-nightly-update-") && slot.as_str().ends_with("-20270104t0300z")
        );

        for subject in [nightly, Subject::pipeline("ci/夜.dot"), Subject::Pull(7), Subject::Issue(8)] {
            for run in [subject.run_for_comment(12), subject.run_for_event("a.dot", "push", "abc")] {
                assert_eq!(Subject::of(&run), Some(subject.clone()));
            }
        }
    }
}
