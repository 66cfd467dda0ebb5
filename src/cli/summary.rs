//! Where a run stands and what to do next, for people and as JSON.

use serde_json::{Value, json};

use super::output::{self, BAD, GOOD, PENDING, STRONG, paint};
use crate::agent::Agents;
use crate::engine::{Status, Tokens, paths};
use crate::git::branch_name;
use crate::local::{KEY_VARIABLE, Runs, menu};
use crate::render;
use crate::run::{Origin, Question, Run, Step};
use crate::text::{one_line, printable, quoted, shell_word};

const REPLY_LINES: usize = 30;

pub struct View<'a> {
    pub run: &'a Run,
    pub status: Status,
    pub reason: Option<String>,
    pub is_applied: bool,
    /// Repeated in the command that resumes the run. It is not stored, as it may hold a key.
    pub agent_command: Option<&'a str>,
    pub has_uncommitted_work: bool,
    pub run_ref: String,
}

pub fn styled(status: Status, text: impl std::fmt::Display) -> String {
    let style = match status {
        Status::Succeeded => GOOD,
        Status::Failed | Status::Cancelled => BAD,
        Status::Running | Status::Waiting | Status::Held => PENDING,
    };
    paint(style.bold(), text)
}

impl<'a> View<'a> {
    pub fn of(runs: &Runs, run: &'a Run) -> Self {
        let ((status, reason), work) = (runs.standing(run), run.checkpoint.work);
        let has_uncommitted_work = runs.repo.tree_of(work.head).is_ok_and(|tree| tree != work.files);
        let run_ref = runs.ref_of(run);
        Self { run, status, reason, is_applied: false, agent_command: None, has_uncommitted_work, run_ref }
    }

    fn open_question(&self) -> Option<Question<'a>> {
        self.run.open_question().filter(|_| self.status == Status::Waiting)
    }

    pub fn json(&self) -> Value {
        let (run, manifest) = (self.run, &self.run.manifest);
        let gate = self.open_question().map(|question| {
            let choices = question.choices.all.iter();
            let choices = choices
                .map(|choice| json!({ "key": choice.key, "label": choice.label, "meaning": choice.meaning }));
            json!({
                "node": question.gate.id,
                "prompt": question.prompt,
                "choices": choices.collect::<Value>(),
                "deadline": question.deadline,
            })
        });
        let queued = run.state().asking().skip(usize::from(gate.is_some()));
        json!({
            "run": manifest.run,
            "pipeline": manifest.pipeline,
            "status": self.status,
            "reason": self.reason,
            "simulated": manifest.simulated,
            "started_at": manifest.started_at,
            "path": run.path().collect::<Vec<_>>(),
            "context": run.state().main().context,
            "needs_key": run.is_outline(),
            "gate": gate,
            "queued_gates": queued.map(|(track, _)| &run.state().tracks[track].node).collect::<Vec<_>>(),
            "cost_usd": run.state().spent.usd,
            "tokens": run.steps.iter().chain(&run.undone).map(|(step, _)| step.attempt.tokens).sum::<Tokens>(),
            "steps": run.steps.iter().map(|(step, _)| step_json(step)).collect::<Value>(),
            "base": manifest.base,
            "commit": run.checkpoint.published,
            "run_ref": self.run_ref,
            "result_ref": run.result_ref(),
        })
    }

    pub fn conclusion(&self) -> String {
        let (manifest, status) = (&self.run.manifest, self.status);
        let kind = if manifest.simulated { "Simulated run" } else { "Run" };
        let verb = match status {
            Status::Succeeded | Status::Failed => "",
            Status::Cancelled => "was ",
            Status::Running | Status::Waiting | Status::Held => "is ",
        };
        let reason =
            self.reason.as_ref().map_or_else(String::new, |reason| format!(": {}", one_line(reason, 1000)));
        let question = self.open_question().map(|open| format!("\n{}\n", question(self.run, &open)));
        let outlook = render::outlook(self.run.pipeline(), self.run.state(), &quoted);
        let steps = self.next_steps().into_iter().map(|(what, command)| format!("  {what:8} {command}\n"));
        format!(
            "{kind} {} {verb}{}{}.\n{}{}{}{}",
            manifest.run,
            styled(status, status),
            reason.trim_end_matches('.'),
            self.result().map_or_else(String::new, |line| line + "\n"),
            outlook.map_or_else(String::new, |lines| lines + "\n"),
            question.unwrap_or_default(),
            steps.collect::<String>(),
        )
    }

    fn result(&self) -> Option<String> {
        let run = self.run;
        let published = run.checkpoint.published.zip(run.result_ref()).map(|(commit, name)| {
            let also = if self.is_applied { " and on your branch" } else { "" };
            format!("Its result, {}, is on {}{also}.", commit.short(), branch_name(&name).unwrap_or(&name))
        });
        let rest = match (self.status, self.has_uncommitted_work) {
            _ if run.manifest.simulated => {
                Some("No command or agent was started, and nothing was committed.")
            }
            (Status::Succeeded, true) => Some("Changes that no commit step took stay on the run's branch."),
            (Status::Succeeded, false) if published.is_none() => Some("It changed nothing."),
            _ => None,
        };
        let hidden =
            format!("Its prompts, replies and context are encrypted: reading them needs {KEY_VARIABLE}.");
        let sentences = [published, rest.map(Into::into), run.is_outline().then_some(hidden)];
        sentences.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
    }

    fn next_steps(&self) -> Vec<(&'static str, String)> {
        let (run, id) = (self.run, &self.run.manifest.run);
        let (work, is_local) = (run.checkpoint.work, matches!(run.manifest.origin, Origin::Terminal { .. }));
        let has_changes = self.has_uncommitted_work || work.head != run.manifest.base;
        let can_merge = run.checkpoint.published.is_some() && is_local && !self.is_applied;
        let resume = match self.status {
            Status::Waiting => Some(("Answer:", self.resume_command() + " --answer CHOICE [--message TEXT]")),
            Status::Held | Status::Failed => Some(("Resume:", self.resume_command())),
            Status::Running | Status::Succeeded | Status::Cancelled => None,
        };
        let steps = [
            (self.status == Status::Failed).then(|| ("Output:", format!("attractor logs {id}"))),
            has_changes.then(|| ("Changes:", format!("attractor diff {id}"))),
            can_merge.then(|| ("Take it:", format!("git merge {}", id.result_branch()))),
            resume.filter(|_| is_local),
        ];
        steps.into_iter().flatten().collect()
    }

    fn resume_command(&self) -> String {
        let (pipeline, id) = (self.run.pipeline(), &self.run.manifest.run);
        let ahead = paths::reachable(pipeline, pipeline.index_of(&self.run.state().main().node).into_iter());
        let agents_ahead =
            pipeline.nodes.iter().zip(ahead).filter_map(|(node, distance)| distance.and(node.agent()));
        let agents_ahead: Vec<_> = agents_ahead.filter(|_| !self.run.manifest.simulated).collect();
        let harnesses = Agents::of_user(None);
        let command = match self.agent_command.filter(|_| !agents_ahead.is_empty()) {
            Some(command) => shell_word(&printable(command)),
            None if agents_ahead.iter().any(|agent| harnesses.assign(&agent.settings).is_err()) => {
                "CMD".into()
            }
            None => return format!("attractor resume {id}"),
        };
        format!("attractor resume {id} --agent-command {command}")
    }
}

fn step_json(step: &Step) -> Value {
    json!({
        "node": step.attempt.node,
        "branches": step.attempt.within.iter().filter_map(|nest| nest.branch.as_deref()).collect::<Vec<_>>(),
        "outcome": step.outcome().as_str(),
        "millis": step.millis,
        "cost_usd": step.attempt.cost_usd,
        "tokens": step.attempt.tokens,
    })
}

/// The reply before a gate, then its prompt and its choices.
pub fn question(run: &Run, question: &Question<'_>) -> String {
    let reply = run.last_reply().map(|(step, _)| {
        format!(
            "  {} said:\n{}\n",
            one_line(&step.attempt.node, 60),
            output::block(&step.excerpt, REPLY_LINES)
        )
    });
    let choices = (menu::keys(&question.choices).into_iter().zip(&question.choices.all))
        .map(|(key, choice)| format!("    [{}] {}\n", printable(&key), one_line(choice.label, 100)));
    let free_text = if question.choices.takes_free_text() { "    or any text of your own\n" } else { "" };
    let prompt = paint(STRONG, printable(question.prompt.trim()));
    format!("{}  {prompt}\n{}{free_text}", reply.unwrap_or_default(), choices.collect::<String>())
}
