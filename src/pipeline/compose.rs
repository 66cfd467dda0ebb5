//! One pipeline from several files: a graph that another names is loaded, then grafted onto it.

use std::sync::Arc;

use super::files::{Document, References};
use super::flatten::{MAX_NODES, too_many};
use super::load::{Check, read_graph};
use super::versioned::Importer;
use super::{Child, Finding, Kind, Manager, NodeIndex, Pipeline, Rule};
use crate::dot::{MAX_EDGES, Span};
use crate::text::quoted;

/// The graph in `document`, which is named at `span`. Its findings and its nodes point into that file.
pub(super) fn imported_graph(
    document: &Document,
    span: Span,
    importer: Importer<'_>,
    references: &mut References<'_>,
    findings: &mut Vec<Finding>,
) -> Option<Pipeline> {
    within(document, span, references, findings, |references, findings| {
        read_graph(&document.text, Some(importer), references, findings)
            .map_err(|fault| findings.push(fault.finding))
            .ok()
    })
}

fn within(
    document: &Document,
    span: Span,
    references: &mut References<'_>,
    findings: &mut Vec<Finding>,
    load: impl FnOnce(&mut References<'_>, &mut Vec<Finding>) -> Option<Pipeline>,
) -> Option<Pipeline> {
    let mut found = Vec::new();
    let loaded = references.within(document, |references| load(references, &mut found));
    let mut pipeline = loaded
        .map_err(|(problem, fix)| {
            findings.push(
                Rule::FILE_REFERENCE.at(span, format!("{} {problem}", quoted(&document.path))).fix(fix),
            );
        })
        .ok()?;
    for span in found.iter_mut().map(|finding| &mut finding.span).chain(pipeline.iter_mut().flat_map(spans)) {
        span.default_to(document.file);
    }
    findings.extend(found);
    pipeline
}

fn spans(pipeline: &mut Pipeline) -> impl Iterator<Item = &mut Span> {
    let of_nodes = pipeline.nodes.iter_mut().flat_map(|node| {
        let named = match &mut node.kind {
            Kind::Manager(manager) => manager.file.as_mut().map(|(_, span)| span),
            _ => None,
        };
        node.edges.iter_mut().map(|edge| &mut edge.span).chain([&mut node.span]).chain(named)
    });
    of_nodes.chain([&mut pipeline.span])
}

impl Pipeline {
    /// Appends the other's nodes as `<prefix>.<id>`, and returns what was added to their indices.
    ///
    /// No edge leads to them yet. `span` is where the other is named.
    pub(super) fn graft(&mut self, other: Self, prefix: &str, span: Span) -> Result<NodeIndex, Finding> {
        let (offset, earlier_children) = (self.nodes.len(), self.children.len());
        let renamed: Vec<Arc<str>> =
            other.nodes.iter().map(|node| format!("{prefix}.{}", node.id).into()).collect();
        if let Some(taken) = renamed.iter().find(|id| self.indices.contains_key(*id)) {
            let message = format!("this brings in a node {}, and there is one already", quoted(taken));
            return Err(Rule::FILE_REFERENCE.at(span, message).fix("rename one of them"));
        }
        if offset + other.nodes.len() > MAX_NODES {
            return Err(too_many(span, MAX_NODES, "nodes"));
        }
        if self.nodes.iter().chain(&other.nodes).map(|node| node.edges.len()).sum::<usize>() > MAX_EDGES {
            return Err(too_many(span, MAX_EDGES, "edges"));
        }
        for (mut node, id) in other.nodes.into_iter().zip(renamed) {
            (node.id, node.prefix_length) = (id, node.prefix_length + prefix.len() + 1);
            node.child = node.child.map(|child| child + earlier_children);
            let edges = node.edges.iter_mut().map(|edge| &mut edge.to);
            edges.chain(&mut node.retry_targets).for_each(|index| *index += offset);
            if let Kind::Manager(manager) = &mut node.kind {
                manager.child_start = manager.child_start.map(|start| start + offset);
            }
            self.indices.insert(Arc::clone(&node.id), self.nodes.len());
            self.nodes.push(node);
        }
        for mut child in other.children {
            child.retry_targets.iter_mut().for_each(|index| *index += offset);
            self.children.push(child);
        }
        Ok(offset)
    }

    /// Checks this graph by itself, and then takes in its managers' children, each checked likewise.
    pub(super) fn complete(
        &mut self,
        check: Check<'_>,
        references: &mut References<'_>,
        findings: &mut Vec<Finding>,
    ) {
        findings.extend(check(self));
        for index in 0..self.nodes.len() {
            let Kind::Manager(manager) = &self.nodes[index].kind else { continue };
            let Some((document, span)) = manager.file.clone() else { continue };
            let child = within(&document, span, references, findings, |references, findings| {
                let read = read_graph(&document.text, None, references, findings);
                let mut child = read.map_err(|fault| findings.push(fault.finding)).ok()?;
                child.complete(check, references, findings);
                // Its work is left in its parent's worktree, for the parent to commit.
                findings.retain(|finding| finding.rule != Rule::UNCOMMITTED_WORK);
                Some(child)
            });
            findings.extend(child.and_then(|child| self.adopt(index, child, span).err()));
        }
    }

    fn adopt(&mut self, manager: NodeIndex, mut child: Self, span: Span) -> Result<(), Finding> {
        let (start, own) = (child.starts().next(), child.children.len());
        child.nodes.iter_mut().for_each(|node| node.child = node.child.or(Some(own)));
        // Their values come from the context, where a default is only the last resort.
        child.inputs.iter().for_each(|input| drop(child.variables.remove(&input.name)));
        child.children.push(Child {
            goal: Arc::clone(&child.goal),
            folder: None,
            variables: std::mem::take(&mut child.variables),
            inputs: std::mem::take(&mut child.inputs),
            default_max_retries: child.default_max_retries,
            retry_targets: std::mem::take(&mut child.retry_targets),
        });
        if let Kind::Manager(Manager { folder, .. }) = &self.nodes[manager].kind {
            child.children.iter_mut().for_each(|it| it.folder = it.folder.take().or_else(|| folder.clone()));
        }
        let offset = self.graft(child, &Arc::clone(&self.nodes[manager].id), span)?;
        if let Kind::Manager(manager) = &mut self.nodes[manager].kind {
            manager.child_start = start.map(|start| start + offset);
        }
        Ok(())
    }
}
