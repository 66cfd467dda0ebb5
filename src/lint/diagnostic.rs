//! A finding placed in its file: line, column and a bounded piece of the line.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use crate::pipeline::{Finding, Loaded, Severity};

/// No finding quotes more characters than this, ellipses included.
const LONGEST_EXCERPT: usize = 200;
const LEAD_IN: usize = 100;

/// What a rule found, and where. It displays as one line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    /// The rule's name.
    pub rule: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// The graph, or a file that it names.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// Counted in characters, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
    /// How to put it right, if that is known.
    pub fix: Option<String>,
    #[serde(skip)]
    pub(super) excerpt: String,
    /// The bytes of `excerpt` that the finding is about.
    #[serde(skip)]
    pub(super) marked: Range<usize>,
}

impl Diagnostic {
    /// The message, and the fix on a line of its own.
    pub(crate) fn with_fix(&self) -> String {
        self.fix.as_ref().map_or_else(|| self.message.clone(), |fix| format!("{}\nhelp: {fix}", self.message))
    }

    pub(crate) fn end_column(&self) -> usize {
        self.column + self.excerpt[self.marked.clone()].chars().count()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { rule, file, line, column, message, .. }, level) = (self, format!("{:?}", self.severity));
        write!(f, "{file}:{line}:{column}: {}[{rule}]: {message}", level.to_lowercase())?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {fix}"))
    }
}

/// Places the findings that are at least as severe as `least`. The graph's own file is shown as `file`.
pub fn diagnose(loaded: &Loaded, file: &str, least: Severity) -> Vec<Diagnostic> {
    let in_one_file = |findings: &[Finding]| {
        let shown = findings.iter().filter(|finding| finding.rule.severity <= least);
        match (findings[0].span.file as usize).checked_sub(1).map(|position| &loaded.documents[position]) {
            Some(other) => place(shown, &other.text, &shown_like(&other.path, &loaded.sources.path, file)),
            None => place(shown, &loaded.sources.graph, file),
        }
    };
    loaded.findings.chunk_by(|a, b| a.span.file == b.span.file).flat_map(in_one_file).collect()
}

/// `path` as it is seen from wherever `known` is seen as `shown`. Both paths are from the root.
fn shown_like(path: &str, known: &str, shown: &str) -> String {
    let [mut path, mut known, mut shown] = [path, known, shown].map(|it| Vec::from_iter(it.split('/')));
    let _files = (known.pop(), shown.pop());
    let shared = path.iter().zip(&known).take_while(|(a, b)| a == b).count();
    for _ in shared..known.len() {
        if shown.pop_if(|last| !matches!(*last, "." | "..")).is_none() {
            shown.push("..");
        }
    }
    shown.extend(path.drain(shared..));
    shown.join("/")
}

/// The findings must be in order, so that one pass over the source places them all.
pub fn place<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    source: &str,
    file: &str,
) -> Vec<Diagnostic> {
    let (mut offset, mut line, mut column) = (0, 1, 1);
    let place = |finding: &Finding| {
        for c in source[offset..finding.span.start].chars() {
            (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        offset = finding.span.start;
        let (excerpt, marked) = excerpt(source, offset..finding.span.end);
        Diagnostic {
            rule: finding.rule.name,
            severity: finding.rule.severity,
            file: file.to_owned(),
            line,
            column,
            message: finding.message.clone(),
            fix: finding.fix.clone(),
            excerpt,
            marked,
        }
    };
    findings.into_iter().map(place).collect()
}

fn excerpt(source: &str, span: Range<usize>) -> (String, Range<usize>) {
    let (before, lead_in, is_cut) = measure(source[..span.start].chars().rev(), LEAD_IN);
    let opening = if is_cut { "…" } else { "" };
    let (after, _, is_cut) = measure(source[span.start..].chars(), LONGEST_EXCERPT - lead_in - 2);
    let closing = if is_cut { "…" } else { "" };
    let start = opening.len() + before;
    let text = format!("{opening}{}{closing}", &source[span.start - before..span.start + after]);
    (text, start..start + span.len().min(after))
}

/// The bytes and characters up to the line's edge or `limit`, and whether the line goes on.
fn measure(chars: impl Iterator<Item = char>, limit: usize) -> (usize, usize, bool) {
    let mut line = chars.take_while(|c| *c != '\n');
    let (bytes, count) =
        line.by_ref().take(limit).fold((0, 0), |(bytes, count), c| (bytes + c.len_utf8(), count + 1));
    (bytes, count, count == limit && line.next().is_some())
}
