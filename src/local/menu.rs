//! A gate's choices as a terminal offers them: each with something short to type.

use crate::engine::{Choices, Selection};
use crate::error::Error;
use crate::text::{one_line, quoted};

/// For each choice its key; or, if any two share one, its place in the list.
pub fn keys(choices: &Choices<'_>) -> Vec<String> {
    let keys = Vec::from_iter(choices.all.iter().map(|choice| choice.key.to_string()));
    if keys.iter().enumerate().all(|(index, key)| named(choices, key) == Some(index)) {
        return keys;
    }
    let number = |index: usize| match (index + 1).to_string() {
        number if named(choices, &number).is_none_or(|chosen| chosen == index) => number,
        _ => one_line(choices.all[index].label, 100),
    };
    (0..keys.len()).map(number).collect()
}

/// What a typed word stands for.
pub fn selection(choices: &Choices<'_>, word: String) -> Selection {
    let listed = keys(choices).iter().position(|key| key == word.trim());
    let name = listed.and_then(|index| {
        let choice = choices.all[index];
        [choice.label, choice.target].into_iter().find(|name| named(choices, name) == Some(index))
    });
    Selection::Named(name.map_or(word, str::to_owned))
}

/// What may be typed, as a sentence.
pub fn instruction(choices: &Choices<'_>) -> String {
    let rest = if choices.takes_free_text() { "a choice's name or your own text" } else { "a choice's name" };
    format!("Type {} or {rest}.", keys(choices).join(", "))
}

pub fn mismatch(word: &str) -> Error {
    Error::new(format!("{} does not name one choice, so the gate is still open", quoted(word)))
}

fn named(choices: &Choices<'_>, word: &str) -> Option<usize> {
    let chosen = choices.select(&Selection::Named(word.to_owned()))?;
    choices.all.iter().position(|choice| std::ptr::eq(choice.edge, chosen.edge))
}
