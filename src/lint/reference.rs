//! The tables of `docs/rules.md`.

use crate::manual;
use crate::pipeline::Rule;

fn table(rules: &[Rule]) -> String {
    let row = |rule: &Rule| {
        [format!("`{}`", rule.name), format!("{:?}", rule.severity).to_lowercase(), rule.summary.into()]
    };
    manual::table(["Rule", "Severity", "Holds when"], rules.iter().map(row))
}

#[test]
fn the_page_is_current() {
    let first_for_cards = Rule::ALL.iter().position(|rule| *rule == Rule::DOT_PARSE_ERROR).unwrap();
    let (general, cards) = Rule::ALL.split_at(first_for_cards);
    let text = format!("## Pipelines\n\n{}\n## Topologies and cards\n\n{}", table(general), table(cards));
    manual::expect_part("rules.md", &text);
}
