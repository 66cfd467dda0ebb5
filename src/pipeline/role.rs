//! Decides what kind of node each one is, from its `type`, its shape or its id.

use super::attribute::Key;
use super::flatten::{Flat, FlatNode};
use super::{Finding, Rule, did_you_mean};
use crate::text::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Start,
    Exit,
    Agent,
    Command,
    Diamond,
    Wait,
    Gate,
    Commit,
    Report,
    Custom,
    FanOut,
    FanIn,
    Manager,
    /// Only the versioned dialect has these three.
    Probe,
    Worktree,
    Import,
}

/// Each role with its `type` names and its shapes.
const ROLES: [(Role, &[&str], &[&str]); 12] = [
    (Role::Start, &["start"], &["mdiamond"]),
    (Role::Exit, &["exit"], &["msquare"]),
    (Role::Agent, &["codergen"], &["box", "tab"]),
    (Role::Command, &["tool"], &["parallelogram"]),
    (Role::Diamond, &["conditional"], &["diamond"]),
    (Role::Wait, &["wait"], &["insulator"]),
    (Role::Gate, &["wait.human"], &["hexagon"]),
    (Role::Commit, &["commit"], &[]),
    (Role::Report, &["report"], &[]),
    (Role::FanOut, &["parallel"], &["component"]),
    (Role::FanIn, &["parallel.fan_in", "fan_in"], &["tripleoctagon"]),
    (Role::Manager, &["stack.manager_loop", "manager"], &["house"]),
];

pub fn is_built_in_type(name: &str) -> bool {
    of_type(name).is_some()
}

pub fn roles(flat: &Flat<'_>, findings: &mut Vec<Finding>) -> Vec<Role> {
    let mut roles: Vec<_> = flat.nodes.iter().map(|node| declared_role(node, findings)).collect();
    let (has_start, has_exit) = (roles.contains(&Role::Start), roles.contains(&Role::Exit));
    for (position, (node, role)) in flat.nodes.iter().zip(&mut roles).enumerate() {
        let is_called = |name: &str| node.id.eq_ignore_ascii_case(name);
        let is_bare_end = || {
            [Key::Prompt, Key::PromptFile, Key::Command].iter().all(|key| !node.attributes.has(*key))
                && flat.edges.iter().all(|edge| edge.from != position)
        };
        if !has_start && is_called("start") {
            *role = Role::Start;
        } else if (is_called("exit") || is_called("end")) && (!has_exit || is_bare_end()) {
            *role = Role::Exit;
        } else if *role == Role::Agent && only_commits(node) {
            *role = Role::Commit;
        }
    }
    roles
}

pub fn of_type(name: &str) -> Option<Role> {
    ROLES.iter().find(|(_, types, _)| is_among(name, types)).map(|(role, ..)| *role)
}

pub fn of_shape(name: &str) -> Option<Role> {
    ROLES.iter().find(|(.., shapes)| is_among(name, shapes)).map(|(role, ..)| *role)
}

fn is_among(name: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(name.trim()))
}

fn declared_role(node: &FlatNode<'_>, findings: &mut Vec<Finding>) -> Role {
    if node.custom.is_some() {
        return Role::Custom;
    }
    if let Some((name, span)) = node.attributes.text_and_span(Key::Type) {
        if let Some(role) = of_type(&name) {
            return role;
        }
        let known = ROLES.map(|(_, types, _)| types[0]);
        let fix =
            did_you_mean(&name, known).unwrap_or_else(|| format!("use one of `{}`", known.join("`, `")));
        let message = format!("there is no node type {}, so the shape decides", quoted(&name));
        findings.push(Rule::TYPE_KNOWN.at(span, message).fix(fix));
    }
    node.attributes.text(Key::Shape).and_then(|shape| of_shape(&shape)).unwrap_or(Role::Agent)
}

/// An agent that is named for committing and may use only git stands for the commit step.
fn only_commits(node: &FlatNode<'_>) -> bool {
    let Some(tools) = node.attributes.text(Key::AllowedTools) else { return false };
    let is_git = |tool: &str| {
        let tool = tool.to_lowercase();
        let program = tool.strip_prefix("bash(").unwrap_or(&tool);
        program.split([':', ' ', ')', '*']).next() == Some("git")
    };
    let says_commit = |name: &str| words(name).any(|word| word.eq_ignore_ascii_case("commit"));
    tools
        .split_inclusive([',', ')'])
        .map(|tool| tool.trim_matches([',', ' ']))
        .filter(|tool| !tool.is_empty())
        .all(is_git)
        && (says_commit(node.id) || node.attributes.text(Key::Label).is_some_and(|label| says_commit(&label)))
}

/// The words of `a phrase`, `snake_case` or `CamelCase`.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(same_word).filter_map(|word| std::str::from_utf8(word).ok())
}
