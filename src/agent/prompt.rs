//! The words that the bot adds to a node's prompt.

use super::report::Lack;
use crate::engine::{Expectation, Feedback, Wanted};
use crate::pipeline::FieldKind;
use crate::text::{fenced, tail};

/// What an agent should know beside its task.
#[derive(Default)]
pub struct Briefing<'a> {
    pub goal: &'a str,
    /// Its id, for an agent that is told nothing else of it.
    pub run: Option<&'a str>,
    /// A line for each recent step.
    pub history: Vec<String>,
    /// A line for each value that steps have put in the context.
    pub values: Vec<String>,
    pub tool_calls: Vec<String>,
    /// The last steps that printed anything, and the end of that.
    pub outputs: Vec<(&'a str, &'a str)>,
    pub feedback: Option<&'a Feedback>,
    /// Each with its heading: on what came along a topology's edges, the run's source, and branches to merge.
    pub sections: Vec<String>,
}

pub fn for_task(task: &str, briefing: &Briefing<'_>, expectation: &Expectation<'_>) -> String {
    let ending = match &expectation.outputs[..] {
        [] => how_to_report(expectation),
        outputs => how_to_give(outputs),
    };
    compose(task, briefing, &ending)
}

pub fn for_commit_message(task: &str, briefing: &Briefing<'_>, diff: &str) -> String {
    let request = "## Your reply\n\nThe bot makes the commit itself, so run no git command that changes anything. \
                   Reply with only the commit message for these changes: a short subject line, \
                   and if it needs one, a blank line and a body.";
    compose(task, briefing, &format!("## The changes\n\n{}\n\n{request}", fenced("diff", diff)))
}

/// Asks again for what a reply lacks, in the thread that gave it.
pub fn reminder(lack: &Lack) -> String {
    let fault = match lack {
        Lack::Verdict => "gave no verdict".to_owned(),
        Lack::Outputs(faults) => format!("did not end with the outputs that were asked for: {faults}"),
    };
    format!(
        "Your reply {fault}. Do not repeat the work; report on it now, in the way that you were told above.\n"
    )
}

/// The same for an agent with no thread.
pub fn with_reminder(prompt: &str, reply: &str, lack: &Lack) -> String {
    format!("{prompt}\n## Your earlier reply\n\n{}\n\n{}", fenced("", tail(reply, 16 << 10)), reminder(lack))
}

fn compose(task: &str, briefing: &Briefing<'_>, ending: &str) -> String {
    let Briefing { goal, run, history, values, tool_calls, outputs, feedback, sections } = briefing;
    let list = |title, lines: &[String]| {
        (!lines.is_empty()).then(|| format!("## {title}\n\n- {}", lines.join("\n- ")))
    };
    let outputs = outputs
        .iter()
        .map(|(node, output)| format!("## The end of what `{node}` said\n\n{}", fenced("", output)));
    let parts = [
        Some(task.trim().to_owned()),
        (!task.contains(goal)).then(|| format!("## The goal of this run\n\n{goal}")),
        run.map(|id| format!("This is run `{id}`.")),
        list("The steps so far", history),
        list("Values that they set", values),
        list("Their last tool calls", tool_calls),
        outputs.reduce(|earlier, later| earlier + "\n\n" + &later),
        feedback.map(|Feedback { by, text, is_steering }| match is_steering {
            true => format!("## Guidance from `{by}`, the step that supervises this work\n\n{text}"),
            false => format!("## Feedback from {by}, who reviewed the work\n\n{text}"),
        }),
        (!sections.is_empty()).then(|| sections.join("\n\n")),
        Some(ending.to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
}

fn how_to_give(outputs: &[Wanted<'_>]) -> String {
    let fields = outputs.iter().map(|output| format!("- `{}`: {}\n", output.field.name, output.shape()));
    let demands_work = outputs.iter().any(|output| output.field.kind == FieldKind::Work);
    let work = if demands_work { "This step fails unless you change files. " } else { "" };
    format!(
        "## How to report\n\nEnd your reply with a JSON object that has these fields:\n\n{}\n\
         {work}If you cannot do the task, write {{\"outcome\": \"fail\", \"notes\": \"why\"}} \
         to `status.json` in the folder `$ATTRACTOR_STAGE_DIR`, or end with that object instead.",
        String::from_iter(fields)
    )
}

fn how_to_report(expectation: &Expectation<'_>) -> String {
    let list = |words: Vec<&str>| words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
    let outcomes = list(expectation.outcomes.iter().map(|outcome| outcome.as_str()).collect());
    let (label_field, label_rule) = match expectation.labels() {
        labels if labels.is_empty() => ("", String::new()),
        labels => (
            r#", "preferred_label": "LABEL""#,
            format!(" LABEL picks the next step, and is one of {}.", list(labels)),
        ),
    };
    format!(
        "## How to report\n\n\
         End your reply with a JSON object, or write it to `status.json` in the folder `$ATTRACTOR_STAGE_DIR`:\n\n\
         {{\"outcome\": \"OUTCOME\"{label_field}, \"notes\": \"one sentence\"}}\n\n\
         OUTCOME is one of {outcomes}.{label_rule}"
    )
}
