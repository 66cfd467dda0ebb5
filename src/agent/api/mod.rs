//! The built-in agent, which needs only a key: the loop of `coding-agent-loop-spec.md`.

mod environment;
mod instructions;
mod model;
mod patch;
mod profile;
mod repeats;
mod session;
mod steering;
mod subagents;
mod thread;
mod tools;
mod truncate;

use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use genai::chat::{ChatMessage, ReasoningEffort};

use self::environment::Environment;
use self::model::Model;
use self::profile::Profile;
use self::session::Session;
use self::steering::Steering;
use self::thread::Thread;
use super::{Access, Activity, Fault, FaultKind, Harness, Observer, Request, Said};
use crate::error::{Error, Result};
use crate::exec::Shell;
use crate::pipeline::Tool;
use crate::text::quoted;

pub struct Api;

/// What an agent shares with its sub-agents.
struct Setting<'a> {
    access: &'a Access,
    request: &'a Request,
    profile: Profile,
    observe: &'a (dyn Fn(Activity) + Sync),
}

impl Setting<'_> {
    fn notice(&self, text: String) {
        (self.observe)(Activity::Notice(text));
    }
}

#[async_trait]
impl Harness for Api {
    fn check(&self, request: &Request) -> Result<()> {
        if let Some(provider) = request.provider {
            profile::model_name(provider, request.model.as_deref())?;
        }
        if let Some(effort) = &request.effort
            && ReasoningEffort::from_keyword(effort).is_none()
        {
            return Err(Error::new(format!("there is no effort {}", quoted(effort)))
                .hint("use `none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`"));
        }
        let mut named = request.allowed_tools.iter().flat_map(|tools| tools.iter());
        match named.find(|tool| matches!(tool, Tool::WebFetch | Tool::WebSearch)) {
            Some(tool) => Err(Error::new(format!("it has no tool `{}`", tool.name()))
                .hint("take that out of `allowed_tools`, or choose another `harness`")),
            None => Ok(()),
        }
    }

    async fn converse(
        &self,
        shell: &Shell,
        access: Option<&Access>,
        request: &Request,
        observe: &mut Observer<'_>,
    ) -> Result<Said, Fault> {
        let access = access.ok_or_else(|| Fault::new(FaultKind::SetUp, "the built-in agent has no key"))?;
        let observer = Mutex::new(observe);
        let observe = |activity| observer.lock().unwrap_or_else(PoisonError::into_inner)(activity);
        let setting = Setting { access, request, profile: Profile::of(access.provider), observe: &observe };
        let environment = Environment::new(shell, request);
        let model = Model::new(&setting, request.model.as_deref())
            .map_err(|error| Fault::new(FaultKind::SetUp, error.in_full()))?;

        let mut session = Session::new(&setting, environment.clone(), model, 0).await;
        if let Some(id) = &request.thread {
            // Another attempt can do without it: that one is given a summary.
            let lost = |why| Fault::new(FaultKind::Transient, format!("cannot carry on the thread: {why}"));
            session.history =
                Thread::load(&environment, id).await.map_err(lost)?.into_history_for(session.model.name());
        }
        session.history.push(ChatMessage::user(request.prompt.as_str()));
        let reply = session.work().await?;

        let thread =
            Thread { model: session.model.name().into(), messages: std::mem::take(&mut session.history) };
        drop(session);
        let saved = thread.save(&environment).await;
        let thread = saved.inspect_err(|why| setting.notice(format!("cannot keep the thread: {why}"))).ok();
        Ok(Said { reply, thread })
    }
}

#[cfg(test)]
mod tests;
