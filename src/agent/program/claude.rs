//! Claude Code.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{
    Events, Launch, OWN_RETRIES, check_effort, count, export_home, instructions, no_login, refuse_if,
    reported, text, tool_call,
};
use crate::agent::{Access, Activity, Fault, FaultKind, Harness, Observer, Request, Said, ThreadId, Usage};
use crate::error::Result;
use crate::exec::Shell;
use crate::pipeline::turn::CLAUDE_EFFORTS;
use crate::pipeline::{Permissions, Tool, Tools};

const NAME: &str = "claude";
/// Each of these would lead it to a model by some other way than the proxy.
const OTHER_WAYS: [&str; 5] = [
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_VERTEX",
];

pub struct Claude;

#[async_trait]
impl Harness for Claude {
    fn check(&self, request: &Request) -> Result<()> {
        check_effort(request, CLAUDE_EFFORTS)?;
        refuse_if(request.temperature.is_some(), "`temperature`")
    }

    async fn converse(
        &self,
        shell: &Shell,
        access: Option<&Access>,
        request: &Request,
        observe: &mut Observer<'_>,
    ) -> Result<Said, Fault> {
        let mut launch = Launch::new(NAME, &["projects"], shell, request)?;
        if let Some(home) = launch.leave_home(shell) {
            let script = launch.file("environment", export_home(&home));
            launch.set("CLAUDE_ENV_FILE", script);
        }
        launch.flags(["--print", "--output-format=stream-json", "--verbose"]);
        launch.flags(["--strict-mcp-config", "--disable-slash-commands"]);
        launch.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        launch.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        launch.set("CLAUDE_CODE_MAX_RETRIES", OWN_RETRIES.to_string());
        let usual_sources = if access.is_some() { "" } else { "user" };
        let sources = request.options.setting_sources.as_deref().unwrap_or(usual_sources);
        launch.option("setting-sources", sources);
        let mut settings = json!({"autoMemoryEnabled": false});
        if let Some(access) = access {
            // These outrank a repository's settings, which could otherwise lead it around the proxy.
            settings["env"] = json!({"ANTHROPIC_BASE_URL": access.base_url});
            launch.set("CLAUDE_CONFIG_DIR", launch.folder.clone());
            launch.set("ANTHROPIC_BASE_URL", &access.base_url);
            launch.set("ANTHROPIC_API_KEY", &access.token);
            launch.cleared.extend(OTHER_WAYS);
        } else {
            launch.option_if("max-budget-usd", request.budget_usd.map(|usd| usd.to_string()));
        }
        launch.option_if("model", request.model.as_ref());
        launch.option_if("effort", request.effort.as_ref());
        launch.option_if("resume", launch.thread.clone());
        // With the project's settings it reads them itself.
        let unread = instructions(shell, ["CLAUDE.md", "AGENTS.md"]).filter(|_| !sources.contains("project"));
        launch.option_if("append-system-prompt-file", unread);
        if let Some(tokens) = request.max_tokens {
            launch.set("CLAUDE_CODE_MAX_OUTPUT_TOKENS", tokens.to_string());
        }
        permit(&mut launch, request);
        settings["hooks"] = json!(launch.hook_settings(request, ["PreToolUse", "PostToolUse"]));
        launch.option("settings", settings.to_string());
        launch.follow(shell, request, Stream::default(), observe).await
    }
}

/// Lists what is approved, since the mode that approves everything is refused to root.
fn permit(launch: &mut Launch, request: &Request) {
    let tools = request.tools();
    if tools != Tools::all() {
        let shell = tools.commands().next().map(|_| Tool::Bash);
        launch.option("tools", Vec::from_iter(tools.iter().chain(shell).map(Tool::name)).join(","));
    }
    let mut approved = Vec::from_iter(tools.commands().map(|start| format!("Bash({start}:*)")));
    for tool in tools.iter() {
        match tool {
            // A rule for `Edit` covers all of the tools that write.
            Tool::Write | Tool::Edit if request.permissions != Permissions::Full => {
                approved.extend(["Edit(./**)".into(), format!("Edit(/{}/**)", request.stage.display())]);
            }
            _ => approved.push(tool.name().into()),
        }
    }
    launch.option("permission-mode", "dontAsk");
    launch.option("add-dir", &request.stage);
    approved.into_iter().for_each(|rule| launch.option("allowed-tools", rule));
}

#[derive(Default)]
struct Stream {
    /// Its own word for what the latest request ran into.
    error: String,
    result: Option<Value>,
}

impl Events for Stream {
    fn read(&mut self, event: &Value, observe: &mut Observer<'_>) {
        if event["type"] == "assistant" {
            text(&event["error"]).clone_into(&mut self.error);
        }
        for block in event["message"]["content"].as_array().into_iter().flatten() {
            match text(&block["type"]) {
                "text" if event["type"] == "assistant" => {
                    observe(Activity::Said(text(&block["text"]).into()))
                }
                "tool_use" => observe(tool_call(&block["name"], &block["input"])),
                "tool_result" if block["is_error"] == true => {
                    observe(Activity::Notice(text(&block["content"]).into()));
                }
                _ => {}
            }
        }
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "api_retry") => {
                observe(Activity::Notice(format!("retrying: {}", text(&event["error"]))))
            }
            ("result", _) => {
                observe(Activity::Spent(usage(&event["model_usage_since_last_result"])));
                self.result = Some(event.clone());
            }
            _ => {}
        }
    }

    fn conclude(self, _: i32) -> Option<Result<Said, Fault>> {
        let result = self.result?;
        let words = result["result"].as_str().or(result["errors"][0].as_str()).unwrap_or_default();
        let fault = |kind| Fault::new(kind, format!("{NAME}: {words}"));
        Some(Err(match self.error.as_str() {
            _ if result["stop_reason"] == "refusal" => fault(FaultKind::Refusal),
            _ if result["is_error"] == false => {
                let thread = Some(ThreadId(text(&result["session_id"]).into()));
                return Some(Ok(Said { reply: words.into(), thread }));
            }
            _ if result["subtype"] == "error_max_budget_usd" => fault(FaultKind::Budget),
            "authentication_failed" => no_login(NAME, words),
            "billing_error" => fault(FaultKind::Quota),
            "rate_limit" | "server_error" => fault(FaultKind::Transient),
            _ => reported(NAME, result["api_error_status"].as_u64(), words),
        }))
    }
}

/// The result's other totals include the earlier steps of the thread.
fn usage(by_model: &Value) -> Usage {
    let each = by_model.as_object().into_iter().flatten().map(|(_, used)| {
        let cached = count(&used["cacheReadInputTokens"]);
        Usage {
            input: count(&used["inputTokens"]) + count(&used["cacheCreationInputTokens"]) + cached,
            cached,
            output: count(&used["outputTokens"]),
            usd: used["costUSD"].as_f64().unwrap_or(0.0),
        }
    });
    each.fold(Usage::default(), |sum, usage| sum + usage)
}
