//! Findings about one attribute that the rest of the graph shows to be too harsh.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::Builder;
use crate::pipeline::attribute::Key;
use crate::pipeline::{Commit, Kind, Node, Rule, variables};

impl Builder<'_, '_> {
    /// Some runners take a sentence in an exit's `goal_gate`. Here it could drive nothing, so it is no error.
    pub(super) fn excuse_goals_at_exits(&mut self, nodes: &[Node]) {
        let goals = |at_exit: bool| {
            let written = self.flat.nodes.iter().zip(nodes).filter(|(_, node)| node.is_exit() == at_exit);
            BTreeSet::from_iter(written.filter_map(|(node, _)| node.attributes.span(Key::GoalGate)))
        };
        let only_at_exits = &goals(true) - &goals(false);
        for finding in self.findings.iter_mut().filter(|found| found.rule == Rule::ATTRIBUTE_VALUE) {
            if only_at_exits.contains(&finding.span) && !self.flat.is_versioned {
                *finding = (Rule::UNKNOWN_ATTRIBUTE.at(finding.span, "`goal_gate` means nothing on an exit"))
                    .fix("put `goal_gate=true` on the step that must succeed");
            }
        }
    }

    /// A graph attribute that a prompt uses as a variable is not unknown.
    pub(super) fn excuse_variables(&mut self, nodes: &[Node]) {
        if !self.findings.iter().any(|finding| finding.rule == Rule::UNKNOWN_ATTRIBUTE) {
            return;
        }
        let goal = self.flat.attributes.text(Key::Goal);
        let templates = nodes.iter().filter_map(|node| match &node.kind {
            Kind::Gate(gate) => gate.prompt.as_ref(),
            Kind::Commit(Commit { message: Some(message), .. }) => Some(message),
            _ => node.agent()?.prompt.as_ref(),
        });
        let (mut read, mut used) = (HashSet::new(), HashSet::new());
        for template in templates.chain(&goal).filter(|template| read.insert(Arc::as_ptr(template))) {
            variables::expand(template, |name| {
                used.extend(self.flat.variables.get(name).map(|assignment| assignment.key.span.start));
                None
            });
        }
        self.findings
            .retain(|finding| finding.rule != Rule::UNKNOWN_ATTRIBUTE || !used.contains(&finding.span.start));
    }
}
