//! A condition means what its author built, however it is spelt.

use std::borrow::Cow;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Conditions, Facts};
use crate::pipeline::Outcome;

type Comparison = fn(&usize, &usize) -> bool;

/// A failure, where each key's value is its own length.
struct Known;

impl Facts for Known {
    fn outcome(&self) -> &Outcome {
        &Outcome::Fail
    }

    fn preferred_label(&self) -> &str {
        ""
    }

    fn context(&self, key: &str) -> Cow<'_, str> {
        key.len().to_string().into()
    }
}

/// A text with its truth.
fn conditions() -> impl Strategy<Value = (String, bool)> {
    let operators: [(&str, Comparison); 6] = [
        ("=", usize::eq),
        ("==", usize::eq),
        ("!=", usize::ne),
        ("<", usize::lt),
        (">=", usize::ge),
        (" matches ", usize::eq),
    ];
    let comparison = ("(context\\.)?", "[a-z]{1,4}", select(operators.to_vec()), " ?", 1..5_usize, "['\"]?")
        .prop_map(|(prefix, key, (operator, holds), space, number, quote)| {
            (
                format!("{prefix}{key}{space}{operator}{space}{quote}{number}{quote}"),
                holds(&key.len(), &number),
            )
        });
    let outcome =
        select(vec![("outcome=FAILED", true), ("outcome.status != error", false), ("outcome=ok", false)]);
    let test = prop_oneof![comparison, outcome.prop_map(|(text, truth)| (text.to_owned(), truth))];
    test.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|(text, truth)| (format!("!({text})"), !truth)),
            [inner.clone(), inner.clone(), inner]
                .prop_map(|[(a, x), (b, y), (c, z)]| { (format!("({a} || {b}&&{c})"), x || y && z) }),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn it_holds_just_when_it_was_built_to_and_the_linter_never_says_otherwise((text, truth) in conditions()) {
        let (_, condition) = Conditions::default().read(&text).unwrap();
        prop_assert_eq!(condition.holds(&Known), truth);
        prop_assert!(!truth || condition.can_hold_after(&Outcome::Fail));
        prop_assert!(truth || !condition.must_hold_after(&Outcome::Fail));
    }
}
