//! `attractor list`.

use serde_json::{Value, json};

use super::arguments::List;
use super::output::{BAD, FAINT, STRONG, paint};
use super::{Exit, output, status};
use crate::error::Result;
use crate::local::{Runs, disk};
use crate::pipeline::{Loaded, discovery};
use crate::text::one_line;

pub const NO_PIPELINE: &str =
    "No pipeline found. `attractor init` writes one, or add your own as `.attractor/NAME.dot`.\n";

const RECENT_RUNS: usize = 10;

pub fn list(arguments: &List) -> Result<Exit> {
    let (runs, pipelines) = (Runs::here()?, disk::pipelines()?);
    let paths: Vec<_> = pipelines.iter().map(|(_, loaded)| loaded.sources.path.clone()).collect();
    let named: Vec<_> =
        discovery::names(&paths).into_iter().zip(pipelines.iter().map(|(_, loaded)| loaded)).collect();
    let recent = runs.latest(RECENT_RUNS)?;
    if arguments.json {
        let pipelines = named.iter().map(|(name, loaded)| {
            json!({ "name": name, "path": loaded.sources.path, "goal": goal(loaded), "valid": !loaded.has_errors() })
        });
        let runs = super::json::runs(&runs, recent);
        output::json(&json!({ "pipelines": pipelines.collect::<Value>(), "runs": runs }))?;
    } else {
        let (first, second) = (paint(STRONG, "Pipelines"), paint(STRONG, "Recent runs"));
        output::result(format_args!(
            "{first}\n{}\n{second}\n{}",
            table(&named),
            status::table(&runs, &recent)
        ))?;
    }
    Ok(Exit::Success)
}

fn goal(loaded: &Loaded) -> &str {
    loaded.pipeline.as_ref().map_or("", |pipeline| &pipeline.goal)
}

fn table(named: &[(&str, &Loaded)]) -> String {
    let row = |(name, loaded): &(&str, &Loaded)| {
        let note = if loaded.has_errors() { paint(BAD, "not valid") } else { one_line(goal(loaded), 70) };
        (one_line(name, 200), one_line(&loaded.sources.path, 200), note)
    };
    let rows: Vec<_> = named.iter().map(row).collect();
    let Some(name_width) = rows.iter().map(|(name, ..)| name.chars().count()).max() else {
        return NO_PIPELINE.into();
    };
    let path_width = rows.iter().map(|(_, path, _)| path.chars().count()).max().unwrap_or(0);
    let line = |(name, path, note): &(String, String, String)| {
        let line =
            format!("{name:name_width$}  {}  {note}", paint(FAINT, format_args!("{path:path_width$}")));
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
}
