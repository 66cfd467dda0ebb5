//! A graph as its author wrote it, with every attribute as text. Transforms, custom rules and
//! handlers work on this, so that the typed model is free to change.

mod print;

use std::rc::Rc;

use super::attribute::{Key, Reader};
use super::flatten::{Flat, Gathered, flatten};
use crate::dot::{self, Assignment, Scope, Span};

/// A pipeline's nodes and edges, with defaults applied, chains split and subgraphs dissolved.
///
/// It displays as DOT.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    /// The graph's own, such as `goal`.
    pub attributes: Attributes,
    /// In the order of their first mention.
    pub nodes: Vec<Node>,
    /// In the order that they were written.
    pub edges: Vec<Edge>,
    pub(crate) span: Span,
}

/// A node of a [`Graph`].
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// What edges call it.
    pub id: String,
    /// Its own, over the defaults. The labels of its subgraphs have been added to `class`.
    pub attributes: Attributes,
    pub(crate) span: Option<Span>,
}

/// An edge of a [`Graph`].
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// The id of the node that it leaves.
    pub from: String,
    /// The id of the node that it leads to.
    pub to: String,
    /// Its own, over the defaults.
    pub attributes: Attributes,
    pub(crate) span: Option<Span>,
}

/// Names and their values as text. An attribute of the language answers to each of its aliases,
/// so `get("llm_model")` finds `model="opus"`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes(Vec<Attribute>);

#[derive(Clone, Debug, PartialEq)]
struct Attribute {
    name: String,
    value: String,
    span: Option<Span>,
}

impl Graph {
    /// Reads DOT, as a transform does to merge another graph in. `None` if the text has a syntax error.
    pub fn parse(source: &str) -> Option<Self> {
        let mut graph = Self { span: Span::default(), ..Self::read(source)? };
        let nodes = graph.nodes.iter_mut().map(|node| (&mut node.span, &mut node.attributes));
        let edges = graph.edges.iter_mut().map(|edge| (&mut edge.span, &mut edge.attributes));
        // Places in this text would mean nothing in the pipeline's file.
        for (span, attributes) in nodes.chain(edges).chain([(&mut None, &mut graph.attributes)]) {
            *span = None;
            attributes.0.iter_mut().for_each(|attribute| attribute.span = None);
        }
        Some(graph)
    }

    pub(crate) fn read(source: &str) -> Option<Self> {
        let tree = dot::parse(source).ok()?;
        Some(Self { span: tree.header, ..Self::of(&tree)? })
    }

    pub(super) fn of(tree: &dot::Graph<'_>) -> Option<Self> {
        let Flat { attributes, nodes, edges, .. } = flatten::<Attributes>(tree).ok()?;
        let edges = edges.into_iter().map(|edge| Edge {
            from: nodes[edge.from].id.into(),
            to: nodes[edge.to].id.into(),
            attributes: Rc::unwrap_or_clone(edge.attributes),
            span: Some(edge.span),
        });
        let edges = edges.collect();
        let nodes = nodes.into_iter().map(|mut node| {
            if !node.inherited_classes.is_empty() {
                let own = node.attributes.get("class").map(Rc::from);
                node.attributes.set("class", [own.as_slice(), &node.inherited_classes].concat().join(","));
            }
            Node { id: node.id.into(), attributes: node.attributes, span: Some(node.span) }
        });
        Some(Self { attributes, nodes: nodes.collect(), edges, span: Span::default() })
    }

    /// The node with this id.
    pub fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.id == id)
    }

    /// The attributes of the node with this id, which is added if there is none.
    pub fn declare(&mut self, id: &str) -> &mut Attributes {
        let position = self.nodes.iter().position(|node| node.id == id).unwrap_or_else(|| {
            self.nodes.push(Node { id: id.into(), attributes: Attributes::default(), span: None });
            self.nodes.len() - 1
        });
        &mut self.nodes[position].attributes
    }

    /// Adds an edge, and gives its attributes.
    pub fn connect(&mut self, from: &str, to: &str) -> &mut Attributes {
        let edge = Edge { from: from.into(), to: to.into(), attributes: Attributes::default(), span: None };
        &mut self.edges.push_mut(edge).attributes
    }
}

impl Attributes {
    /// The value that counts: the last one, under this name or an alias.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|found| is_alias(&found.name, name)).map(|found| &*found.value)
    }

    /// Replaces any value that the name has.
    pub fn set(&mut self, name: &str, value: impl Into<String>) -> &mut Self {
        self.remove(name);
        self.0.push(Attribute { name: name.into(), value: value.into(), span: None });
        self
    }

    /// Removes the name and its aliases.
    pub fn remove(&mut self, name: &str) -> &mut Self {
        self.0.retain(|found| !is_alias(&found.name, name));
        self
    }

    /// Each name as it was written, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|found| (&*found.name, &*found.value))
    }

    pub(super) fn spans(&self) -> impl Iterator<Item = Span> {
        self.0.iter().filter_map(|found| found.span)
    }

    fn add(&mut self, attribute: Attribute) {
        self.0.retain(|older| older.name != attribute.name);
        self.0.push(attribute);
    }
}

fn is_alias(one: &str, other: &str) -> bool {
    one == other || Key::named(one).is_some_and(|key| Key::named(other) == Some(key))
}

impl Gathered for Attributes {
    fn read(_: Scope, assignments: &[Assignment<'_>], _: bool, _: &mut Reader) -> Self {
        let mut attributes = Self::default();
        for Assignment { key, value } in assignments {
            let span = Some(key.span.through(value.span));
            attributes.add(Attribute { name: key.text.to_string(), value: value.text.to_string(), span });
        }
        attributes
    }

    fn overlay(&mut self, newer: &Self) {
        newer.0.iter().for_each(|attribute| self.add(attribute.clone()));
    }
}
