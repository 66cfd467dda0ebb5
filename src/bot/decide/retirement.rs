//! When a finished run loses its refs.

use jiff::Timestamp;

use super::{LIFETIME, SKEW};
use crate::config::Config;
use crate::engine::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retirement {
    NotYet,
    /// Its branch goes, but a hidden ref keeps it. While its cause and the commands that it obeyed are
    /// recent, it is the receipt for them, and it counts toward the day's caps.
    Hide,
    Remove,
}

impl Retirement {
    pub fn of(status: Status, stored_at: Timestamp, is_taken: bool, config: &Config, now: Timestamp) -> Self {
        let age = stored_at.duration_until(now);
        if !has_finished(status) || is_taken || age.is_negative() || age.unsigned_abs() <= config.keep {
            Self::NotYet
        } else if age <= LIFETIME + SKEW {
            Self::Hide
        } else {
            Self::Remove
        }
    }
}

pub fn has_finished(status: Status) -> bool {
    status.is_final() || status == Status::Failed
}
