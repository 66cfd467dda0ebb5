//! Runs the grammar, within the limits.

use std::thread;

use pest::Parser as _;
use pest::iterators::Pair;

use super::{Graph, MAX_EDGES, MAX_NESTING, Span, SyntaxError, build};
use crate::text::grouped;

/// Below this, a thread costs more than it saves.
const LEAST_TO_HALVE: usize = 32 << 10;

#[derive(pest_derive::Parser)]
#[grammar = "dot/dot.pest"]
struct Grammar;

pub(super) type Result<T> = std::result::Result<T, SyntaxError>;

pub fn parse(source: &str) -> Result<Graph<'_>> {
    check_size(source)?;
    check_nesting(source)?;
    in_halves(source).map_or_else(|| read(Rule::file, source, 0), Ok)
}

/// A large graph is parsed on two threads. `None` leaves it to one, which also words any error.
fn in_halves(source: &str) -> Option<Graph<'_>> {
    let middle = Some(source.len() / 2).filter(|_| source.len() >= LEAST_TO_HALVE)?;
    let cut = middle + memchr::memchr(b'\n', &source.as_bytes()[middle..])? + 1;
    let (mut graph, rest) = thread::scope(|scope| {
        let rest =
            thread::Builder::new().spawn_scoped(scope, || read(Rule::second_half, &source[cut..], cut));
        read(Rule::first_half, &source[..cut], 0).ok().zip(rest.ok()?.join().ok()?.ok())
    })?;
    graph.statements.extend(rest.statements);
    rest.unportable.into_iter().for_each(|(form, span)| build::note_first(&mut graph.unportable, form, span));
    Some(graph)
}

fn read(part: Rule, text: &str, offset: usize) -> Result<Graph<'_>> {
    let parsed = Grammar::parse(part, text).map_err(|error| SyntaxError::explain(&error, text))?;
    build::graph(parsed, text, offset)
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
                return Err(SyntaxError::new(
                    Span::new(brace.as_span().start(), brace.as_span().end()),
                    message,
                    "flatten the subgraphs",
                ));
            }
            Rule::open_brace => open += 1,
            Rule::close_brace => open = open.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dot::{Form, Statement};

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
    fn wherever_a_large_graph_is_cut_it_reads_as_it_does_whole() {
        let lines = "a\n->\nb\n[\nx\n=\n\"one\nc\"\n+\n\"two\"\n]\n[y=1]\nd\n:\np\n,\ne\nsubgraph\ns\n{\nf\n}\n/*\ng\n*/\nnode\n[z=<\nh\n>]\nk\n=\n1\n";
        let mut good_cuts = 0;
        for (line_end, _) in lines.match_indices('\n') {
            let (first, second) = lines.split_at(line_end);
            let padded = |text: &str| " ".repeat(LEAST_TO_HALVE - text.len());
            let source = format!("digraph{{{}{first}{second}{}      }}", padded(first), padded(second));
            good_cuts += usize::from(in_halves(&source).is_some());
            assert_eq!(format!("{:?}", parse(&source)), format!("{:?}", read(Rule::file, &source, 0)));
        }
        assert_eq!(good_cuts, 6);
    }

    #[test]
    fn a_list_that_runs_into_the_next_statement_is_named() {
        for next in ["b -> c", "b [y=2]"] {
            let fix = parse(&format!("digraph {{ a [x=1\n{next} }}")).unwrap_err().fix;
            assert!(fix.contains("close the list"), "{fix}");
        }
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
