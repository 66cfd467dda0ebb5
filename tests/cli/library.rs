//! The crate as a Rust program uses it, beside the command line on the same repository.

#[expect(dead_code, reason = "its `main` only chooses where to print")]
#[path = "../../examples/release.rs"]
mod example;
mod gates;
mod graphs;
mod handlers;

use attractor::{Event, Options, Outcome, Report, Runner, Running, Status, Step, Summary};

use crate::project::{Project, steady};

const JOB: &str = ".attractor/job.dot";

/// A runner reads this process's own environment, so the repository says who the user is.
fn runner(project: &Project) -> Runner {
    project.sh("git config user.name Tester; git config user.email tester@example.com");
    Runner::new(project.folder()).cache_folder("../.cache")
}

async fn start(runner: &Runner) -> Running {
    runner.run(JOB, Options::new()).await.unwrap()
}

async fn run(runner: &Runner) -> Summary {
    start(runner).await.finish().await.unwrap()
}

/// Its path, then its status and the reason for it.
fn story(run: &Summary) -> String {
    let reason = run.reason.as_ref().map_or_else(String::new, |reason| format!(": {reason}"));
    format!("{} ({}{reason})", run.path.join(" "), run.status)
}

/// Each of the run's remaining events, on a line.
async fn events(run: &mut Running) -> String {
    let mut lines = Vec::new();
    while let Some(event) = run.next_event().await {
        let line = match event {
            Event::RunBegan { run, .. } => format!("began {run}"),
            Event::RunStopped { status, .. } => format!("stopped: {status}"),
            Event::StepBegan { node, .. } => format!("{node} began"),
            Event::Retrying { node, attempt, notes, .. } => {
                format!("{node} is retried after {attempt}: {notes}")
            }
            Event::StepEnded { node, outcome, output, .. } => format!("{node} ended: {outcome} {output}"),
            Event::BranchBegan { fan_out, branch, .. } => format!("branch {branch} of {fan_out} began"),
            Event::BranchEnded { branch, outcome, .. } => format!("branch {branch} ended: {outcome}"),
            Event::GateOpened(question) => format!("{} opened", question.node),
            Event::GateClosed { node, label, notes, .. } => format!("{node} closed with {label}: {notes}"),
            Event::Reported { node, text, .. } => format!("{node} reported: {text}"),
            Event::Checkpoint { .. } => "  checkpoint".into(),
            Event::Warning(text) => format!("warning: {text}"),
            other => format!("{other:?}"),
        };
        lines.push(line.trim_end().to_owned());
    }
    steady(&lines.join("\n"))
}

#[tokio::test]
async fn the_example_releases_a_version() {
    let mut printed = Vec::new();
    example::release(&mut printed).await.unwrap();
    insta::assert_snapshot!(String::from_utf8(printed).unwrap(), @"
    bump: success
    check: success
    confirm: Go from 1.1.0 to 1.2.0?
    confirm: Approve by the release manager
    commit: success
    exit: success
    The run succeeded, and VERSION is 1.2.0
    ");
}

#[tokio::test]
async fn events_tell_of_a_run_in_order() {
    let project = Project::with(
        r#"start -> flaky -> think -> ask -> tell -> exit
        flaky [type=flaky, max_retries=1] think [prompt="Think"] ask [shape=hexagon] tell [type=report]"#,
    );
    let runner = runner(&project).agent_command("echo Thought").handler("flaky", async |step: Step| {
        Ok(if step.attempt == 1 { Report::new(Outcome::Retry).notes("busy") } else { Report::success() })
    });
    let mut run = runner.run(JOB, Options::new().auto_approve()).await.unwrap();
    insta::assert_snapshot!(events(&mut run).await, @"
    began job-ID
      checkpoint
    flaky began
    flaky is retried after 1: busy
      checkpoint
    flaky began
    flaky ended: success
      checkpoint
    think began
    think ended: success Thought
      checkpoint
    ask opened
    ask closed with tell: tell by auto-approve
      checkpoint
    tell began
    tell reported: Thought
    tell ended: success
      checkpoint
    exit began
    exit ended: success
      checkpoint
    stopped: succeeded
    ");
}

#[tokio::test]
async fn handlers_in_branches_and_children_have_their_files_merged_and_each_branch_is_announced() {
    let project = Project::with(
        r#"start -> fork  fork -> left -> join  fork -> right -> join  join -> exit
        fork [shape=component, max_parallel=1] join [shape=tripleoctagon]
        left [type=sign, file=L] right [shape=house, stack.child_dotfile=child.dot]"#,
    );
    project.write("child.dot", "digraph { start -> work -> exit  work [type=sign, file=R] }");
    let runner = runner(&project).handler("sign", async |step: Step| {
        std::fs::write(step.worktree.join(step.attributes.get("file").unwrap()), step.node + "\n")?;
        Ok(Report::success())
    });
    let mut run = start(&runner).await;
    let told = events(&mut run).await;
    insta::assert_snapshot!(Vec::from_iter(told.lines().filter(|line| line.starts_with("branch"))).join("\n"), @"
    branch left of fork began
    branch left ended: success
    branch right of fork began
    branch right ended: success
    ");
    let branch = run.finish().await.unwrap().run_ref;
    assert_eq!(project.sh(&format!("git show {branch}:L {branch}:R")), "left\nright.work");
}

#[tokio::test]
async fn each_checkpoint_is_announced_and_the_command_line_sees_the_same_run() {
    let project = Project::with(
        r#"start -> write -> keep -> exit
        write [shape=parallelogram, tool_command="echo $goal $ATTRACTOR_INPUT_WHO >note"] keep [type=commit]"#,
    );
    let options = Options::new().goal("Greet").input("who", "Ann");
    let (mut run, mut commits) = (runner(&project).run(JOB, options).await.unwrap(), Vec::new());
    while let Some(event) = run.next_event().await {
        if let Event::Checkpoint { commit, .. } = event {
            commits.push(commit);
        }
    }
    let run = run.finish().await.unwrap();
    assert_eq!(
        commits.join("\n"),
        project.sh(&format!("git rev-list --reverse --first-parent main..{}", run.run_ref))
    );
    assert_eq!(project.sh(&format!("git show {}:note", run.result_ref.as_ref().unwrap())), "Greet Ann");
    let seen = project.see(&format!("attractor status {} --json", run.run));
    assert_eq!(crate::project::Run::of(&seen).story(), story(&run));
}

#[tokio::test]
async fn runs_of_one_program_go_on_side_by_side_and_from_any_task() {
    let project = Project::with("start -> meet -> exit meet [type=meet]");
    let both = std::sync::Arc::new(tokio::sync::Barrier::new(2));
    let runner = runner(&project).handler("meet", move |_| {
        let both = both.clone();
        async move {
            both.wait().await;
            Ok(Report::success())
        }
    });
    for task in [runner.clone(), runner].map(|runner| tokio::spawn(async move { run(&runner).await })) {
        assert_eq!(task.await.unwrap().status, Status::Succeeded);
    }
}

#[tokio::test]
async fn a_refusal_says_why_and_stores_no_run() {
    let project = Project::with("start -> exit");
    project.write("broken.dot", "digraph {\n  start -> exit [condition=\"a &&\"]\n}");
    let (runner, mut refusals) = (runner(&project), Vec::new());
    let own_tool = runner.clone().handler("tool", async |_| Ok(Report::success()));
    for refused in [
        runner.run("broken.dot", Options::new()).await,
        runner.run("missing.dot", Options::new()).await,
        runner.run(JOB, Options::new().input("a=b", "c")).await,
        own_tool.run(JOB, Options::new()).await,
        runner.resume("job-000000").await,
    ] {
        refusals.push(steady(&refused.unwrap_err().to_string()));
    }
    insta::assert_snapshot!(refusals.join("\n"), @"
    broken.dot is not valid, so nothing was run
    broken.dot:2:18: error[condition_syntax]: this condition does not parse: it ends too soon; write tests such as `outcome=success && context.count > 2`
    cannot read ~/repo/missing.dot: No such file or directory (os error 2); check the path; `attractor list` shows the pipelines here
    `a=b` cannot be the name of an input; use letters, digits and `_`
    the node type `tool` is built in; register the handler under another name, and have a transform give nodes that type
    there is no run `job-ID`; `attractor status` lists the runs here; for one from elsewhere, `git fetch` first
    ");
    assert_eq!(project.sh("git branch --format='%(refname:short)'"), "main");
}
