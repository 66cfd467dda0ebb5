//! The deciding votes as one answer, and what a run remembers of it.

use super::{Scene, Sighting, Vote};
use crate::engine::{Answer, Selection};
use crate::error::{Error, Result};
use crate::pipeline::Meaning;
use crate::run::{Approval, Cause, Run};

/// The answer to the gate that a run waits at, and the votes that it is made of.
pub struct Verdict {
    pub answer: Answer,
    pub approvals: Vec<Approval>,
    pub heard_reviews: Vec<u64>,
}

impl Verdict {
    /// `remarks` are what else writers have said in reviews of the work.
    pub fn of(scene: &Scene, seen: &Sighting, votes: Vec<Vote>, remarks: Vec<String>) -> Result<Self> {
        let mut said: Vec<_> = votes.iter().map(|vote| vote.text.clone()).chain(remarks).collect();
        said.retain(|text| !text.is_empty());
        let by = votes.iter().map(|vote| vote.by.login.as_str()).collect::<Vec<_>>().join(", ");
        let selection = votes.first().ok_or_else(|| Error::new("nobody has answered"))?.selection.clone();
        let gate = &seen.run.state().current().node;
        let approval = |vote: Vote| Approval {
            gate: gate.clone(),
            by: vote.by.login,
            thread: vote.thread,
            cause: vote.cause,
        };
        Ok(Self {
            answer: Answer { selection, text: said.join("\n\n"), by },
            approvals: votes.into_iter().map(approval).collect(),
            heard_reviews: scene.unheard_reviews(seen).iter().map(|(_, review)| review.id).collect(),
        })
    }

    pub fn is_merge(&self) -> bool {
        self.approvals.iter().any(|approval| matches!(approval.cause, Cause::Merge(_)))
    }

    /// Records what the run has heard and now relies on, and leaves the answer for the engine.
    pub fn enter_in(self, run: &mut Run) -> Answer {
        let Self { answer, mut approvals, heard_reviews } = self;
        let meaning = |selection: &Selection| run.open_question()?.choices.select(selection)?.meaning;
        if matches!(meaning(&answer.selection), Some(Meaning::Redo | Meaning::Stop)) {
            approvals.clear();
            run.summary.checkpoint.is_replayed = false;
        }
        run.summary.checkpoint.heard_reviews.extend(heard_reviews);
        let gate = run.state().current().node.clone();
        let relied_on = &mut run.summary.checkpoint.approvals;
        relied_on.retain(|earlier| earlier.gate != gate);
        relied_on.extend(approvals);
        answer
    }
}
