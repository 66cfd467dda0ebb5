//! Locks that die with their process, and temporary folders that do not outlive it for long.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Attempt, Result};

pub struct Lock {
    _file: File,
}

impl Lock {
    /// Blocks until it is free.
    pub fn wait_for(path: &Path) -> Result<Self> {
        let take = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let file = File::create(path)?;
            file.lock().map(|()| Self { _file: file })
        };
        take().trying_to(format!("lock {}", path.display()))
    }
}

/// A folder with a name never used before, so that a process left from an earlier attempt
/// cannot reach it. It is removed on drop or, after a crash, by the next sweep.
pub struct Scratch {
    path: PathBuf,
    _owner: File,
}

impl Scratch {
    pub fn new(parent: &Path, name: &str) -> Result<Self> {
        let make = || {
            fs::create_dir_all(parent)?;
            Self::sweep(parent);
            let _turn = turn_in(parent)?;
            let private = fs::Permissions::from_mode(0o700);
            let path = tempfile::Builder::new()
                .prefix(&format!("{name}."))
                .permissions(private)
                .tempdir_in(parent)?
                .keep();
            let owner = File::open(&path)?;
            owner.lock()?;
            Ok::<_, io::Error>(Self { path: path.canonicalize()?, _owner: owner })
        };
        make().trying_to(format!("make a folder in {}", parent.display()))
    }

    /// Removes the folders in `parent` whose process has gone. Whatever resists, the next sweep tries again.
    pub fn sweep(parent: &Path) {
        let Ok(turn) = turn_in(parent) else { return };
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let take_over = |path: PathBuf| {
            let owner = File::open(&path).ok().filter(|folder| folder.try_lock().is_ok())?;
            Some(Self { path, _owner: owner })
        };
        let abandoned: Vec<_> = folders.filter_map(|entry| take_over(entry.path())).collect();
        drop((turn, abandoned));
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Keeps a sweep from taking a folder between its making and its locking.
fn turn_in(parent: &Path) -> io::Result<File> {
    let folder = File::open(parent)?;
    folder.lock().map(|()| folder)
}

fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_ok() {
        return;
    }
    // Some tools, such as Go's module cache, leave folders that are not writable.
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
    }
    let _ = fs::remove_dir_all(folder);
}
