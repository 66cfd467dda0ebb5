//! Moves a run's work to a new footing, as a rebase would, on objects alone.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{CommitData, Identity, Repo, Sha, Work};
use crate::error::Result;

/// What to do with a file that both sides changed, to different ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Refuse,
    /// Three-way, following renames.
    Merge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replayed {
    Done(Work),
    /// The paths that are in the way.
    Conflict(Vec<String>),
}

impl Repo {
    /// Moves work that sits on `from` onto `onto`: its commits, staged and uncommitted changes.
    ///
    /// Authors and messages are kept, and a commit whose changes `onto` already has is dropped.
    /// Work that has rewritten `from` no longer sits on it, and all that it changed is a conflict.
    pub fn replay(
        &self,
        work: Work,
        from: Sha,
        onto: Sha,
        overlap: Overlap,
        committer: &Identity,
    ) -> Result<Replayed> {
        if self.contains(work.head, onto)? && self.contains(onto, from)? {
            return Ok(Replayed::Done(work));
        }
        if !self.contains(work.head, from)? {
            return Ok(Replayed::Conflict(self.changed_paths(from, work.files, &[])?));
        }
        let mut replay = Replay { repo: self, from, onto, overlap, conflicts: BTreeSet::new() };
        let mut head = onto;
        for (commit, parent) in replay.mainline(work.head)? {
            head = replay.pick(self.read_commit(commit)?, parent, head, committer)?;
        }
        let moved = Work {
            head,
            staged: replay.merge(self.tree_of(work.head)?, self.tree_of(head)?, work.staged)?,
            files: replay.merge(self.files_at(work.head)?, self.files_at(head)?, work.files)?,
            merging: replay.sides_to_keep(work.merging, head)?.pop(),
        };
        let conflicts = Vec::from_iter(replay.conflicts);
        Ok(if conflicts.is_empty() { Replayed::Done(moved) } else { Replayed::Conflict(conflicts) })
    }
}

struct Replay<'a> {
    repo: &'a Repo,
    from: Sha,
    onto: Sha,
    overlap: Overlap,
    conflicts: BTreeSet<String>,
}

impl Replay<'_> {
    /// The commits that lead from the old footing to `head`, oldest first, each with its parent on that line.
    fn mainline(&self, head: Sha) -> Result<Vec<(Sha, Sha)>> {
        let own = HashSet::<Sha>::from_iter(self.repo.commits_since(head, &[self.from, self.onto])?);
        let (mut line, mut next) = (Vec::new(), Some(head));
        while let Some(commit) = next.take().filter(|commit| own.contains(commit)) {
            for parent in self.repo.read_commit(commit)?.parents {
                if self.repo.contains(parent, self.from)? {
                    line.push((commit, parent));
                    next = Some(parent);
                    break;
                }
            }
        }
        line.reverse();
        Ok(line)
    }

    /// Makes on `head` the changes that `commit` made to `parent`, and returns the new head.
    fn pick(&mut self, commit: CommitData, parent: Sha, head: Sha, committer: &Identity) -> Result<Sha> {
        let (base, ours) = (self.repo.tree_of(parent)?, self.repo.tree_of(head)?);
        let tree = self.merge(base, ours, commit.tree)?;
        let sides =
            self.sides_to_keep(commit.parents.iter().copied().filter(|side| *side != parent), head)?;
        let was_empty = commit.tree == base && commit.parents.len() == 1;
        if tree == ours && sides.is_empty() && !was_empty {
            return Ok(head);
        }
        self.repo.write_unsigned(&CommitData {
            tree,
            parents: [vec![head], sides].concat(),
            committer: committer.clone(),
            committed_at: gix::date::Time::now_local_or_utc(),
            ..commit
        })
    }

    /// A merge stays a merge, unless `head` has its other side already, or that side would bring
    /// back commits that a forced push took away.
    fn sides_to_keep(&self, sides: impl IntoIterator<Item = Sha>, head: Sha) -> Result<Vec<Sha>> {
        let mut kept = Vec::new();
        for side in sides {
            let shared = self.repo.merge_base(side, self.from)?;
            let is_harmless = shared.map_or(Ok(true), |shared| self.repo.contains(self.onto, shared))?;
            if is_harmless && !self.repo.contains(head, side)? {
                kept.push(side);
            }
        }
        Ok(kept)
    }

    /// The tree with both sides' changes to `base`. After a conflict it is of no use.
    fn merge(&mut self, base: Sha, ours: Sha, theirs: Sha) -> Result<Sha> {
        if base == theirs || !self.conflicts.is_empty() {
            return Ok(ours);
        }
        if self.overlap == Overlap::Refuse {
            let changes = self.repo.changes(base, ours)?;
            let our_ends: HashMap<_, _> = changes.iter().map(|change| (&change.path, change.new)).collect();
            for change in self.repo.changes(base, theirs)? {
                if our_ends.get(&change.path).is_some_and(|end| *end != change.new) {
                    self.conflicts.insert(change.path.to_string());
                }
            }
        }
        let (tree, conflicts) =
            self.repo.merge_trees([base, ours, theirs], self.overlap == Overlap::Merge)?;
        self.conflicts.extend(conflicts);
        Ok(tree)
    }
}

#[cfg(test)]
mod tests;
