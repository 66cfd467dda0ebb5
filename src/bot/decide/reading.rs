//! What a look must read beyond the subject's own threads and refs, and what it must not keep of that.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{Scene, Sighting, Thread, is_recent};
use crate::bot::command::{Command, Order};
use crate::exec::Secrets;
use crate::forge::Comment;
use crate::run::{Asked, Display, RunId};

/// How long a worker has to show what it has stored, before a look does that in its place.
const TIME_TO_SHOW: SignedDuration = SignedDuration::from_secs(30);

/// A thread to read after the refs. Of one that the scene has, only the pull request and its reviews are read.
pub struct Reading {
    pub number: u64,
    pub is_pull: bool,
    pub has_reviews: bool,
}

impl Scene {
    /// The review pull requests that can still matter, and the threads on which gates are asked.
    pub fn readings(&self) -> Vec<Reading> {
        let newest = self.runs.last().map(Sighting::id);
        let mut are_pulls = BTreeMap::new();
        for seen in self.runs.iter().filter(|seen| seen.is_live() || Some(seen.id()) == newest) {
            are_pulls.extend(seen.asked().map(|asked| (asked.thread, asked.display == Display::ReviewPull)));
            are_pulls.extend(seen.review_pull().map(|number| (number, true)));
        }
        let reading = |(number, is_review_pull)| {
            let known = self.thread(number);
            let is_pull = known.map_or(is_review_pull, |thread| thread.pull.is_some());
            let has_reviews = is_pull && self.has_gate_on(number);
            (known.is_none() || has_reviews).then_some(Reading { number, is_pull, has_reviews })
        };
        are_pulls.into_iter().filter_map(reading).collect()
    }

    pub fn has_gate_on(&self, thread: u64) -> bool {
        self.runs.iter().filter_map(Sighting::asked).any(|asked| asked.thread == thread)
    }

    /// Takes what the `readings` gave, and returns the runs whose review branch must be read again. A command
    /// names no commit, so only a branch that is read after it tells what its author saw.
    pub fn take_in(&mut self, threads: Vec<Thread>) -> Vec<usize> {
        let read_before_the_refs = self.threads.len();
        for thread in threads {
            match self.threads.iter_mut().find(|known| known.number() == thread.number()) {
                Some(known) => *known = thread,
                None => self.threads.push(thread),
            }
        }
        let has_news = |asked: &Asked| {
            let late = self.threads[read_before_the_refs..].iter().filter(|it| it.number() == asked.thread);
            let is_news = |it: &Comment| it.id > asked.last_earlier_comment && self.heeds(&it.author);
            asked.display == Display::ReviewPull && late.flat_map(|thread| &thread.comments).any(is_news)
        };
        (0..self.runs.len()).filter(|&at| self.runs[at].asked().is_some_and(has_news)).collect()
    }

    /// Whether a command is likely to need a worker.
    pub fn asks_for_work(&self) -> bool {
        self.pending().iter().any(|pending| match &pending.command {
            Command::Run(_) => true,
            Command::For { order, .. } => *order != Order::Cancel,
            _ => false,
        })
    }

    /// The first run that a command asks for, whoever gave it.
    pub fn next_start(&self) -> Option<RunId> {
        let start = self.pending().into_iter().find(|pending| matches!(pending.command, Command::Run(_)))?;
        Some(self.subject.run_for_comment(start.comment.id))
    }

    /// Before anything quotes them: a secret that has been cut short or put in lower case is not known again.
    pub fn remove_secrets(&mut self, secrets: &Secrets) {
        for Thread { comments, reviews, .. } in &mut self.threads {
            let theirs =
                comments.iter_mut().filter(|it| !it.author.is(&self.me.login)).map(|it| &mut it.body);
            for body in theirs.chain(reviews.iter_mut().map(|review| &mut review.body)) {
                *body = secrets.remove_from(std::mem::take(body));
            }
        }
    }

    /// Whether a run could have come and gone between the reading of the comments and that of the refs, as it can
    /// while a machine is suspended.
    pub fn is_outdated(&self, now: Timestamp) -> bool {
        !is_recent(self.now, now)
    }

    /// When a look is to show a run, since its worker may have died before it could.
    pub fn show_at(&self, run: usize) -> Option<Timestamp> {
        let seen = &self.runs[run];
        let is_shown = self.status_comments(seen.id()).any(|(.., shown)| shown == seen.run.tip);
        // Only these runs' pull requests were read, so only of these is it known what they show.
        let is_in_view = self.source().is_some() || seen.is_live() || run + 1 == self.runs.len();
        // Answers may be waiting for a gate to be shown, however long ago it opened.
        let matters = self.is_recent(seen.stored_at) || seen.gate().is_some();
        (!is_shown && !seen.is_taken && is_in_view && matters).then(|| seen.stored_at + TIME_TO_SHOW)
    }
}
