//! A gate's choices as a terminal offers them: each with something short to type.

use crate::engine::{Choices, Selection};
use crate::text::one_line;

/// For each choice its key; or, where several share that, its place in the list.
pub fn keys(choices: &Choices<'_>) -> Vec<String> {
    let key = |index: usize| {
        let (key, number) = (choices.all[index].key.to_string(), (index + 1).to_string());
        match (named(choices, &key), named(choices, &number)) {
            (Some(chosen), _) if chosen == index => key,
            (_, None) => number,
            (_, Some(_)) => one_line(choices.all[index].label, 100),
        }
    };
    (0..choices.all.len()).map(key).collect()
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

fn named(choices: &Choices<'_>, word: &str) -> Option<usize> {
    let chosen = choices.select(&Selection::Named(word.to_owned()))?;
    choices.all.iter().position(|choice| std::ptr::eq(choice.edge, chosen.edge))
}
