//! The folder in which a run's nodes work, and how its state gets into and out of git.

mod index;
mod swap;
mod switch;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::{fs, panic, thread};

use gix::bstr::{BString, ByteSlice};
use gix::index::entry::Stat;
use gix::index::{File as IndexFile, State as Index};
use gix::objs::Kind;
use gix::refs::transaction::{PreviousValue, RefEdit};
use gix::worktree::add::Head;

use super::checkout::Destination;
use super::import::import;
use super::refs::edit_ref;
use super::scan::Scanner;
use super::watch::{self, Watcher};
use super::{Identity, Repo, Sha, Work, large, private};
use crate::error::{Attempt, Error, Result};
use index::{Content, FROZEN, content, differences, index_of, staged_entries, stat, write_index};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// Only the paths that were seen to change.
    Changes,
    /// Every path, for when a missed change would be lost for good.
    Everything,
}

pub struct Worktree {
    root: PathBuf,
    git_folder: PathBuf,
    /// Where a swap keeps the files that it displaces.
    aside: PathBuf,
    borrowed_objects: PathBuf,
    source: Repo,
    /// Opened before any node ran, so it knows nothing that a node has configured.
    private: gix::Repository,
    index: IndexFile,
    index_stat: Option<Stat>,
    /// The index's entries whose files git has been told not to look at, as in a sparse checkout.
    frozen: Vec<(BString, Content)>,
    scanner: Scanner,
    work: Work,
    /// The files as the last scan found them. They are the work's, but for what has been disowned.
    on_disk: Sha,
    /// The files before and after changes that are nobody's work.
    disowned: Option<(Sha, Sha)>,
    swap: Option<swap::Swap>,
    /// The last swap, until HEAD and the index are known to be free of it.
    swapped: Option<swap::Swapped>,
    /// What the file `.git` said when it was made.
    pointer: Vec<u8>,
    /// A step has left git unable to work here, so the next one needs a new worktree.
    is_spoilt: bool,
}

impl Worktree {
    /// Checks `work` out in a new linked worktree of a new private repository, both inside `folder`.
    pub fn create(source: &Repo, folder: &Path, work: Work, identity: &Identity) -> Result<Self> {
        Self::watched_by(watch::watcher(), source, folder, work, identity)
    }

    pub(super) fn watched_by(
        watcher: Box<dyn Watcher>,
        source: &Repo,
        folder: &Path,
        work: Work,
        identity: &Identity,
    ) -> Result<Self> {
        let (root, never) = (folder.join("worktree"), AtomicBool::new(false));
        let branch = Head::Attached(private::BRANCH.try_into().trying_to("name a branch")?);
        let bare = private::create(source, &folder.join("git"), work.head, identity)?;
        let private = bare.prepare_add_worktree(&root, branch, &never)?.persist()?;

        let mut files = Index::from(source.gix.index_from_tree(&work.files.0)?);
        source.check_out(&mut files, &private, &root, Destination::Empty).map_err(|error| {
            match source.uses_lfs(work.files) {
                Ok(true) => {
                    error.hint("check that git-lfs is installed, and can fetch the repository's objects")
                }
                _ => error,
            }
        })?;
        outlast_clock_tick(folder).trying_to("read the file system's clock")?;

        let index =
            if work.staged == work.files { files.clone() } else { index_of(source, work.staged, &files)? };
        let mut index = IndexFile::from_state(index, private.index_path());
        let (index_stat, scanner) = thread::scope(|scope| {
            let writing = scope.spawn(|| write_index(&mut index));
            let scanner = Scanner::new(source.clone(), &root, files, watcher);
            (writing.join().unwrap_or_else(|why| panic::resume_unwind(why)), scanner)
        });
        let worktree = Self {
            scanner: scanner?,
            index,
            index_stat: index_stat?,
            frozen: Vec::new(),
            git_folder: folder.join("git"),
            aside: folder.join("aside"),
            borrowed_objects: source.objects_folder()?,
            on_disk: work.files,
            disowned: None,
            swap: None,
            swapped: None,
            pointer: fs::read(root.join(".git")).trying_to("read the worktree's `.git`")?,
            is_spoilt: false,
            source: source.clone(),
            root,
            private,
            work,
        };
        worktree.write_merge_head()?;
        Ok(worktree)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The private repository.
    pub fn git_folder(&self) -> &Path {
        &self.git_folder
    }

    /// For nodes that cannot see the source's own LFS store.
    pub fn copy_lfs_objects(&self) -> Result<()> {
        self.source.lend_lfs(self.work.files, &self.private)
    }

    /// Leaves the changes since the last capture on disk, and out of the work until a file changes again.
    pub fn disown_changes(&mut self) -> Result<()> {
        let before = self.work.files;
        let after = self.capture(Thoroughness::Everything)?.files;
        if after != before {
            (self.disowned, self.work.files) = (Some((before, after)), before);
            let paths: Vec<_> =
                self.source.changes(before, after)?.into_iter().map(|change| change.path).collect();
            private::exclude(&self.git_folder, &paths)?;
        }
        Ok(())
    }

    /// Stores the worktree's state in the source repository. Its HEAD and index are left alone.
    pub fn capture(&mut self, thoroughness: Thoroughness) -> Result<Work> {
        // To take this for the removal of every file would publish an accident.
        if !self.root.symlink_metadata().is_ok_and(|root| root.is_dir()) {
            return Err(Error::new("the worktree was removed while a step ran in it")
                .hint("resume to run that step again, from the last checkpoint's files"));
        }
        private::defuse(&self.git_folder, &self.borrowed_objects)?;
        // Of a wrecked repository nothing is believed: HEAD and the index stay as they were, and the files count.
        let is_whole = private::is_whole(&self.private);
        self.is_spoilt |= !is_whole || !self.has_its_pointer();
        let mut suspects = if is_whole { self.reread_index()? } else { Vec::new() };
        suspects.extend(self.swap_back()?);
        if thoroughness == Thoroughness::Everything || self.is_spoilt {
            suspects.push(BString::default());
        }
        self.on_disk = Sha(self.scanner.scan(self.on_disk.0, &self.index, suspects)?);
        let held = |(path, held): &(BString, Content)| {
            held.map(|(kind, id)| (path.clone(), Some((kind.into(), id))))
        };
        self.on_disk = self.source.edited(self.on_disk, self.frozen.iter().filter_map(held))?;
        self.work.files = match self.disowned {
            Some((before, after)) => self.source.overlay(before, after, self.on_disk)?,
            None => self.on_disk,
        };
        if is_whole {
            self.reread_head()?;
        }
        self.swapped.as_ref().map_or(Ok(self.work), |swapped| swapped.taken_out_of(self.work, &self.source))
    }

    fn has_its_pointer(&self) -> bool {
        let file = self.root.join(".git");
        file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == self.pointer.len() as u64)
            && fs::read(file).is_ok_and(|pointer| pointer == self.pointer)
    }

    fn reread_head(&mut self) -> Result<()> {
        // On a branch with no commit yet, the last real commit is still the one we know.
        let head = self.private.head_id().map_or(self.work.head, |id| Sha(id.detach()));
        let merge_head = fs::read_to_string(self.private.git_dir().join("MERGE_HEAD")).ok();
        let merging = merge_head.and_then(|ids| Sha::try_from(ids.lines().next()?.to_owned()).ok());
        for commit in merging.into_iter().chain((head != self.work.head).then_some(head)) {
            import(&self.private, &self.source.gix, commit.0, Kind::Commit)?;
        }
        self.work = Work { head, merging, ..self.work };
        Ok(())
    }

    /// Moves HEAD and the index to `work`. Returns false, and does nothing, if only a new worktree can be that.
    pub fn follow(&mut self, work: Work) -> Result<bool> {
        if self.is_spoilt || work.files != self.work.files {
            return Ok(false);
        }
        if work != self.work {
            self.advance(work)?;
        }
        self.swapped = None;
        Ok(true)
    }

    fn advance(&mut self, work: Work) -> Result<()> {
        let head = RefEdit::update(
            "HEAD".try_into().trying_to("name HEAD")?,
            work.head.0,
            PreviousValue::Any,
            "commit",
        );
        edit_ref(&self.private, head.with_deref(true))?;
        self.index = IndexFile::from_state(
            index_of(&self.source, work.staged, &self.index)?,
            self.private.index_path(),
        );
        self.work = work;
        self.write_index()?;
        self.write_merge_head()
    }

    fn write_index(&mut self) -> Result<()> {
        if !self.is_spoilt {
            self.index_stat = write_index(&mut self.index)?;
        }
        Ok(())
    }

    fn write_merge_head(&self) -> Result<()> {
        let merge_head = self.private.git_dir().join("MERGE_HEAD");
        match self.work.merging {
            Some(other) => fs::write(merge_head, format!("{other}\n")),
            None if merge_head.exists() => fs::remove_file(merge_head),
            None => Ok(()),
        }
        .trying_to("record the merge in progress")
    }

    /// If a node's git wrote the index, takes that in, and returns the paths whose entries changed.
    fn reread_index(&mut self) -> Result<Vec<BString>> {
        let path = self.private.index_path();
        if stat(&path) == self.index_stat {
            return Ok(Vec::new());
        }
        self.index_stat = stat(&path);
        let new = IndexFile::at_or_default(path, self.private.object_hash(), true, Default::default())
            .trying_to("read the worktree's index")?;
        if new.entries().iter().any(|entry| entry.mode.is_sparse()) {
            return Err(Error::new(
                "a step made the worktree's index sparse, and such an index cannot be stored",
            )
            .hint("use `git sparse-checkout` with `--no-sparse-index`"));
        }
        let leads_out = |name: &[u8]| matches!(name, b"" | b"." | b"..");
        if new.entries().iter().any(|entry| entry.path(&new).split_str("/").any(leads_out)) {
            return Err(Error::new("a step put a path in the worktree's index that is not in the worktree"));
        }
        let old = std::mem::replace(&mut self.index, new);
        let (removed, added) = differences(&old, &self.index);
        let mut staged = self.source.gix.edit_tree(self.work.staged.0)?;
        for (path, _) in &removed {
            staged.remove(*path)?;
        }
        for (path, content) in &added {
            let Some((kind, mut id)) = *content else { continue };
            if kind != gix::objs::tree::EntryKind::Commit {
                if !self.source.gix.has_object(id)
                    && large::is_too_large(self.private.find_header(id)?.size())
                {
                    id = large::write_stand_in(&self.source.gix)?;
                }
                import(&self.private, &self.source.gix, id, Kind::Blob)?;
            }
            staged.upsert(*path, kind, id)?;
        }
        self.work.staged = Sha(staged.write()?.detach());
        let frozen = staged_entries(&self.index).filter(|entry| entry.flags.intersects(FROZEN));
        let frozen = frozen.map(|entry| (entry.path(&self.index).to_owned(), content(entry))).collect();
        let were_frozen = std::mem::replace(&mut self.frozen, frozen).into_iter().map(|(path, _)| path);
        Ok(removed.iter().chain(&added).map(|(path, _)| (*path).to_owned()).chain(were_frozen).collect())
    }
}

/// Waits until the file system's clock has moved on. After that, no write can leave a
/// checked-out file's stat as it was, however soon it comes and whatever its size.
fn outlast_clock_tick(folder: &Path) -> std::io::Result<()> {
    let now = || {
        let probe = folder.join("clock");
        fs::write(&probe, "tick")?;
        fs::metadata(probe).map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
    };
    let start = now()?;
    while now()? == start {
        thread::sleep(std::time::Duration::from_millis(1));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
