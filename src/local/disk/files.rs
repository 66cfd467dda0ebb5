//! Reading a repository's files, and none that a link leads to outside it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::dot::MAX_BYTES;
use crate::error::{Attempt, Error, Result};
use crate::pipeline::Files;

pub const LEADS_OUT: &str = "a symbolic link leads out of the repository";

/// The folders that may be the repository's root, the likeliest first.
pub struct Roots(pub Vec<PathBuf>);

impl Roots {
    pub fn only(root: &Path) -> Self {
        Self(vec![root.to_owned()])
    }

    fn real_path(&self, path: &str) -> Result<Option<PathBuf>> {
        match self.0.iter().find_map(|root| Some((root, root.join(path).canonicalize().ok()?))) {
            Some((root, real)) if leaves(root, &real) => Err(Error::new(LEADS_OUT)),
            found => Ok(found.map(|(_, real)| real)),
        }
    }
}

impl Files for Roots {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.real_path(path)?.filter(|real| real.is_file()).map(|real| read(&real)).transpose()
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let Some(real) = self.real_path(folder)?.filter(|real| real.is_dir()) else { return Ok(Vec::new()) };
        let entries = real.read_dir().trying_to(format_args!("list {folder}"))?.flatten();
        Ok(entries
            .filter(|entry| !entry.path().is_dir())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect())
    }
}

pub fn leaves(root: &Path, real: &Path) -> bool {
    !real.starts_with(root) || real.starts_with(root.join(".git"))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .trying_to(format_args!("read {}", path.display()))
        .map_err(|error| error.hint("check the path; `attractor list` shows the pipelines here"))?;
    Ok(bytes)
}

/// A file of the checkout, unless it is missing, unreadable, or a link that leads out.
pub fn read_within(root: &Path, path: &str) -> Option<Vec<u8>> {
    Roots::only(root).read(path).ok()?
}
