//! What every agent can do, whether it is a program of its own or built in.

use async_trait::async_trait;

use super::{Fault, Provider, Request, Usage};
use crate::error::Result;
use crate::exec::Shell;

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

impl Access {
    /// For a client that does not add the API's version itself.
    pub fn versioned_url(&self) -> String {
        format!("{}/{}", self.base_url, if self.provider == Provider::Gemini { "v1beta" } else { "v1" })
    }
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
