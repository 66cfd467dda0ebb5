//! A repository's settings and pipelines at one commit.

use crate::config::Config;
use crate::error::{Error, Result};
use crate::git::{Repo, Sha, TreeFiles};
use crate::lint::{self, Diagnostic};
use crate::pipeline::{Files, Loaded, Pipeline, Triggers, discovery};

pub struct Catalog {
    pub commit: Sha,
    /// An error too if the settings leave more graphs than can be read.
    pub config: Result<Config, Vec<Diagnostic>>,
    /// Valid or not, in order of their paths.
    pub pipelines: Vec<Loaded>,
}

impl Catalog {
    pub fn at(repo: &Repo, commit: Sha) -> Result<Self> {
        Self::with_others(repo, commit).map(|(catalog, _)| catalog)
    }

    pub fn paths(&self) -> Vec<String> {
        self.pipelines.iter().map(|loaded| loaded.sources.path.clone()).collect()
    }

    /// Those that could be loaded.
    pub fn models(&self) -> impl Iterator<Item = &Pipeline> {
        self.pipelines.iter().filter_map(|loaded| loaded.pipeline.as_ref())
    }

    /// The pipelines that may start themselves, by path. With faulty settings there are none.
    pub fn listeners(&self) -> impl Iterator<Item = (&str, &Triggers)> {
        let all =
            self.pipelines.iter().filter_map(|it| Some((&*it.sources.path, &it.pipeline.as_ref()?.triggers)));
        all.filter(|(path, _)| self.config.as_ref().is_ok_and(|config| config.may_start_itself(path)))
    }

    /// Also returns the graph files that are not taken for pipelines: drawings, and what cannot be read.
    pub(super) fn with_others(repo: &Repo, commit: Sha) -> Result<(Self, Vec<Loaded>)> {
        let files = TreeFiles::at(repo, commit)?;
        let (config, mut problems) = Config::read(&files);
        let graphs = config.load_all(&files.graphs_within(&config.bounds)?, |path| {
            let bytes = files.read(path)?.ok_or_else(|| Error::new(discovery::DANGLING))?;
            Ok(lint::check(path, &bytes, &files))
        });
        let graphs = graphs.unwrap_or_else(|too_many| {
            problems.extend(too_many);
            Vec::new()
        });
        let (pipelines, others) = graphs.into_iter().partition(discovery::is_pipeline);
        let config = if problems.is_empty() { Ok(config) } else { Err(problems) };
        Ok((Self { commit, config, pipelines }, others))
    }
}
