//! Every attribute: its names, where it may stand, and the type of its value.

use super::value::Type;
use crate::dot::{Scope, Span};
use crate::pipeline::{Finding, Rule, did_you_mean};
use crate::text::quoted;

const FIDELITY: Type = Type::Word(
    &["full", "truncate", "compact", "summary", "summary:low", "summary:medium", "summary:high"],
    Rule::FIDELITY_VALID,
);
const JOIN: Type = Type::Word(&["wait_all", "first_success", "k_of_n", "quorum"], Rule::JOIN_POLICY);
const ON_ERROR: Type = Type::Word(&["continue", "fail_fast", "ignore"], Rule::JOIN_POLICY);
const MERGE: Type = Type::Word(&["all", "best"], Rule::JOIN_POLICY);
const ON_FAILURE: Type = Type::Word(&["continue", "fail", "stop"], Rule::ATTRIBUTE_VALUE);
const PERMISSIONS: Type = Type::Word(&["read-only", "auto-accept", "full"], Rule::ATTRIBUTE_VALUE);
const REVIEW: Type = Type::Word(&["approve", "redo", "stop"], Rule::ATTRIBUTE_VALUE);

pub struct Definition {
    pub key: Key,
    /// Its name, then its aliases.
    names: &'static [&'static str],
    pub scopes: &'static [Scope],
    pub value: Type,
}

macro_rules! attributes {
    ($($key:ident [$($name:literal),+] on $($scope:ident)|+ : $value:expr;)* @versioned $($other:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Key { $($key,)* $($other),* }

        const DEFINITIONS: &[Definition] = &[
            $(Definition { key: Key::$key, names: &[$($name),+], scopes: &[$(Scope::$scope),+], value: $value }),*
        ];
    };
}

attributes! {
    Label ["label"] on Graph | Node | Edge: Type::Text;
    Shape ["shape"] on Node: Type::Text;
    Type ["type", "node_type", "handler"] on Node: Type::Text;
    Prompt ["prompt", "llm_prompt", "question"] on Node: Type::Text;
    PromptFile ["prompt_file"] on Node: Type::Text;
    Command ["tool_command", "script", "command"] on Node: Type::Text;
    Timeout ["timeout", "human.timeout", "human_timeout_seconds"] on Node: Type::Duration;
    Duration ["duration"] on Node: Type::Duration;
    Class ["class", "classes"] on Node: Type::Text;

    Condition ["condition"] on Edge: Type::Condition;
    Status ["status", "outcome"] on Edge: Type::Text;
    Weight ["weight"] on Edge: Type::Number;
    LoopRestart ["loop_restart"] on Edge: Type::Flag;

    Goal ["goal"] on Graph: Type::Text;
    GoalGate ["goal_gate"] on Node: Type::Flag;
    MaxRetries ["max_retries"] on Node: Type::Count(0);
    DefaultMaxRetries ["default_max_retries", "default_max_retry"] on Graph: Type::Count(0);
    RetryTarget ["retry_target"] on Graph | Node: Type::Text;
    FallbackRetryTarget ["fallback_retry_target"] on Graph | Node: Type::Text;
    AllowPartial ["allow_partial"] on Node: Type::Flag;
    AutoStatus ["auto_status"] on Node: Type::Flag;
    OnFailure ["on_failure"] on Node: ON_FAILURE;

    MaxVisits ["max_visits"] on Node: Type::Count(1);
    MaxNodeVisits ["max_node_visits"] on Graph: Type::Count(1);
    MaxAgentVisits ["max_agent_visits"] on Graph: Type::Count(1);
    MaxSteps ["max_steps"] on Graph: Type::Count(1);
    MaxBudget ["max_budget_usd"] on Graph | Node: Type::Dollars;

    Stylesheet ["model_stylesheet"] on Graph: Type::Text;
    Model ["llm_model", "model"] on Graph | Node: Type::Text;
    Provider ["llm_provider", "provider"] on Graph | Node: Type::Text;
    Effort ["reasoning_effort", "effort"] on Graph | Node: Type::Text;
    Harness ["harness"] on Graph | Node: Type::Text;
    Temperature ["temperature"] on Node: Type::Text;
    MaxTokens ["max_tokens"] on Node: Type::Text;
    Permissions ["permissions"] on Graph | Node: PERMISSIONS;
    AllowedTools ["allowed_tools"] on Node: Type::Text;
    Fidelity ["fidelity"] on Node | Edge: FIDELITY;
    DefaultFidelity ["default_fidelity", "context_fidelity_default"] on Graph: FIDELITY;
    Thread ["thread_id", "default_thread", "default_thread_id", "context_thread_default"] on Graph | Node | Edge: Type::Text;
    PreToolHook ["tool_hooks.pre"] on Graph | Node: Type::Text;
    PostToolHook ["tool_hooks.post"] on Graph | Node: Type::Text;

    Mode ["mode"] on Node: Type::Text;
    DefaultChoice ["human.default_choice", "default_choice", "human_default_choice"] on Node: Type::Text;
    Approvers ["human.approvers"] on Node: Type::Text;
    Approvals ["human.approvals"] on Node: Type::Count(1);
    SelfApprove ["human.self_approve"] on Node: Type::Flag;
    Freeform ["freeform"] on Edge: Type::Flag;
    Review ["review"] on Edge: REVIEW;

    CommitMessage ["commit_message"] on Node: Type::Text;
    Paths ["paths"] on Node: Type::Text;
    Publish ["publish"] on Node: Type::Flag;

    JoinPolicy ["join_policy"] on Node: JOIN;
    ErrorPolicy ["error_policy"] on Node: ON_ERROR;
    MaxParallel ["max_parallel"] on Node: Type::Count(1);
    K ["k"] on Node: Type::Count(1);
    QuorumRatio ["quorum_ratio"] on Node: Type::Number;
    Merge ["merge"] on Node: MERGE;
    Score ["score"] on Edge: Type::Number;
    Child ["stack.child_dotfile", "stack.child_workflow"] on Graph | Node: Type::Text;
    ChildWorkdir ["stack.child_workdir"] on Graph | Node: Type::Text;
    ChildAutostart ["stack.child_autostart"] on Node: Type::Flag;
    PollInterval ["manager.poll_interval"] on Node: Type::Duration;
    MaxCycles ["manager.max_cycles", "max_cycles"] on Node: Type::Count(1);
    StopCondition ["manager.stop_condition"] on Node: Type::Condition;
    ManagerActions ["manager.actions"] on Node: Type::Text;

    Schedule ["schedule"] on Graph: Type::Text;
    Timezone ["timezone"] on Graph: Type::Text;
    On ["on"] on Graph: Type::Text;
    OnPaths ["on.paths"] on Graph: Type::Text;

    Entry ["entry"] on Graph: Type::Text;

    Card ["card"] on Node: Type::Text;
    Version ["version"] on Node: Type::Text;
    Digest ["digest"] on Node: Type::Text;
    Out ["out"] on Edge: Type::Text;
    In ["in"] on Edge: Type::Text;
    IdBeforeExport ["dp_node"] on Node: Type::Text;

    @versioned
    Description Inputs Defaults Profile ProfileFields StyleRules Connection
    ClaudeModel ClaudeEffort SettingSources CodexModel CodexEffort SandboxMode ApprovalPolicy
    OpenCodeModel OpenCodeConnection OpenCodeProvider
    Outputs Probes Facts Action Ending Import RepairBudget RepairRound Exit
}

/// Graphviz's own attributes, which change only the picture.
const DRAWING: &str = "arrowhead arrowsize arrowtail bb bgcolor center charset class cluster clusterrank color \
    colorscheme comment compound concentrate constraint decorate dir distortion dpi fillcolor fixedsize fontcolor \
    fontname fontnames fontpath fontsize forcelabels gradientangle group headclip headlabel headport height href id \
    image imagepos imagescale labelangle labeldistance labelfloat labelfontcolor labelfontname labelfontsize \
    labeljust labelloc landscape layer layers layout len lhead lp ltail margin mclimit minlen newrank nodesep \
    nojustify ordering orientation outputorder overlap pack packmode pad page pagedir pencolor penwidth peripheries \
    pin pos rank rankdir ranksep ratio regular rotate samehead sametail sep sides size skew splines style \
    stylesheet tailclip taillabel tailport target tooltip url viewport width xlabel";

impl Key {
    pub fn named(name: &str) -> Option<Self> {
        definition(name).map(|definition| definition.key)
    }

    pub fn name(self) -> &'static str {
        DEFINITIONS.get(self as usize).map_or_else(|| super::versioned::name(self), |known| known.names[0])
    }
}

pub fn definition(name: &str) -> Option<&'static Definition> {
    DEFINITIONS.iter().find(|known| known.names.iter().any(|alias| alias.eq_ignore_ascii_case(name)))
}

pub fn is_for_drawing(name: &str) -> bool {
    DRAWING.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

pub fn unknown(scope: Scope, name: &str, span: Span, elsewhere: Option<&Definition>) -> Finding {
    let owner = |scope: Scope| match scope {
        Scope::Graph => "the graph",
        Scope::Node => "a node",
        Scope::Edge => "an edge",
    };
    let message = format!("{} means nothing on {}", quoted(name), owner(scope));
    let finding = Rule::UNKNOWN_ATTRIBUTE.at(span, message);
    if let Some(known) = elsewhere {
        return finding.fix(format!("it belongs on {}", owner(known.scopes[0])));
    }
    let in_scope = DEFINITIONS.iter().filter(|known| known.scopes.contains(&scope));
    Finding { fix: did_you_mean(name, in_scope.flat_map(|known| known.names)), ..finding }
}
