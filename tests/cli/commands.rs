//! Command steps: what they get, what they report, and how they end.

use insta::assert_snapshot;

use crate::project::{Project, Run, steady};
use crate::session::Stream;

/// A pipeline whose one step, `step`, runs `script`.
fn project(attributes: &str, script: &str) -> Project {
    let project =
        Project::with(&format!(r#"step [type=tool, script=". ~/step", {attributes}] start -> step -> exit"#));
    project.write("../step", script);
    project
}

#[test]
fn json_goes_alone_to_standard_output() {
    assert_snapshot!(project("", "echo ' out '; echo err >&2").see("attractor run job --json"), @r#"
    [stderr]
    Running .attractor/job.dot from SHA as job-ID
      … step
      ✓ step TIME
      ✓ exit TIME
    Run job-ID succeeded.
    It changed nothing.
    [stdout]
    {
      "run": "job-ID",
      "pipeline": "job",
      "status": "succeeded",
      "reason": null,
      "simulated": false,
      "started_at": "DATE",
      "path": [
        "start",
        "step",
        "exit"
      ],
      "context": {
        "current_node": "exit",
        "graph.goal": "",
        "internal.loop_restart_count": 0,
        "internal.node_visit_count": 1,
        "last_stage": "step",
        "outcome": "success",
        "preferred_label": "",
        "tool.exit_code": 0,
        "tool.output": "out",
        "tool_stdout": "out"
      },
      "needs_key": false,
      "gate": null,
      "queued_gates": [],
      "cost_usd": 0.0,
      "tokens": {
        "input": 0,
        "cached": 0,
        "output": 0
      },
      "steps": [
        {
          "node": "start",
          "branches": [],
          "outcome": "success",
          "millis": MILLIS,
          "cost_usd": 0.0,
          "tokens": {
            "input": 0,
            "cached": 0,
            "output": 0
          }
        },
        {
          "node": "step",
          "branches": [],
          "outcome": "success",
          "millis": MILLIS,
          "cost_usd": 0.0,
          "tokens": {
            "input": 0,
            "cached": 0,
            "output": 0
          }
        },
        {
          "node": "exit",
          "branches": [],
          "outcome": "success",
          "millis": MILLIS,
          "cost_usd": 0.0,
          "tokens": {
            "input": 0,
            "cached": 0,
            "output": 0
          }
        }
      ],
      "base": "SHA",
      "commit": null,
      "run_ref": "refs/heads/attractor/run/job-ID",
      "result_ref": null
    }
    [exit 0]
    "#);
}

#[test]
fn a_failure_shows_the_end_of_the_output_and_what_to_do() {
    assert_snapshot!(project("", r"printf '\033[31m2 tests failed\033[0m\n' >&2; exit 4").see("attractor run job"), @"
    [stderr]
    Running .attractor/job.dot from SHA as job-ID
      … step
      ✗ step TIME  exit code 4
        │ 2 tests failed
    [stdout]
    Run job-ID failed: `step` failed: exit code 4.
      Output:  attractor logs job-ID
      Resume:  attractor resume job-ID
    [exit 1]
    ");
}

#[test]
fn a_failed_run_resumes_at_the_step_that_failed() {
    let project = project("", "test -e ~/mended");
    let run = project.run("");
    assert_eq!(run.context("tool.exit_code"), 1);
    project.sh("touch ~/mended");
    assert_eq!(project.resume(&run, "").story(), "start step step exit (succeeded)");
}

#[test]
fn a_step_gets_the_runs_variables_and_none_of_the_bots_or_gits() {
    let project =
        project("", "env | grep -E '^(ATTRACTOR_|goal|GIT_INDEX|OWN)' | sed 's|=/.*|=PATH|' | sort");
    let line = "OWN=1 ATTRACTOR_TOKEN=x GIT_INDEX_FILE=x attractor run job --json --goal Go --input my-key=1";
    assert_snapshot!(steady(Run::of(&project.see(line)).context("tool.output").as_str().unwrap()), @"
    ATTRACTOR_ATTEMPT=1
    ATTRACTOR_CONTEXT=PATH
    ATTRACTOR_GOAL=Go
    ATTRACTOR_INPUT_MY_KEY=1
    ATTRACTOR_NODE_ID=step
    ATTRACTOR_RUN_ID=job-ID
    ATTRACTOR_STAGE_DIR=PATH
    ATTRACTOR_VISIT=1
    OWN=1
    goal=Go
    ");
}

#[test]
fn nothing_is_substituted_into_a_command() {
    let project =
        Project::with(r#"say [type=tool, script="echo \"$goal\" '$goal' $name"] start -> say -> exit"#);
    let run = project.run(r#"--goal '"; touch ~/ran; $(touch ~/ran)' --input name=x"#);
    assert_eq!(run.context("tool.output"), r#""; touch ~/ran; $(touch ~/ran) $goal"#);
    project.sh("test ! -e ~/ran");
}

#[test]
fn each_attempt_gets_an_empty_stage_folder_outside_the_worktree_and_the_context() {
    let project = project(
        "max_retries=1",
        r#"echo $ATTRACTOR_VISIT.$ATTRACTOR_ATTEMPT $(ls -A $ATTRACTOR_STAGE_DIR) >>~/seen
           touch $ATTRACTOR_STAGE_DIR/left; git status --porcelain >>~/seen
           echo marker; grep -q '"tool.output":"marker"' $ATTRACTOR_CONTEXT"#,
    );
    assert_eq!(project.run("").story(), "start step exit (succeeded)");
    assert_eq!(project.sh("cat ~/seen"), "1.1\n1.2");
}

#[test]
fn a_status_file_decides_only_after_exit_code_zero() {
    let project = project("", "cp ~/status.json $ATTRACTOR_STAGE_DIR; exit $ATTRACTOR_INPUT_CODE");
    let run =
        |json: &str, code: u8| project.write("../status.json", json).run(&format!("--input code={code}"));
    let failed =
        run(r#"{"outcome": "fail", "notes": "too slow", "context_updates": {"bench": {"ms": 9}}}"#, 0);
    assert_eq!(failed.story(), "start step (failed: `step` failed: too slow)");
    assert_eq!(failed.context("bench.ms"), 9);
    assert_eq!(
        run(r#"{"outcome": "success"}"#, 1).story(),
        "start step (failed: `step` failed: exit code 1)"
    );
    assert!(run("{", 0).story().contains("(failed: `step` failed: cannot read its status.json"));
}

#[test]
fn output_is_cut_to_its_last_64_kib_and_may_be_any_bytes() {
    let run = project("", r"yes | head -c 3000000; printf '\377 end\n'").run("");
    let output = run.context("tool.output").as_str().unwrap();
    assert_eq!((output.len(), output.ends_with("\u{fffd} end")), (64 << 10, true));
    assert_eq!(run.context("tool_stdout"), output);
}

#[test]
fn a_step_that_runs_past_its_timeout_fails() {
    let run = project("timeout=50ms", "sleep 100").run("");
    assert_eq!(run.story(), "start step (failed: `step` failed: it ran past its timeout)");
}

#[test]
fn a_steps_background_processes_end_with_it() {
    let project = project("", "exec 3>~/pipe; trap '' TERM HUP; (sleep 100; echo survived >&3) &");
    let mut pipe = Stream::pipe(&project);
    assert_eq!(project.run("").story(), "start step exit (succeeded)");
    assert_eq!(pipe.until_closed(), "");
}

#[cfg(target_os = "linux")]
#[test]
fn so_do_those_that_left_its_process_group() {
    let project = project("", "exec 3>~/pipe; set -m; (sleep 100; echo survived >&3) &");
    let mut pipe = Stream::pipe(&project);
    assert_eq!(project.run("").story(), "start step exit (succeeded)");
    assert_eq!(pipe.until_closed(), "");
}

#[test]
fn secrets_from_the_environment_are_neither_printed_nor_stored() {
    let project = Project::with(
        r#"leak [type=tool, script="echo out $API_TOKEN; echo err $API_TOKEN >&2"]
           work [prompt="Read $context.tool.output"]  ask [shape=hexagon]
           start -> leak -> work -> ask -> exit  ask -> work [label=Redo]"#,
    );
    project.agent(r#"echo "{\"outcome\": \"success\", \"notes\": \"$API_TOKEN\"}""#);
    let seen = project.see(
        r#"export API_TOKEN=not-a-real-token
           attractor run job --goal "Try $API_TOKEN" --input key=$API_TOKEN --agent-command "KEY=$API_TOKEN . ~/agent"
           attractor resume job --agent-command '. ~/agent' --answer redo --message "Use $API_TOKEN"
           attractor logs job --prompts; git cat-file --batch-all-objects --batch"#,
    );
    assert!(seen.stdout.contains("out ***") && seen.stdout.contains("Use ***"), "{seen}");
    let all = seen.to_string();
    assert_eq!(all.lines().find(|line| line.contains("not-a-real-token")), None);
}
