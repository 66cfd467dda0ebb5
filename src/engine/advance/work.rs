//! An agent that declares `work` must change files.

use super::Engine;
use crate::engine::{Report, TrackId, Trouble};
use crate::pipeline::{FieldKind, Outcome};

/// The last visit in which some attempt changed files. One that is repeated may find the work done.
const WORKED_IN: &str = "internal.worked_in";

impl Engine<'_> {
    pub(super) fn demand_work(&mut self, id: TrackId, report: &mut Report) {
        let node = self.node(id);
        if self.is_simulated() || node.yields.iter().all(|field| field.kind != FieldKind::Work) {
            return;
        }
        let track = &mut self.state.tracks[id];
        let visit = format!("{} {}", node.id, track.visit);
        if report.changed_files {
            track.context.set(WORKED_IN, visit);
        } else if report.verdict.outcome.meets_goal() && track.context.text(WORKED_IN) != Some(visit.into()) {
            report.updates.forget(|key| node.declares(key));
            (report.verdict.outcome, report.notes) = (Outcome::Fail, "it changed no files".into());
            (report.broke, report.trouble) = (true, Some(Trouble::Unfinished));
        }
    }
}
