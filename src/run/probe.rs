//! A probe step: facts of the pull request and of the work, as keys of the context.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Host, Run};
use crate::engine::Report;
use crate::error::Result;
use crate::git::Repo;
use crate::pipeline::Probe;

/// The run's pull request as it is now. The default is for a run that has none.
#[derive(Debug, Default, Serialize)]
pub struct PullFacts {
    pub exists: bool,
    pub number: u64,
    pub state: PullStage,
    pub draft: bool,
    pub mergeable: bool,
    pub approved: bool,
    pub checks: Checks,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PullStage {
    #[default]
    None,
    Open,
    Closed,
    Merged,
}

/// In rising order of concern, so that the greatest speaks for them all.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Checks {
    #[default]
    None,
    Success,
    Pending,
    Failure,
}

/// The review threads of the run's pull request.
#[derive(Debug, Default, Serialize)]
pub struct ThreadFacts {
    pub unresolved: usize,
    pub total: usize,
}

impl Run {
    pub(super) async fn probe(&self, repo: &Repo, host: &impl Host, probes: &[Probe]) -> Result<Report> {
        let (mut report, work) = (Report::default(), self.checkpoint.work);
        for probe in probes {
            let (name, facts) = match probe {
                Probe::Pull => ("pr", json!(host.pull_facts(self).await?)),
                Probe::Threads => ("threads", json!(host.thread_facts(self).await?)),
                Probe::Diff => ("diff", self.diff_facts(repo)?),
                Probe::Worktree => {
                    let committed = repo.work_at(work.head)?;
                    ("worktree", json!({ "clean": work == committed, "head": work.head }))
                }
            };
            report.updates.set(name, facts);
        }
        let read = report.updates.of_steps().map(|(key, value)| format!("{key}={value}"));
        Ok(Report { notes: Vec::from_iter(read).join(" "), ..report })
    }

    fn diff_facts(&self, repo: &Repo) -> Result<Value> {
        let changes = repo.changes(repo.files_at(self.manifest.base)?, self.checkpoint.work.files)?;
        let (mut insertions, mut deletions) = (0_u64, 0_u64);
        for change in &changes {
            let (added, removed) = repo.lines_changed(change)?;
            (insertions, deletions) = (insertions + u64::from(added), deletions + u64::from(removed));
        }
        Ok(json!({
            "empty": changes.is_empty(),
            "files": changes.len(),
            "insertions": insertions,
            "deletions": deletions,
        }))
    }
}
