//! What people do. They wait for nobody.

use super::promises::SECRET;
use super::world::{BOT, FEATURE, READER, SOURCE, World, user};
use crate::forge::{PullState, Review, Stance};
use crate::git::{Sha, branch_ref};
use crate::run::Cause;

impl World {
    /// Mostly what would move a run on, so that histories reach its later steps.
    pub fn someone_acts(&mut self) {
        let by = self.rng.choice(["alice", "alice", "alice", "bob", "bob", "bob", READER]).unwrap();
        let asked_on: Vec<_> =
            self.runs().filter_map(|run| run.checkpoint.asked.as_ref()).map(|asked| asked.thread).collect();
        let anywhere = self.rng.u64(1..=self.threads.len() as u64);
        let thread = self.rng.choice(asked_on).filter(|_| !self.one_in(4)).unwrap_or(anywhere);
        let is_idle = self.runs().all(|run| run.state().status.is_final());
        match self.rng.u32(..if is_idle { 60 } else { 36 }) {
            0..=5 => self.reviews(thread, by, Stance::Approves, ""),
            6 | 7 => self.reviews(thread, by, Stance::RequestsChanges, ""),
            8..=12 => self.orders(thread, by, "approve"),
            13..=18 => {
                let orders = [
                    "revise",
                    "reject",
                    "cancel",
                    "cancel",
                    "resume",
                    "resume",
                    "rewind gate",
                    "rewind write",
                ];
                let order = self.rng.choice(orders).unwrap();
                self.orders(thread, by, order);
            }
            19 => self.orders(thread, by, "help"),
            20 => self.says(thread, by, &format!("/attractor {SECRET}")),
            21 | 22 => self.pushes(FEATURE),
            23 | 24 => self.pushes_to(thread),
            25 => self.force_pushes(),
            26..=28 => self.merges(thread, if by == READER { "bob" } else { by }),
            29 => self.closes_or_reopens(thread),
            30 => self.dismisses(thread),
            31 => self.tampers_with_a_comment(thread),
            _ => self.says(SOURCE, by, "/attractor run"),
        }
    }

    pub fn says(&mut self, thread: u64, by: &str, words: &str) {
        let id = self.comment(thread, by, words.into());
        self.note_sight(Cause::Comment(id));
        self.hints.push(thread);
    }

    fn orders(&mut self, thread: u64, by: &str, order: &str) {
        let (verb, rest) = order.split_once(' ').unwrap_or((order, ""));
        let runs: Vec<_> = self.runs().map(|run| format!("run={}", run.manifest.run)).collect();
        let named = self.rng.choice(runs).filter(|_| self.one_in(3)).unwrap_or_default();
        self.says(thread, by, &format!("/attractor {verb} {named} {rest}"));
    }

    /// Now and then of the commit before, from a page that was left open.
    pub fn reviews(&mut self, thread: u64, by: &str, stance: Stance, body: &str) {
        let Some(head) = self.thread(thread).pull.as_ref().and_then(|pull| pull.head) else { return };
        let is_stale = self.setting.is_rough && self.one_in(6);
        let (id, commit) = (self.new_id(), self.commits.parent(head).filter(|_| is_stale).unwrap_or(head));
        self.tell(format_args!("{by} reviews {id} on #{thread} at {}: {stance:?}", commit.short()));
        let review = Review {
            id,
            author: user(by),
            stance: Some(stance),
            commit: Some(commit),
            body: body.into(),
            submitted_at: self.now,
            is_dismissed: false,
        };
        self.thread(thread).reviews.push(review);
        self.note_sight(Cause::Review(id));
        self.hints.push(thread);
    }

    fn dismisses(&mut self, thread: u64) {
        let Some(review) = self.thread(thread).reviews.last_mut() else { return };
        (review.stance, review.is_dismissed) = (None, true);
        let id = review.id;
        self.tell(format_args!("review {id} is dismissed"));
        self.note_withdrawal(Cause::Review(id));
    }

    /// Edits a person's comment, or deletes one of the bot's status comments.
    fn tampers_with_a_comment(&mut self, thread: u64) {
        let (now, choice) = (self.now, self.rng.usize(..));
        let comments = &mut self.thread(thread).comments;
        let Some(at) = choice.checked_rem(comments.len()) else { return };
        let id = comments[at].id;
        if !comments[at].author.is(BOT) {
            comments[at].updated_at = now;
            self.note_withdrawal(Cause::Comment(id));
        } else if comments[at].body.starts_with("<!-- attractor status") {
            let deleted = comments.remove(at);
            self.record.deleted.push(deleted);
        }
        self.tell(format_args!("comment {id} is tampered with"));
    }

    fn pushes_to(&mut self, thread: u64) {
        if let Some(pull) = self.thread(thread).pull.clone() {
            self.pushes(&pull.branch);
            self.hints.push(thread);
        }
    }

    pub fn pushes(&mut self, branch: &str) {
        if let Some(tip) = self.tip(branch) {
            self.commits_on(branch, tip);
        }
    }

    fn force_pushes(&mut self) {
        if let Some(parent) = self.tip(FEATURE).and_then(|tip| self.commits.parent(tip)) {
            self.commits_on(FEATURE, parent);
        }
    }

    fn commits_on(&mut self, branch: &str, parent: Sha) {
        self.tell(format_args!("someone pushes on top of {}", parent.short()));
        let (commit, _) = self.commits.edit(parent);
        self.record.peoples_commits.push(commit);
        self.move_ref(&branch_ref(branch), Some(commit));
        self.hints.push(SOURCE);
    }

    /// Merges or squashes a pull request of the bot's. The forge records that later.
    pub fn merges(&mut self, thread: u64, by: &str) {
        let open = self.thread(thread).pull.clone().filter(|pull| pull.state == PullState::Open);
        let Some(pull) = open.filter(|_| thread != SOURCE && !self.unrecorded_merges.contains_key(&thread))
        else {
            return;
        };
        let (Some(base), Some(head)) = (self.tip(&pull.base_branch), self.tip(&pull.branch)) else { return };
        self.tell(format_args!("{by} merges #{thread}"));
        self.note_sight(Cause::Merge(thread));
        let parents = &[base, head][..self.rng.usize(1..=2)];
        let merge = self.commits.add(parents, self.commits.changes(base) | self.commits.changes(head));
        self.record.peoples_commits.push(merge);
        self.record.merges.insert(merge, head);
        self.record.published |= self.commits.changes(merge);
        self.move_ref(&branch_ref(&pull.base_branch), Some(merge));
        self.unrecorded_merges.insert(thread, user(by));
        self.hints.push(SOURCE);
    }

    pub fn records_a_merge(&mut self) {
        if let Some((thread, by)) = self.unrecorded_merges.pop_first() {
            self.set_state(thread, PullState::Merged { by: Some(by) });
        }
    }

    fn closes_or_reopens(&mut self, number: u64) {
        let thread = self.thread(number);
        let (is_open, state) = (thread.is_open(), thread.pull.as_ref().map(|pull| pull.state.clone()));
        if !matches!(state, Some(PullState::Merged { .. })) && !self.unrecorded_merges.contains_key(&number) {
            self.set_state(number, if is_open { PullState::Closed } else { PullState::Open });
        }
    }
}
