//! What an agent is told of the steps before it, at each fidelity.

use std::collections::HashSet;

use crate::agent::TOOL_SIGN;
use crate::agent::prompt::Briefing;
use crate::engine::Track;
use crate::error::Result;
use crate::git::Repo;
use crate::pipeline::{Fidelity, Node};
use crate::run::{Run, Step};
use crate::text::{counted, one_line, tail};

const MOST_BRANCHES: usize = 16;

/// How many of each thing an agent hears.
#[derive(Default)]
struct Measure {
    steps: usize,
    values: usize,
    tool_calls: usize,
    outputs: usize,
    bytes_of_output: usize,
}

impl Measure {
    /// The summaries come to about 600, 1,500 and 3,000 tokens at most.
    fn of(fidelity: Fidelity) -> Self {
        let (steps, values, tool_calls, outputs, bytes_of_output) = match fidelity {
            Fidelity::Truncate => return Self::default(),
            Fidelity::SummaryLow => (4, 0, 0, 1, 1 << 10),
            Fidelity::SummaryMedium => (8, 8, 0, 1, 3 << 10),
            Fidelity::Compact => (12, 12, 0, 1, 4 << 10),
            // It stands in for a thread that is new, or was lost.
            Fidelity::SummaryHigh | Fidelity::Full => (20, 20, 12, 3, 2560),
        };
        Self { steps, values, tool_calls, outputs, bytes_of_output }
    }
}

impl Run {
    /// `known` is how many of the run's steps the agent's thread has heard of, if it carries one on.
    pub(in crate::run) fn briefing<'a>(
        &'a self,
        repo: &Repo,
        track: &'a Track,
        fidelity: Fidelity,
        known: Option<usize>,
    ) -> Result<Briefing<'a>> {
        let measure = Measure::of(fidelity);
        let newest_first = self.steps_before(track, known.unwrap_or(1)).rev();
        let mut heard = newest_first
            .take_while(|(step, _)| !restarts_for(step, track))
            .filter(|(step, _)| !self.pipeline().node(&step.attempt.node).is_some_and(Node::is_implied));
        let recent: Vec<_> = heard.by_ref().take(measure.steps).collect();
        let mut history: Vec<_> = recent.iter().map(|(step, _)| line(step)).collect();
        if !history.is_empty()
            && let earlier @ 1.. = heard.count()
        {
            history.push(format!("({} before these)", counted(earlier, "step")));
        }
        history.reverse();

        let spoken = recent.iter().map(|(step, _)| step).filter(|step| !step.excerpt.is_empty());
        let mut spoken: Vec<_> = spoken.take(measure.outputs).collect();
        if let Some(last) = spoken.first().filter(|last| last.attempt.within.len() > track.within().len()) {
            let of_branches = self.last_words_beside(last, track.within().len());
            spoken.retain(|step| !of_branches.iter().any(|other| std::ptr::eq(*step, *other)));
            spoken.splice(0..0, of_branches);
        }
        let mut outputs: Vec<_> = spoken
            .iter()
            .map(|step| (&*step.attempt.node, tail(&step.excerpt, measure.bytes_of_output)))
            .collect();
        outputs.reverse();

        let mut tool_calls = Vec::new();
        for (step, checkpoint) in &recent {
            if tool_calls.len() < measure.tool_calls {
                let activity = self.transcript(repo, *checkpoint)?.activity;
                let calls = activity.lines().rev().filter_map(|line| line.strip_prefix(TOOL_SIGN));
                tool_calls
                    .extend(calls.map(|call| format!("{}: {}", step.attempt.node, one_line(call, 100))));
            }
        }
        tool_calls.truncate(measure.tool_calls);
        tool_calls.reverse();

        let values = track.context.of_steps().filter(|(key, _)| !self.manifest.inputs.contains_key(*key));
        let values =
            values.take(measure.values).map(|(key, value)| one_line(&format!("{key}: {value}"), 160));
        Ok(Briefing {
            goal: self.goal_at(track),
            run: (fidelity == Fidelity::Truncate).then(|| self.manifest.run.as_str()),
            history,
            values: values.collect(),
            tool_calls,
            outputs,
            feedback: track.feedback.as_ref(),
            sections: Vec::new(),
        })
    }

    /// What each branch said last, of the fan-out that `step` ran under at this depth. The newest first.
    fn last_words_beside(&self, step: &Step, depth: usize) -> Vec<&Step> {
        let (own, mut heard) = (&step.attempt.within[depth], HashSet::new());
        let is_last_of_a_branch = |other: &&Step| {
            let nest = other
                .attempt
                .within
                .get(depth)
                .filter(|nest| (&nest.node, nest.visit) == (&own.node, own.visit));
            !other.excerpt.is_empty() && nest.is_some_and(|nest| heard.insert(nest.branch.clone()))
        };
        self.steps
            .iter()
            .rev()
            .map(|(step, _)| step)
            .filter(is_last_of_a_branch)
            .take(MOST_BRANCHES)
            .collect()
    }
}

/// A loop that was begun afresh inside a branch or a child hides nothing from those who come after it.
fn restarts_for(step: &Step, track: &Track) -> bool {
    step.attempt.restarts_loop && track.within().starts_with(&step.attempt.within)
}

fn line(step: &Step) -> String {
    match step.attempt.notes.as_str() {
        "" => format!("{}: {}", step.attempt.node, step.outcome()),
        notes => format!("{}: {} ({notes})", step.attempt.node, step.outcome()),
    }
}
