//! One card: its fields, and what can be wrong with them.

use std::collections::HashSet;

use semver::Version;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::fields::{Faults, Fields, Word};
use super::terms::{Category, PHASES, Terms};
use super::tree::{Entry, Item, Value};
use crate::dot::Span;
use crate::pipeline::{Finding, Rule, Severity, did_you_mean};
use crate::text::{Pattern, pattern, quoted};

const FAULTS: Faults = Faults { missing: Rule::MISSING_FIELD, mistyped: Rule::BAD_TYPE };
const KNOWN: &str = "id version name type action spec phase phases tools mcp params inputs outputs dependencies \
    cannot will_not willNot risk_markers riskMarkers model agent skill notes author provenance";
const RETIRED: [&str; 4] = ["requires_human", "requiresHuman", "ontology_version", "ontologyVersion"];
const SHORTEST_SPEC: usize = 40;
const DEEPEST_PARAMS: usize = 100;
/// Every output of an edge's source is tried against every input of its target.
const MOST_PORTS: usize = 64;

/// It serializes as just what its digest covers.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub id: Word,
    pub version: Word,
    pub name: String,
    pub r#type: Word,
    pub action: String,
    pub spec: Word,
    pub phases: Vec<Word>,
    pub tools: Vec<Word>,
    pub mcp: Vec<Word>,
    pub params: Map<String, Json>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub dependencies: Vec<Word>,
    pub cannot: Vec<Word>,
    pub will_not: Vec<Word>,
    pub risk_markers: Vec<Word>,
    /// `model`, `agent`, `skill` and `notes`, as far as they are written.
    #[serde(flatten)]
    pub remarks: Map<String, Json>,
    #[serde(skip)]
    pub is_sound: bool,
}

#[derive(Serialize)]
pub struct Port {
    pub name: String,
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    required: Option<bool>,
}

impl Port {
    pub fn is_required(&self) -> bool {
        self.required != Some(false)
    }
}

pub fn is_id(text: &str) -> bool {
    static ID: Pattern = Pattern::new(|| pattern(r"^([a-z0-9]+(-[a-z0-9]+)*/)?[a-z0-9]+(-[a-z0-9]+)*$"));
    ID.is_match(text)
}

impl Card {
    /// A faulty card is read as far as it goes, so that the nodes that pin it are not blamed as well.
    pub fn read(file: &Item, terms: &Terms, findings: &mut Vec<Finding>) -> Option<Self> {
        let earlier = findings.len();
        let fields = &mut Fields::of(file, "card", FAULTS, findings)?;
        let risk_markers = fields.spelling("risk_markers", "riskMarkers");
        let mut required = |name, example| fields.required_word(name, example).unwrap_or_default();
        let mut card = Self {
            id: required("id", "code-builder"),
            version: required("version", "1.0.0"),
            name: required("name", "Builder").text,
            r#type: required("type", "agent"),
            action: required("action", "build").text,
            spec: required("spec", "Write the code that the goal describes."),
            phases: phases(fields, terms),
            tools: listed_terms(fields, "tools", Category::Tool, terms),
            mcp: fields.words("mcp"),
            params: params(fields).unwrap_or_default(),
            inputs: ports(fields, "inputs", terms),
            outputs: ports(fields, "outputs", terms),
            dependencies: fields.words("dependencies"),
            cannot: listed_terms(fields, "cannot", Category::DataType, terms),
            will_not: fields.words(fields.spelling("will_not", "willNot")),
            risk_markers: listed_terms(fields, risk_markers, Category::RiskMarker, terms),
            remarks: (["model", "agent", "skill", "notes"].into_iter())
                .filter_map(|name| Some((name.to_owned(), fields.text(name)?.into())))
                .collect(),
            is_sound: false,
        };
        drop((fields.text("author"), fields.text("provenance")));
        fields.findings.extend(fields.entries().iter().filter_map(stray));
        card.check(terms, fields.findings);
        card.is_sound = findings[earlier..].iter().all(|finding| finding.rule.severity != Severity::Error);
        Some(card)
    }

    fn check(&self, terms: &Terms, findings: &mut Vec<Finding>) {
        let Self { id, version, r#type, spec, .. } = self;
        let is_there = |word: &Word| !word.text.is_empty();
        if is_there(id) && !is_id(&id.text) {
            let finding = Rule::BAD_ID.at(id.span, format!("{} cannot be a card's id", quoted(&id.text)));
            findings.push(finding.fix("join lower-case words with hyphens, as in `acme/code-builder`"));
        }
        if is_there(version) && Version::parse(&version.text).is_err() {
            let message = format!("{} is not a full version", quoted(&version.text));
            findings
                .push(Rule::BAD_VERSION.at(version.span, message).fix("write three numbers, as in `1.0.0`"));
        }
        findings.extend(terms.check(r#type, Category::NodeType).filter(|_| is_there(r#type)));
        if is_there(spec) && spec.text.trim().chars().count() < SHORTEST_SPEC {
            let message = format!("this `spec` has under {SHORTEST_SPEC} characters");
            findings
                .push(Rule::SPEC_TOO_THIN.at(spec.span, message).fix("say all that the step has to know"));
        }
        if terms.is_a(&r#type.text, "shell-tool") && self.command().is_none() {
            let finding =
                Rule::MISSING_COMMAND.at(r#type.span, "this card has no command, so an agent runs it");
            findings.push(finding.fix("add `params: {tool_command: make test}`"));
        }
        let data_types =
            self.will_not.iter().filter(|it| terms.category(&it.text) == Some(Category::DataType));
        findings.extend(data_types.map(|Word { text, span }| {
            (Rule::PROHIBITION_MISFILED.at(*span, format!("nothing keeps {} from this card", quoted(text))))
                .fix("move it to `cannot`, which is enforced")
        }));
    }

    /// As a node names it.
    pub fn pin(&self) -> String {
        format!("{}@{}", self.id.text, self.version.text)
    }

    pub fn span(&self) -> Span {
        self.id.span
    }

    pub fn model(&self) -> Option<&str> {
        self.remarks.get("model")?.as_str()
    }

    pub fn command(&self) -> Option<&str> {
        self.params.get("tool_command")?.as_str().filter(|command| !command.trim().is_empty())
    }

    pub fn iteration_cap(&self) -> Option<u32> {
        ["max_iterations", "maxIterations", "max_retries"].iter().find_map(|name| {
            let value = self.params.get(*name)?;
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
            (number >= 0.0 && number.fract() == 0.0).then_some(number as u32)
        })
    }
}

fn stray(Entry { key, span, .. }: &Entry) -> Option<Finding> {
    if RETIRED.contains(&key.as_str()) {
        return Some(Rule::RETIRED_FIELD.at(*span, format!("`{key}` is no longer read")).fix("remove it"));
    }
    let known = KNOWN.split(' ');
    known.clone().all(|name| name != key).then(|| Finding {
        fix: did_you_mean(key, known),
        ..Rule::UNKNOWN_FIELD.at(*span, format!("{} means nothing on a card", quoted(key)))
    })
}

fn listed_terms(fields: &mut Fields<'_>, name: &str, category: Category, terms: &Terms) -> Vec<Word> {
    let words = fields.words(name);
    fields.findings.extend(words.iter().filter_map(|word| terms.check(word, category)));
    words
}

fn phases(fields: &mut Fields<'_>, terms: &Terms) -> Vec<Word> {
    let name = fields.spelling("phase", "phases");
    let mut phases = match fields.get(name) {
        Some(Item { value: Value::List(_), .. }) => fields.words(name),
        _ => Vec::from_iter(fields.word(name)),
    };
    let mut seen = HashSet::new();
    phases.retain(|Word { text, span }| {
        let (phase, choices) = (quoted(text), format!("use one of `{}`", PHASES.join("`, `")));
        let finding = if text.contains('/') {
            Rule::NAMESPACED_PHASE.at(*span, format!("{phase} has a namespace, as no phase can")).fix(choices)
        } else if terms.category(text) != Some(Category::Phase) {
            Rule::UNKNOWN_PHASE.at(*span, format!("there is no phase {phase}")).fix(choices)
        } else if !seen.insert(text.clone()) {
            Rule::DUPLICATE_PHASE.at(*span, format!("{phase} is listed twice")).fix("remove one")
        } else {
            return true;
        };
        fields.findings.push(finding);
        false
    });
    phases
}

fn params(fields: &mut Fields<'_>) -> Option<Map<String, Json>> {
    let item = fields.get("params")?;
    match item.json(DEEPEST_PARAMS) {
        Some(Json::Object(params)) => Some(params),
        Some(_) => fields.mistyped("params", item, "a mapping", "write its entries as `key: value`"),
        None => {
            let finding = Rule::BAD_TYPE.at(item.span, "`params` cannot be written as JSON");
            fields
                .findings
                .push(finding.fix(format!("use finite numbers, at most {DEEPEST_PARAMS} levels deep")));
            None
        }
    }
}

fn ports(card: &mut Fields<'_>, side: &str, terms: &Terms) -> Vec<Port> {
    card.require(side, "[]");
    let (listed, mut names) = (card.list(side), HashSet::new());
    if let Some(surplus) = listed.get(MOST_PORTS) {
        let finding = Rule::BAD_TYPE.at(surplus.span, format!("this card has over {MOST_PORTS} {side}"));
        card.findings.push(finding.fix("split it into several"));
    }
    let port = |item| {
        let mut fields = Fields::of(item, "port", FAULTS, card.findings)?;
        let (name, r#type) = (fields.required_word("name", "build"), fields.required_word("type", "code"));
        let description = fields.text("description");
        let required = fields.flag("required").filter(|_| side == "inputs");
        fields.findings.extend(r#type.as_ref().and_then(|word| terms.check(word, Category::DataType)));
        let Word { text: name, span } = name?;
        if !names.insert(name.clone()) {
            let finding = Rule::DUPLICATE_PORT.at(span, format!("two {side} are called {}", quoted(&name)));
            fields.findings.push(finding.fix("rename one"));
        }
        Some(Port { name, r#type: r#type?.text, description, required })
    };
    listed.iter().filter_map(port).collect()
}
