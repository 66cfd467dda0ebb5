//! All that the bot has seen of one subject: its pull requests and issues, and its runs.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::Occasion;
use crate::bot::command::Command;
use crate::bot::lease::{Place, Terms};
use crate::bot::marker::Marker;
use crate::bot::subject::Subject;
use crate::config::Config;
use crate::engine::Status;
use crate::error::Result;
use crate::forge::{Comment, Issue, Pull, PullState, Review, User};
use crate::git::Sha;
use crate::pipeline::{Gate, Kind};
use crate::run::{Asked, Cause, Commission, Question, Reason, Run, RunId};

/// A command, a slot or an event older than this is history, not a request.
pub const LIFETIME: SignedDuration = SignedDuration::from_hours(24);
/// The forge's clock and ours may differ by this much.
pub const SKEW: SignedDuration = SignedDuration::from_mins(10);

pub fn is_recent(time: Timestamp, now: Timestamp) -> bool {
    time.duration_until(now) < LIFETIME
}

/// A pull request or an issue, and what has been said on it.
#[derive(Clone)]
pub struct Thread {
    pub issue: Issue,
    pub pull: Option<Pull>,
    pub comments: Vec<Comment>,
    /// Read only where a gate is asked.
    pub reviews: Vec<Review>,
}

pub struct Sighting {
    pub run: Run,
    pub commission: Commission,
    pub place: Place,
    pub stored_at: Timestamp,
    /// The lease of a worker that has it now, or that had it and was lost.
    pub lease: Option<Terms>,
    pub is_taken: bool,
    pub has_unpublished_work: bool,
    /// Its review branch, as git has it.
    pub review_tip: Option<Sha>,
    /// The source's branch has all of the changes that the review pull request shows, in whatever commits.
    pub is_offer_on_source: bool,
}

pub struct Scene {
    pub me: User,
    pub now: Timestamp,
    pub subject: Subject,
    pub config: Config,
    pub threads: Vec<Thread>,
    /// The branch that the runs' commits are for, by the name that it has now.
    pub branch: String,
    /// The branch of the subject's pull request, as git has it.
    pub source_tip: Option<Sha>,
    /// Oldest first. Those that ended long ago are left out.
    pub runs: Vec<Sighting>,
    /// Every run that has a ref, whether it is among `runs` or not.
    pub stored: HashSet<RunId>,
    /// Those that cannot be trusted, and why.
    pub distrusted: Vec<(RunId, String)>,
    pub occasions: Vec<Occasion>,
}

/// A command that has no receipt yet.
pub(super) struct Pending<'a> {
    pub thread: u64,
    pub comment: &'a Comment,
    pub command: Command,
}

impl Scene {
    pub fn thread(&self, number: u64) -> Option<&Thread> {
        self.threads.iter().find(|thread| thread.number() == number)
    }

    pub fn source(&self) -> Option<&Thread> {
        self.thread(self.subject.thread()?)
    }

    pub fn source_pull(&self) -> Option<&Pull> {
        self.source()?.pull.as_ref()
    }

    /// The thread that has, or should have, the run's status comment.
    pub fn where_followed(&self, seen: &Sighting) -> Option<u64> {
        self.source().or(self.home_of(seen)).map(Thread::number)
    }

    /// The bot's own comments, each with its thread.
    pub fn markers(&self) -> impl Iterator<Item = (&Thread, u64, Marker)> {
        let comments =
            self.threads.iter().flat_map(|thread| thread.comments.iter().map(move |it| (thread, it)));
        comments.filter_map(|(thread, comment)| Some((thread, comment.id, Marker::of(comment, &self.me)?)))
    }

    pub fn has_said(&self, wanted: &Marker) -> bool {
        self.markers().any(|(.., marker)| marker == *wanted)
    }

    /// A run's status comments: the thread, the comment's id and the checkpoint that it shows.
    pub fn status_comments(&self, run: &RunId) -> impl Iterator<Item = (&Thread, u64, Sha)> {
        self.markers().filter_map(move |(thread, comment, marker)| match marker {
            Marker::Status(of, tip) if of == *run => Some((thread, comment, tip)),
            _ => None,
        })
    }

    /// Whether this run has been started or turned down before.
    pub fn knows(&self, run: &RunId) -> bool {
        self.stored.contains(run)
            || self.status_comments(run).next().is_some()
            || self.has_said(&Marker::Declined(run.clone()))
    }

    pub fn is_recent(&self, time: Timestamp) -> bool {
        is_recent(time, self.now)
    }

    pub fn is_listed_bot(&self, login: &str) -> bool {
        fn name(login: &str) -> &str {
            login.strip_suffix("[bot]").unwrap_or(login)
        }
        self.config.bots.iter().any(|listed| name(listed).eq_ignore_ascii_case(name(login)))
    }

    /// People, and the bots that the settings name. Never this bot, whose words may quote anyone.
    pub(super) fn heeds(&self, user: &User) -> bool {
        !user.is(&self.me.login) && (!user.is_bot || self.is_listed_bot(&user.login))
    }

    /// Oldest first.
    pub(super) fn pending(&self) -> Vec<Pending<'_>> {
        let markers: Vec<_> = self.markers().map(|(.., marker)| marker).collect();
        let is_open = |comment: &Comment| {
            let (cause, its_run) = (Cause::Comment(comment.id), self.subject.run_for_comment(comment.id));
            let is_kept_waiting = markers.contains(&Marker::Counted(cause))
                && self.runs.iter().any(|seen| seen.is_live() && seen.precedes(comment));
            (self.is_recent(comment.created_at) || is_kept_waiting)
                && !markers.contains(&Marker::Settled(cause))
                && !self.runs.iter().any(|seen| seen.has_obeyed(comment.id))
                && !self.knows(&its_run)
        };
        let mut pending = Vec::new();
        for thread in &self.threads {
            let heeded = thread.comments.iter().filter(|it| self.heeds(&it.author) && !it.is_edited());
            pending.extend(heeded.filter_map(|comment| {
                let command = Command::find(&comment.body).filter(|_| is_open(comment))?;
                Some(Pending { thread: thread.number(), comment, command })
            }));
        }
        pending.sort_by_key(|pending| pending.comment.id);
        pending
    }
}

impl Thread {
    pub fn number(&self) -> u64 {
        self.issue.number
    }

    pub fn is_open(&self) -> bool {
        self.pull.as_ref().map_or(self.issue.is_open, |pull| pull.state == PullState::Open)
    }

    pub fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|_| self.is_open())
    }

    /// Closed, and not by a merge.
    pub fn is_dropped(&self) -> bool {
        self.pull.as_ref().map_or(!self.issue.is_open, |pull| pull.state == PullState::Closed)
    }

    /// The end of time, for one that is open.
    pub fn open_until(&self) -> Timestamp {
        let closed_at = self.pull.as_ref().and_then(|pull| pull.closed_at);
        if self.is_open() { Timestamp::MAX } else { closed_at.unwrap_or(self.issue.updated_at) }
    }
}

impl Sighting {
    pub fn id(&self) -> &RunId {
        &self.run.manifest.run
    }

    pub fn status(&self) -> Status {
        self.run.state().status
    }

    pub fn is_live(&self) -> bool {
        match self.status() {
            Status::Running | Status::Waiting | Status::Held => true,
            Status::Failed => self.is_taken,
            Status::Succeeded | Status::Cancelled => false,
        }
    }

    /// How many workers in a row have taken it at this checkpoint and not come back.
    pub fn lost_workers(&self) -> u32 {
        self.lease.as_ref().filter(|_| !self.is_taken).map_or(0, |terms| terms.attempt)
    }

    /// The run for a new worker, which obeys the comments `receipts` and pays for what earlier workers lost.
    pub fn inherited(&self, receipts: Vec<u64>) -> Result<Run> {
        let mut run = self.run.clone();
        run.summary.checkpoint.receipts.extend(receipts);
        for _ in 0..self.lost_workers() {
            run.count_lost_attempt()?;
        }
        run.count_spending(self.lease.as_ref().map_or(0.0, |terms| terms.spent_usd))?;
        Ok(run)
    }

    fn has_obeyed(&self, comment: u64) -> bool {
        let is_obeying = |terms: &Terms| self.is_taken && terms.receipts.contains(&comment);
        self.run.checkpoint.receipts.contains(&comment) || self.lease.as_ref().is_some_and(is_obeying)
    }

    /// Whether it was asked for, or began, before the comment was written.
    pub(super) fn precedes(&self, comment: &Comment) -> bool {
        match self.commission.reason {
            Reason::Comment(id) => id < comment.id,
            _ => self.run.manifest.started_at < comment.created_at + SKEW,
        }
    }

    pub fn review_pull(&self) -> Option<u64> {
        self.run.checkpoint.offer?.pull
    }

    /// How the gate that it waits at was opened.
    pub(super) fn asked(&self) -> Option<&Asked> {
        self.gate().and(self.run.checkpoint.asked.as_ref())
    }

    /// The gate that the run waits at, with nobody working on it.
    pub fn gate(&self) -> Option<(Question<'_>, &Gate)> {
        let question = self.run.open_question().filter(|_| !self.is_taken)?;
        let Kind::Gate(rules) = &question.gate.kind else { return None };
        Some((question, rules))
    }
}
