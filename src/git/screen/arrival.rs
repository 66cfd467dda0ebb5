//! One changed path, and what an inspector may ask about it. Nothing is read until it asks.

use std::fs::File;
use std::io::{Cursor, ErrorKind, Read};

use gix::ObjectId;
use gix::bstr::{BStr, ByteSlice};

use crate::error::{Attempt, Result};
use crate::git::diff::{Change, Side};
use crate::git::lfs::Pointer;
use crate::git::{Repo, Sha, large};

pub struct Arrival<'a> {
    pub(super) repo: &'a Repo,
    pub(super) change: &'a Change,
    pub(super) trusted: &'a [Sha],
    /// Its content had passed already, under another name or mode.
    pub(super) is_moved: bool,
}

impl Arrival<'_> {
    /// Whether it is that folder or is inside it.
    pub fn is_under(&self, folder: &str) -> bool {
        matches!(self.change.path.strip_prefix(folder.as_bytes()), Some([] | [b'/', ..]))
    }

    pub fn path(&self) -> &BStr {
        self.change.path.as_ref()
    }

    /// Empty if the file was removed.
    pub fn name(&self) -> &[u8] {
        self.change.new.map_or(&[], |_| &self.change.path)
    }

    /// The longest part of the path, from its start, that named a file or folder already.
    pub fn old_part_of_name(&self) -> Result<&[u8]> {
        let path = self.name();
        for end in [path.len()].into_iter().chain(path.rfind_iter("/")) {
            for tree in self.trusted {
                if self.repo.entry_or_folder(*tree, path[..end].as_bstr())?.is_some() {
                    return Ok(&path[..end]);
                }
            }
        }
        Ok(&[])
    }

    /// Whether it was too large to capture, so that its content here is only a stand-in.
    pub fn is_too_large(&self) -> bool {
        self.change.new.is_some_and(|(_, id)| large::is_stand_in(id))
    }

    /// The size of its new content as git stores it, so for an LFS file that of the pointer.
    pub fn new_bytes(&self) -> Result<u64> {
        self.new_blob().map_or(Ok(0), |blob| Ok(self.repo.gix.find_header(blob)?.size()))
    }

    /// What git stores, and then what LFS stores if that is a pointer.
    pub fn new_content(&self) -> Result<Option<impl Read>> {
        self.new_blob().map(|blob| self.content(blob)).transpose()
    }

    /// The same, for each version of the path that may be pushed.
    pub fn earlier_contents(&self) -> Result<Vec<impl Read>> {
        let mut blobs = Vec::from_iter(self.earlier()?.into_iter().filter_map(blob_of));
        blobs.sort();
        blobs.dedup();
        blobs.into_iter().map(|blob| self.content(blob)).collect()
    }

    pub fn patch(&self) -> Result<Vec<u8>> {
        self.repo.patch(self.change)
    }

    /// Whether a tree that may be pushed has exactly this at this path.
    pub(super) fn is_vouched_for(&self) -> Result<bool> {
        Ok(self.earlier()?.contains(&self.change.new))
    }

    fn earlier(&self) -> Result<Vec<Side>> {
        self.trusted.iter().map(|tree| self.repo.entry(*tree, self.change.path.as_ref())).collect()
    }

    fn new_blob(&self) -> Option<ObjectId> {
        blob_of(self.change.new).filter(|_| !self.is_moved)
    }

    fn content(&self, blob: ObjectId) -> Result<impl Read + use<>> {
        let stored = self.repo.read_blob(Sha(blob))?;
        let large: Box<dyn Read> =
            match Pointer::parse(&stored).map(|pointer| File::open(pointer.file_in(&self.repo.gix))) {
                None => Box::new(std::io::empty()),
                // What is not here cannot be uploaded.
                Some(Err(missing)) if missing.kind() == ErrorKind::NotFound => Box::new(std::io::empty()),
                Some(opened) => Box::new(opened.trying_to("read an LFS object")?),
            };
        Ok(Cursor::new(stored).chain(large))
    }
}

/// A submodule's commit is not stored here.
fn blob_of(entry: Side) -> Option<ObjectId> {
    entry.filter(|(mode, _)| mode.is_blob_or_symlink()).map(|(_, id)| id)
}
