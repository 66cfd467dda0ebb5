//! What the engine is told of a step that has ended.

use serde::{Deserialize, Serialize};

use super::nest::Conclusion;
use super::{Context, Tokens};
use crate::pipeline::Outcome;

/// What a step says when it ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub verdict: Verdict,
    pub updates: Context,
    pub notes: String,
    pub cost_usd: f64,
    pub tokens: Tokens,
    pub harness: Option<String>,
    /// It crashed, ran out of time or gave no verdict, as opposed to reporting a failure.
    pub broke: bool,
    pub trouble: Option<Trouble>,
    pub changed_files: bool,
}

/// The part of a report that decides the next edge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub preferred_label: String,
    pub suggested_next_ids: Vec<String>,
}

/// A breakdown that says nothing of the work, and so is not handled as a failure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// It is retried, even where the node does not ask for that.
    Passing,
    /// It left undone what it was asked for. It is asked once more.
    Unfinished,
    /// It would only happen again, so it is not retried.
    Lasting,
    /// It holds the run: no edge of the pipeline can replace a key or pay a bill.
    NeedsPerson,
    /// It holds the run at the cap that stopped it.
    OverBudget,
}

impl Report {
    pub fn success(notes: impl Into<String>) -> Self {
        Self { notes: notes.into(), ..Self::default() }
    }

    pub fn broken(why: impl Into<String>) -> Self {
        Self::default().broken_by(why)
    }

    /// What the step set and spent stays.
    pub fn broken_by(self, why: impl Into<String>) -> Self {
        let verdict = Verdict { outcome: Outcome::Fail, ..Verdict::default() };
        Self { verdict, notes: why.into(), broke: true, ..self }
    }
}

impl From<Conclusion> for Report {
    fn from(Conclusion { outcome, notes }: Conclusion) -> Self {
        Self { verdict: Verdict { outcome, ..Verdict::default() }, notes, ..Self::default() }
    }
}
