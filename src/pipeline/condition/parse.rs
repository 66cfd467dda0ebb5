//! A condition's text to its tree.

use std::collections::HashMap;
use std::sync::Arc;

use pest::Parser as _;
use regex_automata::meta::Regex;

use super::{Check, Condition, Subject};
use crate::dot::MAX_NESTING;
use crate::pipeline::Outcome;
use crate::pipeline::spelling::why_unparsed;
use crate::text::quoted;

#[derive(pest_derive::Parser)]
#[grammar = "pipeline/condition.pest"]
struct Grammar;

type Pair<'s> = pest::iterators::Pair<'s, Rule>;

const MOST_PATTERN_BYTES: usize = 16 << 20;
/// For each 64 characters of one, since even a small one takes time.
const LEAST_PATTERN_BYTES: usize = 16 << 10;

/// The conditions of one file. Each is parsed once, however many edges have it.
#[derive(Default)]
pub struct Conditions {
    known: HashMap<Arc<str>, Arc<Condition>>,
    /// What their regular expressions weigh, compiled.
    pub pattern_bytes: usize,
}

impl Conditions {
    /// As written, and as parsed.
    pub fn read(&mut self, text: &str) -> Result<(Arc<str>, Arc<Condition>), String> {
        if let Some((text, known)) = self.known.get_key_value(text) {
            return Ok((Arc::clone(text), Arc::clone(known)));
        }
        let read = (Arc::from(text), Arc::new(Condition::parse(text, &mut self.pattern_bytes)?));
        self.known.extend([read.clone()]);
        Ok(read)
    }
}

impl Condition {
    fn parse(text: &str, pattern_bytes: &mut usize) -> Result<Self, String> {
        // Counting every opening one bounds the parser's recursion without a second lexer.
        if text.matches('(').count() > MAX_NESTING {
            return Err(format!("it has more than {MAX_NESTING} opening parentheses"));
        }
        let pairs = Grammar::parse(Rule::condition, text)
            .map_err(|error| why_unparsed(text, &error.location, "it ends too soon"))?;
        let whole = pairs.filter(|pair| pair.as_rule() == Rule::any);
        Ok(Self::all(whole.map(|pair| build(pair, pattern_bytes)).collect::<Result<_, _>>()?))
    }

    fn all(parts: Vec<Self>) -> Self {
        <[Self; 1]>::try_from(parts).map_or_else(Self::All, |[only]| only)
    }
}

fn build(pair: Pair<'_>, pattern_bytes: &mut usize) -> Result<Condition, String> {
    let rule = pair.as_rule();
    let mut inner = pair.into_inner();
    if rule == Rule::test {
        let mut words = inner.map(|word| word.as_str());
        let subject = subject(words.next().unwrap_or_default());
        return match (words.next(), words.next()) {
            (Some(operator), Some(literal)) => {
                comparison(subject, &operator.to_lowercase(), literal, pattern_bytes)
            }
            _ => Ok(Condition::Test(subject, Check::IsSet)),
        };
    }
    let negations = inner.clone().filter(|part| part.as_rule() == Rule::not).count();
    let parts = inner.by_ref().filter(|part| !matches!(part.as_rule(), Rule::not | Rule::close));
    let parts: Vec<_> = parts.map(|part| build(part, pattern_bytes)).collect::<Result<_, _>>()?;
    let whole =
        if rule == Rule::any && parts.len() > 1 { Condition::Any(parts) } else { Condition::all(parts) };
    Ok(negated_if(negations % 2 == 1, whole))
}

fn negated_if(negate: bool, condition: Condition) -> Condition {
    if negate { Condition::Not(Box::new(condition)) } else { condition }
}

fn subject(key: &str) -> Subject {
    let key = key.strip_prefix("context.").unwrap_or(key);
    match key.to_lowercase().as_str() {
        "outcome" | "outcome.status" => Subject::Outcome,
        "preferred_label" => Subject::PreferredLabel,
        _ => Subject::Context(key.to_owned()),
    }
}

fn comparison(
    subject: Subject,
    operator: &str,
    written: &str,
    pattern_bytes: &mut usize,
) -> Result<Condition, String> {
    let is_quoted = written.starts_with(['"', '\'']);
    let literal = if is_quoted {
        written[1..written.len() - 1]
            .split("\\\\")
            .map(|part| part.replace("\\\"", "\""))
            .collect::<Vec<_>>()
            .join("\\")
    } else {
        written.trim().to_owned()
    };
    // `a=1 and b=2` or `a=1 & b=2` would otherwise compare `a` with all the rest.
    if !is_quoted && operator != "matches" && literal.contains('=') && literal.contains([' ', '&', '|', ','])
    {
        return Err(format!(
            "{} reads as one value; join tests with `&&` or `||`, or quote it",
            quoted(&literal)
        ));
    }
    let compares = |holds| match literal.parse() {
        Ok(bound) => Ok(Check::Compares(holds, bound)),
        Err(_) => Err(format!("`{operator}` compares numbers, and {} is not one", quoted(&literal))),
    };
    let check = match operator {
        "<" => compares(f64::lt)?,
        "<=" => compares(f64::le)?,
        ">" => compares(f64::gt)?,
        ">=" => compares(f64::ge)?,
        "contains" | "!contains" => Check::Contains(literal),
        "matches" => Check::Matches(pattern(&literal, pattern_bytes)?),
        _ if subject == Subject::Outcome => Check::Equals(Outcome::from_word(&literal).into()),
        _ => Check::Equals(literal),
    };
    Ok(negated_if(operator.starts_with('!'), Condition::Test(subject, check)))
}

/// A few characters, such as `\w{200}`, compile to megabytes, and anyone's pull request is validated.
fn pattern(written: &str, bytes_so_far: &mut usize) -> Result<Regex, String> {
    let too_large =
        || format!("the file's regular expressions compile to over {} MiB", MOST_PATTERN_BYTES >> 20);
    *bytes_so_far += LEAST_PATTERN_BYTES * (1 + written.len() / 64);
    let room = MOST_PATTERN_BYTES.checked_sub(*bytes_so_far).ok_or_else(too_large)?;
    match Regex::builder().configure(Regex::config().nfa_size_limit(Some(room))).build(written) {
        Ok(pattern) => {
            *bytes_so_far += pattern.memory_usage();
            Ok(pattern)
        }
        Err(error) if error.size_limit().is_some() => {
            *bytes_so_far += room;
            Err(too_large())
        }
        Err(_) => Err(format!("{} is not a regular expression", quoted(written))),
    }
}
