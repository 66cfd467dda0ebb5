//! What the bot owes a subject, as a pure function of what is there.

mod access;
mod caps;
mod intent;
pub mod landing;
mod occasions;
mod reading;
mod retirement;
mod reviews;
mod scene;
mod tally;
mod verdict;
mod votes;

use std::collections::HashSet;

pub use access::{Access, Accesses};
pub use caps::{Shortage, Usage};
pub use intent::Intent;
pub use occasions::Occasion;
pub use reading::Reading;
pub use retirement::{Retirement, has_finished};
pub use scene::{LIFETIME, SKEW, Scene, Sighting, Thread, is_recent};
pub use tally::Objection;
pub use verdict::Verdict;
pub use votes::{Vote, standing_objectors, still_approves};

use super::command::{Command, Order};
use super::marker::Marker;
use super::say::Remark;
use crate::engine::Status;
use crate::forge::{Comment, User};
use crate::run::Cause;
use access::writer;
use scene::Pending;

/// After this many refusals, someone without access gets no more: each would use up the bot's rate limit.
const MOST_REFUSALS: usize = 3;

pub enum Action {
    Reply {
        thread: u64,
        marker: Marker,
        to: String,
        remark: Remark,
    },
    /// A command that only asks, and whose answer takes more reading.
    Tell {
        thread: u64,
        comment: Comment,
        query: Query,
    },
    Start {
        comment: Comment,
        words: String,
    },
    /// `occasion` and `run` are positions in the scene.
    Seize {
        occasion: usize,
    },
    Skip {
        occasion: usize,
        run: usize,
    },
    /// The `receipts` are the comments that this obeys.
    Carry {
        run: usize,
        intent: Intent,
        receipts: Vec<u64>,
    },
}

#[derive(Clone, Copy)]
pub enum Query {
    Status,
    List,
    Validate,
}

/// What becomes of one command.
enum Fate {
    Act(Action),
    For(usize, Order),
    Remark(Remark),
    /// Nothing, for now.
    Wait,
}

impl Scene {
    /// Everyone whose access `decide` needs to know, and the teams to check them against.
    pub fn people(&self) -> (Vec<User>, HashSet<&str>) {
        let commanders = self.pending().into_iter().map(|pending| pending.comment.author.clone());
        let voters = self.runs.iter().flat_map(|seen| self.reviews_for(seen)).map(|vote| vote.by);
        let actors = self.occasions.iter().flat_map(|occasion| occasion.actors.iter().cloned());
        let mut seen = HashSet::new();
        let people = commanders.chain(voters).chain(actors).filter(|user| seen.insert(user.login.clone()));
        let approvers = self.runs.iter().filter_map(Sighting::gate).flat_map(|(_, rules)| &rules.approvers);
        (people.collect(), approvers.map(String::as_str).filter(|name| name.contains('/')).collect())
    }

    pub fn decide(&self, accesses: &Accesses) -> Vec<Action> {
        let (mut actions, mut orders) = (Vec::new(), Vec::from_iter(self.runs.iter().map(|_| Vec::new())));
        for pending in self.pending() {
            if writer(accesses, &pending.comment.author.login).is_ok()
                && self.forestall(&pending, &mut actions)
            {
                continue;
            }
            match self.fate(&pending, accesses) {
                Fate::Act(action) => actions.push(action),
                Fate::For(run, order) => orders[run].push((order, pending)),
                Fate::Remark(remark) => actions.push(pending.reply(remark)),
                Fate::Wait => {}
            }
        }
        let starts = self.own_starts(accesses);
        for (run, orders) in orders.iter().enumerate() {
            let decided = match self.successor(&self.runs[run], &starts) {
                Some(reason) => Some((Intent::Cancel(reason), Vec::new())),
                None => self.intent_for(&self.runs[run], orders, accesses, &mut actions),
            };
            if let Some((intent, receipts)) = decided {
                actions.push(Action::Carry { run, intent: intent.unless_deadly(&self.runs[run]), receipts });
            }
        }
        actions.extend(starts);
        actions
    }

    /// A cancel that follows a start which is still to be made takes that start back.
    fn forestall(&self, cancel: &Pending<'_>, actions: &mut Vec<Action>) -> bool {
        let Command::For { run: named, order: Order::Cancel } = &cancel.command else { return false };
        let is_meant = |comment: &Comment| {
            named.as_ref().is_none_or(|name| self.subject.run_for_comment(comment.id).as_str() == name)
        };
        for action in actions.iter_mut().rev() {
            if let Action::Start { comment, .. } = action
                && is_meant(comment)
            {
                let (marker, to) =
                    (Marker::Settled(Cause::Comment(comment.id)), comment.author.login.clone());
                let remark = Remark::Forestalled(cancel.comment.author.login.clone());
                // Beside the start, since a look at the source may not read the thread that the cancel is on.
                let thread = self.subject.thread().unwrap_or(cancel.thread);
                *action = Action::Reply { thread, marker, to, remark };
                actions.push(cancel.reply(Remark::CancelledInTime));
                return true;
            }
        }
        false
    }

    fn fate(&self, pending: &Pending<'_>, accesses: &Accesses) -> Fate {
        let Pending { thread, comment, .. } = *pending;
        let tell = |query| Fate::Act(Action::Tell { thread, comment: comment.clone(), query });
        match (writer(accesses, &comment.author.login), &pending.command) {
            (Err(Objection::NotAWriter), _) if self.refusals_before(comment) >= MOST_REFUSALS => Fate::Wait,
            (Err(objection), _) => Fate::Remark(Remark::Refused(objection)),
            (_, Command::Help) => Fate::Remark(Remark::Help),
            (_, Command::Unknown(verb)) => Fate::Remark(Remark::UnknownCommand(verb.clone())),
            (_, Command::Status) => tell(Query::Status),
            (_, Command::List) => tell(Query::List),
            (_, Command::Validate) => tell(Query::Validate),
            (_, Command::Run(_)) if self.subject.thread() != Some(thread) => {
                Fate::Remark(Remark::RunElsewhere(self.subject.thread()))
            }
            (
                _,
                Command::Run(_)
                | Command::For { order: Order::Resume | Order::Rewind(_) | Order::Commit, .. },
            ) if self.source().is_some_and(|source| !source.is_open()) => Fate::Remark(Remark::Closed),
            (_, Command::Run(words)) => {
                Fate::Act(Action::Start { comment: comment.clone(), words: words.clone() })
            }
            (_, Command::For { run, order }) => self.addressee(pending, run.as_deref(), order),
        }
    }

    fn refusals_before(&self, comment: &Comment) -> usize {
        let said = self.threads.iter().flat_map(|thread| &thread.comments);
        said.filter(|other| other.id < comment.id && other.author == comment.author)
            .filter(|other| Command::find(&other.body).is_some())
            .take(MOST_REFUSALS)
            .count()
    }

    /// The run that an order is for: the one that it names, or the one that it fits.
    fn addressee(&self, pending: &Pending<'_>, named: Option<&str>, order: &Order) -> Fate {
        let Pending { thread, comment, .. } = *pending;
        // A worker whose lease has run out may yet store that it obeyed.
        let has_begun =
            |seen: &&Sighting| seen.lease.as_ref().is_some_and(|it| it.receipts.contains(&comment.id));
        let named = self.runs.iter().find(has_begun).map(|seen| seen.id().as_str()).or(named);
        let is_review_pull = self.runs.iter().any(|seen| seen.review_pull() == Some(thread));
        let is_meant = |seen: &Sighting| match named {
            Some(name) => seen.id().as_str() == name,
            None => !is_review_pull || seen.review_pull() == Some(thread),
        };
        let meant: Vec<_> = (0..self.runs.len())
            .filter(|&at| is_meant(&self.runs[at]) && self.runs[at].precedes(comment))
            .collect();
        let fitting: Vec<_> = meant.iter().copied().filter(|&at| fits(order, &self.runs[at])).collect();
        // Earlier runs pile up, and to carry one of those on is the exception.
        let prefers_newest = matches!(order, Order::Resume | Order::Rewind(_) | Order::Commit);
        match fitting[..] {
            [only] if !prefers_newest || self.runs[only].is_live() => Fate::For(only, order.clone()),
            [.., newest] if prefers_newest && meant.last() == Some(&newest) => {
                Fate::For(newest, order.clone())
            }
            // A worker may be about to store a gate.
            [] if order.is_answer() && meant.iter().any(|&at| self.runs[at].is_taken) => Fate::Wait,
            [] => Fate::Remark(Remark::NoRunFor(order.clone(), self.distrusted.clone())),
            _ => {
                Fate::Remark(Remark::WhichRun(fitting.iter().map(|&at| self.runs[at].id().clone()).collect()))
            }
        }
    }
}

fn fits(order: &Order, seen: &Sighting) -> bool {
    match order {
        Order::Answer { .. } | Order::Choose(_) => seen.gate().is_some(),
        Order::Cancel => seen.is_live(),
        _ if seen.is_taken => false,
        Order::Resume => matches!(seen.status(), Status::Held | Status::Failed | Status::Running),
        Order::Rewind(_) => true,
        Order::Commit => seen.status() == Status::Succeeded && seen.has_unpublished_work,
    }
}

impl Pending<'_> {
    fn reply(&self, remark: Remark) -> Action {
        let (marker, to) =
            (Marker::Settled(Cause::Comment(self.comment.id)), self.comment.author.login.clone());
        Action::Reply { thread: self.thread, marker, to, remark }
    }
}
