//! A long wait, for which a run need keep no worker.

use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, time_until};
use crate::engine::{Phase, State, Status, Track};
use crate::pipeline::{Kind, Node};
use crate::text::quoted;

impl State {
    /// The track that is the first to go on by itself, and when.
    fn first_due(&self) -> Option<(&Track, Timestamp)> {
        let due = self.tracks.iter().filter_map(|track| match track.phase {
            Phase::Ready { not_before } => Some((track, not_before.unwrap_or(Timestamp::MIN))),
            _ => None,
        });
        due.min_by_key(|(_, time)| *time)
    }

    /// When a waiting run goes on with nobody's answer.
    pub fn rests_until(&self) -> Option<Timestamp> {
        self.first_due().filter(|_| self.status == Status::Waiting).map(|(_, time)| time)
    }
}

impl<'p> Engine<'p> {
    /// The wait node whose end is the next thing to happen, if one is, and when that is.
    pub fn next_wait(&self) -> Option<(&'p Node, Timestamp)> {
        let (track, time) = self.state.first_due().filter(|_| self.state.status == Status::Running)?;
        Some((self.node(track.id), time)).filter(|(node, _)| matches!(node.kind, Kind::Wait(_)))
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
