//! The `shell` tool.

use std::ffi::OsString;
use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;

use crate::agent::api::environment::{Environment, Outcome};
use crate::agent::api::truncate::Excerpt;
use crate::exec::{Ending, Program, Shell};
use crate::pipeline::{Tool, Tools};
use crate::text::{Pattern, elapsed, pattern};

const LONGEST_TIMEOUT: Duration = Duration::from_mins(10);
const SECRET_ENDINGS: [&str; 5] = ["_API_KEY", "_SECRET", "_TOKEN", "_PASSWORD", "_CREDENTIAL"];

#[derive(Deserialize)]
pub struct Command {
    command: String,
    timeout_ms: Option<u64>,
}

impl Command {
    pub fn check(&self, tools: &Tools) -> Outcome {
        if tools.allows(Tool::Bash) || runs_only(&self.command, &Vec::from_iter(tools.commands())) {
            return Ok(());
        }
        Err(format!(
            "a command here must start with `{}`, and hold no variable, substitution or redirection",
            Vec::from_iter(tools.commands()).join("` or `")
        ))
    }

    pub async fn run(self, environment: &Environment<'_>, usual: Duration, out: &mut Excerpt) -> Outcome {
        let asked = self.timeout_ms.filter(|time| *time > 0).map(Duration::from_millis);
        let timeout = asked.unwrap_or(usual).min(LONGEST_TIMEOUT);
        let script = r#"exec 2>&1; cd -- "$1" && exec env "${@:3}" bash -c -- "$2""#;
        let mut argv = Vec::from(["bash", "-c", script, "bash"].map(OsString::from));
        argv.extend([environment.folder.clone().into(), self.command.into()]);
        argv.extend(inherited_secrets(environment.shell).flat_map(|name| ["-u".into(), name]));
        let (program, started) = (Program { argv, variables: Vec::new(), input: None }, Instant::now());
        match environment.shell_for(timeout).stream(program, &mut |line| out.line(line)).await.ending {
            Ending::Exited(code) => {
                out.line(&format!("[exit code {code}, {}]", elapsed(started.elapsed())));
                Ok(())
            }
            Ending::TimedOut => Err(format!(
                "Command timed out after {}ms. Partial output is shown above. \
                 You can retry with a longer timeout by setting the timeout_ms parameter.",
                timeout.as_millis()
            )),
            ending => Err(ending.to_string()),
        }
    }
}

/// Variables that look secret and that nobody gave the node on purpose. The sandbox lets in no such thing.
fn inherited_secrets(shell: &Shell) -> impl Iterator<Item = OsString> {
    std::env::vars_os().map(|(name, _)| name).filter(|name| {
        let capitals = name.to_string_lossy().to_uppercase();
        SECRET_ENDINGS.iter().any(|ending| capitals.ends_with(ending))
            && !shell.is_sandboxed()
            && !shell.variables.iter().any(|(given, _)| name == given.as_str())
    })
}

/// Whether it is a chain of plain commands that each begin with one of `starts`.
/// Whatever else bash could make of a line is refused, not interpreted.
fn runs_only(line: &str, starts: &[&str]) -> bool {
    static COMMAND: Pattern =
        Pattern::new(|| pattern(r#"^((?:[\w ./=@+:,%^~*?-]|'[^']*'|"[^"$`\\]*")+)(?:&&|\|\|?|;|$)"#));
    let mut rest = line.trim();
    while let Some(found) = COMMAND.captures(rest) {
        let after_start = |start: &&str| found[1].trim_matches(' ').strip_prefix(*start);
        if !starts.iter().filter_map(after_start).any(|after| after.is_empty() || after.starts_with(' ')) {
            return false;
        }
        rest = &rest[found[0].len()..];
    }
    rest.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowed_start_lets_no_other_command_in() {
        let allowed = |line| runs_only(line, &["git log", "ls"]);
        for line in ["ls", "git log -3 HEAD~1 && ls *.rs | ls", r#"git log --grep 'a; $(b)' "c | d""#] {
            assert!(allowed(line), "{line}");
        }
        for line in [
            "lsof",
            "git push",
            "ls; touch x",
            "ls && touch x",
            "ls | touch x",
            "ls & touch x",
            "ls\ntouch x",
            "ls $(touch x)",
            "ls \"`touch x`\"",
            "ls >x",
            "ls <(touch x)",
            r"ls \'; touch x; ls \'",
            "ls #'\ntouch x\n'",
            "X=1 ls",
        ] {
            assert!(!allowed(line), "{line}");
        }
    }
}
