//! A process that outlives this one just long enough to end its steps, however this one dies.
//!
//! It reads a pipe that only this process can write to, so the kernel tells it of a `kill -9` too.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustix::process::Pid;

/// Each line that it reads lists the process groups that are at work. `$1` begins every mark.
/// A shell needs no second program installed, nor that this one be `attractor` and not a library's caller.
const SCRIPT: &str = r#"
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for round in 1 2 3 4 5 6 7 8; do
    bearers=$(printf '%s\n' /proc/[0-9]*/environ | xargs grep -lsF -e "$1" | cut -d/ -f3)
    test -n "$bearers" || break
    kill -s KILL $bearers
done"#;

static WATCHDOG: LazyLock<Mutex<Watchdog>> = LazyLock::new(|| {
    let family = format!("{:032x}-", fastrand::u128(..));
    Mutex::new(Watchdog { family, process: None, groups: BTreeSet::new() })
});

struct Watchdog {
    family: String,
    process: Option<Child>,
    groups: BTreeSet<i32>,
}

/// While it lasts, the death of this process is also that of a process group.
pub struct Watch(Pid);

/// A new value for a command's environment. From now on, no process that bears it outlives this one.
pub fn new_mark() -> io::Result<String> {
    let mut watchdog = watchdog();
    watchdog.brief()?;
    Ok(format!("{}{:016x}", watchdog.family, fastrand::u64(..)))
}

impl Watch {
    pub fn over(leader: Pid) -> Self {
        let mut watchdog = watchdog();
        watchdog.groups.insert(leader.as_raw_pid());
        // A watchdog that cannot be replaced stops the next command from starting.
        let _ = watchdog.brief();
        Self(leader)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watchdog = watchdog();
        watchdog.groups.remove(&self.0.as_raw_pid());
        let _ = watchdog.brief();
    }
}

fn watchdog() -> MutexGuard<'static, Watchdog> {
    WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watchdog {
    /// Tells it the groups, and first starts it if it is not running.
    fn brief(&mut self) -> io::Result<()> {
        let line: String = self.groups.iter().map(|group| format!("{group} ")).chain(["\n".into()]).collect();
        let tell = |process: &Child| {
            process.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())
        };
        if self.process.as_ref().is_some_and(|process| tell(process).is_ok()) {
            return Ok(());
        }
        if let Some(mut gone) = self.process.take() {
            gone.wait()?;
        }
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "attractor-watchdog", &self.family]).current_dir("/");
        // It bears no outer run's mark, and a signal to our group misses it, so it is the last to go.
        shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        tell(self.process.insert(shell.spawn()?))
    }
}
