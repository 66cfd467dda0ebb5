//! The tables of `docs/attributes.md`.

use super::table::{DEFINITIONS, Definition, Key, MEANINGS};
use super::value::Type;
use super::versioned::{ATTRIBUTES, PROFILE_PREFIX, Place};
use crate::manual::{self, words};
use crate::pipeline::role::Role;

/// The first attribute of each section, its title, and the page that explains it.
const SECTIONS: [(Key, &str, &str); 10] = [
    (Key::Label, "Nodes", "pipelines.md#nodes"),
    (Key::Condition, "Edges", "pipelines.md#routing"),
    (Key::Goal, "Goals and retries", "pipelines.md#routing"),
    (Key::MaxVisits, "Caps", "pipelines.md#caps"),
    (Key::Stylesheet, "Agents", "agents.md"),
    (Key::Mode, "Gates", "pipelines.md#gates"),
    (Key::CommitMessage, "The commit step", "pipelines.md#the-commit-step"),
    (Key::JoinPolicy, "Branches and children", "parallel.md"),
    (Key::Schedule, "Schedules and events", "schedules.md"),
    (Key::Entry, "Other dialects", "pipelines.md"),
];

fn value(kind: Type) -> String {
    match kind {
        Type::Text | Type::MaybeEmpty => "text".into(),
        Type::Flag => words(["true", "false"]),
        Type::Count(least) => format!("{least} or more"),
        Type::Number => "number".into(),
        Type::Dollars => "dollars".into(),
        Type::Duration => "duration".into(),
        Type::Condition => "condition".into(),
        Type::Word(choices, _) => words(choices),
        Type::Words(choices) => format!("any of {}", words(choices)),
    }
}

fn lower(name: &impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn classic_row(known: &Definition) -> [String; 4] {
    let also = match &known.names[1..] {
        [] => String::new(),
        aliases => format!(" Also written {}.", words(aliases)),
    };
    [
        words(&known.names[..1]),
        Vec::from_iter(known.scopes.iter().map(lower)).join(", "),
        value(known.value),
        format!("{}{also}", MEANINGS[known.key as usize].trim()),
    ]
}

fn classic() -> String {
    let ends = SECTIONS[1..].iter().map(|(next, ..)| *next as usize).chain([DEFINITIONS.len()]);
    let section = |((first, title, page), end): (&(Key, &str, &str), usize)| {
        let rows = DEFINITIONS[*first as usize..end].iter().map(classic_row);
        format!("## [{title}]({page})\n\n{}\n", manual::table(["Attribute", "On", "Value", "Meaning"], rows))
    };
    SECTIONS.iter().zip(ends).map(section).collect()
}

/// Attributes that stand in the same places and take the same values share a row.
fn versioned() -> String {
    let kind = |role: &Role| lower(role).replace("fan", "fan-").replace("exit", "terminal");
    let mut rows: Vec<[String; 3]> = Vec::new();
    for &(name, _, place, takes) in ATTRIBUTES {
        let on = match place {
            Place::Graph | Place::Edge => lower(&place),
            Place::AnyNode => "any node".into(),
            Place::Nodes(roles) => Vec::from_iter(roles.iter().map(kind)).join(", "),
            Place::Turn => "[a turn](versioned.md#turn-settings)".into(),
        };
        let name = format!("`{name}{}`", if name == PROFILE_PREFIX { "NAME" } else { "" });
        match rows.iter_mut().find(|row| row[1] == on && row[2] == value(takes)) {
            Some([names, ..]) => *names += &format!(", {name}"),
            None => rows.push([name, on, value(takes)]),
        }
    }
    rows.sort_by(|[_, on, _], [_, other, _]| on.cmp(other));
    format!(
        "## [The versioned dialect](versioned.md)\n\n{}",
        manual::table(["Attributes", "On", "Value"], rows)
    )
}

#[test]
fn the_page_is_current() {
    manual::expect_part("attributes.md", &(classic() + &versioned()));
}
