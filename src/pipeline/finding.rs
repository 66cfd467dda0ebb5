//! What loading and linting have to say about a file.

use crate::dot::Span;
use crate::text::quoted;

/// How much a finding matters. The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The pipeline cannot run.
    Error,
    /// It can run, but likely not as meant.
    Warning,
    /// Advice, which the command line shows only with `--pedantic`.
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
    JOIN_POLICY "join_policy" Warning "A fan-out's policies exist, can be met, and are set where they have an effect.";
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

    DOT_PARSE_ERROR "dot/parse-error" Error "A topology is one DOT graph.";
    NOT_DIRECTED "dot/not-directed" Error "A topology and its edges are directed.";
    MISSING_CARD "bundle/missing-card" Error "Every node names a card that is in `cards/`.";
    UNPINNED_CARD "bundle/unpinned-card" Error "Every node names one exact version of its card.";
    DIGEST_MISMATCH "bundle/digest-mismatch" Error "A node's `digest` is its card's, and no two cards with one id and version differ.";
    PORT_MISMATCH "bundle/port-mismatch" Error "Both ends of an edge have ports, among them any that `out` and `in` name.";
    TYPE_MISMATCH "bundle/type-mismatch" Error "An output of each edge's source fits an input of its target.";
    MISSING_DEPENDENCY "bundle/missing-dependency" Error "An edge comes from each of a card's `dependencies`.";
    PROHIBITION_VIOLATED "bundle/prohibition-violated" Error "No edge can carry a type that its target lists under `cannot`.";
    BAD_MANIFEST "bundle/bad-manifest" Error "The manifest parses, and its `title` and `summary` are text.";
    PORT_AMBIGUOUS "bundle/port-ambiguous" Warning "Only one pair of ports fits each edge.";
    UNDECLARED_DEPENDENCY "bundle/undeclared-dependency" Warning "A card's `dependencies` has every node that leads to it.";
    ORPHAN_CARD "bundle/orphan-card" Warning "Every card is used by a node.";
    NO_ENTRY "bundle/no-entry" Warning "Some node has no incoming edge.";
    NO_EXIT "bundle/no-exit" Warning "Some node has no outgoing edge.";
    UNREACHABLE_NODE "bundle/unreachable-node" Warning "Every node can be reached from one that has no incoming edge.";
    CRITERIA_LEAK "criteria-leak" Warning "No node sees the acceptance criteria that its work is judged by.";
    CARD_PARSE_ERROR "card/parse-error" Error "A card is one YAML or JSON document.";
    MISSING_FIELD "card/missing-field" Error "A card and its ports have their required fields.";
    BAD_TYPE "card/bad-type" Error "Each field of a card has a value of the right type.";
    BAD_ID "card/bad-id" Error "A card's id is lower-case words joined by hyphens, with at most one namespace.";
    BAD_VERSION "card/bad-version" Error "A card's version is a full semantic version.";
    DUPLICATE_PORT "card/duplicate-port" Error "No two inputs of a card share a name, nor two outputs.";
    UNKNOWN_TERM "card/unknown-term" Error "Types, tools and risk markers are built in, or are the bundle's own terms.";
    WRONG_TERM_KIND "card/wrong-term-kind" Error "Each term is of the kind that its field takes.";
    UNKNOWN_PHASE "card/unknown-phase" Error "A phase is one of the five.";
    NAMESPACED_PHASE "card/namespaced-phase" Error "No phase has a namespace.";
    VERSION_BUMP_TOO_SMALL "card/version-bump-too-small" Error "Two versions of a card are as far apart as their difference demands.";
    DUPLICATE_PHASE "card/duplicate-phase" Warning "No phase is listed twice.";
    RETIRED_FIELD "card/retired-field" Warning "A card has neither `requires_human` nor `ontology_version`.";
    SPEC_TOO_THIN "card/spec-too-thin" Warning "A `spec` has at least 40 characters.";
    PROHIBITION_MISFILED "card/prohibition-misfiled" Warning "No data type is under `will_not`, where nothing enforces it.";
    MISSING_COMMAND "card/missing-command" Warning "A `shell-tool` has `params.tool_command`.";
    UNKNOWN_FIELD "card/unknown-field" Note "Every field of a card means something.";
    BAD_TERM "ontology/bad-term" Error "The bundle's own terms parse, and each has a kind and a new id with a namespace.";
    CONFLICTING_TERMS "ontology/conflicting-copies" Error "A bundle's two `extensions.yaml` are the same.";
    PHASE_NOT_EXTENSIBLE "ontology/phase-not-extensible" Error "A bundle adds no phase.";
    LOCAL_TERM_UNROOTED "ontology/local-term-unrooted" Error "Each of the bundle's own terms has a `broader` term.";
    DANGLING_POINTER "ontology/dangling-pointer" Error "A `broader` term exists, and is of the same kind.";
    CYCLIC_BROADER "ontology/cyclic-broader" Error "No term is a kind of itself.";
    BAD_NODE_ID "attractor/bad-node-id" Warning "A topology's ids have only letters, digits and `_`.";
    QUOTED_NODE_ID "attractor/quoted-node-id" Warning "A topology's ids are not in quotes.";
    ATTR_SEPARATOR "attractor/attr-separator" Warning "A topology has commas between attributes.";
    HASH_COMMENT "attractor/hash-comment" Warning "A topology has no `#` comments.";
    STRICT_GRAPH "attractor/strict-graph" Warning "A topology is not `strict`.";
    UNSUPPORTED_VALUE "attractor/unsupported-value" Warning "A topology has no HTML labels and no joined strings.";
    PORTABLE_CONDITION "attractor/condition-syntax" Warning "A topology's conditions use only `=`, `!=` and `&&`.";
    RESERVED_ATTRIBUTE "attractor/reserved-attribute" Warning "A topology has no `type`, nor any other attribute that it would ignore.";
}

impl Rule {
    /// What an unknown attribute is in a versioned graph.
    pub(super) const FORBIDDEN_ATTRIBUTE: Self =
        Self { severity: Severity::Error, ..Self::UNKNOWN_ATTRIBUTE };

    pub fn at(self, span: Span, message: impl Into<String>) -> Finding {
        Finding { span, rule: self, message: message.into(), fix: None }
    }

    /// For an attribute whose value is not the `wanted` kind of thing.
    pub(super) fn refusing(self, span: Span, name: &str, written: &str, wanted: &str) -> Finding {
        self.at(span, format!("`{name}` cannot be {}", quoted(written))).fix(format!("use {wanted}"))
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
