//! A repository's files as they are at one commit.

use gix::bstr::ByteSlice;

use super::{Repo, Sha};
use crate::dot::MAX_BYTES;
use crate::error::{Error, Result};
use crate::pipeline::{Bounds, Files, discovery, join};
use crate::text::grouped;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// A few trees that hold each other many times over can spell out billions of paths.
const MOST_ENTRIES: usize = 5_000_000;

pub struct TreeFiles<'r> {
    tree: gix::Tree<'r>,
}

impl<'r> TreeFiles<'r> {
    pub fn at(repo: &'r Repo, commit: Sha) -> Result<Self> {
        Ok(Self { tree: repo.gix.find_commit(commit.0)?.tree()? })
    }

    /// The paths of the graph files within `bounds`, in order. It stops once there are too many to read.
    pub fn graphs_within(&self, bounds: &Bounds) -> Result<Vec<String>> {
        let (mut paths, mut folders) = (Vec::new(), vec![(String::new(), self.tree.id)]);
        let mut entries = 0;
        while let Some((prefix, id)) = folders.pop().filter(|_| paths.len() <= discovery::MOST_GRAPHS) {
            for entry in self.tree.repo().find_tree(id)?.iter().flatten() {
                entries += 1;
                let Ok(name) = entry.filename().to_str() else { continue };
                if entry.mode().is_tree() {
                    let folder = format!("{prefix}{name}");
                    folders.extend(bounds.enters(&folder).then(|| (folder + "/", entry.object_id())));
                } else if entry.mode().is_blob_or_symlink() && discovery::is_graph_file(name) {
                    paths.extend(Some(format!("{prefix}{name}")).filter(|path| bounds.covers(path)));
                }
            }
            if entries > MOST_ENTRIES {
                return Err(Error::new(format!("there are over {} files to search", grouped(MOST_ENTRIES)))
                    .hint("list the largest folders under `exclude` in `.attractor/config.yml`"));
            }
        }
        paths.sort();
        Ok(paths)
    }

    /// `path` with its first symbolic link replaced by that link's target; `None` if it has none.
    fn through_link(&self, path: &str) -> Result<Option<String>> {
        for end in path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]) {
            let (link, rest) = path.split_at(end);
            let Some(entry) = self.tree.lookup_entry_by_path(link)?.filter(|entry| entry.mode().is_link())
            else {
                continue;
            };
            let target = format!("{}{rest}", entry.object()?.data.as_bstr());
            let resolved = join(link.rsplit_once('/').map_or("", |(folder, _)| folder), &target);
            return resolved
                .map(Some)
                .ok_or_else(|| Error::new("a symbolic link leads out of the repository"));
        }
        Ok(None)
    }

    /// What is at `path`, past any symbolic links.
    fn entry(&self, path: &str) -> Result<Option<gix::object::tree::Entry<'r>>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            match self.through_link(&path)? {
                Some(target) => path = target,
                None => return Ok(self.tree.lookup_entry_by_path(&path)?),
            }
        }
        Err(Error::new("its symbolic links form a loop"))
    }
}

impl Files for TreeFiles<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(entry) = self.entry(path)?.filter(|entry| entry.mode().is_blob()) else { return Ok(None) };
        if entry.id().header()?.size() > MAX_BYTES as u64 {
            return Err(Error::new(format!("{path} is larger than {} MiB", MAX_BYTES >> 20)));
        }
        Ok(Some(entry.object()?.detach().data))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let Some(entry) = self.entry(folder)?.filter(|entry| entry.mode().is_tree()) else {
            return Ok(Vec::new());
        };
        let tree = self.tree.repo().find_tree(entry.object_id())?;
        let files = tree.iter().flatten().filter(|entry| entry.mode().is_blob_or_symlink());
        Ok(files.filter_map(|entry| Some(entry.filename().to_str().ok()?.to_owned())).collect())
    }
}
