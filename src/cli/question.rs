//! A gate's question, with what a person needs to answer it.

use super::output::{self, BAD, FAINT, GOOD, STRONG, paint};
use super::summary::argument;
use crate::git::{Change, Repo};
use crate::local::menu;
use crate::run::{Question, Run};
use crate::text::{counted, one_line, printable};

/// Enough for a plan.
const REPLY_LINES: usize = 80;
const MOST_FILES: usize = 10;

/// The reply before the gate and the files changed, then the prompt and the choices.
pub fn text(repo: &Repo, run: &Run, question: &Question<'_>) -> String {
    let choices = (menu::keys(&question.choices).into_iter().zip(&question.choices.all))
        .map(|(key, choice)| format!("    [{}] {}\n", printable(&key), one_line(choice.label, 100)));
    format!(
        "{}{}  {}\n{}{}",
        reply(repo, run).unwrap_or_default(),
        files(repo, &changes(repo, run)).unwrap_or_default(),
        paint(STRONG, printable(question.prompt.trim())),
        choices.collect::<String>(),
        if question.choices.takes_free_text() { "    or any text of your own\n" } else { "" },
    )
}

/// The work that the open gate is about. A gate must be answerable even if that cannot be read.
pub fn changes(repo: &Repo, run: &Run) -> Vec<Change> {
    let changes =
        repo.files_at(run.manifest.base).and_then(|base| repo.changes(base, run.checkpoint.work.files));
    changes.inspect_err(output::warning).unwrap_or_default()
}

fn reply(repo: &Repo, run: &Run) -> Option<String> {
    let (step, text) = run.whole_last_reply(repo)?;
    let (node, text) = (&step.attempt.node, text.trim());
    let rest = match text.lines().count().saturating_sub(REPLY_LINES) {
        0 => String::new(),
        hidden => {
            let logs = format!("attractor logs {} {}", run.manifest.run, argument(node));
            paint(FAINT, format_args!("    ┆ {}: {logs}", counted(hidden, "earlier line"))) + "\n"
        }
    };
    Some(format!("  {} said:\n{rest}{}\n", one_line(node, 60), output::block(text, REPLY_LINES)))
}

fn files(repo: &Repo, changes: &[Change]) -> Option<String> {
    let paths = Vec::from_iter(changes.iter().take(MOST_FILES).map(|it| one_line(&it.path.to_string(), 200)));
    let width = paths.iter().map(|path| path.chars().count()).max()?;
    let row = |(path, change): (&String, &Change)| {
        let (added, removed) = repo.lines_changed(change).unwrap_or_default();
        let counts = [(GOOD, '+', added), (BAD, '-', removed)].into_iter().filter(|(.., count)| *count > 0);
        let counts = counts.map(|(style, sign, count)| paint(style, format_args!(" {sign}{count}")));
        format!("    {path:width$} {}", counts.collect::<String>()).trim_end().to_owned() + "\n"
    };
    let rest = match changes.len() - paths.len() {
        0 => String::new(),
        more => format!("    and {more} more\n"),
    };
    let rows: String = paths.iter().zip(changes).map(row).collect();
    Some(format!("  {} changed:\n{rows}{rest}\n", counted(changes.len(), "file")))
}
