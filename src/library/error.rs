//! The error that callers see.

use std::fmt;

use crate::lint::Diagnostic;

/// Why a run could not be started, found or carried on. A run that fails is not an error, but a
/// [`Summary`](crate::Summary) that says so.
///
/// It displays the cause, and then the next step or the diagnostics.
#[derive(Clone)]
pub struct Error {
    message: String,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub(super) fn invalid(file: &str, diagnostics: Vec<Diagnostic>) -> Self {
        Self { message: format!("{file} is not valid, so nothing was run"), diagnostics }
    }

    /// The pipeline's errors, if it was refused for those.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

#[doc(hidden)]
impl From<crate::error::Error> for Error {
    fn from(error: crate::error::Error) -> Self {
        Self { message: error.in_full(), diagnostics: Vec::new() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.diagnostics.iter().try_for_each(|found| write!(f, "\n{found}"))
    }
}

/// The same words, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
