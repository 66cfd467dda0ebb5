//! A request that did not succeed, in a form that lets its caller expect some answers.

use http::StatusCode;

use super::http::{Reply, Request};
use crate::error::{Error, Result};

const ABSENT: &[StatusCode] = &[StatusCode::NOT_FOUND, StatusCode::GONE];

pub type Answer<T> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    /// Set only where the forge gave this very request a final answer.
    pub status: Option<StatusCode>,
    pub complaint: String,
    error: Error,
}

impl Failure {
    pub fn of(request: &Request<'_>, reply: &Reply) -> Self {
        let complaint = reply.complaint();
        let said = if complaint.is_empty() { String::new() } else { format!(" ({complaint})") };
        let mut error = Error::new(format!("the forge answered {} to {request}{said}", reply.status));
        let needed = reply.header("x-accepted-github-permissions");
        if let Some(needed) = needed.filter(|_| reply.status == StatusCode::FORBIDDEN) {
            error = error.hint(format!("give the bot the permission `{needed}`"));
        }
        Self { status: Some(reply.status), complaint, error }
    }

    pub fn is_absence(&self) -> bool {
        self.status.is_some_and(|status| ABSENT.contains(&status))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { status: None, complaint: String::new(), error }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

pub trait Expected<T>: Sized {
    fn unless(self, statuses: &[StatusCode]) -> Result<Option<T>>;

    /// `None` where there is no such thing, or no longer.
    fn if_found(self) -> Result<Option<T>> {
        self.unless(ABSENT)
    }

    /// `None` also where the bot may not look.
    fn if_visible(self) -> Result<Option<T>> {
        self.unless(&[StatusCode::NOT_FOUND, StatusCode::FORBIDDEN])
    }
}

impl<T> Expected<T> for Answer<T> {
    fn unless(self, statuses: &[StatusCode]) -> Result<Option<T>> {
        match self {
            Err(Failure { status: Some(status), .. }) if statuses.contains(&status) => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }
}
