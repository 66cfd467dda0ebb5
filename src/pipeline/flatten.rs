//! DOT's own semantics: defaults, subgraphs and chains become flat lists of nodes and edges.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::attribute::{Attributes, Key};
use super::{Custom, Finding, Rule};
use crate::dot::{Assignment, Endpoint, Scope, Span, Statement, Text};
use crate::text::{grouped, quoted};

pub(super) const MAX_NODES: usize = 100_000;
pub(super) const MAX_EDGES: usize = 1_000_000;

/// What the attributes of one graph, node or edge are read into.
pub trait Gathered: Clone + Default {
    fn read(
        scope: Scope,
        assignments: &[Assignment<'_>],
        is_versioned: bool,
        findings: &mut Vec<Finding>,
    ) -> Self;
    fn overlay(&mut self, newer: &Self);
}

impl Gathered for Attributes {
    fn read(
        scope: Scope,
        assignments: &[Assignment<'_>],
        is_versioned: bool,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let read = if is_versioned { Self::read_versioned } else { Self::read };
        read(scope, assignments, findings)
    }

    fn overlay(&mut self, newer: &Self) {
        self.overlay(newer);
    }
}

#[derive(Default)]
pub struct Flat<'t, A = Attributes> {
    pub attributes: A,
    /// Every graph attribute as written, known or not, since prompts may use them as variables.
    pub variables: BTreeMap<&'t str, &'t Assignment<'t>>,
    pub nodes: Vec<FlatNode<'t, A>>,
    pub edges: Vec<FlatEdge<A>>,
    pub positions: HashMap<&'t str, usize>,
    pub findings: Vec<Finding>,
    pub is_versioned: bool,
}

pub struct FlatNode<'t, A = Attributes> {
    pub id: &'t str,
    /// Its declaration, or else its first mention in an edge.
    pub span: Span,
    pub attributes: A,
    /// The classes that the labels of its subgraphs give it.
    pub inherited_classes: Vec<Rc<str>>,
    /// Set where a program's handler takes the node.
    pub custom: Option<Custom>,
    is_declared: bool,
    has_own_attributes: bool,
}

pub struct FlatEdge<A = Attributes> {
    pub from: usize,
    pub to: usize,
    pub span: Span,
    pub attributes: Rc<A>,
}

#[derive(Clone, Default)]
struct Defaults<A> {
    node: A,
    edge: A,
}

/// What one pair of braces held.
#[derive(Default)]
struct Block<'t> {
    members: Vec<usize>,
    assignments: Vec<&'t Assignment<'t>>,
}

/// Fails only when the graph is past a limit.
pub fn flatten<'t, A: Gathered>(statements: &'t [Statement<'t>]) -> Result<Flat<'t, A>, Finding> {
    let names_entry = |statement: &Statement<'_>| {
        matches!(statement, Statement::Defaults(Scope::Graph, assignments)
            if assignments.iter().any(|it| Key::named(&it.key.text) == Some(Key::Entry)))
    };
    let mut flat = Flat::<A> { is_versioned: statements.iter().any(names_entry), ..Flat::default() };
    for assignment in flat.block(statements, Defaults::default())?.assignments {
        let read = flat.read(Scope::Graph, std::slice::from_ref(assignment));
        flat.attributes.overlay(&read);
        flat.variables.insert(&assignment.key.text, assignment);
    }
    Ok(flat)
}

impl<'t, A: Gathered> Flat<'t, A> {
    fn read(&mut self, scope: Scope, assignments: &[Assignment<'_>]) -> A {
        A::read(scope, assignments, self.is_versioned, &mut self.findings)
    }

    fn block(
        &mut self,
        statements: &'t [Statement<'t>],
        mut defaults: Defaults<A>,
    ) -> Result<Block<'t>, Finding> {
        let mut block = Block::default();
        for statement in statements {
            match statement {
                Statement::Defaults(Scope::Graph, assignments) => block.assignments.extend(assignments),
                Statement::Defaults(Scope::Node, assignments) => {
                    defaults.node.overlay(&self.read(Scope::Node, assignments));
                }
                Statement::Defaults(Scope::Edge, assignments) => {
                    defaults.edge.overlay(&self.read(Scope::Edge, assignments));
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
        defaults: &Defaults<A>,
    ) -> Result<Vec<usize>, Finding> {
        let own = self.read(Scope::Node, assignments);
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
            if let Endpoint::Node(id) = endpoint
                && self.is_versioned
                && !assignments.is_empty()
                && std::mem::replace(&mut node.has_own_attributes, true)
            {
                let finding =
                    Rule::DUPLICATE_NODE.at(id.span, format!("{} is declared twice", quoted(node.id)));
                self.findings.push(finding.fix("give it another id, or put the attributes in one list"));
                continue;
            }
            node.attributes.overlay(&own);
        }
        Ok(members)
    }

    fn connect(
        &mut self,
        chain: &'t [Endpoint<'t>],
        assignments: &[Assignment<'_>],
        defaults: &Defaults<A>,
    ) -> Result<Vec<usize>, Finding> {
        let mut attributes = defaults.edge.clone();
        attributes.overlay(&self.read(Scope::Edge, assignments));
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

    fn members(&mut self, endpoint: &'t Endpoint<'t>, defaults: &Defaults<A>) -> Result<Vec<usize>, Finding> {
        let statements = match endpoint {
            Endpoint::Node(id) => return Ok(vec![self.mention(id, defaults)?]),
            Endpoint::Subgraph(statements, _) => statements,
        };
        let Block { members, assignments } = self.block(statements, defaults.clone())?;
        if self.is_versioned {
            assignments.iter().for_each(|it| drop(self.read(Scope::Graph, std::slice::from_ref(it))));
        }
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

    fn mention(&mut self, id: &'t Text<'t>, defaults: &Defaults<A>) -> Result<usize, Finding> {
        match self.positions.get(&*id.text) {
            Some(&position) => Ok(position),
            None if self.nodes.len() == MAX_NODES => Err(too_many(id.span, MAX_NODES, "nodes")),
            None => Ok(self.add_node(&id.text, id.span, defaults.node.clone())),
        }
    }

    pub fn add_node(&mut self, id: &'t str, span: Span, attributes: A) -> usize {
        self.positions.insert(id, self.nodes.len());
        self.nodes.push(FlatNode {
            id,
            span,
            attributes,
            inherited_classes: Vec::new(),
            custom: None,
            is_declared: false,
            has_own_attributes: false,
        });
        self.nodes.len() - 1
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
