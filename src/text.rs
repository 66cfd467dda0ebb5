//! Cutting and cleaning text that came from users, commands and models.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

/// Decodes a file as people save it: UTF-8, with or without a byte-order mark and CRLF.
pub fn decode(bytes: &[u8]) -> Result<String, std::str::Utf8Error> {
    Ok(std::str::from_utf8(bytes)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The first `limit` characters, ending in an ellipsis if any were cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut rest = text.char_indices().skip(limit.saturating_sub(1));
    match (rest.next(), rest.next()) {
        (Some((cut, _)), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

/// The last `limit` bytes, or slightly fewer to start at a character.
pub fn tail(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

/// Drops whatever a terminal would obey instead of showing.
pub fn printable(text: &str) -> String {
    let stripped = anstream::adapter::strip_str(text).to_string();
    stripped.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

/// Printable text on a single line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let line = printable(&clip(text.trim(), limit * 4)).split_whitespace().collect::<Vec<_>>().join(" ");
    clip(&line, limit).into_owned()
}

/// A name or value in backticks, short enough for a message.
pub fn quoted(text: &str) -> String {
    format!("`{}`", one_line(text, 60))
}

/// Of the names that a hint offers to choose from.
pub const MOST_LISTED: usize = 20;

/// The first few names, quoted, and how many more there are.
pub fn listed<'a>(mut names: impl Iterator<Item = &'a str>, most: usize) -> String {
    let shown = names.by_ref().take(most).map(quoted).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Markdown's fenced block, with a fence that nothing inside can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// "1 step", "2 steps".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "1,000,000".
pub fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// To the cent, unless that would show nothing.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

/// A count at a glance: 950, 12.3k, 1.2M.
pub fn roughly(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// A duration with the precision that people care about.
pub fn elapsed(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// A regular expression written in this crate, compiled on first use.
pub type Pattern = LazyLock<Regex>;

#[allow(clippy::expect_used, reason = "the patterns are constants, and tests use each of them")]
pub fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(clip("äöü", 3), "äöü");
        assert_eq!(clip("äöüß", 3), "äö…");
        assert_eq!(tail("äöü", 3), "ü");
    }

    #[test]
    fn terminal_escapes_are_dropped() {
        assert_eq!(printable("\x1b[31mred\x1b[0m\x1b]0;title\x07\r\n\tok\0"), "red\n\tok");
    }

    #[test]
    fn a_fence_outgrows_its_content() {
        assert_eq!(fenced("", "````\nx"), "`````\n````\nx\n`````");
    }
}
