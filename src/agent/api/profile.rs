//! What differs from one provider's models to the next. Their tools are in the catalog.

use std::time::Duration;

use crate::agent::Provider;
use crate::agent::request::full_name;
use crate::error::{Error, Result};
use crate::text::quoted;

pub struct Profile {
    default_model: &'static str,
    /// Read beside `AGENTS.md`.
    pub project_file: &'static str,
    /// In tokens. It only decides when to warn, so it errs on the small side.
    pub context_window: usize,
    pub command_timeout: Duration,
    pub advice: &'static str,
}

impl Profile {
    pub fn of(provider: Provider) -> Self {
        match provider {
            Provider::Anthropic => Self {
                default_model: "sonnet",
                project_file: "CLAUDE.md",
                context_window: 200_000,
                command_timeout: Duration::from_mins(2),
                advice: "Prefer the file and search tools to their shell equivalents, and changing a file to \
                         creating one. Read a file before you edit it: old_string must match exactly and only \
                         once. Make calls that do not depend on each other in one reply.",
            },
            Provider::OpenAi => Self {
                default_model: "gpt-5.5",
                project_file: ".codex/instructions.md",
                context_window: 272_000,
                command_timeout: Duration::from_secs(10),
                advice: "Change files with patches, through the tool and not the shell, and keep each patch \
                         small. If one does not fit, read the file again. Fix causes rather than symptoms, and \
                         keep going until the task is resolved.",
            },
            Provider::Gemini => Self {
                default_model: "gemini-3.8-flash",
                project_file: "GEMINI.md",
                context_window: 1_000_000,
                command_timeout: Duration::from_secs(10),
                advice: "Understand, plan, implement, then verify. Search and read several files at once, and \
                         check that a library is in use before you rely on it. In an edit, give enough lines \
                         to make old_string unique. The conventions in GEMINI.md bind you.",
            },
        }
    }
}

/// The provider's own name for the model that a node or an agent asked for.
pub fn model_name(provider: Provider, asked: Option<&str>) -> Result<&str> {
    let name = asked.unwrap_or(Profile::of(provider).default_model);
    // Gemini's name goes into a URL.
    let marks = if provider == Provider::Gemini { "-._" } else { "-._:/@+" };
    match full_name(name) {
        Some(full) if provider == Provider::Anthropic => Ok(full),
        Some(_) => Err(Error::new(format!("{} is Anthropic's model, not {provider}'s", quoted(name)))
            .hint("change `llm_model` or `llm_provider`")),
        None if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c)) => {
            Ok(name)
        }
        None => {
            Err(Error::new(format!("{} is not a model's name", quoted(name))).hint("correct `llm_model`"))
        }
    }
}
