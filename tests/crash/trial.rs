//! One run that is killed at seeded moments, and all that must hold afterwards, whichever door it came through.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;

/// Steps' own commits, staged work, three branches, a commit that is published at once, a gate, and a last commit.
pub const PIPELINE: &str = r#"
    fork [shape=component]  join [shape=tripleoctagon]  ask [shape=hexagon]
    early [type=commit, commit_message=Early, publish=true]  save [type=commit, commit_message=Last]
    node [shape=parallelogram, tool_command=". ./step.sh"]
    own [tool_command=". ./step.sh; git add -A; git commit -qm Own"]
    stage [tool_command=". ./step.sh; git add -A"]
    right [tool_command=". ./step.sh; git add -A; git commit -qm Right"]
    start -> own -> stage -> fork
    fork -> left -> further -> join  fork -> centre -> join  fork -> right -> join
    join -> merged -> early -> middle -> ask -> last -> save -> exit"#;
const BEFORE_THE_GATE: [&str; 8] = ["own", "stage", "left", "further", "centre", "right", "merged", "middle"];
const AFTER_THE_GATE: [&str; 1] = ["last"];
const SUBJECTS: &str = "Own\nRight\nEarly\nLast";

/// `step.sh`. A kill may find its file half written, and a process of its own outside its group.
/// If it fails, it takes its file back.
pub fn step(notes: &Path) -> String {
    let notes = notes.display();
    format!(
        "trap 'rm -f $ATTRACTOR_NODE_ID.txt; exit 1' ERR
         echo $ATTRACTOR_NODE_ID >>{notes}/begun; echo half >>$ATTRACTOR_NODE_ID.txt
         set -m; (exec -a {notes}/stray sleep 300) & set +m
         sleep 0.01; echo whole >>$ATTRACTOR_NODE_ID.txt"
    )
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leg {
    ToTheGate,
    ToTheEnd,
}

pub trait Door {
    /// About as long as it takes from the last step to the end of the publishing.
    const LONGEST_DELAY: Duration;

    fn notes(&self) -> PathBuf;

    /// Starts the run or approves it, and does not wait.
    fn set_off(&mut self, leg: Leg);

    /// Sends SIGKILL. Returns whether the run was still on its way.
    fn kill(&mut self, leg: Leg) -> bool;

    /// Does what a person or a timer would, and waits until the run is at the end of the leg.
    fn recover(&mut self, leg: Leg, luck: &mut Rng);

    /// Runs git in the repository that stores the run.
    fn git(&self, arguments: &[&str]) -> String;

    fn result(&self) -> String;

    /// Locks, leases, worktrees and whatever else should be gone by now.
    fn leftovers(&self) -> Vec<String>;
}

/// The step that had last begun at each kill that found the run on its way.
pub fn trial<D: Door>(door: &mut D, seed: u64) -> Vec<String> {
    let (mut luck, notes) = (Rng::with_seed(seed), door.notes());
    let (mut kills, mut done) = (Vec::new(), BTreeMap::new());
    for (leg, steps) in [(Leg::ToTheGate, &BEFORE_THE_GATE[..]), (Leg::ToTheEnd, &AFTER_THE_GATE)] {
        let earlier = begun(&notes).len();
        let cue = earlier + luck.usize(0..=steps.len());
        door.set_off(leg);
        wait_until("the steps begin", seed, || begun(&notes).len() >= cue);
        // Squared, since most happens soon after a step.
        thread::sleep(D::LONGEST_DELAY.mul_f64(luck.f64().powi(2)));
        if door.kill(leg) {
            let outset = if leg == Leg::ToTheGate { "start" } else { "ask" };
            kills.push(begun(&notes).split_off(earlier).pop().unwrap_or(outset.into()));
        }
        wait_until("the steps' processes end", seed, || !has_strays(&notes));
        for step in stored_steps(door) {
            done.entry(step.clone()).or_insert_with(|| times_begun(&notes, &step));
        }
        door.recover(leg, &mut luck);
    }
    for (step, times) in done {
        assert_eq!(times_begun(&notes, &step), times, "seed {seed}: `{step}` was stored, and ran again");
    }
    check_result(door, seed);
    door.git(&["fsck", "--strict"]);
    assert_eq!(door.leftovers(), [""; 0], "seed {seed}, killed after {kills:?}");
    wait_until("no process is left", seed, || !has_strays(&notes));
    kills
}

fn check_result(door: &impl Door, seed: u64) {
    let result = door.result();
    let subjects = door.git(&["log", "--reverse", "--format=%s", "-4", &result]);
    assert_eq!(subjects, SUBJECTS, "seed {seed}");
    let steps = BTreeSet::from_iter(BEFORE_THE_GATE.iter().chain(&AFTER_THE_GATE));
    let expected: String = steps.iter().map(|step| format!("+++ b/{step}.txt\n+half\n+whole\n")).collect();
    let patch = door.git(&["diff", &format!("{result}~4"), &result]);
    let added: String =
        patch.lines().filter(|line| line.starts_with('+')).map(|line| format!("{line}\n")).collect();
    assert_eq!(added, expected, "seed {seed}");
}

fn stored_steps(door: &impl Door) -> Vec<String> {
    let trailers = door.git(&[
        "log",
        "--branches=attractor/run/*",
        "--grep=^Attractor-Outcome: success",
        "--format=%(trailers:key=Attractor-Node,valueonly)",
    ]);
    trailers.split_whitespace().map(String::from).collect()
}

fn begun(notes: &Path) -> Vec<String> {
    fs::read_to_string(notes.join("begun")).unwrap_or_default().lines().map(String::from).collect()
}

fn times_begun(notes: &Path, step: &str) -> usize {
    begun(notes).iter().filter(|name| *name == step).count()
}

/// Whether a process calls itself `stray` in `notes`.
pub fn has_strays(notes: &Path) -> bool {
    let name = notes.join("stray");
    let mut commands =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|it| fs::read(it.path().join("cmdline")));
    commands.any(|command| command.starts_with(name.as_os_str().as_encoded_bytes()))
}

/// It looks often, so that a kill can follow its cue closely.
fn wait_until(what: &str, seed: u64, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_mins(1), "seed {seed}: timed out waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}
