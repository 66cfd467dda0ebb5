//! `$name`, `${name}` and `$context.key` in prompts.

use std::borrow::Cow;

const LONGEST_NAME: usize = 128;

/// Replaces each name that `lookup` knows. Values are not searched for further names.
pub fn expand<'v>(template: &str, mut lookup: impl FnMut(&str) -> Option<Cow<'v, str>>) -> String {
    let mut parts = template.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match candidates(part).find_map(|(name, length)| Some((lookup(name)?, length))) {
            Some((value, length)) => expanded.extend([&value, &part[length..]]),
            None => expanded.extend(["$", part]),
        }
    }
    expanded
}

/// Splits `name=value`, if the name is one that a variable can have.
pub fn assignment(text: &str) -> Option<(String, String)> {
    let (name, value) = text.split_once('=')?;
    is_name(name).then(|| (name.to_owned(), value.to_owned()))
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

/// The names that the text after a `$` may start with, longest first, and the length of each as written.
fn candidates(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let text = &text[..text.floor_char_boundary(LONGEST_NAME)];
    let braced = text.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len());
    // A dot may belong to the name, as in `$context.key`, or to the sentence.
    let dotted = std::iter::successors(Some(&text[..end]), |name| Some(name.rsplit_once('.')?.0));
    (braced.map(|(name, _)| (name, name.len() + 2)).into_iter())
        .chain(dotted.map(|name| (name, name.len())))
        .filter(|(name, _)| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_names_expand_once_and_the_rest_stay() {
        let lookup = |name: &str| match name {
            "goal" => Some("fix $ticket".into()),
            "ticket" => Some("T-1".into()),
            "context.tool.output" => Some("ok".into()),
            _ => None,
        };
        assert_eq!(
            expand(
                "$goal. ${ticket}x $ticket.md $context.tool.output. $goals $HOME ${no} $(ls) $$ $",
                lookup
            ),
            "fix $ticket. T-1x T-1.md ok. $goals $HOME ${no} $(ls) $$ $"
        );
    }
}
