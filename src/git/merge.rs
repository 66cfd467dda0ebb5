//! Three-way merges: of trees, and of two lines of work that were forked from one.

use gix::merge::tree::TreatAsUnresolved;

use super::{Authorship, Overlap, Replayed, Repo, Sha, Work};
use crate::error::Result;

impl Repo {
    /// The tree with both sides' changes to `base`, and the paths in conflict. With any, the tree is of no use.
    pub(super) fn merge_trees(
        &self,
        [base, ours, theirs]: [Sha; 3],
        follows_renames: bool,
    ) -> Result<(Sha, Vec<String>)> {
        if base == theirs || ours == theirs {
            return Ok((ours, Vec::new()));
        }
        if base == ours {
            return Ok((theirs, Vec::new()));
        }
        let options = self.gix.tree_merge_options()?;
        let options = if follows_renames { options } else { options.with_rewrites(None) };
        let mut merged = self.gix.merge_trees(base.0, ours.0, theirs.0, Default::default(), options)?;
        let unresolved =
            merged.conflicts.iter().filter(|found| found.is_unresolved(TreatAsUnresolved::git()));
        let sides = unresolved.flat_map(|conflict| [&conflict.ours, &conflict.theirs]);
        let mut paths: Vec<_> = sides.map(|change| change.location().to_string()).collect();
        paths.sort_unstable();
        paths.dedup();
        Ok((Sha(merged.tree.write()?.detach()), paths))
    }

    /// Where the two conflict, each file that `theirs` changed is as it has it.
    pub fn merge_favouring_theirs(&self, [base, ours, theirs]: [Sha; 3]) -> Result<Sha> {
        match self.merge_trees([base, ours, theirs], true)? {
            (merged, conflicts) if conflicts.is_empty() => Ok(merged),
            _ => self.overlay(ours, base, theirs),
        }
    }

    /// `ours`, with what `theirs` has done since `base`: its files, what it staged, and its commits after `from`.
    pub fn combine(&self, [base, ours, theirs]: [Work; 3], from: Sha, by: &Authorship) -> Result<Replayed> {
        if ours == base {
            return Ok(Replayed::Done(theirs));
        }
        let (files, conflicts) = self.merge_trees([base.files, ours.files, theirs.files], true)?;
        if !conflicts.is_empty() {
            return Ok(Replayed::Conflict(conflicts));
        }
        let head = if theirs.head == base.head || self.contains(ours.head, theirs.head)? {
            ours.head
        } else if ours.head == base.head {
            theirs.head
        } else {
            match self.replay(self.work_at(theirs.head)?, from, ours.head, Overlap::Merge, &by.committer)? {
                Replayed::Done(replayed) => replayed.head,
                // As when each has committed a file that was uncommitted at the fork, and one changed it too.
                Replayed::Conflict(_) => {
                    let sides = [base.files, self.tree_of(ours.head)?, self.tree_of(theirs.head)?];
                    match self.merge_trees(sides, true)? {
                        (_, conflicts) if !conflicts.is_empty() => return Ok(Replayed::Conflict(conflicts)),
                        (tree, _) => {
                            self.write_commit(tree, &[ours.head, theirs.head], "Merge parallel work\n", by)?
                        }
                    }
                }
            }
        };
        let (staged, conflicts) = self.merge_trees([base.staged, ours.staged, theirs.staged], true)?;
        let staged = if conflicts.is_empty() { staged } else { self.tree_of(head)? };
        Ok(Replayed::Done(Work { head, staged, files, merging: ours.merging.or(theirs.merging) }))
    }
}
