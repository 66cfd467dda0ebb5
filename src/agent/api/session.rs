//! The loop: ask the model, run the tools that it calls, and go on until it only speaks.

use futures_util::future::join_all;
use genai::chat::{ChatMessage, ChatRole, ToolCall, ToolResponse};
use tokio::time::Instant;

use super::environment::Environment;
use super::model::Model;
use super::repeats::Repeats;
use super::subagents::{Order, Subagents};
use super::tools::Toolbox;
use super::{Setting, Steering, instructions};
use crate::agent::harness::Activity;
use crate::agent::{Fault, FaultKind};
use crate::text::{counted, one_line};

/// The spending cap usually comes first, but a model may be cheap.
const MOST_TURNS: usize = 500;
/// Sub-agents have none of their own.
const DEEPEST_SUBAGENT: usize = 1;
const READS_AT_ONCE: usize = 8;
const CROWDED_PERCENT: usize = 80;

/// One agent's conversation.
pub struct Session<'a> {
    setting: &'a Setting<'a>,
    pub model: Model,
    pub history: Vec<ChatMessage>,
    pub steering: Steering,
    /// The model's replies so far, in this step.
    pub turns: usize,
    most_turns: usize,
    depth: usize,
    instructions: String,
    toolbox: Toolbox<'a>,
    subagents: Subagents<'a>,
    repeats: Repeats,
    is_crowded: bool,
}

impl<'a> Session<'a> {
    pub async fn new(
        setting: &'a Setting<'a>,
        environment: Environment<'a>,
        model: Model,
        depth: usize,
    ) -> Self {
        let toolbox = Toolbox::new(setting, environment, depth < DEEPEST_SUBAGENT);
        Self {
            instructions: instructions::compose(setting, &toolbox, model.name()).await,
            setting,
            model,
            history: Vec::new(),
            steering: Steering::default(),
            turns: 0,
            most_turns: MOST_TURNS,
            depth,
            toolbox,
            subagents: Subagents::default(),
            repeats: Repeats::default(),
            is_crowded: false,
        }
    }

    /// Works until the model has a last word, and returns that.
    pub async fn work(&mut self) -> Result<String, Fault> {
        while self.turns < self.most_turns {
            if Instant::now() >= self.toolbox.environment.shell.deadline {
                return Err(Fault::timed_out("the agent"));
            }
            for message in self.steering.take() {
                self.setting.notice(format!("steered: {}", one_line(&message, 300)));
                self.history.push(ChatMessage::user(message));
            }
            let asking =
                self.model.ask(self.setting, &self.instructions, &self.history, self.toolbox.definitions());
            let reply = self.subagents.alongside(asking).await?;
            self.turns += 1;
            self.watch_context(reply.context_tokens);
            let has_text = !reply.text.trim().is_empty();
            if !has_text && reply.calls.is_empty() {
                // A model may take its last tool's result for the end of the matter.
                if self.history.last().is_none_or(|last| last.role != ChatRole::Tool) {
                    return Ok(String::new());
                }
                self.history.push(ChatMessage::user("Your reply was empty. Go on, or say what you did."));
                continue;
            }
            if has_text {
                (self.setting.observe)(Activity::Said(reply.text.clone()));
            }
            self.history.push(reply.message);
            if !reply.calls.is_empty() {
                self.use_tools(&reply.calls).await;
            } else if !self.steering.is_waiting() {
                return Ok(reply.text);
            }
        }
        let turns = counted(self.most_turns, "turn");
        Err(Fault::new(
            FaultKind::Other,
            format!("it had not finished after {turns}; give it a smaller task"),
        ))
    }

    /// Neighbours that only read run together. All else runs in order, as one call may rely on the last.
    async fn use_tools(&mut self, calls: &[ToolCall]) {
        let go_together = |one: &_, next: &_| self.toolbox.only_reads(one) && self.toolbox.only_reads(next);
        let batches: Vec<_> = calls.chunk_by(go_together).flat_map(|run| run.chunks(READS_AT_ONCE)).collect();
        let mut responses = Vec::new();
        for batch in batches {
            match batch {
                [call] if self.toolbox.concerns_subagents(call) => responses.push(self.delegate(call).await),
                _ => {
                    let running = join_all(batch.iter().map(|call| self.toolbox.run(call)));
                    responses.extend(self.subagents.alongside(running).await);
                }
            }
        }
        self.history.push(responses.into());
        calls.iter().for_each(|call| self.repeats.note(&call.fn_name, &call.fn_arguments));
        if let Some(warning) = self.repeats.take_warning() {
            self.steering.steer(warning);
        }
    }

    async fn delegate(&mut self, call: &ToolCall) -> ToolResponse {
        let (order, mut out) = match self.subagents.alongside(self.toolbox.admit(call)).await {
            Ok(admitted) => admitted,
            Err(refusal) => return refusal,
        };
        let outcome = match order {
            Order::SpawnAgent { task, working_dir, model, max_turns } => {
                let child = self.child(working_dir.as_deref(), model.as_deref(), max_turns).await;
                child.and_then(|child| self.subagents.spawn(child, task))
            }
            Order::SendInput { agent_id, message } => self.subagents.send(&agent_id, message),
            Order::Wait { agent_id } => self.subagents.wait(&agent_id).await,
            Order::CloseAgent { agent_id } => self.subagents.close(&agent_id),
        };
        let outcome = outcome.map(|answer| out.line(&answer));
        self.subagents.alongside(self.toolbox.conclude(call, out, outcome)).await
    }

    async fn child(
        &mut self,
        folder: Option<&str>,
        model: Option<&str>,
        most_turns: Option<usize>,
    ) -> Result<Self, String> {
        let environment = self.toolbox.environment.within(folder.unwrap_or(".")).await?;
        let model = match model.filter(|name| !name.is_empty()) {
            Some(name) => Model::new(self.setting, Some(name)).map_err(|error| error.to_string())?,
            None => self.model.clone(),
        };
        let most_turns = most_turns.filter(|most| (1..MOST_TURNS).contains(most)).unwrap_or(MOST_TURNS);
        Ok(Self { most_turns, ..Self::new(self.setting, environment, model, self.depth + 1).await })
    }

    fn watch_context(&mut self, counted_tokens: Option<usize>) {
        let estimate =
            || (self.instructions.len() + self.history.iter().map(ChatMessage::size).sum::<usize>()) / 4;
        let percent = counted_tokens.unwrap_or_else(estimate) * 100 / self.setting.profile.context_window;
        if percent > CROWDED_PERCENT && !std::mem::replace(&mut self.is_crowded, true) {
            self.setting.notice(format!("the conversation fills about {percent}% of the context window"));
        }
    }
}
