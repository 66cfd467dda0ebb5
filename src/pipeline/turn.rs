//! The settings of an agent's turn, and the harnesses that can take one.

use std::sync::Arc;

use super::{Permissions, ToolHooks};

pub const HARNESSES: &[&str] = &["claude", "codex", "opencode", "gemini", "api"];
pub const EFFORTS: &[&str] = &["minimal", "low", "medium", "high", "xhigh", "max", "ultra"];
pub const CLAUDE_EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max"];
pub const CODEX_EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max", "ultra"];
/// With one provider or another.
pub const OPENCODE_EFFORTS: &[&str] = &["minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Debug, Default)]
pub struct ModelSettings {
    pub harness: Option<Arc<str>>,
    pub provider: Option<Arc<str>>,
    pub model: Option<Arc<str>>,
    pub effort: Option<Arc<str>>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// As written, since an agent command may know tools that no harness does.
    pub allowed_tools: Option<Arc<str>>,
    pub permissions: Permissions,
    pub hooks: ToolHooks,
    pub options: HarnessOptions,
    /// Where each setting came from, for the transcript.
    pub origins: Vec<String>,
    /// Where no harness is named and the settings depend on it: those of each that could take the node.
    pub(super) candidates: Vec<Self>,
}

/// The settings that only some harnesses have.
#[derive(Clone, Debug, Default)]
pub struct HarnessOptions {
    /// The settings files that Claude Code reads, with commas between them.
    pub setting_sources: Option<Arc<str>>,
    /// Codex's own sandbox.
    pub sandbox_mode: Option<Arc<str>>,
    pub approval_policy: Option<Arc<str>>,
    /// OpenCode's name for the service that it calls.
    pub connection: Option<Arc<str>>,
    /// The provider that such a service, if it is a router, must pass the request to.
    pub upstream: Option<Arc<str>>,
}

impl ModelSettings {
    /// The settings for this harness, unless it cannot take the node.
    pub fn under(&self, harness: &str) -> Option<&Self> {
        if self.candidates.is_empty() {
            return Some(self);
        }
        self.candidates.iter().find(|candidate| candidate.harness.as_deref() == Some(harness))
    }
}
