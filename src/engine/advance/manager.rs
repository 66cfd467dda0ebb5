//! A manager: it runs its child, looks at it after each step and each cycle, and may steer or stop it.

use jiff::Timestamp;

use super::{Engine, later};
use crate::engine::nest::{Conclusion, Watch};
use crate::engine::report::Verdict;
use crate::engine::route::Situation;
use crate::engine::{Attempt, Context, Feedback, Phase, Track, TrackId};
use crate::pipeline::{Kind, Manager, Outcome};
use crate::text::{counted, quoted};

impl<'p> Engine<'p> {
    fn manager(&self, id: TrackId) -> Option<&'p Manager> {
        match &self.node(id).kind {
            Kind::Manager(manager) => Some(manager),
            _ => None,
        }
    }

    pub(super) fn begin_child(&mut self, id: TrackId, manager: &Manager, now: Timestamp) {
        let next_cycle = manager.poll_interval.filter(|_| !self.is_simulated()).map(|wait| later(now, wait));
        let track = &mut self.state.tracks[id];
        (track.phase, track.watch) =
            (Phase::Nesting, Some(Watch { cycles: 0, next_cycle, conclusion: None }));
        track.context.forget(|key| key.starts_with("stack.child."));
        match manager.child_start.filter(|_| manager.starts_child) {
            Some(start) => {
                let child = self.nest(id, None);
                self.place(child, start, now);
                self.give_inputs(child);
                self.steer(id);
            }
            None if self.is_simulated() => self.decide(id, Conclusion::new(Outcome::Success, "")),
            None => {
                self.check_stop_condition(id, None);
                let why =
                    if manager.starts_child { "it names no child" } else { "it may not start its child" };
                self.decide(
                    id,
                    Conclusion::new(Outcome::Fail, format!("{why}, and its stop condition is not met")),
                );
            }
        }
    }

    /// A child's inputs are the values of those names in its context, or else their defaults.
    fn give_inputs(&mut self, child: TrackId) {
        for input in self.pipeline.child_of(self.node(child)).iter().flat_map(|graph| &graph.inputs) {
            let context = &mut self.state.tracks[child].context;
            match (context.text(&input.name), &input.default) {
                (Some(_), _) => {}
                (None, Some(default)) => context.set(&input.name, default.as_str()),
                (None, None) => {
                    let why = format!(
                        "{} needs the input {}, and nothing has set it",
                        input.place,
                        quoted(&input.name)
                    );
                    return self.end_nested(child, Conclusion::new(Outcome::Fail, why));
                }
            }
        }
    }

    /// Has each manager above the track look at the step that has just ended.
    pub(super) fn show_to_managers(&mut self, id: TrackId, attempt: &Attempt, now: Timestamp) {
        let above: Vec<_> = self.state.tracks.above(id).map(|track| track.id).collect();
        for parent in above {
            let Some(manager) = self.manager(parent) else { continue };
            if manager.observes {
                let stage = self.pipeline.node(&attempt.node).map_or("", |node| node.own_id());
                let context = &mut self.state.tracks[parent].context;
                context.set("stack.child.status", "running");
                context.set("stack.child.active_stage", stage);
                context.set("stack.child.outcome", attempt.verdict.outcome.as_str());
                context.set("stack.child.retry_count", attempt.attempt - 1);
                context.set("stack.child.steps", context.count("stack.child.steps") + 1);
            }
            self.check_stop_condition(parent, manager.observes.then_some(id));
            if manager.poll_interval.is_none() && !self.is_simulated() {
                self.cycle(parent, now);
            } else if !attempt.verdict.outcome.meets_goal() {
                self.steer(parent);
            }
        }
    }

    /// When a manager's cycle next ends. That is no reason to keep a run going that has nothing else to do.
    pub fn next_cycle(&self) -> Option<Timestamp> {
        self.state.tracks.iter().filter_map(|track| track.watch.as_ref()?.next_cycle).min()
    }

    /// However long the run stood still, at a gate or held, that is one cycle.
    pub fn end_due_cycles(&mut self, now: Timestamp) {
        for id in self.state.tracks.ids() {
            if self.state.tracks[id].watch.as_ref().and_then(|it| it.next_cycle).is_some_and(|due| due <= now)
            {
                self.cycle(id, now);
            }
        }
        self.regroup(now);
    }

    fn cycle(&mut self, id: TrackId, now: Timestamp) {
        let is_running = self.state.tracks.under(id).any(|child| child.phase != Phase::Ended);
        let (Some(manager), Some(watch)) = (self.manager(id), &mut self.state.tracks[id].watch) else {
            return;
        };
        watch.cycles += 1;
        watch.next_cycle = manager.poll_interval.map(|wait| later(now, wait));
        if watch.cycles >= manager.max_cycles && is_running {
            let why = format!(
                "its child had not ended after {} (manager.max_cycles)",
                counted(watch.cycles as usize, "cycle")
            );
            self.decide(id, Conclusion::new(Outcome::Fail, why));
        }
        self.steer(id);
    }

    /// The condition reads the manager's context, over that of the track which it has observed.
    fn check_stop_condition(&mut self, id: TrackId, observed: Option<TrackId>) {
        let Some(condition) = self.manager(id).and_then(|it| it.stop_condition.as_deref()) else { return };
        let own = &self.state.tracks[id];
        let seen = observed.map_or(own, |observed| &self.state.tracks[observed]);
        let (mut context, verdict): (Context, &Verdict) = (seen.context.clone(), &seen.last_verdict);
        context.take_from(&own.context, |key| key.starts_with("stack.child."));
        let (pipeline, node) = (self.pipeline, self.node(id));
        if (Situation { pipeline, node, verdict, context: &context, broke: false }).meets(condition) {
            self.decide(id, Conclusion::new(Outcome::Success, "its stop condition is met"));
        }
    }

    /// The next agent under the manager hears from it, unless that agent has a person's words to hear.
    fn steer(&mut self, id: TrackId) {
        let Some(text) = self.manager(id).and_then(|manager| manager.steering.as_deref()) else { return };
        let steering = Feedback { by: self.node(id).id.to_string(), text: text.into(), is_steering: true };
        for under in self.state.tracks.all_under(id) {
            self.state.tracks[under].feedback.get_or_insert_with(|| steering.clone());
        }
    }

    /// The first decision stands.
    fn decide(&mut self, id: TrackId, conclusion: Conclusion) {
        if let Some(watch) = &mut self.state.tracks[id].watch {
            watch.conclusion.get_or_insert(conclusion);
            watch.next_cycle = None;
        }
        self.abandon_under(id);
    }

    pub(super) fn take_child(
        &mut self,
        id: TrackId,
        child: &Track,
        Conclusion { outcome, notes }: Conclusion,
    ) {
        let (status, conclusion) = match outcome {
            Outcome::Fail => ("failed", Conclusion::new(Outcome::Fail, format!("in its child, {notes}"))),
            Outcome::Skipped => ("stopped", Conclusion::new(Outcome::Success, notes)),
            _ => (
                "completed",
                Conclusion::new(Outcome::Success, format!("its child ended at {}", quoted(&child.node))),
            ),
        };
        self.state.set_last_answer(id, child.nested.as_ref().and_then(|nested| nested.last_answer));
        let context = &mut self.state.tracks[id].context;
        context.take_from(&child.context, |key| {
            !key.starts_with("internal.") && !key.starts_with("stack.child.")
        });
        context.set("stack.child.status", status);
        context.set("stack.child.outcome", outcome.as_str());
        self.decide(id, conclusion);
    }
}
