//! The program under test: `attractor serve`, as an operator would start it.
//!
//! `ATTRACTOR_BINARY` names another build of it.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::git::sealed;
use crate::patience::poll;

const LOG: &str = "server.log";
const DATA: &str = "data";
const READY: &str = "listening on http://127.0.0.1:";

/// What every server of one team is started with.
pub struct Settings {
    pub args: Vec<String>,
    pub agent: Option<String>,
    pub sweeps: bool,
    pub variables: Vec<(String, String)>,
}

pub struct Server {
    process: Child,
    port: u16,
    home: TempDir,
}

impl Server {
    /// The server picks its own port and logs it, so that tests cannot race for one.
    pub fn start(settings: &Settings) -> Self {
        let home = TempDir::new().unwrap();
        let mut server = Self { process: spawn(home.path(), 0, settings), port: 0, home };
        server.wait_until_listening(0);
        server
    }

    /// Starts a stopped server on its old port.
    pub fn start_again(&mut self, settings: &Settings) {
        let logged = self.log().len();
        self.process = spawn(self.home.path(), self.port, settings);
        self.wait_until_listening(logged);
    }

    pub fn data_folder(&self) -> PathBuf {
        self.home.path().join(DATA)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join(LOG)).unwrap()).into_owned()
    }

    /// Stops the server, and says whether SIGTERM was enough.
    pub fn terminate(&mut self) -> bool {
        // Once the process has been reaped, its id may be someone else's.
        if !self.has_exited() {
            kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        }
        let obeyed = poll(|| self.has_exited().then_some(())).is_some();
        self.kill();
        obeyed
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    fn has_exited(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    fn wait_until_listening(&mut self, already_logged: usize) {
        self.port = poll(|| {
            assert!(!self.has_exited(), "the server exited at start-up:\n{}", self.log());
            port_in(&self.log()[already_logged..])
        })
        .unwrap_or_else(|| panic!("the server never logged {READY:?}:\n{}", self.log()));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn program() -> PathBuf {
    let program = env::var_os("ATTRACTOR_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_attractor").into());
    fs::canonicalize(program).expect("the program is there")
}

fn spawn(home: &Path, port: u16, settings: &Settings) -> Child {
    let log = File::options().create(true).append(true).open(home.join(LOG)).unwrap();
    fs::create_dir_all(home.join(DATA)).unwrap();
    sealed(program(), home)
        .args(["serve", "--listen", &format!("127.0.0.1:{port}"), "--data-dir"])
        .arg(home.join(DATA))
        .args(&settings.args)
        .args(settings.agent.iter().flat_map(|agent| ["--agent-command", agent]))
        .args(if settings.sweeps { &["--repo", "alice/demo"][..] } else { &[] })
        .envs(settings.variables.iter().cloned())
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap()
}

/// Something must follow the digits, or the line may be only half written.
fn port_in(log: &str) -> Option<u16> {
    let (_, rest) = log.split_once(READY)?;
    rest.split_once(|c: char| !c.is_ascii_digit())?.0.parse().ok()
}
