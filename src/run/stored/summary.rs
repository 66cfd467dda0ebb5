//! Reading one checkpoint, and checking its seal.

use serde::Deserialize;

use super::folder::{Folder, MANIFEST, Versioned};
use crate::engine::State;
use crate::error::{Attempt, Error, Result};
use crate::git::{CommitData, Repo, Sha, branch_ref};
use crate::run::record::{Checkpoint, FORMAT};
use crate::run::{Delivery, Manifest, Origin, Seal, StateKey, seal};

/// What one checkpoint says, without the cost of reading the run's history.
#[derive(Clone)]
pub struct Summary {
    pub manifest: Manifest,
    pub checkpoint: Checkpoint,
    /// The checkpoint's commit.
    pub tip: Sha,
    pub(super) protection: Protection,
}

#[derive(Clone)]
pub(super) enum Protection {
    None,
    Sealed(Seal),
    /// Sealed, but read without the key: it may be looked at, and never added to.
    Unchecked {
        is_encrypted: bool,
    },
}

impl Summary {
    /// Believes the checkpoint. Of an encrypted one, this reads only the outline.
    pub fn read(repo: &Repo, tip: Sha) -> Result<Self> {
        let folder = Folder::at(repo, tip, None)?;
        let protection = if seal::is_claimed_in(&repo.message_of(tip)?) {
            Protection::Unchecked { is_encrypted: folder.is_encrypted() }
        } else {
            Protection::None
        };
        Self::from_folder(&folder, tip, protection)
    }

    /// Reads a checkpoint only if it, and so all before it, was written with `key`.
    pub fn read_sealed(repo: &Repo, tip: Sha, key: &StateKey) -> Result<Self> {
        let CommitData { tree, parents, message, .. } = repo.read_commit(tip)?;
        if !key.has_signed(tree, &parents, &message) {
            let fault = if seal::is_claimed_in(&message) {
                "has a seal that does not hold: it was made with another state key"
            } else {
                "has no seal: it was made with no state key"
            };
            return Err(Error::new(format!(
                "the checkpoint {} {fault}, or someone changed the run's branch",
                tip.short()
            ))
            .hint("use the state key that the run was started with, or start a new run"));
        }
        let folder = Folder::at(repo, tip, Some(key))?;
        let seal = Seal { key: key.clone(), encrypts: folder.is_encrypted() };
        Self::from_folder(&folder, tip, Protection::Sealed(seal))
    }

    fn from_folder(folder: &Folder<'_>, tip: Sha, protection: Protection) -> Result<Self> {
        let Versioned { format, content } = folder.json::<Versioned<serde_json::Value>>(MANIFEST)?;
        if format > FORMAT {
            return Err(Error::new(format!(
                "the run is stored in format {format}, and this version reads up to {FORMAT}"
            ))
            .hint("upgrade attractor"));
        }
        let manifest = Manifest::deserialize(content).trying_to(format!("read {MANIFEST}"))?;
        Ok(Self { manifest, checkpoint: folder.checkpoint()?, tip, protection })
    }

    pub fn state(&self) -> &State {
        &self.checkpoint.state
    }

    /// Whether it carries a seal that no key has been tried on.
    pub fn has_unchecked_seal(&self) -> bool {
        matches!(self.protection, Protection::Unchecked { .. })
    }

    /// Whether its prompts, replies and context are missing, for want of the key.
    pub fn is_outline(&self) -> bool {
        matches!(self.protection, Protection::Unchecked { is_encrypted: true })
    }

    pub(super) fn encrypting_key(&self) -> Option<&StateKey> {
        match &self.protection {
            Protection::Sealed(Seal { key, encrypts: true }) => Some(key),
            _ => None,
        }
    }

    /// The full name of the ref that the run's commits have gone to.
    pub fn result_ref(&self) -> Option<String> {
        let id = &self.manifest.run;
        self.checkpoint.published.map(|_| match (&self.manifest.origin, &self.checkpoint.delivery) {
            (Origin::Terminal { .. }, _) => branch_ref(&id.result_branch()),
            (_, Some(Delivery::Patch)) => id.patch_ref(),
            (_, Some(Delivery::Offered { .. })) => branch_ref(&id.review_branch()),
            (Origin::Forge(commission), _) => branch_ref(&commission.branch),
        })
    }
}
