//! What every agent can do, whether it is a program of its own or built in.

use std::path::PathBuf;

use async_trait::async_trait;

use super::api::Steering;
use super::{Fault, Provider, Usage};
use crate::error::Result;
use crate::exec::Shell;
use crate::pipeline::{HarnessOptions, Permissions, ToolHooks, Tools};

#[async_trait]
pub trait Harness: Send + Sync {
    /// Refuses settings that it cannot honour. It is called before the run starts, with no prompt.
    fn check(&self, request: &Request) -> Result<()>;

    /// Has the agent work on the prompt until it replies. Dropping the future stops it.
    ///
    /// With no `access`, the agent uses the user's own login.
    async fn converse(
        &self,
        shell: &Shell,
        access: Option<&Access>,
        request: &Request,
        observe: &mut Observer<'_>,
    ) -> Result<Said, Fault>;
}

pub type Observer<'a> = dyn FnMut(Activity) + Send + 'a;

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
    /// Messages for the agent while it works. Only the built-in agent reads them.
    pub steering: Steering,
}

impl Request {
    /// The tools that both `allowed_tools` and `permissions` leave.
    pub fn tools(&self) -> Tools {
        self.allowed_tools.clone().unwrap_or_else(Tools::all).within(self.permissions)
    }
}

/// A harness's own name for a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadId(pub String);

/// The way to a model, through the proxy.
pub struct Access {
    pub provider: Provider,
    /// Stands for the provider's origin, with no slash at its end.
    pub base_url: String,
    pub token: String,
}

/// What an agent does on its way to a reply, for live progress and the transcript.
#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// A whole message, not a piece of one.
    Said(String),
    Tool {
        name: String,
        /// The command, path or pattern.
        summary: String,
    },
    /// From the harness rather than the model: a refused tool call, a failed hook, a retry.
    Notice(String),
    /// More use of a model, by the agent's own account. It counts only where there is no proxy.
    Spent(Usage),
}

#[derive(Debug, Default)]
pub struct Said {
    pub reply: String,
    pub thread: Option<ThreadId>,
}
