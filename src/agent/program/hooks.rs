//! A pipeline's tool hooks, as scripts that a program runs with a tool call's JSON on standard input.

use serde_json::{Map, Value, json};

use super::{Launch, export_home, utf8};
use crate::agent::Request;
use crate::exec::Shell;
use crate::text::shell_word;

/// The exit code by which a hook blocks a call, in all of the programs.
const BLOCK: u8 = 2;

impl Launch {
    /// The commands for before and after a tool call.
    pub(super) fn hook_commands(&mut self, request: &Request) -> [Option<String>; 2] {
        let log = log_of(request);
        let home = self.commands_home.as_deref().map(export_home).unwrap_or_default();
        [("pre", &request.hooks.pre, BLOCK), ("post", &request.hooks.post, 0)].map(
            |(when, hook, on_failure)| {
                let hook = shell_word(hook.as_deref()?);
                // The programs would read a hook's standard output as orders to them.
                let script = format!(
                    r#"{home}call=$(cat)
[[ $call =~ \"tool_name\":\"([^\"]*)\" ]] && export ATTRACTOR_TOOL_NAME=${{BASH_REMATCH[1]}}
bash -c -- {hook} <<<"$call" >&2 && exit
echo "tool_hooks.{when} failed for $ATTRACTOR_TOOL_NAME: exit code $?" | tee -a {log} >&2
exit {on_failure}
"#
                );
                Some(format!("bash {}", shell_word(&utf8(&self.file(when, script)))))
            },
        )
    }

    /// The `hooks` setting of Claude Code and Gemini CLI, which differ only in the events' names.
    pub(super) fn hook_settings(&mut self, request: &Request, events: [&str; 2]) -> Map<String, Value> {
        let entry = |command| json!([{"hooks": [{"type": "command", "command": command}]}]);
        let named = events.into_iter().zip(self.hook_commands(request));
        named.filter_map(|(event, command)| Some((event.to_owned(), entry(command?)))).collect()
    }
}

/// A line for each hook that has failed. The programs do not all tell.
pub async fn failures(shell: &Shell, request: &Request) -> Vec<String> {
    if request.hooks.pre.is_none() && request.hooks.post.is_none() {
        return Vec::new();
    }
    let log = log_of(request);
    let output = shell.run(&format!("[[ -f {log} ]] && cat {log} && rm {log}"), None).await;
    output.stdout.lines().map(Into::into).collect()
}

/// Where hooks note their failures, as a word of a script.
fn log_of(request: &Request) -> String {
    shell_word(&utf8(&request.stage.join("hooks.log")))
}
