//! The caps that a pipeline asks for, and the ceilings that a repository puts on them.

use serde::{Deserialize, Serialize};

use super::Pipeline;
use crate::error::{Error, Result};
use crate::text::quoted;

#[derive(Clone, Copy, Debug)]
pub struct Caps {
    pub node_visits: u32,
    pub agent_visits: u32,
    pub steps: u32,
    pub budget_usd: f64,
}

impl Default for Caps {
    fn default() -> Self {
        Self { node_visits: 25, agent_visits: 200, steps: 10_000, budget_usd: 25.0 }
    }
}

/// Caps as far as they are stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub node_visits: Option<u32>,
    pub agent_visits: Option<u32>,
    pub steps: Option<u32>,
    pub budget_usd: Option<f64>,
}

impl Limits {
    /// What is not stated has its default, or its ceiling if that is lower.
    pub(super) fn under(self, ceilings: Self, usual: Caps) -> Caps {
        fn cap<T: PartialOrd>(stated: Option<T>, ceiling: Option<T>, usual: T) -> T {
            stated.or(ceiling.filter(|ceiling| *ceiling < usual)).unwrap_or(usual)
        }
        Caps {
            node_visits: cap(self.node_visits, ceilings.node_visits, usual.node_visits),
            agent_visits: cap(self.agent_visits, ceilings.agent_visits, usual.agent_visits),
            steps: cap(self.steps, ceilings.steps, usual.steps),
            budget_usd: cap(self.budget_usd, ceilings.budget_usd, usual.budget_usd),
        }
    }

    pub fn lower_defaults(self, pipeline: &mut Pipeline) {
        let mut usual = Caps::default();
        if pipeline.is_versioned {
            usual.node_visits = u32::MAX;
        }
        pipeline.caps = pipeline.stated_caps.under(self, usual);
    }

    /// Refuses a pipeline that asks for more than these ceilings.
    pub fn admit(self, pipeline: &Pipeline) -> Result<()> {
        let (asked, graph) = (pipeline.stated_caps, "the pipeline");
        within(graph, "max_node_visits", asked.node_visits, self.node_visits)?;
        within(graph, "max_agent_visits", asked.agent_visits, self.agent_visits)?;
        within(graph, "max_steps", asked.steps, self.steps)?;
        within(graph, "max_budget_usd", asked.budget_usd, self.budget_usd)?;
        pipeline.nodes.iter().try_for_each(|node| {
            let name = quoted(&node.id);
            within(&name, "max_node_visits", node.max_visits, self.node_visits)?;
            within(&name, "max_budget_usd", node.max_budget_usd, self.budget_usd)
        })
    }
}

fn within<T: PartialOrd + std::fmt::Display>(
    who: &str,
    setting: &str,
    asked: Option<T>,
    ceiling: Option<T>,
) -> Result<()> {
    match asked.zip(ceiling) {
        Some((asked, ceiling)) if asked > ceiling => Err(Error::new(format!(
            "{who} asks for a cap of {asked}, and the settings have `{setting}: {ceiling}`"
        ))
        .hint("lower the cap, or raise the ceiling in .attractor/config.yml")),
        _ => Ok(()),
    }
}
