//! Pipelines as they are on disk: finding them, and reading the files that they name.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::config::Config;
use crate::dot::MAX_BYTES;
use crate::error::{Attempt, Error, Result};
use crate::git::Repo;
use crate::lint::{self, Diagnostic};
use crate::pipeline::{Bounds, Files, Limits, Loaded, discovery};

const LEADS_OUT: &str = "a symbolic link leads out of the repository";

/// The folders that may be the repository's root, the likeliest first.
struct Roots(Vec<PathBuf>);

impl Roots {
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

fn leaves(root: &Path, real: &Path) -> bool {
    !real.starts_with(root) || real.starts_with(root.join(".git"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .trying_to(format_args!("read {}", path.display()))
        .map_err(|error| error.hint("check the path; `attractor list` shows the pipelines here"))?;
    Ok(bytes)
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().trying_to("find the current folder")
}

pub fn cache_folder() -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| std::env::home_dir().map(|home| home.join(".cache")));
    cache.unwrap_or_else(std::env::temp_dir).join("attractor")
}

/// The checkout's settings. Faulty ones are an error: a default in their place might spend or remove too much.
pub fn settings(repo: &Repo) -> Result<Config> {
    let (config, problems) = Config::read(&Roots(repo.root().map(Path::to_owned).into_iter().collect()));
    let Some(problem) = problems.first() else { return Ok(config) };
    Err(Error::new(format!("{}:{}: {}", problem.file, problem.line, problem.message))
        .hint("see `attractor validate`"))
}

/// For callers that report faulty settings in their own way.
pub fn settings_or_defaults(root: &Path) -> Config {
    Config::read(&Roots(vec![root.to_owned()])).0
}

/// A file of the checkout, unless it is missing, unreadable, or a link that leads out.
pub fn read_within(root: &Path, path: &str) -> Option<Vec<u8>> {
    Roots(vec![root.to_owned()]).read(path).ok()?
}

/// Faulty settings stop a run only if they may hold a ceiling, which must not be lost to a typo.
pub fn ceilings(repo: &Repo) -> Result<Limits> {
    let file = repo.root().and_then(|root| read(&root.join(Config::PATH)).ok()).unwrap_or_default();
    let may_hold_one = String::from_utf8_lossy(&file).contains("max_");
    Ok(if may_hold_one { settings(repo)?.ceilings } else { Limits::default() })
}

/// The top of the checkout that `folder` is in.
pub fn repository_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|parent| parent.join(".git").exists())
}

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

fn load(file: &Path) -> Result<Loaded> {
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
        && !Config::read(&Roots(vec![root.to_owned()])).0.may_start_itself(&loaded.sources.path)
    {
        lint::warn_of_idle_triggers(&mut loaded);
    }
    Ok(loaded)
}

/// What is wrong with a settings file that the user named.
pub fn check_settings(file: &Path) -> Result<Vec<Diagnostic>> {
    let real = file.canonicalize().trying_to(format_args!("read {}", file.display()))?;
    let folder = current_folder()?.join(file).with_file_name("");
    // As with a graph, a link in someone else's branch must not choose what is quoted.
    if repository_root(&folder).is_some_and(|root| file.is_symlink() && leaves(root, &real)) {
        return Err(Error::new(LEADS_OUT).about(shown(file)));
    }
    Ok(Config::parse(&read(file)?, &shown(file)).1)
}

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

/// The checkout's `setup` command. With faulty settings, there is no telling that it has none.
pub fn setup(repo: &Repo) -> Result<Option<String>> {
    let (config, problems) = Config::read(&Roots(repo.root().map(Path::to_owned).into_iter().collect()));
    if !problems.is_empty() && config.setup.is_none() {
        return Err(Error::new(format!("{} has errors, so a `setup` in it may be missed", Config::PATH))
            .hint("see `attractor validate`"));
    }
    Ok(config.setup)
}

/// The pipelines under `folder`. Drawings and what git ignores are left out.
pub fn search(folder: &Path) -> Result<Found> {
    let here = current_folder()?;
    let folder = folder.canonicalize().trying_to(format_args!("find {}", folder.display()))?;
    let is_unpacked_here = folder.starts_with(&here) && !folder.join(discovery::HOME).is_dir();
    let root = repository_root(&folder).unwrap_or(if is_unpacked_here { &here } else { &folder });
    let (config, mut problems) = Config::read(&Roots(vec![root.to_owned()]));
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
    let Some(Diagnostic { file, line, message, .. }) = problems.first() else { return Ok(pipelines) };
    Err(Error::new(format!("{file}:{line}: {message}")).hint("see `attractor validate`"))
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
