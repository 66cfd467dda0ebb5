//! Generated repositories: one commit, in one pack, checked out and clean.

use std::ffi::OsStr;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::lab::{Lab, output};
use crate::sample::{self, LINES};

/// A file that every generated repository has, for steps to append to.
pub const EDITED_FILE: &str = "src/m000/p00/f000000.txt";

pub struct Repository<'a> {
    pub lab: &'a Lab,
    pub path: PathBuf,
    pub files: usize,
}

impl<'a> Repository<'a> {
    /// It is removed on drop, so that no section inherits another's runs.
    pub fn generate(lab: &'a Lab, files: usize) -> Self {
        let repository = Self { lab, path: lab.root().join("repository"), files };
        output(lab.git(lab.root()).args(["init", "-q", "-b", "main"]).arg(&repository.path));
        repository.import(|stream| write_commit(stream, files));
        output(repository.git().args(["reset", "-q", "--hard"]));
        settle(repository.git());
        repository
    }

    /// Adds commits that each change one file, and tags every tenth.
    pub fn deepened(self, commits: usize) -> Self {
        self.import(|stream| write_history(stream, commits));
        output(self.git().args(["pack-refs", "--all"]));
        output(self.git().args(["reset", "-q", "--hard"]));
        self
    }

    pub fn clone_of(lab: &'a Lab, source: &OsStr) -> Self {
        let path = lab.root().join("repository");
        output(lab.git(lab.root()).args(["clone", "-q"]).arg(source).arg(&path));
        settle(lab.git(&path));
        Self { lab, files: output(lab.git(&path).arg("ls-files")).lines().count(), path }
    }

    fn import(&self, write: impl FnOnce(BufWriter<ChildStdin>) -> io::Result<()>) {
        let mut import =
            self.git().args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().expect("git");
        write(BufWriter::new(import.stdin.take().expect("a pipe")))
            .expect("git fast-import to read its input");
        assert!(import.wait().expect("git to end").success(), "git fast-import failed");
    }

    pub fn git(&self) -> Command {
        self.lab.git(&self.path)
    }

    /// Checks out HEAD in a linked worktree, with git's `options` before the subcommand.
    pub fn add_worktree(&self, options: &[&str]) -> PathBuf {
        output(self.git().args(options).args(["worktree", "add", "-q", "--detach"]).arg(self.worktree()));
        self.worktree()
    }

    pub fn remove_worktree(&self) {
        output(self.git().args(["worktree", "remove", "--force"]).arg(self.worktree()));
    }

    /// Checks that `revision` holds one new line, in a commit of its own, for each step.
    pub fn check_recorded(&self, revision: &str, steps: usize) {
        let text = output(self.git().arg("show").arg(format!("{revision}:{EDITED_FILE}")));
        assert_eq!(text.lines().count(), LINES + steps, "{revision} lacks the steps' changes");
        let range = format!("main..{revision}");
        let commits = output(self.git().args(["rev-list", &range, "--", EDITED_FILE]));
        assert_eq!(commits.lines().count(), steps, "{revision} lacks a commit for each step's change");
    }

    fn worktree(&self) -> PathBuf {
        self.lab.root().join("worktree")
    }
}

impl Drop for Repository<'_> {
    fn drop(&mut self) {
        // What is left goes with the lab.
        let _ = std::fs::remove_dir_all(&self.path);
    }
}

/// Rewrites the index over a second after checkout. Until then its entries are "racily clean", and
/// git reads every file again instead of trusting its time.
pub fn settle(mut git: Command) {
    thread::sleep(Duration::from_millis(1_100));
    output(git.args(["update-index", "-q", "--really-refresh", "--force-write-index"]));
}

fn write_commit(mut stream: impl Write, files: usize) -> io::Result<()> {
    writeln!(stream, "commit refs/heads/main")?;
    writeln!(stream, "committer bench <bench@example.invalid> 1700000000 +0000\ndata 5\nbase")?;
    for (path, text) in sample::files(files) {
        writeln!(stream, "M 100644 inline {path}")?;
        writeln!(stream, "data {}\n{text}", text.len())?;
    }
    stream.flush()
}

fn write_history(mut stream: impl Write, commits: usize) -> io::Result<()> {
    for number in 1..=commits {
        let (date, text) = (1_700_000_000 + number, number.to_string());
        writeln!(
            stream,
            "commit refs/heads/main\ncommitter bench <bench@example.invalid> {date} +0000\ndata 4\nmore"
        )?;
        if number == 1 {
            writeln!(stream, "from refs/heads/main^0")?;
        }
        writeln!(stream, "M 100644 inline {EDITED_FILE}\ndata {}\n{text}", text.len())?;
        if number % 10 == 0 {
            writeln!(stream, "reset refs/tags/v{number}\nfrom refs/heads/main")?;
        }
    }
    stream.flush()
}
