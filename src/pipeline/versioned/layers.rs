//! The places that a turn's settings come from, in their order: node, profiles, stylesheet and graph.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::dot::Span;
use crate::pipeline::attribute::versioned::{PROFILE_PREFIX, name, turn_setting};
use crate::pipeline::attribute::{Attributes, Key};
use crate::pipeline::flatten::{Flat, FlatNode};
use crate::pipeline::role::{Role, of_shape, of_type};
use crate::pipeline::stylesheet::Stylesheet;
use crate::pipeline::{Finding, Rule, did_you_mean};
use crate::text::quoted;

const PROFILE_FIELDS: [Key; 5] = [Key::Harness, Key::Model, Key::Effort, Key::Connection, Key::Provider];

struct Profile {
    span: Span,
    fields: HashMap<Key, Arc<str>>,
}

/// What one graph has to say of its nodes' turns.
pub struct Layers<'a> {
    graph: &'a Attributes,
    profiles: BTreeMap<String, Profile>,
    stylesheet: Stylesheet,
    /// The selectors that would match some node, which may be one that the graph imports.
    matched: RefCell<HashSet<String>>,
    importer: Option<Importer<'a>>,
}

/// The graph that imports this one. It has its say where this one is silent.
#[derive(Clone, Copy)]
pub struct Importer<'a> {
    pub(super) layers: &'a Layers<'a>,
    pub(super) placeholder: &'a FlatNode<'a>,
}

/// A node as a stylesheet sees it.
struct Subject {
    id: String,
    classes: Vec<String>,
    kind: &'static str,
}

pub struct Setting {
    pub value: Arc<str>,
    /// Where it came from, in words.
    pub origin: String,
}

impl<'a> Layers<'a> {
    pub fn read(flat: &'a Flat<'a>, importer: Option<Importer<'a>>, findings: &mut Vec<Finding>) -> Self {
        let graph = &flat.attributes;
        let stylesheet = stylesheet(&graph.text(Key::StyleRules).unwrap_or_default()).unwrap_or_else(|why| {
            let span = graph.span(Key::StyleRules).unwrap_or_default();
            let finding = Rule::STYLESHEET_SYNTAX.at(span, format!("the stylesheet does not parse: {why}"));
            findings.push(finding.fix("write rules such as `.review { model: opus; effort: high; }`"));
            Stylesheet::default()
        });
        let mut profiles = BTreeMap::new();
        for (attribute, written) in &flat.variables {
            let attribute = attribute.to_lowercase();
            let Some(name) = attribute.strip_prefix(PROFILE_PREFIX) else { continue };
            let span = written.key.span.through(written.value.span);
            let fields = profile_fields(&written.value.text).unwrap_or_else(|why| {
                let message = format!("in the profile {}, {why}", quoted(name));
                let fix = "give each of `harness`, `model`, `effort`, `connection` and `provider` at most once, \
                           as in `harness=codex effort=high`";
                findings.push(Rule::ATTRIBUTE_VALUE.at(span, message).fix(fix));
                HashMap::new()
            });
            profiles.insert(name.to_owned(), Profile { span, fields });
        }
        let layers = Self { graph, profiles, stylesheet, matched: RefCell::default(), importer };
        findings.extend(selections(flat).filter_map(|(name, span)| layers.unknown_profile(&name, span)));
        layers
    }

    fn unknown_profile(&self, name: &str, span: Span) -> Option<Finding> {
        (!self.profiles.contains_key(name)).then(|| {
            let known = Vec::from_iter(self.profiles.keys().map(String::as_str));
            let declare =
                || format!("declare it on the graph, as {}", quoted(&format!("{PROFILE_PREFIX}{name}")));
            (Rule::ATTRIBUTE_VALUE.at(span, format!("there is no profile {}", quoted(name))))
                .fix(did_you_mean(name, known.iter()).unwrap_or_else(declare))
        })
    }

    /// Records which rules match a node.
    pub fn note(&self, node: &FlatNode<'_>, role: Role) {
        for (layers, Subject { id, classes, kind }) in self.outwards(node, role) {
            let classes = classes.iter().map(|class| format!(".{class}"));
            layers.matched.borrow_mut().extend(classes.chain([format!("#{id}"), kind.into(), "*".into()]));
        }
    }

    pub fn unused(&self, flat: &Flat<'_>) -> Vec<Finding> {
        let selected: HashSet<_> = selections(flat).map(|(name, _)| name).collect();
        let profiles =
            self.profiles.iter().filter(|(name, _)| !selected.contains(*name)).map(|(name, profile)| {
                (Rule::UNUSED_SETTING
                    .at(profile.span, format!("nothing selects the profile {}", quoted(name))))
                .fix("name it in a `profile` attribute, or remove it")
            });
        let (matched, span) = (self.matched.borrow(), self.graph.span(Key::StyleRules).unwrap_or_default());
        let rules =
            self.stylesheet.selectors().filter(|selector| !matched.contains(*selector)).map(|selector| {
                (Rule::UNUSED_SETTING
                    .at(span, format!("the stylesheet's {} matches no node", quoted(selector))))
                .fix("select `*`, a kind such as `agent`, a `.class` or an `#id`")
            });
        profiles.chain(rules).collect()
    }

    /// The first value for any of `keys`, which are a setting's harness-specific name and then its own.
    pub fn setting(&self, node: &FlatNode<'_>, role: Role, keys: &[Key]) -> Option<Setting> {
        let among = |owner: &str, lookup: &dyn Fn(Key) -> Option<Arc<str>>| {
            let setting = |key| {
                Some(Setting {
                    value: lookup(key)?.trim().into(),
                    origin: format!("{owner} `{}`", name(key)),
                })
            };
            keys.iter().copied().find_map(setting)
        };
        let inherited = |(layers, subject): (&Layers<'_>, Subject)| {
            let the = if std::ptr::eq(layers.graph, self.graph) { "the" } else { "the importing" };
            let styled = |key| layers.stylesheet.setting(key, &subject.id, &subject.classes, subject.kind);
            among(&format!("{the} stylesheet's"), &styled)
                .or_else(|| among(&format!("{the} graph's"), &|key| layers.graph.text(key)))
                .or_else(|| layers.in_profile(layers.graph, &format!("{the} graph's"), keys))
        };
        among("the node's", &|key| node.attributes.text(key))
            .or_else(|| self.in_profile(&node.attributes, "the node's", keys))
            .or_else(|| self.outwards(node, role).find_map(inherited))
    }

    fn in_profile(&self, selector: &Attributes, owner: &str, keys: &[Key]) -> Option<Setting> {
        let (name, _) = selection(selector)?;
        let value = keys.iter().find_map(|key| self.profiles.get(&name)?.fields.get(key))?;
        Some(Setting { value: Arc::clone(value), origin: format!("{owner} profile {}", quoted(&name)) })
    }

    /// This graph and each that imports it, with the node as that graph knows it.
    fn outwards(&self, node: &FlatNode<'_>, role: Role) -> impl Iterator<Item = (&Layers<'_>, Subject)> {
        let own = Subject { id: node.id.to_owned(), classes: node.classes(), kind: role.noun() };
        std::iter::successors(Some((self, own)), |(layers, inner): &(&Layers<'_>, Subject)| {
            let Importer { layers, placeholder } = layers.importer?;
            let (id, classes) = (format!("{}.{}", placeholder.id, inner.id), placeholder.classes());
            Some((layers, Subject { id, classes: [&classes[..], &inner.classes].concat(), kind: inner.kind }))
        })
    }
}

fn selection(attributes: &Attributes) -> Option<(String, Span)> {
    attributes.text_and_span(Key::Profile).map(|(name, span)| (name.trim().to_lowercase(), span))
}

fn selections(flat: &Flat<'_>) -> impl Iterator<Item = (String, Span)> {
    flat.nodes.iter().map(|node| &node.attributes).chain([&flat.attributes]).filter_map(selection)
}

fn profile_fields(written: &str) -> Result<HashMap<Key, Arc<str>>, String> {
    let mut fields = HashMap::new();
    for field in written.split(|c: char| c == ',' || c.is_whitespace()).filter(|field| !field.is_empty()) {
        let (name, value) = field.split_once('=').ok_or_else(|| format!("{} has no value", quoted(field)))?;
        if turn_setting(name).is_none_or(|(key, _)| !PROFILE_FIELDS.contains(&key)) {
            return Err(format!("{} is not a field", quoted(name)));
        }
        let (key, value) = checked(name, value)?;
        if fields.insert(key, value).is_some() {
            return Err(format!("{} is there twice", quoted(name)));
        }
    }
    Ok(fields)
}

fn stylesheet(written: &str) -> Result<Stylesheet, String> {
    let kind = |word: &str| {
        of_shape(word)
            .or_else(|| of_type(word))
            .map_or_else(|| word.replace('_', "-"), |role| role.noun().into())
    };
    Stylesheet::parse_with(written, |property, value| checked(property, value).map(Some), kind)
}

fn checked(name: &str, value: &str) -> Result<(Key, Arc<str>), String> {
    let (key, kind) = turn_setting(name).ok_or_else(|| format!("{} is not a model setting", quoted(name)))?;
    Ok((key, kind.text(name, value)?))
}
