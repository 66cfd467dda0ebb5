//! How much of a run's past an agent is given, and in which conversation.

use std::sync::Arc;

use super::{Agent, Edge};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fidelity {
    /// The conversation of its thread.
    Full,
    Truncate,
    #[default]
    Compact,
    SummaryLow,
    SummaryMedium,
    SummaryHigh,
}

impl Fidelity {
    pub(super) const WORDS: &[&str] =
        &["full", "truncate", "compact", "summary", "summary:low", "summary:medium", "summary:high"];

    pub(super) fn named(word: &str) -> Self {
        match word {
            "full" => Self::Full,
            "truncate" => Self::Truncate,
            "summary:low" => Self::SummaryLow,
            "summary" | "summary:medium" => Self::SummaryMedium,
            "summary:high" => Self::SummaryHigh,
            _ => Self::Compact,
        }
    }
}

/// What a node and its graph say of history.
#[derive(Debug)]
pub struct History {
    pub fidelity: Fidelity,
    pub own_thread: Option<Arc<str>>,
    /// The graph's `thread_id`, or else the class of the subgraph around the node.
    pub inherited_thread: Option<Arc<str>>,
}

impl Agent {
    pub fn fidelity(&self, arrival: Option<&Edge>) -> Fidelity {
        arrival.and_then(|edge| edge.fidelity).unwrap_or(self.history.fidelity)
    }

    /// The name of the thread that it carries on. Only full fidelity has one.
    pub fn thread<'a>(&'a self, arrival: Option<&'a Edge>, previous_node: &'a str) -> Option<&'a str> {
        let History { own_thread, inherited_thread, .. } = &self.history;
        let named = own_thread.as_deref().or(arrival.and_then(|edge| edge.thread.as_deref()));
        let name = named.or(inherited_thread.as_deref()).unwrap_or(previous_node);
        (self.fidelity(arrival) == Fidelity::Full).then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use crate::pipeline::{Sources, load};

    /// The fidelity and the thread of `b`, reached from `a`.
    fn resolved(graph: &str, node: &str, edge: &str) -> String {
        let source = format!(
            "digraph {{ {graph} a; subgraph {{ label=\"Loop A\" b [prompt=x {node}] }} a -> b [{edge}] }}"
        );
        let pipeline = load("p.dot", source.as_bytes(), &Sources::default()).pipeline.unwrap();
        let (agent, edge) = (pipeline.nodes[1].agent().unwrap(), pipeline.nodes[0].edges.first());
        format!("{:?} {}", agent.fidelity(edge), agent.thread(edge, "a").unwrap_or("-"))
    }

    #[test]
    fn an_edge_decides_fidelity_and_a_node_decides_the_thread() {
        let graph = "default_fidelity=full thread_id=g";
        assert_eq!(resolved("", "thread_id=n", ""), "Compact -");
        assert_eq!(resolved(graph, "fidelity=summary", ""), "SummaryMedium -");
        assert_eq!(resolved(graph, "fidelity=truncate thread_id=n", "fidelity=full thread_id=e"), "Full n");
        assert_eq!(resolved(graph, "", "thread_id=e"), "Full e");
        assert_eq!(resolved(graph, "", ""), "Full g");
        assert_eq!(resolved("", "fidelity=full", ""), "Full loop-a");
    }
}
