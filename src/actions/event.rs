//! What a workflow's event asks of the bot. As with a webhook, most events are only hints.

use serde::Deserialize;

use crate::bot::{Dispatch, Errand};
use crate::engine::Inputs;
use crate::error::{Attempt, Error, Result};
use crate::forge::RepoName;
use crate::forge::webhook::{self, Hint};
use crate::pipeline::variables;
use crate::text::quoted;

/// The workflow run that this job is part of.
pub struct Event {
    pub name: String,
    pub payload: Vec<u8>,
    pub repo: RepoName,
    /// A re-run keeps it.
    pub run_id: u64,
    pub actor: String,
    pub actor_id: i64,
}

/// A pipeline to start, as the Action's inputs or a dispatch's give it. What is empty was not given.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wish {
    pub pipeline: Option<String>,
    pub goal: Option<String>,
    /// `NAME=VALUE`, one a line.
    pub inputs: Option<String>,
}

#[derive(Default, Deserialize)]
struct Payload {
    inputs: Option<DispatchInputs>,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Default, Deserialize)]
struct DispatchInputs {
    #[serde(flatten)]
    wish: Wish,
    at: Option<String>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    /// What started it.
    #[serde(default)]
    event: String,
    /// Empty for a fork's pull request, and for one that is closed.
    pull_requests: Option<Vec<Pull>>,
    repository: Option<Id>,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    base: Option<Base>,
}

#[derive(Deserialize)]
struct Base {
    repo: Id,
}

#[derive(Deserialize, PartialEq)]
struct Id {
    id: u64,
}

/// These run the change's own copy of the workflow, which is trusted with nothing.
pub fn is_for_validation(event: &str) -> bool {
    matches!(event, "pull_request" | "merge_group")
}

impl Event {
    /// With `must_start`, a pipeline is started even if none is named.
    pub fn errands(&self, own: Wish, must_start: bool) -> Result<Vec<Errand>> {
        let is_read = matches!(&*self.name, "workflow_dispatch" | "workflow_run");
        let payload = is_read.then(|| serde_json::from_slice(&self.payload)).transpose();
        let Payload { inputs, workflow_run } = payload.trying_to("read the event")?.unwrap_or_default();
        let DispatchInputs { wish, at } = inputs.unwrap_or_default();
        if let Some(at) = filled(at) {
            return Errand::at(self.repo.clone(), &at).map(|errand| vec![errand]).ok_or_else(|| {
                Error::new(format!("the input `at` cannot be {}", quoted(&at)))
                    .hint("leave it empty: only the bot fills it in")
            });
        }
        let either = |own, given| filled(own).or(filled(given));
        let (pipeline, goal) = (either(own.pipeline, wish.pipeline), either(own.goal, wish.goal));
        let inputs = assignments(&either(own.inputs, wish.inputs).unwrap_or_default())?;
        if must_start || pipeline.is_some() || goal.is_some() || !inputs.is_empty() {
            let (id, actor, actor_id) = (self.run_id, self.actor.clone(), self.actor_id);
            let dispatch = Dispatch { id, actor, actor_id, pipeline, goal, inputs };
            return Ok(vec![Errand::dispatch(self.repo.clone(), dispatch)]);
        }
        let sweep = || vec![Errand::sweep(self.repo.clone())];
        match &*self.name {
            "issue_comment" | "issues" | "pull_request_target" => {
                let hint = webhook::hint(&self.payload, None).trying_to("read the event")?;
                Ok(hint.map(|hint| Hint { repo: self.repo.clone(), ..hint }.into()).into_iter().collect())
            }
            "workflow_run" => {
                let is_review = workflow_run.as_ref().is_some_and(|run| run.event == "pull_request_review");
                let pulls = workflow_run.map(WorkflowRun::own_pulls).unwrap_or_default();
                let look = |pull| Errand::pull(self.repo.clone(), pull, is_review);
                Ok(if pulls.is_empty() { sweep() } else { pulls.into_iter().map(look).collect() })
            }
            "schedule"
            | "push"
            | "workflow_dispatch"
            | "repository_dispatch"
            | "check_run"
            | "check_suite"
            | "status" => Ok(sweep()),
            "pull_request_review" | "pull_request_review_comment" => Err(Error::new(format!(
                "on {}, a pull request chooses the workflow that runs",
                quoted(&self.name)
            ))
            .hint("relay the event to the worker with `workflow_run`, as `attractor init` sets up")),
            other => Err(Error::new(format!("there is nothing to do on the event {}", quoted(other))).hint(
                "take it out of the workflow's `on`, or set the input `command` to `run` or `validate`",
            )),
        }
    }
}

impl WorkflowRun {
    /// GitHub also lists those that were opened from this branch in other repositories.
    fn own_pulls(self) -> Vec<u64> {
        let is_own = |pull: &Pull| {
            pull.base.as_ref().zip(self.repository.as_ref()).is_none_or(|(base, own)| base.repo == *own)
        };
        self.pull_requests.into_iter().flatten().filter(is_own).map(|pull| pull.number).collect()
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn assignments(lines: &str) -> Result<Inputs> {
    let assignment = |(number, line): (usize, &str)| {
        variables::assignment(line).ok_or_else(|| {
            Error::new(format!("line {number} of the input `inputs` is not NAME=VALUE"))
                .hint("write one a line, with letters, digits and `_` in the name")
        })
    };
    (1..).zip(lines.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()).map(assignment).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn errands(name: &str, mut payload: Value) -> String {
        payload["repository"] = json!({ "full_name": "a/b" });
        let (repo, payload) = (RepoName::parse("a/b").unwrap(), payload.to_string().into());
        let event = Event { name: name.into(), payload, repo, run_id: 9, actor: "alice".into(), actor_id: 1 };
        match event.errands(Wish::default(), false) {
            Ok(errands) => Vec::from_iter(errands.iter().map(Errand::to_string)).join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_comment_concerns_its_thread_only_if_it_may_hold_a_command() {
        let comment =
            |text| errands("issue_comment", json!({ "issue": { "number": 7 }, "comment": { "body": text } }));
        assert_eq!(comment("/attractor run"), "a/b#7");
        assert_eq!(comment("Nice"), "");
    }

    #[test]
    fn a_relay_concerns_this_repositorys_pull_requests_or_else_all_of_it() {
        let relay = |pulls: &[(u64, u64)]| {
            let pull =
                |(number, id): &(u64, u64)| json!({ "number": number, "base": { "repo": { "id": id } } });
            let pulls: Value = pulls.iter().map(pull).collect();
            errands(
                "workflow_run",
                json!({ "workflow_run": { "pull_requests": pulls, "repository": { "id": 1 } } }),
            )
        };
        assert_eq!(relay(&[(7, 1), (8, 2), (9, 1)]), "a/b#7 a/b#9");
        assert_eq!(relay(&[(8, 2)]), "a/b");
    }

    #[test]
    fn a_dispatch_is_a_look_a_start_or_a_sweep() {
        let dispatch = |inputs| errands("workflow_dispatch", json!({ "inputs": inputs }));
        assert_eq!(dispatch(json!({ "at": "pr7", "pipeline": "" })), "a/b#7");
        assert_eq!(dispatch(json!({ "at": "", "pipeline": "fix", "goal": null })), "a/b, workflow run 9");
        assert_eq!(dispatch(json!({ "at": "", "pipeline": " ", "other": true })), "a/b");
        assert_eq!(dispatch(Value::Null), "a/b");
        assert_eq!(dispatch(json!({ "at": "here" })), "the input `at` cannot be `here`");
        assert_eq!(
            dispatch(json!({ "inputs": "a=1\n\nb" })),
            "line 3 of the input `inputs` is not NAME=VALUE"
        );
    }
}
