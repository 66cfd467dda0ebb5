//! Rules that look at one node at a time.

use crate::engine::{Choices, Selection};
use crate::pipeline::{FanOut, Finding, Join, Kind, Node, Pipeline, Rule};
use crate::text::quoted;

/// A finding for each node that `is_faulty`. The message follows the node's id.
fn each(
    pipeline: &Pipeline,
    rule: Rule,
    is_faulty: impl Fn(&Node) -> bool,
    message: &str,
    fix: &str,
) -> Vec<Finding> {
    let faulty = pipeline.nodes.iter().filter(|node| is_faulty(node));
    faulty.map(|node| rule.at(node.span, format!("{} {message}", quoted(&node.id))).fix(fix)).collect()
}

pub fn prompt_on_llm_nodes(pipeline: &Pipeline) -> Vec<Finding> {
    each(
        pipeline,
        Rule::PROMPT_ON_LLM_NODES,
        |node| {
            !pipeline.is_versioned
                && node.label.is_none()
                && node.agent().is_some_and(|agent| agent.prompt.is_none())
        },
        "is an agent step with no prompt",
        "add a `prompt`; or, if it is not meant for an agent, check its id and its `shape`",
    )
}

pub fn diamond_edges(pipeline: &Pipeline) -> Vec<Finding> {
    each(
        pipeline,
        Rule::DIAMOND_EDGES,
        |node| (node.is_diamond() || node.is_judge()) && node.edges.len() < 2,
        "is a diamond with nothing to decide",
        "give it at least two edges, or remove it",
    )
}

pub fn join_policy(pipeline: &Pipeline) -> Vec<Finding> {
    each(
        pipeline,
        Rule::JOIN_POLICY,
        |node| matches!(node.kind, Kind::FanOut(FanOut { join: Join::AtLeast(k), .. }) if k > node.edges.len()),
        "needs more successes than it has branches",
        "lower `k`",
    )
}

pub fn goal_gate_has_retry(pipeline: &Pipeline) -> Vec<Finding> {
    each(
        pipeline,
        Rule::GOAL_GATE_HAS_RETRY,
        |node| node.is_goal_gate && node.retry_targets.is_empty() && pipeline.retry_targets.is_empty(),
        "is a goal gate with no retry target, so the run fails if it is unmet at the exit",
        "set `retry_target` on it or on the graph",
    )
}

pub fn gate_reviewable(pipeline: &Pipeline) -> Vec<Finding> {
    let is_unanswerable = |node: &Node| {
        let choices = Choices::at(pipeline, node);
        !choices.accepts(&Selection::Approve)
            || choices.all.len() > 1 && !choices.accepts(&Selection::RequestChanges)
    };
    each(
        pipeline,
        Rule::GATE_REVIEWABLE,
        |node| node.is_gate() && !node.edges.is_empty() && is_unanswerable(node),
        "is a gate that a pull request review cannot answer",
        "mark exactly one edge `review=\"approve\"`, and one `review=\"redo\"` or `review=\"stop\"`",
    )
}

pub fn default_choice(pipeline: &Pipeline) -> Vec<Finding> {
    let is_unknown =
        |node, name: &str| !Choices::at(pipeline, node).accepts(&Selection::Named(name.to_owned()));
    let faulty = pipeline.nodes.iter().filter_map(|node| match &node.kind {
        Kind::Gate(gate) => {
            Some((node, gate.default_choice.as_deref().filter(|name| is_unknown(node, name))?))
        }
        _ => None,
    });
    faulty
        .map(|(node, name)| {
            (Rule::DEFAULT_CHOICE
                .at(node.span, format!("{} has no choice {}", quoted(&node.id), quoted(name))))
            .fix("set `human.default_choice` to the key, label or target of one of its edges")
        })
        .collect()
}

pub fn timeout(pipeline: &Pipeline) -> Vec<Finding> {
    // There a script has a short one by default, and an agent can have none.
    if pipeline.is_versioned {
        return Vec::new();
    }
    each(
        pipeline,
        Rule::TIMEOUT,
        |node| node.timeout.is_none() && node.runs_a_program(),
        "has no timeout, so it may run for an hour",
        "add one, such as `timeout=10m`",
    )
}
