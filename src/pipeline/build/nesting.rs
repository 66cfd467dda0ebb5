//! The attributes of fan-outs, fan-ins and managers.

use std::sync::Arc;
use std::time::Duration;

use super::Builder;
use crate::pipeline::attribute::{Attributes, Key};
use crate::pipeline::flatten::FlatNode;
use crate::pipeline::{FanIn, FanOut, Join, Manager, OnError, Rule, join};

const ACTIONS: [&str; 3] = ["observe", "steer", "wait"];
const USUAL_STEERING: &str =
    "Check your work against the goal, and change course if it is not getting there.";

impl Builder<'_, '_> {
    pub(super) fn fan_out(&mut self, attributes: &Attributes) -> FanOut {
        let ratio = attributes.number(Key::QuorumRatio).unwrap_or(0.5);
        if ratio <= 0.0 || ratio > 1.0 {
            self.refuse(attributes, Key::QuorumRatio, &ratio.to_string(), "a share above 0 and up to 1");
        }
        for (key, policy) in [(Key::K, "k_of_n"), (Key::QuorumRatio, "quorum")] {
            if !attributes.is_word(Key::JoinPolicy, policy) {
                self.warn_if_idle(attributes, key, format!("add `join_policy={policy}`"));
            }
        }
        FanOut {
            join: match attributes.text(Key::JoinPolicy).as_deref() {
                Some("first_success") => Join::FirstSuccess,
                Some("k_of_n") => Join::AtLeast(attributes.count(Key::K).unwrap_or(1) as usize),
                Some("quorum") => Join::Quorum(ratio),
                _ => Join::WaitAll,
            },
            on_error: match attributes.text(Key::ErrorPolicy).as_deref() {
                Some("fail_fast") => OnError::FailFast,
                Some("ignore") => OnError::Ignore,
                _ => OnError::Continue,
            },
            max_parallel: attributes.count(Key::MaxParallel).unwrap_or(4) as usize,
            keeps_best: attributes.is_word(Key::Merge, "best"),
        }
    }

    pub(super) fn fan_in(&mut self, node: &FlatNode<'_>, prompt: Option<Arc<str>>) -> FanIn {
        for key in [Key::JoinPolicy, Key::ErrorPolicy, Key::K, Key::QuorumRatio] {
            self.warn_if_idle(&node.attributes, key, "move it to the fan-out".into());
        }
        FanIn {
            judge: prompt.is_some().then(|| self.agent(node, prompt, false)),
            keeps_best: node.attributes.is_word(Key::Merge, "best"),
        }
    }

    pub(super) fn manager(&mut self, own: &Attributes, prompt: Option<Arc<str>>) -> Manager {
        let holder = |key| if own.has(key) { own } else { &self.flat.attributes };
        let (of_child, of_folder) = (holder(Key::Child), holder(Key::ChildWorkdir));
        let file = of_child.text_and_span(Key::Child);
        let folder = of_folder.text(Key::ChildWorkdir).and_then(|written| {
            let folder = join("", written.trim());
            if folder.is_none() {
                self.refuse(of_folder, Key::ChildWorkdir, &written, "a folder inside the repository");
            }
            folder.map(Arc::from)
        });
        let listed: Vec<_> = own.words(Key::ManagerActions).iter().map(|word| word.to_lowercase()).collect();
        if let Some(unknown) = listed.iter().find(|word| !ACTIONS.contains(&word.as_str())) {
            self.refuse(own, Key::ManagerActions, unknown, "any of `observe`, `steer` and `wait`");
        }
        let does =
            |action| if listed.is_empty() { action != "steer" } else { listed.iter().any(|it| it == action) };
        Manager {
            file: file.and_then(|(path, span)| Some((self.document(path.trim(), span)?, span))),
            child_start: None,
            starts_child: own.flag(Key::ChildAutostart).unwrap_or(true),
            folder,
            observes: does("observe"),
            steering: does("steer").then(|| prompt.unwrap_or_else(|| USUAL_STEERING.into())),
            poll_interval: does("wait")
                .then(|| own.duration(Key::PollInterval).unwrap_or(Duration::from_secs(45))),
            max_cycles: own.count(Key::MaxCycles).unwrap_or(1000),
            stop_condition: own.condition(Key::StopCondition).map(|(_, parsed)| parsed),
        }
    }

    fn warn_if_idle(&mut self, attributes: &Attributes, key: Key, fix: String) {
        let idle = |span| Rule::JOIN_POLICY.at(span, format!("`{}` has no effect here", key.name())).fix(fix);
        self.findings.extend(attributes.span(key).map(idle));
    }

    fn refuse(&mut self, attributes: &Attributes, key: Key, written: &str, wanted: &str) {
        let span = attributes.span(key).unwrap_or_default();
        self.findings.push(Rule::ATTRIBUTE_VALUE.refusing(span, key.name(), written, wanted));
    }
}
