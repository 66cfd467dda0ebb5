//! The lists that declare names: `inputs`, `defaults`, `outputs` and `facts`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::pipeline::attribute::{Attributes, Key, versioned};
use crate::pipeline::{Field, FieldKind, Finding, Input, Rule};
use crate::text::{Pattern, pattern, quoted};

type Kinds = [(&'static str, FieldKind)];

const OUTPUTS: &Kinds = &[
    ("choice", FieldKind::Choice),
    ("text", FieldKind::Text),
    ("json", FieldKind::Json),
    ("work", FieldKind::Work),
];
const FACTS: &Kinds = &[("bool", FieldKind::Bool), ("number", FieldKind::Number), ("text", FieldKind::Text)];
/// The keys of the context that the engine sets.
static RESERVED: Pattern = Pattern::new(|| {
    pattern(r"^((context|graph|human\.gate|internal)\..*|outcome|outcome\.status|preferred_label)$")
});

pub fn inputs(graph: &Attributes, path: &str, source: &str, findings: &mut Vec<Finding>) -> Vec<Input> {
    let names = graph.words(Key::Inputs);
    let (declared, mut seen) = (names.iter().map(String::as_str).collect(), HashSet::new());
    let checked = names.iter().try_for_each(|name| check_name(name, &mut seen).and(check_unreserved(name)));
    reported(graph, Key::Inputs, "write names, as in `inputs=\"issue, depth\"`", findings, checked);
    let written = graph.text(Key::Defaults).unwrap_or_default();
    let fix = "give values to declared inputs, as in `defaults=\"depth=2, tone=plain\"`";
    let defaults = reported(graph, Key::Defaults, fix, findings, defaults(&written, &declared));

    let line = source[..graph.span(Key::Inputs).unwrap_or_default().start].split('\n').count();
    let place: Arc<str> = format!("{path}:{line}").into();
    let input = |name: &String| Input {
        name: name.clone(),
        default: defaults.get(name.as_str()).map(ToString::to_string),
        place: Arc::clone(&place),
    };
    names.iter().map(input).collect()
}

/// A value runs up to the next `name=` that follows a comma or, if that is an input, a space.
fn defaults<'t>(mut rest: &'t str, declared: &HashSet<&str>) -> Result<BTreeMap<&'t str, &'t str>, String> {
    static NEXT: Pattern = Pattern::new(|| pattern(r"([,\s])\s*([A-Za-z_][\w.-]*)\s*="));
    let is_separator = |c: char| c == ',' || c.is_whitespace();
    let mut defaults = BTreeMap::new();
    while let Some(written) = Some(rest.trim_start_matches(is_separator)).filter(|rest| !rest.is_empty()) {
        let (name, after) =
            written.split_once('=').ok_or_else(|| format!("{} has no value", quoted(written)))?;
        let (name, value) = (name.trim(), after.trim_start());
        let in_quotes =
            ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split_once(quote));
        let bare = || {
            let mut ends =
                NEXT.captures_iter(after).filter(|next| &next[1] == "," || declared.contains(&next[2]));
            let (value, rest) =
                after.split_at(ends.next().map_or(after.len(), |next| next.get_match().start()));
            (value.trim_start().trim_end_matches(is_separator), rest)
        };
        let value;
        (value, rest) = in_quotes.unwrap_or_else(bare);
        if !declared.contains(name) {
            return Err(format!("{} is not among the `inputs`", quoted(name)));
        }
        if defaults.insert(name, value).is_some() {
            return Err(format!("{} is there twice", quoted(name)));
        }
    }
    Ok(defaults)
}

pub fn outputs(node: &str, attributes: &Attributes, findings: &mut Vec<Finding>) -> Vec<Field> {
    let read = fields(attributes.text(Key::Outputs).as_deref(), OUTPUTS, |name| Ok(format!("{node}.{name}")));
    let fix = "write `name:kind`, with commas between; the kinds are `choice`, `text`, `json` and `work`";
    reported(attributes, Key::Outputs, fix, findings, read)
}

pub fn facts(attributes: &Attributes, findings: &mut Vec<Finding>) -> Vec<Field> {
    let key = |name: &str| check_unreserved(name).map(|()| name.to_owned());
    let read = fields(attributes.text(Key::Facts).as_deref(), FACTS, key);
    let fix = "write `dotted.name:kind`, with commas between; the kinds are `bool`, `number` and `text`";
    reported(attributes, Key::Facts, fix, findings, read)
}

fn fields(
    list: Option<&str>,
    kinds: &Kinds,
    key: impl Fn(&str) -> Result<String, String>,
) -> Result<Vec<Field>, String> {
    let mut seen = HashSet::new();
    let items = list.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty());
    items
        .map(|item| {
            let (name, kind) = item.split_once(':').ok_or_else(|| format!("{} has no kind", quoted(item)))?;
            let known = kinds.iter().find(|(known, _)| known.eq_ignore_ascii_case(kind.trim()));
            let (name, (_, kind)) =
                (name.trim(), known.ok_or_else(|| format!("there is no kind {}", quoted(kind)))?);
            check_name(name, &mut seen)?;
            Ok(Field { name: name.to_owned(), key: key(name)?, kind: *kind })
        })
        .collect()
}

fn check_name<'t>(name: &'t str, seen: &mut HashSet<&'t str>) -> Result<(), String> {
    static NAME: Pattern = Pattern::new(|| pattern(r"^[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*$"));
    match () {
        () if !NAME.is_match(name) => Err(format!("{} is not a name", quoted(name))),
        () if !seen.insert(name) => Err(format!("{} is there twice", quoted(name))),
        () => Ok(()),
    }
}

fn check_unreserved(name: &str) -> Result<(), String> {
    if RESERVED.is_match(name) {
        return Err(format!("{} is a name that only the engine may set", quoted(name)));
    }
    Ok(())
}

fn reported<T: Default>(
    attributes: &Attributes,
    key: Key,
    fix: &str,
    findings: &mut Vec<Finding>,
    read: Result<T, String>,
) -> T {
    read.unwrap_or_else(|problem| {
        let message = format!("in `{}`, {problem}", versioned::name(key));
        findings.push(Rule::ATTRIBUTE_VALUE.at(attributes.span(key).unwrap_or_default(), message).fix(fix));
        T::default()
    })
}
