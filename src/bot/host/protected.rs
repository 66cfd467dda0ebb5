//! The paths that steer the bot or an agent. A change to them is never pushed to a person's branch.

use std::collections::BTreeSet;

use crate::bot::catalog::Catalog;
use crate::config::{AGENT_SETTINGS, Config};
use crate::error::Result;
use crate::git::{Repo, Sha};
use crate::pipeline::discovery;

/// Like the agents' settings, these count in any folder and any letter case.
const NAMES: [&str; 2] = [".attractor", "CODEOWNERS"];

/// The repository's own protected paths, as pathspecs: every pipeline, the files that it names, and the
/// setting `protected`.
pub fn protected_paths(catalog: &Catalog, config: &Config) -> Vec<String> {
    let files = catalog.pipelines.iter().flat_map(|it| it.sources.files.keys().chain([&it.sources.path]));
    let bundles = catalog.models().filter_map(|pipeline| pipeline.bundle.as_ref());
    let files = files.chain(bundles.flat_map(|bundle| &bundle.places));
    let elsewhere: BTreeSet<_> = files.filter(|path| !discovery::is_at_home(path)).collect();
    elsewhere.iter().map(|path| format!(":(literal){path}")).chain(config.protected.iter().cloned()).collect()
}

/// The protected paths that differ between two commits. A pipeline that is new counts too.
pub fn protected_changes(repo: &Repo, old: Sha, new: Sha, own: &[String]) -> Result<Vec<String>> {
    // A folder's own name stands for a link that takes its place.
    let patterns = |name| ["", "/**"].map(|inside| format!(":(glob,icase)**/{name}{inside}"));
    let built_in: Vec<_> = NAMES.iter().chain(&AGENT_SETTINGS).flat_map(patterns).collect();
    let mut changed = BTreeSet::from_iter(repo.changed_paths(old, new, &built_in)?);
    // Apart, so that an exclusion in the settings cannot lift a built-in path.
    if !own.is_empty() {
        changed.extend(repo.changed_paths(old, new, own)?);
    }
    let mut graphs = repo.changed_paths(old, new, &[])?;
    graphs.retain(|path| discovery::is_graph_file(path));
    if !graphs.is_empty() {
        changed.extend(Catalog::at(repo, new)?.paths().into_iter().filter(|path| graphs.contains(path)));
    }
    Ok(changed.into_iter().collect())
}
