//! Gemini CLI. It takes most settings only from a file in its home, so it always gets a home of its own.

use std::path::{Path, PathBuf};
use std::{env, fs};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{
    Events, Launch, OWN_RETRIES, check_effort, count, no_login, refuse_if, reported, text, tool_call,
};
use crate::agent::{Access, Activity, Fault, Harness, Observer, Request, Said, ThreadId, price};
use crate::error::Result;
use crate::exec::Shell;
use crate::pipeline::{Tool, Tools};
use crate::text::{Pattern, pattern};

const NAME: &str = "gemini";
pub const EFFORTS: [&str; 4] = ["minimal", "low", "medium", "high"];
const LOGIN_FILES: [&str; 4] =
    ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env"];
const NO_LOGIN: i32 = 41;
/// The file may hold comments, so it is not read as JSON.
static LOGIN_KIND: Pattern = Pattern::new(|| pattern(r#""selectedType"\s*:\s*"([\w-]+)""#));

pub struct Gemini;

#[async_trait]
impl Harness for Gemini {
    fn check(&self, request: &Request) -> Result<()> {
        check_effort(request, &EFFORTS)?;
        let is_old = request.model.as_deref().is_some_and(|model| model.starts_with("gemini-2.0"));
        refuse_if(is_old && request.effort.is_some(), "an effort for a model that does not think")
    }

    async fn converse(
        &self,
        shell: &Shell,
        access: Option<&Access>,
        request: &Request,
        observe: &mut Observer<'_>,
    ) -> Result<Said, Fault> {
        let mut launch = Launch::new(NAME, &[&chats(shell)], shell, request)?;
        launch.flags(["--output-format=stream-json", "--skip-trust", "--approval-mode=yolo"]);
        launch.option("include-directories", &request.stage);
        launch.option_if("model", request.model.as_ref());
        launch.option_if("resume", launch.thread.clone());
        launch.set("GEMINI_CLI_HOME", launch.folder.clone());
        // With it, the hooks and servers in the repository's settings would run.
        launch.cleared.push("GEMINI_CLI_TRUST_WORKSPACE");
        let login_kind = if let Some(access) = access {
            launch.set("GOOGLE_GEMINI_BASE_URL", &access.base_url);
            launch.set("GEMINI_API_KEY", &access.token);
            launch.cleared.push("GOOGLE_GENAI_USE_VERTEXAI");
            Some("gemini-api-key".to_owned())
        } else {
            borrow_login(&launch.folder.join(".gemini"))
        };
        if request.tools() != Tools::all() {
            let policy = launch.file("policy.toml", policy(&request.tools()));
            launch.option("policy", policy);
        }
        let auth = login_kind.map_or_else(|| json!({}), |kind| json!({"selectedType": kind}));
        let generation = json!({"generateContentConfig": generation(request)});
        let settings = json!({
            "security": {"auth": auth},
            "privacy": {"usageStatisticsEnabled": false},
            "advanced": {"ignoreLocalEnv": true},
            "general": {"enableAutoUpdate": false, "maxAttempts": OWN_RETRIES + 1},
            "context": {"fileName": ["GEMINI.md", "AGENTS.md"]},
            "hooks": launch.hook_settings(request, ["BeforeTool", "AfterTool"]),
            "modelConfigs": {"customOverrides": [{"match": {"overrideScope": "core"}, "modelConfig": generation}]},
        });
        launch.file(".gemini/settings.json", settings.to_string());
        let request = Request { prompt: without_attachments(&request.prompt), ..request.clone() };
        launch.follow(shell, &request, Stream::default(), observe).await
    }
}

/// Not the folder around them, which also holds memories that it takes as instructions.
fn chats(shell: &Shell) -> String {
    format!(".gemini/tmp/{}/chats", shell.folder.file_name().unwrap_or_default().display())
}

/// Links the user's login into `folder`, and says what kind it is. One that is missing, Gemini CLI reports.
fn borrow_login(folder: &Path) -> Option<String> {
    let theirs = env::var_os("GEMINI_CLI_HOME").map(PathBuf::from).or_else(env::home_dir)?.join(".gemini");
    fs::create_dir_all(folder).ok()?;
    for name in LOGIN_FILES.iter().filter(|name| theirs.join(name).exists()) {
        std::os::unix::fs::symlink(theirs.join(name), folder.join(name)).ok()?;
    }
    Some(LOGIN_KIND.captures(&fs::read_to_string(theirs.join("settings.json")).ok()?)?[1].to_owned())
}

/// No setting keeps it from reading `@path` as an attachment. A backslash does, but reaches the model.
fn without_attachments(prompt: &str) -> String {
    if !prompt.contains('@') {
        return prompt.to_owned();
    }
    format!(
        "Below, a backslash has been put before each at sign. Read past it.\n\n{}",
        prompt.replace('@', r"\@")
    )
}

fn generation(request: &Request) -> Value {
    let mut config = json!({});
    if let Some(temperature) = request.temperature {
        config["temperature"] = temperature.into();
    }
    if let Some(tokens) = request.max_tokens {
        config["maxOutputTokens"] = tokens.into();
    }
    if let Some(effort) = &request.effort {
        config["thinkingConfig"] = thinking(request.model.as_deref().unwrap_or_default(), effort);
    }
    config
}

/// Gemini 2.5 takes a number of tokens where later models take a level.
pub fn thinking(model: &str, effort: &str) -> Value {
    match EFFORTS.iter().position(|known| *known == effort).filter(|_| model.starts_with("gemini-2.5")) {
        Some(level) => json!({"thinkingBudget": ([512, 1024, 8192, 24_576][level])}),
        None => json!({"thinkingLevel": effort}),
    }
}

fn policy(tools: &Tools) -> String {
    let names = |tool| match tool {
        Tool::Read => &["read_file", "read_many_files"][..],
        Tool::Glob => &["glob", "list_directory"],
        Tool::Grep => &["grep_search"],
        Tool::Write => &["write_file"],
        Tool::Edit => &["replace"],
        Tool::Bash => &["run_shell_command", "list_background_processes", "read_background_output"],
        Tool::WebFetch => &["web_fetch"],
        Tool::WebSearch => &["google_web_search"],
        Tool::Task => &["invoke_agent"],
    };
    let whole = tools.iter().flat_map(names).map(|name| format!("toolName = \"{name}\""));
    let commands = tools
        .commands()
        .map(|start| format!("toolName = \"run_shell_command\"\ncommandPrefix = \"{start}\""));
    let allowed =
        whole.chain(commands).map(|rule| format!("[[rule]]\n{rule}\ndecision = \"allow\"\npriority = 950\n"));
    allowed.chain(["[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900\n".to_owned()]).collect()
}

#[derive(Default)]
struct Stream {
    session: String,
    /// The pieces so far of the message that it is writing.
    message: String,
    /// Its latest complaint since a tool call. It reports success even after one that ends the work.
    complaint: Option<String>,
    result: Option<Value>,
}

impl Events for Stream {
    fn read(&mut self, event: &Value, observe: &mut Observer<'_>) {
        match text(&event["type"]) {
            "init" => text(&event["session_id"]).clone_into(&mut self.session),
            "message" if event["role"] == "assistant" => self.message += text(&event["content"]),
            "tool_use" => {
                self.complaint = None;
                observe(Activity::Said(std::mem::take(&mut self.message)));
                observe(tool_call(&event["tool_name"], &event["parameters"]));
            }
            "tool_result" if event["status"] == "error" => {
                observe(Activity::Notice(text(&event["error"]["message"]).into()));
            }
            "error" => {
                observe(Activity::Notice(self.complaint.insert(text(&event["message"]).into()).clone()));
            }
            "result" => {
                observe(Activity::Said(self.message.clone()));
                for (model, used) in event["stats"]["models"].as_object().into_iter().flatten() {
                    // The total, unlike `output_tokens`, includes thinking.
                    let [input, cached, total] =
                        ["input_tokens", "cached", "total_tokens"].map(|key| count(&used[key]));
                    observe(Activity::Spent(price(model, input, cached, total.saturating_sub(input))));
                }
                self.result = Some(event.clone());
            }
            _ => {}
        }
    }

    fn conclude(self, exit_code: i32) -> Option<Result<Said, Fault>> {
        if exit_code == NO_LOGIN {
            return Some(Err(no_login(NAME, "exit code 41")));
        }
        let result = self.result?;
        if result["status"] == "success" {
            if let Some(complaint) = self.complaint.filter(|_| self.message.trim().is_empty()) {
                return Some(Err(reported(NAME, None, &format!("it gave an empty reply: {complaint}"))));
            }
            let thread = Some(ThreadId(self.session));
            return Some(Ok(Said { reply: self.message, thread }));
        }
        // Its exit code is the HTTP status modulo 256.
        let status = u64::try_from(exit_code + 256).ok().filter(|status| *status >= 400);
        Some(Err(reported(NAME, status, text(&result["error"]["message"]))))
    }
}
