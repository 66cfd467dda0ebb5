//! Turns the grammar's pairs into the tree.

use std::borrow::Cow;
use std::mem::take;

use super::parse::{Result, Rule};
use super::{Assignment, Endpoint, Form, Graph, Scope, Span, Statement, SyntaxError, Text};

type Pair<'s> = pest::iterators::Pair<'s, Rule>;
type Pairs<'s> = pest::iterators::Pairs<'s, Rule>;

/// `parsed` is of `text`, which is at `offset` in the file.
pub fn graph<'s>(parsed: Pairs<'s>, text: &str, offset: usize) -> Result<Graph<'s>> {
    let mut builder = Builder { offset, unportable: Vec::new() };
    let is_hash_comment = |pair: &Pair<'_>| pair.as_rule() == Rule::comment && pair.as_str().starts_with('#');
    if text.contains('#')
        && let Some(comment) = parsed.clone().flatten().find(is_hash_comment)
    {
        builder.note(Form::HashComment, builder.span(&comment));
    }
    let (mut header, mut statements) = (Span::default(), Vec::new());
    for pair in parsed.flat_map(Pair::into_inner) {
        match pair.as_rule() {
            Rule::strict => builder.note(Form::Strict, builder.span(&pair)),
            Rule::digraph => header = builder.keyword(&pair),
            Rule::undirected => {
                return Err(SyntaxError::undirected(
                    builder.span(&pair),
                    "a pipeline is a directed graph",
                    "write `digraph`",
                ));
            }
            Rule::body => statements = builder.body(pair)?,
            Rule::statement => statements.push(builder.statement(pair)?),
            Rule::name | Rule::strings | Rule::html => drop(builder.id(pair)),
            _ => {}
        }
    }
    let is_strict = builder.unportable.iter().any(|(form, _)| *form == Form::Strict);
    Ok(Graph { header, is_strict, statements, unportable: builder.unportable })
}

pub fn note_first(uses: &mut Vec<(Form, Span)>, form: Form, span: Span) {
    if uses.iter().all(|(seen, _)| *seen != form) {
        uses.push((form, span));
    }
}

struct Builder {
    offset: usize,
    unportable: Vec<(Form, Span)>,
}

impl Builder {
    fn span(&self, pair: &Pair<'_>) -> Span {
        let span = pair.as_span();
        Span::new(self.offset + span.start(), self.offset + span.end())
    }

    fn note(&mut self, form: Form, span: Span) {
        note_first(&mut self.unportable, form, span);
    }

    fn keyword(&mut self, pair: &Pair<'_>) -> Span {
        if pair.as_str().contains(|c: char| c.is_ascii_uppercase()) {
            self.note(Form::KeywordCase, self.span(pair));
        }
        self.span(pair)
    }

    fn body<'s>(&mut self, body: Pair<'s>) -> Result<Vec<Statement<'s>>> {
        let statements = body.into_inner().filter(|pair| pair.as_rule() == Rule::statement);
        statements.map(|pair| self.statement(pair)).collect()
    }

    fn statement<'s>(&mut self, statement: Pair<'s>) -> Result<Statement<'s>> {
        let parts = statement.into_inner();
        if parts.clone().map(|pair| pair.as_rule()).filter(|rule| *rule != Rule::comment).nth(1)
            == Some(Rule::equals)
        {
            return Ok(Statement::Defaults(Scope::Graph, self.assignments(parts)));
        }
        // A vector's least room, for four, would be most of the tree's memory.
        let mut endpoints = Vec::with_capacity(parts.len());
        let (mut scope, mut assignments, mut lists, mut extends_list) = (None, Vec::new(), 0, false);
        for pair in parts {
            match pair.as_rule() {
                Rule::scope => {
                    self.keyword(&pair);
                    scope = Some(match pair.as_str().to_ascii_lowercase().as_str() {
                        "node" => Scope::Node,
                        "edge" => Scope::Edge,
                        _ => Scope::Graph,
                    });
                }
                // Only `--` makes a pair.
                Rule::arrow => {
                    return Err(SyntaxError::undirected(
                        self.span(&pair),
                        "an edge needs a direction",
                        "write `->`",
                    ));
                }
                Rule::list => {
                    lists += 1;
                    if lists > 1 {
                        self.note(Form::ChainedLists, self.span(&pair));
                        assignments.extend(self.assignments(pair.into_inner()));
                    } else {
                        assignments = self.assignments(pair.into_inner());
                    }
                }
                Rule::port => self.note(Form::Port, self.span(&pair)),
                Rule::subgraph => endpoints.push(self.subgraph(pair)?),
                Rule::comma => {
                    self.note(Form::NodeList, self.span(&pair));
                    extends_list = true;
                }
                Rule::name | Rule::strings | Rule::html => {
                    let (node, list) =
                        (Endpoint::Node(self.id(pair)), endpoints.pop_if(|_| take(&mut extends_list)));
                    endpoints.push(match list {
                        Some(list) => extended(list, node),
                        None => node,
                    });
                }
                _ => {}
            }
        }
        if endpoints.len() > 1
            && let Some(group) = endpoints.iter().find(|end| matches!(end, Endpoint::Subgraph(..)))
        {
            self.note(Form::SubgraphEndpoint, group.span());
        }
        Ok(match scope {
            Some(scope) => Statement::Defaults(scope, assignments),
            None => Statement::Chain(endpoints, assignments),
        })
    }

    fn subgraph<'s>(&mut self, subgraph: Pair<'s>) -> Result<Endpoint<'s>> {
        let (whole, mut statements) = (self.span(&subgraph), Vec::new());
        let mut name = None;
        for pair in subgraph.into_inner() {
            match pair.as_rule() {
                Rule::subgraph_keyword => drop(self.keyword(&pair)),
                Rule::body => statements = self.body(pair)?,
                Rule::comment => {}
                _ => name = Some(self.id(pair)),
            }
        }
        Ok(Endpoint::Subgraph(statements, whole, name))
    }

    fn assignments<'s>(&mut self, parts: Pairs<'s>) -> Vec<Assignment<'s>> {
        let mut assignments = Vec::with_capacity(parts.len() / 2);
        let mut sides = parts.filter(|pair| !matches!(pair.as_rule(), Rule::equals | Rule::comment));
        while let Some((key, value)) = sides.next().zip(sides.next()) {
            assignments.push(Assignment { key: self.text(key), value: self.text(value) });
        }
        assignments
    }

    fn id<'s>(&mut self, pair: Pair<'s>) -> Text<'s> {
        let written = pair.as_str().as_bytes();
        let is_plain = !written.first().is_some_and(u8::is_ascii_digit)
            && written.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        if !is_plain {
            self.note(Form::UnusualId, self.span(&pair));
        }
        self.text(pair)
    }

    fn text<'s>(&mut self, pair: Pair<'s>) -> Text<'s> {
        let (written, span) = (pair.as_str(), self.span(&pair));
        let text = match pair.as_rule() {
            Rule::string => unescape(inside(written)),
            Rule::strings if pair.clone().into_inner().len() == 1 => unescape(inside(written)),
            Rule::strings => {
                self.note(Form::JoinedStrings, span);
                let parts = pair.into_inner().filter(|part| part.as_rule() == Rule::string);
                parts.map(|part| unescape(inside(part.as_str()))).collect::<String>().into()
            }
            Rule::html => {
                self.note(Form::Html, span);
                without_tags(inside(written)).into()
            }
            _ => {
                if written.trim_start_matches(['-', '+']).starts_with('.') {
                    self.note(Form::LeadingDot, span);
                }
                written.into()
            }
        };
        Text { text, span }
    }
}

/// A list of nodes, with one more.
fn extended<'s>(list: Endpoint<'s>, node: Endpoint<'s>) -> Endpoint<'s> {
    let (span, declared) =
        (list.span().through(node.span()), |node| Statement::Chain(vec![node], Vec::new()));
    let mut members = match list {
        Endpoint::Subgraph(members, ..) => members,
        first => vec![declared(first)],
    };
    members.push(declared(node));
    Endpoint::Subgraph(members, span, None)
}

fn inside(delimited: &str) -> &str {
    &delimited[1..delimited.len() - 1]
}

/// Unknown escapes stay as typed, so that a command's `\d` or `\$` reaches the shell.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, None) => plain.push(c),
            (_, Some('n')) => plain.push('\n'),
            (_, Some('t')) => plain.push('\t'),
            (_, Some('\n')) => {}
            (_, Some(escaped @ ('"' | '\\'))) => plain.push(escaped),
            (_, Some(other)) => plain.extend([c, other]),
        }
    }
    plain.into()
}

fn without_tags(markup: &str) -> String {
    let between_tags = markup.split(['<', '>']).step_by(2);
    between_tags.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
