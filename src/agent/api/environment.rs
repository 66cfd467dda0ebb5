//! The agent's only way to files and programs.
//!
//! The bot's own process opens no path that a model or a node chose: a script does, through `Shell`.
//! So a symbolic link leads no further than the node could go by itself.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;

use crate::agent::Request;
use crate::exec::{Ending, Program, Shell};
use crate::pipeline::Permissions;
use crate::text::{one_line, tail};

const FILE_TOOL_TIMEOUT: Duration = Duration::from_mins(1);
const LARGEST_FILE: usize = 8 << 20;

/// What each script may use. A repository's files must not make git run a program.
const PRELUDE: &str = r#"
    fail() { echo "$*" >&2; exit 1; }
    need() { [ -e "$2" ] || fail "$2 does not exist"; [ "$1" "$2" ] || fail "$2 is not $3"; }
    need_file() { need -f "$1" 'an ordinary file'; need -r "$1" readable; }
    enter() { need -d "$1" 'a folder'; cd -- "$1" || exit; }
    git() { command git -c core.fsmonitor=false -c core.quotePath=false -c safe.bareRepository=explicit "$@"; }
"#;

/// An error is a sentence for the model.
pub type Outcome<T = ()> = Result<T, String>;

#[derive(Clone)]
pub struct Environment<'a> {
    pub shell: &'a Shell,
    /// Where relative paths start: the worktree, or a sub-agent's part of it.
    pub folder: PathBuf,
    request: &'a Request,
}

impl<'a> Environment<'a> {
    pub fn new(shell: &'a Shell, request: &'a Request) -> Self {
        Self { shell, folder: shell.folder.clone(), request }
    }

    pub async fn within(&self, folder: &str) -> Outcome<Self> {
        let folder = self.path(folder);
        self.script(r#"enter "$1""#, &[folder.as_ref()], &mut |_| {}).await?;
        Ok(Self { folder, ..self.clone() })
    }

    /// Absolute, and free of `..`.
    pub fn path(&self, given: &str) -> PathBuf {
        self.folder.join(given).components().fold(PathBuf::new(), |mut path, component| {
            match component {
                Component::ParentDir => drop(path.pop()),
                other => path.push(other),
            }
            path
        })
    }

    /// The shell, with a deadline at most `time` away.
    pub fn shell_for(&self, time: Duration) -> Shell {
        let mut shell = self.shell.clone();
        shell.deadline = shell.deadline.min(Instant::now() + time);
        shell
    }

    /// Runs one of our own scripts. What the model chose reaches it only as `$1` and so on.
    pub async fn script(
        &self,
        script: &str,
        arguments: &[&OsStr],
        on_line: &mut (dyn FnMut(&str) + Send),
    ) -> Outcome {
        self.script_reading(None, script, arguments, on_line).await
    }

    async fn script_reading(
        &self,
        input: Option<String>,
        script: &str,
        arguments: &[&OsStr],
        on_line: &mut (dyn FnMut(&str) + Send),
    ) -> Outcome {
        let mut argv = Vec::from(["bash", "-c", &[PRELUDE, script].concat(), "bash"].map(OsString::from));
        argv.extend(arguments.iter().map(OsString::from));
        let program = Program { argv, variables: Vec::new(), input };
        let output = self.shell_for(FILE_TOOL_TIMEOUT).stream(program, on_line).await;
        match output.ending {
            Ending::Exited(0) => Ok(()),
            Ending::Exited(_) if !output.log.trim().is_empty() => {
                Err(one_line(tail(&output.log, 1000), 1000))
            }
            ending => Err(ending.to_string()),
        }
    }

    /// A text file, byte for byte, secrets included: it is for writing back, not for showing.
    pub async fn read(&self, path: &Path) -> Outcome<String> {
        // As plain output it would come with its secrets masked and its line ends gone.
        let script = r#"need_file "$1"; [ $(wc -c <"$1") -le "$2" ] || fail "$1 is over $2 bytes long"
                        head -c "$2" <"$1" | od -An -v -tx1"#;
        let mut digits = String::new();
        let mut keep = |line: &str| digits.extend(line.split_ascii_whitespace());
        self.script(script, &[path.as_ref(), LARGEST_FILE.to_string().as_ref()], &mut keep).await?;
        let text = hex::decode(digits).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        text.ok_or_else(|| format!("{} is not UTF-8 text", path.display()))
    }

    /// Writing in place keeps the file's mode.
    pub async fn write(&self, path: &Path, content: String) -> Outcome {
        let script =
            r#"[ ! -e "$1" ] || need -f "$1" 'an ordinary file'; mkdir -p -- "${1%/*}/" && cat >"$1""#;
        self.script_reading(Some(content), script, &[path.as_ref()], &mut |_| {}).await
    }

    /// The path, if the node's permissions let a file tool change what it leads to.
    pub async fn writable(&self, given: &str) -> Outcome<PathBuf> {
        let path = self.path(given);
        if self.request.permissions == Permissions::Full {
            return Ok(path);
        }
        let asked = [&path, &self.shell.folder, &self.request.stage].map(|path| path.as_os_str());
        // Follows the links in as much of each path as exists.
        let script = r#"for path; do
                rest=; until [ -e "${path:-/}" ] || [ -L "$path" ]; do rest=/${path##*/}$rest; path=${path%/*}; done
                real=$(realpath -- "${path:-/}") || exit; printf '%s\n' "$real$rest"
            done"#;
        let mut real = Vec::new();
        self.script(script, &asked, &mut |line| real.push(PathBuf::from(line))).await?;
        // A line break in a name would make more answers than questions.
        let inside = real
            .split_first()
            .filter(|_| real.len() == asked.len())
            .and_then(|(target, roots)| roots.iter().find_map(|root| target.strip_prefix(root).ok()));
        match inside {
            Some(inside) if !inside.iter().any(|name| name.eq_ignore_ascii_case(".git")) => Ok(path),
            Some(_) => Err(format!("{given} is git's own, and file tools may not change it")),
            None => Err(format!(
                "{given} leads outside the worktree and the stage folder, so it may not be changed"
            )),
        }
    }
}
