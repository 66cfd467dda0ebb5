//! A forge's run, fetched into someone's clone: looking at it, and carrying it on as a local run.

use insta::assert_snapshot;

use crate::bot_branch::{self, ID, KEY};
use crate::project::{Project, Run};

const PIPELINE: &str = r#"
    work [prompt="@work.md"]  ask [shape=hexagon]  save [type=commit]  goal=Greet
    look [type=tool, script="echo seen"]  start -> work -> look -> ask -> save -> exit"#;

/// The forge's repository, with a run that waits at its gate; and a clone of it.
fn forge_and_clone(encrypts: bool, prepare: &str) -> (Project, Project) {
    let forge = Project::new();
    forge.pipeline(PIPELINE).write("work.md", "Add a line").sh("git add -A; git commit -m Pipeline");
    forge.sh(prepare);
    let run = forge.run(forge.agent("echo more >>README; echo I added it."));
    bot_branch::rewrite(&forge, &run, encrypts);
    forge.sh("git switch -f main; git clone --no-local . ../clone");
    let clone = forge.within("../clone");
    (forge, clone)
}

fn with_key(line: &str) -> String {
    format!("export ATTRACTOR_STATE_KEY='{KEY}'; {line}")
}

#[track_caller]
fn assert_refused(clone: &Project, line: &str, words: &str) {
    let seen = clone.see(line);
    assert!(seen.exits(2).stderr.contains(words), "{seen}");
    assert_eq!(clone.sh("git branch --list 'attractor/*'"), "");
}

#[test]
fn resuming_makes_a_local_run_with_the_same_files_place_and_context() {
    let (_forge, clone) = forge_and_clone(false, "");
    let before = clone.sh("git for-each-ref refs/remotes");
    assert_snapshot!(clone.see(&format!("attractor resume {ID} --answer approve")), @"
    [stderr]
    warning: the pipeline is yours, but nothing vouches for the files and context of run pr7-1234
    help: with ATTRACTOR_STATE_KEY set, its seal is checked
    Run pr7-1234 belongs to a forge, and its branch is left alone. It goes on here as a new run.
    Resuming job-ID at ask
      ✓ ask TIME  save by Tester
      ✓ save TIME  SHA Greet (1 file)
      ✓ exit TIME
    [stdout]
    Run job-ID succeeded.
    Its result, SHA, is on attractor/result/job-ID.
      Changes: attractor diff job-ID
      Take it: git merge attractor/result/job-ID
    [exit 0]
    ");
    let run = Run::of(&clone.see("attractor status job --json"));
    assert_eq!(run.story(), "start work look ask save exit (succeeded)");
    assert_eq!(run.context("tool.output"), "seen");
    assert_eq!(clone.sh(&format!("git show {}:README", run.result())), "hello\nmore");
    assert_eq!(clone.sh(&format!("git for-each-ref refs/remotes refs/heads/attractor/run/{ID}")), before);
}

#[test]
fn without_the_key_an_encrypted_run_shows_its_status_path_and_diff() {
    let (_forge, clone) = forge_and_clone(true, "");
    assert_snapshot!(clone.see("attractor status; attractor status pr7; attractor logs"), @"
    [stderr]
    error: the prompts, replies and context of run pr7-1234 are encrypted
    help: set ATTRACTOR_STATE_KEY to the bot's key
    [stdout]
    pr7-1234  waiting    DATE  `ask` needs an answer
    job: Greet  from SHA, DATE
      ✓ work TIME
      ✓ look TIME
    Run pr7-1234 is waiting: `ask` needs an answer.
    Its prompts, replies and context are encrypted: reading them needs ATTRACTOR_STATE_KEY.

      1 file changed:
        README  +1

      ask
        [S] save

      Changes: attractor diff pr7-1234
    [exit 2]
    ");
    let run = Run::of(&clone.see("attractor status pr7 --json"));
    assert_eq!(run.story(), "start work look (waiting: `ask` needs an answer)");
    assert_eq!(run.0["needs_key"], true);
    clone.sh("attractor diff | grep -x +more");
    assert_refused(&clone, "attractor resume pr7", "set ATTRACTOR_STATE_KEY");
}

#[test]
fn with_the_key_it_shows_everything_and_its_local_copy_needs_none() {
    let (_forge, clone) = forge_and_clone(true, "");
    clone.sh(&with_key("attractor logs --prompts >~/log; grep 'Add a line' ~/log; grep 'I added it.' ~/log"));
    let run = Run::of(&clone.see(&with_key("attractor resume pr7 --json")));
    assert_eq!(run.context("tool.output"), "seen");
    clone.sh(&format!("git remote remove origin; git gc --prune=now; attractor rewind {} look", run.id()));
    clone.sh("attractor logs | grep 'I added it.'");
    assert_eq!(clone.resume(&run, "").story(), "start work look (waiting: `ask` needs an answer)");
}

#[test]
fn another_key_resumes_nothing_but_still_lists_the_run() {
    let (_forge, clone) = forge_and_clone(false, "");
    let other = "ATTRACTOR_STATE_KEY='some other state key' attractor";
    assert_refused(&clone, &format!("{other} resume pr7"), "another state key, or someone changed");
    assert_refused(&clone, "ATTRACTOR_STATE_KEY=short attractor resume pr7", "fewer than 16 characters");
    let seen = clone.see(&format!("{other} status"));
    assert!(seen.stdout.contains(ID) && seen.stderr.contains("another state key"), "{seen}");
}

#[test]
fn without_the_key_the_pipeline_must_be_the_one_at_its_commit() {
    for change in ["sed -i s/seen/other/ .attractor/job.dot", "echo Other >work.md"] {
        let (_forge, clone) = forge_and_clone(false, change);
        assert_refused(&clone, "attractor resume pr7", "its pipeline is not the one at");
        clone.see(&with_key("attractor resume pr7")).exits(3);
    }
}

#[test]
fn without_the_key_that_commit_must_be_on_a_branch_that_the_user_has_accepted() {
    let (_forge, clone) = forge_and_clone(false, "git switch -c topic; git commit --allow-empty -m Theirs");
    assert_refused(&clone, "attractor resume pr7", "is on none of your branches");
    clone.sh(&format!("git branch attractor/run/{ID} origin/attractor/run/{ID}"));
    clone.see("attractor resume pr7").exits(2);
    clone.see("git remote set-head origin topic; attractor resume pr7").exits(3);
    clone
        .see("git remote set-head origin main; git branch topic origin/topic; attractor resume pr7")
        .exits(3);
}

#[test]
fn a_forges_run_that_claims_to_be_a_terminals_is_refused() {
    let (forge, clone) = forge_and_clone(false, "");
    forge.sh(&format!(
        r#"git switch attractor/run/{ID}
           sed -i 's/"from":"[a-z_]*"/"from":"terminal","auto_approve":true/' .attractor/run/manifest.json
           git commit -a --amend -m Changed"#
    ));
    assert_refused(&clone, &format!("git fetch; attractor resume {ID}"), "no terminal makes such an id");
}

#[test]
fn a_terminals_run_from_another_clone_must_be_named_in_full() {
    let project = Project::with("ask [shape=hexagon] start -> ask -> exit");
    project.run("");
    project.sh("git clone . ../clone");
    assert_refused(&project.within("../clone"), "attractor resume job", "give its whole id");
}

#[test]
fn cancel_and_rewind_point_to_the_comment_command() {
    let (_forge, clone) = forge_and_clone(false, "");
    assert_refused(&clone, "attractor cancel pr7", "comment `/attractor cancel`");
    assert_refused(&clone, "attractor rewind pr7 work", "comment `/attractor rewind work`");
}

#[test]
fn a_run_under_a_hidden_ref_is_found() {
    let (forge, _) = forge_and_clone(false, "");
    forge.sh(&format!(
        "git update-ref refs/attractor/run/{ID} attractor/run/{ID}; git branch -D attractor/run/{ID}"
    ));
    assert_eq!(
        Run::of(&forge.see("attractor status pr7 --json")).branch(),
        format!("refs/attractor/run/{ID}")
    );
    forge.sh("attractor resume pr7 --answer approve");
}
