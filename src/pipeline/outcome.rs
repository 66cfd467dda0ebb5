//! How a step went.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a step went. Edges and goal gates test this.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Outcome {
    /// It did what it is for.
    #[default]
    Success,
    /// It did enough to meet a goal gate.
    PartialSuccess,
    /// It should be tried again, up to the node's `max_retries`.
    Retry,
    /// It did not do what it is for.
    Fail,
    /// It had nothing to do, and a goal gate's last outcome stands.
    Skipped,
    /// A node's own word, in lower case. It counts as `Fail` unless an edge names it.
    Custom(String),
}

impl Outcome {
    pub(crate) fn from_word(word: &str) -> Self {
        match word.trim().to_lowercase().as_str() {
            "success" | "succeeded" | "ok" => Self::Success,
            "partial_success" => Self::PartialSuccess,
            "retry" => Self::Retry,
            "fail" | "failed" | "failure" | "error" => Self::Fail,
            "skipped" => Self::Skipped,
            other => Self::Custom(other.to_owned()),
        }
    }

    /// The word that conditions know it by.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Success => "success",
            Self::PartialSuccess => "partial_success",
            Self::Retry => "retry",
            Self::Fail => "fail",
            Self::Skipped => "skipped",
            Self::Custom(word) => word,
        }
    }

    pub(crate) fn meets_goal(&self) -> bool {
        matches!(self, Self::Success | Self::PartialSuccess)
    }

    /// A skipped step meets no goal, but has not gone wrong either.
    pub(crate) fn went_wrong(&self) -> bool {
        !self.meets_goal() && *self != Self::Skipped
    }
}

impl From<String> for Outcome {
    fn from(word: String) -> Self {
        Self::from_word(&word)
    }
}

impl From<Outcome> for String {
    fn from(outcome: Outcome) -> Self {
        outcome.as_str().to_owned()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
