//! Help with text that is nearly right.

use pest::error::InputLocation;

use crate::text::quoted;

/// The question to ask, if one of `known` is within a slip or two of `written`.
pub fn did_you_mean(written: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let (written, slips) = (written.to_lowercase().replace('-', "_"), (written.len() / 3).min(2));
    let (_, nearest) = (known.into_iter())
        .filter(|name| name.as_ref().len().abs_diff(written.len()) <= slips)
        .map(|name| (strsim::osa_distance(&name.as_ref().to_lowercase(), &written), name.as_ref().to_owned()))
        .min()
        .filter(|(distance, _)| *distance <= slips)?;
    Some(format!("did you mean `{nearest}`?"))
}

/// Why `text` does not parse, given where the parser stopped. `unfinished` is for when that is its end.
pub fn why_unparsed(text: &str, stop: &InputLocation, unfinished: &str) -> String {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = *stop;
    match text[at..].trim() {
        "" => unfinished.to_owned(),
        rest => format!("it makes no sense from {}", quoted(rest)),
    }
}
