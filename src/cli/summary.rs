//! Where a run stands, and what to do next.

use super::output::{BAD, GOOD, PENDING, paint};
use super::question;
use crate::agent::Agents;
use crate::engine::{Status, paths};
use crate::git::branch_name;
use crate::local::{KEY_VARIABLE, Runs};
use crate::render;
use crate::run::{Origin, Question, Run};
use crate::text::{one_line, printable, quoted, shell_word};

pub struct View<'a> {
    pub runs: &'a Runs,
    pub run: &'a Run,
    pub status: Status,
    pub reason: Option<String>,
    pub is_applied: bool,
    /// Repeated in the command that resumes the run. It is not stored, as it may hold a key.
    pub agent_command: Option<&'a str>,
    /// The open gate's question is on the screen already.
    pub has_asked: bool,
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
    pub fn of(runs: &'a Runs, run: &'a Run) -> Self {
        let (status, reason) = runs.standing(run);
        Self { runs, run, status, reason, is_applied: false, agent_command: None, has_asked: false }
    }

    pub fn open_question(&self) -> Option<Question<'a>> {
        self.run.open_question().filter(|_| self.status == Status::Waiting)
    }

    fn has_uncommitted_work(&self) -> bool {
        self.run.has_uncommitted_work(&self.runs.repo).unwrap_or(false)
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
        let question = self.open_question().filter(|_| !self.has_asked);
        let question =
            question.map(|open| format!("\n{}\n", question::text(&self.runs.repo, self.run, &open)));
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
        let rest = match (self.status, self.has_uncommitted_work()) {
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
        let is_local = matches!(run.manifest.origin, Origin::Terminal { .. });
        let has_changes = self.has_uncommitted_work() || run.checkpoint.work.head != run.manifest.base;
        // A gate in a branch is about that branch's work alone.
        let branch = self.open_question().and_then(|_| run.state().current().branch());
        let branch = branch.map(|branch| format!(" {}", argument(branch))).unwrap_or_default();
        let can_merge = run.checkpoint.published.is_some() && is_local && !self.is_applied;
        let onward = match self.status {
            Status::Waiting => Some(("Answer:", self.resume_command() + " --answer CHOICE [--message TEXT]")),
            Status::Held | Status::Failed => Some(("Resume:", self.resume_command())),
            Status::Cancelled => {
                Some(("Revive:", format!("attractor rewind {id} {}", argument(run.last_stop()))))
            }
            Status::Running | Status::Succeeded => None,
        };
        let steps = [
            (self.status == Status::Failed).then(|| ("Output:", format!("attractor logs {id}"))),
            has_changes.then(|| ("Changes:", format!("attractor diff {id}{branch}"))),
            can_merge.then(|| ("Take it:", format!("git merge {}", id.result_branch()))),
            onward.filter(|_| is_local),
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

/// A node's id, quoted only if a shell needs that.
pub fn argument(id: &str) -> String {
    let id = printable(id);
    if id.chars().all(|c| c.is_alphanumeric() || "_.".contains(c)) { id } else { shell_word(&id) }
}
