//! Loading one graph from its file.

use std::collections::BTreeSet;
use std::path::Path;

use super::files::{Roots, read};
use super::{current_folder, repository_root, settings_or_defaults};
use crate::error::{Attempt, Result};
use crate::lint;
use crate::pipeline::{Files, Loaded};

/// One graph on disk, and the files that it may name.
pub struct GraphFile {
    path: String,
    content: Result<Vec<u8>>,
    roots: Roots,
    pub handlers: BTreeSet<String>,
}

impl Files for GraphFile {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.roots.read(path)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.roots.list(folder)
    }

    fn handlers(&self) -> BTreeSet<String> {
        self.handlers.clone()
    }
}

pub fn load(file: &Path) -> Result<Loaded> {
    Ok(GraphFile::open(file)?.check())
}

impl GraphFile {
    pub fn open(file: &Path) -> Result<Self> {
        let (bytes, here) = (read(file)?, current_folder()?);
        let folder =
            here.join(file).parent().unwrap_or(&here).canonicalize().trying_to("find the file's folder")?;
        let roots: Vec<&Path> = match repository_root(&folder) {
            Some(root) => vec![root],
            // Outside a repository, as in an unpacked archive, any folder above may have been the root.
            None => {
                let likeliest = folder.starts_with(&here).then_some(&*here);
                likeliest.into_iter().chain(folder.ancestors()).chain(repository_root(&here)).collect()
            }
        };
        let inside =
            folder.strip_prefix(roots[0]).unwrap_or(&folder).join(file.file_name().unwrap_or_default());
        let (path, roots) =
            (inside.to_string_lossy().into_owned(), Roots(roots.into_iter().map(Path::to_owned).collect()));
        // Findings quote the file, so a link in someone else's branch must not choose what is read.
        let is_link = file.is_symlink() && repository_root(&folder).is_some();
        let content = if is_link { roots.read(&path).map(|_| bytes) } else { Ok(bytes) };
        Ok(Self { path, content, roots, handlers: BTreeSet::new() })
    }

    pub fn check(&self) -> Loaded {
        match &self.content {
            Ok(bytes) => lint::check(&self.path, bytes, self),
            Err(why) => Loaded::unreadable(&self.path, why),
        }
    }
}

/// Loads a graph that the user named. It is a pipeline whatever it holds and wherever it is.
pub fn load_named(file: &Path) -> Result<Loaded> {
    let (mut loaded, path) = (load(file)?, current_folder()?.join(file));
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    if let Some(root) = folder.as_deref().and_then(repository_root)
        && !settings_or_defaults(root).may_start_itself(&loaded.sources.path)
    {
        lint::warn_of_idle_triggers(&mut loaded);
    }
    Ok(loaded)
}
