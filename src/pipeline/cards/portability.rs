//! What a topology's own text says that other runners would refuse, or that a topology cannot mean.

use std::collections::BTreeSet;

use crate::dot::{Assignment, Endpoint, Form, Graph, Span, Statement};
use crate::pipeline::attribute::Key;
use crate::pipeline::load::unportable;
use crate::pipeline::{Finding, Rule};
use crate::text::{Pattern, pattern, quoted};

/// What the cards decide, and what only a run along a single path could obey.
pub const RESERVED: [Key; 14] = [
    Key::Type,
    Key::Prompt,
    Key::PromptFile,
    Key::Command,
    Key::Duration,
    Key::Child,
    Key::Fidelity,
    Key::DefaultFidelity,
    Key::Thread,
    Key::GoalGate,
    Key::RetryTarget,
    Key::FallbackRetryTarget,
    Key::Status,
    Key::LoopRestart,
];

/// Gives the names of the attributes that are in use.
pub fn check(source: &str, graph: &Graph<'_>, findings: &mut Vec<Finding>) -> BTreeSet<&'static str> {
    for &(form, span) in &graph.unportable {
        let rule = match form {
            Form::UnusualId => continue,
            Form::HashComment => Rule::HASH_COMMENT,
            Form::Strict => Rule::STRICT_GRAPH,
            Form::Html | Form::JoinedStrings => Rule::UNSUPPORTED_VALUE,
            _ => Rule::PORTABLE_SYNTAX,
        };
        findings.push(Finding { rule, ..unportable(form, span) });
    }
    let mut reader = Reader { source, findings, ids: BTreeSet::new(), keys: BTreeSet::new() };
    reader.statements(&graph.statements);
    reader.keys
}

pub fn is_identifier(id: &str) -> bool {
    static IDENTIFIER: Pattern = Pattern::new(|| pattern("^[A-Za-z_][A-Za-z0-9_]*$"));
    let is_keyword =
        ["digraph", "edge", "graph", "node", "strict", "subgraph"].contains(&&*id.to_lowercase());
    IDENTIFIER.is_match(id) && !is_keyword
}

/// Tests with `=` or `!=`, joined by `&&`: all that the base specification has.
pub fn is_portable_condition(text: &str) -> bool {
    static CLAUSE: Pattern = Pattern::new(|| {
        pattern(r#"^\s*(outcome|preferred_label|context\.[\w.]+)\s*!?=\s*([\w.:-]+|"[^"]*")\s*$"#)
    });
    text.split("&&").all(|clause| CLAUSE.is_match(clause))
}

struct Reader<'a> {
    source: &'a str,
    findings: &'a mut Vec<Finding>,
    ids: BTreeSet<&'a str>,
    keys: BTreeSet<&'static str>,
}

impl<'a> Reader<'a> {
    fn statements(&mut self, statements: &'a [Statement<'_>]) {
        for statement in statements {
            let (Statement::Defaults(_, assignments) | Statement::Chain(_, assignments)) = statement;
            assignments.iter().for_each(|assignment| self.assignment(assignment));
            self.separators(assignments);
            let Statement::Chain(endpoints, _) = statement else { continue };
            for endpoint in endpoints {
                match endpoint {
                    Endpoint::Node(id) => self.id(&id.text, id.span),
                    Endpoint::Subgraph(statements, ..) => self.statements(statements),
                }
            }
        }
    }

    fn id(&mut self, id: &'a str, span: Span) {
        let finding = if !is_identifier(id) {
            (Rule::BAD_NODE_ID.at(span, format!("other runners refuse the id {}", quoted(id))))
                .fix("use letters, digits and `_`; an export renames it")
        } else if self.source[span.start..].starts_with('"') {
            Rule::QUOTED_NODE_ID.at(span, "other runners refuse an id in quotes").fix("remove them")
        } else {
            return;
        };
        self.findings.extend(self.ids.insert(id).then_some(finding));
    }

    fn assignment(&mut self, Assignment { key, value }: &Assignment<'_>) {
        let (span, is_blank) = (key.span.through(value.span), value.text.trim().is_empty());
        let Some(known) = Key::named(&key.text) else { return };
        let finding = match known {
            _ if RESERVED.contains(&known) => (Rule::RESERVED_ATTRIBUTE)
                .at(span, format!("{} is ignored in a topology", quoted(&key.text)))
                .fix("remove it: a node's card says what it does, and its edges say what it hears"),
            Key::Digest if is_blank => {
                let finding = Rule::DIGEST_MISMATCH.at(span, "this digest is empty");
                finding.fix("give its first digits, or remove it")
            }
            Key::Condition if !is_blank && !is_portable_condition(&value.text) => {
                let fix = "test `outcome`, `preferred_label` or `context.KEY` with `=` or `!=`, \
                           and join tests with `&&`";
                Rule::PORTABLE_CONDITION.at(span, "other runners cannot read this condition").fix(fix)
            }
            _ => {
                self.keys.insert(known.name());
                return;
            }
        };
        self.findings.push(finding);
    }

    fn separators(&mut self, assignments: &[Assignment<'_>]) {
        let gaps = assignments.array_windows().map(|[last, next]| (last.value.span.end, next.key.span));
        let mut bare = gaps.filter(|(end, next)| !self.source[*end..next.start].contains([',', ']']));
        self.findings.extend(bare.next().map(|(_, span)| {
            Rule::ATTR_SEPARATOR.at(span, "other runners need a comma before this attribute").fix("add one")
        }));
    }
}
