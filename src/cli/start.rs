//! `attractor run`, and driving a run in this terminal.

use std::collections::BTreeSet;

use tokio_util::sync::CancellationToken;

use super::arguments::{self, Driving};
use super::output::{STRONG, paint};
use super::terminal::Terminal;
use super::validate::Usable;
use super::{Exit, json, output, summary, validate};
use crate::agent::Agents;
use crate::error::{Error, Result};
use crate::local::{Claim, Order, Runs, Stopped};
use crate::run::{Run, Settings, check_runnable};
use crate::text::{counted, one_line};

pub async fn run(arguments: arguments::Run, stop: CancellationToken) -> Result<Exit> {
    let arguments::Run { pipeline, goal, inputs, auto_approve, simulate, driving } = arguments;
    let runs = Runs::here()?;
    let base = runs.repo.head()?;
    let Some(Usable { file, valid, warnings }) = validate::usable(&pipeline, "run")? else {
        return Ok(Exit::Failure);
    };
    let order =
        Order { goal, inputs: inputs.into_iter().collect(), simulate, auto_approve, apply: driving.apply };
    let settings = runs.settings(driving.agent_command.clone(), stop);
    let claim = runs.start(valid, order, &settings)?;
    if warnings > 0 {
        let warnings = Error::new(format!("{file} has {}", counted(warnings, "warning")));
        output::warning(&warnings.hint(format!("see `attractor validate {file}`")));
    }
    let verb = if simulate { "Simulating" } else { "Running" };
    let id = paint(STRONG, &claim.run.manifest.run);
    output::remark(format_args!("{verb} {} from {} as {id}\n", one_line(&file, 200), base.short()));
    carry_on(&runs, claim, settings, &driving).await
}

/// Drives the run with its progress on show, and says how it went.
pub async fn carry_on(runs: &Runs, claim: Claim, mut settings: Settings, driving: &Driving) -> Result<Exit> {
    let terminal = Terminal::new(runs, driving.json, settings.stop.clone());
    settings.listener = terminal.progress.listener();
    introduce_agents(&claim.run, &settings.agents);
    let Stopped { run, is_applied } = runs.carry_on(claim, &terminal, &settings).await?;
    let has_asked = terminal.shows_gate_of(&run);
    drop(terminal);

    let printable = |command| if settings.secrets.remove_from(command) == command { command } else { "CMD" };
    let view = summary::View {
        is_applied,
        has_asked,
        agent_command: driving.agent_command.as_deref().map(printable),
        ..summary::View::of(runs, &run)
    };
    if driving.json {
        output::remark(view.conclusion());
        output::json(&json::run(&view))?;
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
