//! Where a bundle has two versions of a card, the step between their numbers must suit the change.

use semver::Version;

use super::card::{Card, Port};
use super::fields::Word;
use crate::pipeline::{Finding, Rule};
use crate::text::quoted;

pub fn check<'a>(cards: impl Iterator<Item = &'a Card>) -> Vec<Finding> {
    let mut cards: Vec<_> = cards
        .filter_map(|card| Some((&card.id.text, Version::parse(&card.version.text).ok()?, card)))
        .collect();
    cards.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    let too_small = |[(id, from, old), (next_id, to, new)]: &[(&String, Version, &Card); 2]| {
        if id != next_id || from.major != to.major {
            return None;
        }
        let major = breakage(old, new).map(|why| (why, Version::new(from.major.saturating_add(1), 0, 0)));
        let minor = || Some((growth(old, new)?, Version::new(from.major, from.minor.saturating_add(1), 0)));
        let (why, least) = major.or_else(|| minor().filter(|_| from.minor == to.minor))?;
        let message = format!("{to} is too small a step from {from}, as {why}");
        Some(Rule::VERSION_BUMP_TOO_SMALL.at(new.version.span, message).fix(format!("make it {least}")))
    };
    cards.array_windows().filter_map(too_small).collect()
}

/// A change that can break a topology that was wired to the old card.
fn breakage(old: &Card, new: &Card) -> Option<String> {
    let lost = |before: &[Port], after: &[Port]| {
        let stays = |port: &&Port| named(after, port).is_some_and(|now| now.r#type == port.r#type);
        let port = before.iter().find(|port| !stays(port))?;
        Some(format!("the port {} is gone or has another type", quoted(&port.name)))
    };
    let is_new_demand =
        |port: &&Port| port.is_required() && !named(&old.inputs, port).is_some_and(Port::is_required);
    (old.r#type.text != new.r#type.text)
        .then(|| "the `type` changed".to_owned())
        .or_else(|| lost(&old.inputs, &new.inputs))
        .or_else(|| lost(&old.outputs, &new.outputs))
        .or_else(|| Some(format!("{} is now required", quoted(&new.inputs.iter().find(is_new_demand)?.name))))
}

/// A change to what the card does or offers that breaks no wiring.
fn growth(old: &Card, new: &Card) -> Option<String> {
    let gained = |before: &[Word], after: &[Word]| {
        let known: std::collections::HashSet<_> = before.iter().map(|word| &word.text).collect();
        after.iter().any(|word| !known.contains(&word.text))
    };
    let changes = [
        ("spec", old.spec.text != new.spec.text),
        ("inputs", old.inputs.len() < new.inputs.len()),
        ("outputs", old.outputs.len() < new.outputs.len()),
        ("phase", gained(&old.phases, &new.phases) || gained(&new.phases, &old.phases)),
        ("tools", gained(&old.tools, &new.tools)),
        ("risk_markers", gained(&old.risk_markers, &new.risk_markers)),
        ("dependencies", gained(&old.dependencies, &new.dependencies)),
        ("params", new.params.keys().any(|key| !old.params.contains_key(key))),
    ];
    changes.iter().find(|(_, has_changed)| *has_changed).map(|(field, _)| format!("`{field}` changed"))
}

fn named<'a>(ports: &'a [Port], like: &Port) -> Option<&'a Port> {
    ports.iter().find(|port| port.name == like.name)
}
