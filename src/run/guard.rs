//! What is withheld from a run's checkpoints and commits, and how the run says so.

use std::io::Read;

use super::{Hazard, Restrictions, Withheld};
use crate::engine::{State, Status};
use crate::error::{Attempt, Result};
use crate::exec::Secrets;
use crate::git::{Arrival, Inspector, LARGEST_STORED_MIB, Repo, Sha, Work};
use crate::text::{clip, one_line};

/// Every later checkpoint repeats the list, so it is bounded.
const MOST_RECORDED: usize = 100;
const LONGEST_PATCH: usize = 32 << 10;
const MOST_NAMED: usize = 5;

pub struct Guard<'a> {
    pub secrets: &'a Secrets,
    pub restrictions: Restrictions,
}

impl Guard<'_> {
    /// What may be kept of `captured`, and what may not. It was made from `passed`.
    pub fn screen(
        &self,
        repo: &Repo,
        footing: Sha,
        passed: Work,
        captured: Work,
    ) -> Result<(Work, Vec<Withheld>)> {
        if captured == passed {
            return Ok((passed, Vec::new()));
        }
        let screened = repo.screen(footing, passed, captured, self)?;
        let withheld = (screened.findings.into_iter())
            .map(|(path, hazard)| Withheld { path: self.secrets.remove_from(path.to_string()), hazard });
        Ok((screened.work, withheld.collect()))
    }

    fn brings_secret(&self, change: &Arrival<'_>) -> Result<bool> {
        if self.secrets.is_empty() {
            return Ok(false);
        }
        let found_in = |content: &mut dyn Read| self.secrets.found_in(content).trying_to("look for secrets");
        let in_name = found_in(&mut change.name())?;
        if !in_name.is_empty() && in_name != found_in(&mut change.old_part_of_name()?)? {
            return Ok(true);
        }
        let Some(mut content) = change.new_content()? else { return Ok(false) };
        let mut new = found_in(&mut content)?;
        if !new.is_empty() {
            for mut earlier in change.earlier_contents()? {
                new = &new - &found_in(&mut earlier)?;
            }
        }
        Ok(!new.is_empty())
    }
}

impl Inspector for Guard<'_> {
    type Finding = Hazard;

    fn inspect(&self, change: &Arrival<'_>) -> Result<Option<Hazard>> {
        let Restrictions { largest_file, workflow_folders } = self.restrictions;
        if change.is_too_large() {
            return Ok(Some(Hazard::TooLarge));
        }
        if let Some(largest) = largest_file
            && change.new_bytes()? > largest
        {
            return Ok(Some(Hazard::Oversized));
        }
        if workflow_folders.iter().any(|folder| change.is_under(folder)) {
            let patch = self.secrets.remove_from(String::from_utf8_lossy(&change.patch()?));
            return Ok(Some(Hazard::Workflow { patch: clip(&patch, LONGEST_PATCH).into_owned() }));
        }
        Ok(self.brings_secret(change)?.then_some(Hazard::Secret))
    }

    fn censor(&self, text: &str) -> String {
        self.secrets.remove_from(text)
    }
}

/// Adds to a checkpoint's list, which keeps the latest entry for each path.
pub fn record(list: &mut Vec<Withheld>, found: &[Withheld]) {
    for entry in found {
        match list.iter().position(|listed| listed.path == entry.path) {
            Some(index) => list[index] = entry.clone(),
            None if list.len() < MOST_RECORDED => list.push(entry.clone()),
            None => {}
        }
    }
}

/// Holds the run where it has got to, so that a resume repeats nothing.
/// One that has stopped for a reason of its own stays so, and gives both.
pub fn hold(state: &mut State, found: &[Withheld]) {
    if state.status == Status::Running {
        state.status = Status::Held;
    }
    let reasons: Vec<_> = state.reason.take().into_iter().chain([explain(found)]).collect();
    state.reason = Some(reasons.join("; "));
}

fn explain(found: &[Withheld]) -> String {
    let named = found.iter().take(MOST_NAMED).map(|Withheld { path, hazard }| {
        let why = match hazard {
            Hazard::Secret => "holds a secret",
            Hazard::Oversized => "is over the forge's size limit",
            Hazard::TooLarge => &format!("is over {LARGEST_STORED_MIB} MiB"),
            Hazard::Workflow { .. } => "is a workflow",
        };
        format!("`{}` {why}", one_line(path, 200))
    });
    let rest = (found.len() > MOST_NAMED).then(|| format!("and {} more", found.len() - MOST_NAMED));
    let changes = if found.len() == 1 { "a change was" } else { "changes were" };
    format!("{changes} left out: {}", named.chain(rest).collect::<Vec<_>>().join(", "))
}
