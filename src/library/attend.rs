//! The caller as the attendant of a run: it gets events, and its interviewer gets the questions.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::handler::panicked;
use super::{Answer, Event, Question};
use crate::engine;
use crate::error::Result;
use crate::git::Sha;
use crate::local::{Attendant, Runs};
use crate::pipeline::Node;
use crate::run::{self, Run, Step, Writeup};

pub type Interviewer = Arc<dyn Fn(Question) -> BoxFuture<'static, Option<Answer>> + Send + Sync>;

pub struct Caller<'a> {
    pub runs: &'a Runs,
    pub events: UnboundedSender<Event>,
    pub interviewer: Option<Interviewer>,
    pub runtime: Handle,
    pub stop: CancellationToken,
    /// The last checkpoint that the caller has heard of.
    pub tip: Cell<Option<Sha>>,
    /// An interviewer that was asked again at once would likely say the same, for ever.
    pub was_misunderstood: Cell<bool>,
}

impl Caller<'_> {
    /// A caller that has stopped listening misses nothing that it wants.
    pub fn tell(&self, event: Event) {
        let _ = self.events.send(event);
    }

    pub fn tell_of_checkpoint(&self, run: &Run) {
        if self.tip.replace(Some(run.tip)) != Some(run.tip) {
            self.tell(Event::Checkpoint { commit: run.tip.to_string() });
        }
    }
}

impl Attendant for Caller<'_> {
    fn observe(&self, run: &Run, event: run::Event<'_>) {
        match event {
            run::Event::Began(node, track) => {
                self.tell(Event::StepBegan {
                    node: node.id.to_string(),
                    visit: track.visit,
                    attempt: track.attempt,
                });
            }
            run::Event::BranchBegan { fan_out, branch } => {
                self.tell(Event::BranchBegan { fan_out: fan_out.into(), branch: branch.into() });
            }
            run::Event::BranchEnded { fan_out, branch } => self.tell(Event::BranchEnded {
                fan_out: fan_out.into(),
                branch: branch.id.to_string(),
                outcome: branch.conclusion.outcome.clone(),
            }),
            run::Event::Finished(step) => self.tell(ending(run, step)),
            run::Event::Unmatched(_) => self.was_misunderstood.set(true),
            run::Event::Waits(..) => {}
        }
        self.tell_of_checkpoint(run);
    }

    fn note_question(&self, run: &Run, question: &run::Question<'_>) {
        if !self.was_misunderstood.get() {
            self.tell(Event::GateOpened(Question::of(&self.runs.repo, run, question)));
        }
    }

    async fn ask(&self, run: &Run, question: &run::Question<'_>) -> Option<engine::Answer> {
        let interviewer = self.interviewer.clone().filter(|_| !self.was_misunderstood.replace(false))?;
        let asked = Question::of(&self.runs.repo, run, question);
        let left = asked.time_left.unwrap_or(Duration::MAX);
        let task = AbortOnDropHandle::new(self.runtime.spawn(async move { interviewer(asked).await }));
        match self.stop.run_until_cancelled(tokio::time::timeout(left, task)).await?.ok()? {
            Ok(answer) => answer.map(|Answer(given)| self.runs.answer(&question.choices, given)),
            Err(lost) => {
                self.tell(Event::Warning(format!("the interviewer {}", panicked(lost))));
                None
            }
        }
    }

    fn report(&self, step: &Node, writeup: &Writeup) -> Result<String> {
        self.tell(Event::Reported { node: step.id.to_string(), text: writeup.to_string().trim_end().into() });
        Ok("reported".into())
    }
}

fn ending(run: &Run, step: &Step) -> Event {
    let attempt = &step.attempt;
    let (node, notes) = (attempt.node.to_string(), attempt.notes.clone());
    if attempt.is_retried {
        Event::Retrying { node, attempt: attempt.attempt, notes }
    } else if run.pipeline().node(&node).is_some_and(Node::is_gate) {
        Event::GateClosed { node, label: attempt.verdict.preferred_label.clone(), notes }
    } else {
        let (outcome, output) = (step.outcome().clone(), step.excerpt.clone());
        Event::StepEnded {
            node,
            outcome,
            notes,
            output,
            duration: step.duration(),
            cost_usd: attempt.cost_usd,
        }
    }
}
