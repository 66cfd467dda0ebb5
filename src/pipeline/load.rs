//! Bytes to the typed model, with a finding for everything that could not be taken as written.

use super::build::build;
use super::files::{Document, References};
use super::flatten::flatten;
use super::versioned::{self, Importer, Source};
use super::{Files, Finding, Pipeline, Rule, Severity, Sources, cards, custom};
use crate::dot::{self, Form, MAX_BYTES, Span};
use crate::error::Error;
use crate::text::{self, Pattern, pattern};

#[derive(Default)]
pub struct Loaded {
    pub sources: Sources,
    /// Missing if the file could not be read as a graph at all.
    pub pipeline: Option<Pipeline>,
    pub findings: Vec<Finding>,
    /// The other files that findings may point into.
    pub documents: Vec<Document>,
    /// What its named graphs and its regular expressions came to, with each use counted.
    pub extra_bytes: usize,
    /// Whether it has the marks of a pipeline, broken or not.
    pub looks_runnable: bool,
    /// Whether its content was never seen, so that it may be a pipeline or a drawing.
    pub is_unread: bool,
}

/// Finds fault with one whole graph: the pipeline's own, or a child's.
pub(super) type Check<'a> = &'a dyn Fn(&Pipeline) -> Vec<Finding>;

/// `path` is the graph's place in `files`.
pub fn load(path: &str, bytes: &[u8], files: &dyn Files) -> Loaded {
    load_checked(path, bytes, files, &|_| Vec::new())
}

pub fn load_checked(path: &str, bytes: &[u8], files: &dyn Files, check: Check<'_>) -> Loaded {
    let mut loaded = Loaded::default();
    (loaded.sources.path, loaded.sources.handlers) = (path.to_owned(), files.handlers());
    if let Err(finding) = loaded.read(bytes, files, check) {
        loaded.findings.push(finding);
    }
    loaded
}

impl Loaded {
    /// A graph whose own file may not be read.
    pub fn unreadable(path: &str, why: &Error) -> Self {
        let finding = Rule::FILE_REFERENCE.at(Span::at(0), format!("this file cannot be used: {why}"));
        Self {
            sources: Sources { path: path.to_owned(), ..Sources::default() },
            findings: vec![finding.fix(
                "keep the graph itself in the repository; if it is only a drawing, list it under `exclude`",
            )],
            is_unread: true,
            ..Self::default()
        }
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule.severity == Severity::Error)
    }

    fn read(&mut self, bytes: &[u8], files: &dyn Files, check: Check<'_>) -> Result<(), Finding> {
        if bytes.len() > MAX_BYTES {
            let message = format!("the file is larger than {} MiB", MAX_BYTES >> 20);
            return Err(Rule::SYNTAX
                .at(Span::at(0), message)
                .fix("move long prompts to files, with `prompt_file`"));
        }
        self.sources.graph = text::decode(bytes).map_err(|error| {
            self.looks_runnable = has_pipeline_marks(&String::from_utf8_lossy(bytes).replace('\0', ""));
            self.sources.graph = text::decode(&bytes[..error.valid_up_to()]).unwrap_or_default();
            let end = Span::at(self.sources.graph.len());
            Rule::SYNTAX.at(end, "the file is not UTF-8 from here on").fix("save it as UTF-8")
        })?;
        let mut references = References::new(files, &self.sources.path);
        let mut pipeline = read_graph(&self.sources.graph, None, &mut references, &mut self.findings)
            .map_err(|fault| {
                self.looks_runnable = fault.looks_runnable;
                fault.finding
            })?;
        self.looks_runnable =
            pipeline.is_versioned || pipeline.starts().chain(pipeline.exits()).next().is_some();
        pipeline.complete(check, &mut references, &mut self.findings);
        (self.extra_bytes, self.documents) = (references.bytes_parsed, references.found);
        self.sources.files = self.documents.iter().map(|it| (it.path.to_string(), it.text.clone())).collect();
        self.pipeline = Some(pipeline);
        Ok(())
    }
}

/// Why a text could not be read as a graph at all.
pub(super) struct Unreadable {
    pub finding: Finding,
    looks_runnable: bool,
}

/// One file's graph, in whichever dialect, with its imports and without its children.
pub(super) fn read_graph(
    source: &str,
    importer: Option<Importer<'_>>,
    references: &mut References<'_>,
    findings: &mut Vec<Finding>,
) -> Result<Pipeline, Unreadable> {
    let graph = dot::parse(source).map_err(|error| {
        let of_topology = cards::syntax_rule(source, &error, references);
        Unreadable {
            looks_runnable: of_topology.is_some() || error.in_digraph && has_pipeline_marks(source),
            finding: of_topology.unwrap_or(Rule::SYNTAX).at(error.span, error.message).fix(error.fix),
        }
    })?;
    let mut flat = flatten(&graph)
        .map_err(|finding| Unreadable { finding, looks_runnable: has_pipeline_marks(source) })?;
    references.charge(flat.reader.conditions.pattern_bytes);
    if !flat.is_versioned && cards::is_topology(&flat, references) {
        return cards::read(source, &graph, flat, references, findings)
            .map_err(|finding| Unreadable { finding, looks_runnable: true });
    }
    custom::hand_over(&mut flat, &graph, &references.handlers());
    let mut found = std::mem::take(&mut flat.reader.findings);
    let pipeline = if flat.is_versioned {
        let source = Source { flat: &flat, text: source, header: graph.header, importer };
        versioned::build(source, references, &mut found)
    } else {
        build(&flat, graph.header, references, &mut found)
    };
    findings.extend(found);
    findings.extend(graph.unportable.iter().map(|&(form, span)| unportable(form, span)));
    Ok(pipeline)
}

fn has_pipeline_marks(source: &str) -> bool {
    static MARKS: Pattern = Pattern::new(|| pattern(r"(?i)mdiamond|msquare|\bentry\s*="));
    MARKS.is_match(source)
}

pub(super) fn unportable(form: Form, span: Span) -> Finding {
    let (what, fix) = match form {
        Form::UnusualId => {
            ("quoted, hyphenated and numeric ids", "use letters, digits and `_`, with a `label`")
        }
        Form::HashComment => ("`#` comments", "start the comment with `//`"),
        Form::ChainedLists => ("a second `[...]`", "put all the attributes in one list"),
        Form::JoinedStrings => ("strings joined by `+`", "write one string; it may span lines"),
        Form::SubgraphEndpoint => ("an edge to or from `{...}`", "write each edge out"),
        Form::NodeList => ("a list of nodes", "write each node and edge out"),
        Form::LeadingDot => ("a number that starts with a dot", "write `0.5` for `.5`"),
        Form::Strict => ("`strict`", "remove it, and write each edge once"),
        Form::Port => ("ports", "remove it: it changes only the picture"),
        Form::Html => ("HTML labels", "use a quoted string"),
        Form::KeywordCase => ("capitals in keywords", "write it in lower case"),
    };
    Rule::PORTABLE_SYNTAX.at(span, format!("other runners refuse {what}")).fix(fix)
}
