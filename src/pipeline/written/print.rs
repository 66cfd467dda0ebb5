//! A written graph as DOT again, and the way back from that text to the author's.

use std::fmt;

use super::{Attribute, Attributes, Graph};
use crate::dot::Span;

pub struct Printed {
    pub text: String,
    /// Where each part begins in `text`, and where it came from.
    origins: Vec<(usize, Span)>,
}

impl Graph {
    pub(crate) fn print(&self) -> Printed {
        let mut printed = Printed { text: String::new(), origins: Vec::new() };
        printed.part("digraph {\n", self.span);
        printed.statement("graph", &self.attributes, self.span);
        for node in &self.nodes {
            printed.statement(&string(&node.id), &node.attributes, node.span.unwrap_or(self.span));
        }
        for edge in &self.edges {
            let ends = format!("{} -> {}", string(&edge.from), string(&edge.to));
            printed.statement(&ends, &edge.attributes, edge.span.unwrap_or(self.span));
        }
        printed.part("}\n", self.span);
        printed
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print().text)
    }
}

impl Printed {
    /// Where the author wrote what `span` points at. What was added points at its node, edge or graph.
    pub fn origin(&self, span: Span) -> Span {
        let parts = self.origins.partition_point(|(start, _)| *start <= span.start);
        self.origins[parts - 1].1
    }

    fn statement(&mut self, subject: &str, attributes: &Attributes, origin: Span) {
        self.part(&format!("  {subject} ["), origin);
        for (position, Attribute { name, value, span }) in attributes.0.iter().enumerate() {
            let comma = if position == 0 { "" } else { ", " };
            self.part(&format!("{comma}{}={}", string(name), string(value)), span.unwrap_or(origin));
        }
        self.text += "]\n";
    }

    fn part(&mut self, text: &str, origin: Span) {
        self.origins.push((self.text.len(), origin));
        self.text += text;
    }
}

fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_is_read_back_as_it_was_set([id, name, value] in prop::array::uniform3("[\\\\\"nt\n\r\t{}#/*é ]{0,8}")) {
            let mut graph = Graph::default();
            graph.declare(&id).set(&name, &value);
            let read = Graph::read(&crate::text::decode(graph.to_string().as_bytes()).unwrap()).unwrap();
            prop_assert_eq!(read.node(&id).unwrap().attributes.get(&name), Some(&*value));
        }
    }
}
