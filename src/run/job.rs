//! The part of a step that takes time. A job owns all it needs, so several can run at once.

use std::path::PathBuf;
use std::sync::Arc;

use super::handler::Call;
use super::stored::Transcript;
use crate::agent::{Assignment, Ledger, Place, Thread, Turn, consult, status_file};
use crate::engine::{Context, Expectation, Report, Wanted, yielded};
use crate::exec::{Ending, Secrets, Shell};
use crate::lint::Valid;
use crate::pipeline::{Field, NodeId, Outcome};
use crate::text::{quoted, tail};

const LONGEST_TOOL_OUTPUT: usize = 64 << 10;

pub enum Job {
    /// There is nothing to run, and this is the report.
    Done(Report),
    Command {
        stage: Stage,
        script: Arc<str>,
        facts: Vec<Field>,
    },
    Custom(Box<Call>),
    Agent {
        stage: Stage,
        assignment: Box<Assignment>,
        thread: Thread,
        ledger: Ledger,
        /// How many steps the run will have once this one ends.
        steps: usize,
        valid: Arc<Valid>,
        node: NodeId,
    },
}

/// One attempt's shell, and its own folder outside the worktree.
pub struct Stage {
    pub shell: Shell,
    pub folder: PathBuf,
}

impl Job {
    pub async fn run(self, secrets: &Secrets) -> (Report, Transcript) {
        let (report, transcript) = self.work().await;
        (without_secrets(report, secrets), transcript)
    }

    async fn work(self) -> (Report, Transcript) {
        match self {
            Self::Done(report) => (report, Transcript::default()),
            Self::Command { stage, script, facts } => command(&stage, &script, &facts).await,
            Self::Custom(call) => call.make().await,
            Self::Agent { stage, assignment, thread, ledger, steps, valid, node } => {
                let pipeline = valid.pipeline();
                let judged = pipeline.node(&node).filter(|node| node.is_agent_step());
                let expectation =
                    judged.map_or_else(Expectation::nothing, |node| Expectation::of(pipeline, node));
                let prompt = stage.shell.secrets.remove_from(assignment.request.prompt.as_str());
                let Turn { report, reply, activity, thread: id } =
                    consult(*assignment, &stage.shell, &expectation, ledger).await;
                if let Some(id) = id {
                    thread.keep(Place { id, steps });
                }
                (report, Transcript { prompt, response: reply, activity })
            }
        }
    }
}

/// The step's output was clean, but a report is decoded from it, and an escape may have hidden a secret.
fn without_secrets(mut report: Report, secrets: &Secrets) -> Report {
    if secrets.is_empty() {
        return report;
    }
    let verdict = &mut report.verdict;
    if let Outcome::Custom(word) = &verdict.outcome {
        verdict.outcome = Outcome::from_word(&secrets.remove_from(&**word));
    }
    for text in
        [&mut report.notes, &mut verdict.preferred_label].into_iter().chain(&mut verdict.suggested_next_ids)
    {
        *text = secrets.remove_from(std::mem::take(text));
    }
    let updates = serde_json::to_value(&report.updates).map(|updates| secrets.remove_from_json(updates));
    Report { updates: updates.and_then(serde_json::from_value).unwrap_or_default(), ..report }
}

async fn command(Stage { shell, folder }: &Stage, script: &str, facts: &[Field]) -> (Report, Transcript) {
    let output = shell.run(script, None).await;
    let mut report = Report::default();
    if output.ending != Ending::Exited(0) {
        report = Report::broken(output.ending.to_string());
    } else {
        match status_file::take(folder, &shell.secrets) {
            Ok(Some(stated)) => drop(stated.add_to(&mut report)),
            Ok(None) => {}
            Err(error) => report = Report::broken(error.to_string()),
        }
    }
    if !facts.is_empty() && report.verdict.outcome.meets_goal() {
        match stated_facts(&output.stdout, facts) {
            Ok(values) => report.updates.update(values),
            Err(fault) => report = Report::broken(fault),
        }
    }
    let printed = tail(output.stdout.trim(), LONGEST_TOOL_OUTPUT);
    report.updates.set("tool.output", printed);
    report.updates.set("tool_stdout", printed);
    report.updates.set("tool.exit_code", output.ending.code());
    (report, Transcript { response: output.log, ..Transcript::default() })
}

fn stated_facts(printed: &str, facts: &[Field]) -> Result<Context, String> {
    let last_line = printed.trim_end().lines().next_back().unwrap_or_default();
    let object = serde_json::from_str(last_line)
        .map_err(|_| format!("its last line is not a JSON object of its facts: {}", quoted(last_line)))?;
    let wanted = facts.iter().map(|field| Wanted { field, named: Vec::new(), is_open: true });
    yielded(&Vec::from_iter(wanted), &object).map_err(|faults| format!("among its facts, {faults}"))
}
