//! From a file to a checked pipeline, by way of the caller's transforms and rules.
//!
//! A transformed graph is printed as DOT and loaded from that text. The run stores the same text,
//! so whoever opens it gets the same graph, with no need of the transforms.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::dot::Span;
use crate::lint::{self, Diagnostic};
use crate::pipeline::written::{Edge, Graph, Node};
use crate::pipeline::{Files, Finding, Loaded, Rule, Severity};

/// What a custom rule finds wrong.
#[derive(Clone, Debug)]
#[must_use]
pub struct Problem {
    span: Option<Span>,
    message: String,
    fix: Option<String>,
}

impl Problem {
    /// With the graph as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self { span: None, message: message.into(), fix: None }
    }

    /// With this node. Its diagnostic has the node's line.
    pub fn at_node(node: &Node, message: impl Into<String>) -> Self {
        Self { span: node.span, ..Self::new(message) }
    }

    /// With this edge.
    pub fn at_edge(edge: &Edge, message: impl Into<String>) -> Self {
        Self { span: edge.span, ..Self::new(message) }
    }

    /// Says how to put it right.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

type Transform = Arc<dyn Fn(&mut Graph) + Send + Sync>;
type Check = Arc<dyn Fn(&Graph) -> Vec<Problem> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Preparation {
    pub transforms: Vec<Transform>,
    pub rules: Vec<(Rule, Check)>,
}

pub struct Prepared {
    /// Its findings point into `as_written`, while its sources hold the graph that would run.
    pub loaded: Loaded,
    as_written: String,
}

impl Preparation {
    /// `loaded` is the graph as its author wrote it, from `files`.
    pub fn apply(&self, mut loaded: Loaded, files: &dyn Files) -> Prepared {
        let as_written = loaded.sources.graph.clone();
        let has_work = loaded.pipeline.is_some() && !(self.transforms.is_empty() && self.rules.is_empty());
        if let Some(original) = has_work.then(|| Graph::read(&as_written)).flatten() {
            let mut graph = original.clone();
            self.transforms.iter().for_each(|transform| transform(&mut graph));
            if graph != original {
                loaded = reload(&graph, loaded, files);
            }
            self.check(&graph, &mut loaded);
            for finding in &mut loaded.findings {
                // A transform may have brought in a node that it kept from another file.
                if finding.span.file == 0 && as_written.get(finding.span.start..finding.span.end).is_none() {
                    finding.span = original.span;
                }
            }
            loaded.findings.sort();
            loaded.findings.dedup();
        }
        Prepared { loaded, as_written }
    }

    /// Applies the rules to the graph, and to each child and import.
    fn check(&self, graph: &Graph, loaded: &mut Loaded) {
        let nodes = loaded.pipeline.iter().flat_map(|pipeline| &pipeline.nodes);
        let with_nodes: BTreeSet<_> = nodes.map(|node| node.span.file).collect();
        let named = loaded.documents.iter().filter(|document| with_nodes.contains(&document.file));
        let named = Vec::from_iter(named.filter_map(|named| Some((named.file, Graph::read(&named.text)?))));
        for (file, graph) in named.iter().map(|(file, graph)| (*file, graph)).chain([(0, graph)]) {
            for (rule, check) in &self.rules {
                loaded.findings.extend(check(graph).into_iter().map(|Problem { span, message, fix }| {
                    Finding { span: Span { file, ..span.unwrap_or(graph.span) }, rule: *rule, message, fix }
                }));
            }
        }
    }
}

fn reload(graph: &Graph, original: Loaded, files: &dyn Files) -> Loaded {
    let printed = graph.print();
    let mut loaded = lint::check(&original.sources.path, printed.text.as_bytes(), files);
    // The author's syntax is what other runners would meet.
    let is_on_syntax = |finding: &Finding| finding.span.file == 0 && finding.rule == Rule::PORTABLE_SYNTAX;
    loaded.findings.retain(|finding| !is_on_syntax(finding));
    for finding in loaded.findings.iter_mut().filter(|finding| finding.span.file == 0) {
        finding.span = printed.origin(finding.span);
    }
    loaded.findings.extend(original.findings.into_iter().filter(is_on_syntax));
    loaded
}

impl Prepared {
    /// The graph's own file is shown as `file`.
    pub fn diagnose(&mut self, file: &str, least: Severity) -> Vec<Diagnostic> {
        std::mem::swap(&mut self.loaded.sources.graph, &mut self.as_written);
        let diagnostics = lint::diagnose(&self.loaded, file, least);
        std::mem::swap(&mut self.loaded.sources.graph, &mut self.as_written);
        diagnostics
    }
}
