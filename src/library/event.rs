//! What a caller hears of a run as it goes.

use std::time::Duration;

use super::Question;
use crate::engine::Status;
use crate::pipeline::Outcome;

/// Something that happened in a run. Later versions may add variants and fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The run was started or resumed.
    #[non_exhaustive]
    RunBegan {
        /// Its id.
        run: String,
    },
    /// The run has ended, waits, is held or was stopped. This is the last event.
    #[non_exhaustive]
    RunStopped {
        /// Where it stands.
        status: Status,
        /// Why, unless it simply succeeded.
        reason: Option<String>,
    },
    /// An attempt at a node began. The start node and gates have no step events.
    #[non_exhaustive]
    StepBegan {
        /// The node's id.
        node: String,
        /// How often the run has come to it, from 1.
        visit: u32,
        /// Which try of this visit it is, from 1.
        attempt: u32,
    },
    /// An attempt ended, and the node will be tried again.
    #[non_exhaustive]
    Retrying {
        /// The node's id.
        node: String,
        /// The attempt that ended, from 1.
        attempt: u32,
        /// What went wrong.
        notes: String,
    },
    /// A node's last attempt of this visit ended.
    #[non_exhaustive]
    StepEnded {
        /// The node's id.
        node: String,
        /// How it went.
        outcome: Outcome,
        /// What happened, in a line.
        notes: String,
        /// The end of what it printed or replied.
        output: String,
        /// How long the attempt took.
        duration: Duration,
        /// What the attempt spent.
        cost_usd: f64,
    },
    /// A parallel branch began.
    #[non_exhaustive]
    BranchBegan {
        /// The id of the node that it fans out from.
        fan_out: String,
        /// The id of its first node.
        branch: String,
    },
    /// A parallel branch came to its end, or was stopped.
    #[non_exhaustive]
    BranchEnded {
        /// The id of the node that it fans out from.
        fan_out: String,
        /// The id of its first node.
        branch: String,
        /// How it went.
        outcome: Outcome,
    },
    /// The run came to a gate, or was resumed at one.
    GateOpened(Question),
    /// A gate was answered, or took its default choice.
    #[non_exhaustive]
    GateClosed {
        /// The gate's id.
        node: String,
        /// The label of the edge that was chosen, if one was.
        label: String,
        /// What was chosen and by whom, in a line.
        notes: String,
    },
    /// A report step has this to say.
    #[non_exhaustive]
    Reported {
        /// The step's id.
        node: String,
        /// Markdown.
        text: String,
    },
    /// The run's branch has a new tip, from which it can be resumed.
    #[non_exhaustive]
    Checkpoint {
        /// The commit's id.
        commit: String,
    },
    /// Something that the command line would print as a warning.
    Warning(String),
}
