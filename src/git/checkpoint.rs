//! A checkpoint as git sees it: the worktree's files, plus a folder of the run's own.

use std::collections::BTreeMap;

use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use super::{Authorship, Identity, Repo, Sha};
use crate::error::Result;

pub(super) const RUN_FOLDER: &str = ".attractor/run";
const HOME: &str = ".attractor";
/// Where a repository's own `.attractor` is kept if it is a link or a file, and so in the way.
const DISPLACED: &str = ".attractor/run/displaced";

/// All that makes a worktree what it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// The last real commit.
    pub head: Sha,
    /// The index, as a tree.
    pub staged: Sha,
    /// Every file that git would add, as a tree.
    pub files: Sha,
    /// The other side of a merge that a node began.
    pub merging: Option<Sha>,
}

impl Repo {
    /// A clean checkout of `commit`.
    pub fn work_at(&self, commit: Sha) -> Result<Work> {
        Ok(Work { head: commit, staged: self.tree_of(commit)?, files: self.files_at(commit)?, merging: None })
    }

    /// A commit's tree without the run's folder.
    pub fn files_at(&self, commit: Sha) -> Result<Sha> {
        let tree = self.gix.find_commit(commit.0)?.tree()?;
        if tree.lookup_entry_by_path(RUN_FOLDER)?.is_none() {
            return Ok(Sha(tree.id));
        }
        let mut editor = tree.edit()?;
        match tree.lookup_entry_by_path(DISPLACED)? {
            Some(home) => editor.remove(HOME)?.upsert(HOME, home.mode().kind(), home.object_id())?,
            None => editor.remove(RUN_FOLDER)?,
        };
        Ok(Sha(editor.write()?.detach()))
    }

    /// The commits that a checkpoint needs as further parents, for `work` to be reachable from it.
    pub fn anchors(&self, before: Work, work: Work) -> Result<Vec<Sha>> {
        let mut anchors = Vec::from_iter((work.head != before.head).then_some(work.head));
        anchors.extend(work.merging.filter(|_| work.merging != before.merging));
        if work.staged != before.staged && work.staged != self.tree_of(work.head)? {
            let by = Authorship::of(Identity::bot());
            anchors.push(self.write_commit(work.staged, &[work.head], "attractor: staged changes\n", &by)?);
        }
        Ok(anchors)
    }

    /// The same for work whose files the checkpoint's own tree does not hold.
    pub fn anchors_aside(&self, work: Work) -> Result<Vec<Sha>> {
        let clean = self.work_at(work.head)?;
        let mut anchors = self.anchors(clean, work)?;
        anchors.push(match work.files == clean.files {
            true => work.head,
            false => self.write_commit(
                work.files,
                &[work.head],
                "attractor: files set aside\n",
                &Authorship::of(Identity::bot()),
            )?,
        });
        Ok(anchors)
    }

    /// The tree of `files`, with `own` in the run's folder.
    pub fn checkpoint_tree(&self, files: Sha, own: &[(&str, Sha)]) -> Result<Sha> {
        let tree = self.gix.find_tree(files.0)?;
        let mut editor = tree.edit()?;
        if let Some(home) = tree.find_entry(HOME).filter(|home| !home.mode().is_tree()) {
            editor.remove(HOME)?.upsert(DISPLACED, home.kind(), home.object_id())?;
        }
        for (name, blob) in own {
            editor.upsert(format!("{RUN_FOLDER}/{name}"), EntryKind::Blob, blob.0)?;
        }
        self.write_edited(editor)
    }

    /// The blobs in a checkpoint's own folder, by name. Empty for any other commit.
    pub fn run_folder(&self, commit: Sha) -> Result<BTreeMap<String, Sha>> {
        let entry = self.gix.find_commit(commit.0)?.tree()?.lookup_entry_by_path(RUN_FOLDER)?;
        let Some(folder) = entry.filter(|entry| entry.mode().is_tree()) else { return Ok(BTreeMap::new()) };
        let folder = self.gix.find_tree(folder.object_id())?;
        Ok(folder.iter().flatten().map(|file| (file.filename().to_string(), Sha(file.object_id()))).collect())
    }
}
