//! A run's steps: the diagram, the table, what they cost, and the latest failure.

use super::View;
use crate::bot::inert::{block, code, prose};
use crate::git::Sha;
use crate::pipeline::Outcome;
use crate::render;
use crate::run::{Run, Step};
use crate::text::{clip, counted, dollars, elapsed, fenced};

const MOST_ROWS: usize = 40;

impl View<'_> {
    pub(super) fn diagram(&self, room: usize) -> String {
        let run = self.run;
        let marks = render::marks(run.state(), run.attempts());
        match render::mermaid_within(run.pipeline(), &marks, room.saturating_sub(100)) {
            Some(drawing) => fenced("mermaid", &drawing),
            None => format!("The run is at {}.", code(&run.state().current().node)),
        }
    }

    /// The latest steps that fit in `room`.
    pub(super) fn table(&self, mut room: usize) -> Option<String> {
        let steps = self.run.steps.get(1..).filter(|steps| !steps.is_empty())?;
        let has_costs = self.run.state().spent.usd > 0.0;
        let row = |(step, checkpoint): &(Step, Sha)| {
            let outcome = match step.outcome() {
                _ if step.attempt.is_retried => "🔁 retried".into(),
                Outcome::Success => "✅ success".into(),
                Outcome::Fail => "❌ fail".into(),
                other => code(other.as_str()),
            };
            let cost =
                if has_costs { format!(" {} |", step.spending().unwrap_or_default()) } else { String::new() };
            let (node, notes) = (code(&clip(&step.title(), 60)), prose(&step.attempt.notes, 100));
            let by =
                step.attempt.harness.as_deref().map(|name| format!(" by {}", code(name))).unwrap_or_default();
            format!(
                "\n| {node}{by} | {outcome} | {notes} | {} |{cost} {} |",
                elapsed(step.duration()),
                self.link(*checkpoint)
            )
        };
        let fits = |row: &String| room.checked_sub(row.len()).map(|left| room = left).is_some();
        let mut rows: Vec<_> = steps.iter().rev().take(MOST_ROWS).map(row).take_while(fits).collect();
        rows.reverse();
        let earlier = match steps.len() - rows.len() {
            0 => String::new(),
            hidden => format!("After {}:\n\n", counted(hidden, "earlier step")),
        };
        let (cost, rule) = if has_costs { (" Cost |", "--:|") } else { ("", "") };
        Some(format!(
            "{earlier}| Step | Outcome | Notes | Time |{cost} Checkpoint |\n|---|---|---|--:|{rule}---|{}",
            rows.concat()
        ))
    }

    pub(super) fn spending(&self) -> Option<String> {
        let state = self.run.state();
        let lost: f64 = state.lost_usd.values().sum();
        let lost = if lost > 0.0 {
            format!(", with {} for steps that were cut off", dollars(lost))
        } else {
            String::new()
        };
        (state.spent.usd > 0.0).then(|| format!("It has cost {} in all{lost}.", dollars(state.spent.usd)))
    }
}

/// The end of the latest failure's output, unless that node has since done better.
pub fn failure(run: &Run) -> Option<String> {
    let steps = || run.steps.iter().rev().map(|(step, _)| step);
    let failed = steps().find(|step| *step.outcome() == Outcome::Fail && !step.excerpt.is_empty())?;
    let latest = steps().find(|step| step.attempt.node == failed.attempt.node)?;
    std::ptr::eq(failed, latest).then(|| {
        format!("The end of what {} printed:\n\n{}", code(&failed.attempt.node), block(&failed.excerpt))
    })
}
