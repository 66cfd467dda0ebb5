//! The command line as a door to be killed.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use fastrand::Rng;

use super::trial::{Door, Leg, PIPELINE, step};
use crate::project::{Project, Run};

pub struct Terminal {
    project: Project,
    home: PathBuf,
    process: Option<Child>,
}

impl Terminal {
    /// Its refs are packed, as in any clone.
    pub fn new() -> Self {
        let project = Project::new();
        let home = PathBuf::from(project.sh("echo ~"));
        project.pipeline(PIPELINE).write("step.sh", step(&home));
        project.sh("git add -A; git commit -m 'Add a pipeline'; git pack-refs --all");
        Self { project, home, process: None }
    }
}

impl Door for Terminal {
    const LONGEST_DELAY: Duration = Duration::from_millis(80);

    fn notes(&self) -> PathBuf {
        self.home.clone()
    }

    fn set_off(&mut self, leg: Leg) {
        let arguments = if leg == Leg::ToTheGate { "run job" } else { "resume job --answer approve" };
        let mut command = self.project.command(&format!("exec attractor {arguments}"));
        self.process = Some(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    }

    fn kill(&mut self, _: Leg) -> bool {
        let mut process = self.process.take().unwrap();
        process.kill().unwrap();
        process.wait().unwrap().code().is_none()
    }

    fn recover(&mut self, leg: Leg, _: &mut Rng) {
        let has_run = !self.git(&["for-each-ref", "refs/heads/attractor/run"]).is_empty();
        let mut run = if has_run {
            Run::of(&self.project.see("attractor resume job --json"))
        } else {
            self.project.run("")
        };
        // The answer died with the process, before it was stored.
        if leg == Leg::ToTheEnd && run.0["status"] == "waiting" {
            run = self.project.resume(&run, "--answer approve");
        }
        assert_eq!(
            run.0["status"],
            if leg == Leg::ToTheGate { "waiting" } else { "succeeded" },
            "{}",
            run.story()
        );
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.project.sh(&format!("git '{}'", arguments.join("' '")))
    }

    fn result(&self) -> String {
        self.git(&["for-each-ref", "--format=%(refname)", "refs/heads/attractor/result"])
    }

    /// A run that died before its first checkpoint is never resumed, so its lock is left for `gc`.
    fn leftovers(&self) -> Vec<String> {
        let found = "find ~/.cache/attractor/work -mindepth 1; attractor gc >&2; find .git -name '*.lock'; git status -s";
        self.project.sh(found).lines().map(String::from).collect()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.process.is_some() {
            self.kill(Leg::ToTheEnd);
        }
    }
}
