//! One node's turn: each setting resolved on its own, and refused if its harness does not have it.

use std::sync::Arc;

use super::layers::{Layers, Setting};
use crate::pipeline::attribute::{Key, versioned};
use crate::pipeline::flatten::FlatNode;
use crate::pipeline::role::Role;
use crate::pipeline::turn::{CLAUDE_EFFORTS, CODEX_EFFORTS, EFFORTS, HARNESSES, OPENCODE_EFFORTS};
use crate::pipeline::{Finding, HarnessOptions, ModelSettings, Permissions, Rule};
use crate::text::quoted;

/// Each harness's own name for a setting.
const SPECIFIC: [(&str, Key, Key); 7] = [
    ("claude", Key::Model, Key::ClaudeModel),
    ("claude", Key::Effort, Key::ClaudeEffort),
    ("codex", Key::Model, Key::CodexModel),
    ("codex", Key::Effort, Key::CodexEffort),
    ("opencode", Key::Model, Key::OpenCodeModel),
    ("opencode", Key::Connection, Key::OpenCodeConnection),
    ("opencode", Key::Provider, Key::OpenCodeProvider),
];

pub fn settings(
    layers: &Layers<'_>,
    node: &FlatNode<'_>,
    role: Role,
    findings: &mut Vec<Finding>,
) -> ModelSettings {
    let under =
        |harness| Turn { layers, node, role, harness, origins: Vec::new(), refusals: Vec::new() }.resolve();
    let named = layers.setting(node, role, &[Key::Harness]);
    let harness =
        named.as_ref().and_then(|named| HARNESSES.iter().copied().find(|known| **known == *named.value));
    let (mut settings, refusals) = under(harness);
    findings.extend(refusals);
    match named {
        Some(named) => settings.origins.insert(0, told(Key::Harness, &named)),
        // The worker will choose one, and what is specific to it must count then.
        None => {
            let each = HARNESSES.iter().map(|harness| under(Some(harness)));
            settings.candidates =
                each.filter(|(_, refusals)| refusals.is_empty()).map(|(able, _)| able).collect();
            if settings.candidates.is_empty() {
                findings.extend(under(Some("opencode")).1);
            }
        }
    }
    settings
}

struct Turn<'a> {
    layers: &'a Layers<'a>,
    node: &'a FlatNode<'a>,
    role: Role,
    harness: Option<&'static str>,
    origins: Vec<String>,
    refusals: Vec<Finding>,
}

impl Turn<'_> {
    fn resolve(mut self) -> (ModelSettings, Vec<Finding>) {
        let efforts = match self.harness {
            Some("claude") => CLAUDE_EFFORTS,
            Some("codex") => CODEX_EFFORTS,
            Some("opencode") => OPENCODE_EFFORTS,
            _ => EFFORTS,
        };
        let (is_opencode, is_tied) = (self.is("opencode"), self.is("claude") || self.is("codex"));
        let has_connections = is_opencode || self.harness.is_none();
        let model = self.take(Key::Model, |_| true);
        let effort = self.take(Key::Effort, |effort| efforts.contains(&effort));
        let connection = self.take(Key::Connection, |_| has_connections);
        let provider = self.take(Key::Provider, |_| !is_tied);
        let permissions = match self.take(Key::Permissions, |_| true).as_deref() {
            // It only writes a message.
            _ if self.role == Role::Commit => Permissions::ReadOnly,
            Some("full") => Permissions::Full,
            _ => Permissions::Edit,
        };
        let mut only_under = |harness, key| self.is(harness).then(|| self.take(key, |_| true)).flatten();
        let mut options = HarnessOptions {
            setting_sources: only_under("claude", Key::SettingSources),
            sandbox_mode: only_under("codex", Key::SandboxMode),
            approval_policy: only_under("codex", Key::ApprovalPolicy),
            ..HarnessOptions::default()
        };
        if is_opencode {
            options.connection = connection.or_else(|| provider.clone());
            options.upstream =
                provider.clone().filter(|provider| Some(provider) != options.connection.as_ref());
        }
        let settings = ModelSettings {
            harness: self.harness.map(Into::into),
            provider: provider.filter(|_| !is_opencode),
            model,
            effort,
            permissions,
            options,
            origins: self.origins,
            ..ModelSettings::default()
        };
        (settings, self.refusals)
    }

    fn is(&self, harness: &str) -> bool {
        self.harness == Some(harness)
    }

    fn take(&mut self, key: Key, is_supported: impl Fn(&str) -> bool) -> Option<Arc<str>> {
        let specific = SPECIFIC.iter().filter(|(harness, general, _)| self.is(harness) && *general == key);
        let keys = Vec::from_iter(specific.map(|(.., specific)| *specific).chain([key]));
        let Some(setting) = self.layers.setting(self.node, self.role, &keys) else {
            let is_usual = matches!(key, Key::Model | Key::Effort);
            self.origins.extend(is_usual.then(|| format!("{} is left to the harness", versioned::name(key))));
            return None;
        };
        if !is_supported(&setting.value) {
            let Setting { value, origin } = &setting;
            let (id, harness, name) =
                (quoted(self.node.id), self.harness.unwrap_or_default(), versioned::name(key));
            let message = format!(
                "{id} gets the {name} {} from {origin}, and `{harness}` does not support it",
                quoted(value)
            );
            let span = self.node.attributes.span(key).unwrap_or(self.node.span);
            let fix = "choose another harness, or set it under a harness's own name, \
                       such as `codex_effort` or `opencode_provider`";
            self.refusals.push(Rule::ATTRIBUTE_VALUE.at(span, message).fix(fix));
        }
        self.origins.push(told(key, &setting));
        Some(setting.value)
    }
}

fn told(key: Key, Setting { value, origin }: &Setting) -> String {
    format!("{} is {}, from {origin}", versioned::name(key), quoted(value))
}
