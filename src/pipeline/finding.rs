//! What loading and linting have to say about a file.

use crate::dot::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A rule's name is part of the interface: it appears in every output format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
}

macro_rules! rules {
    ($($constant:ident $name:literal $severity:ident $summary:literal;)*) => {
        impl Rule {
            $(pub const $constant: Self = Self { name: $name, severity: Severity::$severity, summary: $summary };)*
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

rules! {
    SYNTAX "syntax" Error "The file is one directed DOT graph, in UTF-8 and within the limits.";
    DIALECT "dialect" Error "The file is in a dialect that this version reads.";
    START_NODE "start_node" Error "There is exactly one start node.";
    TERMINAL_NODE "terminal_node" Error "There is at least one exit node.";
    REACHABILITY "reachability" Error "Every node can be reached from the start. Retry targets count.";
    EXIT_REACHABLE "exit_reachable" Error "An exit can be reached from every node.";
    START_NO_INCOMING "start_no_incoming" Error "No edge leads to the start.";
    EXIT_NO_OUTGOING "exit_no_outgoing" Error "No edge leaves an exit.";
    CONDITION_SYNTAX "condition_syntax" Error "Every condition parses.";
    STYLESHEET_SYNTAX "stylesheet_syntax" Error "The stylesheet parses and sets only model settings.";
    TOOL_COMMAND "tool_command" Error "Every command node has a command.";
    FILE_REFERENCE "file_reference" Error "Every file that the graph names exists inside the repository.";
    ATTRIBUTE_VALUE "attribute_value" Error "Attributes that drive the run have values of the right type.";
    DUPLICATE_NODE "duplicate_node" Error "A versioned graph declares each node once.";
    SETTINGS "settings" Error "The settings have known keys and good values, and leave few enough graphs to read.";
    TYPE_KNOWN "type_known" Warning "A node's `type` is one that exists.";
    FIDELITY_VALID "fidelity_valid" Warning "A `fidelity` is one of the six modes.";
    JOIN_POLICY "join_policy" Warning "`join_policy`, `error_policy` and `merge` have values that exist.";
    RETRY_TARGET_EXISTS "retry_target_exists" Warning "Retry targets name nodes.";
    GOAL_GATE_HAS_RETRY "goal_gate_has_retry" Warning "A goal gate has somewhere to go when it is unmet.";
    GOAL_GATE_SKIPPABLE "goal_gate_skippable" Warning "No path reaches an exit around a goal gate.";
    PROMPT_ON_LLM_NODES "prompt_on_llm_nodes" Warning "An agent node has a prompt or a label.";
    DIAMOND_EDGES "diamond_edges" Warning "A diamond has at least two edges to choose from.";
    AMBIGUOUS_FORK "ambiguous_fork" Warning "No fork is decided by the spelling of node ids.";
    GATE_REVIEWABLE "gate_reviewable" Warning "A pull request review can answer each gate.";
    DEFAULT_CHOICE "default_choice" Warning "A gate's default choice is one of its choices.";
    UNCOMMITTED_WORK "uncommitted_work" Warning "A commit or report step follows the agents' work.";
    IDLE_TRIGGER "idle_trigger" Warning "`schedule`, `timezone`, `on` and `on.paths` have an effect where they are set.";
    WORKFLOW_DRIFT "workflow_drift" Warning "The workflows that `init` wrote have the pipelines' schedules and events.";
    UNKNOWN_ATTRIBUTE "unknown_attribute" Warning "Every attribute means something here or to Graphviz.";
    UNUSED_SETTING "unused_setting" Warning "A versioned graph uses each of its profiles and stylesheet rules.";
    IMPORT_ENDING "import_ending" Warning "An import that has edges leaves by one of them whenever it succeeds.";
    PORTABLE_SYNTAX "portable_syntax" Warning "The file uses only syntax that other runners accept.";
    TIMEOUT "timeout" Note "Agents and commands say how long they may take.";
    LOOP_RESTART "loop_restart" Note "An edge that closes a loop says `loop_restart=true`.";
}

impl Rule {
    /// What an unknown attribute is in a versioned graph.
    pub(super) const FORBIDDEN_ATTRIBUTE: Self =
        Self { severity: Severity::Error, ..Self::UNKNOWN_ATTRIBUTE };

    pub fn at(self, span: Span, message: impl Into<String>) -> Finding {
        Finding { span, rule: self, message: message.into(), fix: None }
    }
}

/// Findings sort by their place in the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub span: Span,
    pub rule: Rule,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}
