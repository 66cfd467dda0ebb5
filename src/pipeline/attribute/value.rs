//! The types that attributes have, and how each is read.

use std::sync::Arc;
use std::time::Duration;

use crate::dot::Span;
use crate::pipeline::condition::Conditions;
use crate::pipeline::{Condition, Finding, Rule};
use crate::text::quoted;

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    /// Text that may be empty, even where other values may not.
    MaybeEmpty,
    Flag,
    /// A whole number, with its least value.
    Count(u32),
    Number,
    Dollars,
    Duration,
    Condition,
    /// One of a few words, with the rule that any other word breaks.
    Word(&'static [&'static str], Rule),
    /// Any of a few words, or none, with commas between them.
    Words(&'static [&'static str]),
}

#[derive(Clone, Debug)]
pub enum Value {
    /// Written as `""`, which undoes a default.
    Unset,
    /// Already reported, so that nothing else needs to complain that it is missing.
    Invalid,
    Text(Arc<str>),
    Flag(bool),
    Count(u32),
    Number(f64),
    Duration(Duration),
    Condition(Arc<str>, Arc<Condition>),
}

impl Type {
    /// As `read`, where an empty value is a mistake and undoes no default.
    pub fn read_strictly(
        self,
        name: &str,
        written: &str,
        span: Span,
        conditions: &mut Conditions,
    ) -> Result<Value, Finding> {
        if written.trim().is_empty() && !matches!(self, Self::MaybeEmpty | Self::Words(_) | Self::Condition) {
            let finding = Rule::ATTRIBUTE_VALUE.at(span, format!("{} cannot be empty", quoted(name)));
            return Err(finding.fix("give it a value, or leave it out"));
        }
        self.read(name, written, span, conditions)
    }

    /// A setting that is written inside another attribute's value.
    pub fn text(self, name: &str, written: &str) -> Result<Arc<str>, String> {
        match self.read_strictly(name, written, Span::default(), &mut Conditions::default()) {
            Ok(Value::Text(text)) => Ok(text),
            Ok(_) => Ok(written.into()),
            Err(Finding { message, fix, .. }) => Err(format!("{message} ({})", fix.unwrap_or_default())),
        }
    }

    pub fn read(
        self,
        name: &str,
        written: &str,
        span: Span,
        conditions: &mut Conditions,
    ) -> Result<Value, Finding> {
        let text = written.trim();
        if text.is_empty() && !matches!(self, Self::Words(_)) {
            return Ok(Value::Unset);
        }
        let invalid = |wanted: &str| Rule::ATTRIBUTE_VALUE.refusing(span, name, text, wanted);
        let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
        match self {
            Self::Text | Self::MaybeEmpty => Ok(Value::Text(written.into())),
            Self::Flag => {
                text.to_lowercase().parse().map(Value::Flag).map_err(|_| invalid("`true` or `false`"))
            }
            Self::Count(least) => (text.parse().ok().filter(|count| *count >= least).map(Value::Count))
                .ok_or_else(|| invalid(&format!("a whole number, {least} or more"))),
            Self::Number => number(text).map(Value::Number).ok_or_else(|| invalid("a number")),
            Self::Dollars => {
                (number(text.trim_start_matches('$')).filter(|sum| *sum > 0.0).map(Value::Number))
                    .ok_or_else(|| invalid("an amount of dollars above zero, such as `2.50`"))
            }
            Self::Duration => (duration(text).map(Value::Duration)).ok_or_else(|| {
                invalid("a duration of up to a year, such as `250ms`, `90s`, `15m`, `2h` or `7d`")
            }),
            Self::Condition => {
                conditions.read(text).map(|(text, parsed)| Value::Condition(text, parsed)).map_err(|why| {
                    (Rule::CONDITION_SYNTAX.at(span, format!("this condition does not parse: {why}")))
                        .fix("write tests such as `outcome=success && context.count > 2`")
                })
            }
            Self::Word(words, rule) => (words.iter().find(|word| word.eq_ignore_ascii_case(text)))
                .map(|word| Value::Text((*word).into()))
                .ok_or_else(|| rule.refusing(span, name, text, &format!("one of `{}`", words.join("`, `")))),
            Self::Words(words) => (text.split([',', ' ', '\n']).filter(|given| !given.is_empty()))
                .map(|given| words.iter().copied().find(|word| word.eq_ignore_ascii_case(given)))
                .collect::<Option<Vec<_>>>()
                .map(|given| Value::Text(given.join(",").into()))
                .ok_or_else(|| {
                    invalid(&format!("any of `{}`, with commas between them", words.join("`, `")))
                }),
        }
    }
}

/// `250ms`, `90s`, `15m`, `2h` or `7d`, up to a year. A bare number is seconds.
pub fn duration(text: &str) -> Option<Duration> {
    const YEAR: Duration = Duration::from_hours(366 * 24);
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let seconds = match unit.to_lowercase().as_str() {
        "ms" => 0.001,
        "" | "s" => 1.0,
        "m" => 60.0,
        "h" => 3600.0,
        "d" => 86400.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(amount.trim().parse::<f64>().ok()? * seconds)
        .ok()
        .filter(|time| *time <= YEAR)
}
