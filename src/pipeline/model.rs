//! A pipeline and its nodes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::{
    Bundle, Caps, Child, Custom, Edge, Ending, FanIn, FanOut, Field, Flow, History, Input, Limits, Manager,
    ModelSettings, Probe, Triggers, WorktreeAction,
};
use crate::dot::Span;

/// A node's id as its author wrote it. Stored state names nodes by this.
pub type NodeId = Arc<str>;

/// A node's position in `Pipeline::nodes`.
pub type NodeIndex = usize;

#[derive(Debug)]
pub struct Pipeline {
    /// Where findings about the whole graph point.
    pub span: Span,
    pub goal: Arc<str>,
    /// The graph's attributes, which prompts may use as variables.
    pub variables: BTreeMap<String, String>,
    pub nodes: Vec<Node>,
    pub default_max_retries: u32,
    /// `retry_target`, then `fallback_retry_target`: where unmet goal gates go.
    pub retry_targets: Vec<NodeIndex>,
    /// The graphs that managers run. Their nodes are among `nodes`, as `<manager>.<id>`.
    pub children: Vec<Child>,
    pub caps: Caps,
    pub(super) stated_caps: Limits,
    pub triggers: Triggers,
    pub is_versioned: bool,
    pub(super) description: Option<Arc<str>>,
    /// What a versioned graph's `entry` names.
    pub(super) entry: Option<NodeIndex>,
    /// Those that a versioned graph and its imports declare.
    pub(super) inputs: Vec<Input>,
    /// What it was made from, if it is a topology.
    pub bundle: Option<Bundle>,
    pub(super) indices: HashMap<NodeId, NodeIndex>,
}

#[derive(Debug)]
pub struct Node {
    pub id: NodeId,
    /// How much of `id` was put before it when its graph was grafted onto another.
    pub(super) prefix_length: usize,
    /// Its graph's position in `Pipeline::children`, if it is a child's.
    pub child: Option<usize>,
    pub span: Span,
    pub label: Option<Arc<str>>,
    pub kind: Kind,
    pub edges: Vec<Edge>,
    pub timeout: Option<Duration>,
    pub is_goal_gate: bool,
    pub max_retries: Option<u32>,
    pub allows_partial: bool,
    pub continues_on_failure: bool,
    /// `retry_target`, then `fallback_retry_target`.
    pub retry_targets: Vec<NodeIndex>,
    pub max_visits: Option<u32>,
    pub max_budget_usd: Option<f64>,
    /// For an exit.
    pub ending: Ending,
    /// An agent's `outputs`, or a script's `facts`.
    pub yields: Vec<Field>,
    /// A `loop_restart` edge to it clears what has been written to the context since it last began.
    pub begins_rounds: bool,
    pub flow: Option<Box<Flow>>,
}

#[derive(Debug)]
pub enum Kind {
    Start,
    Exit,
    Agent(Agent),
    Command(Arc<str>),
    /// Passes the previous outcome through. A diamond with a prompt is an `Agent`.
    Diamond,
    Wait(Duration),
    Gate(Gate),
    Commit(Commit),
    Report,
    Custom(Custom),
    FanOut(FanOut),
    FanIn(FanIn),
    Manager(Manager),
    Worktree(WorktreeAction),
    /// Reads facts of the pull request and of the work.
    Probe(Vec<Probe>),
    /// The way into an imported graph, or out of it. It does nothing, and a run passes straight through.
    Junction,
}

#[derive(Debug)]
pub struct Agent {
    pub prompt: Option<Arc<str>>,
    pub settings: ModelSettings,
    pub auto_status: Option<bool>,
    /// Drawn as a diamond: its job is to pick an edge.
    pub is_judge: bool,
    pub history: History,
}

#[derive(Debug)]
pub struct Gate {
    pub prompt: Option<Arc<str>>,
    pub is_freeform: bool,
    pub default_choice: Option<Arc<str>>,
    /// Logins and `org/team` names. Empty means everyone with write access.
    pub approvers: Vec<String>,
    pub approvals: u32,
    pub allows_self_approval: bool,
}

#[derive(Debug)]
pub struct Commit {
    pub message: Option<Arc<str>>,
    /// Writes the message, where there is a prompt and no `message`.
    pub writer: Option<Agent>,
    /// Git pathspecs. Empty means every change.
    pub paths: Vec<String>,
    pub publishes: bool,
}

impl Pipeline {
    pub fn index_of(&self, id: &str) -> Option<NodeIndex> {
        self.indices.get(id).copied()
    }

    pub fn node(&self, id: &str) -> Option<&Node> {
        self.index_of(id).map(|index| &self.nodes[index])
    }

    pub fn target(&self, edge: &Edge) -> &Node {
        &self.nodes[edge.to]
    }

    pub fn starts(&self) -> impl Iterator<Item = NodeIndex> {
        self.all(|node| matches!(node.kind, Kind::Start) && node.child.is_none())
    }

    pub fn exits(&self) -> impl Iterator<Item = NodeIndex> {
        self.all(|node| node.is_exit() && node.child.is_none())
    }

    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    pub fn child_of(&self, node: &Node) -> Option<&Child> {
        node.child.map(|position| &self.children[position])
    }

    /// The node's own; and then, for a goal gate, those of the graph that it was written in.
    pub fn retry_targets_of<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = NodeIndex> {
        let of_graph = self.child_of(node).map_or(&self.retry_targets, |child| &child.retry_targets);
        node.retry_targets.iter().chain(of_graph.iter().filter(|_| node.is_goal_gate)).copied()
    }

    pub fn all(&self, wanted: impl Fn(&Node) -> bool) -> impl Iterator<Item = NodeIndex> {
        (0..self.nodes.len()).filter(move |&index| wanted(&self.nodes[index]))
    }
}

impl Node {
    /// The id of the start that leads to a versioned graph's entry.
    pub(super) const ENTRY: &str = "(entry)";

    /// With no edge, and no attribute set.
    pub(super) fn new(id: NodeId, span: Span, kind: Kind) -> Self {
        Self {
            id,
            prefix_length: 0,
            child: None,
            span,
            label: None,
            kind,
            edges: Vec::new(),
            timeout: None,
            is_goal_gate: false,
            max_retries: None,
            allows_partial: false,
            continues_on_failure: false,
            retry_targets: Vec::new(),
            max_visits: None,
            max_budget_usd: None,
            ending: Ending::Success,
            yields: Vec::new(),
            begins_rounds: false,
            flow: None,
        }
    }

    /// Whether it only joins the author's steps up, and so is no part of a run's path.
    pub fn is_implied(&self) -> bool {
        matches!(self.kind, Kind::Junction)
            || matches!(self.kind, Kind::Start) && self.own_id() == Self::ENTRY
    }

    /// Its id in the file that it was written in.
    pub fn own_id(&self) -> &str {
        &self.id[self.prefix_length..]
    }

    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.id)
    }

    /// Where its edges lead.
    pub fn targets(&self) -> impl Iterator<Item = NodeIndex> {
        self.edges.iter().map(|edge| edge.to)
    }

    /// The agent that this node calls, if it calls one.
    pub fn agent(&self) -> Option<&Agent> {
        match &self.kind {
            Kind::Agent(agent) => Some(agent),
            Kind::Commit(commit) => commit.writer.as_ref(),
            Kind::FanIn(fan_in) => fan_in.judge.as_ref(),
            _ => None,
        }
    }

    pub(super) fn agent_mut(&mut self) -> Option<&mut Agent> {
        match &mut self.kind {
            Kind::Agent(agent) => Some(agent),
            Kind::Commit(commit) => commit.writer.as_mut(),
            Kind::FanIn(fan_in) => fan_in.judge.as_mut(),
            _ => None,
        }
    }

    /// Whether an agent's reply is this step's result, as one that only words a commit message is not.
    pub fn is_agent_step(&self) -> bool {
        self.agent().is_some() && !matches!(self.kind, Kind::Commit(_))
    }

    pub fn runs_a_program(&self) -> bool {
        matches!(self.kind, Kind::Command(_) | Kind::Custom(_)) || self.agent().is_some()
    }

    pub fn child_start(&self) -> Option<NodeIndex> {
        match &self.kind {
            Kind::Manager(manager) => manager.child_start,
            _ => None,
        }
    }

    pub fn is_exit(&self) -> bool {
        matches!(self.kind, Kind::Exit)
    }

    pub fn is_gate(&self) -> bool {
        matches!(self.kind, Kind::Gate(_))
    }

    pub fn is_fan_out(&self) -> bool {
        matches!(self.kind, Kind::FanOut(_))
    }

    pub fn is_fan_in(&self) -> bool {
        matches!(self.kind, Kind::FanIn(_))
    }

    pub fn is_diamond(&self) -> bool {
        matches!(self.kind, Kind::Diamond)
    }

    pub fn is_judge(&self) -> bool {
        self.agent().is_some_and(|agent| agent.is_judge)
    }
}
