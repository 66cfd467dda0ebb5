//! The cards dialect: a topology that has only the wiring, and a card beside it for each step.

mod bump;
mod card;
mod digest;
mod fields;
mod flow;
mod folder;
mod leak;
mod lower;
mod order;
mod pins;
mod portability;
mod terms;
mod tree;
mod wiring;

use card::Card;
pub use flow::{Bundle, Flow, Rank, Wire};
use lower::Plan;
pub use portability::{is_identifier, is_portable_condition};
use terms::Terms;

use super::attribute::Key;
use super::files::References;
use super::flatten::{Flat, FlatEdge, FlatNode, too_many};
use super::{Finding, NodeIndex, Pipeline, Rule, discovery};
use crate::dot::{Graph, Span, SyntaxError};
use crate::text::{Pattern, pattern, quoted};

/// A run stores what came along each edge, and looks at all of that after each step.
const MOST_NODES: usize = 2000;
const MOST_EDGES: usize = 10_000;

/// An export keeps its nodes' `card`, and is told from a topology by its start node, which has none.
pub(super) fn is_topology(flat: &Flat<'_>, references: &References<'_>) -> bool {
    let has_card = |node: &FlatNode<'_>| node.attributes.has(Key::Card);
    let is_start = |node: &FlatNode<'_>| {
        node.attributes.is_word(Key::Shape, "mdiamond") || node.attributes.is_word(Key::Type, "start")
    };
    (flat.nodes.iter().any(has_card) || !flat.nodes.is_empty() && has_bundle_around(references))
        && flat.nodes.iter().all(|node| has_card(node) || !is_start(node))
}

/// The rule that a file which does not parse breaks, if it was meant as a topology.
pub(super) fn syntax_rule(source: &str, error: &SyntaxError, references: &References<'_>) -> Option<Rule> {
    static PIN: Pattern = Pattern::new(|| pattern(r#"\bcard\s*=\s*"[\w/-]+@"#));
    let is_meant = has_bundle_around(references) || PIN.is_match(source) && !source.contains("Mdiamond");
    is_meant.then_some(if error.is_undirected { Rule::NOT_DIRECTED } else { Rule::DOT_PARSE_ERROR })
}

fn has_bundle_around(references: &References<'_>) -> bool {
    discovery::is_named_as_topology(references.path())
        && folder::card_files(references).is_ok_and(|files| !files.is_empty())
}

pub(super) fn read(
    source: &str,
    graph: &Graph<'_>,
    mut flat: Flat<'_>,
    references: &mut References<'_>,
    findings: &mut Vec<Finding>,
) -> Result<Pipeline, Finding> {
    let header = graph.header;
    if let Some(node) = flat.nodes.get(MOST_NODES) {
        return Err(too_many(node.span, MOST_NODES, "nodes"));
    }
    if let Some(edge) = flat.edges.get(MOST_EDGES) {
        return Err(too_many(edge.span, MOST_EDGES, "edges"));
    }
    findings.append(&mut flat.reader.findings);
    let attributes = portability::check(source, graph, findings);
    let folder = folder::read(header, references, findings);
    let resolved = Resolved::new(&flat, header, pins::resolve(&flat, &folder, findings), &folder.terms);
    let pairs = resolved.wire(findings);
    resolved.check_dependencies(findings);
    resolved.check_shape(findings);
    findings.extend(resolved.criteria_leaks());

    let ranks = resolved.ranks(&pairs);
    let (roots, ends, cards) = (resolved.roots(&ranks), resolved.ends(&ranks), resolved.cards);
    let digests = cards.iter().flatten().map(|card| &*folder.cards[&card.pin()].1);
    let bundle = Bundle {
        title: folder.manifest.title.clone(),
        digest: digest::of_bundle(source, digests.collect()),
        places: folder::places(references.folder()),
        attributes,
    };
    let plan = Plan { header, folder: &folder, cards, pairs, ranks, roots, ends };
    Ok(Pipeline { bundle: Some(bundle), ..plan.lower(flat, references, findings) })
}

/// A topology whose nodes have been matched with their cards.
struct Resolved<'a, 'c> {
    flat: &'a Flat<'a>,
    header: Span,
    cards: Vec<Option<&'c Card>>,
    terms: &'c Terms,
    /// For each node, positions in `flat.edges`.
    edges_into: Vec<Vec<usize>>,
    edges_out_of: Vec<Vec<usize>>,
}

impl<'a, 'c> Resolved<'a, 'c> {
    fn new(flat: &'a Flat<'a>, header: Span, cards: Vec<Option<&'c Card>>, terms: &'c Terms) -> Self {
        let (mut edges_into, mut edges_out_of) =
            (vec![Vec::new(); cards.len()], vec![Vec::new(); cards.len()]);
        for (position, edge) in flat.edges.iter().enumerate() {
            edges_into[edge.to].push(position);
            edges_out_of[edge.from].push(position);
        }
        Self { flat, header, cards, terms, edges_into, edges_out_of }
    }

    fn incoming(&self, node: NodeIndex) -> impl Iterator<Item = &FlatEdge> {
        self.edges_into[node].iter().map(|&edge| &self.flat.edges[edge])
    }

    fn outgoing(&self, node: NodeIndex) -> impl DoubleEndedIterator<Item = &FlatEdge> {
        self.edges_out_of[node].iter().map(|&edge| &self.flat.edges[edge])
    }

    fn name(&self, node: NodeIndex) -> String {
        quoted(self.flat.nodes[node].id)
    }
}
