//! The ports that each edge joins, and whether the cards allow it.

use std::collections::HashSet;

use super::Resolved;
use super::card::{Card, Port};
use super::fields::Word;
use crate::pipeline::attribute::Key;
use crate::pipeline::flatten::FlatEdge;
use crate::pipeline::{Finding, Rule};
use crate::text::{one_line, quoted};

/// An output, and the input that it feeds.
pub type Pair<'c> = (&'c Port, &'c Port);

impl<'c> Resolved<'_, 'c> {
    /// Each edge's ports. Where it has none, that has been reported.
    pub fn wire(&self, findings: &mut Vec<Finding>) -> Vec<Option<Pair<'c>>> {
        let wire = |edge: &FlatEdge| {
            let (from, to) = (self.cards[edge.from]?, self.cards[edge.to]?);
            let sides = [(Key::Out, edge.from, &from.outputs), (Key::In, edge.to, &to.inputs)];
            let [outputs, inputs] = sides.map(|(key, node, ports)| {
                self.side(edge, key, node, ports).map_err(|fault| findings.push(fault))
            });
            let outputs = outputs.ok()?;
            findings.extend(self.prohibition(edge, &outputs, to));
            self.pair(edge, &outputs, &inputs.ok()?, findings)
        };
        self.flat.edges.iter().map(wire).collect()
    }

    /// The ports that one end of an edge may use.
    fn side(
        &self,
        edge: &FlatEdge,
        key: Key,
        node: usize,
        ports: &'c [Port],
    ) -> Result<Vec<&'c Port>, Finding> {
        let pinned = edge.attributes.text(key);
        let is_meant = |port: &&Port| pinned.as_ref().is_none_or(|name| name.trim() == port.name);
        let meant: Vec<_> = ports.iter().filter(is_meant).collect();
        if !meant.is_empty() {
            return Ok(meant);
        }
        let side = if key == Key::Out { "output" } else { "input" };
        let wanted = pinned.map_or_else(|| format!("{side}s"), |name| format!("{side} {}", quoted(&name)));
        let fix = match ports {
            [] => format!("add one to its card's `{side}s`, or remove the edge"),
            _ => format!("it has {}", listed(ports)),
        };
        let span = edge.attributes.span(key).unwrap_or(edge.span);
        Err(Rule::PORT_MISMATCH.at(span, format!("{} has no {wanted}", self.name(node))).fix(fix))
    }

    fn pair(
        &self,
        edge: &FlatEdge,
        outputs: &[&'c Port],
        inputs: &[&'c Port],
        findings: &mut Vec<Finding>,
    ) -> Option<Pair<'c>> {
        let all = outputs.iter().flat_map(|output| inputs.iter().map(move |input| (*output, *input)));
        let mut fitting = all.filter(|(output, input)| self.terms.fits(&output.r#type, &input.r#type));
        let (from, to) = (self.name(edge.from), self.name(edge.to));
        let Some((output, input)) = fitting.next() else {
            let (given, taken) = (listed(outputs.iter().copied()), listed(inputs.iter().copied()));
            let finding =
                Rule::TYPE_MISMATCH.at(edge.span, format!("{from} gives {given}, and {to} takes {taken}"));
            findings.push(finding.fix("an output fits an input of its own type, or of a broader one"));
            return None;
        };
        if fitting.next().is_some() {
            let [output, input] = [output, input].map(|port| one_line(&port.name, 60));
            findings.push(
                (Rule::PORT_AMBIGUOUS
                    .at(edge.span, format!("several pairs of ports could join {from} to {to}")))
                .fix(format!("name the pair; the first is `out=\"{output}\", in=\"{input}\"`")),
            );
        }
        Some((output, input))
    }

    fn prohibition(&self, edge: &FlatEdge, carried: &[&Port], target: &Card) -> Option<Finding> {
        let is_refused =
            |port: &&&Port| target.cannot.iter().any(|it| self.terms.is_a(&port.r#type, &it.text));
        let refused = listed([*carried.iter().find(is_refused)?]);
        let message = format!("this edge can carry {refused}, which {} cannot receive", self.name(edge.to));
        Some(
            Rule::PROHIBITION_VIOLATED
                .at(edge.span, message)
                .fix("remove it, or name another output with `out`"),
        )
    }

    /// A card's `dependencies` must be just the nodes that lead to it, by node id or by card id.
    pub fn check_dependencies(&self, findings: &mut Vec<Finding>) {
        for (node, card) in self.cards.iter().enumerate().filter_map(|(node, card)| Some((node, (*card)?))) {
            let declared: HashSet<_> = card.dependencies.iter().map(|word| word.text.as_str()).collect();
            let (mut supplied, mut is_all_known) = (HashSet::new(), true);
            for edge in self.incoming(node) {
                let Some(supplier) = self.cards[edge.from] else {
                    is_all_known = false;
                    continue;
                };
                let names = [self.flat.nodes[edge.from].id, &supplier.id.text];
                if !names.iter().any(|name| declared.contains(name)) {
                    let message =
                        format!("{} does not list {} as a dependency", self.name(node), self.name(edge.from));
                    let fix = format!("add {} to its card's `dependencies`", quoted(names[1]));
                    findings.push(Rule::UNDECLARED_DEPENDENCY.at(edge.span, message).fix(fix));
                }
                supplied.extend(names);
            }
            let unmet = card.dependencies.iter().find(|word| is_all_known && !supplied.contains(&*word.text));
            findings.extend(unmet.map(|Word { text, span }| {
                (Rule::MISSING_DEPENDENCY
                    .at(*span, format!("no edge leads from {} to {}", quoted(text), self.name(node))))
                .fix("add the edge, or remove the dependency")
            }));
        }
    }
}

fn listed<'a>(ports: impl IntoIterator<Item = &'a Port>) -> String {
    let shown = ports.into_iter().map(|port| format!("{} ({})", quoted(&port.name), port.r#type));
    one_line(&Vec::from_iter(shown).join(", "), 200)
}
