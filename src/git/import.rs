//! Copies what a node committed or staged from its private repository to the source.

use std::collections::HashSet;

use gix::ObjectId;
use gix::objs::{Kind, ObjectRef, Write as _, tree};
use gix::validate::path::component::{Mode, Options};

use super::large;
use super::lfs::Pointer;
use crate::error::{Error, Result};

/// Copies `root`, which must be of this kind, and all that it refers to, stopping at objects that `to` already has.
///
/// An object is written after those it refers to, so that even a crash leaves `to` whole.
pub fn import(from: &gix::Repository, to: &gix::Repository, root: ObjectId, kind: Kind) -> Result<()> {
    let corrupt = |id| Error::new(format!("a step left a corrupt object, {id}, in its repository"));
    let mut pending = vec![(root, kind, false)];
    while let Some((id, kind, is_expanded)) = pending.pop() {
        match to.try_find_header(id)? {
            Some(known) if known.kind() == kind => continue,
            Some(_) => return Err(corrupt(id)),
            None => {}
        }
        if large::is_too_large(from.find_header(id)?.size()) {
            return Err(large::refusal(format_args!("the object {id} in a commit")));
        }
        let object = from.find_object(id)?;
        if !is_expanded && (object.kind != kind || !is_sound(&object)) {
            return Err(corrupt(id));
        }
        if is_expanded || kind == Kind::Blob {
            if let Some(pointer) = Pointer::parse(&object.data) {
                pointer.copy(from, to)?;
            }
            to.objects.write_buf(kind, &object.data)?;
            continue;
        }
        pending.push((id, kind, true));
        if kind == Kind::Tree {
            for entry in object.into_tree().iter().flatten().filter(|entry| !entry.mode().is_commit()) {
                let kind = if entry.mode().is_tree() { Kind::Tree } else { Kind::Blob };
                pending.push((entry.object_id(), kind, false));
            }
        } else if kind == Kind::Commit {
            let commit = object.into_commit();
            pending.extend(commit.parent_ids().map(|parent| (parent.detach(), Kind::Commit, false)));
            pending.push((commit.tree_id()?.detach(), Kind::Tree, false));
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
