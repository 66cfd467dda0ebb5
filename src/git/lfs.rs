//! Git LFS: pointers, the store that holds their contents, and which of those must travel.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::ByteSlice;
use sha2::{Digest, Sha256};

use super::{Authorship, Identity, Remote, Repo, Sha, Update};
use crate::error::{Attempt, Result};

/// The specification's bound.
const LARGEST_POINTER: u64 = 1024;

/// The SHA-256, in hex, of the content that a pointer stands for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pointer(pub(super) String);

impl Pointer {
    pub(super) fn parse(blob: &[u8]) -> Option<Self> {
        if blob.len() as u64 >= LARGEST_POINTER || !blob.starts_with(b"version ") {
            return None;
        }
        let hash = blob.to_str().ok()?.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
        (hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())).then(|| Self(hash.into()))
    }

    /// Where `repo` keeps the content, if it has it.
    pub(super) fn file_in(&self, repo: &gix::Repository) -> PathBuf {
        store(repo).join(&self.0[..2]).join(&self.0[2..4]).join(&self.0)
    }

    /// Does nothing if `from` lacks the content, or `to` has it.
    pub(super) fn copy(&self, from: &gix::Repository, to: &gix::Repository) -> Result<()> {
        let (original, copy) = (self.file_in(from), self.file_in(to));
        if copy.exists() || !original.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Ok(());
        }
        let whole_or_not_at_all = |folder: &Path| {
            fs::create_dir_all(folder)?;
            let aside = tempfile::NamedTempFile::new_in(folder)?;
            fs::copy(&original, &aside)?;
            // Other runs will take this file for what its name says.
            if sha256(aside.path())? != self.0.to_lowercase() {
                return Err(io::Error::other(format!("the content of {} has another hash", self.0)));
            }
            fs::rename(aside.path(), &copy)
        };
        copy.parent().map_or(Ok(()), whole_or_not_at_all).trying_to("store an LFS object")
    }
}

fn sha256(file: &Path) -> io::Result<String> {
    use io::BufRead;

    let (mut reader, mut hash) =
        (io::BufReader::with_capacity(1 << 16, fs::File::open(file)?), Sha256::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let length = chunk.len();
        hash.update(chunk);
        reader.consume(length);
    }
    Ok(hex::encode(hash.finalize()))
}

fn store(repo: &gix::Repository) -> PathBuf {
    let configured = repo.config_snapshot().string("lfs.storage").map(|folder| folder.to_string());
    repo.common_dir().join(configured.as_deref().unwrap_or("lfs")).join("objects")
}

impl Repo {
    /// Makes the LFS objects of the tree `files` available to worktrees.
    /// Where LFS is not used, it runs nothing and asks the remote nothing.
    pub async fn fetch_lfs(&self, remote: &Remote, files: Sha) -> Result<()> {
        if !self.uses_lfs(files)? {
            return Ok(());
        }
        // git-lfs takes only a commit.
        let commit = self.write_commit(files, &[], "attractor: files\n", &Authorship::of(Identity::bot()))?;
        self.lfs_download(remote, commit).await
    }

    pub(super) fn uses_lfs(&self, files: Sha) -> Result<bool> {
        let mut folders = vec![files.0];
        while let Some(folder) = folders.pop() {
            for entry in self.gix.find_tree(folder)?.iter().flatten() {
                if entry.mode().is_tree() {
                    folders.push(entry.object_id());
                } else if entry.filename() == ".gitattributes" && entry.mode().is_blob() {
                    let rules = self.read_blob(Sha(entry.object_id()))?;
                    let mut live = rules.lines().filter(|line| !line.trim_start().starts_with(b"#"));
                    if live.any(|line| line.contains_str("filter=lfs")) {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// The objects that these updates' new commits point to. One that is not here came from the remote.
    pub(super) fn lfs_objects_of(&self, updates: &[Update]) -> Result<Vec<Pointer>> {
        if !store(&self.gix).exists() {
            return Ok(Vec::new());
        }
        let mut known = Vec::from_iter(self.refs("refs/remotes/")?.into_values());
        known.extend(updates.iter().filter_map(|update| update.from));
        let mut pointers = BTreeSet::new();
        for tip in updates.iter().filter_map(|update| update.to) {
            for commit in self.commits_since(tip, &known)? {
                let before = self.tree_or_empty(self.first_parent(commit)?)?;
                for change in self.changes(before, self.tree_of(commit)?)? {
                    if let Some((_, blob)) = change.new.filter(|(mode, _)| mode.is_blob()) {
                        pointers.extend(self.pointer(blob)?);
                    }
                }
            }
            known.push(tip);
        }
        Ok(pointers.into_iter().filter(|pointer| pointer.file_in(&self.gix).exists()).collect())
    }

    /// Copies to `to` the contents that the pointers in `files` stand for.
    pub(super) fn lend_lfs(&self, files: Sha, to: &gix::Repository) -> Result<()> {
        if store(&self.gix).exists() {
            for entry in
                self.gix.index_from_tree(&files.0)?.entries().iter().filter(|it| !it.mode.is_submodule())
            {
                self.pointer(entry.id)?.map_or(Ok(()), |pointer| pointer.copy(&self.gix, to))?;
            }
        }
        Ok(())
    }

    /// Where the content is kept that `blob` stands for, if it is a pointer.
    pub(super) fn lfs_file(&self, blob: ObjectId) -> Result<Option<PathBuf>> {
        if !store(&self.gix).exists() {
            return Ok(None);
        }
        Ok(self.pointer(blob)?.map(|pointer| pointer.file_in(&self.gix)))
    }

    fn pointer(&self, blob: ObjectId) -> Result<Option<Pointer>> {
        if self.gix.find_header(blob)?.size() >= LARGEST_POINTER {
            return Ok(None);
        }
        Ok(Pointer::parse(&self.gix.find_blob(blob)?.data))
    }
}

#[cfg(test)]
mod tests;
