//! Laying one set of changes over other files, whole file by whole file.

use gix::bstr::BString;

use super::diff::Side;
use super::{Repo, Sha};
use crate::error::Result;

impl Repo {
    /// The tree `under`, in which every path that differs between `old` and `new` is as `new` has it.
    pub fn overlay(&self, under: Sha, old: Sha, new: Sha) -> Result<Sha> {
        self.edited(under, self.changes(old, new)?.into_iter().map(|change| (change.path, change.new)))
    }

    /// The tree `old`, with those of its differences from `new` that the pathspecs match.
    pub fn with_changes(&self, old: Sha, new: Sha, paths: &[String]) -> Result<Sha> {
        if paths.is_empty() {
            return Ok(new);
        }
        self.edited(
            old,
            self.changes_under(old, new, paths)?.into_iter().map(|change| (change.path, change.new)),
        )
    }

    /// The tree with each path set, or else removed.
    pub(super) fn edited(&self, tree: Sha, edits: impl IntoIterator<Item = (BString, Side)>) -> Result<Sha> {
        let mut edits = Vec::from_iter(edits);
        if edits.is_empty() {
            return Ok(tree);
        }
        // Removals first, since a file may replace a folder of the same name.
        edits.sort_by_key(|(_, entry)| entry.is_some());
        let mut editor = self.gix.edit_tree(tree.0)?;
        for (path, entry) in edits {
            match entry {
                Some((mode, id)) => editor.upsert(&path, mode.kind(), id)?,
                None => editor.remove(&path)?,
            };
        }
        Ok(Sha(editor.write()?.detach()))
    }
}
