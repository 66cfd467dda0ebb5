//! Pictures of a pipeline, and of how far a run has come.

mod export;
mod graphviz;
mod mermaid;

use std::collections::HashMap;

pub use export::export;
pub use graphviz::graphviz;
pub use mermaid::{mermaid, mermaid_within};

use crate::engine::{Attempt, State, Status};
use crate::pipeline::{Edge, Label, NodeId, Outcome};
use crate::text::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Done,
    Failed,
    Current,
}

impl Mark {
    const ALL: [Self; 3] = [Self::Done, Self::Failed, Self::Current];

    /// Fill and outline. The fills are light, so text on them is dark in any theme.
    fn colours(self) -> (&'static str, &'static str) {
        match self {
            Self::Done => ("#dafbe1", "#1a7f37"),
            Self::Failed => ("#ffebe9", "#cf222e"),
            Self::Current => ("#fff8c5", "#9a6700"),
        }
    }
}

pub type Marks = HashMap<NodeId, Mark>;

pub fn marks<'a>(state: &State, history: impl Iterator<Item = &'a Attempt>) -> Marks {
    let past = history.map(|attempt| {
        (
            attempt.node.clone(),
            if attempt.verdict.outcome == Outcome::Fail { Mark::Failed } else { Mark::Done },
        )
    });
    let is_live = matches!(state.status, Status::Running | Status::Waiting | Status::Held);
    past.chain(state.tracks.iter().filter(|_| is_live).map(|track| (track.node.clone(), Mark::Current)))
        .collect()
}

const LONGEST_CAPTION: usize = 48;

fn caption(edge: &Edge, longest: usize) -> Option<String> {
    let label = edge.label.as_deref().map(|label| Label::parse(label).text);
    let condition = edge.condition.as_ref().map(|(text, _)| &**text);
    label.or(condition).or(edge.status.as_ref().map(Outcome::as_str)).map(|text| one_line(text, longest))
}
