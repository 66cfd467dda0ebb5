//! Writing to the terminal. Styles are dropped where it is not one, or `NO_COLOR` is set.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};

use crate::error::{Attempt, Error, Result};
use crate::text::printable;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const PENDING: Style = AnsiColor::Yellow.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A command's result, on standard output.
pub fn result(text: impl Display) -> Result<()> {
    finish(write!(anstream::stdout().lock(), "{text}"))
}

/// Bytes that must reach standard output exactly as they are.
pub fn raw(bytes: &[u8]) -> Result<()> {
    finish(std::io::stdout().lock().write_all(bytes))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    raw((serde_json::to_string_pretty(value).trying_to("write JSON")? + "\n").as_bytes())
}

fn finish(written: std::io::Result<()>) -> Result<()> {
    match written {
        // The reader, such as `head`, has all it wants.
        Err(closed) if closed.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.trying_to("write the output"),
    }
}

/// Progress and remarks, on standard error. Losing them must not stop a run.
pub fn remark(text: impl Display) {
    let _ = anstream::stderr().lock().write_all(text.to_string().as_bytes());
}

pub fn error(error: &Error) {
    problem(BAD, "error", error);
}

pub fn warning(error: &Error) {
    problem(PENDING, "warning", error);
}

fn problem(style: Style, level: &str, error: &Error) {
    remark(format_args!("{}: {}\n", paint(style.bold(), level), printable(&error.to_string())));
    if let Some(hint) = error.next_step() {
        remark(format_args!("{}: {}\n", paint(STRONG, "help"), printable(hint)));
    }
}

/// The last `count` lines of what a step said, set off by a rule.
pub fn block(text: &str, count: usize) -> String {
    let text = printable(text);
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..]
        .iter()
        .skip_while(|line| line.trim().is_empty())
        .map(|line| format!("    {} {line}\n", paint(FAINT, "│")))
        .collect()
}
