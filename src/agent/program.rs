//! The agents that are programs of their own, and what running them has in common.

mod claude;
mod codex;
mod gemini;
mod hooks;
mod opencode;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use claude::Claude;
pub use codex::Codex;
pub use gemini::Gemini;
pub use opencode::OpenCode;
use serde_json::Value;

use super::{Activity, Fault, FaultKind, Observer, Providers, Request, Said, ThreadId};
use crate::error::{Error, Result};
use crate::exec::{Ending, Program, Shell};
use crate::text::{one_line, quoted, shell_word, tail};

/// How often a program repeats a failed request by itself. Left alone, some go on for minutes.
const OWN_RETRIES: u32 = 2;
/// Holds the proxy's token, for a program whose settings name a variable for its key.
const TOKEN_VARIABLE: &str = "MODEL_PROXY_TOKEN";
const NOT_FOUND: i32 = 127;

/// Moves a conversation's files over, writes the program's, clears variables, and becomes the program.
/// The bot does not do so itself, since a node could have left a link that leads out of the sandbox.
const PREPARE: &str = r#"
while [[ $1 != -- ]]; do
    [[ ! -e $1 ]] || { mkdir -p -- "${2%/*}" && mv -- "$1" "$2"; } || exit
    shift 2
done
shift
while [[ $1 != -- ]]; do
    mkdir -p -- "${1%/*}" && printf %s "$2" >"$1" || exit
    shift 2
done
unset $2
exec "${@:3}"
"#;

/// One start of a program.
struct Launch {
    name: &'static str,
    /// For its settings and state. It is new, so no earlier step has left hooks or plugins in it.
    folder: PathBuf,
    /// The program's own name for the conversation to carry on.
    thread: Option<String>,
    /// That conversation's files, from the last start's folder to this one's.
    moves: Vec<[PathBuf; 2]>,
    arguments: Vec<OsString>,
    variables: Vec<(String, OsString)>,
    cleared: Vec<&'static str>,
    files: Vec<(PathBuf, String)>,
    /// Whether the sandbox must keep it from changing the worktree.
    is_read_only: bool,
    /// The run's home, if the program has another.
    commands_home: Option<String>,
}

/// Follows the JSON lines that a program prints.
trait Events: Send {
    fn read(&mut self, event: &Value, observe: &mut Observer<'_>);

    /// `None` if neither the events nor the exit code say how it went.
    fn conclude(self, exit_code: i32) -> Option<Result<Said, Fault>>;
}

impl Launch {
    /// `stored` is where in its folder the program keeps conversations.
    fn new(name: &'static str, stored: &[&str], shell: &Shell, request: &Request) -> Result<Self, Fault> {
        let made = tempfile::Builder::new().prefix(&format!(".attractor-{name}-")).tempdir_in(shell.home());
        let folder = made
            .map_err(|cause| {
                Fault::new(FaultKind::SetUp, format!("cannot make a folder for {name}: {cause}"))
            })?
            .keep();
        // As `follow` wrote it.
        let (earlier, thread) = request.thread.as_ref().and_then(|id| id.0.split_once('/')).unzip();
        let moves = stored
            .iter()
            .filter_map(|path| Some([shell.home().join(earlier?).join(path), folder.join(path)]));
        Ok(Self {
            name,
            thread: thread.map(Into::into),
            moves: moves.collect(),
            folder,
            arguments: Vec::new(),
            variables: Vec::new(),
            cleared: Providers::VARIABLES.iter().copied().filter(|name| !name.ends_with("_URL")).collect(),
            files: Vec::new(),
            is_read_only: false,
            commands_home: None,
        })
    }

    /// Keeps the program out of the sandbox's home, where earlier steps could write.
    /// Returns that home, which the caller gives back to the program's commands.
    fn leave_home(&mut self, shell: &Shell) -> Option<String> {
        if shell.is_sandboxed() {
            self.set("HOME", self.folder.clone());
            self.commands_home = Some(utf8(shell.home()));
        }
        self.commands_home.clone()
    }

    fn flags<'a>(&mut self, flags: impl IntoIterator<Item = &'a str>) {
        self.arguments.extend(flags.into_iter().map(Into::into));
    }

    /// As one word, so that a value is never taken for a flag.
    fn option(&mut self, name: &str, value: impl Into<OsString>) {
        self.arguments.push(OsString::from_iter([format!("--{name}=").into(), value.into()]));
    }

    fn option_if(&mut self, name: &str, value: Option<impl Into<OsString>>) {
        value.into_iter().for_each(|value| self.option(name, value));
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.to_owned(), value.into()));
    }

    fn file(&mut self, name: &str, content: String) -> PathBuf {
        let path = self.folder.join(name);
        self.files.push((path.clone(), content));
        path
    }

    async fn follow(
        self,
        shell: &Shell,
        request: &Request,
        mut events: impl Events,
        observe: &mut Observer<'_>,
    ) -> Result<Said, Fault> {
        let (name, mut shell) = (self.name, shell.clone());
        if self.is_read_only {
            shell.enclosure = shell.enclosure.map(|enclosure| enclosure.read_only());
        }
        let folder = utf8(self.folder.file_name().unwrap_or_default().as_ref());
        let placed = |said: Said| Said {
            thread: said.thread.map(|id| ThreadId(format!("{folder}/{}", id.0))),
            ..said
        };
        let mut on_line = |line: &str| match serde_json::from_str(line) {
            Ok(event) => events.read(&event, observe),
            Err(_) => observe(Activity::Notice(one_line(line, 300))),
        };
        let output = shell.stream(self.program(&request.prompt), &mut on_line).await;
        hooks::failures(&shell, request).await.into_iter().map(Activity::Notice).for_each(observe);
        let concluded = match output.ending {
            // It may have finished its work, and only failed to exit.
            Ending::TimedOut => Some(match events.conclude(0) {
                Some(Ok(said)) => Ok(placed(said)),
                _ => Err(Fault::timed_out(name)),
            }),
            Ending::Exited(NOT_FOUND) | Ending::NotStarted(_) => None,
            _ => events.conclude(output.ending.code()).map(|said| said.map(placed)),
        };
        concluded.unwrap_or_else(|| {
            let remarks = Vec::from_iter(output.log.lines().filter(|line| !line.starts_with(['{', ' '])));
            let remarks = one_line(tail(&remarks.join(" "), 300), 300);
            // With no event at all it never reached a model, so another node would fare no better.
            let kind = if output.stdout.trim().is_empty() { FaultKind::SetUp } else { FaultKind::Other };
            Err(Fault::new(kind, format!("{name} stopped with no reply ({}): {remarks}", output.ending)))
        })
    }

    fn program(mut self, prompt: &str) -> Program {
        self.cleared.retain(|name| self.variables.iter().all(|(own, _)| own != name));
        let mut argv = Vec::from(["bash", "-c", PREPARE, self.name].map(OsString::from));
        argv.extend(self.moves.into_iter().flatten().map(OsString::from).chain(["--".into()]));
        argv.extend(self.files.into_iter().flat_map(|(path, content)| [path.into(), content.into()]));
        argv.extend(["--", &self.cleared.join(" "), self.name].map(OsString::from));
        argv.extend(self.arguments);
        // A prompt that begins with a slash would be run as one of the program's commands.
        let heading = if prompt.trim_start().starts_with('/') { "Your task:\n\n" } else { "" };
        Program { argv, variables: self.variables, input: Some(format!("{heading}{prompt}")) }
    }
}

/// The repository's instructions for agents, which the flags that shut out its hooks shut out too.
fn instructions(shell: &Shell, names: [&str; 2]) -> Option<PathBuf> {
    names.iter().map(|name| shell.folder.join(name)).find(|path| path.is_file())
}

fn export_home(home: &str) -> String {
    format!("export HOME={}\n", shell_word(home))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn utf8(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn tool_call(name: &Value, input: &Value) -> Activity {
    let telling = ["command", "pattern", "file_path", "filePath", "url", "query", "description"];
    let summary = telling.iter().find_map(|key| input[key].as_str());
    Activity::Tool {
        name: text(name).to_owned(),
        summary: summary.map_or_else(|| input.to_string(), Into::into),
    }
}

/// A fault that a program reports, with the provider's HTTP status if it gives one.
fn reported(name: &str, status: Option<u64>, message: &str) -> Fault {
    let message = one_line(message, 300);
    let kind = match status {
        Some(401 | 403) => return no_login(name, &message),
        Some(402) => FaultKind::Quota,
        Some(404) => FaultKind::SetUp,
        Some(408 | 429 | 500..) => FaultKind::Transient,
        _ => FaultKind::Other,
    };
    Fault::new(kind, format!("{name}: {message}"))
}

fn no_login(name: &str, message: &str) -> Fault {
    let message =
        format!("{name} has no login that works ({message}); log in to it, or set its provider's key");
    Fault::new(FaultKind::Authentication, message)
}

fn refuse_if(is_set: bool, setting: &str) -> Result<()> {
    if is_set { Err(Error::new(format!("it cannot honour {setting}"))) } else { Ok(()) }
}

fn check_effort(request: &Request, known: &[&str]) -> Result<()> {
    match request.effort.as_deref().filter(|effort| !known.contains(effort)) {
        Some(effort) => Err(Error::new(format!("it has no effort {}", quoted(effort)))
            .hint(format!("use one of `{}`", known.join("`, `")))),
        None => Ok(()),
    }
}
