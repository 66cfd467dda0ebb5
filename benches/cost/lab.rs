//! A sealed folder to run programs in, and the clock that they share with the benchmark.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};
use std::{env, fs};

use tempfile::TempDir;

/// Shell that records the time, outside any worktree, without starting a process.
pub const STAMP: &str = r#"echo $EPOCHREALTIME >> "$STAMPS""#;

const WAITING: i32 = 3;

/// Housekeeping is off so that git is not charged for it.
const GIT_CONFIG: &str = "\
[user]
name = bench
email = bench@example.invalid
[gc]
auto = 0
[maintenance]
auto = false
";

/// A temporary home. Of the caller's environment, programs see only `PATH`.
pub struct Lab {
    root: TempDir,
}

impl Lab {
    pub fn new() -> Self {
        let root = TempDir::with_prefix("attractor-cost-").expect("a temporary folder");
        let lab = Self { root };
        lab.write(".gitconfig", GIT_CONFIG);
        lab
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.root().join(name);
        fs::write(&path, text).expect("room in the temporary folder");
        path
    }

    pub fn attractor(&self, folder: &Path) -> Command {
        self.command(&binary(), folder)
    }

    pub fn attractor_in_a_gibibyte(&self, folder: &Path) -> Command {
        let mut bash = self.command("bash", folder);
        bash.args(["-c", r#"ulimit -v 1048576; exec "$0" "$@""#, &binary()]);
        bash
    }

    pub fn git(&self, folder: &Path) -> Command {
        self.command("git", folder)
    }

    /// Runs a step's command with nothing around it.
    pub fn bash(&self, folder: &Path, script: &str) {
        output(self.command("bash", folder).args(["-c", script]));
    }

    /// The times that [`STAMP`] has recorded since the last call, on the clock of [`now`].
    pub fn take_stamps(&self, expected: usize) -> Vec<f64> {
        let text = fs::read_to_string(self.stamps()).expect("a step to have run");
        fs::remove_file(self.stamps()).expect("the stamps to be removable");
        let stamps: Vec<f64> =
            text.lines().map(|line| line.parse().expect("$EPOCHREALTIME, which needs bash 5")).collect();
        assert_eq!(stamps.len(), expected, "the wrong number of commands ran");
        stamps
    }

    /// As [`STAMP`], for a command that does not get the lab's environment.
    pub fn stamp_anywhere(&self) -> String {
        STAMP.replace("$STAMPS", &self.stamps().to_string_lossy())
    }

    fn stamps(&self) -> PathBuf {
        self.root().join("stamps")
    }

    pub fn command(&self, program: &str, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.root())
            .env("TMPDIR", self.root())
            .env("LC_ALL", "C")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("STAMPS", self.stamps());
        command
    }
}

/// Runs a command that must succeed, and returns its trimmed standard output.
pub fn output(command: &mut Command) -> String {
    output_of(command, &[0])
}

fn output_of(command: &mut Command, codes: &[i32]) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.code().is_some_and(|code| codes.contains(&code)),
        "{command:?} ended with {}:\n{stdout}{stderr}",
        output.status
    );
    stdout.trim().to_owned()
}

/// The seconds that a command takes, and its output. A run that waits is no failure here.
pub fn timed(command: &mut Command) -> (f64, String) {
    let launched = Instant::now();
    let text = output_of(command, &[0, WAITING]);
    (launched.elapsed().as_secs_f64(), text)
}

fn binary() -> String {
    env::var("ATTRACTOR_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_attractor").into())
}

/// Seconds on the wall clock, the only one that bash can read too.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().expect("a clock set after 1970").as_secs_f64()
}

/// Gives each side a turn in every round, and returns each side's results. The side that goes first
/// changes from round to round.
pub fn interleave<T, const SIDES: usize>(rounds: usize, sides: [&dyn Fn() -> T; SIDES]) -> [Vec<T>; SIDES] {
    let mut results = sides.map(|_| Vec::new());
    for round in 0..rounds {
        // A section can take minutes, and prints nothing until its end.
        show_progress(&format!("round {} of {rounds}", round + 1));
        for turn in 0..SIDES {
            let side = (round + turn) % SIDES;
            results[side].push(sides[side]());
        }
    }
    show_progress("");
    results
}

fn show_progress(text: &str) {
    if io::stderr().is_terminal() {
        eprint!("{text:20}\r");
    }
}
