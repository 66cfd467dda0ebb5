//! Flat nodes and edges to the typed model.

mod agent;
mod excuse;
mod nesting;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::attribute::{Attributes, Key, versioned};
use super::files::{Document, References};
use super::flatten::{Flat, FlatEdge, FlatNode};
use super::role::{Role, roles};
use super::stylesheet::{MODEL_SETTINGS, Stylesheet};
use super::{
    Caps, Commit, Edge, Fidelity, Finding, Gate, Kind, Limits, Meaning, Node, NodeIndex, Outcome, Pipeline,
    Probe, Repair, Rule, Triggers, WorktreeAction, did_you_mean,
};
use crate::dot::Span;
use crate::text::quoted;

/// `header` is where findings about the whole graph point.
pub fn build<'a>(
    flat: &'a Flat<'a>,
    header: Span,
    references: &'a mut References<'_>,
    findings: &'a mut Vec<Finding>,
) -> Pipeline {
    build_as(roles(flat, findings), flat, header, references, findings)
}

/// For a dialect that has its own way to tell each node's role.
pub fn build_as<'a>(
    roles: Vec<Role>,
    flat: &'a Flat<'a>,
    header: Span,
    references: &'a mut References<'_>,
    findings: &'a mut Vec<Finding>,
) -> Pipeline {
    Builder { flat, references, stylesheet: Stylesheet::default(), findings }.pipeline(roles, header)
}

struct Builder<'a, 'f> {
    flat: &'a Flat<'a>,
    references: &'a mut References<'f>,
    stylesheet: Stylesheet,
    findings: &'a mut Vec<Finding>,
}

impl Builder<'_, '_> {
    fn pipeline(&mut self, roles: Vec<Role>, span: Span) -> Pipeline {
        let (flat, graph) = (self.flat, &self.flat.attributes);
        if let Some((sheet, span)) = graph.text_and_span(Key::Stylesheet) {
            self.read_stylesheet(&sheet, span);
        }
        if let Some((path, span)) = graph.text_and_span(Key::Child) {
            self.document(path.trim(), span);
        }
        let mut nodes: Vec<_> =
            flat.nodes.iter().zip(roles).map(|(node, role)| self.node(node, role)).collect();
        for flat_edge in &flat.edges {
            let edges = &mut nodes[flat_edge.from].edges;
            // Most nodes have one edge or two, and a vector would begin with room for four.
            edges.reserve_exact(usize::from(edges.len() < 2));
            edges.push(edge(flat_edge));
        }
        self.excuse_variables(&nodes);
        self.excuse_goals_at_exits(&nodes);
        let stated_caps = Limits {
            node_visits: graph.count(Key::MaxNodeVisits),
            agent_visits: graph.count(Key::MaxAgentVisits),
            steps: graph.count(Key::MaxSteps),
            budget_usd: graph.number(Key::MaxBudget),
        };
        let variables = flat.variables.iter().filter(|(name, _)| Key::named(name) != Some(Key::Stylesheet));
        Pipeline {
            span,
            goal: graph.text(Key::Goal).unwrap_or_default(),
            variables: variables.map(|(name, set)| (name.to_string(), set.value.text.to_string())).collect(),
            indices: nodes.iter().enumerate().map(|(index, node)| (Arc::clone(&node.id), index)).collect(),
            nodes,
            children: Vec::new(),
            default_max_retries: graph.count(Key::DefaultMaxRetries).unwrap_or(0),
            retry_targets: self.retry_targets(graph),
            triggers: Triggers::read(graph, self.findings),
            caps: stated_caps.under(Limits::default(), Caps::default()),
            is_versioned: false,
            description: graph.text(Key::Description),
            entry: None,
            inputs: Vec::new(),
            stated_caps,
            bundle: None,
        }
    }

    fn read_stylesheet(&mut self, sheet: &str, span: Span) {
        let mut unknown = BTreeSet::new();
        match Stylesheet::parse(sheet, &mut unknown) {
            Ok(stylesheet) => self.stylesheet = stylesheet,
            Err(why) => self.findings.push(
                (Rule::STYLESHEET_SYNTAX.at(span, format!("the stylesheet does not parse: {why}")))
                    .fix("write rules such as `.review { llm_model: opus; reasoning_effort: high; }`"),
            ),
        }
        self.findings.extend(unknown.iter().map(|name| Finding {
            fix: did_you_mean(name, MODEL_SETTINGS.map(Key::name)),
            ..Rule::UNKNOWN_ATTRIBUTE.at(span, format!("{} means nothing in a stylesheet", quoted(name)))
        }));
    }

    fn node(&mut self, node: &FlatNode<'_>, role: Role) -> Node {
        let attributes = &node.attributes;
        Node {
            // `\N` is Graphviz's way to say "the node's id".
            label: attributes.text(Key::Label).filter(|label| &**label != "\\N"),
            timeout: attributes.duration(Key::Timeout).filter(|timeout| !timeout.is_zero()),
            is_goal_gate: attributes.is_on(Key::GoalGate),
            max_retries: attributes.count(Key::MaxRetries),
            allows_partial: attributes.is_on(Key::AllowPartial),
            continues_on_failure: attributes.is_word(Key::OnFailure, "continue"),
            retry_targets: self.retry_targets(attributes),
            max_visits: attributes.count(Key::MaxVisits),
            max_budget_usd: attributes.number(Key::MaxBudget),
            ..Node::new(node.id.into(), node.span, self.kind(node, role))
        }
    }

    fn kind(&mut self, node: &FlatNode<'_>, role: Role) -> Kind {
        let attributes = &node.attributes;
        let prompt = self.prompt(attributes);
        match role {
            Role::Start => Kind::Start,
            Role::Exit => Kind::Exit,
            Role::Diamond if prompt.is_none() => Kind::Diamond,
            Role::Diamond | Role::Agent => Kind::Agent(self.agent(node, prompt, role == Role::Diamond)),
            Role::Command => {
                self.require(node, Key::Command, Rule::TOOL_COMMAND, "\"make test\"");
                Kind::Command(attributes.text(Key::Command).unwrap_or_default())
            }
            Role::Wait => {
                self.require(node, Key::Duration, Rule::ATTRIBUTE_VALUE, "30s");
                Kind::Wait(attributes.duration(Key::Duration).unwrap_or_default())
            }
            Role::Gate => Kind::Gate(Gate {
                prompt,
                is_freeform: attributes.is_word(Key::Mode, "freeform"),
                default_choice: attributes.text(Key::DefaultChoice),
                approvers: (attributes.words(Key::Approvers).iter())
                    .map(|name| name.trim_start_matches('@').to_lowercase())
                    .collect(),
                approvals: attributes.count(Key::Approvals).unwrap_or(1),
                allows_self_approval: attributes.flag(Key::SelfApprove).unwrap_or(true),
            }),
            Role::Commit => {
                let message = attributes.text(Key::CommitMessage);
                Kind::Commit(Commit {
                    writer: (message.is_none() && prompt.is_some()).then(|| self.writer(node, prompt)),
                    message,
                    paths: attributes.words(Key::Paths),
                    publishes: attributes.is_on(Key::Publish),
                })
            }
            Role::Custom => Kind::Custom(node.custom.clone().unwrap_or_default()),
            Role::Report => Kind::Report,
            Role::Probe => {
                Kind::Probe(attributes.words(Key::Probes).iter().map(|it| Probe::named(it)).collect())
            }
            Role::Worktree if attributes.is_word(Key::Action, "remove") => {
                Kind::Worktree(WorktreeAction::Remove)
            }
            Role::Worktree => Kind::Worktree(WorktreeAction::Create),
            Role::Import => Kind::Junction,
            Role::FanOut => Kind::FanOut(self.fan_out(attributes)),
            Role::FanIn => Kind::FanIn(self.fan_in(node, prompt)),
            Role::Manager => Kind::Manager(self.manager(attributes, prompt)),
        }
    }

    fn require(&mut self, node: &FlatNode<'_>, key: Key, rule: Rule, example: &str) {
        if !node.attributes.has(key) {
            let (id, name) =
                (quoted(node.id), if self.flat.is_versioned { versioned::name(key) } else { key.name() });
            self.findings.push(
                rule.at(node.span, format!("{id} has no `{name}`")).fix(format!("add `{name}={example}`")),
            );
        }
    }

    fn prompt(&mut self, attributes: &Attributes) -> Option<Arc<str>> {
        if let Some(span) = attributes.span(Key::PromptFile) {
            return Some(self.prompt_file(attributes.text(Key::PromptFile)?.trim(), span));
        }
        let prompt = attributes.text(Key::Prompt)?;
        // "@alice asked for this" is a sentence, not a path.
        let is_path = |path: &&str| {
            !path.contains(char::is_whitespace) || path.ends_with(".md") && !path.contains('\n')
        };
        match prompt.trim().strip_prefix('@').filter(is_path) {
            Some(path) => Some(self.prompt_file(path, attributes.span(Key::Prompt)?)),
            None => Some(prompt),
        }
    }

    fn prompt_file(&mut self, path: &str, span: Span) -> Arc<str> {
        let prompt = self.document(path, span).map(|document| document.text);
        if prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
            let finding = Rule::PROMPT_ON_LLM_NODES.at(span, format!("{} is empty", quoted(path)));
            self.findings.push(finding.fix("write the prompt in it"));
        }
        prompt.unwrap_or_default()
    }

    fn document(&mut self, path: &str, span: Span) -> Option<Document> {
        let report = |problem| {
            let finding = Rule::FILE_REFERENCE.at(span, format!("{} {problem}", quoted(path)));
            self.findings.push(
                finding.fix("name a text file in this repository, by its path from the graph's folder"),
            );
        };
        self.references.document(path).map_err(report).ok()
    }

    fn retry_targets(&mut self, attributes: &Attributes) -> Vec<NodeIndex> {
        let resolve = |key| {
            let (id, span) = attributes.text_and_span(key)?;
            let target = self.flat.positions.get(id.trim()).copied();
            if target.is_none() {
                let finding = Rule::RETRY_TARGET_EXISTS.at(span, format!("there is no node {}", quoted(&id)));
                self.findings.push(finding.fix("name a node by its id, in the same letter case"));
            }
            target
        };
        [Key::RetryTarget, Key::FallbackRetryTarget].into_iter().filter_map(resolve).collect()
    }
}

fn edge(flat: &FlatEdge) -> Edge {
    let attributes = &flat.attributes;
    Edge {
        to: flat.to,
        span: flat.span,
        label: attributes.text(Key::Label),
        condition: attributes.condition(Key::Condition),
        status: attributes.text(Key::Status).map(|word| Outcome::from_word(&word)),
        weight: attributes.number(Key::Weight).unwrap_or(0.0),
        score: attributes.number(Key::Score).unwrap_or(0.0),
        restarts_loop: attributes.is_on(Key::LoopRestart),
        repair: (attributes.text(Key::RepairRound).zip(attributes.count(Key::RepairBudget)))
            .map(|(round, budget)| Repair { round: round.trim().into(), budget }),
        is_freeform: attributes.is_on(Key::Freeform),
        fidelity: attributes.text(Key::Fidelity).map(|word| Fidelity::named(&word)),
        thread: attributes.text(Key::Thread),
        wire: None,
        meaning: attributes.text(Key::Review).map(|word| match &*word {
            "approve" => Meaning::Approve,
            "redo" => Meaning::Redo,
            _ => Meaning::Stop,
        }),
    }
}
