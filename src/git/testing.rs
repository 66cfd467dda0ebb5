//! Real repositories for this module's tests.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{Repo, Sha};

/// What a script prints, run with no configuration of this machine. It must succeed.
#[track_caller]
pub fn bash(folder: &Path, script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{role}_NAME"), "Tester").env(format!("GIT_{role}_EMAIL"), "tester@example.com");
    }
    let output = bash.args(["-c", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

/// A checkout, in which scripts can `save MESSAGE` to commit everything.
pub struct Checkout {
    pub repo: Repo,
    pub folder: TempDir,
}

impl Checkout {
    pub fn new(init_flags: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        bash(folder.path(), &format!("git init --template= -b main {init_flags}"));
        let gix = gix::open_opts(folder.path(), gix::open::Options::isolated()).unwrap();
        Self { repo: gix.into(), folder }
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let save = r#"save() { git add -A; git commit -q --allow-empty -m "$1"; }"#;
        bash(self.folder.path(), &format!("set -e; {save}\n{script}"))
    }

    #[track_caller]
    pub fn id(&self, revision: &str) -> Sha {
        self.sh(&format!("git rev-parse {revision}")).try_into().unwrap()
    }
}
