//! The files around a topology: its cards, its manifest and its own terms.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

use super::card::Card;
use super::fields::{Faults, Fields};
use super::terms::Terms;
use super::{bump, digest, tree};
use crate::dot::Span;
use crate::pipeline::discovery::stem;
use crate::pipeline::files::{Document, References};
use crate::pipeline::{Finding, Rule, join};
use crate::text::{grouped, quoted};

const CARDS: &str = "cards";
const MANIFESTS: [&str; 3] = ["blueprint.yaml", "blueprint.yml", "blueprint.json"];
const EXTENSIONS: [&str; 2] = ["ontology/extensions.yaml", "extensions.yaml"];
const MOST_CARDS: usize = 2000;

pub struct Folder {
    pub manifest: Manifest,
    pub terms: Terms,
    /// The sound cards with their digests, by `id@version`.
    pub cards: BTreeMap<String, (Card, String)>,
    /// What the faulty cards call themselves, and what their files are called.
    pub faulty: HashSet<String>,
}

#[derive(Default)]
pub struct Manifest {
    pub title: Option<String>,
    pub summary: Option<String>,
}

/// Every place where a new file would change the bundle whose graph is in `folder`.
pub fn places(folder: &str) -> Vec<String> {
    [CARDS].iter().chain(&MANIFESTS).chain(&EXTENSIONS).filter_map(|name| join(folder, name)).collect()
}

/// As seen from the graph, in order.
pub fn card_files(references: &References<'_>) -> Result<Vec<String>, String> {
    let mut names = references.list(CARDS)?;
    names.retain(|name| [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end)));
    if names.len() > MOST_CARDS {
        return Err(format!("has over {} cards", grouped(MOST_CARDS)));
    }
    names.sort();
    Ok(names.iter().map(|name| format!("{CARDS}/{name}")).collect())
}

/// `header` stands in for a file that cannot be read, and so has no line to point at.
pub fn read(header: Span, references: &mut References<'_>, findings: &mut Vec<Finding>) -> Folder {
    let mut reader = Reader { header, references, findings };
    let (manifest, terms) = (reader.manifest().unwrap_or_default(), reader.terms());
    let mut folder = Folder { manifest, terms, cards: BTreeMap::new(), faulty: HashSet::new() };
    let files = card_files(reader.references).map_err(|why| reader.refuse(Rule::FILE_REFERENCE, CARDS, &why));
    for name in files.unwrap_or_default() {
        match reader.card(&name, &folder.terms) {
            Some(card) if card.is_sound => reader.findings.extend(folder.add(card)),
            other => folder.faulty.extend(
                other.into_iter().flat_map(|card| [card.pin(), card.id.text]).chain([stem(&name).to_owned()]),
            ),
        }
    }
    findings.extend(bump::check(folder.cards.values().map(|(card, _)| card)));
    folder
}

impl Folder {
    /// Fails if another card has its id and version.
    fn add(&mut self, card: Card) -> Option<Finding> {
        let digest = digest::of_card(&card);
        match self.cards.entry(card.pin()) {
            Entry::Vacant(place) => {
                place.insert((card, digest));
                None
            }
            Entry::Occupied(first) => (first.get().1 != digest).then(|| {
                let message = format!("another file has {} too, with other content", quoted(first.key()));
                Rule::DIGEST_MISMATCH
                    .at(card.version.span, message)
                    .fix("give the changed card a new version")
            }),
        }
    }
}

struct Reader<'a, 'f> {
    header: Span,
    references: &'a mut References<'f>,
    findings: &'a mut Vec<Finding>,
}

impl Reader<'_, '_> {
    fn card(&mut self, name: &str, terms: &Terms) -> Option<Card> {
        let document = self.document(name, Rule::CARD_PARSE_ERROR)?;
        Card::read(&self.tree(&document, Rule::CARD_PARSE_ERROR)?, terms, self.findings)
    }

    fn manifest(&mut self) -> Option<Manifest> {
        let rule = Rule::BAD_MANIFEST;
        let document = MANIFESTS.iter().find_map(|name| self.document(name, rule))?;
        let file = self.tree(&document, rule)?;
        let mut fields =
            Fields::of(&file, "manifest", Faults { missing: rule, mistyped: rule }, self.findings)?;
        Some(Manifest { title: fields.text("title"), summary: fields.text("summary") })
    }

    fn terms(&mut self) -> Terms {
        let mut terms = Terms::core();
        let copies: Vec<_> =
            EXTENSIONS.iter().filter_map(|name| self.document(name, Rule::BAD_TERM)).collect();
        if let [first, second] = &copies[..]
            && first.text != second.text
        {
            let message = format!("this file differs from `{}`", EXTENSIONS[0]);
            let finding = Rule::CONFLICTING_TERMS.at(Span { file: second.file, ..Span::at(0) }, message);
            self.findings.push(finding.fix("keep one of the two"));
        }
        if let Some(file) = copies.first().and_then(|document| self.tree(document, Rule::BAD_TERM)) {
            terms.extend(&file, self.findings);
        }
        terms
    }

    /// Only beside the graph: a file at the repository's root is no part of the bundle.
    fn document(&mut self, name: &str, rule: Rule) -> Option<Document> {
        let path = join(self.references.folder(), name)?;
        self.references.at(&path).map_err(|why| self.refuse(rule, name, &why)).ok()?
    }

    fn tree(&mut self, document: &Document, rule: Rule) -> Option<tree::Item> {
        tree::parse(document, rule).map_err(|finding| self.findings.push(finding)).ok()
    }

    fn refuse(&mut self, rule: Rule, name: &str, why: &str) {
        let finding = rule.at(self.header, format!("{} {why}", quoted(name)));
        self.findings.push(finding.fix("keep the bundle's files in this repository, as UTF-8 text"));
    }
}
