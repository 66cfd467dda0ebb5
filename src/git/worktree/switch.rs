//! Bringing a worktree to other files in place, so that its ignored files, such as a build's, stay.

use std::collections::HashSet;
use std::fs;

use gix::index::entry::Flags;

use super::swap::vacate;
use super::{Thoroughness, Worktree};
use crate::error::{Attempt, Result};
use crate::git::Work;
use crate::git::checkout::Destination;

impl Worktree {
    /// Writes only the files that differ. After `false`, the worktree is of no further use.
    pub fn switch(&mut self, work: Work) -> Result<bool> {
        let changes = self.source.changes(self.work.files, work.files)?;
        let mut sides = changes.iter().flat_map(|change| [change.old, change.new]).flatten();
        if sides.any(|(mode, _)| mode.is_commit()) {
            return Ok(false);
        }
        for change in &changes {
            let place = vacate(&self.root, &change.path, false).trying_to("update the worktree")?;
            // Like git, leave no folder that only this file had kept.
            let mut folders = place.iter().flat_map(|place| place.ancestors().skip(1));
            folders.all(|folder| folder != self.root && fs::remove_dir(folder).is_ok());
        }
        // All of the entries stay, since the checkout reads `.gitattributes` from among them.
        let mut files = self.source.gix.index_from_tree(&work.files.0)?;
        let changed: HashSet<_> = changes.iter().map(|change| change.path.as_slice()).collect();
        for (entry, path) in files.entries_mut_with_paths() {
            entry.flags.set(Flags::SKIP_WORKTREE, !changed.contains::<[u8]>(path));
        }
        if self.source.check_out(&mut files, &self.private, &self.root, Destination::Occupied).is_err() {
            return Ok(false);
        }
        self.advance(work)?;
        self.swapped = None;
        Ok(self.capture(Thoroughness::Changes)? == work)
    }
}
