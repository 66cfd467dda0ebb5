//! Which reviews are a run's to hear.

use super::{Scene, Sighting, Vote};
use crate::bot::command::Command;
use crate::bot::marker::Marker;
use crate::forge::Review;
use crate::run::{Display, RunId};

impl Scene {
    /// The reviews of the run's work that no answer has yet passed on, each with its pull request.
    /// On the source, those from before the gate are about other things.
    pub fn unheard_reviews(&self, seen: &Sighting) -> Vec<(u64, &Review)> {
        let checkpoint = &seen.run.checkpoint;
        let Some(asked) = &checkpoint.asked else { return Vec::new() };
        let is_of_work = |id| asked.display == Display::ReviewPull || !asked.earlier_reviews.contains(id);
        let reviews = self.thread(asked.thread).into_iter().flat_map(|thread| &thread.reviews);
        reviews
            .filter(|it| {
                is_of_work(&it.id) && !checkpoint.heard_reviews.contains(&it.id) && self.heeds(&it.author)
            })
            .map(|review| (asked.thread, review))
            .collect()
    }

    /// Those reviews as votes, and a merge of the review pull request.
    pub(super) fn reviews_for(&self, seen: &Sighting) -> Vec<Vote> {
        let (Some((question, _)), Some(asked)) = (seen.gate(), &seen.run.checkpoint.asked) else {
            return Vec::new();
        };
        let pull = self.thread(asked.thread).and_then(|thread| thread.pull.as_ref());
        let merge = pull.filter(|_| asked.display == Display::ReviewPull).and_then(Vote::of_merge);
        let reviews = self.unheard_reviews(seen).into_iter();
        let vote = |(_, review): (u64, &Review)| {
            let rivals = self.contest(seen, review)?;
            Vote::of_review(review, asked, &question.choices, rivals)
        };
        let votes = reviews.filter_map(vote).chain(merge);
        votes.filter(|vote| self.heeds(&vote.by) && !self.has_said(&Marker::Settled(vote.cause))).collect()
    }

    /// A review of the source is seen by every run that asks there, and may be spent on only one.
    ///
    /// `None` if it is not this run's to judge now. Otherwise the runs that it could be for, if there are several.
    fn contest(&self, seen: &Sighting, review: &Review) -> Option<Vec<RunId>> {
        if let Some(Command::For { run: Some(named), .. }) = Command::find(&review.body) {
            return (named == seen.id().as_str()).then(Vec::new);
        }
        let thread = seen.asked()?.thread;
        let is_waiting_for_it = |other: &&Sighting| {
            let asked = other.run.checkpoint.asked.as_ref().filter(|_| other.is_live());
            asked.is_some_and(|asked| asked.thread == thread && !asked.earlier_reviews.contains(&review.id))
        };
        let rivals: Vec<_> = self.runs.iter().filter(is_waiting_for_it).collect();
        // A worker may be spending it at this moment.
        let is_gone = self.runs.iter().any(|other| other.run.checkpoint.heard_reviews.contains(&review.id))
            || rivals.iter().any(|other| other.is_taken);
        let is_alone = rivals.iter().all(|other| other.id() == seen.id());
        (!is_gone).then(|| rivals.iter().filter(|_| !is_alone).map(|other| other.id().clone()).collect())
    }
}
