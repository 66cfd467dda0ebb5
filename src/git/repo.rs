//! The source repository: the user's own, or the bot's mirror. Checkpoints are stored here.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::branch_ref;
use super::recent::Recent;
use crate::error::{Attempt, Error, Result};

impl From<gix::Error> for Error {
    fn from(cause: gix::Error) -> Self {
        Self::new("git").caused_by(cause)
    }
}

/// The id of a commit, tree or blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Sha(pub(super) ObjectId);

impl Sha {
    pub fn short(self) -> String {
        self.0.to_hex_with_len(7).to_string()
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Sha> for String {
    fn from(sha: Sha) -> Self {
        sha.to_string()
    }
}

impl TryFrom<String> for Sha {
    type Error = Error;

    fn try_from(hex: String) -> Result<Self> {
        ObjectId::from_hex(hex.as_bytes()).map(Self).trying_to("read an object id")
    }
}

pub struct Repo {
    pub(super) gix: gix::Repository,
    pub(super) recent: Option<Recent>,
}

impl From<gix::Repository> for Repo {
    fn from(gix: gix::Repository) -> Self {
        Self { gix, recent: None }
    }
}

impl Repo {
    /// The repository that `folder` is in.
    pub fn discover(folder: &Path) -> Result<Self> {
        let found = gix::discover(folder).map_err(|cause| {
            if folder.ancestors().any(|parent| parent.join(".git").exists()) {
                Error::from(cause).hint("check that `git status` works here")
            } else {
                Error::new(format!("{} is not in a git repository", folder.display()))
                    .hint("change to one, or make one with `git init` and a first commit")
            }
        })?;
        if found.config_snapshot().string("extensions.refStorage").is_some_and(|format| format != "files") {
            return Err(Error::new("this repository keeps its refs in a reftable, which attractor cannot read")
                .hint("convert it with `git refs migrate --ref-format=files`, or work in a clone made with `--ref-format=files`"));
        }
        Ok(found.into())
    }

    /// The top of the user's checkout.
    pub fn root(&self) -> Option<&Path> {
        self.gix.workdir()
    }

    /// A place for our own files, shared by all of the repository's worktrees.
    pub fn own_folder(&self) -> PathBuf {
        self.gix.common_dir().join("attractor")
    }

    pub fn head(&self) -> Result<Sha> {
        if self.gix.head()?.is_unborn() {
            return Err(Error::new("this repository has no commit yet, and a run starts from HEAD")
                .hint("make a first commit"));
        }
        Ok(Sha(self.gix.head_commit()?.id))
    }

    /// The full name of the branch that is checked out here.
    pub fn current_branch(&self) -> Result<Option<String>> {
        Ok(self.gix.head_name()?.map(|name| name.to_string()))
    }

    /// The remote's default branch as it was last heard of; else `main` or `master`; else the current one.
    pub fn likely_default_branch(&self) -> Result<String> {
        let origin = self.gix.try_find_reference("refs/remotes/origin/HEAD")?;
        let origin = origin.and_then(|head| head.target().try_name().map(ToString::to_string));
        let exists = |name: &String| self.tip(name).is_ok_and(|tip| tip.is_some());
        let usual = ["main", "master"].into_iter().map(branch_ref).find(exists);
        let name = origin.or(usual).or(self.current_branch()?).unwrap_or_else(|| "main".into());
        Ok(name.trim_start_matches("refs/remotes/origin/").trim_start_matches("refs/heads/").to_owned())
    }

    /// Whether any of the user's worktrees has this branch checked out.
    pub fn is_checked_out(&self, name: &str) -> Result<bool> {
        let mut heads =
            self.gix.worktrees_including_main()?.flatten().filter_map(|tree| tree.head_name().ok()?);
        Ok(heads.any(|head| head.as_bstr() == name))
    }

    pub fn tip(&self, name: &str) -> Result<Option<Sha>> {
        Ok(self.gix.try_find_reference(name)?.and_then(|found| found.try_id().map(|id| Sha(id.detach()))))
    }

    /// The direct refs whose full names start with `prefix`.
    pub fn refs(&self, prefix: &str) -> Result<BTreeMap<String, Sha>> {
        let references = self.gix.references()?;
        let direct = references.prefixed(prefix)?.flatten().filter_map(|found| {
            let id = found.try_id()?.detach();
            Some((found.name().to_string(), Sha(id)))
        });
        Ok(direct.collect())
    }

    pub fn tree_of(&self, commit: Sha) -> Result<Sha> {
        Ok(Sha(self.gix.find_commit(commit.0)?.tree_id()?.detach()))
    }

    /// For a commit's parent: a root commit has none, and adds all of its files.
    pub(super) fn tree_or_empty(&self, commit: Option<Sha>) -> Result<Sha> {
        commit.map_or(Ok(Sha(self.gix.empty_tree().id)), |commit| self.tree_of(commit))
    }

    pub fn message_of(&self, commit: Sha) -> Result<String> {
        Ok(self.gix.find_commit(commit.0)?.message_raw_sloppy().to_string())
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<Sha> {
        Ok(Sha(self.gix.write_blob(bytes)?.detach()))
    }

    pub fn read_blob(&self, blob: Sha) -> Result<Vec<u8>> {
        Ok(self.gix.find_blob(blob.0)?.take_data())
    }
}

pub(super) fn init_bare(folder: &Path, hash: gix::hash::Kind) -> Result<()> {
    let options = gix::create::Options { object_hash: Some(hash), ..Default::default() };
    gix::create::into(folder, gix::create::Kind::Bare, options)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Repo;
    use crate::git::testing::Checkout;

    #[test]
    fn a_reftable_is_refused_with_a_way_out() {
        let checkout = Checkout::new("");
        // As `git init --ref-format=reftable` leaves it, which needs git 2.45.
        checkout.sh("git config core.repositoryFormatVersion 1; git config extensions.refStorage reftable
                     echo 'ref: refs/heads/.invalid' >.git/HEAD");
        let error = Repo::discover(checkout.folder.path()).err().unwrap().in_full();
        assert!(error.contains("reftable") && error.contains("git refs migrate"), "{error}");
    }
}
