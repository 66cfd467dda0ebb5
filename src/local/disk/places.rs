//! The folders that matter, and paths as the user knows them.

use std::path::{Path, PathBuf};

use crate::error::{Attempt, Result};

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().trying_to("find the current folder")
}

pub fn cache_folder() -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| std::env::home_dir().map(|home| home.join(".cache")));
    cache.unwrap_or_else(std::env::temp_dir).join("attractor")
}

/// The top of the checkout that `folder` is in.
pub fn repository_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|parent| parent.join(".git").exists())
}

/// A path as the user would type it from the current folder.
pub fn shown(file: &Path) -> String {
    let here = current_folder().unwrap_or_default();
    let root = repository_root(&here).unwrap_or(&here);
    let within = here.ancestors().take_while(|folder| folder.starts_with(root)).enumerate();
    let relative =
        within.filter_map(|(ups, folder)| Some(("../".repeat(ups), file.strip_prefix(folder).ok()?))).next();
    let (ups, rest) = relative.unwrap_or((String::new(), file.strip_prefix(".").unwrap_or(file)));
    format!("{ups}{}", rest.display())
}
