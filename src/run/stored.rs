//! A run as a branch: making one, and reading its history from its checkpoints.

mod append;
mod copy;
mod folder;
mod rewind;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::record::{Checkpoint, FORMAT};
use super::{Manifest, Seal, Step};
use crate::engine::{self, Engine, MAIN, Nest, Report, Track};
use crate::error::{Error, Result};
use crate::git::{Repo, Sha};
use crate::lint::Valid;
use crate::pipeline::{Node, Pipeline};
use append::Occasion;
use folder::{
    ACTIVITY, Blobs, Draft, Folder, MANIFEST, PROMPT, RESPONSE, REWIND, SOURCES, STATUS, Versioned,
};
use summary::Protection;
pub use summary::Summary;

/// What a step was told and what it said.
#[derive(Default)]
pub struct Transcript {
    pub prompt: String,
    pub response: String,
    /// An agent's tool calls and remarks on the way to its response.
    pub activity: String,
}

/// `rewind.json`: of the steps that stood, all but the first few are undone.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Rewind {
    steps_kept: usize,
}

#[derive(Clone)]
pub struct Run {
    pub summary: Summary,
    /// The attempts that led to where the run is, each with the commit of its checkpoint.
    pub steps: Vec<(Step, Sha)>,
    /// The attempts that a rewind took back.
    pub undone: Vec<(Step, Sha)>,
    pub valid: Arc<Valid>,
    /// The checkpoint as it is stored at the tip.
    pub(super) saved: Checkpoint,
    /// The files that every checkpoint repeats.
    constants: Blobs,
}

impl std::ops::Deref for Run {
    type Target = Summary;

    fn deref(&self) -> &Summary {
        &self.summary
    }
}

impl Run {
    /// Writes a new run's first checkpoint, which is that of its start node. No ref points to it yet.
    pub fn create(repo: &Repo, manifest: Manifest, valid: Valid) -> Result<Self> {
        Self::unwritten(repo, manifest, Arc::new(valid), Protection::None)?.start(repo)
    }

    /// Like `create`, for a run whose every checkpoint carries the seal.
    pub fn create_sealed(repo: &Repo, manifest: Manifest, valid: Valid, seal: Seal) -> Result<Self> {
        Self::unwritten(repo, manifest, Arc::new(valid), Protection::Sealed(seal))?.start(repo)
    }

    /// A run with no checkpoint yet.
    fn unwritten(repo: &Repo, manifest: Manifest, valid: Arc<Valid>, protection: Protection) -> Result<Self> {
        let state = Engine::first_state(valid.pipeline(), &manifest.goal, &manifest.inputs)?;
        let saved = Checkpoint::first(state, repo.work_at(manifest.base)?);
        let summary = Summary { tip: manifest.base, manifest, checkpoint: saved.clone(), protection };
        let mut draft = Draft { repo, key: summary.encrypting_key(), blobs: Blobs::new() };
        draft.add_record(MANIFEST, &Versioned { format: FORMAT, content: summary.manifest.clone() })?;
        draft.add_plain(SOURCES, valid.sources())?;
        let constants = draft.blobs;
        Ok(Self { summary, steps: Vec::new(), undone: Vec::new(), valid, saved, constants })
    }

    fn start(mut self, repo: &Repo) -> Result<Self> {
        let now = self.manifest.started_at;
        let attempt = self.change_state(|engine| {
            engine.begin_ready(now);
            engine.finish(MAIN, Report::default(), now, 0.0)
        })?;
        let step = Step { attempt, millis: 0, excerpt: String::new() };
        self.append(repo, Occasion::Step(step.into(), Transcript::default()))?;
        Ok(self)
    }

    pub fn open(repo: &Repo, summary: Summary) -> Result<Self> {
        let folder = Folder::at(repo, summary.tip, None)?;
        let valid = Valid::stored(folder.json(SOURCES)?)
            .ok_or_else(|| Error::new("the pipeline stored with the run does not load"))?;
        // No commit points to this tree, so a clone lacks it until it is made again.
        repo.files_at(summary.tip)?;
        let mut run = Self {
            saved: summary.checkpoint.clone(),
            summary,
            steps: Vec::new(),
            undone: Vec::new(),
            valid: Arc::new(valid),
            constants: folder.constants(),
        };
        run.read_history(repo)?;
        Ok(run)
    }

    fn read_history(&mut self, repo: &Repo) -> Result<()> {
        let (mut commit, mut history) = (self.tip, Vec::new());
        while commit != self.manifest.base {
            let folder = Folder::at(repo, commit, self.encrypting_key())?;
            history.push((folder.optional(STATUS)?, folder.optional(REWIND)?, commit));
            commit = repo
                .first_parent(commit)?
                .ok_or_else(|| Error::new("the run's branch has lost its start"))?;
        }
        for (step, rewind, commit) in history.into_iter().rev() {
            self.steps.extend(step.map(|step| (step, commit)));
            if let Some(rewind) = rewind {
                self.undo(rewind);
            }
        }
        Ok(())
    }

    fn undo(&mut self, Rewind { steps_kept }: Rewind) {
        self.undone.extend(self.steps.drain(steps_kept.min(self.steps.len())..));
    }

    /// The run as one of its earlier checkpoints has it, ready to be worked from.
    fn as_of(&self, repo: &Repo, tip: Sha) -> Result<Summary> {
        repo.files_at(tip)?;
        let checkpoint = Folder::at(repo, tip, self.encrypting_key())?.checkpoint()?;
        Ok(Summary { manifest: self.manifest.clone(), checkpoint, tip, protection: self.protection.clone() })
    }

    pub fn transcript(&self, repo: &Repo, checkpoint: Sha) -> Result<Transcript> {
        let folder = Folder::at(repo, checkpoint, self.encrypting_key())?;
        Ok(Transcript {
            prompt: folder.text(PROMPT)?,
            response: folder.text(RESPONSE)?,
            activity: folder.text(ACTIVITY)?,
        })
    }

    pub fn pipeline(&self) -> &Pipeline {
        self.valid.pipeline()
    }

    pub fn attempts(&self) -> impl DoubleEndedIterator<Item = &engine::Attempt> {
        self.steps.iter().map(|(step, _)| &step.attempt)
    }

    /// The steps that lead up to where a track is, which those of the branches beside it do not.
    pub fn steps_before<'a>(
        &'a self,
        track: &'a Track,
        skipped: usize,
    ) -> impl DoubleEndedIterator<Item = &'a (Step, Sha)> {
        let steps = self.steps.iter().skip(skipped);
        steps.filter(|(step, _)| !Nest::are_apart(&step.attempt.within, track.within()))
    }

    /// The nodes that finished, in order. Retries count once, and what a rewind undid not at all.
    pub fn path(&self) -> impl Iterator<Item = &str> {
        self.attempts()
            .filter(|attempt| attempt.track == MAIN && !attempt.is_retried)
            .map(|attempt| &*attempt.node)
            .filter(|id| !self.pipeline().node(id).is_some_and(Node::is_implied))
    }

    /// Charges the attempt that a dead worker had begun to the caps. The next checkpoint stores it.
    pub fn count_lost_attempt(&mut self) -> Result<()> {
        self.change_state(|engine| engine.count_lost_attempt())
    }

    /// Charges what a worker had spent beyond its last checkpoint. The next checkpoint stores it.
    pub fn count_spending(&mut self, known_usd: f64) -> Result<()> {
        self.change_state(|engine| engine.count_spending(known_usd))
    }

    /// Applies the engine's rules outside a drive. Nothing is stored yet.
    pub(super) fn change_state<T>(&mut self, change: impl FnOnce(&mut Engine<'_>) -> T) -> Result<T> {
        let valid = Arc::clone(&self.valid);
        let mut engine = self.engine(valid.pipeline())?;
        let result = change(&mut engine);
        self.summary.checkpoint.state = engine.state().clone();
        Ok(result)
    }

    /// `pipeline` is the run's own, passed in so that the engine does not borrow the run.
    pub(super) fn engine<'p>(&self, pipeline: &'p Pipeline) -> Result<Engine<'p>> {
        let mut engine = Engine::new(pipeline, self.state().clone(), self.attempts())?;
        self.undone.iter().for_each(|(step, _)| engine.count_undone(&step.attempt));
        if self.manifest.simulated {
            engine.simulate();
        }
        Ok(engine)
    }
}
