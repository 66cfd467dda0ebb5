//! `attractor init --template`. What each template does is in `examples.rs`.

use insta::assert_snapshot;

use super::{WORKER, initialised, triggers};
use crate::project::Project;

#[test]
fn a_rust_project_gets_every_example_as_it_is() {
    let project = Project::new();
    project.write("Cargo.toml", "[package]");
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

    let differences = project.sh(&format!(
        "names=$(ls '{examples}' | grep -Ev 'hello|README|release' | sed 's/.dot$//' | paste -sd, -)
         attractor init --template $names >/dev/null; attractor validate --strict
         diff -r '{examples}' .attractor | sed 's/.*: //' | sort || true"
    ));

    assert_eq!(
        differences,
        "Checked 8 pipelines: no problems.\nREADME.md\nconfig.yml\nhello.dot\nrelease.rs"
    );
}

#[test]
fn a_template_gets_the_repositorys_commands_and_the_worker_its_schedule() {
    let project = initialised();
    project.write("package.json", r#"{"scripts": {"test": "jest"}}"#).write("package-lock.json", "");

    assert_snapshot!(project.see("attractor init --template update-dependencies,Review --template review"), @"
    [stderr]
    warning: the settings have no `setup`, so the tests may lack their dependencies
    help: add `setup: npm ci` to .attractor/config.yml
    [stdout]
    Wrote .attractor/update-dependencies.dot, which tests with `npm test`
    Wrote .attractor/review.dot
    Updated .github/workflows/attractor.yml

    Next:
    1. Commit these files, and get them onto the default branch.
    [exit 0]
    ");
    assert_eq!(
        project.sh(r#"grep -oh '"\(npm\|cargo\).[a-z]*' .attractor/update-*; attractor validate --strict"#),
        "\"npm test\n\"npm update\n\"npm test\nChecked 3 pipelines: no problems."
    );
    assert!(triggers(&project, WORKER).contains("23 3 * * *"));
}

#[test]
fn a_command_that_is_not_known_must_be_named_in_plain_words() {
    let project = Project::new();
    let refusals =
        ["--update ./bump", "--test ./check", "--test ./check --update 'echo \"$x\"'"].map(|flags| {
            format!(
                "{}\n",
                project.see(&format!("attractor init --template fix-bug,update-dependencies {flags}"))
            )
        });

    assert_snapshot!(refusals.concat(), @r#"
    [stderr]
    error: no test command was found, and .attractor/update-dependencies.dot needs one
    help: name it with `--test CMD`
    [exit 2]
    [stderr]
    error: no update command was found, and .attractor/update-dependencies.dot needs one
    help: name it with `--update CMD`
    [exit 2]
    [stderr]
    error: invalid value 'echo "$x"' for '--update <CMD>': write plain words, `'` and `&&`; put anything more in a script, and name that

    For more information, try '--help'.
    [exit 2]
    "#);
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn a_repository_that_a_server_serves_gets_no_workflow_and_keeps_its_edits() {
    let project = Project::new();
    project.write(".attractor/config.yml", "").write(".attractor/factory/blueprint.yaml", "title: Mine");

    assert_snapshot!(project.see("attractor init --template factory,review"), @"
    [stderr]
    warning: .attractor/factory/blueprint.yaml is there already, so it is left as it is
    help: to start again from the template, move it away first
    [stdout]
    Wrote .attractor/review.dot

    Next:
    1. Commit these files, and get them onto the default branch.
    [exit 0]
    ");
    assert_eq!(project.sh("cat .attractor/factory/*"), "title: Mine");
}
