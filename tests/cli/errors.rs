//! Mistakes in usage or set-up: each says what to do, and none starts a run.

use insta::assert_snapshot;

use crate::project::{Project, Seen};

#[track_caller]
fn refused(project: &Project, line: &str) -> Seen {
    let runs = || project.see("git for-each-ref refs/heads/attractor/").stdout;
    let (before, seen) = (runs(), project.see(line));
    assert_eq!(runs(), before);
    seen
}

#[test]
fn a_broken_graph() {
    assert_snapshot!(refused(&Project::with("start -> exit [weight=heavy]"), "attractor run job"), @"
    [stderr]
    error[attribute_value]: `weight` cannot be `heavy`
     --> .attractor/job.dot:3:18
      |
    3 |   start -> exit [weight=heavy]
      |                  ^^^^^^^^^^^^
      |
      = help: use a number

    error: .attractor/job.dot is not valid, so nothing was run
    [exit 1]
    ");
}

#[test]
fn a_missing_file_or_pipeline() {
    let project = Project::with("start -> exit");
    assert_snapshot!(refused(&project, "attractor validate jbo.dot"), @"
    [stderr]
    error: cannot read jbo.dot: No such file or directory (os error 2)
    help: check the path; `attractor list` shows the pipelines here
    [exit 2]
    ");
    assert_snapshot!(refused(&project, "attractor run jbo"), @"
    [stderr]
    error: there is no pipeline `jbo`
    help: the only one is `job`
    [exit 2]
    ");
}

#[test]
fn no_repository_and_then_no_commit() {
    let project = Project::plain_folder();
    assert_snapshot!(refused(project.pipeline("start -> exit"), "attractor run job"), @"
    [stderr]
    error: ~/repo is not in a git repository
    help: change to one, or make one with `git init` and a first commit
    [exit 2]
    ");
    assert_snapshot!(refused(&project, "git init -q; attractor run job"), @"
    [stderr]
    error: this repository has no commit yet, and a run starts from HEAD
    help: make a first commit
    [exit 2]
    ");
}

#[test]
fn an_unknown_or_ambiguous_run() {
    let project = Project::with("start -> exit");
    assert_snapshot!(refused(&project, "attractor resume nothing"), @"
    [stderr]
    error: there is no run `nothing`
    help: `attractor status` lists the runs here; for one from elsewhere, `git fetch` first
    [exit 2]
    ");
    project.sh("attractor run job; attractor run job");
    assert_snapshot!(refused(&project, "attractor status job"), @"
    [stderr]
    error: several runs start with `job`
    help: give more of the id, as in job-ID or job-ID
    [exit 2]
    ");
}

#[test]
fn no_agent() {
    assert_snapshot!(refused(&Project::with("work [prompt=Go harness=api] start -> work -> exit"), "attractor run job"), @"
    [stderr]
    error: `work` cannot run: the harness `api` has no key
    help: set ANTHROPIC_API_KEY or OPENAI_API_KEY or GEMINI_API_KEY
    [exit 2]
    ");
}

#[test]
fn a_resume_without_the_agent_holds_the_run_until_one_is_given() {
    let project = Project::with("work [prompt=Go harness=api] start -> work -> exit");
    let agent = project.agent("test $call = 2");
    let run = project.resume(&project.run(agent), "");
    assert!(run.story().contains("(held: `work` cannot run"), "{}", run.story());
    assert_eq!(project.resume(&run, agent).story(), "start work work exit (succeeded)");
}

#[test]
fn an_answer_where_there_is_no_gate() {
    let project = Project::with("test [type=tool, script=false] start -> test -> exit");
    project.run("");
    assert_snapshot!(refused(&project, "attractor resume job --answer approve"), @"
    [stderr]
    error: run job-ID is not at a gate
    help: resume it without `--answer`
    [exit 2]
    ");
}

#[test]
fn a_branch_in_the_way() {
    assert_snapshot!(refused(&Project::with("start -> exit"), "git branch attractor; attractor run job"), @"
    [stderr]
    error: the branch `attractor` is in the way: runs are stored in branches under `attractor/`
    help: rename it with `git branch -m attractor NEW-NAME`
    [exit 2]
    ");
}

#[test]
fn resuming_a_run_whose_branch_is_checked_out() {
    let project = Project::with("ask [shape=hexagon] start -> ask -> exit");
    project.sh(&format!("git switch attractor/run/{}", project.run("").id()));
    assert_snapshot!(refused(&project, "attractor resume job --answer approve"), @"
    [stderr]
    error: the branch of run job-ID is checked out, and this would move it
    help: switch to another branch first
    [exit 2]
    ");
}

#[test]
fn wrong_flags() {
    let project = Project::with("start -> exit");
    project.sh("git switch --detach");
    for flags in
        ["", "job --input novalue", "job --simulate --apply", "job --agent-command ''", "job --apply"]
    {
        refused(&project, &format!("attractor run {flags}")).exits(2);
    }
}
