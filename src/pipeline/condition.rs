//! The conditions on edges: whether one holds, and what it asks about.

mod parse;
#[cfg(test)]
mod properties;

use std::borrow::Cow;

pub use parse::Conditions;
use regex_automata::meta::Regex;

use super::{Label, Outcome};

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

impl Condition {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<std::sync::Arc<Condition>, String> {
        Conditions::default().read(text).map(|(_, parsed)| parsed)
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
