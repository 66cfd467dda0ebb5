//! `attractor diff`.

use std::collections::BTreeSet;
use std::io::IsTerminal;

use super::arguments::Diff;
use super::output::{BAD, FAINT, GOOD, STRONG, paint};
use super::{Exit, output};
use crate::error::{Error, Result};
use crate::git::{Change, Repo, Sha};
use crate::local::Runs;
use crate::run::{Run, Step};
use crate::text::{listed, printable, quoted};

const MOST_NAMED: usize = 10;

pub fn diff(arguments: &Diff) -> Result<Exit> {
    let runs = Runs::here()?;
    let (repo, run) = (&runs.repo, runs.open(arguments.run.as_deref())?);
    let (id, base) = (&run.manifest.run, repo.files_at(run.manifest.base)?);
    if let Some(branch) = &arguments.branch {
        let changes = repo.changes(base, files_of_branch(repo, &run, branch)?)?;
        if changes.is_empty() {
            output::remark(format_args!("The branch {} has changed nothing.\n", quoted(branch)));
        }
        return print(repo, &changes).map(|()| Exit::Success);
    }

    let changes = repo.changes(base, run.checkpoint.own_files())?;
    let mut is_empty = changes.is_empty();
    print(repo, &changes)?;
    for unmerged in run.checkpoint.unmerged() {
        let changes = repo.changes(unmerged.forked_from, unmerged.files)?;
        if !changes.is_empty() {
            // `git apply` skips a line between two files.
            let heading = format!("# The branch {}, which is not merged yet", quoted(unmerged.branch));
            output::result(paint(STRONG, heading) + "\n")?;
            print(repo, &changes)?;
            is_empty = false;
        }
    }
    if is_empty {
        output::remark(format_args!("Run {id} has changed nothing.\n"));
    }
    if let Some(names) = branch_names(&run) {
        let hint =
            format!("`attractor diff {id} BRANCH` shows the work of one branch, merged or not: {names}.");
        output::remark(paint(FAINT, hint) + "\n");
    }
    Ok(Exit::Success)
}

fn print(repo: &Repo, changes: &[Change]) -> Result<()> {
    if std::io::stdout().is_terminal() {
        return output::result(for_reading(repo, changes)?);
    }
    changes.iter().try_for_each(|change| output::raw(&repo.full_patch(change)?))
}

/// In colour, and with a binary file only named.
pub fn for_reading(repo: &Repo, changes: &[Change]) -> Result<String> {
    changes.iter().map(|change| Ok(coloured(&repo.patch(change)?))).collect()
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

/// A branch that has been merged, or has lost, lives on in the checkpoint of its last step.
fn files_of_branch(repo: &Repo, run: &Run, name: &str) -> Result<Sha> {
    if let Some(unmerged) = run.checkpoint.unmerged().find(|unmerged| unmerged.branch == name) {
        return Ok(unmerged.files);
    }
    match run.steps.iter().rfind(|(step, _)| step.branches().any(|branch| branch == name)) {
        Some((_, checkpoint)) => repo.files_at(*checkpoint),
        None => Err(Error::new(format!("the run has no branch {}", quoted(name))).hint(
            branch_names(run).map_or("leave it out: no step has run in a branch".into(), |all| {
                format!("name one of {all}")
            }),
        )),
    }
}

fn branch_names(run: &Run) -> Option<String> {
    let names = BTreeSet::from_iter(run.steps.iter().map(|(step, _)| step).flat_map(Step::branches));
    (!names.is_empty()).then(|| listed(names.into_iter(), MOST_NAMED))
}
