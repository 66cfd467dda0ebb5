//! What a look must read beyond the subject's own threads and refs, and what it must not keep of that.

use jiff::{SignedDuration, Timestamp};

use super::{LIFETIME, Scene, Sighting, Thread};
use crate::exec::Secrets;
use crate::run::{Asked, Display};

/// How long a worker has to show what it has stored, before a look does that in its place.
const TIME_TO_SHOW: SignedDuration = SignedDuration::from_secs(30);

impl Scene {
    /// The review pull requests that can still matter, and the threads on which gates are asked.
    pub fn runs_threads(&self) -> Vec<u64> {
        let newest = self.runs.last().map(Sighting::id);
        let current = self.runs.iter().filter(|seen| seen.is_live() || Some(seen.id()) == newest);
        current
            .flat_map(|seen| seen.review_pull().into_iter().chain(seen.asked().map(|it| it.thread)))
            .collect()
    }

    /// Those whose reviews matter.
    pub fn gates_pulls(&mut self) -> impl Iterator<Item = &mut Thread> {
        let asked_on: Vec<_> =
            self.runs.iter().filter_map(Sighting::asked).map(|asked| asked.thread).collect();
        self.threads.iter_mut().filter(move |it| it.pull.is_some() && asked_on.contains(&it.number()))
    }

    /// The runs whose review branch must be read again. A command names no commit, so only a branch that is
    /// read after it tells what its author saw.
    pub fn answered_on_review_pull(&self) -> Vec<usize> {
        let has_news = |asked: &Asked| {
            let mut said = self.thread(asked.thread).into_iter().flat_map(|thread| &thread.comments);
            asked.display == Display::ReviewPull
                && said.any(|comment| comment.id > asked.last_earlier_comment && self.heeds(&comment.author))
        };
        (0..self.runs.len()).filter(|&at| self.runs[at].asked().is_some_and(has_news)).collect()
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
        self.now.duration_until(now) >= LIFETIME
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
