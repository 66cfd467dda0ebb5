//! Runs that other versions stored.

use insta::assert_snapshot;

use crate::project::{Project, Run};

const FORMAT_1: &str = include_str!("../../fixtures/runs/format-1.fi");
const FORMAT_2: &str = include_str!("../../fixtures/runs/format-2.fi");

fn imported(stream: &str) -> Project {
    let project = Project::plain_folder();
    project
        .write("../stream", stream)
        .sh("git init --template=; git fast-import <~/stream; git reset --hard");
    project
}

#[test]
fn a_run_in_format_1_resumes_to_its_end() {
    let project = imported(FORMAT_1);
    let waiting = Run::of(&project.see("attractor status job --json"));
    assert_eq!(waiting.story(), "start write test write test note (waiting: `review` needs an answer)");

    let run = project.resume(&waiting, "--answer approve");

    assert_eq!(run.story(), "start write test write test note review look save exit (succeeded)");
    assert_eq!(run.context("tool.output"), "M  notes\n?? greeting.txt");
    let result = run.result();
    assert_eq!(project.sh(&format!("git log --format=%s main..{result}")), "Greet Ada\nTake a note");
    assert_eq!(
        project.sh(&format!("git show {result}:{{greeting.txt,notes}}")),
        "hello Ada\nplease\none\ntwo"
    );
    project.sh("git fsck --strict");
}

#[test]
fn a_run_in_format_1_can_be_read_and_rewound_to_a_step_of_its_own_time() {
    let project = imported(FORMAT_1);
    assert!(project.sh("attractor logs job").contains("I wrote a line."));
    assert!(project.sh("attractor diff job").contains("+please"));

    project.see("attractor rewind job note");

    let run = Run::of(&project.see("attractor resume job --json"));
    assert_eq!(run.story(), "start write test write test note (waiting: `review` needs an answer)");
    assert_eq!(project.sh(&format!("git log --format=%s {} | grep -c 'note: success'", run.branch())), "2");
}

#[test]
fn a_run_in_format_2_resumes_in_mid_fan_out() {
    let project = imported(FORMAT_2);
    let waiting = Run::of(&project.see("attractor status job --json"));
    assert_eq!(waiting.story(), "start before (waiting: `review` needs an answer, and then `inner.ask`)");

    project.resume(&waiting, "--answer approve");
    let result = project.resume(&waiting, "--answer approve").result().to_owned();

    assert_eq!(project.sh(&format!("git log --format=%s main..{result}")), "Add the rest\nAdd early");
    assert_eq!(
        project.sh(&format!("git diff --name-only main {result} | xargs")),
        "before child draft early late"
    );
}

#[test]
fn a_run_in_a_newer_format_is_refused_and_left_as_it_is() {
    let project = imported(FORMAT_1);
    project.sh(r#"git switch "$(git branch --list --format='%(refname:short)' 'attractor/*')"
                  echo '{"format": 1000, "id": 7}' >.attractor/run/manifest.json
                  echo 'unheard of' >.attractor/run/checkpoint.json
                  git commit -am Later; git switch main"#);
    let before = project.sh("git for-each-ref");

    let refusal = project.see("attractor resume job --answer approve");

    insta::with_settings!({ filters => vec![(r"up to \d+", "up to N")] }, {
        assert_snapshot!(refusal, @"
        [stderr]
        error: run job-ID: the run is stored in format 1000, and this version reads up to N
        help: upgrade attractor
        [exit 2]
        ");
    });
    for command in ["cancel job", "rewind job note", "logs job"] {
        assert_eq!(project.see(&format!("attractor {command}")).exits(2).stderr, refusal.stderr);
    }
    project.sh("attractor gc");
    assert_eq!(project.sh("git for-each-ref"), before);
}
