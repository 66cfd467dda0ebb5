//! A commit's failing checks, each with what it said and the end of its log.

use crate::bot::check;
use crate::bot::desk::Desk;
use crate::error::Result;
use crate::forge::{Annotation, FailedCheck};
use crate::git::Sha;
use crate::text::{Pattern, clip, fenced, one_line, pattern, printable, tail};

/// Each may cost a few requests. The others are only named.
const MOST_DETAILED: usize = 10;
const MOST_NAMED: usize = 100;
/// In characters.
const LONGEST_OUTPUT: usize = 16_000;
/// In bytes.
const LONGEST_LOG: usize = 32 << 10;

pub async fn failing(desk: &Desk, commit: Sha) -> Result<String> {
    let mut checks = desk.forge.failed_checks(commit).await?;
    // A run's check repeats what its agents said.
    checks.retain(|it| !check::is_of_a_run(&it.name));
    let mut sections = Vec::new();
    for (place, check) in checks.iter().take(MOST_NAMED).enumerate() {
        sections.push(format!("## {}", one_line(&check.name, 255)));
        sections.extend(check.url.as_deref().map(|url| one_line(url, 500)));
        if place < MOST_DETAILED {
            sections.extend(details(desk, commit, check).await);
        }
    }
    Ok(sections.into_iter().map(|section| section + "\n\n").collect())
}

async fn details(desk: &Desk, commit: Sha, check: &FailedCheck) -> Vec<String> {
    let clean = |text: &str| desk.without_secrets(&printable(text));
    let short = |text: &str| clip(&clean(text), LONGEST_OUTPUT).into_owned();
    let line = |Annotation { path, line, title, message, .. }: &Annotation| {
        format!("{path}:{line}: {}\n", format!("{title} {message}").trim())
    };
    let (annotations, log) = (desk.forge.annotations(check).await, desk.forge.job_log(commit, check).await);
    let parts = [
        ("Output", Ok(short(&check.output))),
        ("Annotations", annotations.map(|all| short(&all.iter().map(line).collect::<String>()))),
        ("The end of its log", log.map(|log| telling_end(&clean(&log.unwrap_or_default())))),
    ];
    let section = |(name, part): (_, Result<String>)| match part {
        Ok(text) if text.trim().is_empty() => None,
        Ok(text) => Some(format!("{name}:\n\n{}", fenced("", &text))),
        Err(error) => Some(format!("{name}: missing, as {}", one_line(&error.in_full(), 400))),
    };
    parts.into_iter().filter_map(section).collect()
}

/// The whole lines up to the last error, without their times. After it comes only a runner's tidying up.
fn telling_end(log: &str) -> String {
    static TIME: Pattern = Pattern::new(|| pattern(r"(?m)^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?"));
    let tidying =
        log.rfind("##[error]").and_then(|error| Some(error + log[error..].find("Post job cleanup")?));
    let log = TIME.replace_all(&log[..tidying.unwrap_or(log.len())], "");
    let end = tail(&log, LONGEST_LOG);
    end.split_once('\n').filter(|_| end.len() < log.len()).map_or(end, |(_, whole)| whole).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_ends_at_its_error_however_much_follows() {
        let timed = |line: &str| format!("2027-01-04T10:00:00.1234567Z {line}\n");
        let (before, after) = (timed("compiling").repeat(9000), timed("git config").repeat(9000));
        let end =
            telling_end(&[before, timed("##[error]exit 1"), timed("Post job cleanup."), after].concat());
        assert!(end.starts_with("compiling\n") && end.ends_with("compiling\n##[error]exit 1\n"));
        assert!(end.len() <= LONGEST_LOG);
    }
}
