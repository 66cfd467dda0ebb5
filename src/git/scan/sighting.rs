//! What is at a path, as far as its stat tells. Most of a full scan's time goes here, so threads share it.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gix::ObjectId;
use gix::bstr::{BStr, BString};
use gix::index::State as Index;
use gix::index::entry::Stat;
use gix::objs::tree::EntryKind;

use super::folders::on_disk;
use crate::error::{Attempt, Result};
use crate::git::spread::{spread, threads_for};
use crate::git::watch::child;

const LEAST_FOLDERS_FOR_A_THREAD: usize = 16;

pub enum Sighting {
    Folder,
    /// Or a link, a pipe or a device.
    File(File),
}

pub struct File {
    pub is_tracked: bool,
    /// What it was checked out as, if nothing has touched it since.
    pub untouched: Option<(EntryKind, ObjectId)>,
    pub bytes: u64,
    /// By its owner's permission alone, as git has it. gix would take anyone's.
    pub kind: EntryKind,
    pub has_other_names: bool,
}

#[derive(Clone, Copy)]
pub struct Eye<'a> {
    pub root: &'a Path,
    pub index: &'a Index,
    pub pristine: &'a Index,
}

type Sightings = Vec<(BString, Sighting)>;

impl Eye<'_> {
    pub fn at(self, path: BString) -> Result<Option<(BString, Sighting)>> {
        let found = on_disk(self.root, path.as_ref()).symlink_metadata();
        self.sight(path, found)
    }

    pub fn inside(self, folders: &[BString]) -> Result<Sightings> {
        let threads = threads_for(folders.len(), LEAST_FOLDERS_FOR_A_THREAD);
        let shares = spread(folders.iter(), threads, || {
            |folders: &mut dyn Iterator<Item = &BString>| {
                folders.map(|folder| self.list(folder.as_ref())).collect::<Result<Vec<_>>>()
            }
        });
        Ok(shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect())
    }

    fn list(self, folder: &BStr) -> Result<Sightings> {
        let place = on_disk(self.root, folder);
        let entries = fs::read_dir(&place).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut sightings = Vec::new();
        for entry in entries.trying_to(format_args!("read {}", place.display()))? {
            let name = entry.file_name();
            if name != ".git" {
                sightings.extend(self.sight(child(folder, name.as_bytes()), entry.metadata())?);
            }
        }
        Ok(sightings)
    }

    fn sight(self, path: BString, found: io::Result<Metadata>) -> Result<Option<(BString, Sighting)>> {
        let found = match found {
            Ok(folder) if folder.is_dir() => return Ok(Some((path, Sighting::Folder))),
            Ok(file) => file,
            Err(gone) if gone.kind() == ErrorKind::NotFound && !path.is_empty() => return Ok(None),
            Err(cause) => {
                let place = on_disk(self.root, path.as_ref());
                return Err(cause).trying_to(format_args!("read {}", place.display()));
            }
        };
        let untouched = self.pristine.entry_by_path(path.as_ref()).filter(|entry| is_as(&entry.stat, &found));
        let file = File {
            is_tracked: self.index.entry_index_by_path(path.as_ref()).is_ok(),
            untouched: untouched.and_then(|entry| Some((entry.mode.to_tree_entry_mode()?.kind(), entry.id))),
            bytes: found.len(),
            kind: if found.mode() & 0o100 == 0 { EntryKind::Blob } else { EntryKind::BlobExecutable },
            has_other_names: found.nlink() > 1,
        };
        Ok(Some((path, Sighting::File(file))))
    }
}

/// An index keeps the low 32 bits of each. Any change of content, mode or owner moves the ctime.
fn is_as(Stat { mtime, ctime, ino, size, .. }: &Stat, found: &Metadata) -> bool {
    let times = [found.mtime(), found.mtime_nsec(), found.ctime(), found.ctime_nsec()];
    [mtime.secs, mtime.nsecs, ctime.secs, ctime.nsecs] == times.map(|part| part as u32)
        && [*ino, *size] == [found.ino() as u32, found.len() as u32]
}
