//! Which card each node is an instance of.

use std::collections::HashSet;

use semver::Version;

use super::card::{Card, is_id};
use super::digest;
use super::folder::Folder;
use crate::dot::Span;
use crate::pipeline::attribute::Key;
use crate::pipeline::flatten::{Flat, FlatNode};
use crate::pipeline::{Finding, Rule, did_you_mean};
use crate::text::quoted;

/// Each node's card. Where it has none, that has been reported.
pub fn resolve<'f>(
    flat: &Flat<'_>,
    folder: &'f Folder,
    findings: &mut Vec<Finding>,
) -> Vec<Option<&'f Card>> {
    let mut named = HashSet::new();
    let mut resolve = |node: &FlatNode<'_>| {
        let (id, version, span) = written(node);
        let (pin, name) = (format!("{id}@{version}"), quoted(node.id));
        let Some((card, digest)) = folder.cards.get(&pin) else {
            if !folder.faulty.contains(&pin) && !folder.faulty.contains(&id) {
                findings.push(unresolved(node, &id, &version, span, folder));
            }
            named.insert(id);
            return None;
        };
        if let Some((pinned, span)) = node.attributes.text_and_span(Key::Digest)
            && !digest::starts_with(digest, &pinned)
        {
            let message = format!("{} is not the card whose digest {name} pins", quoted(&pin));
            let fix = format!("undo the change to the card; or, if it is meant, pin `{digest}`");
            findings.push(Rule::DIGEST_MISMATCH.at(span, message).fix(fix));
        }
        named.insert(pin);
        Some(card)
    };
    let cards = flat.nodes.iter().map(&mut resolve).collect();
    let orphans = folder
        .cards
        .iter()
        .filter(|(pin, (card, _))| !named.contains(*pin) && !named.contains(&card.id.text));
    findings.extend(orphans.map(|(pin, (card, _))| {
        (Rule::ORPHAN_CARD.at(card.span(), format!("no node uses {}", quoted(pin))))
            .fix("pin it with a node's `card`, or remove it")
    }));
    cards
}

/// The id and version that a node gives. Without `card`, its own id is the card's.
fn written(node: &FlatNode<'_>) -> (String, String, Span) {
    let text = |key| node.attributes.text(key).map(|text| text.trim().to_owned());
    let span = node.attributes.span(Key::Card).or(node.attributes.span(Key::Version)).unwrap_or(node.span);
    match text(Key::Card) {
        Some(pin) => {
            let (id, version) = pin.split_once('@').unwrap_or((&pin, ""));
            (id.to_owned(), version.to_owned(), span)
        }
        None => (node.id.to_owned(), text(Key::Version).unwrap_or_default(), span),
    }
}

fn unresolved(node: &FlatNode<'_>, id: &str, version: &str, span: Span, folder: &Folder) -> Finding {
    let (name, card) = (quoted(node.id), quoted(id));
    let prefix = format!("{id}@");
    let versions = folder.cards.range(prefix.clone()..).map(|(pin, _)| pin);
    let present = versions.take_while(|pin| pin.starts_with(&prefix)).last();
    let suggestion = present.map(|pin| format!("write `card=\"{pin}\"`"));
    let means_a_card =
        node.attributes.has(Key::Card) || present.is_some() || !version.is_empty() && is_id(id);
    if !means_a_card {
        return Rule::MISSING_CARD.at(span, format!("{name} names no card")).fix("add `card=\"id@1.0.0\"`");
    }
    if !is_id(id) || Version::parse(version).is_err() {
        return (Rule::UNPINNED_CARD.at(span, format!("{name} does not pin one exact version of {card}")))
            .fix(suggestion.unwrap_or_else(|| "write it as `card=\"id@1.0.0\"`".into()));
    }
    let pin = prefix + version;
    let fix = suggestion.or_else(|| did_you_mean(&pin, folder.cards.keys()));
    (Rule::MISSING_CARD.at(span, format!("there is no card {}", quoted(&pin)))).fix(
        fix.unwrap_or_else(|| "add a file with that `id` and `version` to `cards/`, beside the graph".into()),
    )
}
