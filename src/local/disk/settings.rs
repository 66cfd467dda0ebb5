//! The checkout's settings, and what each use of them does when they are faulty.

use std::path::Path;

use super::files::{LEADS_OUT, Roots, leaves, read};
use super::{current_folder, repository_root, shown};
use crate::config::Config;
use crate::error::{Attempt, Error, Result};
use crate::git::Repo;
use crate::lint::Diagnostic;
use crate::pipeline::Limits;

fn of_checkout(repo: &Repo) -> (Config, Vec<Diagnostic>) {
    Config::read(&Roots(repo.root().map(Path::to_owned).into_iter().collect()))
}

pub fn refuse_faulty(problems: &[Diagnostic]) -> Result<()> {
    problems.first().map_or(Ok(()), |Diagnostic { file, line, message, .. }| {
        Err(Error::new(format!("{file}:{line}: {message}")).hint("see `attractor validate`"))
    })
}

/// Faulty ones are an error: a default in their place might spend or remove too much.
pub fn settings(repo: &Repo) -> Result<Config> {
    let (config, problems) = of_checkout(repo);
    refuse_faulty(&problems).map(|()| config)
}

/// For callers that report faulty settings in their own way.
pub fn settings_or_defaults(root: &Path) -> Config {
    Config::read(&Roots::only(root)).0
}

/// Faulty settings stop a run only if they may hold a ceiling, which must not be lost to a typo.
pub fn ceilings(repo: &Repo) -> Result<Limits> {
    let file = repo.root().and_then(|root| read(&root.join(Config::PATH)).ok()).unwrap_or_default();
    let may_hold_one = String::from_utf8_lossy(&file).contains("max_");
    Ok(if may_hold_one { settings(repo)?.ceilings } else { Limits::default() })
}

/// The checkout's `setup` command. With faulty settings, there is no telling that it has none.
pub fn setup(repo: &Repo) -> Result<Option<String>> {
    let (config, problems) = of_checkout(repo);
    if !problems.is_empty() && config.setup.is_none() {
        return Err(Error::new(format!("{} has errors, so a `setup` in it may be missed", Config::PATH))
            .hint("see `attractor validate`"));
    }
    Ok(config.setup)
}

/// What is wrong with a settings file that the user named.
pub fn check_settings(file: &Path) -> Result<Vec<Diagnostic>> {
    let real = file.canonicalize().trying_to(format_args!("read {}", file.display()))?;
    let folder = current_folder()?.join(file).with_file_name("");
    // As with a graph, a link in someone else's branch must not choose what is quoted.
    if repository_root(&folder).is_some_and(|root| file.is_symlink() && leaves(root, &real)) {
        return Err(Error::new(LEADS_OUT).about(shown(file)));
    }
    Ok(Config::parse(&read(file)?, &shown(file)).1)
}
