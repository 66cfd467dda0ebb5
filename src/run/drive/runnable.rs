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
    let ahead = pipeline
        .nodes
        .iter()
        .zip(paths::reachable(pipeline, from))
        .filter(|(_, distance)| distance.is_some());
    let ahead: Vec<_> = ahead.map(|(node, _)| node).collect();
    let Some(agents) = agents else { return Ok(Vec::new()) };
    let assigned = ahead.iter().filter_map(|node| Some(assign(agents, node, node.agent()?)));
    assigned.collect()
}

pub fn assign(agents: &Agents, node: &Node, agent: &Agent) -> Result<Assignment> {
    agents
        .assign(&agent.settings)
        .and_then(|assignment| {
            assignment.agent.providers().map_or(Ok(()), Providers::check).map(|()| assignment)
        })
        .map_err(|refusal| refusal.about(format!("{} cannot run", quoted(&node.id))))
}
