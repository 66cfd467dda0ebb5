//! DOT's own semantics: defaults, subgraphs and chains become flat lists of nodes and edges.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::attribute::{Attributes, Key, Reader};
use super::{Custom, Finding, Rule};
use crate::dot::{Assignment, Endpoint, Graph, MAX_EDGES, Scope, Span, Statement, Text};
use crate::text::{grouped, quoted};

pub(super) const MAX_NODES: usize = 100_000;

/// What the attributes of one graph, node or edge are read into.
pub trait Gathered: Clone + Default {
    fn read(scope: Scope, assignments: &[Assignment<'_>], is_versioned: bool, reader: &mut Reader) -> Self;
    fn overlay(&mut self, newer: &Self);
}

impl Gathered for Attributes {
    fn read(scope: Scope, assignments: &[Assignment<'_>], is_versioned: bool, reader: &mut Reader) -> Self {
        Self::read(scope, assignments, is_versioned, reader)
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
    pub reader: Reader,
    pub is_versioned: bool,
    is_strict: bool,
    /// In a strict graph, the position of the edge between two nodes.
    joined: HashMap<(usize, usize), usize>,
    /// A subgraph can be opened again, by the id of the block around it and its own name.
    subgraphs: HashMap<(usize, &'t str), Block<'t, A>>,
    edges_written: usize,
    members_reopened: usize,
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

impl FlatNode<'_> {
    /// Those that a stylesheet can select it by.
    pub fn classes(&self) -> Vec<String> {
        let own = self.attributes.words(Key::Class).into_iter().map(|class| class.to_lowercase());
        own.chain(self.inherited_classes.iter().map(ToString::to_string)).collect()
    }
}

pub struct FlatEdge<A = Attributes> {
    pub from: usize,
    pub to: usize,
    pub span: Span,
    pub attributes: Rc<A>,
}

/// What holds for the statements of one block.
#[derive(Clone, Default)]
struct Defaults<A> {
    /// Where the block was first opened.
    block: usize,
    node: A,
    edge: A,
}

/// What a graph or subgraph has held so far.
#[derive(Default)]
struct Block<'t, A> {
    own: Defaults<A>,
    members: Vec<usize>,
    assignments: Vec<&'t Assignment<'t>>,
    class: Option<Rc<str>>,
}

/// Fails only when the graph is past a limit.
pub fn flatten<'t, A: Gathered>(
    Graph { statements, is_strict, .. }: &'t Graph<'t>,
) -> Result<Flat<'t, A>, Finding> {
    let names_entry = |statement: &Statement<'_>| {
        matches!(statement, Statement::Defaults(Scope::Graph, assignments)
            if assignments.iter().any(|it| Key::named(&it.key.text) == Some(Key::Entry)))
    };
    let mut flat = Flat::<A> {
        is_versioned: statements.iter().any(names_entry),
        is_strict: *is_strict,
        positions: HashMap::with_capacity(statements.len().min(MAX_NODES) / 2),
        ..Flat::default()
    };
    for assignment in flat.block(statements, Block::default(), &Defaults::default())?.assignments {
        let read = flat.read(Scope::Graph, std::slice::from_ref(assignment));
        flat.attributes.overlay(&read);
        flat.variables.insert(&assignment.key.text, assignment);
    }
    Ok(flat)
}

impl<'t, A: Gathered> Flat<'t, A> {
    fn read(&mut self, scope: Scope, assignments: &[Assignment<'_>]) -> A {
        A::read(scope, assignments, self.is_versioned, &mut self.reader)
    }

    fn block(
        &mut self,
        statements: &'t [Statement<'t>],
        mut block: Block<'t, A>,
        around: &Defaults<A>,
    ) -> Result<Block<'t, A>, Finding> {
        let mut defaults = Defaults { block: block.own.block, ..around.clone() };
        defaults.node.overlay(&block.own.node);
        defaults.edge.overlay(&block.own.edge);
        for statement in statements {
            match statement {
                Statement::Defaults(Scope::Graph, assignments) => block.assignments.extend(assignments),
                Statement::Defaults(Scope::Node, assignments) => {
                    block.own.node.overlay(&self.read(Scope::Node, assignments));
                    defaults.node.overlay(&block.own.node);
                }
                Statement::Defaults(Scope::Edge, assignments) => {
                    block.own.edge.overlay(&self.read(Scope::Edge, assignments));
                    defaults.edge.overlay(&block.own.edge);
                }
                Statement::Chain(endpoints, assignments) => match &endpoints[..] {
                    [alone] => block.members.extend(self.declare(alone, assignments, &defaults)?),
                    chain => block.members.extend(self.connect(chain, assignments, &defaults)?),
                },
            }
        }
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
                self.reader
                    .findings
                    .push(finding.fix("give it another id, or put the attributes in one list"));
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
        let (mut attributes, own) = (defaults.edge.clone(), self.read(Scope::Edge, assignments));
        attributes.overlay(&own);
        let attributes = Rc::new(attributes);
        let groups: Vec<_> = chain.iter().map(|end| self.members(end, defaults)).collect::<Result<_, _>>()?;
        for (ends, groups) in chain.windows(2).zip(groups.windows(2)) {
            let span = ends[0].span().through(ends[1].span());
            self.edges_written += groups[0].len() * groups[1].len();
            if self.edges_written > MAX_EDGES {
                return Err(too_many(span, MAX_EDGES, "edges"));
            }
            for (from, to) in groups[0].iter().flat_map(|&from| groups[1].iter().map(move |&to| (from, to))) {
                let new = self.edges.len();
                let position =
                    if self.is_strict { *self.joined.entry((from, to)).or_insert(new) } else { new };
                match self.edges.get_mut(position) {
                    Some(same) => Rc::make_mut(&mut same.attributes).overlay(&own),
                    None => self.edges.push(FlatEdge { from, to, span, attributes: Rc::clone(&attributes) }),
                }
            }
        }
        Ok(groups.concat())
    }

    fn members(&mut self, endpoint: &'t Endpoint<'t>, defaults: &Defaults<A>) -> Result<Vec<usize>, Finding> {
        let (statements, span, name) = match endpoint {
            Endpoint::Node(id) => return Ok(vec![self.mention(id, defaults)?]),
            Endpoint::Subgraph(statements, span, name) => (statements, *span, name),
        };
        let key = name.as_ref().map(|name| (defaults.block, &*name.text));
        let new = || Block { own: Defaults { block: span.start, ..Defaults::default() }, ..Block::default() };
        let earlier = key.and_then(|key| self.subgraphs.remove(&key)).unwrap_or_else(new);
        self.members_reopened += earlier.members.len();
        if self.members_reopened > MAX_EDGES {
            return Err(too_many(span, MAX_EDGES, "nodes in subgraphs that it opens again"));
        }
        let mut block = self.block(statements, earlier, defaults)?;
        block.members.sort_unstable();
        block.members.dedup();
        for assignment in std::mem::take(&mut block.assignments) {
            if self.is_versioned {
                self.read(Scope::Graph, std::slice::from_ref(assignment));
            }
            if Key::named(&assignment.key.text) == Some(Key::Label) {
                block.class = Some(class_of(&assignment.value.text).into());
            }
        }
        for &member in &block.members {
            self.nodes[member].inherited_classes.extend(block.class.clone());
        }
        let members = block.members.clone();
        self.subgraphs.extend(key.map(|key| (key, block)));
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
