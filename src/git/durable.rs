//! Getting what gix has written onto the disk, since it never syncs.
//!
//! Each file is synced by name. To sync the whole file system would cost whatever else the machine has written.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::diff::tree::recorder::Change;

use super::spread::spread;
use super::{Repo, Sha};
use crate::error::{Attempt, Result};

/// A file system commits syncs that overlap as one.
const AT_ONCE: usize = 16;

impl Repo {
    /// Syncs the objects that `tip` has and `known` lack, and only then `refs`.
    pub fn sync(&self, tip: Sha, known: &[Sha], refs: &[String]) -> Result<()> {
        let objects = self.files_of_objects(tip, known)?;
        self.sync_with_folders(&objects).trying_to("write the run's objects to disk")?;
        let refs = refs.iter().map(|name| self.ref_file(name)).collect();
        self.sync_with_folders(&refs).trying_to("write the run's refs to disk")
    }

    fn files_of_objects(&self, tip: Sha, known: &[Sha]) -> Result<BTreeSet<PathBuf>> {
        let (mut objects, mut files) = (BTreeSet::new(), BTreeSet::new());
        // Git syncs the packs that it makes.
        for commit in self.commits_since(tip, known)?.into_iter().filter(|id| self.loose_file(id.0).exists())
        {
            let (before, tree) = (self.tree_or_empty(self.first_parent(commit)?)?, self.tree_of(commit)?);
            // No commit points to this tree. If it were torn, it would be taken for written.
            let without_run = self.files_at(commit)?;
            objects.extend([commit.0, tree.0, without_run.0]);
            for change in
                [self.changed_entries(before, tree)?, self.changed_entries(tree, without_run)?].concat()
            {
                if let Change::Addition { entry_mode, oid, .. } | Change::Modification { entry_mode, oid, .. } =
                    change
                    && objects.insert(oid)
                    && entry_mode.is_blob()
                {
                    files.extend(self.lfs_file(oid)?);
                }
            }
        }
        files.extend(objects.into_iter().map(|id| self.loose_file(id)));
        Ok(files)
    }

    fn loose_file(&self, id: ObjectId) -> PathBuf {
        let hex = id.to_string();
        self.gix.objects.store_ref().path().join(&hex[..2]).join(&hex[2..])
    }

    /// A file's name is in its folder, which may be new as well.
    fn sync_with_folders(&self, files: &BTreeSet<PathBuf>) -> io::Result<()> {
        let above = files.iter().flat_map(|file| file.ancestors().skip(1));
        let folders: BTreeSet<_> = above.filter(|folder| folder.starts_with(self.gix.common_dir())).collect();
        sync_each(&Vec::from_iter(files.iter().map(PathBuf::as_path)))?;
        sync_each(&Vec::from_iter(folders))
    }
}

fn sync_each(paths: &[&Path]) -> io::Result<()> {
    let worker = |mut paths: &mut dyn Iterator<Item = &Path>| Iterator::try_for_each(&mut paths, sync);
    spread(paths.iter().copied(), AT_ONCE.min(paths.len()), || worker).into_iter().collect()
}

fn sync(path: &Path) -> io::Result<()> {
    match File::open(path).and_then(|file| file.sync_all()) {
        // It is packed; or this file system cannot sync such a thing, as some cannot a folder.
        Err(cause)
            if matches!(
                cause.kind(),
                ErrorKind::NotFound | ErrorKind::InvalidInput | ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        synced => synced,
    }
}
