//! Human gates: answered by `resume`, on a terminal, by `--auto-approve` or by a deadline.

use insta::assert_snapshot;
use rustix::process::Signal;

use crate::project::{Project, Run, steady};
use crate::session::Session;

const REVIEWED: &str = r#"
    goal="Greet the world"
    work [prompt="Do it", harness=api]
    review [shape=hexagon, prompt="Does this $goal?"]
    save [type=commit]
    start -> work -> review
    review -> save [label="[A] Approve"]
    review -> work [label="[R] Revise"]
    review -> exit [label="[C] Cancel"]
    save -> exit"#;
const WAITING: &str = "start work (waiting: `review` needs an answer)";

fn reviewed() -> (Project, &'static str) {
    let project = Project::with(REVIEWED);
    let agent = project.agent("echo round $call >>README; echo I added a line.");
    (project, agent)
}

#[test]
fn with_no_terminal_a_run_waits_and_a_later_answer_carries_it_on() {
    let (project, agent) = reviewed();
    assert_snapshot!(project.see(&format!("attractor run job {agent}")), @"
    [stderr]
    Running .attractor/job.dot from SHA as job-ID
      … work
      ✓ work TIME
    [stdout]
    Run job-ID is waiting: `review` needs an answer.

      work said:
        │ I added a line.

      1 file changed:
        README  +1

      Does this Greet the world?
        [A] Approve
        [R] Revise
        [C] Cancel

      Changes: attractor diff job-ID
      Answer:  attractor resume job-ID --agent-command '. ~/agent' --answer CHOICE [--message TEXT]
    [exit 3]
    ");
    assert_snapshot!(project.see("attractor resume job --answer a"), @"
    [stderr]
    Resuming job-ID at review
      ✓ review TIME  Approve by Tester
      ✓ save TIME  SHA Greet the world (1 file)
      ✓ exit TIME
    [stdout]
    Run job-ID succeeded.
    Its result, SHA, is on attractor/result/job-ID.
      Changes: attractor diff job-ID
      Take it: git merge attractor/result/job-ID
    [exit 0]
    ");
}

#[test]
fn a_request_for_changes_reaches_the_agent_and_the_gate_asks_again() {
    let (project, agent) = reviewed();
    let run =
        project.resume(&project.run(agent), &format!("--answer revise --message 'Say it twice' {agent}"));
    assert_eq!(run.story(), "start work review work (waiting: `review` needs an answer)");
    assert_eq!([run.context("human.gate.by"), run.context("human.gate.text")], ["Tester", "Say it twice"]);
    project.sh("grep 'Say it twice' ~/prompt-2");
    let run = project.resume(&run, "--answer approve");
    assert_eq!(project.sh(&format!("git show {}:README", run.result())), "hello\nround 1\nround 2");
}

#[test]
fn an_answer_that_names_no_choice_leaves_the_gate_open() {
    let (project, agent) = reviewed();
    let run = project.run(agent);
    let seen = project.see("attractor resume job --json --answer maybe");
    assert!(seen.stderr.contains("`maybe` does not name one choice"), "{seen}");
    assert_eq!(Run::of(&seen).story(), WAITING);
    assert_eq!(project.resume(&run, "").story(), WAITING);
}

#[test]
fn an_answer_that_leads_to_an_agent_is_not_spent_without_one() {
    let (project, agent) = reviewed();
    let run = project.run(agent);
    assert_snapshot!(project.see("attractor resume job --answer revise --message Again"), @"
    [stderr]
    error: the gate is still open: `work` cannot run: the harness `api` has no key
    help: set ANTHROPIC_API_KEY or OPENAI_API_KEY or GEMINI_API_KEY
    [exit 2]
    ");
    assert_eq!(project.resume(&run, "").story(), WAITING);
}

#[test]
fn an_agent_behind_a_later_gate_is_not_needed_yet() {
    let project = Project::with(
        "first [shape=hexagon] second [shape=hexagon] start -> first -> second -> work -> exit",
    );
    let run = project.resume(&project.run(project.agent("")), "--answer approve");
    assert_eq!(run.story(), "start first (waiting: `second` needs an answer)");
}

#[test]
fn where_choices_share_a_letter_all_get_numbers() {
    let project = Project::with(
        "ask [shape=hexagon]  start -> ask
         ask -> ask [label=Blue]  ask -> ask [label=Black]  ask -> exit [label=Green]",
    );
    let (session, mut terminal) = Session::on_terminal(&project, "attractor run job --json");
    terminal
        .expect("[1] Blue")
        .expect("[2] Black")
        .expect("[3] Green")
        .expect("Type 1, 2, 3 or a choice's name.");
    terminal.expect("Choice: ").type_in("2\n").expect("Black by Tester").expect("Choice: ").type_in("\x04");
    let run = project.resume(&Run::of(&session.finish()), "--answer 1");
    assert_eq!(run.context("human.gate.label"), "Blue");
    assert_eq!(project.resume(&run, "--answer g").context("human.gate.label"), "Green");
}

#[test]
fn with_no_git_identity_an_answer_is_credited_to_the_login() {
    let project = Project::with("ask [shape=hexagon] start -> ask -> exit");
    project.run("");
    let seen = project.see("rm ~/.gitconfig; USER=sam attractor resume job --answer approve --json");
    assert_eq!(Run::of(&seen).context("human.gate.by"), "sam");
}

#[test]
fn stopping_publishes_nothing_not_even_earlier_commits() {
    let project = Project::with(
        r#"work [type=tool, script="touch new"] save [type=commit] review [shape=hexagon]
           start -> work -> save -> review  review -> exit [label=Yes]  review -> exit [label=No]"#,
    );
    let run = project.resume(&project.run("--apply"), "--answer reject");
    assert_eq!(run.story(), "start work save review exit (cancelled: Tester chose `No`)");
    assert!(!run.has_result());
    assert_eq!(project.resume(&run, "--answer yes").story(), run.story());
    assert_eq!(project.sh("ls; git branch --list 'attractor/result/*'"), "README");
}

#[test]
fn auto_approve_takes_the_approving_edge_and_waits_where_there_is_none() {
    let project = Project::with(
        "node [shape=hexagon]  start -> first  first -> exit [label=Abort]  first -> second [label=Ship]
         second -> exit [label=Red]  second -> exit [label=Blue]",
    );
    assert_eq!(project.run("--auto-approve").story(), "start first (waiting: `second` needs an answer)");
}

#[test]
fn an_answer_is_for_one_gate_only() {
    let project = Project::with("node [shape=hexagon]  start -> first -> second -> exit");
    let run = project.resume(&project.run(""), "--answer approve");
    assert_eq!(run.story(), "start first (waiting: `second` needs an answer)");
}

#[test]
fn a_waiting_run_keeps_the_pipeline_that_it_started_with() {
    let project = Project::new();
    project.pipeline(r#"ask [shape=hexagon] work [prompt="@work.md"] start -> ask -> work -> exit"#);
    let agent = project.write("work.md", "The first wording").agent("");
    let run = project.run(agent);
    project.sh("rm -r .attractor work.md");
    assert_eq!(
        project.resume(&run, &format!("--answer work {agent}")).story(),
        "start ask work exit (succeeded)"
    );
    assert_eq!(project.sh("head -1 ~/prompt-1"), "The first wording");
}

#[test]
fn a_terminal_asks_on_the_spot() {
    let (project, agent) = reviewed();
    let (session, mut terminal) =
        Session::on_terminal(&project, &format!("attractor run job --json {agent}"));
    for word in ["maybe\n", "diff\n", "r\n"] {
        terminal.expect("Choice: ").type_in(word);
    }
    terminal.expect("What should change: ").type_in("Say it twice\n").expect("Choice: ").type_in("A\n");
    let screen = terminal.until_closed();
    assert_eq!(Run::of(&session.finish()).story(), "start work review work review save exit (succeeded)");
    project.sh("grep 'Say it twice' ~/prompt-2");
    assert_snapshot!(steady(&screen[screen.find("  work said").unwrap()..screen.find("What should").unwrap()]), @"
      work said:
        │ I added a line.

      1 file changed:
        README  +1

      Does this Greet the world?
        [A] Approve
        [R] Revise
        [C] Cancel
    Type A, R, C or a choice's name. `diff` shows the changes. Ctrl-D leaves the run waiting.
    Choice: maybe
    warning: `maybe` does not name one choice, so the gate is still open
    Type A, R, C or a choice's name. `diff` shows the changes. Ctrl-D leaves the run waiting.
    Choice: diff
    diff --git a/README b/README
    --- a/README
    +++ b/README
    @@ -1,1 +1,2 @@
     hello
    +round 1
    Type A, R, C or a choice's name. `diff` shows the changes. Ctrl-D leaves the run waiting.
    Choice: r
    ");
}

#[test]
fn what_was_typed_before_a_gate_is_shown_does_not_answer_it() {
    let project = Project::with(REVIEWED);
    let agent = project.agent("cat ~/go");
    project.sh("mkfifo ~/go");
    let (session, mut terminal) =
        Session::on_terminal(&project, &format!("attractor run job --json {agent}"));
    // The echo shows that the terminal has the keys.
    terminal.type_in("approve\nrej").expect("rej");
    project.sh("echo Done. >~/go");
    terminal.expect("Choice: ").type_in("c\n").until_closed();
    assert_eq!(
        Run::of(&session.finish()).story(),
        "start work review exit (cancelled: Tester chose `[C] Cancel`)"
    );
}

#[test]
fn a_gate_says_what_it_leaves_out_of_a_long_reply_and_of_many_files() {
    let project = Project::with(REVIEWED);
    let agent =
        project.agent("touch file-{10..20}; : >README; for n in {1..90}; do printf '%-200s.\\n' $n; done");
    let shown =
        project.see(&format!("attractor run job {agent} | tr -s ' ' | grep -v '│ [2-8]\\|file-1[1-7]'"));
    assert_snapshot!(steady(&shown.stdout), @"
    Run job-ID is waiting: `review` needs an answer.

     work said:
     ┆ 10 earlier lines: attractor logs job-ID work
     │ 11 .
     │ 12 .
     │ 13 .
     │ 14 .
     │ 15 .
     │ 16 .
     │ 17 .
     │ 18 .
     │ 19 .
     │ 90 .

     12 files changed:
     README -1
     file-10
     file-18
     and 2 more

     Does this Greet the world?
     [A] Approve
     [R] Revise
     [C] Cancel

     Changes: attractor diff job-ID
     Answer: attractor resume job-ID --agent-command '. ~/agent' --answer CHOICE [--message TEXT]
    ");
}

#[test]
fn a_resume_warns_of_edits_that_the_run_will_not_see() {
    let project =
        Project::with(r#"ask [shape=hexagon] work [prompt="@work.md"] start -> ask -> work -> exit"#);
    let agent = project.write("work.md", "\u{feff}The first\r\nwording").agent("");
    project.run(agent);
    assert_eq!(project.see("attractor resume job").stderr.matches("warning").count(), 0);
    project.sh("echo Other >work.md; echo >>.attractor/job.dot; echo 'setup: make' >.attractor/config.yml");
    assert_snapshot!(steady(&project.see("attractor resume job").stderr), @"
    warning: the run keeps what it started with, and ignores your edits to `.attractor/job.dot`, `work.md`, `setup`
    help: to use them, start a new run
    Resuming job-ID at ask
    ");
}

#[test]
fn a_run_that_was_rejected_says_how_to_revive_it() {
    let (project, agent) = reviewed();
    let run = project.run(agent);
    let told = project.see("attractor resume job --answer reject").stdout;
    project.sh(told.split_once("Revive:").unwrap().1);
    assert_eq!(project.resume(&run, "").story(), WAITING);
}

#[test]
fn ctrl_d_or_ctrl_c_at_the_prompt_leaves_the_run_waiting() {
    let (project, agent) = reviewed();
    let (session, mut terminal) =
        Session::on_terminal(&project, &format!("attractor run job --json {agent}"));
    let screen = terminal.expect("Choice: ").type_in("\x04").until_closed();
    assert_eq!(screen.matches("[A] Approve").count(), 1, "{screen}");
    assert_eq!(Run::of(&session.finish()).story(), WAITING);
    let (session, mut terminal) = Session::on_terminal(&project, "attractor resume job --json");
    terminal.expect("Choice: ");
    assert_eq!(Run::of(&session.signal(Signal::INT)).story(), WAITING);
}

#[test]
fn at_its_deadline_a_gate_takes_its_default_or_holds_the_run() {
    for (default, story) in [
        ("human.default_choice=Blue", "start ask exit (succeeded)"),
        ("", "start (held: nobody answered `ask` in time)"),
    ] {
        let project = Project::with(&format!(
            "ask [shape=hexagon, timeout=50ms, {default}] start -> ask  ask -> ask [label=Red]  ask -> exit [label=Blue]"
        ));
        let (session, _terminal) = Session::on_terminal(&project, "attractor run job --json");
        let run = Run::of(&session.finish());
        assert_eq!(run.story(), story);
        assert_eq!(project.resume(&run, "--answer blue").story(), "start ask exit (succeeded)");
    }
}

#[test]
fn a_deadline_is_stored_and_a_resume_does_not_move_it() {
    let project = Project::with("ask [shape=hexagon, timeout=7d] start -> ask -> exit");
    let run = project.run("");
    assert!(run.0["gate"]["deadline"].is_string());
    assert_eq!(project.resume(&run, "").0["gate"], run.0["gate"]);
}
