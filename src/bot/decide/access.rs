//! Who may command the bot and answer its gates.

use std::collections::{HashMap, HashSet};

use super::Objection;
use crate::error::Error;
use crate::exec::Secrets;

/// What the forge says of a person now.
#[derive(Clone, Debug)]
pub enum Access {
    /// With those of the teams in question that they belong to.
    Writer {
        teams: HashSet<String>,
    },
    Reader,
    /// The look-up failed, for this reason.
    Unknown(String),
}

impl Access {
    /// The reason is quoted in a reply, which may cut it in the middle of a secret.
    pub fn unknown(why: &Error, secrets: &Secrets) -> Self {
        Self::Unknown(secrets.remove_from(why.in_full()))
    }
}

pub type Accesses = HashMap<String, Access>;

/// The teams of someone who may write; or why they may not.
pub fn writer<'a>(accesses: &'a Accesses, login: &str) -> Result<&'a HashSet<String>, Objection> {
    match accesses.get(login) {
        Some(Access::Writer { teams }) => Ok(teams),
        Some(Access::Unknown(why)) => Err(Objection::AccessUnknown(why.clone())),
        Some(Access::Reader) | None => Err(Objection::NotAWriter),
    }
}
