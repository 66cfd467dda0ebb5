//! Runs the grammar and turns its pairs into the tree.

use std::borrow::Cow;
use std::mem::take;

use pest::Parser as _;

use super::{
    Assignment, Endpoint, Form, Graph, MAX_EDGES, MAX_NESTING, Scope, Span, Statement, SyntaxError, Text,
};
use crate::text::grouped;

#[derive(pest_derive::Parser)]
#[grammar = "dot/dot.pest"]
struct Grammar;

type Pair<'s> = pest::iterators::Pair<'s, Rule>;
type Pairs<'s> = pest::iterators::Pairs<'s, Rule>;
type Result<T> = std::result::Result<T, SyntaxError>;

pub fn parse(source: &str) -> Result<Graph<'_>> {
    check_size(source)?;
    check_nesting(source)?;
    let file = Grammar::parse(Rule::file, source).map_err(|error| SyntaxError::explain(&error, source))?;
    let mut builder = Builder::default();
    if source.contains('#')
        && let Some(comment) = file
            .clone()
            .flatten()
            .find(|pair| pair.as_rule() == Rule::comment && pair.as_str().starts_with('#'))
    {
        builder.note(Form::HashComment, span(&comment));
    }
    let (mut header, mut statements) = (Span::default(), Vec::new());
    for pair in file.flat_map(Pair::into_inner) {
        match pair.as_rule() {
            Rule::strict => builder.note(Form::Strict, span(&pair)),
            Rule::digraph => header = builder.keyword(&pair),
            Rule::undirected => {
                return Err(SyntaxError::undirected(
                    span(&pair),
                    "a pipeline is a directed graph",
                    "write `digraph`",
                ));
            }
            Rule::body => statements = builder.body(pair)?,
            Rule::name | Rule::strings | Rule::html => drop(builder.id(pair)),
            _ => {}
        }
    }
    let is_strict = builder.unportable.iter().any(|(form, _)| *form == Form::Strict);
    Ok(Graph { header, is_strict, statements, unportable: builder.unportable })
}

/// Parsing takes some hundred bytes for each of these, so a file with millions is refused unread.
fn check_size(source: &str) -> Result<()> {
    for (sign, things) in [("->", "edges"), ("{", "opening braces")] {
        if let Some(at) = memchr::memmem::find_iter(source.as_bytes(), sign).nth(MAX_EDGES) {
            let message = format!("the graph has more than {} {things}", grouped(MAX_EDGES));
            return Err(SyntaxError::new(
                Span::new(at, at + sign.len()),
                message,
                "split it into several pipelines",
            ));
        }
    }
    Ok(())
}

fn check_nesting(source: &str) -> Result<()> {
    if source.matches('{').count() <= MAX_NESTING {
        return Ok(());
    }
    let mut open = 0_usize;
    for brace in Grammar::parse(Rule::braces, source).into_iter().flatten().flat_map(Pair::into_inner) {
        match brace.as_rule() {
            // The graph's own braces are not a level of nesting.
            Rule::open_brace if open > MAX_NESTING => {
                let message = format!("subgraphs are nested more than {MAX_NESTING} deep");
                return Err(SyntaxError::new(span(&brace), message, "flatten the subgraphs"));
            }
            Rule::open_brace => open += 1,
            Rule::close_brace => open = open.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

#[derive(Default)]
struct Builder {
    unportable: Vec<(Form, Span)>,
}

impl Builder {
    fn note(&mut self, form: Form, span: Span) {
        if self.unportable.iter().all(|(seen, _)| *seen != form) {
            self.unportable.push((form, span));
        }
    }

    fn keyword(&mut self, pair: &Pair<'_>) -> Span {
        if pair.as_str().contains(|c: char| c.is_ascii_uppercase()) {
            self.note(Form::KeywordCase, span(pair));
        }
        span(pair)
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
        let mut endpoints = Vec::with_capacity(parts.len().div_ceil(2));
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
                Rule::arrow if pair.as_str() == "--" => {
                    return Err(SyntaxError::undirected(
                        span(&pair),
                        "an edge needs a direction",
                        "write `->`",
                    ));
                }
                Rule::list => {
                    lists += 1;
                    if lists > 1 {
                        self.note(Form::ChainedLists, span(&pair));
                        assignments.extend(self.assignments(pair.into_inner()));
                    } else {
                        assignments = self.assignments(pair.into_inner());
                    }
                }
                Rule::port => self.note(Form::Port, span(&pair)),
                Rule::subgraph => endpoints.push(self.subgraph(pair)?),
                Rule::comma => {
                    self.note(Form::NodeList, span(&pair));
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
        let (whole, mut statements) = (span(&subgraph), Vec::new());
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
            self.note(Form::UnusualId, span(&pair));
        }
        self.text(pair)
    }

    fn text<'s>(&mut self, pair: Pair<'s>) -> Text<'s> {
        let (written, span) = (pair.as_str(), span(&pair));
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

fn span(pair: &Pair<'_>) -> Span {
    let span = pair.as_span();
    Span::new(span.start(), span.end())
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

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of(written: &str) -> String {
        let source = format!("digraph {{ key = {written} }}");
        let graph = parse(&source).unwrap();
        let [Statement::Defaults(_, assignments)] = &graph.statements[..] else { panic!("{graph:?}") };
        assignments[0].value.text.to_string()
    }

    #[test]
    fn values_lose_their_quotes_and_escapes() {
        assert_eq!(value_of(r#""a\n\t\"b\" \\n \d""#), "a\n\t\"b\" \\n \\d");
        assert_eq!(value_of("\"one \\\ntwo\""), "one two");
        assert_eq!(value_of(r#""// kept" + " /* too */ # and this""#), "// kept /* too */ # and this");
        assert_eq!(value_of("<<b>Run</b> tests>"), "Run tests");
        for bare in ["250ms", "-0.75", "+10", "summary:high", "gpt-5.2", "größe"] {
            assert_eq!(value_of(bare), bare);
        }
    }

    #[test]
    fn each_unportable_form_is_noted() {
        for (source, form) in [
            ("digraph { \"a b\" }", Form::UnusualId),
            ("digraph { run-tests->b }", Form::UnusualId),
            ("digraph { 1 -> 2 }", Form::UnusualId),
            ("digraph { a [x=1 # why\n y=2] }", Form::HashComment),
            ("digraph { a [x=1][y=2] }", Form::ChainedLists),
            ("digraph { x=\"a\" + \"b\" }", Form::JoinedStrings),
            ("digraph { {a b} -> c }", Form::SubgraphEndpoint),
            ("digraph { a, b [x=1] }", Form::NodeList),
            ("digraph { x=.5 }", Form::LeadingDot),
            ("strict digraph {}", Form::Strict),
            ("digraph { a:p:n -> b }", Form::Port),
            ("digraph { a [label=<x>] }", Form::Html),
            ("digraph { NODE [x=1] }", Form::KeywordCase),
        ] {
            let forms: Vec<_> = parse(source).unwrap().unportable.iter().map(|(form, _)| *form).collect();
            assert_eq!(forms, [form], "{source}");
        }
    }

    #[test]
    fn the_common_extensions_and_ids_that_start_like_keywords_are_portable() {
        let source = "digraph g { nodes [a.b=1; timeout=5m x=y,] graph_it -> edge_case subgraph { a } }";
        assert_eq!(parse(source).unwrap().unportable, []);
    }

    #[test]
    fn nesting_is_limited_and_braces_in_text_do_not_count() {
        let nested = |depth| format!("digraph {{ {} a {} }}", "{".repeat(depth), "}".repeat(depth));
        assert!(parse(&nested(MAX_NESTING)).is_ok());
        assert!(parse(&nested(MAX_NESTING + 1)).unwrap_err().message.contains("nested"));
        assert!(parse(&nested(900_000)).unwrap_err().message.contains("nested"));
        assert!(parse(&nested(4_000_000)).unwrap_err().message.contains("1,000,000 opening braces"));
        assert!(parse(&"->".repeat(MAX_EDGES + 1)).unwrap_err().message.contains("1,000,000 edges"));
        let braces = "{".repeat(100);
        assert!(parse(&format!("digraph {{ a [x=\"{braces}\"] /* {braces} */ }}")).is_ok());
    }
}
