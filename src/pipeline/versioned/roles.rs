//! What kind of node each one is: by its `type`, then its attributes, then its shape.

use crate::pipeline::attribute::Key;
use crate::pipeline::flatten::FlatNode;
use crate::pipeline::role::{Role, of_shape, of_type};
use crate::pipeline::{Finding, Rule};
use crate::text::quoted;

/// The first that a node has decides. Any other is then out of place.
const TELLING: [(Key, Role); 9] = [
    (Key::Prompt, Role::Agent),
    (Key::PromptFile, Role::Agent),
    (Key::Probes, Role::Probe),
    (Key::Command, Role::Command),
    (Key::Duration, Role::Wait),
    (Key::Action, Role::Worktree),
    (Key::MaxParallel, Role::FanOut),
    (Key::Ending, Role::Exit),
    (Key::Import, Role::Import),
];

pub fn role(node: &FlatNode<'_>, findings: &mut Vec<Finding>) -> Role {
    if node.custom.is_some() {
        return Role::Custom;
    }
    let has = |key| node.attributes.has(key);
    let drawn = node.attributes.text(Key::Shape).and_then(|shape| of_shape(&shape));
    let declared = (node.attributes.text(Key::Type).and_then(|name| of_type(&name)))
        .or(drawn.filter(|role| matches!(role, Role::Gate | Role::FanIn)));
    let told = TELLING.iter().find(|(key, _)| has(*key)).map(|(_, role)| *role);
    match declared.or(told).or(has(Key::Facts).then_some(Role::Command)).or(drawn) {
        Some(Role::Start) => {
            let message = format!("{} is drawn as a start node, and this dialect has none", quoted(node.id));
            findings
                .push(Rule::START_NODE.at(node.span, message).fix("remove it: `entry` names the first step"));
            Role::Diamond
        }
        role => role.unwrap_or(Role::Agent),
    }
}
