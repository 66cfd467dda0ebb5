//! Every attribute: its names, where it may stand, and the type of its value. The comments are the text of
//! `docs/attributes.md`.

use super::value::Type;
use crate::dot::{Scope, Span};
use crate::pipeline::{Fidelity, Finding, Rule, did_you_mean};
use crate::text::quoted;

const FIDELITY: Type = Type::Word(Fidelity::WORDS, Rule::FIDELITY_VALID);
const JOIN: Type = Type::Word(&["wait_all", "first_success", "k_of_n", "quorum"], Rule::JOIN_POLICY);
const ON_ERROR: Type = Type::Word(&["continue", "fail_fast", "ignore"], Rule::JOIN_POLICY);
const MERGE: Type = Type::Word(&["all", "best"], Rule::JOIN_POLICY);
const ON_FAILURE: Type = Type::Word(&["continue", "fail", "stop"], Rule::ATTRIBUTE_VALUE);
const PERMISSIONS: Type = Type::Word(&["read-only", "auto-accept", "full"], Rule::ATTRIBUTE_VALUE);
const REVIEW: Type = Type::Word(&["approve", "redo", "stop"], Rule::ATTRIBUTE_VALUE);

pub struct Definition {
    pub key: Key,
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    pub scopes: &'static [Scope],
    pub value: Type,
}

macro_rules! attributes {
    (
        $($(#[doc = $meaning:literal])+ $key:ident [$($name:literal),+] on $($scope:ident)|+ : $value:expr;)*
        @versioned $($other:ident)*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Key { $($(#[doc = $meaning])+ $key,)* $($other),* }

        pub(super) const DEFINITIONS: &[Definition] = &[
            $(Definition { key: Key::$key, names: &[$($name),+], scopes: &[$(Scope::$scope),+], value: $value }),*
        ];

        #[cfg(test)]
        pub(super) const MEANINGS: &[&str] = &[$(concat!($($meaning),+)),*];
    };
}

attributes! {
    /// A title in drawings. It is an agent's prompt or a gate's question where there is no other, and an
    /// edge's name as a choice.
    Label ["label"] on Graph | Node | Edge: Type::Text;
    /// The node's kind, unless it has a `type`.
    Shape ["shape"] on Node: Type::Text;
    /// The node's kind.
    Type ["type", "node_type", "handler"] on Node: Type::Text;
    /// An agent's task, or a gate's question. Variables expand in it. `@PATH` names a file.
    Prompt ["prompt", "llm_prompt", "question"] on Node: Type::Text;
    /// A file that holds the prompt, beside the graph or from the repository's root.
    PromptFile ["prompt_file"] on Node: Type::Text;
    /// What a command node runs with `bash -c`.
    Command ["tool_command", "script", "command"] on Node: Type::Text;
    /// How long an attempt may take. The default is an hour, and for a gate no limit.
    Timeout ["timeout", "human.timeout", "human_timeout_seconds"] on Node: Type::Duration;
    /// How long a wait lasts.
    Duration ["duration"] on Node: Type::Duration;
    /// Names for the stylesheet to select by.
    Class ["class", "classes"] on Node: Type::Text;

    /// The edge is taken only if this holds.
    Condition ["condition"] on Edge: Type::Condition;
    /// The edge is taken only after this outcome.
    Status ["status", "outcome"] on Edge: Type::Text;
    /// Of edges that match alike, the heaviest is taken. The default is 0.
    Weight ["weight"] on Edge: Type::Number;
    /// Taking the edge clears retry counters and the history that agents are told.
    LoopRestart ["loop_restart"] on Edge: Type::Flag;

    /// What the run is for, unless `--goal` or the comment says otherwise.
    Goal ["goal"] on Graph: Type::Text;
    /// The run cannot end well while this node's latest outcome is a failure.
    GoalGate ["goal_gate"] on Node: Type::Flag;
    /// How many more attempts follow `retry` or `fail`.
    MaxRetries ["max_retries"] on Node: Type::Count(0);
    /// How many more attempts follow `retry`, at a node with no `max_retries`. The default is 0.
    DefaultMaxRetries ["default_max_retries", "default_max_retry"] on Graph: Type::Count(0);
    /// Where to go from an unmet goal gate; on a node, also from a failure that no edge takes.
    RetryTarget ["retry_target"] on Graph | Node: Type::Text;
    /// The same, if there is no `retry_target`.
    FallbackRetryTarget ["fallback_retry_target"] on Graph | Node: Type::Text;
    /// When retries run out, the outcome is `partial_success` and not `fail`.
    AllowPartial ["allow_partial"] on Node: Type::Flag;
    /// Whether an agent that reports nothing has succeeded. By default it has, unless its verdict matters.
    AutoStatus ["auto_status"] on Node: Type::Flag;
    /// With `continue`, a failure may follow a plain edge.
    OnFailure ["on_failure"] on Node: ON_FAILURE;

    /// The cap on visits to this node.
    MaxVisits ["max_visits"] on Node: Type::Count(1);
    /// The cap on visits to each node that has no `max_visits`. The default is 25.
    MaxNodeVisits ["max_node_visits"] on Graph: Type::Count(1);
    /// The cap on agent calls, retries included. The default is 200.
    MaxAgentVisits ["max_agent_visits"] on Graph: Type::Count(1);
    /// The cap on steps, retries included. The default is 10,000.
    MaxSteps ["max_steps"] on Graph: Type::Count(1);
    /// The cap on what the run spends, by default $25; or on what all of a node's attempts spend.
    MaxBudget ["max_budget_usd"] on Graph | Node: Type::Dollars;

    /// Rules such as `.hard { llm_model: opus }`, which give nodes their model settings.
    Stylesheet ["model_stylesheet"] on Graph: Type::Text;
    /// The model. The default is the harness's.
    Model ["llm_model", "model"] on Graph | Node: Type::Text;
    /// `anthropic`, `openai` or `gemini`. By default it follows from the model's name.
    Provider ["llm_provider", "provider"] on Graph | Node: Type::Text;
    /// How hard the model thinks, such as `low`, `medium` or `high`.
    Effort ["reasoning_effort", "effort"] on Graph | Node: Type::Text;
    /// `claude`, `codex`, `gemini`, `opencode` or `api`. The default is the first that can run the node.
    Harness ["harness"] on Graph | Node: Type::Text;
    /// The sampling temperature, from 0 to 2.
    Temperature ["temperature"] on Node: Type::Text;
    /// The most tokens in one reply of the model, a whole number.
    MaxTokens ["max_tokens"] on Node: Type::Text;
    /// What the agent may change. The default is `auto-accept`.
    Permissions ["permissions"] on Graph | Node: PERMISSIONS;
    /// The only tools that the agent has, such as `Read, Edit, Bash(git log:*)`.
    AllowedTools ["allowed_tools"] on Node: Type::Text;
    /// How much the agent is told of earlier steps. The incoming edge's comes first.
    Fidelity ["fidelity"] on Node | Edge: FIDELITY;
    /// The same, where neither edge nor node says. The default is `compact`.
    DefaultFidelity ["default_fidelity", "context_fidelity_default"] on Graph: FIDELITY;
    /// The conversation that an agent with `fidelity=full` carries on.
    Thread ["thread_id", "default_thread", "default_thread_id", "context_thread_default"] on Graph | Node | Edge: Type::Text;
    /// A command to run before each of an agent's tool calls. If it fails, the call is skipped.
    PreToolHook ["tool_hooks.pre"] on Graph | Node: Type::Text;
    /// A command to run after each of them.
    PostToolHook ["tool_hooks.post"] on Graph | Node: Type::Text;

    /// With `freeform`, a gate takes any text as an answer.
    Mode ["mode"] on Node: Type::Text;
    /// The choice that a gate takes at its `timeout`.
    DefaultChoice ["human.default_choice", "default_choice", "human_default_choice"] on Node: Type::Text;
    /// The only logins and `org/team`s that may answer, on a forge.
    Approvers ["human.approvers"] on Node: Type::Text;
    /// How many people must approve, on a forge. The default is 1.
    Approvals ["human.approvals"] on Node: Type::Count(1);
    /// With `false`, whoever started the run may not answer, on a forge.
    SelfApprove ["human.self_approve"] on Node: Type::Flag;
    /// An answer that names no choice takes this edge.
    Freeform ["freeform"] on Edge: Type::Flag;
    /// What this choice means to a pull request review, whatever its label says.
    Review ["review"] on Edge: REVIEW;

    /// A commit step's message. Variables expand in it.
    CommitMessage ["commit_message"] on Node: Type::Text;
    /// Git pathspecs. A commit step takes only the changes that match.
    Paths ["paths"] on Node: Type::Text;
    /// A commit step publishes at once, and not only when the run succeeds.
    Publish ["publish"] on Node: Type::Flag;

    /// How many of a fan-out's branches must succeed. The default is `wait_all`.
    JoinPolicy ["join_policy"] on Node: JOIN;
    /// What a branch's failure does to the others. The default is `continue`.
    ErrorPolicy ["error_policy"] on Node: ON_ERROR;
    /// How many branches run at once. The default is 4.
    MaxParallel ["max_parallel"] on Node: Type::Count(1);
    /// How many must succeed under `k_of_n`. The default is 1.
    K ["k"] on Node: Type::Count(1);
    /// The share that must succeed under `quorum`. The default is 0.5.
    QuorumRatio ["quorum_ratio"] on Node: Type::Number;
    /// Whether a fan-in keeps the work of all successful branches, which is the default, or of the best.
    Merge ["merge"] on Node: MERGE;
    /// The rank of the branch that this edge begins, unless the branch sets `score` in its context.
    Score ["score"] on Edge: Type::Number;
    /// The file of the pipeline that a manager runs.
    Child ["stack.child_dotfile", "stack.child_workflow"] on Graph | Node: Type::Text;
    /// The folder that the child's steps run in, from the worktree's root.
    ChildWorkdir ["stack.child_workdir"] on Graph | Node: Type::Text;
    /// With `false`, the manager starts no child.
    ChildAutostart ["stack.child_autostart"] on Node: Type::Flag;
    /// How long a manager's cycle lasts. The default is 45 seconds.
    PollInterval ["manager.poll_interval"] on Node: Type::Duration;
    /// After this many cycles the manager fails. The default is 1,000.
    MaxCycles ["manager.max_cycles", "max_cycles"] on Node: Type::Count(1);
    /// When this holds, the child is stopped and the manager succeeds.
    StopCondition ["manager.stop_condition"] on Node: Type::Condition;
    /// Any of `observe`, `steer` and `wait`. The default is `observe,wait`.
    ManagerActions ["manager.actions"] on Node: Type::Text;

    /// When the pipeline starts itself, as five cron fields.
    Schedule ["schedule"] on Graph: Type::Text;
    /// The IANA name of the schedule's zone. The default is UTC.
    Timezone ["timezone"] on Graph: Type::Text;
    /// The events that start it: `pull_request`, `push`, `label:NAME` and `check_failed`.
    On ["on"] on Graph: Type::Text;
    /// Globs. A `pull_request` or `push` starts it only if it changes a file that matches.
    OnPaths ["on.paths"] on Graph: Type::Text;

    /// The first node. It puts the graph in the versioned dialect.
    Entry ["entry"] on Graph: Type::Text;

    /// The node's card, as `id@X.Y.Z`. It makes the graph a topology.
    Card ["card"] on Node: Type::Text;
    /// In a topology, the version of the card that has the node's id.
    Version ["version"] on Node: Type::Text;
    /// In a topology, the start of the card's digest.
    Digest ["digest"] on Node: Type::Text;
    /// In a topology, the port that the edge leaves by.
    Out ["out"] on Edge: Type::Text;
    /// In a topology, the port that it arrives at.
    In ["in"] on Edge: Type::Text;
    /// In an export, the id that the node has in its topology.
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
        called(name).map(|definition| definition.key)
    }

    pub fn name(self) -> &'static str {
        DEFINITIONS.get(self as usize).map_or_else(|| super::versioned::name(self), |known| known.names[0])
    }
}

fn called(name: &str) -> Option<&'static Definition> {
    DEFINITIONS.iter().find(|known| known.names.iter().any(|alias| alias.eq_ignore_ascii_case(name)))
}

pub fn definition(scope: Scope, name: &str) -> Option<(Key, Type)> {
    called(name).filter(|known| known.scopes.contains(&scope)).map(|known| (known.key, known.value))
}

pub fn is_for_drawing(name: &str) -> bool {
    DRAWING.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

pub fn unknown(scope: Scope, name: &str, span: Span) -> Finding {
    let owner = |scope: Scope| match scope {
        Scope::Graph => "the graph",
        Scope::Node => "a node",
        Scope::Edge => "an edge",
    };
    let message = format!("{} means nothing on {}", quoted(name), owner(scope));
    let finding = Rule::UNKNOWN_ATTRIBUTE.at(span, message);
    if let Some(known) = called(name) {
        return finding.fix(format!("it belongs on {}", owner(known.scopes[0])));
    }
    let in_scope = DEFINITIONS.iter().filter(|known| known.scopes.contains(&scope));
    Finding { fix: did_you_mean(name, in_scope.flat_map(|known| known.names)), ..finding }
}
