//! The model to diagnostics, and diagnostics to each output format.

mod diagnostic;
mod flow;
pub mod output;
#[cfg(test)]
mod reference;
mod steps;
mod structure;
#[cfg(test)]
mod tests;
mod versioned;

pub use diagnostic::{Diagnostic, diagnose, place};

use crate::error::Result;
use crate::pipeline::{Files, Finding, Limits, Loaded, Pipeline, Rule, Sources};

const CHECKS: &[fn(&Pipeline) -> Vec<Finding>] = &[
    structure::start_node,
    structure::terminal_node,
    structure::reachability,
    structure::exit_reachable,
    structure::start_no_incoming,
    structure::exit_no_outgoing,
    flow::ambiguous_fork,
    flow::goal_gate_skippable,
    flow::uncommitted_work,
    flow::loop_restart,
    steps::prompt_on_llm_nodes,
    steps::diamond_edges,
    steps::join_policy,
    steps::goal_gate_has_retry,
    steps::gate_reviewable,
    steps::default_choice,
    steps::timeout,
    versioned::thread_in_a_branch,
];

/// The rest are about a run along one path. A topology's own rules are checked as it loads.
const CHECKS_OF_TOPOLOGIES: &[fn(&Pipeline) -> Vec<Finding>] = &[steps::default_choice, steps::timeout];

/// Loads a graph and adds what every rule finds, in the order of the file.
pub fn check(path: &str, bytes: &[u8], files: &dyn Files) -> Loaded {
    let every_rule = |graph: &Pipeline| {
        let checks = if graph.bundle.is_some() { CHECKS_OF_TOPOLOGIES } else { CHECKS };
        checks.iter().flat_map(|check| check(graph)).collect()
    };
    let mut loaded = crate::pipeline::load_checked(path, bytes, files, &every_rule);
    // An edge whose condition does not parse looks like one with none.
    if loaded.findings.iter().any(|finding| finding.rule == Rule::CONDITION_SYNTAX) {
        loaded.findings.retain(|finding| finding.rule != Rule::AMBIGUOUS_FORK);
    }
    loaded.findings.sort();
    loaded.findings.dedup();
    loaded
}

/// Adds the warning for a pipeline that has triggers, in a place from which none may start itself.
pub fn warn_of_idle_triggers(loaded: &mut Loaded) {
    let Some(span) = loaded.pipeline.as_ref().and_then(|pipeline| pipeline.triggers.span) else { return };
    let finding = Rule::IDLE_TRIGGER.at(span, "this pipeline may not start itself from where it is");
    loaded
        .findings
        .push(finding.fix("move it to `.attractor/`, or list it under `include` in `.attractor/config.yml`"));
    loaded.findings.sort();
}

/// A pipeline with no errors. Only this can be run.
pub struct Valid {
    pipeline: Pipeline,
    sources: Sources,
}

impl Valid {
    pub fn new(loaded: Loaded) -> Option<Self> {
        let is_clean = !loaded.has_errors();
        Some(Self { pipeline: loaded.pipeline.filter(|_| is_clean)?, sources: loaded.sources })
    }

    /// The pipeline that a run stored. It was valid then, and a newer rule must not strand the run.
    pub fn stored(sources: Sources) -> Option<Self> {
        let mut pipeline =
            crate::pipeline::load(&sources.path, sources.graph.as_bytes(), &sources).pipeline?;
        sources.ceilings.lower_defaults(&mut pipeline);
        Some(Self { pipeline, sources })
    }

    /// Puts the pipeline under the settings' ceilings, or refuses it if it asks for more.
    pub fn under(mut self, ceilings: Limits) -> Result<Self> {
        ceilings.admit(&self.pipeline)?;
        ceilings.lower_defaults(&mut self.pipeline);
        self.sources.ceilings = ceilings;
        Ok(self)
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }
}
