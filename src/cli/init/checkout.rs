//! The user's checkout, as `init` and the drift rule read it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_yaml::Value;

use crate::bot::LONGEST_WAIT;
use crate::config::Config;
use crate::error::{Attempt, Error, Result};
use crate::local::disk;
use crate::pipeline::{Kind, Loaded, Triggers};

const WORKFLOWS: &str = ".github/workflows";
pub const VALIDATE: &str = ".github/workflows/attractor-validate.yml";
pub const RELAY: &str = crate::bot::RELAY;
pub const WORKER: &str = ".github/workflows/attractor.yml";

pub fn unmarked(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

pub struct Checkout<'a> {
    pub root: &'a Path,
    pub config: Config,
    pub pipelines: &'a [(PathBuf, Loaded)],
}

impl<'a> Checkout<'a> {
    /// `pipelines` must be all that are under `root`.
    pub fn new(root: &'a Path, pipelines: &'a [(PathBuf, Loaded)]) -> Self {
        Self { root, config: disk::settings_or_defaults(root), pipelines }
    }

    /// A file's text. A link that leads out of the repository leads to nothing.
    pub fn read(&self, path: &str) -> Option<String> {
        self.read_as_saved(path).map(|text| unmarked(&text).to_owned())
    }

    /// With its byte-order mark, for writing back.
    pub fn read_as_saved(&self, path: &str) -> Option<String> {
        disk::read_within(self.root, path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    /// A link could lead a write out of the repository.
    pub fn refuse_links_in(&self, path: &str) -> Result<()> {
        let file = self.root.join(path);
        let link = file.ancestors().take_while(|part| *part != self.root).find(|part| part.is_symlink());
        link.map_or(Ok(()), |link| {
            Err(Error::new(format!("{} is a symbolic link", disk::shown(link)))
                .hint("put a real file or folder in its place"))
        })
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let file = self.root.join(path);
        (file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, text)))
            .trying_to(format_args!("write {}", disk::shown(&file)))
    }

    /// The pipelines that start themselves.
    pub fn listeners(&self) -> impl Iterator<Item = (&'a Loaded, &'a Triggers)> {
        let all = self.in_place().filter_map(|loaded| Some((loaded, &loaded.pipeline.as_ref()?.triggers)));
        all.filter(|(_, triggers)| triggers.span.is_some())
    }

    pub fn triggers(&self) -> Vec<&'a Triggers> {
        self.listeners().map(|(_, triggers)| triggers).collect()
    }

    /// Whether some run may stop at a wait, and need a sweep to carry it on.
    pub fn has_long_wait(&self) -> bool {
        let mut nodes =
            self.pipelines.iter().flat_map(|(_, loaded)| &loaded.pipeline).flat_map(|it| &it.nodes);
        nodes.any(|node| matches!(node.kind, Kind::Wait(time) if time > LONGEST_WAIT))
    }

    /// A pipeline whose errors may hide a trigger.
    pub fn broken_listener(&self) -> Option<&'a Loaded> {
        let may_listen =
            |loaded: &Loaded| loaded.pipeline.as_ref().is_none_or(|read| read.triggers.span.is_some());
        self.in_place().find(|loaded| loaded.has_errors() && may_listen(loaded))
    }

    fn in_place(&self) -> impl Iterator<Item = &'a Loaded> {
        let all = self.pipelines.iter().map(|(_, loaded)| loaded);
        all.filter(|loaded| self.config.may_start_itself(&loaded.sources.path))
    }

    /// The names of the repository's own workflows whose jobs can be checks on a pull request.
    pub fn checks(&self) -> Vec<String> {
        let name = |path: String| {
            let workflow: Value = serde_yaml::from_str(&self.read(&path)?).ok()?;
            let on = &workflow["on"];
            let is_on = |event: &str| {
                on == event
                    || on.get(event).is_some()
                    || on.as_sequence().is_some_and(|all| all.contains(&event.into()))
            };
            (is_on("pull_request") || is_on("push"))
                .then(|| workflow["name"].as_str().map_or(path, Into::into))
        };
        let files = fs::read_dir(self.root.join(WORKFLOWS)).into_iter().flatten().flatten();
        let paths = files.map(|file| format!("{WORKFLOWS}/{}", file.file_name().display()));
        let paths = paths.filter(|path| path.ends_with(".yml") || path.ends_with(".yaml"));
        let mut names: Vec<_> =
            paths.filter(|path| ![VALIDATE, RELAY, WORKER].contains(&&**path)).filter_map(name).collect();
        names.sort();
        names.dedup();
        names
    }
}
