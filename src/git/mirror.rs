//! The bot's copy of a repository: how it is made, and kept quick.

use std::fs;
use std::path::{Path, PathBuf};

use super::repo::init_bare;
use super::scratch::Lock;
use super::{Repo, Scratch, program};
use crate::error::{Attempt, Result};

/// Each fetch adds a pack, and a lookup may try every one.
const MOST_PACKS: usize = 50;
/// In one of the 256 folders, as `git gc --auto` estimates it.
const MOST_LOOSE_OBJECTS: usize = 27;

impl Repo {
    /// Opens or makes a bare repository that obeys no configuration of this machine.
    pub fn mirror(folder: &Path, uses_sha256: bool) -> Result<Self> {
        if !folder.exists() {
            // Made aside, so that a crash never leaves half a repository in place.
            let aside = aside(folder)?;
            let new = aside.path().join("new");
            init_bare(&new, hash_kind(uses_sha256))?;
            match fs::rename(new, folder) {
                // Another thread or server has just made it.
                Err(_) if folder.exists() => {}
                renamed => renamed.trying_to("create a mirror")?,
            }
        }
        let own = [
            format!("filter.lfs.process={}", program::LFS_FILTER),
            "filter.lfs.required=true".to_owned(),
            // A fetch and the deletion of a ref both rewrite `packed-refs`.
            "core.packedRefsTimeout=10000".to_owned(),
        ];
        let folder = std::path::absolute(folder).trying_to("find the mirror")?;
        Ok(gix::open_opts(folder, gix::open::Options::isolated().config_overrides(own))?.into())
    }

    /// Repacks if packs or loose objects have piled up.
    ///
    /// No object is deleted, since a worker may be using one that no ref reaches yet.
    pub async fn tidy(&self) -> Result<()> {
        let count = |folder: &str, is_counted: fn(&Path) -> bool| {
            let entries = fs::read_dir(self.gix.common_dir().join(folder)).into_iter().flatten().flatten();
            entries.filter(|entry| is_counted(&entry.path())).count()
        };
        if count("objects/pack", |file| file.extension().is_some_and(|kind| kind == "pack")) <= MOST_PACKS
            && count("objects/17", |_| true) <= MOST_LOOSE_OBJECTS
        {
            return Ok(());
        }
        let (lock, folder) = (self.packs_lock(), self.gix.git_dir().to_owned());
        // On a thread of its own: a fetch blocks its thread while it waits for this lock.
        let repack = tokio::task::spawn_blocking(move || {
            let _turn = Lock::wait_for(&lock)?;
            program::repack(&folder)
        });
        repack.await.trying_to("repack the mirror")?
    }

    /// Held by whoever adds or removes packs. Two fetches at once would race for the same refs.
    pub(super) fn packs_lock(&self) -> PathBuf {
        self.own_folder().join("packs.lock")
    }
}

pub(super) fn hash_kind(uses_sha256: bool) -> gix::hash::Kind {
    if uses_sha256 { gix::hash::Kind::Sha256 } else { gix::hash::Kind::Sha1 }
}

/// A place from which a mirror can be renamed to `folder`, or to which it can be renamed away.
pub(super) fn aside(folder: &Path) -> Result<Scratch> {
    Scratch::new(&folder.with_file_name(".aside"), "mirror")
}
