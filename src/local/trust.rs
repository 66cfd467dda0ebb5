//! Whether a stored run may be carried on here.
//!
//! Anyone who can push can write a run's branch, and resuming it runs its commands as the user.

use super::runs::{KEY_VARIABLE, Runs};
use crate::error::{Error, Result};
use crate::git::{Repo, Sha, TreeFiles};
use crate::pipeline::{self, Files, Sources};
use crate::run::{Run, RunId, Summary};
use crate::text::{Pattern, pattern};

/// Opens a forge's run if its seal holds or, with no key, if the user already has its pipeline.
pub fn open_from_forge(runs: &Runs, run: Summary) -> Result<Run> {
    let repo = &runs.repo;
    if let Some(key) = Runs::state_key()? {
        return Run::open(repo, Summary::read_sealed(repo, run.tip, &key)?);
    }
    Runs::check_readable(&run)?;
    let run = Run::open(repo, run)?;
    let (id, sources) = (&run.manifest.run, run.valid.sources());
    let refuse = |why: String, remedy: &str| {
        let hint = format!("{remedy}; or set {KEY_VARIABLE} to the bot's key, to check the run's seal");
        Err(Error::new(format!("run {id} may have been written by anyone who can push, and {why}"))
            .hint(hint))
    };
    let Some(pinned) = run.manifest.pipeline_commit else {
        return refuse("it names no commit that its pipeline came from".into(), "start a new run");
    };
    if !repo.trusted_tips()?.into_iter().any(|tip| repo.contains(tip, pinned).unwrap_or(false)) {
        let why = "is on none of your branches, nor on the remote's default branch";
        return refuse(
            format!("its pipeline's commit, {}, {why}", pinned.short()),
            "`git fetch`, or read that commit and make a branch of it",
        );
    }
    if sources_at(repo, pinned, &sources.path)?.as_ref() != Some(sources) {
        return refuse(format!("its pipeline is not the one at {}", pinned.short()), "start a new run");
    }
    Ok(run)
}

fn sources_at(repo: &Repo, commit: Sha, path: &str) -> Result<Option<Sources>> {
    let files = TreeFiles::at(repo, commit)?;
    Ok(files.read(path)?.map(|graph| pipeline::load(path, &graph, &files).sources))
}

/// Nothing vouches for a terminal's run but the user's choice of it, so one must not pass for a forge's.
pub fn check_from_terminal(runs: &Runs, run: &Summary, given_name: &str) -> Result<()> {
    let id = &run.manifest.run;
    if !looks_random(id) {
        return Err(Error::new(format!(
            "run {id} says that a terminal started it, but no terminal makes such an id"
        ))
        .hint("someone may have changed its branch; start a new run"));
    }
    if runs.repo.tip(&id.run_ref())?.is_none() && !given_name.trim().ends_with(id.as_str()) {
        return Err(Error::new(format!("run {id} is from another clone, and its commands would run as you"))
            .hint("if you trust it, give its whole id"));
    }
    Ok(())
}

/// As in `fix-3fa2c1`, and unlike `pr7-123456`, whose end is the number of a comment.
pub fn looks_random(id: &RunId) -> bool {
    static RANDOM: Pattern = Pattern::new(|| pattern(r"(^|-)[0-9a-f]{6}$"));
    static OF_A_COMMENT: Pattern = Pattern::new(|| pattern(r"^(pr|issue)\d+-\d+$"));
    RANDOM.is_match(id.as_str()) && !OF_A_COMMENT.is_match(id.as_str())
}
