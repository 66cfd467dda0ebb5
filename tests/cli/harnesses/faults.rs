//! Each way for an agent to break down ends in its cause, with the work kept and the run resumable.

use crate::fake_model::{FakeModel, Harness, Turn};
use crate::project::{Project, Run};

with_each_program!(a_rejected_key_holds_the_run, a_broken_stream_is_no_reply);

/// `work` has an edge for failure, which trouble outside the pipeline must not take.
fn project(harness: Harness, attributes: &str) -> Project {
    Project::using(
        harness,
        &format!(
            r#"work [prompt=Work, auto_status=true {attributes}] mend [shape=parallelogram, command=false]
               start -> work -> exit; work -> mend [condition="outcome=fail"] mend -> exit"#
        ),
    )
}

#[track_caller]
fn assert_tells(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

fn resumed(project: &Project, run: &Run, harness: Harness) -> String {
    let model = FakeModel::playing_to_agent([harness.runs("ls"), Turn::text("Done.")]);
    let run = Run::of(&project.with_programs(Some(&model), &format!("resume {} --json", run.id())));
    assert!(model.requests().last().unwrap().mentions("half.txt"), "the work so far is back");
    run.story()
}

fn a_rejected_key_holds_the_run(harness: Harness) {
    let project = project(harness, "max_retries=3");
    let model = FakeModel::playing_to_agent([harness.writes("half.txt", "half"), Turn::error(401)]);

    let run = project.run_against(&model);

    assert_tells(&run.story(), &["start (held: `work` cannot go on: ", "_API_KEY"]);
    assert_eq!(model.requests().iter().filter(|request| request.offers_tools()).count(), 2);
    assert_eq!(project.sh(&format!("git show {}:half.txt", run.branch())), "half");
}

fn a_broken_stream_is_no_reply(harness: Harness) {
    let project = project(harness, "");
    let model = FakeModel::playing_to_agent([Turn::text("Half a").broken(), Turn::text("A whole reply.")]);

    let run = project.run_against(&model);

    assert_eq!(run.story(), "start work exit (succeeded)");
    assert_tells(run.context("last_response").as_str().unwrap(), &["A whole reply."]);
}

#[test]
#[ignore = "needs npm packages"]
fn only_a_transient_fault_is_retried_and_only_so_often() {
    for (turn, attributes, attempts, cause) in [
        (Turn::error(529).header("retry-after", "0"), "", 3, "529"),
        (Turn::text("Half a").broken(), "max_retries=0", 1, "broke"),
        (Turn::refusal(), "max_retries=3", 1, "declined"),
        (Turn::empty(), "", 1, "claude gave an empty reply"),
        (Turn::hang(), "timeout=1s", 1, "claude ran past its timeout"),
    ] {
        let project = project(Harness::Claude, attributes);
        let run = project.run_against(&FakeModel::playing_to_agent([turn]));
        assert_tells(&run.story(), &["start work mend (failed"]);
        let logs = project.sh("attractor logs job work");
        assert_eq!(logs.matches("the agent is claude").count(), attempts, "{logs}");
        assert_tells(logs.lines().next().unwrap(), &[cause]);
    }
}

#[test]
#[ignore = "needs npm packages"]
fn a_step_that_meets_its_budget_is_held_and_a_resume_grants_it_again() {
    let (harness, project) = (Harness::Claude, project(Harness::Claude, "max_budget_usd=0.5"));
    let costly = harness.writes("half.txt", "half").tokens(1000, 0, 40_000);

    let run = project.run_against(&FakeModel::playing_to_agent([costly]));

    assert_eq!(run.story(), "start (held: `work` met its cap of $0.50 (max_budget_usd))");
    assert_eq!(resumed(&project, &run, harness), "start work exit (succeeded)");
}

#[test]
#[ignore = "needs npm packages"]
fn a_program_with_no_login_holds_the_run() {
    for harness in [Harness::Claude, Harness::Gemini] {
        let run = Run::of(&project(harness, "").with_programs(None, "run job --json"));
        assert_tells(&run.story(), &["start (held: ", "has no login that works"]);
    }
}

#[test]
fn a_program_that_does_not_start_holds_the_run_with_its_words() {
    let project = project(Harness::Codex, "");
    project.write("../bin/codex", "#!/bin/sh\necho 'error: unexpected argument' >&2; exit 2");

    let run = Run::of(&project.see("chmod +x ~/bin/codex; PATH=~/bin:$PATH attractor run job --json"));

    assert_eq!(
        run.story(),
        "start (held: `work` cannot go on: codex stopped with no reply (exit code 2): error: unexpected argument)"
    );
}

#[test]
fn a_program_that_reports_success_and_then_lingers_keeps_its_result() {
    let project = project(Harness::Claude, ", timeout=2s");
    let result = r#"{"type": "result", "is_error": false, "result": "Done.", "session_id": "1"}"#;
    project.write("../bin/claude", format!("#!/bin/sh\necho '{result}'; exec sleep 600"));
    let run = Run::of(&project.see("chmod +x ~/bin/claude; PATH=~/bin:$PATH attractor run job --json"));
    assert_eq!(run.story(), "start work exit (succeeded)");
}
