//! Pictures of a pipeline, and of how far a run has come.

mod export;
mod graphviz;
mod mermaid;
mod outlook;

use std::collections::HashMap;

pub use export::export;
pub use graphviz::graphviz;
pub use mermaid::{mermaid, mermaid_within};
pub use outlook::outlook;

use crate::engine::{Attempt, Phase, State, Status, Track};
use crate::pipeline::{Edge, Label, Node, NodeId, NodeIndex, Outcome, Pipeline};
use crate::text::one_line;

const LONGEST_CAPTION: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Done,
    Failed,
    Current,
    /// A gate that waits for its turn to be asked.
    Queued,
}

impl Mark {
    const ALL: [Self; 4] = [Self::Done, Self::Failed, Self::Current, Self::Queued];

    /// Fill and outline. The fills are light, so text on them is dark in any theme.
    fn colours(self) -> (&'static str, &'static str) {
        match self {
            Self::Done => ("#dafbe1", "#1a7f37"),
            Self::Failed => ("#ffebe9", "#cf222e"),
            Self::Current => ("#fff8c5", "#9a6700"),
            Self::Queued => ("#ddf4ff", "#0969da"),
        }
    }
}

pub type Marks = HashMap<NodeId, Mark>;

pub fn marks<'a>(state: &State, history: impl Iterator<Item = &'a Attempt>) -> Marks {
    let past = history.filter(|attempt| attempt.verdict.outcome != Outcome::Skipped).map(|attempt| {
        let has_failed = attempt.verdict.outcome == Outcome::Fail;
        (attempt.node.clone(), if has_failed { Mark::Failed } else { Mark::Done })
    });
    let is_live = matches!(state.status, Status::Running | Status::Waiting | Status::Held);
    let present = |track: &Track| {
        let is_queued = matches!(track.phase, Phase::Asking { .. }) && track.id != state.current().id;
        (track.node.clone(), if is_queued { Mark::Queued } else { Mark::Current })
    };
    past.chain(state.tracks.iter().filter(|_| is_live).map(present)).collect()
}

/// A line of a drawing.
#[derive(Clone, Copy)]
enum Link<'p> {
    /// One way that a run may go.
    Route(&'p Edge),
    /// One of several that all run.
    Branch(&'p Edge),
    Child(NodeIndex),
}

impl<'p> Link<'p> {
    fn all_from(node: &'p Node) -> impl Iterator<Item = Self> {
        let is_branch = |edge: &Edge| node.is_fan_out() && edge.admits(&Outcome::Success);
        let edges = node
            .edges
            .iter()
            .map(move |edge| if is_branch(edge) { Self::Branch(edge) } else { Self::Route(edge) });
        edges.chain(node.child_start().map(Self::Child))
    }

    fn to(self) -> NodeIndex {
        match self {
            Self::Route(edge) | Self::Branch(edge) => edge.to,
            Self::Child(start) => start,
        }
    }

    fn caption(self, longest: usize) -> Option<String> {
        let (Self::Route(edge) | Self::Branch(edge)) = self else { return None };
        let label = edge.label.as_deref().map(|label| Label::parse(label).text);
        let condition = edge.condition.as_ref().map(|(text, _)| &**text);
        label.or(condition).or(edge.status.as_ref().map(Outcome::as_str)).map(|text| one_line(text, longest))
    }
}

/// Each manager that has a child, with those of the child's nodes that are among `shown`, which is in order.
fn children<'p>(pipeline: &'p Pipeline, shown: &[NodeIndex]) -> Vec<(&'p Node, Vec<NodeIndex>)> {
    let mut members = vec![Vec::new(); pipeline.children.len()];
    for &index in shown {
        if let Some(child) = pipeline.nodes[index].child {
            members[child].push(index);
        }
    }
    let with_members = |manager: &'p Node| {
        let own = std::mem::take(&mut members[pipeline.nodes[manager.child_start()?].child?]);
        (!own.is_empty()).then_some((manager, own))
    };
    pipeline.nodes.iter().filter_map(with_members).collect()
}
