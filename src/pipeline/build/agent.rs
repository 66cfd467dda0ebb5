//! An agent's settings: from its node, then the stylesheet, then the graph.

use std::str::FromStr;
use std::sync::Arc;

use super::Builder;
use crate::pipeline::attribute::Key;
use crate::pipeline::flatten::FlatNode;
use crate::pipeline::{Agent, Fidelity, History, ModelSettings, Permissions, Rule, ToolHooks};

impl Builder<'_, '_> {
    pub(super) fn agent(&mut self, node: &FlatNode<'_>, prompt: Option<Arc<str>>, is_judge: bool) -> Agent {
        let (own, graph) = (&node.attributes, &self.flat.attributes);
        let fidelity = own.text(Key::Fidelity).or_else(|| graph.text(Key::DefaultFidelity));
        let subgraph = || node.inherited_classes.first().map(|class| Arc::from(&**class));
        let history = History {
            fidelity: fidelity.map(|word| Fidelity::named(&word)).unwrap_or_default(),
            own_thread: own.text(Key::Thread),
            inherited_thread: graph.text(Key::Thread).or_else(subgraph),
        };
        Agent {
            prompt,
            settings: self.settings(node),
            auto_status: own.flag(Key::AutoStatus),
            is_judge,
            history,
        }
    }

    /// The agent of a commit step. It only writes the message, so it needs no git.
    pub(super) fn writer(&mut self, node: &FlatNode<'_>, prompt: Option<Arc<str>>) -> Agent {
        let mut agent = self.agent(node, prompt, false);
        (agent.settings.permissions, agent.settings.allowed_tools) = (Permissions::ReadOnly, None);
        agent
    }

    fn settings(&mut self, node: &FlatNode<'_>) -> ModelSettings {
        let (own, graph) = (&node.attributes, &self.flat.attributes);
        let classes = node.classes();
        let shape =
            own.text(Key::Shape).map_or_else(|| "box".to_owned(), |shape| shape.trim().to_lowercase());
        let setting = |key| {
            own.text(key)
                .or_else(|| self.stylesheet.setting(key, node.id, &classes, &shape))
                .or_else(|| graph.text(key))
        };
        let provider_as_harness = || {
            let provider = setting(Key::Provider)?.trim().to_lowercase();
            ["claude", "codex", "gemini"].contains(&provider.as_str()).then(|| provider.into())
        };
        let (temperature, max_tokens) = (setting(Key::Temperature), setting(Key::MaxTokens));
        ModelSettings {
            harness: setting(Key::Harness).or_else(provider_as_harness),
            provider: setting(Key::Provider),
            model: setting(Key::Model),
            effort: setting(Key::Effort),
            allowed_tools: if shape == "tab" { Some("".into()) } else { own.text(Key::AllowedTools) },
            permissions: match setting(Key::Permissions).as_deref() {
                Some("read-only") => Permissions::ReadOnly,
                Some("full") => Permissions::Full,
                _ => Permissions::Edit,
            },
            hooks: ToolHooks { pre: setting(Key::PreToolHook), post: setting(Key::PostToolHook) },
            temperature: self.number(node, Key::Temperature, temperature, "a number from 0 to 2", |number| {
                (0.0..=2.0).contains(number)
            }),
            max_tokens: self
                .number(node, Key::MaxTokens, max_tokens, "a whole number, 1 or more", |count| *count > 0),
            ..ModelSettings::default()
        }
    }

    /// Read here rather than with the other attributes, since it may come from the stylesheet.
    fn number<T: FromStr>(
        &mut self,
        node: &FlatNode<'_>,
        key: Key,
        written: Option<Arc<str>>,
        wanted: &str,
        is_right: impl Fn(&T) -> bool,
    ) -> Option<T> {
        let written = written?;
        let number = written.trim().parse().ok().filter(is_right);
        if number.is_none() {
            let span = node.attributes.span(key).unwrap_or(node.span);
            self.findings.push(Rule::ATTRIBUTE_VALUE.refusing(span, key.name(), &written, wanted));
        }
        number
    }
}
