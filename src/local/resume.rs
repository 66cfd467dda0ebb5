//! Taking up a stored run: a local one as it is, and a forge's as a new local one.

use jiff::Timestamp;

use super::{Claim, KEY_VARIABLE, Runs, disk, menu, trust};
use crate::engine::{Answer, Choices, paths};
use crate::error::{Error, Result};
use crate::pipeline::Kind;
use crate::run::{Manifest, Origin, Run, RunId, Settings, assign};
use crate::text::{decode, listed};

/// An answer in words.
#[derive(Clone, Debug)]
pub struct GivenAnswer {
    pub choice: String,
    pub text: String,
    /// If not the user.
    pub by: Option<String>,
}

impl Runs {
    /// Claims the run with this name. If that was a forge's, its id comes too, and the claim is on a copy.
    pub fn resume(
        &self,
        name: &str,
        answer: Option<GivenAnswer>,
        apply: bool,
        settings: &Settings,
    ) -> Result<(Claim, Option<RunId>)> {
        let found = self.find(Some(name))?;
        let (run, lock) = if matches!(found.manifest.origin, Origin::Terminal { .. }) {
            trust::check_from_terminal(self, &found, name)?;
            let lock = self.lock(&found.manifest.run)?;
            // It may have gone further before the lock was ours.
            (self.open(Some(found.manifest.run.as_str()))?, Some(lock))
        } else {
            (trust::open_from_forge(self, found)?, None)
        };
        settings.handlers.check(&run)?;
        if lock.is_some() && !run.state().status.is_final() {
            self.warn_of_edits(&run);
        }
        let answer = answer.filter(|_| !run.state().status.is_final());
        let answer = answer.map(|given| self.checked_answer(&run, given, settings)).transpose()?;
        let apply_to = apply.then(|| self.branch_to_apply_to()).transpose()?;
        let (mut claim, original) = match lock {
            Some(lock) => (self.claim(run, lock)?, None),
            None => (self.copy(&run)?, Some(run.summary.manifest.run)),
        };
        (claim.answer, claim.apply_to) = (answer, apply_to.or(claim.apply_to));
        Ok((claim, original))
    }

    /// Whoever mends a pipeline and resumes would otherwise see it fail in the same way, and not know why.
    fn warn_of_edits(&self, run: &Run) {
        let (sources, Some(root)) = (run.valid.sources(), self.repo.root()) else { return };
        let named = sources.files.iter().map(|(path, text)| (&**path, &**text));
        let stored = [(&*sources.path, &*sources.graph)].into_iter().chain(named);
        let on_disk = |path| decode(&disk::read_within(root, path)?).ok();
        let edited = stored.filter(|(path, text)| on_disk(*path).is_some_and(|now| now != *text));
        let mut edited = Vec::from_iter(edited.map(|(path, _)| disk::shown(&root.join(path))));
        if let (Origin::Terminal { setup, .. }, Ok(now)) = (&run.manifest.origin, disk::setup(&self.repo))
            && *setup != now
        {
            edited.push("setup".into());
        }
        if !edited.is_empty() {
            let edited = listed(edited.iter().map(String::as_str), 3);
            let unseen =
                Error::new(format!("the run keeps what it started with, and ignores your edits to {edited}"));
            self.warn(&unseen.hint("to use them, start a new run"));
        }
    }

    /// Refuses an answer, while it is still unspent, if the run could not act on it.
    fn checked_answer(&self, run: &Run, given: GivenAnswer, settings: &Settings) -> Result<Answer> {
        let (pipeline, state) = (run.pipeline(), run.state());
        let Some(gate) =
            pipeline.node(&state.current().node).filter(|node| matches!(node.kind, Kind::Gate(_)))
        else {
            return Err(Error::new(format!("run {} is not at a gate", run.manifest.run))
                .hint("resume it without `--answer`"));
        };
        let choices = Choices::at(pipeline, gate);
        let answer = self.answer(&choices, given);
        for node in paths::until_a_gate(pipeline, choices.targets(&answer.selection)) {
            if let Some(agent) = node.agent().filter(|_| !run.manifest.simulated) {
                assign(&settings.agents, node, agent)
                    .map_err(|refusal| refusal.about("the gate is still open"))?;
            }
        }
        Ok(answer)
    }

    pub fn answer(&self, choices: &Choices<'_>, GivenAnswer { choice, text, by }: GivenAnswer) -> Answer {
        Answer { selection: menu::selection(choices, choice), text, by: by.unwrap_or_else(|| self.user()) }
    }

    /// Makes a local run that stands where a forge's does.
    fn copy(&self, original: &Run) -> Result<Claim> {
        let (name, status) = (&original.manifest.run, original.state().status);
        if status.is_final() {
            return Err(Error::new(format!(
                "run {name} has ended ({status}), so there is nothing to resume"
            ))
            .hint(format!("`attractor diff {name}` shows its changes")));
        }
        if Self::state_key()?.is_none() {
            let doubt =
                format!("the pipeline is yours, but nothing vouches for the files and context of run {name}");
            self.warn(&Error::new(doubt).hint(format!("with {KEY_VARIABLE} set, its seal is checked")));
        }
        let (id, lock) = self.claim_new_id(&original.manifest.pipeline)?;
        let origin = Origin::Terminal { auto_approve: false, apply_to: None, setup: self.setup() };
        let manifest =
            Manifest { run: id, started_at: Timestamp::now(), origin, ..original.manifest.clone() };
        self.claim(original.copy_as(&self.repo, manifest)?, lock)
    }
}
