//! Where a run's new objects wait until they have been screened. Every run on a mirror can read all of
//! that mirror's objects, so a file that is withheld must never become one of them.

use std::fs;
use std::path::{Path, PathBuf};

use gix::objs::Kind;

use super::import::import;
use super::{Repo, Work};
use crate::error::{Attempt, Result};

impl Repo {
    /// The folder that a worktree's git borrows objects from.
    pub fn objects_folder(&self) -> Result<PathBuf> {
        self.gix.common_dir().join("objects").canonicalize().trying_to("find the repository's objects")
    }

    /// This repository, but with new objects going to `folder`.
    pub fn quarantined(&self, folder: &Path) -> Result<Self> {
        let (borrowed, mut gix) = (self.objects_folder()?, self.gix.clone());
        fs::create_dir_all(folder.join("info"))
            .and_then(|()| fs::write(folder.join("info/alternates"), borrowed.as_os_str().as_encoded_bytes()))
            .trying_to("make a place for the run's objects")?;
        let hash = gix.object_hash();
        let store = gix::odb::at(folder, hash).trying_to("open the run's objects")?;
        gix.objects = gix::odb::memory::Proxy::new(store, hash).with_write_passthrough();
        Ok(Self::from(gix).remembering())
    }

    /// Takes all that `work` needs out of quarantine.
    pub fn admit(&self, quarantine: &Self, work: Work) -> Result<()> {
        let commits = [work.head].into_iter().chain(work.merging).map(|id| (id, Kind::Commit));
        let mut roots = commits.chain([work.staged, work.files].map(|id| (id, Kind::Tree)));
        roots.try_for_each(|(root, kind)| import(&quarantine.gix, &self.gix, root.0, kind))
    }
}
