//! A repository in a sealed environment, and what a person sees of the commands run in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{fmt, fs};

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

/// Commands run in `repo`. Beside it is their home, where steps leave notes for the test.
pub struct Project {
    home: PathBuf,
    folder: PathBuf,
    _temporary: Option<TempDir>,
}

impl Project {
    /// A folder that is not a repository, for a person with a git identity.
    pub fn plain_folder() -> Self {
        let temporary = tempfile::Builder::new().prefix("attractor-test-").tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        let project = Self { folder: home.join("repo"), home, _temporary: Some(temporary) };
        fs::create_dir(&project.folder).unwrap();
        project.write(
            "../.gitconfig",
            "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n",
        );
        project
    }

    /// A repository with one commit, of `README`.
    pub fn new() -> Self {
        let project = Self::plain_folder();
        project.sh("git init --template=; echo hello >README; git add README; git commit -m First");
        project
    }

    /// A repository with the pipeline `job` committed.
    pub fn with(body: &str) -> Self {
        let project = Self::new();
        project.pipeline(body).sh("git add -A; git commit -m 'Add a pipeline'");
        project
    }

    /// Writes the pipeline `job`: a start, an exit and `body`, which begins on line 3.
    pub fn pipeline(&self, body: &str) -> &Self {
        let lines: String = body.trim().lines().map(|line| format!("  {}\n", line.trim())).collect();
        self.write(
            ".attractor/job.dot",
            format!("digraph {{\n  start [shape=Mdiamond] exit [shape=Msquare]\n{lines}}}\n"),
        )
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The same person in another folder.
    pub fn within(&self, folder: &str) -> Self {
        Self { home: self.home.clone(), folder: self.folder.join(folder), _temporary: None }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// A line of bash in which `attractor` is the program under test.
    pub fn command(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_attractor")).parent().unwrap();
        let mut bash = Command::new("bash");
        bash.args(["--norc", "-c", script]).current_dir(&self.folder).stdin(Stdio::null()).env_clear();
        bash.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        bash.env("HOME", &self.home).env("GIT_CEILING_DIRECTORIES", &self.home);
        bash.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("TZ", "UTC"), ("LC_ALL", "C")]);
        bash
    }

    /// What a script prints. Every command in it must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let seen = Seen::from(self.command(&format!("set -eo pipefail\n{script}")).output().unwrap());
        seen.exits(0).stdout.trim_end().into()
    }

    pub fn see(&self, script: &str) -> Seen {
        self.command(script).output().unwrap().into()
    }

    /// Runs `job`.
    pub fn run(&self, flags: &str) -> Run {
        Run::of(&self.see(&format!("attractor run job --json {flags}")))
    }

    pub fn resume(&self, run: &Run, flags: &str) -> Run {
        Run::of(&self.see(&format!("attractor resume {} --json {flags}", run.id())))
    }

    /// Installs an agent that keeps its prompts as `~/prompt-1` and so on, and then runs `script`
    /// with the call's number in `$call`. Returns the flag that selects it.
    pub fn agent(&self, script: &str) -> &'static str {
        self.write(
            "../agent",
            format!("echo >>~/calls; call=$(($(wc -l <~/calls))); cat >~/prompt-$call\n{script}\n"),
        );
        "--agent-command '. ~/agent'"
    }
}

pub struct Seen {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Seen {
    fn from(output: Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Seen {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{self}"))
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, text) in [("stderr", &self.stderr), ("stdout", &self.stdout)] {
            if !text.is_empty() {
                writeln!(f, "[{name}]\n{}", steady(text.trim_end()))?;
            }
        }
        write!(f, "[exit {}]", self.code.map_or("by signal".into(), |code| code.to_string()))
    }
}

/// Replaces what differs from one run of a test to the next.
pub fn steady(text: &str) -> String {
    static FILTERS: LazyLock<[(Regex, &str); 6]> = LazyLock::new(|| {
        [
            (r#""millis": \d+"#, r#""millis": MILLIS"#),
            (r"/\S*/attractor-test-\w+", "~"),
            (r"\bjob-[0-9a-f]{6}\b", "job-ID"),
            (r"\b([0-9a-f]{7}|[0-9a-f]{40})\b", "SHA"),
            (r"\d{4}-\d\d-\d\d[ T][\d:.]+Z?", "DATE"),
            (r" +(\d+ms|\d+\.\ds)\b", " TIME"),
        ]
        .map(|(pattern, name)| (Regex::new(pattern).unwrap(), name))
    });
    FILTERS.iter().fold(text.into(), |text, (pattern, name)| pattern.replace_all(&text, *name).into())
}

/// What `--json` says about a run.
pub struct Run(pub Value);

impl Run {
    /// Also checks that the exit code is the one for the run's status.
    #[track_caller]
    pub fn of(seen: &Seen) -> Self {
        let json = seen.json();
        seen.exits(match json["status"].as_str().unwrap() {
            "succeeded" => 0,
            "failed" | "cancelled" => 1,
            _ => 3,
        });
        Self(json)
    }

    #[track_caller]
    fn text(&self, key: &str) -> &str {
        self.0[key].as_str().unwrap_or_else(|| panic!("no {key} in {:#}", self.0))
    }

    pub fn id(&self) -> &str {
        self.text("run")
    }

    pub fn branch(&self) -> &str {
        self.text("run_ref")
    }

    #[track_caller]
    pub fn result(&self) -> &str {
        self.text("result_ref")
    }

    pub fn has_result(&self) -> bool {
        !self.0["result_ref"].is_null()
    }

    pub fn context(&self, key: &str) -> &Value {
        &self.0["context"][key]
    }

    /// Its path, then its status and the reason for it.
    pub fn story(&self) -> String {
        let path: Vec<_> = self.0["path"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let reason = self.0["reason"].as_str().map_or_else(String::new, |reason| format!(": {reason}"));
        format!("{} ({}{reason})", path.join(" "), self.text("status"))
    }
}
