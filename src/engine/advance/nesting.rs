//! What branches and children have in common: they begin under a parent, end into it, and may be stopped by it.

use jiff::Timestamp;

use super::Engine;
use crate::engine::joins::MOST_NESTING;
use crate::engine::nest::{Conclusion, Nest};
use crate::engine::track::Nested;
use crate::engine::{Attempt, Branch, MAIN, Phase, Report, Track, TrackId, Trouble};
use crate::pipeline::{Kind, NodeId, Outcome, WorktreeAction};

/// What has happened beside the steps themselves.
#[derive(Clone, Debug)]
pub enum News {
    BranchBegan { fan_out: NodeId, branch: NodeId },
    BranchEnded { fan_out: NodeId, branch: Branch },
}

impl Engine<'_> {
    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// The report of a step that runs no program.
    pub fn own_report(&self, id: TrackId) -> Report {
        let track = &self.state.tracks[id];
        match self.node(id).kind {
            Kind::FanOut(_) | Kind::Manager(_) if track.within().len() >= MOST_NESTING => {
                let why = format!("it is inside {MOST_NESTING} other fan-outs and managers");
                Report { trouble: Some(Trouble::Lasting), ..Report::broken(why) }
            }
            Kind::FanOut(_) | Kind::FanIn(_) => self.join_report(id),
            Kind::Manager(_) => track
                .watch
                .as_ref()
                .and_then(|watch| watch.conclusion.clone())
                .map(Report::from)
                .unwrap_or_default(),
            Kind::Worktree(WorktreeAction::Remove) if track.scratches.is_empty() => {
                Report::broken("there is no scratch worktree to remove")
            }
            _ => Report::default(),
        }
    }

    /// Whether the step that a track has begun should go on.
    pub fn is_wanted(&self, id: TrackId) -> bool {
        self.state.tracks.find(id).is_some_and(|track| track.phase == Phase::Working && !track.is_unwanted())
    }

    /// Records a step that was stopped, or that ended too late to matter. Its money counts.
    pub(super) fn discard(&mut self, id: TrackId, report: Report, now: Timestamp) -> Attempt {
        let Report { verdict, notes, .. } =
            Conclusion::new(Outcome::Skipped, "stopped, as it is no longer needed").into();
        let attempt = self.record(id, &Report { verdict, notes, ..report }, false);
        self.state.tracks[id].phase = Phase::Ended;
        self.regroup(now);
        attempt
    }

    /// A new track under `parent`, with a copy of its context. The caller moves it to its first node.
    pub(super) fn nest(&mut self, parent: TrackId, branch: Option<NodeId>) -> TrackId {
        let (id, last_answer) = (self.state.new_id(), self.state.last_answer(parent));
        let above = &self.state.tracks[parent];
        let (lane, last_answer) = if branch.is_some() { (id, None) } else { (above.lane(), last_answer) };
        let own = Nest { node: above.node.clone(), visit: above.visit, branch };
        let within = [above.within(), &[own]].concat();
        let track = Track {
            feedback: above.feedback.clone(),
            nested: Some(Nested { parent, within, lane, last_answer, is_unwanted: false, conclusion: None }),
            ..Track::new(id, &above.node, above.context.clone())
        };
        self.state.tracks.0.push(track);
        id
    }

    /// Ends a branch or a child. `regroup` hands the result to its parent.
    pub(super) fn end_nested(&mut self, id: TrackId, conclusion: Conclusion) {
        let track = &mut self.state.tracks[id];
        let rejection = track.is_rejected().then(|| Conclusion::new(Outcome::Fail, track.rejection()));
        track.phase = Phase::Ended;
        if let Some(nested) = &mut track.nested {
            nested.conclusion = Some(rejection.unwrap_or(conclusion));
        }
    }

    /// Stops all that runs under a track.
    pub(super) fn abandon_under(&mut self, parent: TrackId) {
        for id in self.state.tracks.all_under(parent) {
            if let Some(nested) = &mut self.state.tracks[id].nested {
                nested.is_unwanted = true;
            }
        }
    }

    /// Hands ended tracks to their parents, begins queued branches, and wakes the parents that are done waiting.
    pub(super) fn regroup(&mut self, now: Timestamp) {
        while !self.state.status.is_final() {
            let tracks = &self.state.tracks;
            let is_over = |track: &&Track| {
                let is_idle = track.phase != Phase::Working && tracks.under(track.id).next().is_none();
                track.id != MAIN && (track.phase == Phase::Ended || track.is_unwanted() && is_idle)
            };
            if let Some(id) = tracks.iter().find(is_over).map(|track| track.id) {
                self.hand_back(id);
                continue;
            }
            let waiting = tracks.iter().filter(|track| track.phase == Phase::Nesting && !track.is_unwanted());
            let waiting: Vec<_> = waiting.map(|track| track.id).collect();
            if !waiting.into_iter().any(|id| self.attend(id, now)) {
                break;
            }
        }
    }

    fn hand_back(&mut self, id: TrackId) {
        let track = self.state.tracks.remove(id);
        let Some(Nested { parent, conclusion, within, .. }) = &track.nested else { return };
        let conclusion =
            conclusion.clone().unwrap_or_else(|| Conclusion::new(Outcome::Skipped, "it was stopped"));
        match within.last().and_then(|nest| nest.branch.clone()) {
            Some(branch) => self.take_branch(*parent, &track, branch, conclusion),
            None => self.take_child(*parent, &track, conclusion),
        }
    }

    /// Returns whether that changed anything.
    fn attend(&mut self, id: TrackId, now: Timestamp) -> bool {
        let has_begun_one = self.begin_branch(id, self.state.tracks.under(id).count(), now);
        if has_begun_one || self.state.tracks.under(id).next().is_some() {
            return has_begun_one;
        }
        self.close_fork(id);
        let track = &mut self.state.tracks[id];
        (track.phase, track.feedback) =
            (Phase::READY, track.feedback.take().filter(|_| track.fork.is_some()));
        true
    }
}
