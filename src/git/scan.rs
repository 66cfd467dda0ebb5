//! Turns a worktree's files into the tree that `git add -A` would make, looking only where it must.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::{Mode, Stat};
use gix::index::{State as Index, fs::Metadata};
use gix::objs::tree::EntryKind;
use gix::worktree::stack::state::{attributes, ignore};

use super::checkpoint::RUN_FOLDER;
use super::watch::{Watcher, child};
use super::{large, nested};
use crate::error::{Attempt, Result};

pub struct Scanner {
    /// The source repository, pointed at the worktree: its configuration decides filters and
    /// ignores, and it receives the objects. Nothing that a node configured is read.
    source: gix::Repository,
    /// The files as they were checked out. One whose stat is unchanged is not read again.
    pristine: Index,
    folders: Folders,
    /// A write through one name of a file is not reported under its others, so while a stored
    /// file has several, every scan is a full one.
    has_hard_links: bool,
}

struct Folders {
    root: PathBuf,
    watcher: Box<dyn Watcher>,
    /// The folders whose entries are in the tree. All of them are watched.
    entered: BTreeSet<BString>,
    /// Repositories inside the worktree. Their HEADs move unseen, so they are always looked at.
    nested: BTreeSet<BString>,
}

impl Scanner {
    pub fn new(
        mut source: gix::Repository,
        root: &Path,
        pristine: Index,
        watcher: Box<dyn Watcher>,
    ) -> Result<Self> {
        source.set_workdir(root.to_owned())?;
        let mut folders =
            Folders { root: root.to_owned(), watcher, entered: BTreeSet::new(), nested: BTreeSet::new() };
        folders.enter("".into());
        let mut previous = BStr::new("");
        for entry in pristine.entries() {
            let path = entry.path(&pristine);
            if entry.mode.is_submodule() {
                folders.nested.insert(path.to_owned());
            }
            let mut folder = parent(path);
            if std::mem::replace(&mut previous, folder) != folder {
                while !folders.entered.contains(folder) {
                    folders.enter(folder);
                    folder = parent(folder);
                }
            }
        }
        Ok(Self { source, pristine, folders, has_hard_links: false })
    }

    /// Brings `tree` up to date, looking at what the watcher saw and at `suspects`.
    /// The empty path stands for everything.
    pub fn scan(&mut self, tree: ObjectId, index: &Index, mut suspects: Vec<BString>) -> Result<ObjectId> {
        let touched = self.folders.watcher.touched().filter(|_| !self.has_hard_links);
        suspects.extend(touched.unwrap_or_else(|| vec![BString::default()]));
        let places = self.folders.places_to_look(&suspects);
        if places.is_empty() {
            return Ok(tree);
        }
        let is_everything = places.contains(BStr::new(""));
        let mut editor =
            self.source.edit_tree(if is_everything { self.source.empty_tree().id } else { tree })?;
        // Rules are read from disk, so the stacks need no index, whose size would be their cost.
        let no_index = Index::new(self.source.object_hash());
        let attributes = self.source.attributes_only(&no_index, attributes::Source::WorktreeThenIdMapping)?;
        let mut walk = Walk {
            ignores: self.source.excludes(
                &no_index,
                None,
                ignore::Source::WorktreeThenIdMappingIfNotSkipped,
            )?,
            filters: gix::filter::Pipeline::new(&self.source, attributes.detach())?,
            index,
            pristine: &self.pristine,
            folders: &mut self.folders,
            pending: Vec::new(),
            stored_hard_link: false,
            ignored_hard_link: false,
        };
        for place in places {
            if !is_everything {
                editor.remove(&place)?;
            }
            walk.folders.forget(place.as_ref());
            walk.pending.push(place);
            while let Some(path) = walk.pending.pop() {
                if let Some((kind, id)) = walk.visit(path.as_ref())? {
                    editor.upsert(&path, kind, id)?;
                }
            }
        }
        self.has_hard_links = walk.stored_hard_link;
        let may_have_missed = (walk.stored_hard_link || walk.ignored_hard_link) && !is_everything;
        let tree = editor.write()?.detach();
        drop((walk, editor));
        if may_have_missed { self.scan(tree, index, vec![BString::default()]) } else { Ok(tree) }
    }
}

impl Folders {
    fn on_disk(&self, path: &BStr) -> PathBuf {
        self.root.join(OsStr::from_bytes(path))
    }

    fn enter(&mut self, folder: &BStr) {
        self.watcher.watch(&self.on_disk(folder), folder);
        self.entered.insert(folder.to_owned());
    }

    /// Forgets `place` and all below it, until a walk finds them again.
    fn forget(&mut self, place: &BStr) {
        let prefix = child(place, b"");
        for set in [&mut self.entered, &mut self.nested] {
            let below: Vec<_> =
                set.range(prefix.clone()..).take_while(|path| path.starts_with(&prefix)).cloned().collect();
            for path in below.iter().map(AsRef::as_ref).chain([place]) {
                set.remove::<BStr>(path);
            }
        }
    }

    /// The fewest paths, each directly inside an entered folder, that cover every suspect.
    fn places_to_look(&self, suspects: &[BString]) -> BTreeSet<BString> {
        let lifted: BTreeSet<_> =
            suspects.iter().chain(&self.nested).map(|path| self.lift(path.as_ref())).collect();
        let is_covered = |path: &BStr| ancestors(path).skip(1).any(|above| lifted.contains(above));
        lifted.iter().filter(|path| !is_covered(path)).map(|&path| path.to_owned()).collect()
    }

    fn lift<'p>(&self, path: &'p BStr) -> &'p BStr {
        // These change what git makes of their whole folder.
        let is_rule =
            matches!(path.rsplit_str("/").next(), Some(b".gitignore" | b".gitattributes" | b".git"));
        let mut candidates = ancestors(path).skip(usize::from(is_rule));
        candidates.find(|place| self.entered.contains(parent(place))).unwrap_or_default()
    }
}

fn parent(path: &BStr) -> &BStr {
    path[..path.rfind_byte(b'/').unwrap_or(0)].as_bstr()
}

/// The path, then each folder above it, down to the empty path of the root.
fn ancestors(path: &BStr) -> impl Iterator<Item = &BStr> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path)))
}

struct Walk<'a> {
    ignores: gix::AttributeStack<'a>,
    filters: gix::filter::Pipeline<'a>,
    index: &'a Index,
    pristine: &'a Index,
    folders: &'a mut Folders,
    pending: Vec<BString>,
    stored_hard_link: bool,
    ignored_hard_link: bool,
}

impl Walk<'_> {
    /// The tree entry for `path`, if it has one of its own. A folder's entries are queued instead.
    fn visit(&mut self, path: &BStr) -> Result<Option<(EntryKind, ObjectId)>> {
        if path == RUN_FOLDER {
            return Ok(None);
        }
        let on_disk = self.folders.on_disk(path);
        let metadata = match Metadata::from_path_no_follow(&on_disk) {
            Err(gone) if gone.kind() == ErrorKind::NotFound && !path.is_empty() => return Ok(None),
            found => found.trying_to(format_args!("read {}", on_disk.display()))?,
        };
        if metadata.is_dir() {
            return self.visit_folder(path, &on_disk);
        }
        if self.index.entry_index_by_path(path).is_err()
            && self.ignores.at_entry(path, Some(Mode::FILE))?.is_excluded()
        {
            self.ignored_hard_link |= on_disk.symlink_metadata().is_ok_and(|file| file.nlink() > 1);
            return Ok(None);
        }
        if let Some(entry) = self.pristine.entry_by_path(path)
            && Stat::from_fs(&metadata).is_ok_and(|stat| stat == entry.stat)
        {
            return Ok(entry.mode.to_tree_entry_mode().map(|mode| (mode.kind(), entry.id)));
        }
        let source = self.filters.repo();
        if large::is_too_large(metadata.len()) && !large::goes_to_lfs(source, path)? {
            let kind = if metadata.is_executable() { EntryKind::BlobExecutable } else { EntryKind::Blob };
            return Ok(Some(match self.pristine.entry_by_path(path) {
                Some(entry) if large::is_unchanged(source, &on_disk, metadata.len(), entry.id)? => {
                    (kind, entry.id)
                }
                _ => (kind, large::write_stand_in(source)?),
            }));
        }
        let stored =
            self.filters.worktree_file_to_object(path, self.index).trying_to(format_args!("store {path}"))?;
        self.stored_hard_link |= stored.as_ref().is_some_and(|(.., metadata)| metadata.nlink() > 1);
        Ok(stored.map(|(id, kind, _)| (kind, id)))
    }

    fn visit_folder(&mut self, path: &BStr, on_disk: &Path) -> Result<Option<(EntryKind, ObjectId)>> {
        for rules in [".gitignore", ".gitattributes"].map(|name| on_disk.join(name)) {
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
                return Ok(None);
            }
            if submodule.is_some() || on_disk.join(".git").symlink_metadata().is_ok() {
                self.folders.nested.insert(path.to_owned());
                // A submodule's git folder is in the run's repository, beside the worktree.
                let head = self.folders.root.parent().and_then(|bounds| nested::head(on_disk, bounds));
                // A submodule that nobody checked out is an empty folder, and stays as it was.
                if let Some(commit) = head.or(submodule.map(|entry| entry.id)) {
                    return Ok(Some((EntryKind::Commit, commit)));
                }
            }
        }
        self.folders.enter(path);
        let names = std::fs::read_dir(on_disk)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>())
            .trying_to(format_args!("read {}", on_disk.display()))?;
        self.pending
            .extend(names.iter().filter(|name| *name != ".git").map(|name| child(path, name.as_bytes())));
        Ok(None)
    }
}
