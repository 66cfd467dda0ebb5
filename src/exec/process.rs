//! A command's processes, from its start to the death of the last of them.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::sandbox::{Confined, Enclosure};
use super::strays::Mark;
use super::watchdog::{Watch, new_mark};
use crate::git::without_git_environment;

/// Its value is new for each command, so it tells that command's processes from all others.
const MARK_VARIABLE: &str = "_ATTRACTOR_MARK";

/// All of them are killed on drop, and when this process dies.
pub struct Processes {
    pub child: Child,
    fence: Fence,
    _watch: Watch,
}

enum Fence {
    /// A process group, and a mark on whatever strays from it.
    Group(Pid, Mark),
    Sandbox {
        _confined: Confined,
    },
}

impl Processes {
    /// As the user. `finish` gives the command its streams and variables.
    pub fn start(argv: &[OsString], folder: &Path, finish: impl FnOnce(&mut Command)) -> io::Result<Self> {
        let (name, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (mut command, mark) = (Command::new(name), OsString::from(new_mark()?));
        // The bot's settings, its token among them, and the variables of any run that started this one.
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ATTRACTOR_"))
        {
            command.env_remove(name);
        }
        finish(without_git_environment(&mut command));
        let child =
            command.args(arguments).env(MARK_VARIABLE, &mark).current_dir(folder).process_group(0).spawn()?;
        let leader = id(&child).ok_or(io::ErrorKind::NotFound)?;
        let fence = Fence::Group(leader, Mark::new(MARK_VARIABLE, &mark, leader));
        Ok(Self { child, fence, _watch: Watch::over(leader) })
    }

    pub fn start_in(
        enclosure: &Enclosure,
        argv: &[OsString],
        folder: &Path,
        ports: &[u16],
        finish: impl FnOnce(&mut Command),
    ) -> io::Result<Self> {
        // Inside, a missing program would look like one that failed.
        if let Some(name) = argv.first().filter(|name| !name.as_encoded_bytes().contains(&b'/')) {
            which::which(name).map_err(|_| rustix::io::Errno::NOENT)?;
        }
        // Bubblewrap dies with its parent, but only once it has got far enough to ask for that.
        let mark = new_mark()?;
        let (child, confined) = enclosure.spawn(argv, folder, ports, |command| {
            finish(command.env(MARK_VARIABLE, mark).process_group(0))
        })?;
        let leader = id(&child).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { child, fence: Fence::Sandbox { _confined: confined }, _watch: Watch::over(leader) })
    }

    /// Asks them to end.
    pub fn terminate(&self) {
        match self.fence {
            Fence::Group(leader, _) => signal(leader, Signal::TERM),
            Fence::Sandbox { .. } => id(&self.child).into_iter().for_each(Confined::terminate),
        }
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        match (&self.fence, id(&self.child)) {
            (Fence::Group(leader, mark), _) => {
                signal(*leader, Signal::KILL);
                mark.kill_bearers();
            }
            (Fence::Sandbox { .. }, Some(bubblewrap)) => {
                Confined::kill(bubblewrap);
                signal(bubblewrap, Signal::KILL);
            }
            (Fence::Sandbox { .. }, None) => {}
        }
    }
}

/// `None` once it has been seen to end.
fn id(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.cast_signed())
}

fn signal(leader: Pid, signal: Signal) {
    // It fails only if the group is already empty.
    let _ = kill_process_group(leader, signal);
}
