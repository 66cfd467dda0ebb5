//! Whether this worker can run all that a run may come to.

use crate::agent::{Agents, Assignment, Providers};
use crate::engine::paths;
use crate::error::Result;
use crate::pipeline::{Agent, Node, NodeIndex, Pipeline};
use crate::text::quoted;

/// Refuses, before anything is spent, a run that could come to a node that this worker cannot run.
///
/// Otherwise it gives the agents that would take the nodes. A simulation has no `agents`, and needs none.
pub fn check_runnable(
    pipeline: &Pipeline,
    from: impl Iterator<Item = NodeIndex>,
    agents: Option<&Agents>,
) -> Result<Vec<Assignment>> {
    let Some(agents) = agents else { return Ok(Vec::new()) };
    paths::ahead(pipeline, from).filter_map(|node| Some(assign(agents, node, node.agent()?))).collect()
}

pub fn assign(agents: &Agents, node: &Node, agent: &Agent) -> Result<Assignment> {
    let checked = |assignment: Assignment| {
        assignment.agent.providers().map_or(Ok(()), Providers::check)?;
        Ok(assignment)
    };
    agents
        .assign(&agent.settings)
        .and_then(checked)
        .map_err(|refusal| refusal.about(format!("{} cannot run", quoted(&node.id))))
}
