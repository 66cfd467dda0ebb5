//! A capture must give the tree that `git add -A` would, whatever a step did to the files.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use gix::bstr::{BStr, BString};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::{Thoroughness, Worktree};
use crate::git::testing::bash;
use crate::git::watch::{self, Blind, Watcher};
use crate::git::{Identity, Repo};

const PATHS: &[&str] =
    &["a", "b.log", "d", "d/a", "d/c.txt", "d/e", "d/e/a", "d.txt", "out", "out/a", "new/a"];
/// Each may fail, as when `$1` is not there. `$1` and `$2` are paths.
const OPERATIONS: &[&str] = &[
    r#"mkdir -p "$(dirname $1)"; echo $2 >$1"#,
    r#"mkdir -p "$(dirname $1)"; printf '%s\r\n' $2 >>$1"#,
    "test -f $1 && printf X 1<>$1",
    "test -f $1 && chmod +x $1",
    "test -f $1 && chmod -x $1",
    "rm -rf $1",
    "mv $1 $2",
    "mv $1 swap && { mv $2 $1; mv swap $2; }",
    "rm -rf $1; mkdir -p $1; echo inside >$1/a",
    "rm -rf $1; echo file >$1",
    // No link can lead to itself: git keeps the stale entries behind such a loop.
    "rm -rf $1; ln -s nowhere $1",
    r#"rm -rf $1; mkdir -p real; ln -s "$PWD/real" $1"#,
    "echo /$1 >>.gitignore",
    "printf '*\\n!a\\n' >$1/.gitignore",
    "rm -f .gitignore $1/.gitignore",
    "echo '* text' >$1/.gitattributes",
    "echo '*.txt text' >.gitattributes",
    "rm -f .gitattributes $1/.gitattributes",
    "git add -f $1",
    "git add -fN $1",
    "git rm -rf --cached $1",
    "git add -A; git commit -m step",
    "git reset --hard",
    "git init $1 && git -C $1 commit --allow-empty -m nested",
    "rm -rf $1/.git",
];
/// Last in a batch: a link that is made, written through and removed between two captures leaves
/// no trace for a watcher, which is why real commits scan everything.
const LINK: &str = "test -f $1 && ln -f $1 $2";

struct Fixture {
    worktree: Worktree,
    folder: TempDir,
}

impl Fixture {
    fn new(watcher: Box<dyn Watcher>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        bash(
            folder.path(),
            "set -e; mkdir run; git init --template= source; cd source; mkdir -p d/e; printf '*.log\\nout/\\n' >.gitignore
             for file in a b.log d/a d/c.txt d/e/a; do echo $file >$file; done; git add -Af; git commit -m first",
        );
        let source = gix::open_opts(folder.path().join("source"), gix::open::Options::isolated()).unwrap();
        let source = Repo::from(source).remembering();
        let work = source.work_at(source.head().unwrap()).unwrap();
        let worktree =
            Worktree::watched_by(watcher, &source, &folder.path().join("run"), work, &Identity::bot());
        Self { worktree: worktree.unwrap(), folder }
    }

    /// Fills the kernel's queue of events, so that it drops those of the next step.
    fn flood(&self) {
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events");
        let limit: usize = limit.map_or(16_384, |limit| limit.trim().parse().unwrap());
        // Two files in turn, since the kernel merges an event with an equal one before it.
        let files =
            ["flood-1", "flood-2"].map(|name| fs::File::create(self.worktree.root().join(name)).unwrap());
        files.iter().cycle().take(limit + 2).for_each(|mut file| file.write_all(b"x").unwrap());
    }

    /// Runs a step, and checks the capture after it.
    #[track_caller]
    fn step(&mut self, script: &str) {
        let root = self.worktree.root().to_owned();
        bash(&root, &format!("{script}\ntrue"));
        // Captured first, since what git writes for the comparison must not stand in for ours.
        let captured = self.worktree.capture(Thoroughness::Changes).unwrap().files.to_string();
        let copy = self.folder.path().join("index");
        fs::copy(self.worktree.private.index_path(), &copy).unwrap();
        // An index older than its entries makes git read each file, so its answer owes nothing to timing.
        fs::File::open(&copy).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1)).unwrap();
        let expected = bash(&root, "export GIT_INDEX_FILE=$PWD/../../index; git add -A && git write-tree");
        if captured != expected {
            let difference = bash(&root, &format!("git diff-tree -r {expected} {captured}"));
            panic!("from git's tree to ours, after `{script}`:\n{difference}");
        }
    }
}

/// The real watcher, on a system that refuses all but its first few watches.
struct Rationed {
    watcher: Box<dyn Watcher>,
    left: usize,
}

impl Watcher for Rationed {
    fn watch(&mut self, folder: &Path, name: &BStr) {
        // The real limit is shared with every other process. The kernel refuses an empty path just as well.
        self.watcher.watch(if self.left > 0 { folder } else { Path::new("") }, name);
        self.left = self.left.saturating_sub(1);
    }

    fn touched(&mut self) -> Option<Vec<BString>> {
        self.watcher.touched()
    }
}

fn batches() -> impl Strategy<Value = Vec<String>> {
    let with_paths = |operations: &'static [&'static str]| {
        (select(operations), select(PATHS), select(PATHS))
            .prop_map(|(script, first, second)| script.replace("$1", first).replace("$2", second))
    };
    let batch = (vec(with_paths(OPERATIONS), 1..5), with_paths(&["", "", "", "", "", LINK]));
    vec(batch.prop_map(|(operations, link)| format!("{}\n{link}", operations.join("\n"))), 1..9)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap()),
        max_shrink_iters: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_watched_capture_is_what_git_would_add(batches in batches()) {
        let mut fixture = Fixture::new(watch::watcher());
        batches.iter().for_each(|batch| fixture.step(batch));
    }

    #[test]
    fn so_it_is_when_the_watchers_queue_overflows(batches in batches(), floods in any::<u8>()) {
        let mut fixture = Fixture::new(watch::watcher());
        for (number, batch) in batches.iter().enumerate() {
            if floods >> number & 3 == 0 {
                fixture.flood();
            }
            fixture.step(batch);
        }
    }

    #[test]
    fn so_it_is_when_the_watches_run_out(batches in batches(), left in 0..8_usize) {
        let mut fixture = Fixture::new(Box::new(Rationed { watcher: watch::watcher(), left }));
        batches.iter().for_each(|batch| fixture.step(batch));
    }

    #[test]
    fn a_blind_capture_is_what_git_would_add(batches in batches()) {
        let mut fixture = Fixture::new(Box::new(Blind));
        batches.iter().for_each(|batch| fixture.step(batch));
    }
}

#[test]
fn a_repository_in_the_index_stays_one_entry() {
    let mut fixture = Fixture::new(watch::watcher());
    fixture.step("git init lib; touch lib/a; git -C lib add a; git -C lib commit -m first; git add lib");
    fixture.step("git -C lib commit --allow-empty -m second");
    fixture.step("rm -rf lib; mkdir lib");
    fixture.step("rm b.log; mkdir b.log; touch b.log/a");
    fixture.step("git init b.log; git -C b.log commit --allow-empty -m first");
}

#[test]
fn a_file_that_git_is_told_not_to_look_at_stays_as_it_is_staged() {
    let mut fixture = Fixture::new(watch::watcher());
    fixture.step("git sparse-checkout set new");
    fixture.step("git sparse-checkout disable");
    fixture.step(
        "git update-index --skip-worktree a; git update-index --assume-unchanged d/a; echo x | tee a d/a",
    );
    fixture.step("git update-index --no-skip-worktree a");
}

#[test]
fn a_write_through_a_hard_link_is_seen_after_the_link_has_gone() {
    let mut fixture = Fixture::new(watch::watcher());
    fixture.step("ln a other");
    fixture.step("echo more >>other; rm other");
    fixture.step("ln a ignored.log");
    fixture.step("echo more >>ignored.log");
}

#[test]
fn changes_after_the_watchers_queue_overflows_are_captured() {
    let mut fixture = Fixture::new(watch::watcher());
    fixture.flood();
    fixture.step("echo unseen >d/c.txt; rm d/e/a; mkdir new; echo unseen >new/a");
    fixture.step("echo seen >new/a");
}

#[test]
fn changes_that_threads_share_are_what_git_would_add() {
    let mut fixture = Fixture::new(watch::watcher());
    fixture.step(
        r"echo '*.crlf text' >.gitattributes; mkdir -p wide/{1..40}/in; echo kept >wide/7/.gitignore
          for d in wide/*; do echo $d | tee $d/a $d/kept $d/in/b.log; printf 'x\r\n' >$d/in/c.crlf; done",
    );
    fixture.step("git add wide/1*; rm -r wide/2?; chmod +x wide/3?/a; echo '!*.log' >wide/.gitignore");
}

#[test]
fn a_name_that_git_refuses_is_not_stored() {
    for script in ["mkdir .GIT; touch .GIT/config", "touch git~1", "ln -s a .gitmodules"] {
        let mut fixture = Fixture::new(watch::watcher());
        bash(fixture.worktree.root(), script);
        let refusal = fixture.worktree.capture(Thoroughness::Changes).unwrap_err().in_full();
        assert!(refusal.contains("cannot store a file named"), "{refusal}");
    }
}

#[test]
fn only_its_owners_permission_makes_a_file_executable() {
    let mut fixture = Fixture::new(watch::watcher());
    fixture.step("chmod 655 a; chmod 744 d/a; touch new; chmod 611 new");
    fixture.step("chmod u+x a; chmod 677 d/a");
}
