//! An open gate: it is answered, it times out, or the run waits at it.

use jiff::Timestamp;

use super::{Engine, later};
use crate::engine::gate::Resolution;
use crate::engine::{Answer, Attempt, Choices, Feedback, Phase, Report, Selection, Status, TrackId};
use crate::pipeline::{Gate, Kind};
use crate::text::quoted;

impl Engine<'_> {
    /// Makes this the gate that is being asked. Its time runs from the first asking, not from the wait for its turn.
    pub fn open_gate(&mut self, id: TrackId, now: Timestamp) {
        let timeout = self.node(id).timeout;
        self.state.focus = id;
        if let Phase::Asking { deadline: deadline @ None } = &mut self.state.tracks[id].phase {
            *deadline = timeout.map(|timeout| later(now, timeout));
        }
    }

    /// Closes a gate. `None` means that the answer names no choice, and the gate stays open.
    pub fn answer(&mut self, id: TrackId, answer: Answer, now: Timestamp) -> Option<Attempt> {
        let Answer { selection, mut text, by } = answer;
        let resolution = Choices::at(self.pipeline, self.node(id)).resolve(&selection)?;
        if let (Resolution::Text(_), Selection::Named(words)) = (&resolution, &selection) {
            text = format!("{words}\n{text}").trim().to_owned();
        }
        let choice = match resolution {
            Resolution::Chosen(choice) | Resolution::Text(Some(choice)) => Some(choice),
            Resolution::Text(None) => None,
            Resolution::Rejected => {
                let attempt = self.record(id, &Report::success(format!("rejected by {by}")), false);
                self.cancel(format!("{by} rejected it at {}", quoted(&attempt.node)));
                return Some(attempt);
            }
        };
        let label = choice.map_or("", |choice| choice.edge.label.as_deref().unwrap_or(choice.label));
        let mut report =
            Report::success(format!("{} by {by}", choice.map_or("answered", |choice| choice.label)));
        label.clone_into(&mut report.verdict.preferred_label);
        self.state.set_last_answer(id, choice.and_then(|choice| choice.meaning));
        let track = &mut self.state.tracks[id];
        track
            .context
            .set("human.gate.selected", choice.map(|choice| choice.key.to_string()).unwrap_or_default());
        track.context.set("human.gate.label", label);
        track.context.set("human.gate.text", text.as_str());
        track.context.set("human.gate.by", by.as_str());
        if !text.is_empty() {
            track.feedback = Some(Feedback { by, text, is_steering: false });
        }
        let attempt = self.conclude(id, report, choice.map(|choice| choice.edge), now);
        self.after_step(id, &attempt, now);
        Some(attempt)
    }

    /// A gate's deadline has passed: takes its default choice, or holds the run.
    pub fn time_out(&mut self, id: TrackId, now: Timestamp) -> Option<Attempt> {
        let node = self.node(id);
        if let Kind::Gate(Gate { default_choice: Some(default), .. }) = &node.kind {
            let selection = Selection::Named(default.to_string());
            let taken = self.answer(id, Answer { selection, text: String::new(), by: "timeout".into() }, now);
            if taken.is_some() {
                return taken;
            }
        }
        self.hold(id, format!("nobody answered {} in time", quoted(&node.id)));
        None
    }

    /// Nothing can go on until someone answers a gate.
    pub fn wait(&mut self) {
        let mut gates = self.state.asking().map(|(id, _)| quoted(&self.node(id).id));
        let (open, queued) = (gates.next().unwrap_or_default(), gates.collect::<Vec<_>>().join(", "));
        let then = if queued.is_empty() { queued } else { format!(", and then {queued}") };
        self.stop(Status::Waiting, format!("{open} needs an answer{then}"));
    }
}
