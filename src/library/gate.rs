//! What an interviewer is asked, and what it answers.

use std::time::Duration;

use jiff::Timestamp;

use crate::engine::time_until;
use crate::git::Repo;
use crate::local::{GivenAnswer, menu};
use crate::run::{self, Run};

/// An open gate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Question {
    /// The run's id.
    pub run: String,
    /// The gate's id.
    pub node: String,
    /// Its prompt or label, with variables expanded.
    pub prompt: String,
    /// The reply that the gate is about, if a step has said anything.
    pub reply: Option<String>,
    /// One for each of the gate's edges.
    pub choices: Vec<Choice>,
    /// Whether words that name no choice are an answer too.
    pub takes_free_text: bool,
    /// What is left of the gate's `timeout`, if it has one.
    pub time_left: Option<Duration>,
}

/// One way on from a gate.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// Something short that names this choice and no other.
    pub key: String,
    /// The edge's label, less its accelerator.
    pub label: String,
    /// The id of the node that it leads to.
    pub target: String,
}

impl Question {
    pub(super) fn of(repo: &Repo, run: &Run, question: &run::Question<'_>) -> Self {
        let choices = menu::keys(&question.choices).into_iter().zip(&question.choices.all);
        Self {
            run: run.manifest.run.to_string(),
            node: question.gate.id.to_string(),
            prompt: question.prompt.clone(),
            reply: run.whole_last_reply(repo).map(|(_, reply)| reply.trim().to_owned()),
            choices: choices
                .map(|(key, choice)| Choice { key, label: choice.label.into(), target: choice.target.into() })
                .collect(),
            takes_free_text: question.choices.takes_free_text(),
            time_left: question.deadline.map(|deadline| time_until(deadline, Timestamp::now())),
        }
    }
}

/// An answer to a [`Question`].
#[derive(Clone, Debug)]
pub struct Answer(pub(super) GivenAnswer);

impl Answer {
    /// A choice's key, label or target; or `approve`, `revise` or `reject`; or free text, where the gate takes it.
    pub fn new(choice: impl Into<String>) -> Self {
        Self(GivenAnswer { choice: choice.into(), text: String::new(), by: None })
    }

    /// Words for the next agent. They are also `human.gate.text` in the context.
    #[must_use]
    pub fn text(self, text: impl Into<String>) -> Self {
        Self(GivenAnswer { text: text.into(), ..self.0 })
    }

    /// Who answered, in place of git's `user.name`.
    #[must_use]
    pub fn by(self, name: impl Into<String>) -> Self {
        Self(GivenAnswer { by: Some(name.into()), ..self.0 })
    }
}
