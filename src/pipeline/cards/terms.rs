//! The vocabulary of cards: node types, data types, tools and risk markers, with a bundle's own terms.

use std::collections::BTreeMap;
use std::fmt;

use super::fields::{Faults, Fields, Word};
use super::tree::Item;
use crate::pipeline::{Finding, Rule, did_you_mean};
use crate::text::{MOST_LISTED, listed, quoted};

pub const PHASES: [&str; 5] = ["planning", "implementation", "testing", "debugging", "deployment"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Phase,
    NodeType,
    DataType,
    Tool,
    RiskMarker,
}

/// Terms, after the broader term that they are kinds of.
const CORE: [(Category, Option<&str>, &str); 15] = [
    (Category::NodeType, None, "agent tool evaluative human-in-the-loop orchestration"),
    (Category::NodeType, Some("tool"), "shell-tool"),
    (Category::NodeType, Some("evaluative"), "decision validation"),
    (Category::NodeType, Some("human-in-the-loop"), "human-gate human-input"),
    (Category::NodeType, Some("orchestration"), "parallel parallel.fan-in manager-loop"),
    (Category::DataType, None, "any"),
    (Category::DataType, Some("any"), "text structured signal binary"),
    (Category::DataType, Some("text"), "code markdown"),
    (Category::DataType, Some("structured"), "acceptance-criteria json plan report table"),
    (Category::DataType, Some("signal"), "event status"),
    (Category::DataType, Some("binary"), "artifact"),
    (
        Category::Tool,
        None,
        "tool-capability ci file-io git http-fetch human-review messaging python-sandbox shell sql \
         vector-store web-search",
    ),
    (
        Category::RiskMarker,
        None,
        "execution-risk isolation-breach irreversible-action secret-access unbounded-loop \
         unvalidated-external-access",
    ),
    (Category::RiskMarker, Some("execution-risk"), "arbitrary-code-execution"),
    (Category::RiskMarker, Some("isolation-breach"), "criteria-leak unchecked-write"),
];

impl Category {
    const ALL: [Self; 5] = [Self::Phase, Self::NodeType, Self::DataType, Self::Tool, Self::RiskMarker];
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Phase => "phase",
            Self::NodeType => "node-type",
            Self::DataType => "data-type",
            Self::Tool => "tool",
            Self::RiskMarker => "risk-marker",
        })
    }
}

struct Term {
    category: Category,
    broader: Option<String>,
}

pub struct Terms(BTreeMap<String, Term>);

impl Terms {
    pub fn core() -> Self {
        let families = CORE.iter().flat_map(|&(category, broader, ids)| {
            ids.split(' ').map(move |id| (id, Term { category, broader: broader.map(Into::into) }))
        });
        let phases = PHASES.map(|id| (id, Term { category: Category::Phase, broader: None }));
        Self(families.chain(phases).map(|(id, term)| (id.to_owned(), term)).collect())
    }

    /// The term, then each broader one. It ends even where a bundle's terms form a circle.
    pub fn lineage<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(id), |id| self.0.get(*id)?.broader.as_deref()).take(self.0.len())
    }

    pub fn is_a(&self, id: &str, broader: &str) -> bool {
        self.lineage(id).any(|term| term == broader)
    }

    /// Whether an output of one data type may feed an input of another.
    pub fn fits(&self, output: &str, input: &str) -> bool {
        output == "any" || self.is_a(output, input)
    }

    pub fn category(&self, id: &str) -> Option<Category> {
        self.0.get(id).map(|term| term.category)
    }

    /// What is wrong with a card's use of a term.
    pub fn check(&self, Word { text, span }: &Word, wanted: Category) -> Option<Finding> {
        let finding = match self.category(text) {
            Some(category) if category == wanted => return None,
            Some(other) => {
                Rule::WRONG_TERM_KIND.at(*span, format!("{} is a {other}, not a {wanted}", quoted(text)))
            }
            None => Rule::UNKNOWN_TERM.at(*span, format!("there is no {wanted} {}", quoted(text))),
        };
        let known = self.0.iter().filter(|(_, term)| term.category == wanted).map(|(id, _)| id.as_str());
        let any = || format!("use one of {}", listed(known.clone(), MOST_LISTED));
        Some(finding.fix(did_you_mean(text, known.clone()).unwrap_or_else(any)))
    }

    /// Adds the terms of an `extensions.yaml`.
    pub fn extend(&mut self, file: &Item, findings: &mut Vec<Finding>) {
        const FAULTS: Faults = Faults { missing: Rule::BAD_TERM, mistyped: Rule::BAD_TERM };
        let Some(mut fields) = Fields::of(file, "file of terms", FAULTS, findings) else { return };
        let mut added = Vec::new();
        for item in fields.list("terms") {
            added.extend(Fields::of(item, "term", FAULTS, fields.findings).and_then(|term| self.add(term)));
        }
        fields.findings.extend(added.iter().filter_map(|(id, broader)| self.misplaced(id, broader.as_ref())));
    }

    /// Gives its id and its `broader`.
    fn add(&mut self, mut fields: Fields<'_>) -> Option<(Word, Option<Word>)> {
        let (id, kind) = (fields.required_word("id", "acme/diff"), fields.required_word("kind", "data-type"));
        let (broader, id, kind) = (fields.word("broader"), id?, kind?);
        let name = quoted(&id.text);
        let refusal = match Category::ALL.into_iter().find(|category| category.to_string() == kind.text) {
            None => (Rule::BAD_TERM.at(kind.span, format!("there is no kind {}", quoted(&kind.text))))
                .fix("use `node-type`, `data-type`, `tool` or `risk-marker`"),
            Some(Category::Phase) => (Rule::PHASE_NOT_EXTENSIBLE
                .at(kind.span, "a bundle cannot add a phase"))
            .fix(format!("use the five that there are: `{}`", PHASES.join("`, `"))),
            _ if self.0.contains_key(&id.text) => {
                Rule::BAD_TERM.at(id.span, format!("{name} is a term already")).fix("give it another id")
            }
            _ if !id.text.contains('/') => Rule::BAD_TERM
                .at(id.span, format!("{name} has no namespace"))
                .fix("write it as `namespace/term`"),
            Some(category) => {
                let term = Term { category, broader: broader.as_ref().map(|word| word.text.clone()) };
                self.0.insert(id.text.clone(), term);
                return Some((id, broader));
            }
        };
        fields.findings.push(refusal);
        None
    }

    fn misplaced(&self, id: &Word, broader: Option<&Word>) -> Option<Finding> {
        let (name, category) = (quoted(&id.text), self.category(&id.text)?);
        let finding = match broader {
            None => Rule::LOCAL_TERM_UNROOTED.at(id.span, format!("{name} is not a kind of any other term")),
            Some(Word { text, span }) if self.category(text) != Some(category) => {
                Rule::DANGLING_POINTER.at(*span, format!("there is no {category} {}", quoted(text)))
            }
            Some(Word { text, span }) if self.is_a(text, &id.text) => {
                Rule::CYCLIC_BROADER.at(*span, format!("{name} comes to be a kind of itself"))
            }
            Some(_) => return None,
        };
        Some(finding.fix(format!("set `broader` to a {category} that is built in, or leads to one")))
    }
}
