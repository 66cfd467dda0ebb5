//! Git's rules for what belongs in a tree, applied to one level of folders at a time.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use gix::bstr::{BStr, BString};
use gix::index::State as Index;
use gix::index::entry::Mode;
use gix::objs::tree::EntryKind;
use gix::worktree::stack::state::ignore;

use super::TreeEntry;
use super::folders::{Folders, on_disk};
use super::sighting::{Eye, File, Sighting};
use crate::error::{Attempt, Result};
use crate::git::checkpoint::RUN_FOLDER;
use crate::git::watch::child;
use crate::git::{large, nested};

#[derive(Default)]
pub struct Found {
    /// What needs no storing.
    pub known: Vec<TreeEntry>,
    pub changed: Vec<(BString, File)>,
    pub has_ignored_hard_link: bool,
}

pub struct Walk<'a> {
    source: &'a gix::Repository,
    ignores: gix::AttributeStack<'a>,
    index: &'a Index,
    pristine: &'a Index,
    folders: &'a mut Folders,
    found: Found,
}

impl<'a> Walk<'a> {
    pub fn new(
        source: &'a gix::Repository,
        index: &'a Index,
        pristine: &'a Index,
        folders: &'a mut Folders,
    ) -> Result<Self> {
        // Rules are read from disk, so the stack needs no index, whose size would be its cost.
        let no_index = Index::new(source.object_hash());
        let ignores = source.excludes(&no_index, None, ignore::Source::WorktreeThenIdMappingIfNotSkipped)?;
        Ok(Self { source, ignores, index, pristine, folders, found: Found::default() })
    }

    pub fn through(mut self, places: BTreeSet<BString>) -> Result<Found> {
        let root = self.folders.root.clone();
        let (eye, mut level) = (Eye { root: &root, index: self.index, pristine: self.pristine }, Vec::new());
        for place in places {
            self.folders.forget(place.as_ref());
            level.extend(eye.at(place)?);
        }
        while !level.is_empty() {
            let mut entered = Vec::new();
            for (path, sighting) in level.into_iter().filter(|(path, _)| path != RUN_FOLDER) {
                match sighting {
                    Sighting::File(file) => self.visit_file(path, file)?,
                    Sighting::Folder if self.enters(path.as_ref())? => entered.push(path),
                    Sighting::Folder => {}
                }
            }
            level = eye.inside(&entered)?;
        }
        Ok(self.found)
    }

    fn visit_file(&mut self, path: BString, file: File) -> Result<()> {
        let name: &BStr = path.as_ref();
        if !file.is_tracked && self.ignores.at_entry(name, Some(Mode::FILE))?.is_excluded() {
            self.found.has_ignored_hard_link |= file.has_other_names;
        } else if let Some((kind, id)) = file.untouched {
            self.found.known.push((path, kind, id));
        } else if large::is_too_large(file.bytes) && !large::goes_to_lfs(self.source, name)? {
            let place = on_disk(&self.folders.root, name);
            let id = match self.pristine.entry_by_path(name) {
                Some(entry) if large::is_unchanged(self.source, &place, file.bytes, entry.id)? => entry.id,
                _ => large::write_stand_in(self.source)?,
            };
            self.found.known.push((path, file.kind, id));
        } else {
            self.found.changed.push((path, file));
        }
        Ok(())
    }

    /// Whether the folder's entries belong in the tree. If so, it is watched from now on.
    fn enters(&mut self, path: &BStr) -> Result<bool> {
        let place = on_disk(&self.folders.root, path);
        for rules in [".gitignore", ".gitattributes"].map(|name| place.join(name)) {
            let Ok(file) = rules.symlink_metadata() else { continue };
            if large::is_too_large(file.len()) {
                return Err(large::refusal(child(path, rules.file_name().unwrap_or_default().as_bytes())));
            }
            // A pipe or a device might never end, and git could not store one anyway.
            if !(file.is_file() || file.is_dir() || file.is_symlink()) {
                std::fs::remove_file(&rules).trying_to(format_args!("remove {}", rules.display()))?;
            }
        }
        let tracked = self.index.entry_by_path(path);
        let submodule = tracked.filter(|entry| entry.mode.is_submodule());
        // gix counts a submodule as a directory.
        if submodule.is_some() || !path.is_empty() && !self.index.path_is_directory(path) {
            // Ignore rules do not apply to a tracked path, which a repository may have taken over.
            if tracked.is_none() && self.ignores.at_entry(path, Some(Mode::DIR))?.is_excluded() {
                return Ok(false);
            }
            if submodule.is_some() || place.join(".git").symlink_metadata().is_ok() {
                self.folders.nested.insert(path.to_owned());
                // A submodule's git folder is in the run's repository, beside the worktree.
                let head = self.folders.root.parent().and_then(|bounds| nested::head(&place, bounds));
                // A submodule that nobody checked out is an empty folder, and stays as it was.
                if let Some(commit) = head.or(submodule.map(|entry| entry.id)) {
                    self.found.known.push((path.to_owned(), EntryKind::Commit, commit));
                    return Ok(false);
                }
            }
        }
        self.folders.enter(path);
        Ok(true)
    }
}
