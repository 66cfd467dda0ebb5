//! DOT's own semantics: defaults, subgraphs and chains become flat lists of nodes and edges.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::attribute::{Attributes, Key};
use super::{Finding, Rule};
use crate::dot::{Assignment, Endpoint, Scope, Span, Statement, Text};
use crate::text::grouped;

pub(super) const MAX_NODES: usize = 100_000;
pub(super) const MAX_EDGES: usize = 1_000_000;

#[derive(Default)]
pub struct Flat<'t> {
    pub attributes: Attributes,
    /// Every graph attribute as written, known or not, since prompts may use them as variables.
    pub variables: BTreeMap<&'t str, &'t Assignment<'t>>,
    pub nodes: Vec<FlatNode<'t>>,
    pub edges: Vec<FlatEdge>,
    pub positions: HashMap<&'t str, usize>,
    pub findings: Vec<Finding>,
}

pub struct FlatNode<'t> {
    pub id: &'t str,
    /// Its declaration, or else its first mention in an edge.
    pub span: Span,
    pub attributes: Attributes,
    /// The classes that the labels of its subgraphs give it.
    pub inherited_classes: Vec<Rc<str>>,
    is_declared: bool,
}

pub struct FlatEdge {
    pub from: usize,
    pub to: usize,
    pub span: Span,
    pub attributes: Rc<Attributes>,
}

#[derive(Clone, Default)]
struct Defaults {
    node: Attributes,
    edge: Attributes,
}

/// What one pair of braces held.
#[derive(Default)]
struct Block<'t> {
    members: Vec<usize>,
    assignments: Vec<&'t Assignment<'t>>,
}

/// Fails only when the graph is past a limit.
pub fn flatten<'t>(statements: &'t [Statement<'t>]) -> Result<Flat<'t>, Finding> {
    let mut flat = Flat::default();
    for assignment in flat.block(statements, Defaults::default())?.assignments {
        let read = Attributes::read(Scope::Graph, std::slice::from_ref(assignment), &mut flat.findings);
        flat.attributes.overlay(&read);
        flat.variables.insert(&assignment.key.text, assignment);
    }
    Ok(flat)
}

impl<'t> Flat<'t> {
    fn block(
        &mut self,
        statements: &'t [Statement<'t>],
        mut defaults: Defaults,
    ) -> Result<Block<'t>, Finding> {
        let mut block = Block::default();
        for statement in statements {
            match statement {
                Statement::Defaults(Scope::Graph, assignments) => block.assignments.extend(assignments),
                Statement::Defaults(Scope::Node, assignments) => {
                    defaults.node.overlay(&Attributes::read(Scope::Node, assignments, &mut self.findings));
                }
                Statement::Defaults(Scope::Edge, assignments) => {
                    defaults.edge.overlay(&Attributes::read(Scope::Edge, assignments, &mut self.findings));
                }
                Statement::Chain(endpoints, assignments) => match &endpoints[..] {
                    [alone] => block.members.extend(self.declare(alone, assignments, &defaults)?),
                    chain => block.members.extend(self.connect(chain, assignments, &defaults)?),
                },
            }
        }
        block.members.sort_unstable();
        block.members.dedup();
        Ok(block)
    }

    fn declare(
        &mut self,
        endpoint: &'t Endpoint<'t>,
        assignments: &[Assignment<'_>],
        defaults: &Defaults,
    ) -> Result<Vec<usize>, Finding> {
        let own = Attributes::read(Scope::Node, assignments, &mut self.findings);
        let members = self.members(endpoint, defaults)?;
        for &member in &members {
            let node = &mut self.nodes[member];
            // Edges often come first, and the author means the defaults that stand above the declaration.
            if let Endpoint::Node(id) = endpoint
                && !std::mem::replace(&mut node.is_declared, true)
                && node.span != id.span
            {
                node.attributes.overlay(&defaults.node);
                node.span = id.span;
            }
            node.attributes.overlay(&own);
        }
        Ok(members)
    }

    fn connect(
        &mut self,
        chain: &'t [Endpoint<'t>],
        assignments: &[Assignment<'_>],
        defaults: &Defaults,
    ) -> Result<Vec<usize>, Finding> {
        let mut attributes = defaults.edge.clone();
        attributes.overlay(&Attributes::read(Scope::Edge, assignments, &mut self.findings));
        let attributes = Rc::new(attributes);
        let groups: Vec<_> = chain.iter().map(|end| self.members(end, defaults)).collect::<Result<_, _>>()?;
        for (ends, groups) in chain.windows(2).zip(groups.windows(2)) {
            let span = ends[0].span().through(ends[1].span());
            if self.edges.len() + groups[0].len() * groups[1].len() > MAX_EDGES {
                return Err(too_many(span, MAX_EDGES, "edges"));
            }
            for &from in &groups[0] {
                let edge = |&to| FlatEdge { from, to, span, attributes: Rc::clone(&attributes) };
                self.edges.extend(groups[1].iter().map(edge));
            }
        }
        Ok(groups.concat())
    }

    fn members(&mut self, endpoint: &'t Endpoint<'t>, defaults: &Defaults) -> Result<Vec<usize>, Finding> {
        let statements = match endpoint {
            Endpoint::Node(id) => return Ok(vec![self.mention(id, defaults)?]),
            Endpoint::Subgraph(statements, _) => statements,
        };
        let Block { members, assignments } = self.block(statements, defaults.clone())?;
        let label =
            assignments.iter().rfind(|assignment| Key::named(&assignment.key.text) == Some(Key::Label));
        if let Some(label) = label {
            let class: Rc<str> = class_of(&label.value.text).into();
            for &member in &members {
                self.nodes[member].inherited_classes.push(Rc::clone(&class));
            }
        }
        Ok(members)
    }

    fn mention(&mut self, id: &'t Text<'t>, defaults: &Defaults) -> Result<usize, Finding> {
        let position = *self.positions.entry(&id.text).or_insert(self.nodes.len());
        if position == MAX_NODES {
            return Err(too_many(id.span, MAX_NODES, "nodes"));
        }
        if position == self.nodes.len() {
            self.nodes.push(FlatNode {
                id: &id.text,
                span: id.span,
                attributes: defaults.node.clone(),
                inherited_classes: Vec::new(),
                is_declared: false,
            });
        }
        Ok(position)
    }
}

pub(super) fn too_many(span: Span, limit: usize, things: &str) -> Finding {
    Rule::SYNTAX
        .at(span, format!("the graph has more than {} {things}", grouped(limit)))
        .fix("split it into several pipelines")
}

fn class_of(label: &str) -> String {
    label.trim().to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
}
