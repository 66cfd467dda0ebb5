//! Making an index, and telling what a node's git did to one.

use std::cmp::Ordering;
use std::path::Path;

use gix::bstr::BStr;
use gix::index::entry::{Flags, Stage, Stat};
use gix::index::{Entry, File as IndexFile, State as Index};

use crate::error::{Attempt, Result};
use crate::git::{Repo, Sha};

pub const FROZEN: Flags = Flags::SKIP_WORKTREE.union(Flags::ASSUME_VALID);

/// What is staged for a path: nothing for `git add -N`.
pub type Content = Option<(gix::objs::tree::EntryKind, gix::ObjectId)>;
type Staged<'i> = (&'i BStr, Content);

/// Of a conflict, only our side.
pub fn staged_entries(index: &Index) -> impl Iterator<Item = &Entry> {
    index.entries().iter().filter(|entry| matches!(entry.stage(), Stage::Unconflicted | Stage::Ours))
}

pub fn content(entry: &Entry) -> Content {
    let mode = entry.mode.to_tree_entry_mode().filter(|_| !entry.flags.contains(Flags::INTENT_TO_ADD));
    mode.map(|mode| (mode.kind(), entry.id))
}

/// What only `old` has, and what only `new` has. Even `git status` rewrites the index, so this is one pass.
pub fn differences<'i>(old: &'i Index, new: &'i Index) -> (Vec<Staged<'i>>, Vec<Staged<'i>>) {
    let in_order = |index: &'i Index| {
        staged_entries(index).map(move |entry| (entry.path(index), content(entry))).peekable()
    };
    let (mut old, mut new, mut removed, mut added) = (in_order(old), in_order(new), Vec::new(), Vec::new());
    while let Some((before, after)) = old.peek().zip(new.peek()) {
        match before.cmp(after) {
            Ordering::Less => removed.extend(old.next()),
            Ordering::Greater => added.extend(new.next()),
            Ordering::Equal => _ = (old.next(), new.next()),
        }
    }
    (removed.into_iter().chain(old).collect(), added.into_iter().chain(new).collect())
}

/// An index of `tree`, with the stats that `known` has for the same contents, so git need not reread them.
pub fn index_of(source: &Repo, tree: Sha, known: &Index) -> Result<Index> {
    let mut index = Index::from(source.gix.index_from_tree(&tree.0)?);
    for (entry, path) in index.entries_mut_with_paths() {
        if let Some(same) =
            known.entry_by_path(path).filter(|same| same.id == entry.id && same.mode == entry.mode)
        {
            entry.stat = same.stat;
            if same.flags.intersects(FROZEN) {
                entry.flags |= same.flags & (FROZEN | Flags::EXTENDED);
            }
        }
    }
    Ok(index)
}

/// Returns the file's stat, by which to tell whether a node's git has written it since.
pub fn write_index(index: &mut IndexFile) -> Result<Option<Stat>> {
    index.write(Default::default(), Default::default()).trying_to("write the worktree's index")?;
    Ok(stat(index.path()))
}

pub fn stat(path: &Path) -> Option<Stat> {
    Stat::from_fs(&gix::index::fs::Metadata::from_path_no_follow(path).ok()?).ok()
}
