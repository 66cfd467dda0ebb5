//! The events that the pipelines need the workflows to hear, and the marked block that lists them.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::json;

use super::cron::Cron;
use crate::pipeline::{Trigger, Triggers};

const BEGIN: &str = "# BEGIN attractor init";
const END: &str = "# END attractor init";
/// Ends each entry of `schedule` that is the user's to change.
pub const SWEEP_SIGN: &str = "# the sweep";
/// Not on the hour, when GitHub is most likely to drop it.
const USUAL_SWEEP: &str = r#"- cron: "17 */4 * * *""#;
/// A wait lasts until the first sweep after its time.
const SWEEP_FOR_WAITS: &str = r#"- cron: "17 * * * *""#;

/// What the block depends on, beside the pipelines.
pub struct Surroundings {
    pub default_branch: String,
    /// The names of the repository's other workflows that check pull requests.
    pub checks: Vec<String>,
    pub has_long_wait: bool,
}

pub fn has_label(triggers: &Triggers) -> bool {
    triggers.events.iter().any(|event| matches!(event, Trigger::Label(_)))
}

pub fn of_relay(all: &[&Triggers]) -> Vec<String> {
    // A gate opens anew on a new head, and ends when its pull request closes.
    let mut types = vec!["synchronize", "closed"];
    if listens(all, &Trigger::PullRequest) {
        types.extend(["opened", "reopened"]);
    }
    if all.iter().copied().any(has_label) {
        types.push("labeled");
    }
    [event("pull_request_review", "submitted"), event("pull_request", &types.join(", "))].concat()
}

/// `old` is the block that is there now, if any.
pub fn of_worker(all: &[&Triggers], surroundings: &Surroundings, old: &str) -> Vec<String> {
    let hears_checks = listens(all, &Trigger::CheckFailed);
    // Checks that are jobs of Actions cause no `check_run`.
    let checks = surroundings.checks.iter().filter(|_| hears_checks).map(|name| literal(name));
    let wakers = Vec::from_iter([literal("attractor relay")].into_iter().chain(checks)).join(", ");
    let mut lines = [event("issue_comment", "created"), event("workflow_run", "completed")].concat();
    lines.push(format!("  workflows: [{wakers}]"));
    if listens(all, &Trigger::Push) {
        lines.extend(["push:".into(), format!("  branches: [{}]", literal(&surroundings.default_branch))]);
    }
    if all.iter().copied().any(has_label) {
        lines.extend(event("issues", "labeled"));
    }
    if hears_checks {
        lines.extend(event("check_run", "completed"));
        lines.push("status:".into());
    }
    lines.push("schedule:".into());
    let mut sweeps = Vec::from_iter(
        old.lines().map(str::trim).filter(|line| line.ends_with(SWEEP_SIGN)).map(str::to_owned),
    );
    if sweeps.iter().all(|line| !line.starts_with('-')) || sweeps == [format!("{USUAL_SWEEP} {SWEEP_SIGN}")] {
        let sweep = if surroundings.has_long_wait { SWEEP_FOR_WAITS } else { USUAL_SWEEP };
        sweeps = vec![format!("{sweep} {SWEEP_SIGN}")];
    }
    lines.extend(sweeps.iter().map(|line| format!("  {line}")));
    for Cron { cron, timezone } in crons(all) {
        lines.push(format!("  - cron: \"{cron}\""));
        lines.extend(timezone.map(|zone| format!("    timezone: {zone}")));
    }
    lines
}

pub fn crons(all: &[&Triggers]) -> BTreeSet<Cron> {
    all.iter().filter_map(|triggers| triggers.schedule.as_ref()).map(Cron::waking).collect()
}

fn listens(all: &[&Triggers], event: &Trigger) -> bool {
    all.iter().any(|triggers| triggers.events.contains(event))
}

fn event(name: &str, types: &str) -> Vec<String> {
    vec![format!("{name}:"), format!("  types: [{types}]")]
}

/// A name as a YAML string that holds a filter pattern which matches only that name.
fn literal(name: &str) -> String {
    let escape = |c| if r"\*?+[]!".contains(c) { format!("\\{c}") } else { String::from(c) };
    json!(name.chars().map(escape).collect::<String>()).to_string()
}

/// A block with nothing in it yet.
pub fn marks() -> String {
    format!("  {BEGIN}: it rewrites the lines from here to END.\n  {END}")
}

/// The lines between the marks, if there is one of each, in order.
pub fn block(workflow: &str) -> Option<Range<usize>> {
    let only = |mark| Some(workflow.find(mark)?).filter(|_| workflow.matches(mark).count() == 1);
    let (begin, end) = (only(BEGIN)?, only(END)?);
    let (start, end) = (begin + workflow[begin..].find('\n')? + 1, workflow[..end].rfind('\n')? + 1);
    (start <= end).then_some(start..end)
}

/// The workflow with `lines` as its block, indented and ended as its marks are.
pub fn spliced(workflow: &str, block: Range<usize>, lines: &[String]) -> String {
    let (before, after) = (&workflow[..block.start], &workflow[block.end..]);
    let indent = &after[..after.len() - after.trim_start().len()];
    let ending = if before.ends_with("\r\n") { "\r\n" } else { "\n" };
    let lines: String = lines.iter().map(|line| format!("{indent}{line}{ending}")).collect();
    format!("{before}{lines}{after}")
}
