//! Files that are too large to store. gix holds a whole object in memory, so a step must not choose its size.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::ObjectId;
use gix::bstr::BStr;
use gix::objs::Kind;
use gix::worktree::stack::state::attributes::Source;

use crate::error::{Attempt, Error, Result};

/// Above this, git too stops treating a file as an ordinary one.
pub const LARGEST_STORED_MIB: u64 = 512;
/// Is captured in place of such a file, for the screening to find and leave out.
const STAND_IN: &[u8] = b"attractor: this file was too large to store\n";

pub(super) fn is_too_large(bytes: u64) -> bool {
    bytes > LARGEST_STORED_MIB << 20
}

pub(super) fn write_stand_in(repo: &gix::Repository) -> Result<ObjectId> {
    Ok(repo.write_blob(STAND_IN)?.detach())
}

pub(super) fn is_stand_in(id: ObjectId) -> bool {
    gix::objs::compute_hash(id.kind(), Kind::Blob, STAND_IN).is_ok_and(|stand_in| stand_in == id)
}

/// For what has to be read whole, and that nothing can stand in for.
pub(super) fn refusal(what: impl std::fmt::Display) -> Error {
    Error::new(format!("a step left {what}, which is over {LARGEST_STORED_MIB} MiB"))
        .hint("have the step delete it, or keep it out of git or in Git LFS")
}

/// Whether the file still is the blob `id`. It is read bit by bit.
pub(super) fn is_unchanged(repo: &gix::Repository, file: &Path, bytes: u64, id: ObjectId) -> Result<bool> {
    if repo.try_find_header(id)?.is_none_or(|header| header.size() != bytes) {
        return Ok(false);
    }
    let (action, never) = (format!("read {}", file.display()), AtomicBool::new(false));
    let mut content = File::open(file).trying_to(&action)?;
    let found = gix::objs::compute_stream_hash(
        id.kind(),
        Kind::Blob,
        &mut content,
        bytes,
        &mut gix::progress::Discard,
        &never,
    );
    Ok(found.trying_to(&action)? == id)
}

/// Whether git-lfs takes the file, which streams it and leaves git only a pointer.
pub(super) fn goes_to_lfs(repo: &gix::Repository, path: &BStr) -> Result<bool> {
    let no_index = gix::index::State::new(repo.object_hash());
    let mut rules = repo.attributes_only(&no_index, Source::WorktreeThenIdMapping)?;
    let mut filter = rules.selected_attribute_matches(["filter"]);
    rules.at_entry(path, None)?.matching_attributes(&mut filter);
    let is_asked_for =
        filter.iter_selected().any(|rule| rule.assignment.state.as_bstr() == Some("lfs".into()));
    Ok(is_asked_for && repo.config_snapshot().string("filter.lfs.process").is_some())
}
