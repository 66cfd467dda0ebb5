//! Histories that once broke a promise, each played move by move.

use fastrand::Rng;

use super::history::History;
use super::setting::{Graph, Setting};
use super::world::{BOT, FEATURE, SOURCE, World};
use crate::engine::Status::{self, Cancelled, Held, Succeeded, Waiting};
use crate::forge::Stance::Approves;

const REVIEW: u64 = 2;

impl History {
    fn calm(setting: Setting) -> Self {
        Self::new(World::new(setting, None, Rng::with_seed(0)))
    }

    /// Alice starts this many runs, and each comes to its gate.
    fn waiting(runs: usize, setting: Setting) -> Self {
        let mut history = Self::calm(setting);
        (0..runs).for_each(|_| history.world().says(SOURCE, "alice", "/attractor run"));
        history.settle();
        history
    }

    /// How the runs stand once all is calm. No promise may have been broken.
    #[track_caller]
    fn outcome(&mut self) -> Vec<Status> {
        self.settle();
        let mut world = self.world();
        world.check_end();
        assert_eq!(world.record.broken, None);
        world.runs().map(|run| run.state().status).collect()
    }

    fn times_said(&self, words: &str) -> usize {
        let world = self.world();
        let comments = world.threads.iter().flat_map(|thread| &thread.comments);
        comments.filter(|comment| comment.author.is(BOT) && comment.body.contains(words)).count()
    }

    /// The oldest task stalls.
    fn finish_all_but_the_first(&mut self) {
        while self.count_of_tasks() > 1 {
            self.advance(1, 1);
        }
    }

    fn run_until(&mut self, holds: impl Fn(&World) -> bool) {
        while !holds(&self.world()) {
            self.advance(0, 1);
        }
    }
}

fn asking_on_the_source() -> Setting {
    let mut setting = Setting::calm(Graph::Gate);
    setting.config.review_pr = false;
    setting
}

#[test]
fn one_review_does_not_approve_two_runs() {
    let mut history = History::waiting(2, asking_on_the_source());

    history.world().reviews(SOURCE, "alice", Approves, "");

    assert_eq!(history.outcome(), [Waiting, Waiting]);
    assert_eq!(history.times_said("`run=pr1-1` or `run=pr1-2`"), 1);
}

#[test]
fn a_review_that_names_a_run_approves_only_that_one() {
    let mut history = History::waiting(2, asking_on_the_source());

    history.world().reviews(SOURCE, "alice", Approves, "/attractor approve run=pr1-2");

    assert_eq!(history.outcome(), [Waiting, Succeeded]);
}

#[test]
fn a_merge_of_another_commit_does_not_let_a_command_pass_for_the_one_that_was_shown() {
    let mut history = History::waiting(1, Setting::calm(Graph::Gate));

    history.world().pushes("attractor/review/pr1-1");
    history.world().says(REVIEW, "bob", "/attractor approve");
    history.world().merges(REVIEW, "bob");

    assert_eq!(history.outcome(), [Waiting]);
}

#[test]
fn a_command_on_another_runs_pull_request_does_not_approve_work_that_came_later() {
    let mut history = History::waiting(1, Setting::calm(Graph::Gate));
    history.world().says(SOURCE, "alice", "/attractor run");
    history.look_at(0, SOURCE);
    history.run_until(|world| world.runs().count() == 2);

    let second = history.world().runs().last().unwrap().manifest.run.clone();
    history.world().says(REVIEW, "bob", &format!("/attractor approve run={second}"));

    assert_eq!(history.outcome(), [Waiting, Waiting]);
    assert_eq!(history.times_said("it came before the gate opened"), 1);
}

#[test]
fn a_run_that_one_server_starts_while_the_other_takes_it_back_is_cancelled() {
    let mut history = History::calm(Setting::calm(Graph::Gate));
    history.world().says(SOURCE, "alice", "/attractor run");
    history.look_at(0, SOURCE);
    history.advance(0, 3);

    history.world().says(SOURCE, "alice", "/attractor cancel");
    history.look_at(1, SOURCE);
    history.advance(1, 3);

    assert_eq!(history.outcome(), [Cancelled]);
    assert_eq!(history.times_said("nothing was started"), 1);
}

#[test]
fn an_answer_that_its_author_has_replaced_gets_a_reply() {
    let mut history = History::waiting(1, Setting::calm(Graph::TwoApprovals));

    history.world().says(SOURCE, "bob", "/attractor revise");
    history.world().pass(1);
    history.world().says(SOURCE, "bob", "/attractor approve");

    assert_eq!(history.outcome(), [Waiting]);
    assert_eq!(history.times_said("you have answered again since"), 1);
}

#[test]
fn a_merge_counts_although_its_push_is_seen_long_before_the_forge_records_it() {
    let mut history = History::waiting(1, Setting::calm(Graph::Gate));
    history.world().pushes(FEATURE);
    history.world().merges(REVIEW, "bob");

    history.world().pass(3600);
    history.look_at(0, SOURCE);
    history.finish_tasks();

    assert_eq!(history.outcome(), [Succeeded]);
}

/// Alice starts a second run and winds back the newest. Server 0 sees both comments at once, and so only the first run.
fn rewinding_as_a_run_starts() -> History {
    let mut history = History::waiting(1, Setting::calm(Graph::Gate));
    history.world().says(SOURCE, "alice", "/attractor run");
    history.world().says(SOURCE, "alice", "/attractor rewind write");
    history.look_at(0, SOURCE);
    history
}

#[test]
fn a_look_that_has_stalled_does_not_have_a_second_run_obey_a_command() {
    let mut history = rewinding_as_a_run_starts();
    history.run_until(|world| world.runs().count() == 2);

    history.finish_all_but_the_first();
    history.look_at(1, SOURCE);
    history.finish_all_but_the_first();

    assert_eq!(history.outcome(), [Waiting, Held]);
}

#[test]
fn nor_does_a_worker_that_has_stalled() {
    let mut history = rewinding_as_a_run_starts();
    history.advance(0, usize::MAX);
    history.advance(0, usize::MAX);

    history.world().pass(3600);
    history.look_at(1, SOURCE);
    history.finish_all_but_the_first();

    assert_eq!(history.outcome(), [Held, Waiting]);
}

#[test]
fn a_start_that_is_taken_back_from_another_pull_request_stays_so() {
    let mut history = History::waiting(1, Setting::calm(Graph::Gate));
    history.world().says(SOURCE, "alice", "/attractor reject");
    history.settle();
    history.world().says(SOURCE, "alice", "/attractor run");
    history.world().says(REVIEW, "alice", "/attractor cancel");
    history.look_at(0, REVIEW);
    history.finish_tasks();

    history.world().says(SOURCE, "alice", "/attractor run");
    history.look_at(0, SOURCE);
    history.finish_tasks();

    assert_eq!(history.outcome(), [Cancelled, Waiting]);
}

#[test]
fn a_gate_whose_comment_is_deleted_days_later_can_still_be_answered() {
    let mut history = History::waiting(1, asking_on_the_source());
    history.world().pass(3 * 24 * 3600);

    history.world().thread(SOURCE).comments.retain(|comment| !comment.author.is(BOT));
    history.settle();
    history.world().says(SOURCE, "alice", "/attractor approve");

    assert_eq!(history.outcome(), [Succeeded]);
}

#[test]
fn a_command_on_a_pull_request_that_a_dead_worker_opened_does_not_approve_later_work() {
    let mut history = History::calm(Setting::calm(Graph::Gate));
    history.world().says(SOURCE, "alice", "/attractor run");
    history.look_at(0, SOURCE);
    history.run_until(|world| world.threads.len() == 2);
    history.crash(0);

    history.world().pushes(FEATURE);
    history.world().pass(3600);
    history.look_at(1, SOURCE);
    history.advance(0, usize::MAX);
    history.world().says(REVIEW, "bob", "/attractor approve");

    assert_eq!(history.outcome(), [Waiting]);
}

#[test]
fn a_look_that_is_suspended_until_a_run_has_been_removed_does_not_start_it_again() {
    let mut history = History::calm(Setting::calm(Graph::NoGate));
    history.world().says(SOURCE, "alice", "/attractor run");
    history.look_at(0, SOURCE);
    history.advance(0, 2);

    history.look_at(1, SOURCE);
    history.finish_all_but_the_first();
    history.world().pass(48 * 3600);
    history.world().refs.retain(|name, _| !name.contains("/run/"));

    assert_eq!(history.outcome(), []);
}
