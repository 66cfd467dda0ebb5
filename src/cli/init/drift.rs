//! The rule `workflow_drift`: the workflows wake the worker for what the pipelines listen for.

use serde_yaml::Value;

use super::checkout::{Checkout, RELAY, WORKER};
use super::cron::Cron;
use super::triggers::{self, SWEEP_SIGN};
use crate::config::Runner;
use crate::dot::Span;
use crate::lint::{self, Diagnostic};
use crate::local::disk;
use crate::pipeline::{Finding, Rule, Trigger, Triggers};
use crate::text::quoted;

const FIX: &str = "run `attractor init`, and commit what it changes";

/// Nothing drifts where there is no worker, or where a server keeps the time.
pub fn diagnose(checkout: &Checkout) -> Vec<Diagnostic> {
    let Some(worker) = checkout.read(WORKER).filter(|_| checkout.config.runner != Runner::Actions) else {
        return Vec::new();
    };
    let place = |findings: &[Finding], source: &str, path: &str| {
        lint::place(findings, source, &disk::shown(&checkout.root.join(path)))
    };
    let Ok(parsed) = serde_yaml::from_str::<Value>(&worker) else {
        let finding = Rule::WORKFLOW_DRIFT.at(Span::at(0), "this workflow is not valid YAML");
        return place(&[finding.fix("mend it, or delete it and run `attractor init`")], "", WORKER);
    };
    let relay: Value =
        checkout.read(RELAY).and_then(|text| serde_yaml::from_str(&text).ok()).unwrap_or_default();
    let mut diagnostics = place(&handicaps(&parsed, &relay), "", WORKER);
    for (loaded, triggers) in checkout.listeners() {
        let finding = |what| {
            let message = format!("no workflow wakes the worker for {what}, so only the sweep starts this");
            Some(Rule::WORKFLOW_DRIFT.at(triggers.span?, message).fix(FIX))
        };
        let findings = Vec::from_iter(unheard(triggers, &parsed["on"], &relay["on"]).filter_map(finding));
        diagnostics.extend(place(&findings, &loaded.sources.graph, &loaded.sources.path));
    }
    if checkout.broken_listener().is_none() {
        diagnostics.extend(place(&leftovers(&worker, &checkout.triggers()), &worker, WORKER));
    }
    diagnostics
}

/// What the worker lacks whatever the pipelines are.
fn handicaps(worker: &Value, relay: &Value) -> Vec<Finding> {
    let wakers = worker["on"]["workflow_run"]["workflows"].as_sequence();
    let jobs = worker["jobs"].as_mapping().into_iter().flat_map(|jobs| jobs.values());
    let mut permissions = jobs.map(|job| &job["permissions"]).chain([&worker["permissions"]]);
    let lacks = [
        (worker["on"].get("issue_comment").is_none(), "a comment does not wake the worker", FIX),
        (
            !relay.is_null() && !wakers.is_some_and(|names| names.contains(&relay["name"])),
            "a review does not wake the worker",
            "name the relay `attractor relay`, and run `attractor init`",
        ),
        (
            !permissions.any(|granted| granted["contents"] == "write" || *granted == "write-all"),
            "the worker's token may not write, which only an App makes up for",
            "delete this workflow and run `attractor init`, or give its job the permissions",
        ),
    ];
    let found = lacks.into_iter().filter(|(is_lacking, ..)| *is_lacking);
    found.map(|(_, what, fix)| Rule::WORKFLOW_DRIFT.at(Span::at(0), what).fix(fix)).collect()
}

/// The schedule and events that the `on` of the two workflows leave out.
fn unheard(triggers: &Triggers, worker: &Value, relay: &Value) -> impl Iterator<Item = String> {
    let entries = worker["schedule"].as_sequence().into_iter().flatten();
    let crons = Vec::from_iter(
        entries.filter_map(|entry| serde_yaml::from_value(entry.clone()).ok()).map(Cron::tidied),
    );
    let schedule = triggers.schedule.iter().filter(move |schedule| !crons.contains(&Cron::waking(schedule)));
    let has = |event| worker.get(event).is_some();
    let types = relay["pull_request"]["types"].as_sequence();
    let relays = move |kind: &str| types.is_some_and(|types| types.contains(&kind.into()));
    let events = triggers.events.iter().filter(move |event| match event {
        Trigger::PullRequest => !relays("opened"),
        Trigger::Push => !has("push"),
        Trigger::Label(_) => !(has("issues") && relays("labeled")),
        Trigger::CheckFailed => !has("check_run"),
    });
    let schedule = schedule.map(|schedule| format!("the schedule `{schedule}`"));
    schedule.chain(events.map(|event| quoted(&event.to_string())))
}

/// The block's crons that no pipeline has. Each would start a job for nothing.
fn leftovers(worker: &str, all: &[&Triggers]) -> Vec<Finding> {
    let (block, wanted) = (triggers::block(worker).unwrap_or_default(), triggers::crons(all));
    let mut start = block.start;
    let leftover = |line: &str| {
        let (entry, at) = (line.trim(), start + line.len() - line.trim_start().len());
        start += line.len();
        let [found]: [Cron; 1] = serde_yaml::from_str(entry).ok().filter(|_| !entry.ends_with(SWEEP_SIGN))?;
        let found = found.tidied();
        let span = Span::new(at, at + entry.len());
        let finding = Rule::WORKFLOW_DRIFT.at(span, "no pipeline has this schedule").fix(FIX);
        wanted.iter().all(|cron| cron.cron != found.cron).then_some(finding)
    };
    worker[block].split_inclusive('\n').filter_map(leftover).collect()
}
