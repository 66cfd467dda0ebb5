//! Which of a repository's files are pipelines, and what each is called.

use super::Loaded;
use crate::error::{Error, Result};
use crate::text::{MOST_LISTED, listed, quoted};

pub const HOME: &str = ".attractor";
/// A search that finds more graph files than this reads none.
pub const MOST_GRAPHS: usize = 2000;
/// Why a search can find a graph and then not read it.
pub const DANGLING: &str = "it is a symbolic link to no file";
/// What a bundle's graph is called, and what it used to be.
pub const TOPOLOGIES: [&str; 2] = ["topology.dot", "blueprint.dot"];
const EXTENSIONS: [&str; 3] = ["dot", "gv", "fabro"];

pub fn is_graph_file(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, end)| EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// Whether a graph that a search found is meant to run, or is only a drawing.
pub fn is_pipeline(loaded: &Loaded) -> bool {
    loaded.looks_runnable || is_at_home(&loaded.sources.path)
}

pub fn is_at_home(path: &str) -> bool {
    path.split('/').next() == Some(HOME)
}

pub fn stem(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

pub fn is_named_as_topology(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|file| TOPOLOGIES.contains(&file))
}

/// The folder of a graph that is named as every bundle's is.
fn bundle_folder(path: &str) -> Option<&str> {
    let (folder, _) = path.rsplit_once('/')?;
    (is_named_as_topology(path) && folder != HOME).then_some(folder)
}

/// What a pipeline is called unless another is too: its file's stem, or its bundle's folder.
pub fn name(path: &str) -> &str {
    bundle_folder(path).and_then(|folder| folder.rsplit('/').next()).unwrap_or_else(|| stem(path))
}

/// Each pipeline's name, or its path where names clash.
pub fn names(paths: &[String]) -> Vec<&str> {
    let is_unique =
        |path: &str| paths.iter().filter(|other| name(other).eq_ignore_ascii_case(name(path))).count() == 1;
    paths.iter().map(|path| if is_unique(path) { name(path) } else { path }).collect()
}

/// The pipelines that `name` could mean: one by its path, or all with that name, stem or file name.
pub fn called<'a>(name: &str, paths: &'a [String]) -> Vec<&'a str> {
    let paths = paths.iter().map(String::as_str);
    let place = name.trim_start_matches("./").trim_end_matches('/');
    let is_there = |path: &&str| *path == place || place.contains('/') && bundle_folder(path) == Some(place);
    if let Some(exact) = paths.clone().find(is_there) {
        return vec![exact];
    }
    let spellings =
        |path: &'a str| [self::name(path), stem(path), path.rsplit('/').next().unwrap_or(path), path];
    paths.filter(|path| spellings(path).iter().any(|spelling| spelling.eq_ignore_ascii_case(name))).collect()
}

/// The path of the one pipeline called `name`; with no name, of the only pipeline.
pub fn select<'a>(name: Option<&str>, paths: &'a [String]) -> Result<&'a str> {
    let matches = name.map_or_else(|| paths.iter().map(String::as_str).collect(), |name| called(name, paths));
    let problem = match (&matches[..], name) {
        ([only], _) => return Ok(only),
        (_, None) if paths.is_empty() => "there is no pipeline".to_owned(),
        (_, None) => "there are several pipelines".to_owned(),
        ([], Some(name)) => format!("there is no pipeline {}", quoted(name)),
        (_, Some(name)) => format!("several pipelines are called {}", quoted(name)),
    };
    let choices = listed(names(paths).into_iter(), MOST_LISTED);
    Err(Error::new(problem).hint(match paths {
        [] => format!("add one as `{HOME}/NAME.dot`"),
        [_] => format!("the only one is {choices}"),
        _ => format!("name one of {choices}"),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_is_called_after_its_folder() {
        let paths =
            [".attractor/topology.dot", "a/ship/topology.dot", "b/ship/blueprint.dot", "c/topology.dot"]
                .map(String::from);
        assert_eq!(names(&paths), ["topology", &paths[1], &paths[2], "c"]);
        assert_eq!(select(Some("./b/ship/"), &paths).unwrap(), paths[2]);
        assert_eq!(select(Some("c"), &paths).unwrap(), paths[3]);
        assert_eq!(select(Some("topology"), &paths[2..]).unwrap(), paths[3]);
    }

    #[test]
    fn a_hint_that_cannot_name_them_all_says_so() {
        let paths = Vec::from_iter((1..=23).map(|number| format!("p{number}.dot")));
        assert!(select(None, &paths).unwrap_err().in_full().ends_with("`p19`, `p20` and 3 more"));
    }

    #[test]
    fn clashing_stems_are_told_apart_by_path() {
        let paths = [".attractor/fix.dot", "a/workflow.fabro", "b/workflow.fabro"].map(String::from);
        assert_eq!(select(Some("FIX"), &paths).unwrap(), ".attractor/fix.dot");
        assert_eq!(select(Some("b/workflow.fabro"), &paths).unwrap(), "b/workflow.fabro");
        assert_eq!(select(None, &paths[..1]).unwrap(), ".attractor/fix.dot");
        assert_eq!(
            select(Some("workflow"), &paths).unwrap_err().in_full(),
            "several pipelines are called `workflow`; name one of `fix`, `a/workflow.fabro`, `b/workflow.fabro`"
        );
    }
}
