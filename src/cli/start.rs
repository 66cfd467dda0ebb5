//! `attractor run`, and driving a run in this terminal.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::arguments::{self, Driving};
use super::lock::RunLock;
use super::output::{STRONG, paint};
use super::runs::Runs;
use super::terminal::Terminal;
use super::{Exit, disk, output, summary};
use crate::agent::Agents;
use crate::engine::{Answer, Inputs, Status};
use crate::error::{Error, Result};
use crate::exec::Secrets;
use crate::git::{Repo, branch_name};
use crate::lint::{self, Valid};
use crate::pipeline::{Severity, discovery};
use crate::run::{Manifest, Origin, Run, Settings, check_runnable, drive};
use crate::text::{counted, one_line, quoted};

pub async fn run(arguments: arguments::Run, stop: CancellationToken) -> Result<Exit> {
    let runs = Runs::here()?;
    let base = runs.repo.head()?;
    let (file, loaded) = disk::find(Some(&arguments.pipeline))?;
    let file = disk::shown(&file);
    let diagnostics = lint::diagnose(&loaded, &file, Severity::Warning);
    let Some(valid) = Valid::new(loaded) else {
        output::remark(lint::output::text(&diagnostics));
        output::error(&Error::new(format!("{file} is not valid, so nothing was run")));
        return Ok(Exit::Failure);
    };
    let valid = valid.under(disk::ceilings(&runs.repo)?)?;
    let (pipeline, driving) = (valid.pipeline(), &arguments.driving);
    let agents = (!arguments.simulate).then(|| Agents::of_user(driving.agent_command.clone()));
    check_runnable(pipeline, pipeline.starts(), agents.as_ref())?;
    if !diagnostics.is_empty() {
        let warnings = Error::new(format!("{file} has {}", counted(diagnostics.len(), "warning")));
        output::warning(&warnings.hint(format!("see `attractor validate {file}`")));
    }

    let (name, mut inputs) = (discovery::stem(&valid.sources().path), Inputs::from_iter(arguments.inputs));
    let mut goal = arguments.goal;
    remove_secrets(inputs.values_mut().chain(&mut goal));
    let apply_to = driving.apply.then(|| branch_to_apply_to(&runs.repo)).transpose()?;
    let (id, lock) = runs.claim_new_id(name)?;
    let manifest = Manifest {
        run: id,
        pipeline: name.to_owned(),
        pipeline_commit: None,
        base,
        goal: Manifest::goal_for(pipeline, goal.as_deref(), &inputs),
        inputs,
        simulated: arguments.simulate,
        started_at: Timestamp::now(),
        origin: Origin::Terminal {
            auto_approve: arguments.auto_approve,
            apply_to,
            setup: disk::setup(&runs.repo),
        },
    };
    let verb = if arguments.simulate { "Simulating" } else { "Running" };
    output::remark(format_args!(
        "{verb} {} from {} as {}\n",
        one_line(&file, 200),
        base.short(),
        paint(STRONG, &manifest.run)
    ));
    let run = Run::create(&runs.repo, manifest, valid)?;
    runs.adopt(&run)?;
    carry_on(&runs, run, lock, None, driving, stop).await
}

/// Drives a run that this process has locked and adopted, and says how it went.
pub async fn carry_on(
    runs: &Runs,
    mut run: Run,
    lock: RunLock,
    answer: Option<Answer>,
    driving: &Driving,
    stop: CancellationToken,
) -> Result<Exit> {
    let apply_to = match &run.manifest.origin {
        _ if driving.apply => Some(branch_to_apply_to(&runs.repo)?),
        Origin::Terminal { apply_to, .. } if !run.state().status.is_final() => apply_to.clone(),
        _ => None,
    };
    let terminal = Terminal::new(runs, answer, driving.json, stop.clone());
    let settings = Settings {
        agents: Agents::of_user(driving.agent_command.clone()),
        work_folder: Runs::work_folder(),
        sandbox: None,
        secrets: Secrets::with_environment([]),
        listener: terminal.progress.listener(),
        stop,
    };
    introduce_agents(&run, &settings.agents);
    let listening = async {
        lock.until_asked_to_cancel().await;
        settings.stop.cancel();
        std::future::pending().await
    };
    tokio::select! {
        driven = drive(&runs.repo, &mut run, &terminal, &settings) => driven,
        never = listening => never,
    }?;
    if lock.is_asked_to_cancel() && !run.state().status.is_final() {
        runs.cancel(&mut run)?;
    }
    drop((terminal, lock));

    let mut is_applied = false;
    if let (Some(branch), Status::Succeeded) = (apply_to, run.state().status) {
        is_applied = apply(&runs.repo, &run, &branch).await.inspect_err(output::warning).unwrap_or(false);
    }
    let printable = |command| if settings.secrets.remove_from(command) == command { command } else { "CMD" };
    let view = summary::View {
        is_applied,
        agent_command: driving.agent_command.as_deref().map(printable),
        ..summary::View::of(runs, &run)
    };
    if driving.json {
        output::remark(view.conclusion());
        output::json(&view.json())?;
    } else {
        output::result(view.conclusion())?;
    }
    Ok(view.status.into())
}

/// Says which harnesses the rest of the run would use. One that is missing holds the run when it is needed.
fn introduce_agents(run: &Run, agents: &Agents) {
    let here = run.pipeline().index_of(&run.state().main().node);
    let assignments =
        check_runnable(run.pipeline(), here.into_iter(), (!run.manifest.simulated).then_some(agents));
    let harnesses =
        assignments.iter().flatten().map(|each| &each.agent).filter(|agent| agent.harness().is_some());
    for agent in BTreeSet::from_iter(harnesses.map(ToString::to_string)) {
        output::remark(format_args!("Agent: {agent}\n"));
    }
}

/// The goal and the inputs are stored in every checkpoint, and the goal may become a commit message.
fn remove_secrets<'a>(values: impl Iterator<Item = &'a mut String>) {
    let secrets = Secrets::with_environment([]);
    for value in values {
        let cleaned = secrets.remove_from(value.as_str());
        if cleaned != *value {
            let removed = Error::new(format!("a secret was removed, which leaves {}", quoted(&cleaned)));
            output::warning(&removed.hint("have the step read it from its environment variable"));
            *value = cleaned;
        }
    }
}

fn branch_to_apply_to(repo: &Repo) -> Result<String> {
    let branch = repo.current_branch()?.filter(|_| repo.root().is_some());
    branch.ok_or_else(|| {
        Error::new("`--apply` needs a branch to be checked out").hint("switch to one, or leave it out")
    })
}

/// Whether there was a result to apply.
async fn apply(repo: &Repo, run: &Run, branch: &str) -> Result<bool> {
    let Some(result) = run.checkpoint.published else { return Ok(false) };
    let applied = match repo.current_branch()? {
        Some(current) if current == branch => repo.fast_forward(result).await,
        _ => Err(Error::new(format!("{} is no longer checked out", branch_name(branch).unwrap_or(branch)))),
    };
    let hint = format!("take it when you are ready, with `git merge {}`", run.manifest.run.result_branch());
    applied.map(|()| true).map_err(|why| why.about("the result was not applied").hint(hint))
}
