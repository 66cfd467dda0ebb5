//! Codex.

use std::path::PathBuf;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Events, Launch, OWN_RETRIES, TOKEN_VARIABLE, check_effort, count, refuse_if, reported, text};
use crate::agent::{Access, Activity, Fault, Harness, Observer, Request, Said, ThreadId, price};
use crate::error::Result;
use crate::exec::Shell;
use crate::pipeline::turn::CODEX_EFFORTS;
use crate::pipeline::{Permissions, Tool, Tools};
use crate::text::{Pattern, pattern};

const NAME: &str = "codex";
/// Its errors have no field for the status.
static STATUS: Pattern = Pattern::new(|| pattern(r"\bstatus:? (\d{3})\b"));

pub struct Codex;

#[async_trait]
impl Harness for Codex {
    fn check(&self, request: &Request) -> Result<()> {
        check_effort(request, CODEX_EFFORTS)?;
        // It stops with an error on this one.
        let is_untrusted = request.options.approval_policy.as_deref() == Some("untrusted");
        refuse_if(is_untrusted, "`codex_approval_policy=untrusted`")?;
        refuse_if(request.temperature.is_some(), "`temperature`")?;
        refuse_if(request.max_tokens.is_some(), "`max_tokens`")?;
        // It has no list of tools: it does all by commands, which may either write or not.
        let tools = request.tools();
        let is_narrow =
            tools.allows(Tool::Write) || tools.allows(Tool::Edit) || tools.commands().next().is_some();
        refuse_if(
            is_narrow && !tools.allows(Tool::Bash),
            "`allowed_tools` that change files without all of `Bash`",
        )
    }

    async fn converse(
        &self,
        shell: &Shell,
        access: Option<&Access>,
        request: &Request,
        observe: &mut Observer<'_>,
    ) -> Result<Said, Fault> {
        let mut launch = Launch::new(NAME, &["sessions"], shell, request)?;
        launch.flags(["exec", "--json", "--ignore-rules", "--skip-git-repo-check"]);
        launch.flags(["--disable=unbounded_connection_retries", "--disable=plugins", "--disable=apps"]);
        launch.option("cd", &shell.folder);
        let approval = request.options.approval_policy.as_deref().unwrap_or("never");
        launch.option("config", format!("approval_policy={}", json!(approval)));
        launch.option("config", "analytics.enabled=false");
        // A login shell would replace the node's `PATH`.
        launch.option("config", "allow_login_shell=false");
        if let Some(home) = launch.leave_home(shell) {
            launch.option("config", format!("shell_environment_policy.set.HOME={}", json!(home)));
        }
        if let Some(access) = access {
            let provider = format!(
                "model_provider = \"proxy\"\n[model_providers.proxy]\nname = \"proxy\"\nbase_url = \"{}\"\n\
                 env_key = \"{TOKEN_VARIABLE}\"\nrequest_max_retries = 0\nstream_max_retries = {OWN_RETRIES}\n",
                access.versioned_url()
            );
            launch.file("config.toml", provider);
            launch.set("CODEX_HOME", launch.folder.clone());
            launch.set(TOKEN_VARIABLE, &access.token);
        }
        launch.option_if("model", request.model.as_ref());
        let effort =
            request.effort.as_ref().map(|effort| format!("model_reasoning_effort={}", json!(effort)));
        launch.option_if("config", effort);
        permit(&mut launch, shell, request);
        add_hooks(&mut launch, request);
        let thread: Thread =
            launch.thread.as_ref().and_then(|id| serde_json::from_str(id).ok()).unwrap_or_default();
        if !thread.id.is_empty() {
            launch.flags(["resume", "--", &thread.id]);
        }
        launch.flags(["-"]);
        let model = request.model.clone().unwrap_or_default();
        launch
            .follow(shell, request, Stream { model, thread, reply: String::new(), end: None }, observe)
            .await
    }
}

fn permit(launch: &mut Launch, shell: &Shell, request: &Request) {
    let tools = request.tools();
    let mode = request.options.sandbox_mode.as_deref();
    let may_write = tools.allows(Tool::Bash) && mode != Some("read-only");
    let is_unbounded =
        mode.map_or(request.permissions == Permissions::Full, |mode| mode == "danger-full-access");
    // Its own sandbox cannot start inside ours, so ours does that job too.
    if shell.is_sandboxed() || may_write && is_unbounded {
        launch.option("sandbox", "danger-full-access");
        launch.is_read_only = !may_write;
    } else if !may_write {
        launch.option("sandbox", "read-only");
    } else {
        launch.option("sandbox", "workspace-write");
        launch.option("config", "sandbox_workspace_write.network_access=true");
        launch.option("add-dir", &request.stage);
        git_folders(shell).into_iter().flatten().for_each(|folder| launch.option("add-dir", folder));
    }
    if tools == Tools::default() {
        launch.flags(["--disable=shell_tool", "--disable=view_image"]);
    }
    if !tools.allows(Tool::Task) {
        launch.flags(["--disable=multi_agent"]);
    }
    if !tools.allows(Tool::WebSearch) {
        launch.option("config", r#"web_search="disabled""#);
    }
}

/// The run's private repository, without which `git add` fails in Codex's own sandbox.
fn git_folders(shell: &Shell) -> Option<[PathBuf; 2]> {
    let link = shell.folder.join(".git");
    link.symlink_metadata().ok().filter(|file| file.is_file() && file.len() < 4096)?;
    let link = std::fs::read_to_string(link).ok()?;
    let own = shell.folder.join(link.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let common = own.ancestors().nth(2)?.to_owned();
    // A node can rewrite the link, and must not gain a folder outside the run's by that.
    common.starts_with(shell.folder.parent()?.canonicalize().ok()?).then_some([common, own])
}

fn add_hooks(launch: &mut Launch, request: &Request) {
    let commands = launch.hook_commands(request);
    if commands.iter().any(Option::is_some) {
        // It leaves the hooks of a repository off, since the worktree is not a trusted project.
        launch.flags(["--dangerously-bypass-hook-trust"]);
    }
    for (event, command) in ["PreToolUse", "PostToolUse"].into_iter().zip(commands) {
        let setting =
            |command| format!(r#"hooks.{event}=[{{hooks=[{{type="command",command={}}}]}}]"#, json!(command));
        launch.option_if("config", command.map(setting));
    }
}

/// Codex counts tokens from the start of a thread, so its id goes with the count so far.
#[derive(Default, Serialize, Deserialize)]
struct Thread {
    id: String,
    tokens: [u64; 3],
}

struct Stream {
    model: String,
    thread: Thread,
    reply: String,
    end: Option<Result<(), Fault>>,
}

impl Events for Stream {
    fn read(&mut self, event: &Value, observe: &mut Observer<'_>) {
        let item = &event["item"];
        let tool = |name: &str, summary: &str| Activity::Tool { name: name.into(), summary: summary.into() };
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => text(&event["thread_id"]).clone_into(&mut self.thread.id),
            ("item.started", "command_execution") => observe(tool("shell", text(&item["command"]))),
            ("item.completed", "web_search") => observe(tool("web_search", text(&item["query"]))),
            ("item.completed", "file_change") => {
                let changes = item["changes"].as_array().into_iter().flatten();
                changes.for_each(|change| observe(tool("apply_patch", text(&change["path"]))));
            }
            ("item.completed", "agent_message") => {
                text(&item["text"]).clone_into(&mut self.reply);
                observe(Activity::Said(self.reply.clone()));
            }
            ("error", _) => observe(Activity::Notice(text(&event["message"]).into())),
            ("turn.completed", _) => {
                let total = ["input_tokens", "cached_input_tokens", "output_tokens"]
                    .map(|key| count(&event["usage"][key]));
                let before = std::mem::replace(&mut self.thread.tokens, total);
                let [input, cached, output] =
                    std::array::from_fn(|kind| total[kind].saturating_sub(before[kind]));
                observe(Activity::Spent(price(&self.model, input, cached, output)));
                self.end = Some(Ok(()));
            }
            ("turn.failed", _) => {
                let message = text(&event["error"]["message"]);
                let status = STATUS.captures(message).and_then(|found| found[1].parse().ok());
                self.end = Some(Err(reported(NAME, status, message)));
            }
            _ => {}
        }
    }

    fn conclude(self, _: i32) -> Option<Result<Said, Fault>> {
        let thread = Some(ThreadId(json!(self.thread).to_string()));
        Some(self.end?.map(|()| Said { reply: self.reply, thread }))
    }
}
