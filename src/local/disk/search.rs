//! Finding the pipelines in a folder, or the one that the user names.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::files::Roots;
use super::graph::load;
use super::settings::refuse_faulty;
use super::{current_folder, repository_root, shown};
use crate::config::Config;
use crate::error::{Attempt, Error, Result};
use crate::lint::Diagnostic;
use crate::pipeline::{Bounds, Loaded, discovery};

#[derive(Default)]
pub struct Found {
    /// In order of their paths.
    pub pipelines: Vec<(PathBuf, Loaded)>,
    /// What is wrong with the settings that bounded the search.
    pub problems: Vec<Diagnostic>,
}

impl Found {
    /// Searches of one repository share its settings, whose problems are told once.
    pub fn add(&mut self, mut other: Self) {
        other.problems.retain(|problem| !self.problems.contains(problem));
        self.problems.extend(other.problems);
        self.pipelines.extend(other.pipelines);
    }
}

/// The pipelines under `folder`. Drawings and what git ignores are left out.
pub fn search(folder: &Path) -> Result<Found> {
    let here = current_folder()?;
    let folder = folder.canonicalize().trying_to(format_args!("find {}", folder.display()))?;
    let is_unpacked_here = folder.starts_with(&here) && !folder.join(discovery::HOME).is_dir();
    let root = repository_root(&folder).unwrap_or(if is_unpacked_here { &here } else { &folder });
    let (config, mut problems) = Config::read(&Roots::only(root));
    let paths = graph_paths(root, &folder, config.bounds.clone());
    let graphs = config.load_all(&paths, |path| match root.join(path) {
        file if file.is_file() => load(&file),
        _ => Err(Error::new(discovery::DANGLING)),
    });
    let graphs = graphs.unwrap_or_else(|too_many| {
        problems.extend(too_many);
        Vec::new()
    });
    problems.iter_mut().for_each(|problem| problem.file = shown(&root.join(&problem.file)));
    let found = paths.iter().map(|path| root.join(path)).zip(graphs);
    Ok(Found { pipelines: found.filter(|(_, loaded)| discovery::is_pipeline(loaded)).collect(), problems })
}

/// Paths from the root, in order. It stops once there are too many to read.
fn graph_paths(root: &Path, folder: &Path, bounds: Bounds) -> Vec<String> {
    let from = |root: &Path, path: &Path| path.strip_prefix(root).ok()?.to_str().map(str::to_owned);
    let is_folder = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let (bounds, top) = (bounds.starting_at(&from(root, folder).unwrap_or_default()), root.to_owned());
    let is_within = move |entry: &DirEntry| {
        let path = from(&top, entry.path());
        path.is_some_and(|path| if is_folder(entry) { bounds.enters(&path) } else { bounds.covers(&path) })
    };
    let walk = WalkBuilder::new(folder).hidden(false).ignore(false).filter_entry(is_within).build();
    let files = walk.flatten().filter(|entry| !is_folder(entry)).filter_map(|entry| from(root, entry.path()));
    let mut paths: Vec<_> = files.take(discovery::MOST_GRAPHS + 1).collect();
    paths.sort();
    paths
}

/// Searches the whole repository that the current folder is in.
pub fn search_here() -> Result<Found> {
    let here = current_folder()?;
    search(repository_root(&here).unwrap_or(&here))
}

/// Every pipeline of this repository. Faulty settings are an error, since they say where to look.
pub fn pipelines() -> Result<Vec<(PathBuf, Loaded)>> {
    let Found { pipelines, problems } = search_here()?;
    refuse_faulty(&problems).map(|()| pipelines)
}

/// The pipeline with this path, bundle folder or name; with neither, the only one.
pub fn find(name: Option<&str>) -> Result<(PathBuf, Loaded)> {
    let as_bundle =
        name.iter().flat_map(|folder| discovery::TOPOLOGIES.map(|file| Path::new(folder).join(file)));
    let mut files = name.map(PathBuf::from).into_iter().chain(as_bundle);
    if let Some(file) = files.find(|path| path.exists() && !path.is_dir()) {
        return load(&file).map(|loaded| (file, loaded));
    }
    let mut found = pipelines()?;
    let paths: Vec<_> = found.iter().map(|(_, loaded)| loaded.sources.path.clone()).collect();
    let chosen = discovery::select(name, &paths)?;
    Ok(found.swap_remove(paths.iter().position(|path| path == chosen).unwrap_or_default()))
}
