//! `attractor cancel`.

use insta::assert_snapshot;

use crate::project::{Project, Run};
use crate::session::{Session, Stream};

const GATED: &str = r#"work [type=tool, script="touch new"]  ask [shape=hexagon]  save [type=commit]
                       start -> work -> ask -> save -> exit"#;
const CANCELLED: &str = "start work (cancelled: Tester stopped it at `ask`)";

#[test]
fn a_waiting_run_ends_and_keeps_its_last_checkpoint() {
    let project = Project::with(GATED);
    let run = project.run("");
    assert_snapshot!(project.see("attractor cancel job"), @"
    [stdout]
    Run job-ID was cancelled: Tester stopped it at `ask`.
      Changes: attractor diff job-ID
      Revive:  attractor rewind job-ID ask
    [exit 0]
    ");
    let tip = format!("git rev-parse {}", run.branch());
    let before = project.sh(&tip);
    project.sh("attractor cancel job");
    assert_eq!(project.resume(&run, "--answer approve").story(), CANCELLED);
    assert_eq!(project.sh(&tip), before);
    assert_eq!(project.sh("ls .git/attractor"), "");
}

#[test]
fn another_process_stops_its_step_and_all_that_the_step_started() {
    let project = Project::with(
        r#"slow [type=tool, script="exec 3>~/pipe; setsid sleep 600 & echo began >&3; sleep 600"]
           start -> slow -> exit"#,
    );
    let mut pipe = Stream::pipe(&project);
    let session = Session::start(&project, "attractor run job --json");
    pipe.expect("began");
    project.sh("attractor cancel job | grep 'was cancelled'");
    assert_eq!(Run::of(&session.finish()).story(), "start (cancelled: Tester stopped it at `slow`)");
    pipe.until_closed();
    assert_eq!(project.sh("find .git/attractor ~/.cache/attractor/work -mindepth 1"), "");
}

#[test]
fn a_process_that_is_asking_at_a_gate_stops_too() {
    let project = Project::with(GATED);
    let (session, mut terminal) = Session::on_terminal(&project, "attractor run job --json");
    terminal.expect("Choice: ");
    project.sh("attractor cancel job");
    assert_eq!(Run::of(&session.finish()).story(), CANCELLED);
}

#[test]
fn a_request_that_a_killed_process_never_read_does_not_stop_the_next() {
    let project = Project::with(GATED);
    let run = project.run("");
    project.write(&format!(".git/attractor/{}.lock", run.id()), "\0");
    assert_eq!(project.resume(&run, "").story(), "start work (waiting: `ask` needs an answer)");
}

#[test]
fn a_run_that_has_succeeded_is_left_as_it_is() {
    let project = Project::with(GATED);
    project.run("--auto-approve");
    assert_snapshot!(project.see("attractor cancel job"), @"
    [stderr]
    error: run job-ID has already succeeded
    help: `attractor status job-ID` shows its result
    [exit 2]
    ");
}
