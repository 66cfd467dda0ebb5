//! One case for each lint rule. Each breaks that rule and no other.

mod cards;
mod errors;
mod warnings;

use crate::project::Project;

/// The finding as a person sees it. The exit code must be the one for its severity.
#[track_caller]
fn finding(rule: &str, project: &Project) -> String {
    let seen = project.see("attractor validate --pedantic");
    let (finding, verdict) = seen.stdout.split_once("\n\n").unwrap_or_else(|| panic!("{seen}"));
    let (severity, rest) = finding.split_once('[').unwrap();
    assert!(rest.starts_with(&format!("{rule}]")), "{seen}");
    assert_eq!(verdict, format!("Checked 1 pipeline: 1 {severity}.\n"), "{seen}");
    seen.exits(i32::from(severity == "error"));
    finding.into()
}

#[track_caller]
fn broken(rule: &str, body: &str) -> String {
    finding(rule, Project::plain_folder().pipeline(body))
}

#[test]
fn every_rule_has_a_case_here() {
    let sarif = Project::plain_folder().see("attractor validate --format sarif").json();
    let rules = sarif["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    let cases = concat!(
        include_str!("rules/cards.rs"),
        include_str!("rules/errors.rs"),
        include_str!("rules/warnings.rs")
    );
    assert!(!rules.is_empty());
    for rule in rules.iter().map(|rule| rule["id"].as_str().unwrap()) {
        assert!(cases.contains(&format!("[{rule}]: ")), "no snapshot shows `{rule}`");
    }
}
