//! The promises, checked against what really happened on the forge. Nothing here asks the product's rules.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::commits::Changes;
use super::world::{BOT, READER, World, user};
use crate::bot::decide::Sighting;
use crate::bot::lease::{Place, Terms};
use crate::bot::marker::Marker;
use crate::engine::{Status, Track};
use crate::forge::Comment;
use crate::git::{Sha, Update, branch_name};
use crate::run::{Approval, Cause, Delivery, Display, Reason, Run, RunId};

pub const SECRET: &str = "ghs_Zq8Xv3Lm9Tb2Kw7Rn5Yc";
/// Any text with this much of it has given it away.
const TELLTALE: &str = "zq8xv3lm";
const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// A step whose checkpoint was stored never runs again.
    StoredStepsStay,
    /// A command or a slot starts one run, and a command is obeyed by one.
    OneRunACause,
    /// On the commit that was shown.
    ApprovalsAreSpentOnce,
    NoCommitIsOverwritten,
    /// "Succeeded" means that the commits are on the forge.
    SuccessIsPublished,
    NoSecretLeaves,
    NothingIsSaidTwice,
    CapsHold,
    /// Once all is calm, each command has had its answer and each run has gone as far as it can.
    NothingIsLost,
}

/// What has happened, as no server can see it.
#[derive(Default)]
pub struct Record {
    pub broken: Option<(Promise, String)>,
    pub peoples_commits: Vec<Sha>,
    /// Each merge's commit, and the head that it merged.
    pub merges: HashMap<Sha, Sha>,
    /// All that has ever been on a person's branch.
    pub published: Changes,
    /// Status comments. What one showed has been seen, although it is gone.
    pub deleted: Vec<Comment>,
    pub reached: Reached,
    /// Each run's last stored checkpoint. It outlasts the run's refs.
    latest: HashMap<RunId, Sha>,
    starts: Vec<(Reason, Timestamp)>,
    obeyed_by: HashMap<u64, RunId>,
    /// The work that was there to be seen when a person spoke.
    sights: HashMap<Cause, Vec<Sha>>,
    withdrawn: HashMap<Cause, Timestamp>,
    spent: HashSet<Cause>,
    said: Vec<Marker>,
    /// Deeds that a server did with no dibs, since it could not push or had stalled for too long.
    unguarded: Vec<Marker>,
    /// The runs that were admitted to work, each until its first lease ends or moves.
    working: HashMap<String, Timestamp>,
}

/// How far histories get. One that goes nowhere keeps every promise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reached {
    pub runs: u64,
    pub answers: u64,
    pub successes: u64,
    pub crashes: u64,
}

impl World {
    fn expect(&mut self, promise: Promise, is_kept: bool, what: impl FnOnce() -> String) {
        if !is_kept && self.record.broken.is_none() {
            self.record.broken = Some((promise, what()));
        }
    }

    /// Work is on show on its review branch and pull request, and in a status comment of a run that waits.
    pub fn note_sight(&mut self, cause: Cause) {
        let branches = self.refs.iter().filter(|(name, _)| name.contains(RunId::REVIEW_PREFIX));
        let comments = self.threads.iter().flat_map(|thread| &thread.comments);
        let shown = comments.chain(&self.record.deleted).filter_map(|comment| {
            match Marker::of(comment, &user(BOT))? {
                Marker::Status(_, tip) => Some(&self.checkpoints[&tip].run.checkpoint),
                _ => None,
            }
        });
        let on_source =
            shown.filter(|it| it.asked.as_ref().is_some_and(|asked| asked.display != Display::ReviewPull));
        let mut seen: Vec<_> =
            branches.map(|(_, tip)| *tip).chain(on_source.map(|it| it.work.head)).collect();
        let pulls = self.threads.iter().filter(|thread| thread.issue.author.is(BOT));
        seen.extend(pulls.filter_map(|thread| thread.pull.as_ref()?.head));
        // A page that was left open shows an earlier commit, and a review names it.
        if let Cause::Review(id) = cause {
            let thread = self
                .threads
                .iter()
                .find(|it| it.reviews.last().is_some_and(|review| review.id == id))
                .unwrap();
            let commit = thread.reviews.last().and_then(|review| review.commit);
            if thread.issue.author.is(BOT) {
                seen = commit.into_iter().collect();
            }
        }
        self.record.sights.insert(cause, seen);
    }

    pub fn note_withdrawal(&mut self, cause: Cause) {
        self.record.withdrawn.entry(cause).or_insert(self.now);
    }

    /// A worker that has lost its lease may run on for a moment, but can store nothing.
    pub fn check_step(&mut self, run: &Run, place: &Place, track: &Track) {
        let id = &run.manifest.run;
        let stored = &self.checkpoints[&self.record.latest[id]].run;
        let is_stored = stored
            .attempts()
            .any(|it| (&it.node, it.visit, it.attempt) == (&track.node, track.visit, track.attempt));
        let has_lease = self.refs.get(&id.lease_ref()) == place.lease.as_ref();
        self.expect(Promise::StoredStepsStay, !(is_stored && has_lease), || {
            format!("{id} runs {} again", track.node)
        });
    }

    pub fn check_comment(&mut self, marker: &Marker, body: &str, has_dibs: bool) {
        self.expect(Promise::NoSecretLeaves, !body.to_lowercase().contains(TELLTALE), || body.into());
        if matches!(marker, Marker::Settled(_) | Marker::Counted(_)) {
            self.check_deed(marker, self.record.said.contains(marker), has_dibs);
            self.record.said.push(marker.clone());
        }
    }

    pub fn check_deed(&mut self, marker: &Marker, is_done_already: bool, has_dibs: bool) {
        self.record.unguarded.extend((!has_dibs).then(|| marker.clone()));
        let is_excused = self.record.unguarded.contains(marker);
        self.expect(Promise::NothingIsSaidTwice, !is_done_already || is_excused, || marker.to_string());
    }

    /// A gate is about to be withdrawn by a look that saw its pull request open and the source at `tip`.
    pub fn check_withdrawal(&mut self, seen: &Sighting, tip: Option<Sha>) {
        let (merged, asked) =
            (tip.and_then(|tip| self.record.merges.get(&tip)).copied(), &seen.run.checkpoint.asked);
        let is_its_merge =
            merged.is_some() && merged == seen.review_tip && merged == asked.as_ref().map(|it| it.shown);
        self.expect(Promise::NothingIsLost, !is_its_merge, || {
            format!("{} takes its merge for a push", seen.id())
        });
    }

    /// After a push of the bot's.
    pub fn check_push(&mut self, updates: &[Update], is_claim: bool) {
        for Update { name, from, to } in updates {
            if name.starts_with(RunId::LEASE_PREFIX) {
                self.check_lease(name, to.filter(|_| is_claim));
            } else if let Some(id) = RunId::stored_at(name) {
                to.inspect(|tip| self.check_stored(&id, *tip));
            } else if let Some(branch) = branch_name(name) {
                self.check_branch(branch, *from, *to);
            }
        }
    }

    fn check_lease(&mut self, name: &str, claim: Option<Sha>) {
        let (now, most) = (self.now, self.setting.config.runs_at_once as usize);
        self.record.working.retain(|other, until| other != name && *until > now);
        if let Some(note) = claim {
            self.expect(Promise::CapsHold, self.record.working.len() < most, || {
                format!("{name} is one too many")
            });
            self.record.working.insert(name.into(), Terms::read(&self.notes[&note]).expires);
        }
    }

    /// A review branch is the bot's own. It may replace what a person pushed there once the run has taken that in.
    fn check_branch(&mut self, branch: &str, from: Option<Sha>, to: Option<Sha>) {
        let mut keepers = Vec::from_iter(to);
        match RunId::of_review_branch(branch) {
            Some(id) => {
                let history =
                    std::iter::successors(Some(self.record.latest[&id]), |tip| self.commits.parent(*tip));
                keepers.extend(
                    history.filter_map(|tip| Some(self.checkpoints[&tip].run.checkpoint.offer?.commit)),
                );
            }
            None => self.record.published |= self.commits.changes(self.tip(branch).unwrap()),
        }
        let is_dropped = |commit: &&Sha| {
            let has_it = |tip: &Sha| self.commits.descends(*tip, **commit);
            from.iter().any(has_it) && !keepers.iter().any(has_it)
        };
        let dropped = self.record.peoples_commits.iter().find(is_dropped).copied();
        self.expect(Promise::NoCommitIsOverwritten, dropped.is_none(), || {
            format!("{branch} loses {dropped:?}")
        });
    }

    fn check_stored(&mut self, id: &RunId, tip: Sha) {
        let before = self.record.latest.insert(id.clone(), tip);
        let new: Vec<_> = std::iter::successors(Some(tip), |tip| self.commits.parent(*tip))
            .take_while(|it| Some(*it) != before)
            .collect();
        let first = |tip| std::iter::successors(Some(tip), |tip| self.commits.parent(*tip)).last();
        if before.and_then(first) != first(tip) {
            self.check_start(tip);
        }
        let grows = before.is_none_or(|before| self.commits.descends(tip, before));
        self.expect(Promise::StoredStepsStay, grows, || format!("{id} loses checkpoints"));
        for checkpoint in new.iter().rev() {
            let Some((votes, looked_at)) = self.checkpoints[checkpoint].votes.clone() else { continue };
            self.record.reached.answers += 1;
            votes.iter().for_each(|vote| self.check_vote(*checkpoint, vote, looked_at));
        }
        for comment in self.checkpoints[&tip].run.checkpoint.receipts.clone() {
            let is_first = *self.record.obeyed_by.entry(comment).or_insert_with(|| id.clone()) == *id;
            self.expect(Promise::OneRunACause, is_first, || format!("{id} obeys {comment} too"));
        }
        if !new.is_empty() && self.checkpoints[&tip].run.state().status == Status::Succeeded {
            self.record.reached.successes += 1;
            self.check_success(tip);
        }
    }

    fn check_start(&mut self, tip: Sha) {
        let manifest = &self.checkpoints[&tip].run.manifest;
        let (reason, at, now) =
            (manifest.origin.commission().unwrap().reason.clone(), manifest.started_at, self.now);
        let is_first = self.record.starts.iter().all(|(other, _)| *other != reason);
        self.expect(Promise::OneRunACause, is_first, || format!("{reason:?} starts a second run"));
        let today = self.record.starts.iter().filter(|(_, at)| at.duration_until(now) < DAY).count();
        let has_room = today < self.setting.config.runs_per_day as usize;
        self.expect(Promise::CapsHold, has_room, || format!("{reason:?} is one too many today"));
        self.record.starts.push((reason, at));
        self.record.reached.runs += 1;
    }

    fn check_vote(&mut self, checkpoint: Sha, Approval { cause, by, .. }: &Approval, looked_at: Timestamp) {
        let (run, promise) = (&self.checkpoints[&checkpoint].run, Promise::ApprovalsAreSpentOnce);
        let earlier = std::iter::successors(Some(checkpoint), |tip| self.commits.parent(*tip));
        // A merge that is taken in replaces the work, so what counts is the work that the run waited with.
        let mut asked = earlier.filter_map(|tip| {
            let checkpoint = &self.checkpoints[&tip].run.checkpoint;
            checkpoint.asked.as_ref().map(|asked| {
                if asked.display == Display::ReviewPull { asked.shown } else { checkpoint.work.head }
            })
        });
        let (id, work) = (run.manifest.run.clone(), asked.next().unwrap());
        let is_unspent = self.record.spent.insert(*cause);
        self.expect(promise, is_unspent, || format!("{id} spends {cause:?} again"));
        let was_seen = self.record.sights[cause].contains(&work);
        self.expect(promise, was_seen, || {
            format!("{id} spends {cause:?} on {}, which was not on show", work.short())
        });
        let stood = by != READER && self.record.withdrawn.get(cause).is_none_or(|at| *at >= looked_at);
        self.expect(promise, stood, || format!("{id} spends {cause:?}, which did not stand"));
    }

    fn check_success(&mut self, tip: Sha) {
        let run = &self.checkpoints[&tip].run;
        let made = run.steps.iter().fold(0, |made, (_, step)| made | self.checkpoints[step].change);
        let offered = self.tip(&run.manifest.run.review_branch()).map_or(0, |tip| self.commits.changes(tip));
        let is_offered = matches!(run.checkpoint.delivery, Some(Delivery::Offered { .. }));
        let missing = made & !self.record.published & !if is_offered { offered } else { 0 };
        let id = run.manifest.run.clone();
        self.expect(Promise::SuccessIsPublished, missing == 0, || {
            format!("{id} succeeds without {missing:#b}")
        });
    }

    /// Once the servers have had calm and time.
    pub fn check_end(&mut self) {
        let is_settled = |id| self.record.said.contains(&Marker::Settled(Cause::Comment(id)));
        let is_answered = |id| {
            is_settled(id)
                || self.record.said.contains(&Marker::Counted(Cause::Comment(id)))
                || self.record.obeyed_by.contains_key(&id)
                || self.record.starts.iter().any(|(reason, _)| *reason == Reason::Comment(id))
        };
        let comments = self.threads.iter().flat_map(|thread| &thread.comments);
        let commands = comments.filter(|it| !it.author.is(BOT) && !it.author.is(READER) && !it.is_edited());
        let unanswered =
            commands.filter(|it| it.created_at.duration_until(self.now) < DAY && !is_answered(it.id));
        let mut faults: Vec<_> = unanswered.map(|comment| format!("{} has no answer", comment.id)).collect();
        for run in self.runs() {
            let (id, status) = (&run.manifest.run, run.state().status);
            let reason = &run.manifest.origin.commission().unwrap().reason;
            if status == Status::Running {
                faults.push(format!("{id} is left running"));
            } else if status == Status::Waiting && matches!(reason, Reason::Comment(id) if is_settled(*id)) {
                faults.push(format!("{id} goes on, though the bot said that nothing was started"));
            }
        }
        self.expect(Promise::NothingIsLost, faults.is_empty(), || faults.join("; "));
    }
}
