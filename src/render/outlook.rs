//! Where each branch and child of a run stands, as an indented list.

use crate::engine::{MAIN, Phase, State, Status, Track};
use crate::pipeline::{Outcome, Pipeline};

const MOST_LINES: usize = 30;

/// Markdown, which also reads well as plain text. `name` sets off a node's id. Nothing, if nothing is nested.
pub fn outlook(pipeline: &Pipeline, state: &State, name: &dyn Fn(&str) -> String) -> Option<String> {
    if state.tracks.len() == 1 || state.status.is_final() {
        return None;
    }
    let mut list = List { pipeline, state, name, lines: Vec::new() };
    list.add_under(&state.tracks[MAIN], "");
    let mut lines = list.lines;
    if let hidden @ 2.. = lines.len().saturating_sub(MOST_LINES) {
        lines.splice(MOST_LINES.., [format!("- and {hidden} more")]);
    }
    Some(format!("Under {}:\n{}", name(&state.main().node), lines.join("\n")))
}

struct List<'a> {
    pipeline: &'a Pipeline,
    state: &'a State,
    name: &'a dyn Fn(&str) -> String,
    lines: Vec<String>,
}

impl List<'_> {
    fn add_under(&mut self, parent: &Track, indent: &str) {
        let name = self.name;
        for branch in parent.fork.iter().flat_map(|fork| &fork.ended) {
            let how = match branch.conclusion.outcome {
                Outcome::Fail => "has failed",
                Outcome::Skipped => "was stopped",
                _ => "is done",
            };
            self.lines.push(format!("{indent}- branch {} {how}", name(&branch.id)));
        }
        for track in self.state.tracks.iter().filter(|track| track.parent() == Some(parent.id)) {
            let branch = track.within().last().and_then(|nest| nest.branch.as_deref());
            let who = branch.map_or_else(|| "its child".to_owned(), |id| format!("branch {}", name(id)));
            self.lines.push(format!("{indent}- {who} {}", self.standing(track)));
            if track.phase == Phase::Nesting {
                self.add_under(track, &format!("{indent}  "));
            }
        }
        let queued = parent.fork.iter().flat_map(|fork| fork.queued(self.pipeline));
        self.lines.extend(queued.map(|node| format!("{indent}- branch {} has not begun", name(&node.id))));
    }

    fn standing(&self, track: &Track) -> String {
        let (node, is_current) = ((self.name)(&track.node), track.id == self.state.current().id);
        match (track.phase, self.state.status) {
            (Phase::Asking { .. }, Status::Waiting) if is_current => {
                format!("waits at {node}, which is asked now")
            }
            (Phase::Asking { .. }, _) => format!("waits at {node}, which will be asked in its turn"),
            (_, Status::Held) if is_current => format!("is held at {node}"),
            _ => format!("is at {node}"),
        }
    }
}
