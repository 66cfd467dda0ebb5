//! Showing one step some files as another commit has them, with neither git nor a capture the wiser.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::Flags;
use gix::objs::tree::EntryKind;

use super::{FROZEN, Worktree};
use crate::error::{Attempt, Error, Result};
use crate::git::watch::child;
use crate::git::{Arrival, Inspector, Repo, Sha, Work, private};
use crate::pipeline;

const MOST_LINKS: usize = 8;
const MOST_FILES: usize = 20_000;

/// Whether a file or folder of this name, in any folder, is swapped.
pub type Chooser = fn(&[u8]) -> bool;

#[derive(Default)]
pub struct Swap {
    /// Each is kept under its position in this list.
    set_aside: Vec<BString>,
    written: Vec<BString>,
    /// The index entries that git was told not to look at.
    frozen: Vec<BString>,
    excludes_before: Vec<u8>,
}

/// What a step's git may have recorded in spite of the swap, as `git add --force` does.
pub struct Swapped {
    paths: BTreeSet<BString>,
    before: Work,
}

impl Swapped {
    /// `work`, with no change to these paths in its index or its new commits.
    pub fn taken_out_of(&self, work: Work, repo: &Repo) -> Result<Work> {
        let before = Work { files: work.files, ..self.before };
        Ok(repo.screen(before.head, before, work, self)?.work)
    }
}

impl Inspector for Swapped {
    type Finding = ();

    fn inspect(&self, change: &Arrival<'_>) -> Result<Option<()>> {
        Ok(self.paths.contains(change.path()).then_some(()))
    }

    fn censor(&self, text: &str) -> String {
        text.to_owned()
    }
}

#[derive(PartialEq)]
struct File {
    content: Vec<u8>,
    is_executable: bool,
}

impl Worktree {
    /// Until the next capture, the chosen files are those of `commit` and no others, ignored or not.
    /// One that is already the same is left alone, so a step's change to it counts.
    pub fn swap_in(&mut self, commit: Sha, is_chosen: Chooser) -> Result<()> {
        let (wanted, mut swap) = (self.source.chosen_files(commit, is_chosen)?, Swap::default());
        self.exchange(wanted, is_chosen, &mut swap)
            .trying_to("put the default branch's agent settings in place")?;
        if swap.set_aside.is_empty() && swap.written.is_empty() {
            return Ok(());
        }
        for (entry, path) in self.index.entries_mut_with_paths() {
            if !entry.flags.intersects(FROZEN)
                && swap.set_aside.iter().chain(&swap.written).any(|it| it == path)
            {
                entry.flags |= Flags::SKIP_WORKTREE | Flags::EXTENDED;
                swap.frozen.push(path.to_owned());
            }
        }
        swap.excludes_before = private::exclude(&self.git_folder, &swap.written)?;
        let paths = swap.set_aside.iter().chain(&swap.written).cloned().collect();
        (self.swap, self.swapped) = (Some(swap), Some(Swapped { paths, before: self.work }));
        self.write_index()
    }

    fn exchange(
        &self,
        mut wanted: BTreeMap<BString, File>,
        is_chosen: Chooser,
        swap: &mut Swap,
    ) -> io::Result<()> {
        fs::create_dir_all(&self.aside)?;
        for path in self.chosen_on_disk(is_chosen)? {
            let on_disk = self.root.join(os(&path));
            if wanted.get(&path).is_some_and(|file| file.is_at(&on_disk)) {
                wanted.remove(&path);
            } else {
                fs::rename(on_disk, self.aside.join(swap.set_aside.len().to_string()))?;
                swap.set_aside.push(path);
            }
        }
        for (path, File { content, is_executable }) in wanted {
            let Some(place) = vacate(&self.root, &path, true)? else { continue };
            let mode = if is_executable { 0o777 } else { 0o666 };
            fs::File::options().write(true).create_new(true).mode(mode).open(place)?.write_all(&content)?;
            swap.written.push(path);
        }
        Ok(())
    }

    /// All but folders. Links are not followed.
    fn chosen_on_disk(&self, is_chosen: Chooser) -> io::Result<Vec<BString>> {
        let (mut found, mut folders) = (Vec::new(), vec![(BString::default(), false)]);
        while let Some((folder, is_inside)) = folders.pop() {
            for entry in fs::read_dir(self.root.join(os(&folder)))? {
                let entry = entry?;
                let name = entry.file_name();
                let (path, counts) =
                    (child(folder.as_ref(), name.as_bytes()), is_inside || is_chosen(name.as_bytes()));
                if entry.file_type()?.is_dir() {
                    folders.push((path, counts));
                } else if counts {
                    found.push(path);
                }
            }
        }
        Ok(found)
    }

    /// Undoes a swap, once the step's index has been read. Returns the paths that it had touched.
    pub(super) fn swap_back(&mut self) -> Result<Vec<BString>> {
        let Some(Swap { set_aside, written, frozen, excludes_before }) = self.swap.take() else {
            return Ok(Vec::new());
        };
        let put_back = || {
            written.iter().try_for_each(|path| vacate(&self.root, path, false).map(drop))?;
            for (position, path) in set_aside.iter().enumerate() {
                if let Some(place) = vacate(&self.root, path, true)? {
                    fs::rename(self.aside.join(position.to_string()), place)?;
                }
            }
            fs::remove_dir_all(&self.aside)?;
            private::set_excludes(&self.git_folder, &excludes_before)
        };
        put_back().trying_to("put the run's own agent settings back")?;
        for (entry, path) in self.index.entries_mut_with_paths() {
            if frozen.iter().any(|it| it == path) {
                entry.flags.remove(Flags::SKIP_WORKTREE | Flags::EXTENDED);
            }
        }
        self.frozen.retain(|(path, _)| !frozen.contains(path));
        self.write_index()?;
        Ok([set_aside, written].concat())
    }
}

impl File {
    fn is_at(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|found| {
            let is_executable = found.permissions().mode() & 0o100 != 0;
            found.is_file() && (found.len(), is_executable) == (self.content.len() as u64, self.is_executable)
        }) && fs::read(path).is_ok_and(|content| content == self.content)
    }
}

/// Removes whatever is at `path`, and returns its place. `None` if anything but a folder is on the way there.
pub(super) fn vacate(root: &Path, path: &BString, makes_folders: bool) -> io::Result<Option<PathBuf>> {
    let mut place = root.to_owned();
    for name in os(path) {
        match place.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Err(cause) if cause.kind() == ErrorKind::NotFound && makes_folders => fs::create_dir(&place)?,
            _ => return Ok(None),
        }
        place.push(name);
    }
    match place.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(&place)?,
        Ok(_) => fs::remove_file(&place)?,
        Err(_) => {}
    }
    Ok(Some(place))
}

fn os(path: &BString) -> &Path {
    OsStr::from_bytes(path).as_ref()
}

impl Repo {
    /// A link is replaced by what it leads to in `commit`, since in the worktree it would lead to the run's files.
    fn chosen_files(&self, commit: Sha, is_chosen: Chooser) -> Result<BTreeMap<BString, File>> {
        let index = self.gix.index_from_tree(&self.tree_of(commit)?.0)?;
        let chosen = index.entries().iter().filter(|entry| entry.path(&index).split_str("/").any(is_chosen));
        let mut pending: Vec<_> = chosen.map(|entry| (entry.path(&index).to_owned(), entry, 0)).collect();
        let mut files = BTreeMap::new();
        while let Some((path, entry, links)) = pending.pop() {
            match entry.mode.to_tree_entry_mode().map(|mode| mode.kind()) {
                Some(EntryKind::Link) if links < MOST_LINKS => {
                    let Some(target) = target(entry.path(&index), &self.read_blob(Sha(entry.id))?) else {
                        continue;
                    };
                    for reached in index.prefixed_entries(target.as_str().into()).unwrap_or_default() {
                        let rest = &reached.path(&index)[target.len()..];
                        if rest.is_empty() || rest.starts_with(b"/") {
                            pending.push(([&path[..], rest].concat().into(), reached, links + 1));
                        }
                    }
                }
                Some(kind @ (EntryKind::Blob | EntryKind::BlobExecutable)) => {
                    let content = self.read_blob(Sha(entry.id))?;
                    files.insert(path, File { content, is_executable: kind == EntryKind::BlobExecutable });
                }
                _ => {}
            }
            if files.len() + pending.len() > MOST_FILES {
                return Err(Error::new(format!(
                    "the agent settings at {} are over {MOST_FILES} files",
                    commit.short()
                ))
                .hint("look for a link among them that leads to a large folder"));
            }
        }
        Ok(files)
    }
}

/// `None` if it is outside the repository.
fn target(link: &BStr, content: &[u8]) -> Option<String> {
    let folder = link.to_str().ok()?.rsplit_once('/').map_or("", |(folder, _)| folder);
    pipeline::join(folder, content.to_str().ok()?)
}
