//! Says what the grammar expected in words that a pipeline's author uses.

use pest::error::{Error, ErrorVariant, InputLocation};

use super::Span;
use super::parse::Rule;
use crate::text::quoted;

#[derive(Debug)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    pub fix: &'static str,
    /// Whether the text got as far as `digraph`. If not, it is some other kind of file.
    pub in_digraph: bool,
    pub is_undirected: bool,
}

impl SyntaxError {
    pub fn new(span: Span, message: impl Into<String>, fix: &'static str) -> Self {
        Self { span, message: message.into(), fix, in_digraph: true, is_undirected: false }
    }

    pub(super) fn undirected(span: Span, message: &str, fix: &'static str) -> Self {
        Self { is_undirected: true, ..Self::new(span, message, fix) }
    }

    pub(super) fn explain(error: &Error<Rule>, source: &str) -> Self {
        let (InputLocation::Pos(start) | InputLocation::Span((start, _))) = error.location;
        let expected = match &error.variant {
            ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
            ErrorVariant::CustomError { .. } => &[],
        };
        let rest = &source[start..];
        let found = first_token(rest);
        let span = Span::new(start, start + found.len());
        let (wanted, usual_fix) = expectation(expected);
        let shown = if found.is_empty() { "the end of the file".into() } else { quoted(found) };
        let mismatch = format!("expected {wanted}, found {shown}");
        let takes_text = expected.contains(&Rule::string) && !expected.contains(&Rule::close_bracket);
        let error = match found {
            "\"" if takes_text => Self::new(span, "this string is never closed", "end it with `\"`"),
            "/" if rest.starts_with("/*") => {
                Self::new(span, "this comment is never closed", "end it with `*/`")
            }
            "'" | "“" | "”" | "‘" | "’" => {
                Self::new(span, mismatch, "quote text with straight double quotes")
            }
            "" if expected.contains(&Rule::close_brace) => {
                Self::new(span, mismatch, "close the graph with `}`")
            }
            _ if expected.contains(&Rule::equals)
                && !expected.contains(&Rule::close_brace)
                && (rest.starts_with("->") || found == "[") =>
            {
                Self::new(span, mismatch, "if a new statement begins here, close the list before it with `]`")
            }
            _ if takes_text && ["node", "edge", "graph"].contains(&found.to_lowercase().as_str()) => {
                Self::new(span, format!("{shown} is a keyword"), "choose another id")
            }
            _ => Self::new(span, mismatch, usual_fix),
        };
        Self { in_digraph: !expected.contains(&Rule::digraph), ..error }
    }
}

fn first_token(rest: &str) -> &str {
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    &rest[..rest.ceil_char_boundary(word.max(1))]
}

fn expectation(expected: &[Rule]) -> (&'static str, &'static str) {
    const QUOTE_IT: &str = "put a value that has spaces or symbols in double quotes, with `\\\"` for a quote";
    let wants = |rule| expected.contains(&rule);
    if wants(Rule::digraph) {
        ("`digraph`", "a pipeline has the form `digraph name { ... }`")
    } else if wants(Rule::EOI) {
        ("the end of the file", "a file holds one graph; check that its braces pair up")
    } else if wants(Rule::bare) {
        ("a value", QUOTE_IT)
    } else if wants(Rule::close_bracket) {
        ("`name=value` or `]`", QUOTE_IT)
    } else if wants(Rule::close_brace) {
        ("a node, an edge or `}`", "write a node as `id [name=value]` and an edge as `a -> b`")
    } else if wants(Rule::equals) {
        ("`=`", QUOTE_IT)
    } else if wants(Rule::subgraph) {
        ("a node id", "write an edge as `a -> b`")
    } else if wants(Rule::body) {
        ("`{`", "a graph's statements go between `{` and `}`")
    } else {
        ("`[`", "`node`, `edge` and `graph` are keywords that set defaults, as in `node [timeout=5m]`")
    }
}
