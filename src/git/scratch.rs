//! Locks that die with their process, and temporary folders that do not outlive it for long.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{io, iter};

use super::spread::{spread, threads_for};
use crate::error::{Attempt, Result};

const LEAST_FOLDERS_FOR_A_THREAD: usize = 16;
const DEEPEST_SHARED: usize = 8;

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
            let turn = turn_in(parent)?;
            keep_children_apart(&turn);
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
        let take_over = |path: PathBuf| {
            let owner = File::open(&path).ok().filter(|folder| folder.try_lock().is_ok())?;
            Some(Self { path, _owner: owner })
        };
        let abandoned: Vec<_> = subfolders(parent).filter_map(take_over).collect();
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

/// Has ext4 give each new folder a part of the disk to itself. Otherwise a checkout must step over the
/// inodes of the last worktree, and share its locks with those of parallel branches.
fn keep_children_apart(#[cfg_attr(not(target_os = "linux"), expect(unused))] parent: &File) {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};
        // It is only a hint, and other file systems refuse it.
        let _ = ioctl_getflags(parent).and_then(|flags| ioctl_setflags(parent, flags | IFlags::TOPDIR));
    }
}

/// Follows no link.
fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// Removes the first level below `folder` that is wide enough to share out, if there is one.
fn remove_bulk(folder: &Path) {
    let below = |level: &Vec<PathBuf>| Some(level.iter().flat_map(|folder| subfolders(folder)).collect());
    let mut levels = iter::successors(Some(vec![folder.to_owned()]), below).take(DEEPEST_SHARED);
    let Some(level) = levels.find(|level| level.len() >= 2 * LEAST_FOLDERS_FOR_A_THREAD) else { return };
    let worker =
        |folders: &mut dyn Iterator<Item = &PathBuf>| folders.for_each(|it| _ = fs::remove_dir_all(it));
    spread(level.iter(), threads_for(level.len(), LEAST_FOLDERS_FOR_A_THREAD), || worker);
}

fn remove(folder: &Path) {
    remove_bulk(folder);
    if fs::remove_dir_all(folder).is_ok() {
        return;
    }
    // Some tools, such as Go's module cache, leave folders that are not writable.
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        folders.extend(subfolders(&folder));
    }
    let _ = fs::remove_dir_all(folder);
}

#[cfg(test)]
mod tests {
    use super::Scratch;
    use crate::git::testing::bash;

    #[test]
    fn a_wide_folder_goes_whole_and_what_it_links_to_stays() {
        let parent = tempfile::tempdir().unwrap();
        let scratch = Scratch::new(&parent.path().join("work"), "run").unwrap();
        bash(parent.path(), "mkdir -p kept/{1..40}; touch kept/{1..40}/a");
        bash(
            scratch.path(),
            "mkdir -p a/{1..40}/b; touch a/{1..40}/b/c; ln -s ../../kept link; chmod -w a/9/b",
        );
        drop(scratch);
        assert_eq!(bash(parent.path(), "ls work; find kept -type f | wc -l"), "40");
    }
}
