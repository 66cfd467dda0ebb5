//! Which process has a run. The lock dies with its process, and its file is also how to reach that process.
//!
//! These are POSIX record locks, the kind that can be asked about without being taken. Their price
//! is that they belong to the whole process, which frees one by closing any handle on its file. So
//! a process looks its own locks up in a table, and never opens their files a second time.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{FlockType, fcntl_getlk};

use crate::error::{Attempt, Result};

pub const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// This process's locks, by their real paths.
fn own_locks() -> MutexGuard<'static, BTreeMap<PathBuf, File>> {
    static LOCKS: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    LOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub struct RunLock {
    path: PathBuf,
}

impl RunLock {
    /// `None` if it is held, by this process or another.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let mut own = own_locks();
        if own.contains_key(&real(path)) {
            return Ok(None);
        }
        let mut take = || loop {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let file = File::options().append(true).create(true).open(path)?;
            match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
                locked => locked?,
            }
            // Its last holder may have removed the file since it was opened.
            if file.metadata()?.nlink() > 0 {
                file.set_len(0)?;
                let path = real(path);
                own.insert(path.clone(), file);
                return Ok::<_, std::io::Error>(Some(Self { path }));
            }
        };
        take().trying_to(format_args!("lock {}", path.display()))
    }

    pub fn is_held(path: &Path) -> bool {
        let (own, holder) = (own_locks(), |file| fcntl_getlk(file, &FlockType::WriteLock.into()));
        own.contains_key(&real(path))
            || File::open(path).is_ok_and(|file| matches!(holder(file), Ok(Some(_))))
    }

    /// Asks the holder to cancel its run. A holder that has gone needs no asking.
    pub fn ask_to_cancel(path: &Path) {
        let _ = match own_locks().get(&real(path)) {
            Some(file) => file.set_len(1),
            None => File::options().write(true).open(path).and_then(|file| file.set_len(1)),
        };
    }

    pub fn is_asked_to_cancel(&self) -> bool {
        own_locks().get(&self.path).is_some_and(|file| file.metadata().is_ok_and(|file| file.len() > 0))
    }

    pub async fn until_asked_to_cancel(&self) {
        while !self.is_asked_to_cancel() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

impl Drop for RunLock {
    fn drop(&mut self) {
        let mut own = own_locks();
        // A file that stays is harmless, and `gc` takes it.
        let _ = fs::remove_file(&self.path);
        own.remove(&self.path);
    }
}
