//! The conditions on edges: parsing, evaluation, and what they ask about.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use pest::Parser as _;
use pest::error::InputLocation;
use regex_automata::meta::Regex;

use super::{Label, Outcome};
use crate::dot::MAX_NESTING;
use crate::text::quoted;

#[derive(pest_derive::Parser)]
#[grammar = "pipeline/condition.pest"]
struct Grammar;

type Pair<'s> = pest::iterators::Pair<'s, Rule>;

const MOST_PATTERN_BYTES: usize = 16 << 20;
/// For each 64 characters of one, since even a small one takes time.
const LEAST_PATTERN_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Test(Subject, Check),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Outcome,
    PreferredLabel,
    Context(String),
}

#[derive(Clone, Debug)]
pub enum Check {
    IsSet,
    Equals(String),
    Contains(String),
    Matches(Regex),
    Compares(fn(&f64, &f64) -> bool, f64),
}

/// What a condition is tested against.
pub trait Facts {
    fn outcome(&self) -> &Outcome;
    fn preferred_label(&self) -> &str;
    /// A missing key is the empty string.
    fn context(&self, key: &str) -> Cow<'_, str>;
}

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
        let pairs = Grammar::parse(Rule::condition, text).map_err(|error| {
            let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
            match text[at..].trim() {
                "" => "it ends too soon".to_owned(),
                rest => format!("it makes no sense from {}", quoted(rest)),
            }
        })?;
        let whole = pairs.filter(|pair| pair.as_rule() == Rule::any);
        Ok(Self::all(whole.map(|pair| build(pair, pattern_bytes)).collect::<Result<_, _>>()?))
    }

    fn all(parts: Vec<Self>) -> Self {
        <[Self; 1]>::try_from(parts).map_or_else(Self::All, |[only]| only)
    }

    pub fn holds(&self, facts: &impl Facts) -> bool {
        self.decide(&|subject, check| {
            Some(match subject {
                Subject::Outcome => check.passes(facts.outcome().as_str()),
                Subject::PreferredLabel => match check {
                    Check::Equals(label) => Label::normal(label) == Label::normal(facts.preferred_label()),
                    _ => check.passes(facts.preferred_label()),
                },
                Subject::Context(key) => check.passes(&facts.context(key)),
            })
        }) == Some(true)
    }

    /// Whether some context and label would make it true after this outcome.
    pub fn can_hold_after(&self, outcome: &Outcome) -> bool {
        self.after(outcome) != Some(false)
    }

    /// Whether this outcome alone makes it true.
    pub fn must_hold_after(&self, outcome: &Outcome) -> bool {
        self.after(outcome) == Some(true)
    }

    fn after(&self, outcome: &Outcome) -> Option<bool> {
        self.decide(&|subject, check| (*subject == Subject::Outcome).then(|| check.passes(outcome.as_str())))
    }

    /// Whether it asks about `subject`, and a value that equals none of its literals could make it true.
    pub fn takes_unnamed(&self, subject: &Subject) -> bool {
        let answer = |tested: &Subject, check: &Check| {
            (tested == subject && matches!(check, Check::Equals(_))).then_some(false)
        };
        !self.checks_of(subject).is_empty() && self.decide(&answer) != Some(false)
    }

    /// The same tests, of the keys that `rename` gives in place of its own.
    pub(super) fn renamed(&self, rename: &impl Fn(&str) -> Option<String>) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.renamed(rename)).collect();
        match self {
            Self::Any(parts) => Self::Any(each(parts)),
            Self::All(parts) => Self::All(each(parts)),
            Self::Not(inner) => Self::Not(Box::new(inner.renamed(rename))),
            Self::Test(Subject::Context(key), check) => {
                Self::Test(Subject::Context(rename(key).unwrap_or_else(|| key.clone())), check.clone())
            }
            Self::Test(subject, check) => Self::Test(subject.clone(), check.clone()),
        }
    }

    /// Three-valued logic: a test that `answer` leaves open may leave the whole open.
    fn decide(&self, answer: &impl Fn(&Subject, &Check) -> Option<bool>) -> Option<bool> {
        let settled_by = |decisive: bool, parts: &[Self]| {
            let mut result = Some(!decisive);
            for part in parts {
                match part.decide(answer) {
                    Some(value) if value == decisive => return Some(decisive),
                    Some(_) => {}
                    None => result = None,
                }
            }
            result
        };
        match self {
            Self::Any(parts) => settled_by(true, parts),
            Self::All(parts) => settled_by(false, parts),
            Self::Not(inner) => inner.decide(answer).map(|value| !value),
            Self::Test(subject, check) => answer(subject, check),
        }
    }

    /// Every check that it makes of `subject`.
    pub fn checks_of(&self, subject: &Subject) -> Vec<&Check> {
        match self {
            Self::Any(parts) | Self::All(parts) => {
                parts.iter().flat_map(|part| part.checks_of(subject)).collect()
            }
            Self::Not(inner) => inner.checks_of(subject),
            Self::Test(tested, check) => (tested == subject).then_some(check).into_iter().collect(),
        }
    }

    /// The literals that `subject` is compared with by `=` or `!=`.
    pub fn literals_of(&self, subject: &Subject) -> impl Iterator<Item = &str> + use<'_> {
        self.checks_of(subject).into_iter().filter_map(|check| match check {
            Check::Equals(literal) => Some(literal.as_str()),
            _ => None,
        })
    }
}

impl Check {
    pub fn passes(&self, value: &str) -> bool {
        match self {
            Self::IsSet => !matches!(value, "" | "0") && !value.eq_ignore_ascii_case("false"),
            Self::Equals(literal) => value == literal,
            Self::Contains(literal) => value.contains(literal),
            Self::Matches(pattern) => pattern.is_match(value),
            Self::Compares(holds, bound) => value.trim().parse().is_ok_and(|number| holds(&number, bound)),
        }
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

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Condition, String> {
        Condition::parse(text, &mut 0)
    }

    #[test]
    fn regular_expressions_share_one_limit_and_a_repeated_one_is_free() {
        let mut conditions = Conditions::default();
        assert!((0..5000).all(|_| conditions.read("log matches a+").is_ok()));
        let refusal = (0..5000).find_map(|n| conditions.read(&format!("log matches {n}")).err());
        assert_eq!(refusal.unwrap(), "the file's regular expressions compile to over 16 MiB");
    }

    struct Example;

    impl Facts for Example {
        fn outcome(&self) -> &Outcome {
            &Outcome::Success
        }

        fn preferred_label(&self) -> &str {
            "[S] Ship It"
        }

        fn context(&self, key: &str) -> Cow<'_, str> {
            match key {
                "count" => "10".into(),
                "log" => "2 tests (unit) failed: \"id\"".into(),
                "off" => "false".into(),
                _ => "".into(),
            }
        }
    }

    #[test]
    fn conditions_that_hold_and_their_opposites() {
        for text in [
            "outcome=SUCCEEDED",
            "outcome.status == \"ok\"",
            "outcome = 'success'",
            "outcome!=failed",
            "preferred_label=ship it",
            "context.count > 9 && count <= 10",
            "log contains tests (unit) failed",
            "log contains \"\\\"id\\\"\"",
            "log !contains passed",
            r"log matches \d+ (tests|specs)",
            "!log contains passed",
            "count && !off && !missing && missing=\"\"",
            "count=10 || off && missing",
            "!((count=10 || off) && missing)",
            "!(log > 1) && !(log < 1)",
        ] {
            assert!(parse(text).unwrap().holds(&Example), "{text}");
            assert!(!parse(&format!("!({text})")).unwrap().holds(&Example), "not {text}");
        }
    }

    #[test]
    fn slips_are_refused_instead_of_misread() {
        let deep = format!("{}a{}", "(".repeat(100_000), ")".repeat(100_000));
        for text in
            ["outcome=", "a === b", "a=1 and b=2", "a=1 & b=2", "(a", "a b", "n > few", "x matches [", &deep]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn other_keys_are_unknown_when_asking_about_an_outcome() {
        let condition = parse("outcome=fail && kind=flaky").unwrap();
        assert!(condition.can_hold_after(&Outcome::Fail));
        assert!(!condition.can_hold_after(&Outcome::Success));
    }
}
