//! Writing a tree's files into a worktree.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::index::State as Index;
use gix::progress::Discard;
use gix::worktree::stack::state::attributes::Source;

use super::Repo;
use crate::error::{Attempt, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Empty,
    Occupied,
}

impl Repo {
    /// Writes the entries that are not marked to be skipped, and notes their stats.
    ///
    /// The source checks out, as it also stores: its filters and line endings apply both ways.
    pub(super) fn check_out(
        &self,
        files: &mut Index,
        private: &gix::Repository,
        root: &Path,
        destination: Destination,
    ) -> Result<()> {
        let mut options = self.gix.checkout_options(Source::IdMapping)?;
        options.destination_is_initially_empty = destination == Destination::Empty;
        options.fs = private.filesystem_options()?;
        let mut objects = self.gix.objects.clone().into_arc().trying_to("share the object store")?;
        // It holds no blobs, and the threads would queue for it.
        objects.unset_object_cache();
        let never = AtomicBool::new(false);
        gix::worktree::state::checkout(files, root, objects, &Discard, &Discard, &never, options)
            .trying_to("check out the run's files")
            .map(drop)
    }
}
