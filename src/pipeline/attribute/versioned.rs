//! The versioned dialect's attributes: where each may stand, and the type of its value.

use super::table::Key;
use super::value::Type;
use crate::dot::{Scope, Span};
use crate::pipeline::role::Role;
use crate::pipeline::role::Role::{
    Agent, Command, Commit, Exit, FanIn, FanOut, Gate, Import, Manager, Probe, Wait, Worktree,
};
use crate::pipeline::turn::{CLAUDE_EFFORTS, CODEX_EFFORTS, EFFORTS, HARNESSES};
use crate::pipeline::{Fidelity, Finding, Rule, did_you_mean};
use crate::text::quoted;

/// Followed by a profile's name, it is a graph attribute.
pub const PROFILE_PREFIX: &str = "profile_";

const fn word(words: &'static [&'static str]) -> Type {
    Type::Word(words, Rule::ATTRIBUTE_VALUE)
}

const FIDELITY: Type = word(Fidelity::WORDS);
const TURNS: &[Role] = &[Agent, FanIn, Commit];

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Graph,
    Edge,
    AnyNode,
    Nodes(&'static [Role]),
    /// The graph, a stylesheet's rules, and the nodes that call an agent.
    Turn,
}

use Place::{AnyNode, Edge, Graph, Nodes, Turn};

pub(super) const ATTRIBUTES: &[(&str, Key, Place, Type)] = &[
    ("version", Key::Version, Graph, Type::Text),
    ("entry", Key::Entry, Graph, Type::Text),
    ("description", Key::Description, Graph, Type::MaybeEmpty),
    ("inputs", Key::Inputs, Graph, Type::MaybeEmpty),
    ("defaults", Key::Defaults, Graph, Type::MaybeEmpty),
    ("max_visits", Key::MaxAgentVisits, Graph, Type::Count(1)),
    ("default_fidelity", Key::DefaultFidelity, Graph, FIDELITY),
    ("permissions", Key::Permissions, Graph, word(&["auto-accept", "full"])),
    ("profile", Key::Profile, Graph, Type::Text),
    (PROFILE_PREFIX, Key::ProfileFields, Graph, Type::Text),
    ("model_stylesheet", Key::StyleRules, Graph, Type::MaybeEmpty),
    ("harness", Key::Harness, Turn, word(HARNESSES)),
    ("model", Key::Model, Turn, Type::Text),
    ("effort", Key::Effort, Turn, word(EFFORTS)),
    ("connection", Key::Connection, Turn, Type::Text),
    ("provider", Key::Provider, Turn, Type::Text),
    ("claude_model", Key::ClaudeModel, Turn, Type::Text),
    ("claude_effort", Key::ClaudeEffort, Turn, word(CLAUDE_EFFORTS)),
    ("claude_setting_sources", Key::SettingSources, Turn, Type::Words(&["user", "project", "local"])),
    ("codex_model", Key::CodexModel, Turn, Type::Text),
    ("codex_effort", Key::CodexEffort, Turn, word(CODEX_EFFORTS)),
    (
        "codex_sandbox_mode",
        Key::SandboxMode,
        Turn,
        word(&["read-only", "workspace-write", "danger-full-access"]),
    ),
    (
        "codex_approval_policy",
        Key::ApprovalPolicy,
        Turn,
        word(&["never", "on-request", "on-failure", "untrusted"]),
    ),
    ("opencode_model", Key::OpenCodeModel, Turn, Type::Text),
    ("opencode_connection", Key::OpenCodeConnection, Turn, Type::Text),
    ("opencode_provider", Key::OpenCodeProvider, Turn, Type::Text),
    ("shape", Key::Shape, AnyNode, Type::Text),
    ("label", Key::Label, AnyNode, Type::Text),
    ("class", Key::Class, AnyNode, Type::MaybeEmpty),
    ("max_visits", Key::MaxVisits, AnyNode, Type::Count(1)),
    ("prompt", Key::Prompt, Nodes(&[Agent, FanIn, Gate, Commit]), Type::Text),
    ("prompt_file", Key::PromptFile, Nodes(&[Agent, FanIn, Gate, Commit]), Type::Text),
    ("outputs", Key::Outputs, Nodes(&[Agent]), Type::Text),
    ("fidelity", Key::Fidelity, Nodes(TURNS), FIDELITY),
    ("thread", Key::Thread, Nodes(&[Agent]), Type::Text),
    ("profile", Key::Profile, Nodes(&[Agent, Commit]), Type::Text),
    ("probes", Key::Probes, Nodes(&[Probe]), Type::Words(&["pr", "threads", "diff", "worktree"])),
    ("script", Key::Command, Nodes(&[Command]), Type::Text),
    ("facts", Key::Facts, Nodes(&[Command]), Type::Text),
    ("timeout", Key::Timeout, Nodes(&[Command, Gate]), Type::Duration),
    ("duration", Key::Duration, Nodes(&[Wait]), Type::Duration),
    ("action", Key::Action, Nodes(&[Worktree]), word(&["create", "remove"])),
    ("max_parallel", Key::MaxParallel, Nodes(&[FanOut]), Type::Count(1)),
    ("outcome", Key::Ending, Nodes(&[Exit]), word(&["success", "failed", "aborted"])),
    ("import", Key::Import, Nodes(&[Import]), Type::Text),
    ("condition", Key::Condition, Edge, Type::Condition),
    ("weight", Key::Weight, Edge, Type::Number),
    ("fidelity", Key::Fidelity, Edge, FIDELITY),
    ("loop_restart", Key::LoopRestart, Edge, Type::Flag),
    ("repair_budget", Key::RepairBudget, Edge, Type::Count(0)),
    ("repair_round", Key::RepairRound, Edge, Type::Text),
    ("exit", Key::Exit, Edge, Type::Text),
    // The rest are this project's own.
    ("label", Key::Label, Graph, Type::MaybeEmpty),
    ("goal", Key::Goal, Graph, Type::Text),
    ("max_node_visits", Key::MaxNodeVisits, Graph, Type::Count(1)),
    ("max_steps", Key::MaxSteps, Graph, Type::Count(1)),
    ("max_budget_usd", Key::MaxBudget, Graph, Type::Dollars),
    ("schedule", Key::Schedule, Graph, Type::Text),
    ("timezone", Key::Timezone, Graph, Type::Text),
    ("on", Key::On, Graph, Type::Text),
    ("on.paths", Key::OnPaths, Graph, Type::Text),
    ("type", Key::Type, AnyNode, word(&["commit", "report", "wait.human", "parallel.fan_in", "fan_in"])),
    ("max_budget_usd", Key::MaxBudget, Nodes(TURNS), Type::Dollars),
    ("mode", Key::Mode, Nodes(&[Gate]), Type::Text),
    ("human.default_choice", Key::DefaultChoice, Nodes(&[Gate]), Type::Text),
    ("human.approvers", Key::Approvers, Nodes(&[Gate]), Type::Text),
    ("human.approvals", Key::Approvals, Nodes(&[Gate]), Type::Count(1)),
    ("human.self_approve", Key::SelfApprove, Nodes(&[Gate]), Type::Flag),
    ("commit_message", Key::CommitMessage, Nodes(&[Commit]), Type::Text),
    ("paths", Key::Paths, Nodes(&[Commit]), Type::Text),
    ("publish", Key::Publish, Nodes(&[Commit]), Type::Flag),
    ("merge", Key::Merge, Nodes(&[FanOut, FanIn]), word(&["all", "best"])),
    ("stack.child_dotfile", Key::Child, Nodes(&[Manager]), Type::Text),
    ("label", Key::Label, Edge, Type::MaybeEmpty),
    ("freeform", Key::Freeform, Edge, Type::Flag),
    ("review", Key::Review, Edge, word(&["approve", "redo", "stop"])),
];

impl Place {
    fn is_in(self, scope: Scope) -> bool {
        match self {
            Graph => scope == Scope::Graph,
            Edge => scope == Scope::Edge,
            AnyNode | Nodes(_) => scope == Scope::Node,
            Turn => scope != Scope::Edge,
        }
    }
}

fn called(name: &str) -> impl Iterator<Item = (Key, Place, Type)> {
    let name = name.to_lowercase();
    let is_profile = name.strip_prefix(PROFILE_PREFIX).is_some_and(|profile| !profile.is_empty());
    let is_it = move |known: &str| if known == PROFILE_PREFIX { is_profile } else { known == name };
    ATTRIBUTES
        .iter()
        .filter(move |(known, ..)| is_it(known))
        .map(|&(_, key, place, value)| (key, place, value))
}

pub fn definition(scope: Scope, name: &str) -> Option<(Key, Type)> {
    called(name).find(|(_, place, _)| place.is_in(scope)).map(|(key, _, value)| (key, value))
}

/// A setting of an agent's turn, which a stylesheet may give.
pub fn turn_setting(name: &str) -> Option<(Key, Type)> {
    called(name).find(|(_, place, _)| matches!(place, Turn)).map(|(key, _, value)| (key, value))
}

pub fn name(key: Key) -> &'static str {
    ATTRIBUTES.iter().find(|(_, known, ..)| *known == key).map_or("", |(name, ..)| name)
}

/// The kinds of node that may have this attribute, unless all may.
pub fn holders(key: Key) -> Option<&'static [Role]> {
    ATTRIBUTES.iter().filter(|(_, known, ..)| *known == key).find_map(|(_, _, place, _)| match place {
        Nodes(roles) => Some(*roles),
        Turn => Some(TURNS),
        Graph | Edge | AnyNode => None,
    })
}

pub fn unknown(scope: Scope, written: &str, span: Span) -> Finding {
    let owner = match scope {
        Scope::Graph => "a versioned graph",
        Scope::Node => "a node of a versioned graph",
        Scope::Edge => "an edge of a versioned graph",
    };
    let in_scope = || ATTRIBUTES.iter().filter(|(_, _, place, _)| place.is_in(scope));
    let elsewhere = called(written).next().map(|(_, place, _)| match place {
        Graph => "it belongs on the graph".to_owned(),
        Edge => "it belongs on an edge".to_owned(),
        AnyNode | Nodes(_) | Turn => "it belongs on a node".to_owned(),
    });
    let renamed = || {
        let (name, ..) = in_scope().find(|(_, key, ..)| Some(*key) == Key::named(written))?;
        Some(format!("in this dialect it is `{name}`"))
    };
    let fix = elsewhere.or_else(renamed).or_else(|| did_you_mean(written, in_scope().map(|(name, ..)| name)));
    Finding {
        fix,
        ..Rule::FORBIDDEN_ATTRIBUTE.at(span, format!("{} means nothing on {owner}", quoted(written)))
    }
}
