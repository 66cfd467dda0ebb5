//! Adding checkpoints to a run.

use std::collections::HashSet;

use super::folder::{ACTIVITY, CHECKPOINT, Draft, PROMPT, RESPONSE, REWIND, STATUS};
use super::summary::Protection;
use super::{Rewind, Run, Transcript};
use crate::error::{Error, Result};
use crate::git::{Authorship, Identity, Repo, Sha};
use crate::run::Step;
use crate::text::one_line;

/// Why a checkpoint is made.
pub(super) enum Occasion {
    Step(Box<Step>, Transcript),
    Rewind(Rewind),
    /// Only the run's status, or the host's records, changed.
    Standing,
}

impl Run {
    /// Points this repository's run branch at the run. The caller must hold its lock or lease.
    pub fn adopt(&self, repo: &Repo) -> Result<()> {
        let name = self.manifest.run.run_ref();
        repo.unlock_ref(&name);
        match repo.tip(&name)? {
            Some(tip) if tip == self.tip => Ok(()),
            old => repo.move_ref(&name, old, self.tip),
        }
    }

    /// Adds a checkpoint to the branch, if there is anything new to record.
    pub(in crate::run) fn save(&mut self, repo: &Repo, step: Option<(Step, Transcript)>) -> Result<()> {
        match step {
            Some((step, transcript)) => self.extend_branch(repo, Occasion::Step(step.into(), transcript)),
            None if self.checkpoint == self.saved => Ok(()),
            None => self.extend_branch(repo, Occasion::Standing),
        }
    }

    pub(super) fn extend_branch(&mut self, repo: &Repo, occasion: Occasion) -> Result<()> {
        let previous = self.tip;
        self.append(repo, occasion)?;
        repo.move_ref(&self.manifest.run.run_ref(), Some(previous), self.tip)
    }

    /// Writes a checkpoint, and moves no ref.
    pub(super) fn append(&mut self, repo: &Repo, occasion: Occasion) -> Result<()> {
        let message = self.message(&occasion);
        let mut draft = Draft { repo, key: self.encrypting_key(), blobs: self.constants.clone() };
        draft.add_record(CHECKPOINT, &self.checkpoint)?;
        let mut finished = None;
        match occasion {
            Occasion::Step(step, Transcript { prompt, response, activity }) => {
                draft.add_record(STATUS, &*step)?;
                draft.add_text(PROMPT, prompt)?;
                draft.add_text(RESPONSE, response)?;
                draft.add_text(ACTIVITY, activity)?;
                finished = Some(*step);
            }
            Occasion::Rewind(rewind) => draft.add_plain(REWIND, &rewind)?,
            Occasion::Standing => {}
        }
        let files: Vec<_> = draft.blobs.iter().map(|(name, blob)| (name.as_str(), *blob)).collect();
        let parents = self.parents(repo)?;
        let tree = repo.checkpoint_tree(self.checkpoint.work.files, &files)?;
        let message = match &self.protection {
            Protection::None => message,
            Protection::Sealed(seal) => seal.key.sign(tree, &parents, &message),
            Protection::Unchecked { .. } => {
                return Err(Error::new("the run is sealed, and cannot go on without its state key")
                    .hint("set ATTRACTOR_STATE_KEY to the key that it was started with"));
            }
        };
        self.summary.tip = repo.write_commit(tree, &parents, &message, &Authorship::of(Identity::bot()))?;
        self.saved = self.checkpoint.clone();
        self.steps.extend(finished.map(|step| (step, self.summary.tip)));
        Ok(())
    }

    /// The last checkpoint, then whatever commits must stay reachable from the new one.
    fn parents(&self, repo: &Repo) -> Result<Vec<Sha>> {
        let (checkpoint, mut parents) = (&self.checkpoint, vec![self.tip]);
        let before = self.saved.lane(checkpoint.lanes.in_view()).map_or(self.saved.work, |lane| lane.work);
        parents.extend(repo.anchors(before, checkpoint.work)?);
        let mut aside: Vec<_> = checkpoint.lanes.set_aside_since(&self.saved.lanes).collect();
        aside.dedup();
        for work in aside {
            parents.extend(repo.anchors_aside(work)?);
        }
        parents.extend(
            checkpoint.offer.filter(|_| checkpoint.offer != self.saved.offer).map(|offer| offer.commit),
        );
        let mut seen = HashSet::new();
        parents.retain(|parent| seen.insert(*parent));
        Ok(parents)
    }

    fn message(&self, occasion: &Occasion) -> String {
        let name = |node: &str| one_line(node, 200);
        let (subject, trailers) = match occasion {
            Occasion::Standing => (self.state().status.to_string(), String::new()),
            Occasion::Rewind(_) => {
                (format!("rewound to {}", name(&self.state().current().node)), String::new())
            }
            Occasion::Step(step, _) if step.attempt.is_retried => {
                (format!("{} will be retried", name(&step.attempt.node)), String::new())
            }
            Occasion::Step(step, _) => {
                let (node, outcome) = (name(&step.attempt.node), step.outcome());
                (
                    format!("{node}: {outcome}"),
                    format!("Attractor-Node: {node}\nAttractor-Outcome: {outcome}\n"),
                )
            }
        };
        format!("attractor: {subject} [skip ci]\n\nAttractor-Run: {}\n{trailers}", self.manifest.run)
    }
}
