//! Why an agent could not answer, typed where it arose.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The key or the login was rejected.
    Authentication,
    /// The account has no credit left.
    Quota,
    /// The run or the node has spent what it may.
    Budget,
    /// The only kind that another try may cure.
    Transient,
    /// The model or its provider declined the content.
    Refusal,
    /// A program, a key or a model is missing.
    SetUp,
    Other,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn timed_out(agent: &str) -> Self {
        Self::new(FaultKind::Other, format!("{agent} ran past its timeout"))
    }

    pub fn broken_reply() -> Self {
        Self::new(FaultKind::Transient, "the model's reply broke off before its end")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
