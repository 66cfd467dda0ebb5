//! `attractor validate`.

use std::collections::HashSet;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use super::arguments::{Format, Validate};
use super::init::checkout::Checkout;
use super::init::drift;
use super::list::NO_PIPELINE;
use super::{Exit, output};
use crate::error::{Error, Result};
use crate::lint::{self, Diagnostic, Valid};
use crate::local::disk::{self, Found};
use crate::pipeline::{Loaded, Severity};
use crate::text::counted;

pub struct Examined {
    pub pipelines: Vec<(PathBuf, Loaded)>,
    pub diagnostics: Vec<Diagnostic>,
    /// One line.
    pub verdict: String,
}

impl Examined {
    pub fn exit(&self) -> Exit {
        let is_invalid = self.diagnostics.iter().any(|found| found.severity == Severity::Error);
        if is_invalid { Exit::Failure } else { Exit::Success }
    }
}

pub fn validate(arguments: &Validate) -> Result<Exit> {
    // The process is about to end, and to free a large model takes a twentieth of its time.
    let examined = ManuallyDrop::new(examine(arguments)?);
    let Examined { pipelines, diagnostics, verdict } = &*examined;
    match arguments.format {
        Format::Text => output::result(lint::output::text(diagnostics) + verdict)?,
        Format::Json => output::json(&lint::output::json(diagnostics))?,
        Format::Sarif => output::json(&lint::output::sarif(diagnostics))?,
        Format::Github => output::result(lint::output::github(diagnostics))?,
    }
    if arguments.format == Format::Github || pipelines.is_empty() && arguments.format != Format::Text {
        output::remark(verdict);
    }
    Ok(examined.exit())
}

pub fn examine(arguments: &Validate) -> Result<Examined> {
    let (mut found, mut has_named_settings) = (Found::default(), false);
    if arguments.paths.is_empty() {
        found = disk::search_here()?;
    }
    for path in &arguments.paths {
        if path.is_dir() {
            found.add(disk::search(path)?);
        } else if path.extension().is_some_and(|end| end == "yml" || end == "yaml") {
            found.add(Found { problems: disk::check_settings(path)?, ..Found::default() });
            has_named_settings = true;
        } else {
            found.pipelines.push((path.clone(), disk::load_named(path)?));
        }
    }
    let Found { pipelines, problems: mut diagnostics } = found;
    let least = if arguments.pedantic { Severity::Note } else { Severity::Warning };
    let mentions_settings = has_named_settings || !diagnostics.is_empty();
    // A child or an import is reported by each pipeline that names it, and may be one itself.
    let mut seen = HashSet::new();
    let all = pipelines.iter().flat_map(|(file, loaded)| lint::diagnose(loaded, &disk::shown(file), least));
    diagnostics
        .extend(all.filter(|it| seen.insert((it.file.clone(), it.line, it.column, it.message.clone()))));
    diagnostics.extend(drifted(&arguments.paths, &pipelines)?);
    for warning in
        diagnostics.iter_mut().filter(|found| arguments.strict && found.severity == Severity::Warning)
    {
        warning.severity = Severity::Error;
    }
    let verdict = verdict(mentions_settings, pipelines.len(), &diagnostics);
    Ok(Examined { pipelines, diagnostics, verdict })
}

pub struct Usable {
    /// As the user would type it.
    pub file: String,
    pub valid: Valid,
    pub warnings: usize,
}

/// The pipeline that a command names. If it is not valid, this shows why, and says that nothing was `done`.
pub fn usable(name: &str, done: &str) -> Result<Option<Usable>> {
    let (file, loaded) = disk::find(Some(name))?;
    let file = disk::shown(&file);
    let diagnostics = lint::diagnose(&loaded, &file, Severity::Warning);
    let Some(valid) = Valid::new(loaded) else {
        output::remark(lint::output::text(&diagnostics));
        output::error(&Error::new(format!("{file} is not valid, so nothing was {done}")));
        return Ok(None);
    };
    Ok(Some(Usable { file, valid, warnings: diagnostics.len() }))
}

/// Only a search of the whole repository can tell what the workflows should listen for.
fn drifted(paths: &[PathBuf], pipelines: &[(PathBuf, Loaded)]) -> Result<Vec<Diagnostic>> {
    let searched = match paths {
        [] => disk::repository_root(&disk::current_folder()?).map(PathBuf::from),
        [path] => path.canonicalize().ok().filter(|path| disk::repository_root(path) == Some(path)),
        _ => None,
    };
    Ok(searched.map(|root| drift::diagnose(&Checkout::new(&root, pipelines))).unwrap_or_default())
}

fn verdict(mentions_settings: bool, pipelines: usize, diagnostics: &[Diagnostic]) -> String {
    let checked = match (mentions_settings, pipelines) {
        (false, 0) => return NO_PIPELINE.into(),
        (false, _) => counted(pipelines, "pipeline"),
        (true, 0) => "the settings".to_owned(),
        (true, _) => format!("the settings and {}", counted(pipelines, "pipeline")),
    };
    let levels = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Note, "note")];
    let counts = levels.into_iter().filter_map(|(severity, noun)| {
        let count = diagnostics.iter().filter(|found| found.severity == severity).count();
        (count > 0).then(|| counted(count, noun))
    });
    let found = counts.reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| "no problems".into());
    format!("Checked {checked}: {found}.\n")
}
