//! Nodes of the types that a program has registered handlers for.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::Rule;
use super::attribute::Key;
use super::flatten::Flat;
use super::written::{Attributes, Graph};
use crate::dot;

/// A step that a program's own handler does.
#[derive(Clone, Debug, Default)]
pub struct Custom {
    /// The node's `type`.
    pub handler: Arc<str>,
    pub attributes: Attributes,
}

/// Marks each node that one of `handlers` takes. Its attributes are that handler's, so none is unknown.
pub(super) fn hand_over(flat: &mut Flat<'_>, tree: &dot::Graph<'_>, handlers: &BTreeSet<String>) {
    let Some(graph) = (!handlers.is_empty()).then(|| Graph::of(tree)).flatten() else { return };
    let (mut types, mut known) = (HashSet::new(), HashSet::new());
    for (node, written) in flat.nodes.iter_mut().zip(graph.nodes) {
        let attributes = written.attributes;
        if let Some(name) = attributes.get(Key::Type.name()).and_then(|name| handlers.get(name.trim())) {
            types.extend(node.attributes.span(Key::Type).map(|span| span.start));
            known.extend(attributes.spans().map(|span| span.start));
            node.custom = Some(Custom { handler: name.as_str().into(), attributes });
        }
    }
    flat.reader.findings.retain(|finding| {
        let is_unknown = [Rule::UNKNOWN_ATTRIBUTE, Rule::FORBIDDEN_ATTRIBUTE].contains(&finding.rule);
        !(if is_unknown { &known } else { &types }).contains(&finding.span.start)
    });
}
