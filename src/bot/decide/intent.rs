//! What is to be done with a run that exists.

use jiff::Timestamp;

use super::scene::Pending;
use super::tally::OpenGate;
use super::votes::read_order;
use super::{Accesses, Action, Scene, Sighting, Thread, Vote};
use crate::bot::command::Order;
use crate::bot::marker::Marker;
use crate::bot::say::{self, Remark};
use crate::engine::Status;
use crate::run::{Asked, Cause, Display, Reason, Source};
use crate::text::quoted;

/// A step that kills its worker would otherwise be started for ever.
const MOST_LOST_WORKERS: u32 = 3;

#[derive(Debug)]
pub enum Intent {
    Resume,
    Answer(Vec<Vote>),
    /// Take a new head into the run, and open its gate anew.
    AskAgain,
    Rewind(String),
    Commit,
    Hold(String),
    Cancel(String),
}

impl Intent {
    /// Whether it takes a place under the repository's caps.
    pub fn is_work(&self) -> bool {
        !matches!(self, Self::Hold(_) | Self::Cancel(_))
    }

    pub(super) fn unless_deadly(self, seen: &Sighting) -> Self {
        match seen.lost_workers() {
            lost @ MOST_LOST_WORKERS.. if self.is_work() => Self::Hold(say::workers_lost(lost)),
            _ => self,
        }
    }
}

impl Scene {
    /// With the comments that it obeys. Replies to answers go into `actions`.
    pub(super) fn intent_for(
        &self,
        seen: &Sighting,
        orders: &[(Order, Pending<'_>)],
        accesses: &Accesses,
        actions: &mut Vec<Action>,
    ) -> Option<(Intent, Vec<u64>)> {
        let all_receipts = || orders.iter().map(|(_, pending)| pending.comment.id).collect();
        if let Some((_, cancel)) = orders.iter().find(|(order, _)| *order == Order::Cancel) {
            return Some((
                Intent::Cancel(format!("{} cancelled it", cancel.comment.author.login)),
                all_receipts(),
            ));
        }
        // One server may turn a command down, or take it back, while another starts its run.
        if let Reason::Comment(id) = seen.commission.reason
            && seen.is_live()
            && self.has_said(&Marker::Settled(Cause::Comment(id)))
        {
            return Some((Intent::Cancel("its command was answered as not started".into()), Vec::new()));
        }
        if let Some(closed) = self.abandonment(seen).filter(|_| seen.is_live()) {
            let how = match &closed.pull {
                Some(pull) if !closed.is_dropped() => format!("merged into {}", quoted(&pull.base_branch)),
                _ => "closed".into(),
            };
            return Some((Intent::Cancel(format!("#{} was {how}", closed.number())), Vec::new()));
        }
        // One at a time, as each changes what the next would mean.
        for (order, pending) in orders {
            let intent = match order {
                Order::Resume => Intent::Resume,
                Order::Commit => Intent::Commit,
                Order::Rewind(node) => match seen.run.can_rewind(node) {
                    Ok(()) => Intent::Rewind(node.clone()),
                    Err(why) => {
                        actions.push(pending.reply(Remark::Cannot(why)));
                        continue;
                    }
                },
                Order::Answer { .. } | Order::Choose(_) | Order::Cancel => continue,
            };
            return Some((intent, vec![pending.comment.id]));
        }
        if let Some(intent) = self.at_gate(seen, orders, accesses, actions) {
            let receipts = if matches!(intent, Intent::Answer(_)) { all_receipts() } else { Vec::new() };
            return Some((intent, receipts));
        }
        let has_rested = seen.run.state().rests_until().is_some_and(|time| time <= self.now);
        ((seen.status() == Status::Running || has_rested) && !seen.is_taken)
            .then(|| (Intent::Resume, Vec::new()))
    }

    /// The closed pull request or issue that leaves the run with nobody to work for.
    fn abandonment(&self, seen: &Sighting) -> Option<&Thread> {
        let review = seen.review_pull().and_then(|number| self.thread(number));
        let home = match self.source() {
            Some(source) => Some(source).filter(|source| !source.is_open()),
            None if review.is_some() => None,
            None => {
                self.status_comments(seen.id()).map(|(thread, ..)| thread).last().filter(|it| it.is_dropped())
            }
        };
        // The bot closes a review pull request itself once the work in it is published.
        let has_landed =
            seen.run.checkpoint.offer.is_some_and(|offer| offer.commit == seen.run.checkpoint.footing);
        let is_astray =
            |review: &Thread| review.pull.as_ref().is_some_and(|pull| pull.base_branch != self.branch);
        home.or(review
            .filter(|review| !has_landed && (review.is_dropped() || !review.is_open() && is_astray(review))))
    }

    fn at_gate(
        &self,
        seen: &Sighting,
        orders: &[(Order, Pending<'_>)],
        accesses: &Accesses,
        actions: &mut Vec<Action>,
    ) -> Option<Intent> {
        let ((question, rules), asked) = (seen.gate()?, seen.run.checkpoint.asked.as_ref()?);
        let commands = orders.iter().filter_map(|(order, Pending { thread, comment, .. })| {
            let (selection, text) = read_order(order, &question.choices)?;
            Some(Vote::of_comment(comment, *thread, selection, text, asked))
        });
        let mut votes: Vec<_> = self.reviews_for(seen).into_iter().chain(commands).collect();
        // Only the status comment shows some gates, and only it dates a gate for a thread that was not read as
        // the gate opened. Until it does, such answers wait to be judged.
        let shown_at = self.shown_at(seen);
        votes.retain_mut(|vote| {
            let was_read = vote.thread == asked.thread || Some(vote.thread) == self.subject.thread();
            if asked.display == Display::ReviewPull && was_read {
                return true;
            }
            vote.is_early |= shown_at.is_some_and(|shown_at| vote.at < shown_at)
                && !self.has_said(&Marker::Counted(vote.cause));
            shown_at.is_some()
        });
        // Merging the review pull request moves the source's branch, but only by the work that was shown.
        let is_merged = votes
            .iter()
            .any(|vote| matches!(vote.cause, Cause::Merge(_)) && vote.commit == Some(asked.shown));
        let has_moved = !is_merged && self.has_new_head(seen, asked);
        let gate =
            OpenGate { rules, choices: &question.choices, asked, commission: &seen.commission, has_moved };
        let tally = gate.tally(votes, accesses);

        let reply = |vote: Vote, marker, remark| Action::Reply {
            thread: vote.thread,
            marker,
            to: vote.by.login,
            remark,
        };
        for (vote, objection) in tally.refused {
            let marker = Marker::Settled(vote.cause);
            actions.push(reply(vote, marker, Remark::NotCounted(objection)));
        }
        for (vote, missing) in tally.short {
            let marker = Marker::Counted(vote.cause);
            if !self.has_said(&marker) {
                actions.push(reply(vote, marker, Remark::MoreNeeded(missing)));
            }
        }
        if !tally.deciding.is_empty() {
            Some(Intent::Answer(tally.deciding))
        } else if has_moved {
            Some(Intent::AskAgain)
        } else {
            question.deadline.is_some_and(|deadline| deadline <= self.now).then_some(Intent::Resume)
        }
    }

    /// A fork's new head is never taken in, as nobody with write access has named it.
    ///
    /// Nor is a head that holds the work which the gate shows. A merge makes one, and a forge moves the branch
    /// before it records the merge.
    fn has_new_head(&self, seen: &Sighting, asked: &Asked) -> bool {
        let source_moved = matches!(seen.commission.source, Source::Pull(_))
            && !seen.is_offer_on_source
            && self.source_tip.is_some_and(|tip| Some(tip) != asked.source_head);
        let review_moved = asked.display == Display::ReviewPull
            && (seen.review_tip.is_some_and(|tip| tip != asked.shown)
                || self.thread(asked.thread).is_some_and(|review| !review.is_open()));
        source_moved || review_moved
    }

    /// When the run's status comment came to show its last checkpoint.
    fn shown_at(&self, seen: &Sighting) -> Option<Timestamp> {
        let current = self.status_comments(seen.id()).filter(|(.., tip)| *tip == seen.run.tip);
        current
            .filter_map(|(thread, id, _)| Some(thread.comments.iter().find(|it| it.id == id)?.updated_at))
            .min()
    }
}
