//! Reading the graphs that a search found, within limits: a stranger's pull request may hold anything.

use super::{Config, about_file};
use crate::error::Result;
use crate::lint::{self, Diagnostic};
use crate::pipeline::Loaded;
use crate::pipeline::discovery::MOST_GRAPHS;
use crate::text::grouped;

const MOST_BYTES: usize = 128 << 20;
/// A few lines can spell out a million edges, so bytes alone bound nothing.
const MOST_PARTS: usize = 2_000_000;

impl Config {
    /// One graph for each of `paths`, drawings and unreadable files included, or why there are too many.
    pub fn load_all(
        &self,
        paths: &[String],
        load: impl Fn(&str) -> Result<Loaded>,
    ) -> Result<Vec<Loaded>, Vec<Diagnostic>> {
        if paths.len() > MOST_GRAPHS {
            return Err(too_much(&format!("{} graph files", grouped(MOST_GRAPHS))));
        }
        let (mut bytes, mut parts) = (0, 0);
        let load = |path: &String| {
            let mut loaded = load(path).unwrap_or_else(|why| Loaded::unreadable(path, &why));
            if !self.may_start_itself(path) {
                lint::warn_of_idle_triggers(&mut loaded);
            }
            let (sources, nodes) =
                (&loaded.sources, loaded.pipeline.iter().flat_map(|pipeline| &pipeline.nodes));
            bytes += sources.graph.len() + sources.files.values().map(|text| text.len()).sum::<usize>();
            bytes += loaded.extra_bytes;
            parts += nodes.map(|node| 1 + node.edges.len()).sum::<usize>();
            if bytes > MOST_BYTES {
                Err(too_much(&format!("{} MiB of graphs and prompts", MOST_BYTES >> 20)))
            } else if parts > MOST_PARTS {
                Err(too_much(&format!("{} nodes and edges", grouped(MOST_PARTS))))
            } else {
                Ok(loaded)
            }
        };
        paths.iter().map(load).collect()
    }
}

fn too_much(limit: &str) -> Vec<Diagnostic> {
    let message = format!("the search for pipelines found more than {limit}");
    about_file(Config::PATH, message, "narrow it with `include` or `exclude`")
}
