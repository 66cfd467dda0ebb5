//! Turns a worktree's files into the tree that `git add -A` would make, looking only where it must.

mod folders;
mod sighting;
mod store;
mod walk;

use std::path::Path;

use gix::ObjectId;
use gix::bstr::{BStr, BString};
use gix::index::State as Index;

use super::Repo;
use super::watch::Watcher;
use crate::error::Result;
use folders::Folders;
use walk::Walk;

pub struct Scanner {
    /// The source repository, pointed at the worktree: its configuration decides filters and
    /// ignores, and it receives the objects. Nothing that a node configured is read.
    source: Repo,
    /// The files as they were checked out. One whose stat is unchanged is not read again.
    pristine: Index,
    folders: Folders,
    /// A write through one name of a file is not reported under its others, so while a stored
    /// file has several, every scan is a full one.
    has_hard_links: bool,
}

impl Scanner {
    pub fn new(mut source: Repo, root: &Path, pristine: Index, watcher: Box<dyn Watcher>) -> Result<Self> {
        source.gix.set_workdir(root.to_owned())?;
        let folders = Folders::of(&pristine, root, watcher);
        Ok(Self { source, pristine, folders, has_hard_links: false })
    }

    /// Brings `tree` up to date, looking at what the watcher saw and at `suspects`.
    /// The empty path stands for everything.
    pub fn scan(&mut self, tree: ObjectId, index: &Index, mut suspects: Vec<BString>) -> Result<ObjectId> {
        let touched = self.folders.touched().filter(|_| !self.has_hard_links);
        suspects.extend(touched.unwrap_or_else(|| vec![BString::default()]));
        let places = self.folders.places_to_look(&suspects);
        if places.is_empty() {
            return Ok(tree);
        }
        let (source, is_everything) = (&self.source.gix, places.contains(BStr::new("")));
        let mut editor = source.edit_tree(if is_everything { source.empty_tree().id } else { tree })?;
        for place in places.iter().filter(|_| !is_everything) {
            editor.remove(place)?;
        }
        let found = Walk::new(source, index, &self.pristine, &mut self.folders)?.through(places)?;
        let stored = store::all(source, index, &found.changed)?;
        for (path, kind, id) in found.known.into_iter().chain(stored) {
            editor.upsert(&path, kind, id)?;
        }
        let tree = self.source.write_edited(editor)?.0;
        self.has_hard_links = found.changed.iter().any(|(_, file)| file.has_other_names);
        let may_have_missed = (self.has_hard_links || found.has_ignored_hard_link) && !is_everything;
        if may_have_missed { self.scan(tree, index, vec![BString::default()]) } else { Ok(tree) }
    }
}

type TreeEntry = (BString, gix::objs::tree::EntryKind, ObjectId);
