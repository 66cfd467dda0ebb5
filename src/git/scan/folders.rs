//! The folders that are watched, and where a scan must look for what has happened in them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::State as Index;

use crate::git::watch::{Watcher, child};

pub struct Folders {
    pub root: PathBuf,
    watcher: Box<dyn Watcher>,
    /// The folders whose entries are in the tree. All of them are watched.
    entered: BTreeSet<BString>,
    /// Repositories inside the worktree. Their HEADs move unseen, so they are always looked at.
    pub nested: BTreeSet<BString>,
}

impl Folders {
    pub fn of(checkout: &Index, root: &Path, watcher: Box<dyn Watcher>) -> Self {
        let mut folders =
            Self { root: root.to_owned(), watcher, entered: BTreeSet::new(), nested: BTreeSet::new() };
        folders.enter("".into());
        let mut previous = BStr::new("");
        for entry in checkout.entries() {
            let path = entry.path(checkout);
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
        folders
    }

    pub fn touched(&mut self) -> Option<Vec<BString>> {
        self.watcher.touched()
    }

    pub fn enter(&mut self, folder: &BStr) {
        self.watcher.watch(&on_disk(&self.root, folder), folder);
        self.entered.insert(folder.to_owned());
    }

    /// Forgets `place` and all below it, until a walk finds them again.
    pub fn forget(&mut self, place: &BStr) {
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
    pub fn places_to_look(&self, suspects: &[BString]) -> BTreeSet<BString> {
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

pub fn on_disk(root: &Path, path: &BStr) -> PathBuf {
    root.join(OsStr::from_bytes(path))
}

fn parent(path: &BStr) -> &BStr {
    path[..path.rfind_byte(b'/').unwrap_or(0)].as_bstr()
}

/// The path, then each folder above it, down to the empty path of the root.
fn ancestors(path: &BStr) -> impl Iterator<Item = &BStr> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path)))
}
