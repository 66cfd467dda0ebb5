//! What an agent in a topology is told in place of the run's history: the replies on its incoming edges.

use crate::engine::{Feedback, HandOff, Track};
use crate::error::Result;
use crate::git::Repo;
use crate::pipeline::{Kind, Node, Outcome};
use crate::run::Run;
use crate::text::{fenced, quoted, tail};

const LONGEST_REPLY: usize = 64 << 10;

impl Run {
    /// A section for each reply, oldest first, and then one on what the node itself hands on.
    pub(in crate::run) fn hand_offs(&self, repo: &Repo, node: &Node, track: &Track) -> Result<Vec<String>> {
        let Some(flow) = &node.flow else { return Ok(Vec::new()) };
        let received = track.deliveries.to(self.pipeline(), node);
        let latest = |from: &Node| self.steps.iter().rposition(|(step, _)| step.attempt.node == from.id);
        let mut received: Vec<_> = received.iter().filter_map(|it| Some((latest(it.from)?, it))).collect();
        received.sort_by_key(|(position, _)| *position);

        let mut sections = Vec::new();
        for from_one_step in received.chunk_by(|a, b| a.0 == b.0) {
            let (position, HandOff { from, answer, .. }) = from_one_step[0];
            let (step, checkpoint) = &self.steps[position];
            let notes = &step.attempt.notes;
            let reply = match (&from.kind, answer) {
                (Kind::Gate(_), Some(Feedback { text, .. })) => format!("{notes}\n\n{text}"),
                (Kind::Gate(_), None) => notes.clone(),
                _ => self.transcript(repo, *checkpoint)?.response,
            };
            let wires = from_one_step.iter().filter_map(|(_, it)| it.edge.wire.as_ref());
            let ports = wires.map(|wire| format!("its {} as {}", quoted(&wire.output), quoted(&wire.input)));
            let standing = match step.outcome() {
                Outcome::Success => String::new(),
                other => {
                    format!("Its outcome was {}. {notes}", quoted(other.as_str())).trim_end().to_owned()
                        + "\n\n"
                }
            };
            sections.push(format!(
                "## From {}: {}\n\n{standing}{}",
                quoted(&from.id),
                Vec::from_iter(ports).join(", "),
                fenced("", tail(&reply, LONGEST_REPLY))
            ));
        }
        if !flow.outputs.is_empty() {
            sections.push(format!(
                "## What you hand on\n\nThe steps after you see your reply and the files, and nothing else of \
                 what you were told. They expect:\n\n- {}",
                flow.outputs.join("\n- ")
            ));
        }
        Ok(sections)
    }
}
