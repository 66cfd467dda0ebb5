//! Whether the acceptance criteria reach a node whose work they will judge.

use super::Resolved;
use super::card::Port;
use super::order::walk;
use crate::pipeline::{Finding, NodeIndex, Rule};

impl Resolved<'_, '_> {
    pub fn criteria_leaks(&self) -> Vec<Finding> {
        let all = || 0..self.cards.len();
        let senders = |node| self.incoming(node).map(|edge| edge.from).filter(|&from| !self.is_judge(from));
        let receivers = |node| self.outgoing(node).map(|edge| edge.to).filter(|&to| !self.is_judge(to));
        let (mut is_judged, mut is_told) = (vec![false; all().len()], vec![false; all().len()]);
        walk(all().filter(|&node| self.is_judge(node)).flat_map(senders), senders, &mut is_judged);
        walk(all().filter(|&node| self.sets_criteria(node)).flat_map(receivers), receivers, &mut is_told);
        let leak = |node| {
            let (how, fix) = if is_judged[node] && is_told[node] {
                ("is told the criteria", "lead them only to the `validation` node")
            } else if self.sets_criteria(node) && self.hands_in_work(node) {
                ("writes the criteria", "have another node write them")
            } else {
                return None;
            };
            let message = format!("{} {how} that its own work is judged by", self.name(node));
            Some(Rule::CRITERIA_LEAK.at(self.flat.nodes[node].span, message).fix(fix))
        };
        all().filter_map(leak).collect()
    }

    fn is_judge(&self, node: NodeIndex) -> bool {
        self.cards[node].is_some_and(|card| self.terms.is_a(&card.r#type.text, "validation"))
    }

    fn is_criteria(&self, port: &Port) -> bool {
        self.terms.is_a(&port.r#type, "acceptance-criteria")
    }

    fn outputs(&self, node: NodeIndex) -> impl Iterator<Item = &Port> {
        self.cards[node].into_iter().flat_map(|card| &card.outputs)
    }

    fn sets_criteria(&self, node: NodeIndex) -> bool {
        self.outputs(node).any(|port| self.is_criteria(port))
    }

    /// Whether a judge next to it reads one of its outputs that is not the criteria.
    fn hands_in_work(&self, node: NodeIndex) -> bool {
        let judges =
            self.outgoing(node).filter(|edge| self.is_judge(edge.to)).filter_map(|edge| self.cards[edge.to]);
        let mut read = judges.flat_map(|judge| &judge.inputs).filter(|input| !self.is_criteria(input));
        read.any(|input| {
            self.outputs(node)
                .any(|work| !self.is_criteria(work) && self.terms.fits(&work.r#type, &input.r#type))
        })
    }
}
