//! Copies what a node committed or staged from its private repository to the source.

use std::collections::HashSet;

use gix::ObjectId;
use gix::objs::{Kind, ObjectRef, Write as _, tree};
use gix::validate::path::component::{Mode, Options};

use super::large;
use super::lfs::Pointer;
use crate::error::{Error, Result};

/// Copies `root` and all that it refers to, stopping at objects that `to` already has.
///
/// An object is written after those it refers to, so that even a crash leaves `to` whole.
pub fn import(from: &gix::Repository, to: &gix::Repository, root: ObjectId) -> Result<()> {
    let mut pending = vec![(root, false)];
    while let Some((id, is_expanded)) = pending.pop() {
        if to.has_object(id) {
            continue;
        }
        if large::is_too_large(from.find_header(id)?.size()) {
            return Err(large::refusal(format_args!("the object {id} in a commit")));
        }
        let object = from.find_object(id)?;
        if !is_expanded && !is_sound(&object) {
            return Err(Error::new(format!("a step left a corrupt object, {id}, in its repository")));
        }
        if is_expanded || object.kind == Kind::Blob {
            if let Some(pointer) = Pointer::parse(&object.data) {
                pointer.copy(from, to)?;
            }
            to.objects.write_buf(object.kind, &object.data)?;
            continue;
        }
        pending.push((id, true));
        if object.kind == Kind::Tree {
            let tree = object.into_tree();
            let stored_here = tree.iter().flatten().filter(|entry| !entry.mode().is_commit());
            pending.extend(stored_here.map(|entry| (entry.object_id(), false)));
        } else if object.kind == Kind::Commit {
            let commit = object.into_commit();
            pending.extend(commit.parent_ids().chain([commit.tree_id()?]).map(|id| (id.detach(), false)));
        }
    }
    Ok(())
}

/// A node can put any content under any id, and so make a commit its own parent, or a tree that git rejects.
fn is_sound(object: &gix::Object<'_>) -> bool {
    let hash = object.id.kind();
    gix::objs::compute_hash(hash, object.kind, &object.data).ok() == Some(object.id)
        && match ObjectRef::from_bytes(&object.data, object.kind, hash) {
            Ok(ObjectRef::Tree(tree)) => are_sound(&tree.entries),
            parsed => parsed.is_ok(),
        }
}

fn are_sound(entries: &[tree::EntryRef<'_>]) -> bool {
    let (rules, mut names) = (Options { protect_windows: false, ..Options::default() }, HashSet::new());
    entries.is_sorted()
        && entries.iter().all(|entry| {
            let mode = entry.mode.is_link().then_some(Mode::Symlink);
            names.insert(entry.filename)
                && gix::validate::path::component(entry.filename, mode, rules).is_ok()
        })
}
