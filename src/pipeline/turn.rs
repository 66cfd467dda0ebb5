//! The harnesses' names, and the settings that only some of them have.

use std::sync::Arc;

use super::ModelSettings;

pub const HARNESSES: &[&str] = &["claude", "codex", "opencode", "gemini", "api"];
pub const EFFORTS: &[&str] = &["minimal", "low", "medium", "high", "xhigh", "max", "ultra"];
pub const CLAUDE_EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max"];
pub const CODEX_EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max", "ultra"];
/// With one provider or another.
pub const OPENCODE_EFFORTS: &[&str] = &["minimal", "low", "medium", "high", "xhigh", "max"];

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
