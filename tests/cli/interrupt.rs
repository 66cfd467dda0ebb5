//! Runs that are stopped, killed or resumed twice.

use insta::assert_snapshot;
use rustix::process::Signal;

use crate::project::{Project, Run};
use crate::session::{Session, Stream};

/// The first attempt at `slow` says so on `~/pipe`, and goes on only when told to through `~/go`.
fn project() -> (Project, Stream) {
    let project = Project::with(
        r#"first [type=tool, script="echo first >>~/ran; echo first >>work"]
           slow [type=tool, script=". ~/slow"]  save [type=commit]
           start -> first -> slow -> save -> exit"#,
    );
    project.write(
        "../slow",
        "echo slow >>~/ran; echo slow >>work
         if mkfifo ~/go; then
             exec 3>~/pipe 4<>~/go; touch half-done
             (echo began >&3; read -t 100 <&4; echo late >>$PWD/work) 2>/dev/null & wait
         fi",
    );
    let pipe = Stream::pipe(&project);
    (project, pipe)
}

#[track_caller]
fn assert_only_the_cut_off_step_was_repeated(project: &Project) {
    let run = Run::of(&project.see("attractor resume job --json"));
    assert_eq!(run.story(), "start first slow save exit (succeeded)");
    assert_eq!(project.sh("cat ~/ran"), "first\nslow\nslow");
    let files = project.sh(&format!("git diff --name-only main {0}; git show {0}:work", run.result()));
    assert_eq!(files, "work\nfirst\nslow");
}

#[test]
fn ctrl_c_stops_the_steps_processes_and_says_how_to_resume() {
    let (project, mut pipe) = project();
    let session = Session::start(&project, "attractor run job");
    pipe.expect("began");
    assert_snapshot!(session.signal(Signal::INT), @"
    [stderr]
    Running .attractor/job.dot from SHA as job-ID
      … first
      ✓ first TIME
      … slow
    [stdout]
    Run job-ID is held: it was interrupted at `slow`.
      Changes: attractor diff job-ID
      Resume:  attractor resume job-ID
    [exit 3]
    ");
    pipe.until_closed();
    assert_only_the_cut_off_step_was_repeated(&project);
}

#[test]
fn being_terminated_or_losing_the_terminal_does_the_same() {
    for signal in [Signal::TERM, Signal::HUP] {
        let (project, mut pipe) = project();
        let session = Session::start(&project, "attractor run job");
        pipe.expect("began");
        session.signal(signal).exits(3);
        pipe.until_closed();
    }
}

#[test]
fn kill_9_ends_the_steps_processes_too() {
    let (project, mut pipe) = project();
    let session = Session::start(&project, "attractor run job");
    pipe.expect("began");
    session.signal(Signal::KILL);
    pipe.until_closed();
    let status = Run::of(&project.see("attractor status job --json"));
    assert_eq!(status.story(), "start first (held: it was interrupted at `slow`)");
    assert_only_the_cut_off_step_was_repeated(&project);
    assert_eq!(project.sh("ls ~/.cache/attractor/work"), "");
}

#[test]
fn what_has_hidden_from_that_cannot_reach_the_next_attempt() {
    let (project, mut pipe) = project();
    // It leaves the group and drops the environment. The next attempt lets it go on, and waits for it to end.
    project.write(
        "../slow",
        "echo slow >>~/ran; echo slow >>work
         if mkfifo ~/go; then
             exec 3>~/pipe 4<>~/go; set -m
             env -i /bin/bash -c 'echo began >&3; read -t 100 <&4; echo late >>$PWD/work' 2>/dev/null & wait
         else
             exec 5<~/pipe; echo >~/go; cat <&5
         fi",
    );
    let session = Session::start(&project, "attractor run job");
    pipe.expect("began");
    session.signal(Signal::KILL);
    assert_only_the_cut_off_step_was_repeated(&project);
}

#[test]
fn of_two_resumes_at_once_the_second_is_refused() {
    let (project, mut pipe) = project();
    project
        .pipeline(r#"ask [shape=hexagon] slow [type=tool, script=". ~/slow"] start -> ask -> slow -> exit"#)
        .run("");
    let first = Session::start(&project, "attractor resume job --answer approve --json");
    pipe.expect("began");
    assert_snapshot!(project.see("attractor resume job --answer approve"), @"
    [stderr]
    error: run job-ID is already running in another process
    help: wait for it, stop it there with Ctrl-C, or end it with `attractor cancel job-ID`
    [exit 2]
    ");
    assert_eq!(Run::of(&project.see("attractor status job --json")).story(), "start ask (running)");
    project.sh("echo >~/go");
    assert_eq!(Run::of(&first.finish()).story(), "start ask slow exit (succeeded)");
    assert_eq!(project.sh("cat ~/ran"), "slow");
}

#[test]
fn a_second_run_goes_on_beside_the_first() {
    let (project, mut pipe) = project();
    let first = Session::start(&project, "attractor run job --json");
    pipe.expect("began");
    let second = project.run("");
    project.sh("echo >~/go");
    let works =
        [Run::of(&first.finish()), second].map(|run| project.sh(&format!("git show {}:work", run.result())));
    assert_eq!(works, ["first\nslow\nlate", "first\nslow"]);
}
