//! `attractor status`.

use jiff::tz::TimeZone;

use super::arguments::Status;
use super::output::{FAINT, paint};
use super::summary::{View, styled};
use super::{Exit, json, output, progress};
use crate::error::Result;
use crate::local::Runs;
use crate::run::{Manifest, Summary};
use crate::text::one_line;

pub fn status(arguments: &Status) -> Result<Exit> {
    let runs = Runs::here()?;
    let Some(name) = &arguments.run else {
        let all = runs.latest(usize::MAX)?;
        if arguments.json {
            output::json(&json::runs(&runs, all))
        } else {
            output::result(table(&runs, &all))
        }?;
        return Ok(Exit::Success);
    };
    let run = runs.open(Some(name))?;
    let view = View::of(&runs, &run);
    if arguments.json {
        output::json(&json::run(&view))?;
    } else {
        let steps: String = run.steps.iter().skip(1).map(|(step, _)| progress::line(step)).collect();
        output::result(heading(&run.manifest) + &steps + &view.conclusion())?;
    }
    Ok(view.status.into())
}

fn heading(manifest: &Manifest) -> String {
    let goal =
        if manifest.goal.is_empty() { String::new() } else { format!(": {}", one_line(&manifest.goal, 200)) };
    let origin = paint(FAINT, format_args!("from {}, {}", manifest.base.short(), started(manifest)));
    format!("{}{goal}  {origin}\n", one_line(&manifest.pipeline, 200))
}

fn started(manifest: &Manifest) -> String {
    manifest.started_at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn table(runs: &Runs, all: &[Summary]) -> String {
    let Some(width) = all.iter().map(|run| run.manifest.run.as_str().len()).max() else {
        return "No runs yet. Start one with `attractor run PIPELINE`.\n".into();
    };
    let row = |run: &Summary| {
        let ((status, reason), manifest) = (runs.standing(run), &run.manifest);
        let row = format!(
            "{:width$}  {}  {}  {}{}",
            manifest.run,
            styled(status, format_args!("{status:9}")),
            started(manifest),
            if manifest.simulated { "(simulated) " } else { "" },
            one_line(reason.as_ref().unwrap_or(&manifest.goal), 70),
        );
        format!("{}\n", row.trim_end())
    };
    all.iter().map(row).collect()
}
