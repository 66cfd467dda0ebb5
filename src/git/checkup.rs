//! A mirror is only a cache. What a killed process left in it is cleared away, and a damaged one is made anew.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use gix::progress::Discard;

use super::scratch::Lock;
use super::{Repo, mirror, program};
use crate::error::{Attempt, Result};

/// An outage of the forge casts doubt again and again, so each check is followed by a rest this many times as long.
const REST: u32 = 50;
/// A lock or half-written object of this age is no live process's.
const ABANDONED: Duration = Duration::from_hours(1);

/// When a mirror is checked: at this process's first use of it, and after any trouble.
#[derive(Default)]
pub struct Checkup {
    is_trusted: AtomicBool,
    rests_until: Mutex<Option<Instant>>,
}

impl Checkup {
    pub fn doubt(&self) {
        self.is_trusted.store(false, Ordering::Relaxed);
    }

    /// Opens or makes the mirror, after a check if one is due. It blocks.
    pub fn open(&self, folder: &Path, uses_sha256: bool) -> Result<Repo> {
        let mut rests_until = self.rests_until.lock().unwrap_or_else(PoisonError::into_inner);
        let began = Instant::now();
        if !self.is_trusted.load(Ordering::Relaxed) && rests_until.is_none_or(|end| end <= began) {
            if folder.exists() && !is_sound(folder, uses_sha256)? {
                tracing::warn!("{} is damaged, and will be fetched anew", folder.display());
                let aside = mirror::aside(folder)?;
                fs::rename(folder, aside.path().join("damaged")).trying_to("remove a damaged mirror")?;
            }
            self.is_trusted.store(true, Ordering::Relaxed);
            *rests_until = Some(Instant::now() + began.elapsed() * REST);
        }
        Repo::mirror(folder, uses_sha256).inspect_err(|_| self.doubt())
    }
}

fn is_sound(folder: &Path, uses_sha256: bool) -> Result<bool> {
    let Ok(mirror) = Repo::mirror(folder, uses_sha256) else { return Ok(false) };
    let _turn = Lock::wait_for(&mirror.packs_lock())?;
    mirror.clear_what_a_fetch_left();
    mirror.clear_abandoned_files();
    Ok(mirror.gix.object_hash() == mirror::hash_kind(uses_sha256)
        && mirror.verify().is_ok()
        && program::is_connected(mirror.gix.git_dir())?)
}

impl Repo {
    /// Reads every ref, and checks every byte of every object against its hash.
    fn verify(&self) -> Result<()> {
        let (objects, hash, never) = (self.objects_folder()?, self.gix.object_hash(), AtomicBool::new(false));
        for found in self.gix.references()?.all()? {
            found.trying_to("read a ref")?;
        }
        for index in files_in(&objects.join("pack")).filter(|file| has_extension(file, "idx")) {
            let bundle = gix::odb::pack::Bundle::at(index, hash)?;
            bundle.index.verify_checksum(&mut Discard, &never)?;
            bundle.pack.verify_checksum(&mut Discard, &never)?;
        }
        gix::odb::loose::Store::at(objects, hash).verify_integrity(&mut Discard, &never)?;
        Ok(())
    }

    /// The caller holds the lock that every fetch does, so none of this is in use.
    fn clear_what_a_fetch_left(&self) {
        let folder = self.gix.common_dir();
        let fetched =
            ["", "refs/remotes", "refs/attractor", "refs/pull", "refs/tags"].map(|name| folder.join(name));
        let (top, below) = (files_in(&fetched[0]), fetched[1..].iter().flat_map(|refs| files_below(refs)));
        let locks = top.chain(below).filter(|file| has_extension(file, "lock"));
        let packs = files_in(&folder.join("objects/pack"))
            .filter(|file| is_temporary(file) || has_extension(file, "keep"));
        locks.chain(packs).for_each(remove);
    }

    /// Removes the half-written objects, and the locks on our own branches, that a kill left long ago.
    pub fn clear_abandoned_files(&self) {
        let folder = self.gix.common_dir();
        let objects = files_in(&folder.join("objects")).filter(|file| is_temporary(file));
        let locks =
            files_below(&folder.join("refs/heads/attractor")).filter(|file| has_extension(file, "lock"));
        let age = |file: &PathBuf| file.metadata().ok()?.modified().ok()?.elapsed().ok();
        objects.chain(locks).filter(|file| age(file).is_some_and(|age| age > ABANDONED)).for_each(remove);
    }
}

/// As gix names them. Git's own have a hyphen, and are git's to remove.
fn is_temporary(file: &Path) -> bool {
    let rest = file.file_name().and_then(|name| name.to_str()?.strip_prefix(".tmp"));
    rest.is_some_and(|rest| rest.bytes().all(|letter| letter.is_ascii_alphanumeric()))
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten()
        .map(ignore::DirEntry::into_path)
}

fn remove(file: PathBuf) {
    // If it stays and is in the way, whatever it stops will say so.
    let _ = fs::remove_file(file);
}

#[cfg(test)]
mod tests;
