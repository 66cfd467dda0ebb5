//! When a run next has something to do. For a long wait, it need keep no worker.

use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, time_until};
use crate::engine::Status;
use crate::pipeline::{Kind, Node};
use crate::text::quoted;

impl<'p> Engine<'p> {
    /// When the next track that is biding its time becomes ready.
    pub fn wakes_at(&self) -> Option<Timestamp> {
        self.state.first_due().filter(|_| self.state.status == Status::Running).map(|(_, time)| time)
    }

    /// The wait node whose end is the next thing to happen, if one is, and when that is.
    pub fn next_wait(&self) -> Option<(&'p Node, Timestamp)> {
        let (track, time) = self.state.first_due().filter(|_| self.state.status == Status::Running)?;
        Some((self.node(track), time)).filter(|(node, _)| matches!(node.kind, Kind::Wait(_)))
    }

    pub fn has_long_wait(&self, now: Timestamp, long: Duration) -> bool {
        self.next_wait().is_some_and(|(_, time)| time_until(time, now) > long)
    }

    /// Stops the run until that wait is over.
    pub fn rest(&mut self) {
        if let Some((node, time)) = self.next_wait() {
            let reason = format!("{} waits until `{}`", quoted(&node.id), time.strftime("%F %T UTC"));
            self.stop(Status::Waiting, reason);
        }
    }
}
