//! What a node is told about its run: variables, environment and recent history.

mod hand_offs;
mod history;

use std::borrow::Cow;
use std::ffi::OsString;

use super::{Manifest, Question, Run, Step};
use crate::engine::{Choices, HandOff, Inputs, Phase, Status, Track, TrackId};
use crate::git::{Repo, Sha};
use crate::pipeline::{Child, Kind, Node, Pipeline, variables};

impl Manifest {
    /// The goal that was given, or else the graph's, in which inputs may stand as variables.
    pub fn goal_for(pipeline: &Pipeline, given: Option<&str>, inputs: &Inputs) -> String {
        let from_graph = || {
            let lookup =
                |name: &str| inputs.get(name).or_else(|| pipeline.variables.get(name)).map(Cow::from);
            variables::expand(&pipeline.goal, lookup)
        };
        given.or(inputs.get("goal").map(String::as_str)).map_or_else(from_graph, str::to_owned)
    }
}

impl Run {
    fn child_at(&self, track: &Track) -> Option<&Child> {
        self.pipeline().child_of(self.pipeline().node(&track.node)?)
    }

    /// A child that states a goal works to that one.
    fn goal_at(&self, track: &Track) -> &str {
        self.child_at(track)
            .map(|child| &*child.goal)
            .filter(|goal| !goal.is_empty())
            .unwrap_or(&self.manifest.goal)
    }

    pub(super) fn expand(&self, template: &str, track: &Track) -> String {
        let (manifest, context) = (&self.manifest, &track.context);
        variables::expand(template, |name| match name.strip_prefix("context.") {
            Some(key) => context.text(key),
            None if name == "goal" => Some(self.goal_at(track).into()),
            None => {
                let of_child = || self.child_at(track)?.variables.get(name);
                let stated = manifest
                    .inputs
                    .get(name)
                    .or_else(of_child)
                    .or_else(|| self.pipeline().variables.get(name));
                stated.map(Cow::from).or_else(|| context.text(name))
            }
        })
    }

    /// What a waiting run waits for.
    pub fn open_question(&self) -> Option<Question<'_>> {
        let (track, _) = self.state().asking().next().filter(|_| self.state().status == Status::Waiting)?;
        self.question(self.pipeline(), track)
    }

    /// The question of the gate that a track is at.
    pub(super) fn question<'p>(&self, pipeline: &'p Pipeline, track: TrackId) -> Option<Question<'p>> {
        let track = &self.state().tracks[track];
        let gate = pipeline.node(&track.node)?;
        let (Kind::Gate(settings), Phase::Asking { deadline }) = (&gate.kind, track.phase) else {
            return None;
        };
        let prompt = self.expand(settings.prompt.as_deref().unwrap_or(gate.title()), track);
        Some(Question { gate, visit: track.visit, prompt, choices: Choices::at(pipeline, gate), deadline })
    }

    /// The step whose words a gate shows: the last agent's, or else the last that said anything.
    fn last_reply(&self) -> Option<&(Step, Sha)> {
        let (pipeline, track) = (self.pipeline(), self.state().current());
        // In a topology, a gate is about what it was handed.
        let gate = pipeline.node(&track.node).filter(|node| node.flow.is_some());
        let handed = gate.map(|gate| track.deliveries.to(pipeline, gate));
        let is_shown = |step: &Step| {
            let is_sender =
                |handed: &Vec<HandOff<'_>>| handed.iter().any(|it| it.from.id == step.attempt.node);
            !step.excerpt.is_empty() && handed.as_ref().is_none_or(is_sender)
        };
        let spoken = || self.steps_before(track, 0).rev().filter(|(step, _)| is_shown(step));
        let is_agent = |step: &Step| self.pipeline().node(&step.attempt.node).and_then(Node::agent).is_some();
        spoken().find(|(step, _)| is_agent(step)).or_else(|| spoken().next())
    }

    /// A step's excerpt is only the end of its reply, and a reviewer must see all of a plan.
    pub fn whole_last_reply(&self, repo: &Repo) -> Option<(&Step, String)> {
        let (step, checkpoint) = self.last_reply()?;
        let whole = self.transcript(repo, *checkpoint).map(|transcript| transcript.response);
        Some((step, whole.unwrap_or_else(|_| step.excerpt.clone())))
    }

    /// The variables of "What a node gets", less the two paths and an agent's own.
    pub(super) fn environment(&self, node: &Node, track: &Track) -> Vec<(String, OsString)> {
        let manifest = &self.manifest;
        let mut own = vec![
            ("RUN_ID".to_owned(), manifest.run.to_string()),
            ("NODE_ID".to_owned(), node.id.to_string()),
            ("VISIT".to_owned(), track.visit.to_string()),
            ("ATTEMPT".to_owned(), track.attempt.to_string()),
            ("GOAL".to_owned(), self.goal_at(track).to_owned()),
        ];
        let as_variable = |name: &str| format!("INPUT_{}", name.to_uppercase().replace(['.', '-'], "_"));
        own.extend(manifest.inputs.iter().map(|(name, value)| (as_variable(name), value.clone())));
        let of_child = self.child_at(track).into_iter().flat_map(|child| &child.inputs);
        own.extend(
            of_child.filter_map(|it| Some((as_variable(&it.name), track.context.text(&it.name)?.into()))),
        );
        let prefixed = own.into_iter().map(|(name, value)| (format!("ATTRACTOR_{name}"), value));
        prefixed
            .chain([("goal".to_owned(), self.goal_at(track).to_owned())])
            .map(|(name, value)| (name, value.into()))
            .collect()
    }
}
