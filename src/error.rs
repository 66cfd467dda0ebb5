//! The one error type: what went wrong, and what to do about it.
//!
//! A failed step or a refused command is a value, not an error.

use std::fmt;
use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug)]
pub struct Error {
    message: String,
    hint: Option<String>,
    cause: Option<Cause>,
    passes_in: Option<Duration>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, cause: None, passes_in: None }
    }

    pub fn caused_by(self, cause: impl Into<Cause>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// Adds the next step for whoever reads the error.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Says what the error concerns.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// Says where the error was met.
    pub fn on(self, place: &str) -> Self {
        Self { message: format!("{} on {place}", self.message), ..self }
    }

    /// Marks trouble that may go away by itself, such as an outage.
    pub fn passing(self) -> Self {
        self.passing_in(Duration::ZERO)
    }

    /// The same, for trouble that will last at least this long, such as a rate limit.
    pub fn passing_in(self, wait: Duration) -> Self {
        Self { passes_in: Some(wait), ..self }
    }

    pub fn may_pass(&self) -> bool {
        self.passes_in.is_some()
    }

    pub fn may_pass_in(&self) -> Option<Duration> {
        self.passes_in
    }

    pub fn next_step(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The message, its causes and the hint as one sentence.
    pub fn in_full(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{self}; {hint}"),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        let first = self.cause.as_deref().map(|cause| cause as &dyn std::error::Error);
        std::iter::successors(first, |cause| cause.source()).try_for_each(|cause| write!(f, ": {cause}"))
    }
}

/// Turns a library's error into ours by saying what we were trying to do.
pub trait Attempt<T> {
    /// `action` completes the sentence "cannot ...".
    fn trying_to(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Cause>> Attempt<T> for Result<T, E> {
    fn trying_to(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::new(format!("cannot {action}")).caused_by(cause))
    }
}
