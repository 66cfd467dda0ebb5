//! Posting a report. What an earlier one posted is found by its marker, so the run need remember nothing.

mod plan;

use std::collections::HashMap;
use std::ops::Range;

use super::{ForgeHost, lost};
use crate::bot::desk::Desk;
use crate::bot::marker::{Marker, ReportKey};
use crate::bot::say;
use crate::error::Result;
use crate::forge::{NewNote, ReviewThread};
use crate::pipeline::Node;
use crate::run::{Finding, Run, Source, ThreadReply, Writeup};
use plan::{Deed, Voice};

const MOST_INLINE: usize = 50;
const MOST_REPLIES: usize = 50;

impl ForgeHost<'_> {
    pub(super) async fn post_report(&self, run: &Run, step: &Node, writeup: &Writeup) -> Result<String> {
        if !self.lease.lock().await.is_still_ours(self.desk).await? {
            return Err(lost());
        }
        let key = ReportKey::of(&run.valid.sources().path, &step.id);
        let (findings, replies) = match self.commission.source {
            Source::Pull(pull) | Source::Fork(pull) => {
                let threads = match self.desk.forge.review_threads(pull).await {
                    // Then they are needed only to withdraw old findings, which can wait.
                    threads if writeup.findings.is_empty() && writeup.replies.is_empty() => {
                        self.desk.courtesy(threads).unwrap_or_default()
                    }
                    threads => threads?,
                };
                let review = Review { desk: self.desk, pull, key: &key, threads: &threads };
                let lines = self.lines_in_diff(run, pull, &writeup.findings).await;
                let lines = self.desk.courtesy(lines).unwrap_or_default();
                (review.find(run, &writeup.findings, &lines).await?, review.reply(&writeup.replies).await?)
            }
            Source::Issue(_) | Source::Repository => (writeup.findings.clone(), writeup.replies.clone()),
        };
        let (marker, text) = (Marker::Report(key), say::report(run, writeup, &findings, &replies));
        let thread = match self.commission.source.thread() {
            Some(thread) => self.in_comment(thread, &marker, &text).await?,
            None => self.in_own_issue(run, &marker, &text).await?,
        };
        Ok(format!("posted on #{thread}"))
    }

    /// For each file with a finding, the lines that the pull request's diff shows.
    async fn lines_in_diff(&self, run: &Run, pull: u64, findings: &[Finding]) -> Result<Lines> {
        let (mirror, mut lines) = (&self.desk.mirror, Lines::new());
        if findings.is_empty() {
            return Ok(lines);
        }
        let comparison = self.compare(pull, run.checkpoint.footing).await?;
        // In a file with unpublished changes, the agent's lines are not the pull request's.
        let unpublished = mirror.changed_paths(comparison.head, run.checkpoint.work.files, &[])?;
        for change in mirror.changes(mirror.tree_of(comparison.base)?, mirror.tree_of(comparison.head)?)? {
            let path = change.path.to_string();
            if findings.iter().any(|finding| finding.path == path) && !unpublished.contains(&path) {
                lines.insert(path, plan::hunks(&String::from_utf8_lossy(&mirror.patch(&change)?)));
            }
        }
        Ok(lines)
    }

    async fn in_comment(&self, thread: u64, marker: &Marker, text: &str) -> Result<u64> {
        self.desk.say(thread, self.desk.said(thread, marker).await?, marker, text).await.map(|_| thread)
    }

    /// Not the issue of the pipeline's failures, which its next success would close.
    async fn in_own_issue(&self, run: &Run, marker: &Marker, text: &str) -> Result<u64> {
        let desk = self.desk;
        match desk.issues_marked(marker).await?.into_iter().min() {
            Some(issue) => {
                desk.forge.edit_issue(issue, &marker.on(&desk.without_secrets(text))).await.map(|()| issue)
            }
            None => desk.issue_for(marker, &say::report_title(run), text).await,
        }
    }
}

type Lines = HashMap<String, Vec<Range<u64>>>;

/// One report step's part in a pull request's threads. Each method returns what found no place there.
struct Review<'a> {
    desk: &'a Desk,
    pull: u64,
    key: &'a ReportKey,
    threads: &'a [ReviewThread],
}

impl Review<'_> {
    async fn find(&self, run: &Run, findings: &[Finding], lines: &Lines) -> Result<Vec<Finding>> {
        let voice = Voice { me: &self.desk.me, marker: Marker::Finding(self.key.clone()) };
        let on_diff = |finding: &Finding| {
            finding.line.filter(|line| {
                lines.get(&finding.path).is_some_and(|all| all.iter().any(|it| it.contains(line)))
            })
        };
        let places = plan::by_key(findings, MOST_INLINE, |it| Some((it.path.clone(), on_diff(it)?)));
        let note = |((path, line), here): &((String, u64), Vec<&Finding>)| NewNote {
            path: path.clone(),
            line: *line,
            body: self.body(&voice, here.iter().map(|finding| &*finding.text)),
        };
        let (new, edits) = voice.reconcile(self.threads, places.iter().map(note).collect());
        for (note, body) in edits {
            self.desk.forge.edit_note(note, &body).await?;
        }
        let introduction = voice.marker.on(&say::findings_introduction(run));
        // The forge's diff can differ from ours, as it does for a file that was renamed.
        let is_taken =
            self.desk.forge.comment_inline(self.pull, run.checkpoint.footing, &introduction, &new).await?;
        let is_placed = |finding: &Finding| {
            let is_at = |path: &String, line| *path == finding.path && Some(line) == finding.line;
            places.iter().any(|((path, line), _)| is_at(path, *line))
                && (is_taken || !new.iter().any(|note| is_at(&note.path, note.line)))
        };
        Ok(findings.iter().filter(|finding| !is_placed(finding)).cloned().collect())
    }

    async fn reply(&self, replies: &[ThreadReply]) -> Result<Vec<ThreadReply>> {
        let voice = Voice { me: &self.desk.me, marker: Marker::Answer(self.key.clone()) };
        let open = |id| self.threads.iter().position(|thread| thread.id == id && !thread.is_resolved);
        let places = plan::by_key(replies, MOST_REPLIES, |reply| open(reply.thread?));
        for (place, here) in &places {
            let (thread, body) = (&self.threads[*place], self.body(&voice, here.iter().map(|it| &*it.text)));
            match voice.answer(thread, &body) {
                Deed::Post => self.desk.forge.answer(self.pull, thread, &body).await?,
                Deed::Edit(note) => self.desk.forge.edit_note(note, &body).await?,
                Deed::Nothing => {}
            }
        }
        let is_placed = |reply: &ThreadReply| places.iter().any(|(_, here)| here[0].thread == reply.thread);
        Ok(replies.iter().filter(|reply| !is_placed(reply)).cloned().collect())
    }

    fn body<'t>(&self, voice: &Voice<'_>, texts: impl Iterator<Item = &'t str>) -> String {
        voice.marker.on(&self.desk.without_secrets(&say::note(texts)))
    }
}
