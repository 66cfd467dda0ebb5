//! Runs a pipeline from Rust, with a handler, a transform, a lint rule and an interviewer.
//!
//! `cargo run --example release` makes a repository in a temporary folder, and releases 1.2.0 there.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use attractor::{Answer, Event, Failure, Graph, Options, Problem, Question, Report, Runner, Severity, Step};

const PIPELINE: &str = r#"digraph {
    start   [shape=Mdiamond]
    bump    [type="bump", file="VERSION"]
    check   [shape=parallelogram, tool_command="grep -x '[0-9.]*' VERSION"]
    confirm [shape=hexagon, prompt="Go from $previous to $version?"]
    commit  [type="commit", commit_message="Release $version"]
    exit    [shape=Msquare]

    start -> bump -> check -> confirm
    confirm -> commit [label="Approve"]
    confirm -> exit   [label="Reject"]
    commit -> exit
}"#;

/// The handler: writes the input `version` to the file that the node names.
async fn bump(step: Step) -> Result<Report, Failure> {
    let file = step.worktree.join(step.attributes.get("file").ok_or("the node has no `file`")?);
    let version =
        step.context.get("version").and_then(|value| value.as_str()).ok_or("no `version` was given")?;
    let previous = std::fs::read_to_string(&file)?;
    std::fs::write(&file, format!("{version}\n"))?;
    Ok(Report::success().set("previous", previous.trim()))
}

/// The transform: no command gets more than a minute, unless it says so.
fn limit_commands(graph: &mut Graph) {
    for node in &mut graph.nodes {
        if node.attributes.get("tool_command").is_some() && node.attributes.get("timeout").is_none() {
            node.attributes.set("timeout", "1m");
        }
    }
}

/// The lint rule.
fn no_sudo(graph: &Graph) -> Vec<Problem> {
    let commands = graph.nodes.iter().filter_map(|node| Some((node, node.attributes.get("tool_command")?)));
    let faulty = commands.filter(|(_, command)| command.contains("sudo"));
    faulty.map(|(node, _)| Problem::at_node(node, "this command uses sudo")).collect()
}

/// The interviewer. A real one would ask in a chat or on a web page.
async fn approve(_: Question) -> Option<Answer> {
    Some(Answer::new("approve").by("the release manager"))
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    release(&mut std::io::stdout()).await
}

/// Makes the repository, runs the pipeline there, and tells `out` how it goes.
pub async fn release(out: &mut impl Write) -> Result<(), Failure> {
    let (folder, cache) = (tempfile::tempdir()?, tempfile::tempdir()?);
    make_repository(folder.path())?;

    let runner = Runner::new(folder.path())
        .cache_folder(cache.path())
        .handler("bump", bump)
        .transform(limit_commands)
        .rule("no_sudo", Severity::Error, no_sudo)
        .interviewer(approve);

    let mut run = runner.run("release.dot", Options::new().input("version", "1.2.0").apply()).await?;
    while let Some(event) = run.next_event().await {
        match event {
            Event::StepEnded { node, outcome, .. } => writeln!(out, "{node}: {outcome}")?,
            Event::GateOpened(question) => writeln!(out, "{}: {}", question.node, question.prompt)?,
            Event::GateClosed { node, notes, .. } => writeln!(out, "{node}: {notes}")?,
            _ => {}
        }
    }
    let status = run.finish().await?.status;
    write!(
        out,
        "The run {status}, and VERSION is {}",
        std::fs::read_to_string(folder.path().join("VERSION"))?
    )?;
    Ok(())
}

fn make_repository(folder: &Path) -> Result<(), Failure> {
    std::fs::write(folder.join("release.dot"), PIPELINE)?;
    std::fs::write(folder.join("VERSION"), "1.1.0\n")?;
    let script = "git init -q && git config user.name Example && git config user.email example@example.com \
        && git add -A && git commit -q --no-gpg-sign -m Begin";
    let status = Command::new("sh").args(["-c", script]).current_dir(folder).status()?;
    if status.success() { Ok(()) } else { Err("cannot make a repository with git".into()) }
}
