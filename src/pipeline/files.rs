//! The files that a graph names, and the copy of them that travels with a run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Limits;
use crate::dot::MAX_BYTES;
use crate::error::Result;
use crate::text;

/// What the files that one graph names may weigh together.
const MOST_NAMED_BYTES: usize = 4 * MAX_BYTES;
const MOST_LEVELS: usize = 64;
const LEAST_GRAPH_WEIGHT: usize = 4 << 10;

/// Reads the repository that a graph lives in, on disk or at a commit.
pub trait Files {
    /// The file at `path`, which is relative to the root and free of `..`; `None` if there is none.
    /// Following a symbolic link out of the repository is an error.
    /// It need read no more than one byte past the size limit.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>>;

    /// The names of the files directly in a folder, in any order. A folder that is not there has none.
    fn list(&self, folder: &str) -> Result<Vec<String>>;

    /// The node types that a graph may name beside the language's own.
    fn handlers(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }
}

/// A graph and every file that it names: all that is needed to load it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    pub path: String,
    pub graph: String,
    pub files: BTreeMap<String, Arc<str>>,
    /// The settings' when the run began.
    #[serde(default)]
    pub ceilings: Limits,
    /// The node types that the program which began the run had handlers for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub handlers: BTreeSet<String>,
}

impl Files for Sources {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.files.get(path).map(|text| text.as_bytes().to_vec()))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.files.keys().filter_map(|path| path.strip_prefix(folder)?.strip_prefix('/'));
        Ok(names.filter(|name| !name.contains('/')).map(Into::into).collect())
    }

    fn handlers(&self) -> BTreeSet<String> {
        self.handlers.clone()
    }
}

/// A file that a graph names.
#[derive(Clone, Debug)]
pub struct Document {
    /// What spans in it have as their `file`.
    pub file: u32,
    /// From the root.
    pub path: Arc<str>,
    pub text: Arc<str>,
}

/// Looks references up beside the graph that is being read, then from the root, and keeps what it finds.
pub struct References<'a> {
    files: &'a dyn Files,
    /// The graph that is being read, after each graph that led to it.
    open: Vec<Arc<str>>,
    answers: HashMap<String, Result<Option<Document>, String>>,
    bytes_read: usize,
    pub bytes_parsed: usize,
    /// In the order of their numbers.
    pub found: Vec<Document>,
}

impl<'a> References<'a> {
    pub fn new(files: &'a dyn Files, graph_path: &str) -> Self {
        let (open, answers) = (vec![graph_path.into()], HashMap::new());
        Self { files, open, answers, bytes_read: 0, bytes_parsed: 0, found: Vec::new() }
    }

    pub fn handlers(&self) -> BTreeSet<String> {
        self.files.handlers()
    }

    /// The graph that is being read.
    pub fn path(&self) -> &str {
        self.open.last().map_or("", |path| path)
    }

    /// The folder of the graph that is being read.
    pub fn folder(&self) -> &str {
        self.path().rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// The names in a folder beside the graph, or what is wrong with it.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, String> {
        let path = join(self.folder(), folder).ok_or("is outside the repository")?;
        self.files.list(&path).map_err(|error| format!("cannot be used: {error}"))
    }

    /// The file, or what is wrong with it.
    pub fn document(&mut self, reference: &str) -> Result<Document, String> {
        let beside = join(self.folder(), reference).ok_or("is outside the repository")?;
        for path in [Some(beside), join("", reference)].into_iter().flatten() {
            if let Some(document) = self.at(&path)? {
                return Ok(document);
            }
        }
        Err("is neither beside the graph nor at the repository's root".to_owned())
    }

    /// The file at a path from the root, if there is one.
    pub fn at(&mut self, path: &str) -> Result<Option<Document>, String> {
        if let Some(answer) = self.answers.get(path) {
            return answer.clone();
        }
        let answer = self.read(path);
        self.answers.insert(path.to_owned(), answer.clone());
        answer
    }

    fn read(&mut self, path: &str) -> Result<Option<Document>, String> {
        if self.bytes_read > MOST_NAMED_BYTES {
            return Err(format!("is not read: the graph names over {} MiB of files", MOST_NAMED_BYTES >> 20));
        }
        let bytes = self.files.read(path).map_err(|error| format!("cannot be used: {error}"))?;
        let Some(bytes) = bytes else { return Ok(None) };
        self.bytes_read += bytes.len();
        if bytes.len() > MAX_BYTES {
            return Err(format!("is larger than {} MiB", MAX_BYTES >> 20));
        }
        let text = text::decode(&bytes).map_err(|_| "is not UTF-8 text")?;
        self.found.push(Document { file: self.found.len() as u32 + 1, path: path.into(), text: text.into() });
        Ok(self.found.last().cloned())
    }

    /// Counts work that a small file can cause, against the limit on named graphs.
    pub fn charge(&mut self, bytes: usize) {
        self.bytes_parsed += bytes;
    }

    /// Reads `graph` with references looked up beside it. The error is a problem and its fix.
    pub fn within<T>(
        &mut self,
        graph: &Document,
        read: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, (String, &'static str)> {
        if let Some(first) = self.open.iter().position(|path| *path == graph.path) {
            let circle = text::one_line(&self.open[first..].join(" → "), 200);
            return Err((format!("comes to name itself: {circle} → {}", graph.path), "break the circle"));
        }
        if self.open.len() > MOST_LEVELS {
            return Err((format!("is named over {MOST_LEVELS} files deep"), "merge some of the files"));
        }
        // A few small files that each name the next twice would otherwise make billions of nodes.
        self.bytes_parsed += graph.text.len().max(LEAST_GRAPH_WEIGHT);
        if self.bytes_parsed > MAX_BYTES {
            let problem = format!(
                "is not read: with each use counted, the named graphs are over {} MiB",
                MAX_BYTES >> 20
            );
            return Err((problem, "split it into several pipelines"));
        }
        self.open.push(Arc::clone(&graph.path));
        // The levels together may need more stack than a worker's thread has.
        let read = stacker::maybe_grow(1 << 20, 4 << 20, || read(self));
        self.open.pop();
        Ok(read)
    }
}

/// `relative` as seen from `folder`, or `None` if it leaves the repository's files.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ if part.eq_ignore_ascii_case(".git") => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
