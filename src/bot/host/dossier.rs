//! Reading a run's source for its nodes. A part that cannot be read is said to be missing, and stops nothing.

mod checks;
mod writers;

use serde_json::{Value, json};
use tokio::{join, try_join};

pub(super) use self::writers::Writers;
use super::ForgeHost;
use crate::error::{Attempt, Error, Result};
use crate::forge::{Issue, Pull, ReviewThread, User};
use crate::git::Sha;
use crate::run::{Dossier, Paper, Run, Source};
use crate::text::{clip, counted, fenced, one_line, printable};

/// All in characters.
const LONGEST_DIFF: usize = 1_000_000;
const LONGEST_DESCRIPTION: usize = 66_000;
const LONGEST_COMMENT: usize = 8_000;

const MOST_COMMENTS: usize = 100;
const MOST_THREADS: usize = 100;
const MOST_NOTES_A_THREAD: usize = 20;

/// A pull request as of one head.
pub(super) struct Comparison {
    pull: Pull,
    /// Where the head left the base branch.
    pub base: Sha,
    pub head: Sha,
}

impl ForgeHost<'_> {
    pub(super) async fn gather(&self, run: &Run) -> Dossier {
        let (head, writers) = (run.checkpoint.footing, &Writers::of(self.desk));
        let source = async {
            match self.commission.source {
                Source::Pull(number) | Source::Fork(number) => {
                    (format!("pull request {number}"), self.of_pull(number, head, writers).await)
                }
                Source::Issue(number) => {
                    let (opening, comments) =
                        join!(self.opening(number, writers), self.comments(number, writers));
                    (format!("issue {number}"), vec![self.description(opening, None), comments])
                }
                Source::Repository => ("the default branch".into(), Vec::new()),
            }
        };
        let ((subject, mut papers), checks) = join!(source, checks::failing(self.desk, head));
        papers.push(self.paper("checks.md", "failing checks, with the end of their logs", true, checks));
        Dossier { subject, papers }
    }

    pub(super) async fn compare(&self, number: u64, head: Sha) -> Result<Comparison> {
        let pull = self.desk.forge.pull(number).await?;
        let tip = self.desk.fetch_branch(&pull.base_branch).await?;
        let base = tip.map(|tip| self.desk.mirror.merge_base(tip, head)).transpose()?.flatten();
        let base = base.ok_or_else(|| Error::new("its base branch is gone, or shares no history with it"))?;
        Ok(Comparison { pull, base, head })
    }

    async fn of_pull(&self, number: u64, head: Sha, writers: &Writers<'_>) -> Vec<Paper> {
        let (comparison, opening, comments, threads) = join!(
            self.compare(number, head),
            self.opening(number, writers),
            self.comments(number, writers),
            self.threads(number, writers),
        );
        let (description, mirror) = (self.description(opening, comparison.as_ref().ok()), &self.desk.mirror);
        let is_untrusted = description.is_untrusted || matches!(self.commission.source, Source::Fork(_));
        let diff = comparison.and_then(|Comparison { base, head, .. }| {
            let patch = mirror.patch_within(mirror.tree_of(base)?, mirror.tree_of(head)?, LONGEST_DIFF)?;
            Ok(in_whole_lines(patch))
        });
        vec![
            description,
            self.paper("diff.patch", "its changes", is_untrusted, diff),
            comments,
            self.paper("threads.json", "unresolved review threads, with writers' comments", false, threads),
        ]
    }

    /// The issue or pull request itself, and whether a writer opened it.
    async fn opening(&self, number: u64, writers: &Writers<'_>) -> (Result<Issue>, bool) {
        let issue = self.desk.forge.issue(number).await;
        let issue = issue.and_then(|found| found.ok_or_else(|| Error::new("the forge no longer has it")));
        let is_trusted = match &issue {
            Ok(issue) => writers.include(&issue.author).await.unwrap_or(false),
            Err(_) => false,
        };
        (issue, is_trusted)
    }

    fn description(&self, (issue, is_trusted): (Result<Issue>, bool), pull: Option<&Comparison>) -> Paper {
        let text = issue.map(|Issue { author, title, body, .. }| {
            let commits = pull.map(|Comparison { pull, base, head }| {
                format!("Base: {base} ({})\nHead: {head} ({})\n", pull.base_branch, pull.branch)
            });
            let words =
                format!("# {}\n\n{}", self.clean(&title, 300), self.clean(&body, LONGEST_DESCRIPTION));
            let words = if is_trusted {
                words
            } else {
                format!("UNTRUSTED: the author is not known to have write access.\n\n{}", fenced("", &words))
            };
            format!("Author: {}\n{}\n{words}\n", author.login, commits.unwrap_or_default())
        });
        self.paper("description.md", "its author, title and text, and any base and head", !is_trusted, text)
    }

    async fn comments(&self, number: u64, writers: &Writers<'_>) -> Paper {
        let text = async {
            let (forge, is_pull) = (&self.desk.forge, self.commission.source.pull().is_some());
            let reviews = async { if is_pull { forge.reviews(number).await } else { Ok(Vec::new()) } };
            let (comments, reviews) = try_join!(forge.comments(number), reviews)?;
            let mut said: Vec<_> =
                comments.into_iter().map(|it| (it.created_at, it.author, it.body)).collect();
            let standing = reviews.into_iter().filter(|it| !it.is_dismissed);
            said.extend(standing.map(|it| (it.submitted_at, it.author, it.body)));
            said.retain(|(.., body)| !body.trim().is_empty());
            said.sort_by_key(|(at, ..)| *at);
            let (kept, left_out) = writers.latest(&said, MOST_COMMENTS, |(_, author, _)| author).await?;
            let entry = |(at, author, body): &(_, User, String)| {
                format!("## {}, {at}\n\n{}\n\n", author.login, self.clean(body, LONGEST_COMMENT))
            };
            let omission = (left_out > 0)
                .then(|| format!("Left out: {}, by non-writers or too old.\n", counted(left_out, "comment")));
            Ok(kept.into_iter().map(entry).chain(omission).collect())
        };
        self.paper("comments.md", "writers' comments and reviews, oldest first", false, text.await)
    }

    async fn threads(&self, pull: u64, writers: &Writers<'_>) -> Result<String> {
        let (threads, mut shown) = (self.desk.forge.review_threads(pull).await?, Vec::new());
        for thread in threads.iter().rev().filter(|thread| !thread.is_resolved) {
            let ReviewThread { id, path, line, is_on_old_code, notes, .. } = thread;
            let (kept, _) = writers.latest(notes, MOST_NOTES_A_THREAD, |note| &note.author).await?;
            let comments: Vec<_> = (kept.iter())
                .map(|it| json!({ "author": it.author.login, "text": self.clean(&it.body, LONGEST_COMMENT) }))
                .collect();
            if !comments.is_empty() {
                shown.push(
                    json!({ "id": id, "path": path, "line": line, "on_old_code": is_on_old_code, "comments": comments }),
                );
            }
            if shown.len() == MOST_THREADS {
                break;
            }
        }
        serde_json::to_string_pretty(&shown.into_iter().rev().collect::<Value>())
            .trying_to("write the threads")
    }

    /// Secrets go first, since a cut or an escape would disguise one.
    fn clean(&self, text: &str, limit: usize) -> String {
        clip(self.desk.without_secrets(&printable(text)).trim(), limit).into_owned()
    }

    fn paper(
        &self,
        file: &'static str,
        about: &'static str,
        is_untrusted: bool,
        text: Result<String>,
    ) -> Paper {
        let content = text.map(|text| self.desk.without_secrets(&text)).map_err(|error| {
            let why = one_line(&self.desk.without_secrets(&error.in_full()), 400);
            tracing::warn!("the run's nodes get no {file}: {why}");
            why
        });
        Paper { file, about, is_untrusted, content }
    }
}

/// A line that was cut could end in half a secret.
fn in_whole_lines(patch: String) -> String {
    match patch.rsplit_once('\n') {
        Some((lines, cut)) if !cut.is_empty() => {
            format!("{lines}\nThe rest is cut. `git diff` shows it all.\n")
        }
        _ => patch,
    }
}
