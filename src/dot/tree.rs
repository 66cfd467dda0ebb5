//! The syntax tree. It borrows from the source wherever a string has no escapes.

use std::borrow::Cow;

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// 0 is the file at hand. The files that it names are numbered from 1.
    pub file: u32,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { file: 0, start, end }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    /// Where `piece` is in `source`, if it is a slice of it. Parsers that tell no positions often lend such slices.
    pub fn of_piece(piece: &str, source: &str) -> Option<Self> {
        let start = piece.as_ptr().addr().checked_sub(source.as_ptr().addr())?;
        source.get(start..start + piece.len()).map(|_| Self::new(start, start + piece.len()))
    }

    /// Says which file was at hand when the span was made.
    pub fn default_to(&mut self, file: u32) {
        if self.file == 0 {
            self.file = file;
        }
    }

    pub fn through(self, last: Self) -> Self {
        Self { end: last.end, ..self }
    }
}

#[derive(Debug)]
pub struct Graph<'s> {
    /// The `digraph` keyword: where findings about the whole graph point.
    pub header: Span,
    /// Whether all edges from one node to another are the same edge.
    pub is_strict: bool,
    pub statements: Vec<Statement<'s>>,
    /// The first use of each form that other runners refuse.
    pub unportable: Vec<(Form, Span)>,
}

#[derive(Debug)]
pub enum Statement<'s> {
    /// `graph [..]`, `node [..]`, `edge [..]`, or a bare `key = value` for the graph.
    Defaults(Scope, Vec<Assignment<'s>>),
    /// `a -> b -> c [..]`. With one endpoint, it declares a node or a subgraph.
    Chain(Vec<Endpoint<'s>>, Vec<Assignment<'s>>),
}

#[derive(Debug)]
pub enum Endpoint<'s> {
    Node(Text<'s>),
    /// With its name. `a, b` is one too.
    Subgraph(Vec<Statement<'s>>, Span, Option<Text<'s>>),
}

impl Endpoint<'_> {
    pub fn span(&self) -> Span {
        match self {
            Self::Node(id) => id.span,
            Self::Subgraph(_, span, _) => *span,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Graph,
    Node,
    Edge,
}

#[derive(Debug)]
pub struct Assignment<'s> {
    pub key: Text<'s>,
    pub value: Text<'s>,
}

/// An id or a value, with its quotes and escapes resolved.
#[derive(Debug, Default)]
pub struct Text<'s> {
    pub text: Cow<'s, str>,
    pub span: Span,
}

/// Ordinary Graphviz that the pipeline specification leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    UnusualId,
    HashComment,
    ChainedLists,
    JoinedStrings,
    SubgraphEndpoint,
    NodeList,
    LeadingDot,
    Strict,
    Port,
    Html,
    KeywordCase,
}
