//! A run as `--json` prints it.

use serde_json::{Value, json};

use super::output;
use super::summary::View;
use crate::engine::Tokens;
use crate::local::Runs;
use crate::run::{Run, Step, Summary};

/// One that cannot be opened is left out, with a warning.
pub fn runs(runs: &Runs, all: Vec<Summary>) -> Value {
    let open = |summary| Run::open(&runs.repo, summary).inspect_err(output::warning).ok();
    all.into_iter().filter_map(open).map(|opened| run(&View::of(runs, &opened))).collect()
}

pub fn run(view: &View<'_>) -> Value {
    let (run, manifest) = (view.run, &view.run.manifest);
    let gate = view.open_question().map(|question| {
        let choices = question.choices.all.iter();
        let choices = choices
            .map(|choice| json!({ "key": choice.key, "label": choice.label, "meaning": choice.meaning }));
        json!({
            "node": question.gate.id,
            "prompt": question.prompt,
            "choices": choices.collect::<Value>(),
            "deadline": question.deadline,
        })
    });
    let queued = run.state().asking().skip(usize::from(gate.is_some()));
    json!({
        "run": manifest.run,
        "pipeline": manifest.pipeline,
        "status": view.status,
        "reason": view.reason,
        "simulated": manifest.simulated,
        "started_at": manifest.started_at,
        "path": run.path().collect::<Vec<_>>(),
        "context": run.state().main().context,
        "needs_key": run.is_outline(),
        "gate": gate,
        "queued_gates": queued.map(|(track, _)| &run.state().tracks[track].node).collect::<Vec<_>>(),
        "cost_usd": run.state().spent.usd,
        "tokens": run.steps.iter().chain(&run.undone).map(|(step, _)| step.attempt.tokens).sum::<Tokens>(),
        "steps": run.steps.iter().map(|(step, _)| step_json(step)).collect::<Value>(),
        "base": manifest.base,
        "commit": run.checkpoint.published,
        "run_ref": view.runs.ref_of(run),
        "result_ref": run.result_ref(),
    })
}

fn step_json(step: &Step) -> Value {
    json!({
        "node": step.attempt.node,
        "branches": step.branches().collect::<Vec<_>>(),
        "outcome": step.outcome().as_str(),
        "millis": step.millis,
        "cost_usd": step.attempt.cost_usd,
        "tokens": step.attempt.tokens,
    })
}
