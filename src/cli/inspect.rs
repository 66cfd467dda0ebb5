//! The commands that only look: `status`, `list`, `logs`, `diff` and `graph`.

use std::io::IsTerminal;

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::arguments::{Diff, Drawing, Graph, List, Logs, Status};
use super::output::{BAD, FAINT, GOOD, STRONG, paint};
use super::summary::{View, styled};
use super::{Exit, output, progress};
use crate::error::{Error, Result};
use crate::git::Sha;
use crate::lint;
use crate::local::{Runs, disk};
use crate::pipeline::{Loaded, Severity, discovery};
use crate::render::{self, Marks};
use crate::run::{Run, Step, Summary};
use crate::text::{one_line, printable, quoted};

const RECENT_RUNS: usize = 10;

pub fn status(arguments: &Status) -> Result<Exit> {
    let runs = Runs::here()?;
    let Some(name) = &arguments.run else {
        let all: Vec<_> = runs.all()?.into_iter().map(|run| runs.unseal(run)).collect();
        if arguments.json {
            output::json(&runs_json(&runs, all))
        } else {
            output::result(runs_table(&runs, &all))
        }?;
        return Ok(Exit::Success);
    };
    let run = runs.open(Some(name))?;
    let view = View::of(&runs, &run);
    if arguments.json {
        output::json(&view.json())?;
    } else {
        let steps: String = run.steps.iter().skip(1).map(|(step, _)| progress::line(step)).collect();
        output::result(steps + &view.conclusion())?;
    }
    Ok(view.status.into())
}

fn runs_json(runs: &Runs, all: Vec<Summary>) -> Value {
    let opened = all
        .into_iter()
        .filter_map(|summary| Run::open(&runs.repo, summary).inspect_err(output::warning).ok());
    opened.map(|run| View::of(runs, &run).json()).collect()
}

fn runs_table(runs: &Runs, all: &[Summary]) -> String {
    if all.is_empty() {
        return "No runs yet. Start one with `attractor run PIPELINE`.\n".into();
    }
    let (width, zone) =
        (all.iter().map(|run| run.manifest.run.as_str().len()).max().unwrap_or(0), TimeZone::system());
    let row = |run: &Summary| {
        let ((status, reason), manifest) = (runs.standing(run), &run.manifest);
        let started =
            manifest.started_at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M").to_string();
        let note = format!(
            "{}{}",
            if manifest.simulated { "(simulated) " } else { "" },
            one_line(&reason.unwrap_or_default(), 70)
        );
        let row = format!(
            "{:width$}  {}  {started}  {note}",
            manifest.run,
            styled(status, format_args!("{status:9}"))
        );
        format!("{}\n", row.trim_end())
    };
    all.iter().map(row).collect()
}

pub fn list(arguments: &List) -> Result<Exit> {
    let (runs, pipelines) = (Runs::here()?, disk::pipelines()?);
    let paths: Vec<_> = pipelines.iter().map(|(_, loaded)| loaded.sources.path.clone()).collect();
    let named: Vec<_> =
        discovery::names(&paths).into_iter().zip(pipelines.iter().map(|(_, loaded)| loaded)).collect();
    let goal =
        |loaded: &Loaded| loaded.pipeline.as_ref().map(|pipeline| pipeline.goal.clone()).unwrap_or_default();
    let recent: Vec<_> = runs.all()?.into_iter().take(RECENT_RUNS).map(|run| runs.unseal(run)).collect();
    if arguments.json {
        let pipelines = named.iter().map(|(name, loaded)| {
            json!({ "name": name, "path": loaded.sources.path, "goal": goal(loaded), "valid": !loaded.has_errors() })
        });
        output::json(
            &json!({ "pipelines": pipelines.collect::<Value>(), "runs": runs_json(&runs, recent) }),
        )?;
        return Ok(Exit::Success);
    }
    let width = named.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let path_width = paths.iter().map(|path| path.chars().count()).max().unwrap_or(0).min(200);
    let rows = named.iter().map(|(name, loaded)| {
        let note = if loaded.has_errors() { paint(BAD, "not valid") } else { one_line(&goal(loaded), 70) };
        let row = format!(
            "{:width$}  {}  {note}",
            one_line(name, 200),
            paint(FAINT, format_args!("{:path_width$}", one_line(&loaded.sources.path, 200)))
        );
        format!("{}\n", row.trim_end())
    });
    let table = if named.is_empty() {
        "None found. Add one as `.attractor/NAME.dot`.\n".into()
    } else {
        rows.collect::<String>()
    };
    let (first, second) = (paint(STRONG, "Pipelines"), paint(STRONG, "Recent runs"));
    output::result(format_args!("{first}\n{table}\n{second}\n{}", runs_table(&runs, &recent)))?;
    Ok(Exit::Success)
}

pub fn logs(arguments: &Logs) -> Result<Exit> {
    let runs = Runs::here()?;
    let (run, wanted) = (runs.open(arguments.run.as_deref())?, arguments.node.as_deref());
    if let Some(node) = wanted.filter(|node| run.pipeline().node(node).is_none()) {
        return Err(Error::new(format!("the pipeline has no node {}", quoted(node)))
            .hint(format!("`attractor status {}` lists the run's steps", run.manifest.run)));
    }
    Runs::check_readable(&run)?;
    let is_wanted = |(step, _): &&(Step, Sha)| wanted.is_none_or(|node| *step.attempt.node == *node);
    let show = |(step, checkpoint): &(Step, Sha)| {
        let transcript = run.transcript(&runs.repo, *checkpoint)?;
        let prompt =
            if arguments.prompts { output::block(&transcript.prompt, usize::MAX) } else { String::new() };
        let mut shown = prompt;
        for (title, text) in [("activity", &transcript.activity), ("reply", &transcript.response)] {
            if !shown.is_empty() && !text.is_empty() {
                shown += &paint(FAINT, format_args!("    ├─ {title}\n"));
            }
            shown += &output::block(text, usize::MAX);
        }
        output::result(format_args!("{}{shown}", progress::line(step)))
    };
    run.steps.iter().skip(1).filter(is_wanted).try_for_each(show)?;
    if run.undone.iter().any(|step| is_wanted(&step)) {
        output::result(format_args!("\n{}\n", paint(STRONG, "Undone by a rewind")))?;
        run.undone.iter().filter(is_wanted).try_for_each(show)?;
    }
    Ok(Exit::Success)
}

pub fn diff(arguments: &Diff) -> Result<Exit> {
    let runs = Runs::here()?;
    let (repo, run) = (&runs.repo, runs.find(arguments.run.as_deref())?);
    let changes = repo.changes(repo.files_at(run.manifest.base)?, repo.files_at(run.tip)?)?;
    if changes.is_empty() {
        output::remark(format_args!("Run {} has changed nothing.\n", run.manifest.run));
    }
    for change in &changes {
        if std::io::stdout().is_terminal() {
            output::result(coloured(&repo.patch(change)?))?;
        } else {
            output::raw(&repo.full_patch(change)?)?;
        }
    }
    Ok(Exit::Success)
}

fn coloured(patch: &[u8]) -> String {
    let style = |line: &str| match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => BAD,
        Some('@') => FAINT,
        Some(' ') => anstyle::Style::new(),
        _ => STRONG,
    };
    printable(&String::from_utf8_lossy(patch)).lines().map(|line| paint(style(line), line) + "\n").collect()
}

pub fn graph(arguments: &Graph) -> Result<Exit> {
    let (subject, draw) = (
        arguments.subject.as_deref(),
        match arguments.format {
            Drawing::Mermaid => render::mermaid,
            Drawing::Dot => render::graphviz,
        },
    );
    let drawing = match disk::find(subject) {
        Ok((_, Loaded { pipeline: Some(pipeline), .. })) => draw(&pipeline, &Marks::new()),
        Ok((file, unreadable)) => {
            output::remark(lint::output::text(&lint::diagnose(
                &unreadable,
                &disk::shown(&file),
                Severity::Error,
            )));
            return Ok(Exit::Failure);
        }
        Err(no_pipeline) => {
            let run = subject.and_then(|name| Runs::here().ok()?.open(Some(name)).ok()).ok_or(no_pipeline)?;
            draw(run.pipeline(), &render::marks(run.state(), run.attempts()))
        }
    };
    output::result(drawing)?;
    Ok(Exit::Success)
}
