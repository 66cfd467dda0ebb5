//! Node types that a program registers.

use std::sync::{Arc, Mutex, mpsc};

use attractor::{Event, Failure, Options, Outcome, Report, Runner, Running, Status, Step};
use serde_json::json;
use tokio::sync::Notify;

use super::{JOB, run, runner, start, story};
use crate::project::Project;

async fn succeed(_: Step) -> Result<Report, Failure> {
    Ok(Report::success())
}

/// Starts a run whose `work` never ends. It returns once that has begun, with a notice for its being dropped.
async fn start_hanging(runner: &Runner) -> (Running, Arc<Notify>) {
    struct Farewell(Arc<Notify>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.notify_one();
        }
    }
    let (began, dropped) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let notices = (began.clone(), dropped.clone());
    let hanging = runner.clone().handler("work", move |step: Step| {
        let farewell = Farewell(notices.1.clone());
        std::fs::write(step.worktree.join("half"), "").unwrap();
        notices.0.notify_one();
        async move {
            let _farewell = farewell;
            std::future::pending().await
        }
    });
    let run = start(&hanging).await;
    began.notified().await;
    (run, dropped)
}

#[tokio::test]
async fn a_handler_sees_its_node_the_context_and_the_files_and_its_work_is_checkpointed() {
    let project = Project::with(
        r#"node [colour=red]
        start -> greet -> shout
        shout -> read [label=Loud] shout -> exit [label=Quiet] read -> exit
        greet [shape=parallelogram, tool_command="echo hi >greeting; echo said"]
        shout [type=shout, shape=parallelogram, file=greeting]
        read [shape=parallelogram, tool_command="cat greeting"]"#,
    );
    let runner = runner(&project).handler("shout", async |step: Step| {
        let file = step.worktree.join(step.attributes.get("file").unwrap());
        std::fs::write(&file, std::fs::read_to_string(&file)?.to_uppercase())?;
        let seen = json!([step.node, step.attributes.get("colour"), step.context["tool.output"], step.visit]);
        Ok(Report::success().set("shout", json!({ "saw": seen })).label("Loud").output("Done").cost_usd(0.25))
    });
    let run = run(&runner).await;
    assert_eq!(story(&run), "start greet shout read exit (succeeded)");
    assert_eq!(run.context["shout.saw"], json!(["shout", "red", "said", 1]));
    assert_eq!((&run.context["tool.output"], run.cost_usd), (&json!("HI"), 0.25));
    assert_eq!(
        project.sh(&format!("git show {0}~2:greeting {0}~2:.attractor/run/response.md", run.run_ref)),
        "HI\nDone"
    );
}

#[test]
fn a_registered_type_and_its_attributes_are_known_to_validation() {
    let project = Project::with("start -> work -> exit work [type=work, file=a, label=Work, timeout=1m]");
    let rules =
        |runner: &Runner| Vec::from_iter(runner.validate(JOB).unwrap().iter().map(|found| found.rule));
    assert_eq!(rules(&runner(&project)), ["uncommitted_work", "type_known", "unknown_attribute"]);
    assert_eq!(rules(&runner(&project).handler("work", succeed)), [""; 0]);
}

#[tokio::test]
async fn a_versioned_graph_takes_a_handler_and_a_transform_too() {
    let project = Project::new();
    let graph = r#"digraph { version="1" entry=work  work [type=work, timeout=1m] done [outcome=success]  work -> done }"#;
    project.write(JOB, graph);
    let runner = runner(&project)
        .transform(|graph| _ = graph.declare("work").set("file", "notes"))
        .handler("work", async |step: Step| Ok(Report::success().set("file", step.attributes.get("file"))));
    let run = run(&runner).await;
    assert_eq!((&*story(&run), &run.context["file"]), ("work done (succeeded)", &json!("notes")));
}

#[tokio::test]
async fn an_error_or_a_panic_fails_the_step_and_the_graph_decides_what_follows() {
    let project = Project::with(
        r#"start -> errs  errs -> panics [condition="outcome=fail"]  errs -> exit [condition="outcome=success"]
        panics -> exit  errs [type=errs] panics [type=panics]"#,
    );
    let runner = runner(&project)
        .handler("errs", async |_| Err("no such thing".into()))
        .handler("panics", async |step: Step| panic!("{} is lost", step.node));
    let (mut run, mut said) = (start(&runner).await, Vec::new());
    while let Some(event) = run.next_event().await {
        if let Event::StepEnded { outcome: Outcome::Fail, notes, .. } = event {
            said.push(notes);
        }
    }
    assert_eq!(said, ["no such thing", "its handler panicked: panics is lost"]);
    assert_eq!(run.finish().await.unwrap().status, Status::Failed);
}

#[tokio::test]
async fn a_handler_is_dropped_at_its_timeout() {
    let project = Project::with("start -> work -> exit work [type=work, timeout=1s]");
    let (run, dropped) = start_hanging(&runner(&project)).await;
    insta::assert_snapshot!(story(&run.finish().await.unwrap()), @"start work (failed: `work` failed: it ran past its timeout)");
    dropped.notified().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_handler_that_blocks_past_its_timeout_holds_the_run_so_that_no_step_shares_its_files() {
    let project = Project::with("start -> work -> exit work [type=work, timeout=1s, on_failure=continue]");
    let (release, released) = mpsc::channel::<()>();
    let released = Arc::new(Mutex::new(released));
    let runner = runner(&project).handler("work", move |step| {
        let _ = released.lock().unwrap().recv();
        succeed(step)
    });
    insta::assert_snapshot!(story(&run(&runner).await), @"start (held: `work` cannot go on: it ran past its timeout, and its handler blocks and cannot be stopped)");
    drop(release);
}

#[tokio::test]
async fn a_run_in_flight_is_locked_against_this_process_and_others_and_either_can_cancel_it() {
    let project = Project::with("start -> work -> exit work [type=work]");
    let runner = runner(&project).handler("work", succeed);
    for is_from_terminal in [false, true] {
        let (run, dropped) = start_hanging(&runner).await;
        assert_eq!(runner.status(run.id()).await.unwrap().status, Status::Running);
        assert!(runner.resume(run.id()).await.unwrap_err().to_string().contains("is already running"));
        assert!(project.see(&format!("attractor resume {}", run.id())).stderr.contains("is already running"));
        if is_from_terminal {
            project.sh(&format!("attractor cancel {}", run.id()));
        } else {
            assert_eq!(runner.cancel(run.id()).await.unwrap().status, Status::Cancelled);
        }
        dropped.notified().await;
        assert_eq!(story(&run.finish().await.unwrap()), "start (cancelled: Tester stopped it at `work`)");
    }
}

#[tokio::test]
async fn a_stopped_run_is_resumed_from_its_checkpoint_and_only_where_its_handler_is() {
    let project = Project::with("start -> work -> exit work [type=work]");
    let runner = runner(&project);
    let (run, _) = start_hanging(&runner).await;
    run.stop();
    let stopped = run.finish().await.unwrap();
    assert_eq!(story(&stopped), "start (held: it was interrupted at `work`)");

    insta::assert_snapshot!(project.see(&format!("attractor resume {}", stopped.run)), @"
    [stderr]
    error: `work` needs a handler for the type `work`, which this program does not have
    help: resume the run from a program that registers one, such as the one that started it
    [exit 2]
    ");
    assert!(runner.resume(&stopped.run).await.unwrap_err().to_string().contains("needs a handler"));
    assert_eq!(runner.status(&stopped.run).await.unwrap(), stopped);

    let able = runner.handler("work", async |step: Step| {
        Ok(Report::success().set("found_half", step.worktree.join("half").exists()))
    });
    let resumed = able.resume(&stopped.run).await.unwrap().finish().await.unwrap();
    assert_eq!((resumed.status, &resumed.context["found_half"]), (Status::Succeeded, &json!(false)));
}

#[tokio::test]
async fn dropping_a_run_stops_its_handler() {
    let project = Project::with("start -> work -> exit work [type=work]");
    let (run, dropped) = start_hanging(&runner(&project)).await;
    drop(run);
    dropped.notified().await;
}

#[tokio::test]
async fn the_command_line_resumes_a_run_whose_handlers_are_all_behind_it() {
    let project = Project::with("start -> work -> ask -> exit work [type=work] ask [shape=hexagon]");
    let waiting = run(&runner(&project).handler("work", succeed)).await;
    project.see(&format!("attractor resume {} --answer approve", waiting.run)).exits(0);
}

#[tokio::test]
async fn a_simulation_calls_no_handler() {
    let project = Project::with("start -> work -> exit work [type=work]");
    let runner = runner(&project).handler("work", async |_| Err("it was called".into()));
    let run = runner.run(JOB, Options::new().simulate()).await.unwrap().finish().await.unwrap();
    assert_eq!(story(&run), "start work exit (succeeded)");
}
