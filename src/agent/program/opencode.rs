//! OpenCode.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{
    Events, Launch, TOKEN_VARIABLE, check_effort, count, gemini, instructions, no_login, refuse_if, reported,
    text, tool_call, utf8,
};
use crate::agent::request::full_name;
use crate::agent::{
    Access, Activity, Fault, FaultKind, Harness, Observer, Provider, Request, Said, ThreadId, Usage,
};
use crate::error::{Error, Result};
use crate::exec::Shell;
use crate::pipeline::{HarnessOptions, Permissions, Tool, Tools};

const NAME: &str = "opencode";
/// With its project configuration on, it runs the repository's programs and rewrites `opencode.json`.
const DISABLED: [&str; 6] =
    ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"];
const DATABASE: [&str; 2] = ["data/opencode/opencode.db", "data/opencode/opencode.db-wal"];
const PLUGIN: &str = r#"
import { spawnSync } from "node:child_process";
const run = (hook, call) => hook && spawnSync("bash", ["-c", hook], { input: JSON.stringify(call) });
export const Hooks = async () => ({
  "shell.env": async (_, { env }) => void Object.assign(env, restored),
  "tool.execute.before": async ({ tool }, { args }) => {
    const ran = run(pre, { tool_name: tool, tool_input: args });
    if (ran && ran.status !== 0) throw new Error(String(ran.stderr));
  },
  "tool.execute.after": async ({ tool, args }, result) => {
    run(post, { tool_name: tool, tool_input: args, tool_response: result?.output });
  },
});
"#;

pub struct OpenCode;

#[async_trait]
impl Harness for OpenCode {
    fn check(&self, request: &Request) -> Result<()> {
        let is_full_name = |model: &str| full_name(model).is_none();
        if request.provider.is_some() && !request.model.as_deref().is_some_and(is_full_name) {
            return Err(Error::new("it needs a model's full name").hint("set `llm_model`"));
        }
        let HarnessOptions { connection, upstream, .. } = &request.options;
        refuse_if(connection.is_some() && request.model.is_none(), "a `connection` without a `model`")?;
        refuse_if(
            upstream.is_some() && connection.is_none(),
            "a `provider` other than this `connection`'s own",
        )?;
        match request.provider {
            None if connection.is_some() => Ok(()),
            Some(Provider::Anthropic) => check_effort(request, &["low", "medium", "high", "xhigh", "max"]),
            Some(Provider::OpenAi) => check_effort(request, &["minimal", "low", "medium", "high", "xhigh"]),
            Some(Provider::Gemini) => check_effort(request, &gemini::EFFORTS),
            None => refuse_if(request.effort.is_some(), "an effort without `llm_provider`"),
        }?;
        // It leaves these out of its requests to the other providers, and does not say so.
        let (is_gemini, is_anthropic) =
            (request.provider == Some(Provider::Gemini), request.provider == Some(Provider::Anthropic));
        refuse_if(request.temperature.is_some() && !is_gemini, "`temperature` for this provider")?;
        refuse_if(
            request.max_tokens.is_some() && !is_gemini && !is_anthropic,
            "`max_tokens` for this provider",
        )
    }

    async fn converse(
        &self,
        shell: &Shell,
        access: Option<&Access>,
        request: &Request,
        observe: &mut Observer<'_>,
    ) -> Result<Said, Fault> {
        let mut launch = Launch::new(NAME, &DATABASE, shell, request)?;
        // Without a title it asks the model for one.
        launch.flags(["run", "--format=json", "--title=attractor", "--agent=build"]);
        launch.option("dir", &shell.folder);
        launch.option_if("session", launch.thread.clone());
        DISABLED.iter().for_each(|feature| launch.set(&format!("OPENCODE_DISABLE_{feature}"), "1"));
        let mut config = json!({
            "share": "disabled",
            "snapshot": false,
            "instructions": Vec::from_iter(instructions(shell, ["AGENTS.md", "CLAUDE.md"]).as_deref().map(utf8)),
        });
        choose_model(&mut launch, &mut config, request);
        if let Some(access) = access {
            let provider = name_of(access.provider);
            config["enabled_providers"] = json!([provider]);
            config["provider"][provider]["options"] = json!({
                "baseURL": access.versioned_url(),
                "apiKey": format!("{{env:{TOKEN_VARIABLE}}}"),
            });
            launch.set(TOKEN_VARIABLE, &access.token);
        }
        config["plugin"] = json!([plugin(&mut launch, shell, request, access.is_some())]);
        launch.set("OPENCODE_CONFIG_CONTENT", config.to_string());
        launch.set("OPENCODE_PERMISSION", permissions(request));
        launch.follow(shell, request, Stream::default(), observe).await
    }
}

/// The address of a plugin that runs the tool hooks, and gives commands back the variables changed here.
fn plugin(launch: &mut Launch, shell: &Shell, request: &Request, has_key: bool) -> String {
    // It would wait for an npm package that no plugin of ours needs.
    let mut changed = vec![("npm_config_offline", "true".into())];
    if has_key {
        // The user's login and settings would compete with the proxy's.
        changed.extend(
            [("XDG_CONFIG_HOME", "config"), ("XDG_DATA_HOME", "data")]
                .map(|(name, folder)| (name, launch.folder.join(folder).into_os_string())),
        );
    }
    let mut restored = json!({});
    for (name, value) in changed {
        restored[name] =
            std::env::var(name).ok().filter(|_| !shell.is_sandboxed()).unwrap_or_default().into();
        launch.set(name, value);
    }
    if let Some(home) = launch.leave_home(shell) {
        restored["HOME"] = home.into();
    }
    let [pre, post] = launch.hook_commands(request);
    let source = format!("const [pre, post, restored] = {};{PLUGIN}", json!([pre, post, restored]));
    format!("file://{}", launch.file("plugin.mjs", source).display())
}

fn name_of(provider: Provider) -> &'static str {
    match provider {
        Provider::Anthropic => "anthropic",
        Provider::OpenAi => "openai",
        Provider::Gemini => "google",
    }
}

/// Declares the model and the effort, since it fails on a model that it does not know and ignores such an effort.
fn choose_model(launch: &mut Launch, config: &mut Value, request: &Request) {
    if let (Some(connection), Some(model)) = (request.options.connection.as_deref(), &request.model) {
        launch.option("model", format!("{connection}/{model}"));
        launch.option_if("variant", request.effort.as_ref());
        if let Some(upstream) = request.options.upstream.as_deref() {
            config["provider"][connection]["models"][model]["options"]["provider"] =
                json!({"order": [upstream], "allow_fallbacks": false});
        }
        return;
    }
    let (Some(provider), Some(model)) = (request.provider, &request.model) else {
        return launch.option_if("model", request.model.as_ref());
    };
    let name = name_of(provider);
    let model = model.strip_prefix(&format!("{name}/")).unwrap_or(model);
    launch.option("model", format!("{name}/{model}"));
    let mut declared = json!({});
    if let Some(effort) = &request.effort {
        launch.option("variant", effort);
        declared["reasoning"] = true.into();
        declared["variants"][effort] = match provider {
            Provider::Anthropic => json!({"effort": effort}),
            Provider::OpenAi => json!({"reasoningEffort": effort}),
            Provider::Gemini => json!({"thinkingConfig": gemini::thinking(model, effort)}),
        };
    }
    if let Some(temperature) = request.temperature {
        declared["temperature"] = true.into();
        config["agent"]["build"]["temperature"] = temperature.into();
    }
    if let Some(tokens) = request.max_tokens {
        launch.set("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX", tokens.to_string());
    }
    config["provider"][name]["models"][model] = declared;
}

/// Written out as text, since the last rule that matches wins. Nothing is left to "ask", which ends its run.
fn permissions(request: &Request) -> String {
    let names = |tool| match tool {
        Tool::Read => &["read"][..],
        Tool::Glob => &["glob", "list"],
        Tool::Grep => &["grep"],
        Tool::Write | Tool::Edit => &["edit"],
        Tool::Bash => &["bash"],
        Tool::WebFetch => &["webfetch"],
        Tool::WebSearch => &["websearch"],
        Tool::Task => &["task"],
    };
    let only = |patterns: Vec<String>| {
        let allowed: String = patterns.iter().map(|pattern| format!(r#","{pattern}":"allow""#)).collect();
        format!(r#"{{"*":"deny"{allowed}}}"#)
    };
    let tools = request.tools();
    let mut rules = Vec::from_iter(tools.iter().flat_map(names).map(|name| format!(r#""{name}":"allow""#)));
    if tools == Tools::all() {
        rules.push(r#""todowrite":"allow""#.into());
    }
    if tools.commands().next().is_some() {
        rules.push(format!(
            r#""bash":{}"#,
            only(tools.commands().map(|start| format!("{start} *")).collect())
        ));
    }
    rules.push(r#""external_directory":"allow""#.into());
    if request.permissions == Permissions::Edit && (tools.allows(Tool::Write) || tools.allows(Tool::Edit)) {
        // Paths are matched as seen from the worktree.
        let stage = format!("../*{}/*", request.stage.file_name().unwrap_or_default().display());
        rules.retain(|rule| !rule.starts_with(r#""edit""#));
        rules.push(format!(r#""edit":{{"*":"allow","../*":"deny",{}:"allow"}}"#, json!(stage)));
    }
    format!(r#"{{"*":"deny",{}}}"#, rules.join(","))
}

#[derive(Default)]
struct Stream {
    session: String,
    reply: String,
    /// Why the latest step ended. There is no event for the end of them all.
    reason: String,
    error: Option<Value>,
}

impl Events for Stream {
    fn read(&mut self, event: &Value, observe: &mut Observer<'_>) {
        let part = &event["part"];
        match text(&event["type"]) {
            "step_start" => *self = Self { session: text(&event["sessionID"]).into(), ..Self::default() },
            "text" => {
                self.reply += text(&part["text"]);
                observe(Activity::Said(text(&part["text"]).into()));
            }
            "tool_use" => {
                observe(tool_call(&part["tool"], &part["state"]["input"]));
                observe(Activity::Notice(text(&part["state"]["error"]).into()));
            }
            "step_finish" => {
                text(&part["reason"]).clone_into(&mut self.reason);
                let (tokens, cached) = (&part["tokens"], count(&part["tokens"]["cache"]["read"]));
                observe(Activity::Spent(Usage {
                    input: count(&tokens["input"]) + count(&tokens["cache"]["write"]) + cached,
                    cached,
                    output: count(&tokens["output"]) + count(&tokens["reasoning"]),
                    usd: part["cost"].as_f64().unwrap_or(0.0),
                }));
            }
            "error" => self.error = Some(event["error"].clone()),
            _ => {}
        }
    }

    fn conclude(self, _: i32) -> Option<Result<Said, Fault>> {
        if let Some(error) = self.error {
            let message = error["data"]["message"].as_str().unwrap_or(text(&error["name"]));
            return Some(Err(match text(&error["name"]) {
                "ProviderAuthError" => no_login(NAME, message),
                _ => reported(NAME, error["data"]["statusCode"].as_u64(), message),
            }));
        }
        match self.reason.as_str() {
            "stop" => Some(Ok(Said { reply: self.reply, thread: Some(ThreadId(self.session)) })),
            "content-filter" => Some(Err(Fault::new(FaultKind::Refusal, "the model declined to answer"))),
            "length" => Some(Err(Fault::new(FaultKind::Other, "the reply was cut off at `max_tokens`"))),
            _ => None,
        }
    }
}
