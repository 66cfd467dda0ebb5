//! The answers to `status` and `list`.

use super::{MOST_LISTED, reason, standing};
use crate::bot::catalog::Catalog;
use crate::bot::decide::{Scene, Sighting};
use crate::bot::inert::{block, code, prose};
use crate::lint;
use crate::pipeline::{Loaded, discovery};

const MOST_PIPELINES: usize = 50;

pub fn runs(scene: &Scene) -> String {
    let row = |seen: &Sighting| {
        let (sign, state) = standing(&seen.run, seen.is_taken);
        let why = reason(&seen.run, 200).filter(|_| !seen.is_taken).map(|why| format!(": {why}"));
        let (name, node) = (code(&seen.run.manifest.pipeline), code(&seen.run.state().current().node));
        format!("\n| `{}` | {sign} {name} {state}{} | {node} |", seen.id(), why.unwrap_or_default())
    };
    let ignored = scene
        .distrusted
        .iter()
        .map(|(run, why)| format!("\n| `{run}` | ⚠️ ignored: {} | |", prose(why, 300)));
    let rows: String = scene.runs.iter().rev().map(row).chain(ignored).take(MOST_LISTED).collect();
    if rows.is_empty() {
        return "There are no runs here. Start one with `/attractor run`.".into();
    }
    format!("| Run | Status | At |\n|---|---|---|{rows}")
}

pub fn pipelines(catalog: &Catalog, branch: &str) -> String {
    if let Err(errors) = &catalog.config {
        let errors = lint::output::text(&errors[..errors.len().min(MOST_LISTED)]);
        return format!(
            "Nothing can run until the settings on {} are fixed.\n\n{}",
            code(branch),
            block(&errors)
        );
    }
    let paths = catalog.paths();
    let row = |(name, loaded): (&str, &Loaded)| {
        let goal = match &loaded.pipeline {
            Some(pipeline) if !loaded.has_errors() => prose(&pipeline.goal, 100),
            _ => "❌ not valid".into(),
        };
        let triggers = catalog.listeners().filter(|(path, _)| *path == loaded.sources.path);
        let starts = triggers.flat_map(|(_, triggers)| {
            triggers
                .schedule
                .iter()
                .map(ToString::to_string)
                .chain(triggers.events.iter().map(ToString::to_string))
        });
        format!("\n| {} | {goal} | {} |", code(name), super::list(&starts.take(4).collect::<Vec<_>>()))
    };
    let rows: String =
        discovery::names(&paths).into_iter().zip(&catalog.pipelines).take(MOST_PIPELINES).map(row).collect();
    let more = match paths.len() {
        0 => return format!("There is no pipeline on {}. Add one as `.attractor/NAME.dot`.", code(branch)),
        count if count > MOST_PIPELINES => format!("\n\nThere are {} more.", count - MOST_PIPELINES),
        _ => String::new(),
    };
    format!("| Pipeline on {} | Goal | Starts itself on |\n|---|---|---|{rows}{more}", code(branch))
}
