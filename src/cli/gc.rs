//! `attractor gc`: removing what finished and killed runs leave behind.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::{Exit, output};
use crate::engine::{Status, time_until};
use crate::error::Result;
use crate::git::{Scratch, branch_ref};
use crate::local::{RunLock, Runs, disk};
use crate::run::{RunId, Summary};
use crate::text::counted;

pub fn gc() -> Result<Exit> {
    let runs = Runs::here()?;
    let keep = disk::settings(&runs.repo)?.keep;
    // Before the runs, since removing one takes its lock file too.
    let left_over =
        [(remove_worktrees(&runs.work_folder), "worktree"), (remove_lock_files(&runs)?, "lock file")];
    runs.repo.clear_abandoned_files();
    let mut removed_any = false;
    for run in runs.all()? {
        if has_expired(&runs, &run, keep)? && remove_run(&runs, &run)? {
            output::result(format_args!("Removed run {} ({}).\n", run.manifest.run, run.state().status))?;
            removed_any = true;
        }
    }
    for (count, what) in left_over.into_iter().filter(|(count, _)| *count > 0) {
        output::result(format_args!("Removed {} that no run needs.\n", counted(count, what)))?;
        removed_any = true;
    }
    if !removed_any {
        output::result("Nothing to remove.\n")?;
    }
    Ok(Exit::Success)
}

fn has_expired(runs: &Runs, run: &Summary, keep: Duration) -> Result<bool> {
    let is_finished = matches!(run.state().status, Status::Succeeded | Status::Failed | Status::Cancelled);
    Ok(is_finished && time_until(Timestamp::now(), runs.repo.time_of(run.tip)?) >= keep)
}

/// Whether there was a ref to remove. A remote's branches are left for `git fetch --prune`.
fn remove_run(runs: &Runs, run: &Summary) -> Result<bool> {
    let (repo, id) = (&runs.repo, &run.manifest.run);
    // A failed run may be being resumed.
    let Some(_lock) = RunLock::try_take(&runs.lock_path(id))? else { return Ok(false) };
    if repo.is_checked_out(&id.run_ref())? {
        output::remark(format_args!("Kept run {id}, as its branch is checked out.\n"));
        return Ok(false);
    }
    let mut is_removed = false;
    for name in [id.run_ref(), id.hidden_ref()] {
        if let Some(tip) = repo.tip(&name)?
            && repo.contains(run.tip, tip)?
        {
            repo.delete_ref(&name)?;
            is_removed = true;
        }
    }
    Ok(is_removed)
}

fn remove_worktrees(folder: &Path) -> usize {
    let before = entries(folder);
    Scratch::sweep(folder);
    before.iter().filter(|path| !path.exists()).count()
}

fn remove_lock_files(runs: &Runs) -> Result<usize> {
    let id_of =
        |path: &PathBuf| RunId::try_from(path.file_name()?.to_str()?.strip_suffix(".lock")?.to_owned()).ok();
    let mut count = 0;
    for id in entries(&runs.repo.own_folder()).iter().filter_map(id_of) {
        if let Some(_lock) = RunLock::try_take(&runs.lock_path(&id))? {
            runs.repo.unlock_ref(&id.run_ref());
            runs.repo.unlock_ref(&branch_ref(&id.result_branch()));
            count += 1;
        }
    }
    Ok(count)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
