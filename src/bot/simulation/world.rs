//! The forge: one repository, with one pull request to begin with.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::commits::{Changes, Commits};
use super::faults::Fault;
use super::promises::Record;
use super::setting::{SCHEDULED, Setting};
use crate::bot::decide::Thread;
use crate::bot::desk::Refs;
use crate::bot::subject::Subject;
use crate::forge::{Comment, Issue, Pull, PullState, User};
use crate::git::{Pushed, Sha, Update, branch_name, branch_ref};
use crate::run::{Approval, Run, RunId};

pub const SOURCE: u64 = 1;
pub const MAIN: &str = "main";
pub const FEATURE: &str = "feature";
pub const BOT: &str = "bot";
/// The one person who may not write.
pub const READER: &str = "eve";

pub struct World {
    pub setting: Setting,
    pub fault: Option<Fault>,
    pub rng: Rng,
    pub now: Timestamp,
    pub commits: Commits,
    pub refs: Refs,
    pub notes: HashMap<Sha, String>,
    pub checkpoints: HashMap<Sha, Checkpoint>,
    /// In the order of their numbers.
    pub threads: Vec<Thread>,
    /// Merges that have moved their branch, while the pull request still reads as open.
    pub unrecorded_merges: BTreeMap<u64, User>,
    /// Webhooks on their way, by thread.
    pub hints: Vec<u64>,
    pub record: Record,
    /// Kept only when a history is played again to be shown.
    pub story: Option<Vec<String>>,
    last_id: u64,
}

pub struct Checkpoint {
    pub run: Run,
    pub made_at: Timestamp,
    /// What its step changed.
    pub change: Changes,
    /// The votes that its step, a gate, was answered with, and when the look that counted them began.
    pub votes: Option<(Vec<Approval>, Timestamp)>,
}

pub fn user(login: &str) -> User {
    User { login: login.into(), email: String::new(), is_bot: false }
}

impl World {
    pub fn new(setting: Setting, fault: Option<Fault>, rng: Rng) -> Self {
        let mut commits = Commits::default();
        let root = commits.add(&[], 0);
        let (feature, _) = commits.edit(root);
        let mut world = Self {
            setting,
            fault,
            rng,
            now: Timestamp::constant(1_800_000_000, 0),
            commits,
            refs: [(branch_ref(MAIN), root), (branch_ref(FEATURE), feature)].into(),
            notes: HashMap::new(),
            checkpoints: HashMap::new(),
            threads: Vec::new(),
            unrecorded_merges: BTreeMap::new(),
            hints: Vec::new(),
            record: Record::default(),
            story: None,
            last_id: 0,
        };
        world.open("carol", "", Some((FEATURE, MAIN)));
        world
    }

    pub fn tell(&mut self, event: fmt::Arguments<'_>) {
        if let Some(story) = &mut self.story {
            story.push(format!("{} {event}", self.now.strftime("%d %T")));
        }
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub fn pass(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn tip(&self, branch: &str) -> Option<Sha> {
        self.refs.get(&branch_ref(branch)).copied()
    }

    pub fn thread(&mut self, number: u64) -> &mut Thread {
        &mut self.threads[number as usize - 1]
    }

    pub fn copy_of(&mut self, number: u64) -> Thread {
        let Thread { issue, pull, comments, .. } = self.thread(number);
        Thread { issue: issue.clone(), pull: pull.clone(), comments: comments.clone(), reviews: Vec::new() }
    }

    pub fn subject_of(&mut self, number: u64) -> Subject {
        let pull = self.thread(number).pull.as_ref();
        let is_for_source = number == SOURCE || pull.is_some_and(|pull| pull.base_branch == FEATURE);
        if is_for_source { Subject::Pull(SOURCE) } else { SCHEDULED.clone() }
    }

    /// The runs as the forge has them.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        let stored = self.refs.iter().filter(|(name, _)| RunId::stored_at(name).is_some());
        stored.map(|(_, tip)| &self.checkpoints[tip].run)
    }

    /// Opens an issue, or a pull request from one branch into another.
    pub fn open(&mut self, by: &str, body: &str, branches: Option<(&str, &str)>) -> u64 {
        let number = self.threads.len() as u64 + 1;
        self.tell(format_args!("{by} opens #{number} {branches:?}"));
        let pull = branches.map(|(branch, base)| Pull {
            number,
            state: PullState::Open,
            branch: branch.into(),
            head: self.tip(branch),
            is_from_fork: false,
            is_draft: false,
            is_mergeable: None,
            author: user(by),
            base_branch: base.into(),
            created_at: self.now,
            closed_at: None,
        });
        let issue = Issue {
            number,
            is_pull: pull.is_some(),
            is_open: true,
            author: user(by),
            title: String::new(),
            body: body.into(),
            labels: Vec::new(),
            updated_at: self.now,
        };
        self.threads.push(Thread { issue, pull, comments: Vec::new(), reviews: Vec::new() });
        number
    }

    pub fn set_state(&mut self, number: u64, state: PullState) {
        self.tell(format_args!("#{number} is now {state:?}"));
        let (now, is_open, thread) = (self.now, state == PullState::Open, self.thread(number));
        (thread.issue.is_open, thread.issue.updated_at) = (is_open, now);
        if let Some(pull) = &mut thread.pull {
            (pull.state, pull.closed_at) = (state, (!is_open).then_some(now));
        }
        self.hints.push(number);
    }

    pub fn comment(&mut self, number: u64, by: &str, body: String) -> u64 {
        let (id, now) = (self.new_id(), self.now);
        self.tell(format_args!("{by} comments {id} on #{number}: {:.160}", body.replace('\n', " ")));
        let comment = Comment { id, author: user(by), body, created_at: now, updated_at: now };
        self.thread(number).comments.push(comment);
        id
    }

    /// An atomic push, with a lease on each ref.
    pub fn push(&mut self, updates: &[Update]) -> Pushed {
        let is_barred = |update: &Update| {
            self.setting.refuses_run_branches && update.name.starts_with(RunId::BRANCH_PREFIX)
        };
        if updates
            .iter()
            .any(|update| self.refs.get(&update.name).copied() != update.from || is_barred(update))
        {
            return Pushed::Refused("no".into());
        }
        updates.iter().for_each(|update| self.move_ref(&update.name, update.to));
        Pushed::Done
    }

    pub fn move_ref(&mut self, name: &str, to: Option<Sha>) {
        self.tell(format_args!("  {name} -> {:?}", to.map(Sha::short)));
        let Some(to) = to else { return self.refs.retain(|other, _| other != name) };
        self.refs.insert(name.into(), to);
        for pull in self.threads.iter_mut().filter_map(|thread| thread.pull.as_mut()) {
            let is_open = pull.state == PullState::Open && !self.unrecorded_merges.contains_key(&pull.number);
            if is_open && branch_name(name) == Some(&pull.branch) {
                pull.head = Some(to);
            }
        }
    }
}
