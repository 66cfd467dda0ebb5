//! What a harness is asked: a node's settings as it reads them, and then the prompt.

use std::path::PathBuf;

use super::{Provider, ThreadId};
use crate::error::{Error, Result};
use crate::pipeline::{HarnessOptions, ModelSettings, Permissions, Tool, ToolHooks, Tools};
use crate::text::quoted;

/// Claude Code knows Anthropic's models by these names too.
const SHORT_NAMES: [(&str, &str); 3] =
    [("haiku", "claude-haiku-5-5"), ("sonnet", "claude-sonnet-5-5"), ("opus", "claude-opus-5-5")];

/// One prompt, and the settings for it. What is `None` is left to the harness.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub prompt: String,
    /// The attempt's own folder, where the agent may leave `status.json`.
    pub stage: PathBuf,
    pub provider: Option<Provider>,
    pub model: Option<String>,
    /// In lower case.
    pub effort: Option<String>,
    pub temperature: Option<f64>,
    /// For each of the model's replies.
    pub max_tokens: Option<u32>,
    pub allowed_tools: Option<Tools>,
    pub permissions: Permissions,
    pub hooks: ToolHooks,
    /// A `connection` here is one that the program knows and the proxy does not.
    pub options: HarnessOptions,
    /// Where each setting came from, for the transcript.
    pub origins: Vec<String>,
    /// What the step may still spend. With `Access`, the proxy sees to that.
    pub budget_usd: Option<f64>,
    /// The conversation to carry on. It was begun by the same harness, with the same `Shell::home`.
    pub thread: Option<ThreadId>,
}

impl Request {
    /// With no prompt yet.
    pub(super) fn of(settings: &ModelSettings) -> Result<Self> {
        let model = settings.model.as_deref().map(str::trim);
        let mut options = settings.options.clone();
        let provider = match (&settings.provider, &options.connection) {
            (_, Some(name)) => provider_named(name).ok(),
            (Some(name), None) => Some(provider_named(name)?),
            (None, None) => model.and_then(provider_of),
        };
        options.connection.take_if(|_| provider.is_some());
        Ok(Self {
            provider,
            model: model.map(Into::into),
            effort: settings.effort.as_deref().map(|effort| effort.trim().to_lowercase()),
            temperature: settings.temperature,
            max_tokens: settings.max_tokens,
            allowed_tools: settings.allowed_tools.as_deref().map(tools).transpose()?,
            permissions: settings.permissions,
            hooks: settings.hooks.clone(),
            options,
            origins: settings.origins.clone(),
            ..Self::default()
        })
    }

    /// The tools that both `allowed_tools` and `permissions` leave.
    pub fn tools(&self) -> Tools {
        self.allowed_tools.clone().unwrap_or_else(Tools::all).within(self.permissions)
    }
}

/// The model that a short name stands for, if it is one.
pub fn full_name(model: &str) -> Option<&'static str> {
    SHORT_NAMES.iter().find(|(short, _)| short.eq_ignore_ascii_case(model)).map(|(_, full)| *full)
}

fn tools(list: &str) -> Result<Tools> {
    Tools::parse(list).map_err(|why| {
        let names = Vec::from_iter(Tools::all().iter().map(Tool::name)).join("`, `");
        Error::new(why).about("`allowed_tools`").hint(format!("list some of `{names}` and `Bash(COMMAND:*)`"))
    })
}

fn provider_named(name: &str) -> Result<Provider> {
    match name.trim().to_lowercase().as_str() {
        "anthropic" | "claude" => Ok(Provider::Anthropic),
        "openai" | "codex" | "openai-codex" => Ok(Provider::OpenAi),
        "gemini" | "google" => Ok(Provider::Gemini),
        _ => Err(Error::new(format!("there is no provider {}", quoted(name))).hint(
            "use `anthropic`, `gemini` or `openai`, which with OPENAI_BASE_URL reaches any compatible one",
        )),
    }
}

fn provider_of(model: &str) -> Option<Provider> {
    match model.to_lowercase().split(['-', '/']).next()? {
        "anthropic" | "claude" => Some(Provider::Anthropic),
        "openai" | "gpt" | "codex" | "o1" | "o3" | "o4" => Some(Provider::OpenAi),
        "google" | "gemini" => Some(Provider::Gemini),
        other => full_name(other).map(|_| Provider::Anthropic),
    }
}
