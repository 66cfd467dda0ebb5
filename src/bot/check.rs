//! The check `attractor/validate`. It reads a change's pipelines as data, and runs nothing.

mod report;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

pub use report::overview;

use super::catalog::Catalog;
use crate::config::Config;
use crate::error::Result;
use crate::forge::Check;
use crate::git::{Repo, Sha};
use crate::lint::Diagnostic;
use crate::pipeline::{Loaded, discovery};

pub const NAME: &str = "attractor/validate";

/// Whether a check of this name is the bot's: this one, or a run's.
pub fn is_own(name: &str) -> bool {
    name.starts_with("attractor/")
}

pub fn is_of_a_run(name: &str) -> bool {
    is_own(name) && name != NAME
}

/// The check for `head`, a pull request or merge group into a branch whose tip is `base`.
pub fn validate(repo: &Repo, base: Sha, head: Sha) -> Result<Check> {
    // What the branch has gained since the two parted is no part of the change.
    let parted_at = repo.merge_base(base, head)?.unwrap_or(base);
    let (after, others) = Catalog::with_others(repo, head)?;
    let before = Catalog::at(repo, parted_at)?;
    let changed = repo.changed_paths(parted_at, head, &[])?;
    Ok(report::check(head, &Impact::of(&before, &after, &others, &changed)))
}

/// What a change does to a repository's settings and pipelines.
#[derive(Default)]
struct Impact<'a> {
    touches_settings: bool,
    /// Empty where the change leaves faulty settings as they were.
    settings_problems: &'a [Diagnostic],
    touched: Vec<Touched<'a>>,
    /// The paths that held a pipeline, and no longer do.
    removed: Vec<&'a str>,
    /// The paths of what was broken before, and is not touched.
    broken_already: Vec<&'a str>,
}

struct Touched<'a> {
    loaded: &'a Loaded,
    is_graph_changed: bool,
}

impl<'a> Impact<'a> {
    /// `others` are the graph files after the change that are not taken for pipelines.
    fn of(before: &'a Catalog, after: &'a Catalog, others: &'a [Loaded], changed: &[String]) -> Self {
        let changed: HashSet<_> = changed.iter().map(String::as_str).collect();
        let mut earlier: HashMap<_, _> =
            before.pipelines.iter().map(|loaded| (path(loaded), loaded)).collect();
        let problems = problems(after);
        let touches_settings = [Config::PATH, Config::MISSPELT_PATH].iter().any(|path| changed.contains(path))
            || problems != self::problems(before)
            // Faulty settings may be hiding the graph that changed.
            || !problems.is_empty() && after.pipelines.is_empty() && changed.iter().any(|path| discovery::is_graph_file(path));
        let mut impact = Self { touches_settings, ..Self::default() };
        if touches_settings {
            impact.settings_problems = problems;
        } else {
            impact.broken_already.extend(problems.first().map(|problem| problem.file.as_str()));
        }

        // A file that cannot be read shows no sign of being a pipeline, and must not pass for a drawing.
        let unreadable = others.iter().filter(|loaded| {
            let was_pipeline = earlier.contains_key(path(loaded));
            let is_unread = loaded.is_unread && changed.contains(path(loaded));
            loaded.pipeline.is_none() && (was_pipeline || is_unread)
        });
        let mut pipelines: Vec<_> = after.pipelines.iter().chain(unreadable).collect();
        pipelines.sort_by_key(|loaded| path(loaded));
        for loaded in pipelines {
            let old = earlier.remove(path(loaded));
            // Comparing what was loaded sees through symbolic links, and sees files that came or went.
            let is_graph_changed = changed.contains(path(loaded))
                || old.is_none_or(|old| old.sources.graph != loaded.sources.graph);
            let are_files_changed = loaded.sources.files.keys().any(|file| changed.contains(file.as_str()))
                || old.is_some_and(|old| old.sources != loaded.sources || old.findings != loaded.findings);
            if is_graph_changed || are_files_changed || touches_settings {
                impact.touched.push(Touched { loaded, is_graph_changed });
            } else if loaded.has_errors() {
                impact.broken_already.push(path(loaded));
            }
        }
        // While the settings are faulty, a pipeline that was not found may well be there.
        impact.removed = earlier.into_keys().filter(|_| problems.is_empty()).collect();
        impact.removed.sort_unstable();
        impact
    }
}

fn path(loaded: &Loaded) -> &str {
    &loaded.sources.path
}

fn problems(catalog: &Catalog) -> &[Diagnostic] {
    catalog.config.as_ref().err().map_or(&[], Vec::as_slice)
}
