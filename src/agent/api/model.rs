//! Asking a model, through `genai` and the proxy.

use std::time::Duration;

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, ReasoningEffort,
    StopReason, StreamEnd, Tool, ToolCall,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use serde_json::{Value, json};

use super::{Setting, profile};
use crate::agent::proxy::provider_fault;
use crate::agent::{Fault, FaultKind, Provider, Request};
use crate::error::{Attempt, Result};

const RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// A model may think for minutes before it sends anything.
const LONGEST_SILENCE: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub struct Model {
    client: Client,
    /// Given whole, so that `genai` looks for no key or endpoint of its own.
    target: ServiceTarget,
    options: ChatOptions,
}

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// All of it, with its signed reasoning, as it must be sent back.
    pub message: ChatMessage,
    /// The size of the conversation, if the provider said.
    pub context_tokens: Option<usize>,
}

impl Model {
    pub fn new(setting: &Setting<'_>, asked: Option<&str>) -> Result<Self> {
        let Setting { access, request, .. } = setting;
        let name = profile::model_name(access.provider, asked)?;
        let dialect = match (access.provider, AdapterKind::from_model(name)) {
            (Provider::Anthropic, _) => AdapterKind::Anthropic,
            (Provider::Gemini, _) => AdapterKind::Gemini,
            (Provider::OpenAi, Ok(AdapterKind::OpenAIResp)) => AdapterKind::OpenAIResp,
            // Chat completions are what compatible endpoints have in common.
            (Provider::OpenAi, _) => AdapterKind::OpenAI,
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(access.versioned_url() + "/"),
            auth: AuthData::from_single(&access.token),
            model: ModelIden::new(dialect, name),
        };
        // The proxy is on loopback: it needs no certificates, and `HTTP_PROXY` must not come between.
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).read_timeout(LONGEST_SILENCE);
        let http = http.build().trying_to("make an HTTP client")?;
        let client = Client::builder().with_reqwest(http).build().trying_to("make a model client")?;
        Ok(Self { client, target, options: options(request, dialect, name) })
    }

    pub fn name(&self) -> &str {
        &self.target.model.model_name
    }

    /// A passing fault is tried again here, where the work so far is not lost.
    pub async fn ask(
        &self,
        setting: &Setting<'_>,
        instructions: &str,
        history: &[ChatMessage],
        tools: Vec<Tool>,
    ) -> Result<Reply, Fault> {
        let mut request = ChatRequest::new([&[ChatMessage::system(instructions)], history].concat());
        request.tools = (!tools.is_empty()).then_some(tools);
        if setting.access.provider == Provider::Anthropic {
            // The others cache unasked. The third mark is where the last request ended.
            let last = request.messages.len() - 1;
            for at in [0, last, last.saturating_sub(2)] {
                request.messages[at].options = Some(CacheControl::Ephemeral.into());
            }
        }
        let mut retries = 0;
        loop {
            let (fault, asked_pause) = match self.stream(request.clone()).await {
                Ok(Some(end)) => return self.reply(end),
                Ok(None) => (Fault::broken_reply(), None),
                Err(error) => diagnose(setting.access.provider, &error),
            };
            let pause = asked_pause
                .unwrap_or_else(|| (FIRST_PAUSE * 2_u32.pow(retries)).mul_f64(1.0 + fastrand::f64()));
            if fault.kind != FaultKind::Transient || retries == RETRIES || pause > LONGEST_PAUSE {
                return Err(fault);
            }
            setting.notice(format!("trying again: {fault}"));
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    /// `None` if the stream stopped before the reply did.
    async fn stream(&self, request: ChatRequest) -> genai::Result<Option<StreamEnd>> {
        let mut events =
            self.client.exec_chat_stream(self.target.clone(), request, Some(&self.options)).await?.stream;
        while let Some(event) = events.next().await {
            if let ChatStreamEvent::End(end) = event? {
                // For the other dialects `genai` makes up an end when the connection closes.
                let saw_end = self.target.model.adapter_kind == AdapterKind::OpenAI;
                return Ok((saw_end || end.captured_stop_reason.is_some()).then_some(end));
            }
        }
        Ok(None)
    }

    fn reply(&self, end: StreamEnd) -> Result<Reply, Fault> {
        let mut content = end.captured_content.unwrap_or_default();
        let text = content.joined_texts().unwrap_or_default();
        let calls: Vec<_> = content.tool_calls().into_iter().cloned().collect();
        let fault = |kind, what: &str| Err(Fault::new(kind, format!("{} {what}", self.name())));
        match end.captured_stop_reason {
            Some(StopReason::ContentFilter(why)) => {
                return fault(FaultKind::Refusal, &format!("declined to answer ({why})"));
            }
            // OpenAI's responses give the reason in a field that `genai` drops.
            Some(StopReason::MaxTokens(why)) if calls.is_empty() && why == "incomplete" => {
                return fault(
                    FaultKind::Other,
                    "was cut off in mid-reply, by `max_tokens` or a content filter",
                );
            }
            // A call that was cut off has invalid arguments, and the model will be told so.
            Some(StopReason::MaxTokens(_)) if calls.is_empty() => {
                return fault(
                    FaultKind::Other,
                    "was cut off in mid-reply; raise `max_tokens`, or ask for less",
                );
            }
            _ => {}
        }
        for part in content.iter_mut() {
            // Providers refuse to be sent back arguments that are not an object.
            if let ContentPart::ToolCall(call) = part
                && !call.fn_arguments.is_object()
            {
                call.fn_arguments = json!({});
            }
        }
        // Some compatible endpoints want the reasoning behind a call sent back as well.
        let is_chat = self.target.model.adapter_kind == AdapterKind::OpenAI;
        let reasoning = end.captured_reasoning_content.filter(|_| is_chat && !calls.is_empty());
        let message = ChatMessage::assistant(content).with_reasoning_content(reasoning);
        let tokens = end.captured_usage.and_then(|usage| usage.prompt_tokens);
        Ok(Reply { text, calls, message, context_tokens: tokens.and_then(|tokens| tokens.try_into().ok()) })
    }
}

fn options(request: &Request, dialect: AdapterKind, model: &str) -> ChatOptions {
    let reasoning_effort = request.effort.as_deref().and_then(ReasoningEffort::from_keyword);
    // With no effort given, `genai` would take the end of a name like `qwen-max` for one.
    let is_misread = reasoning_effort.is_none() && ReasoningEffort::from_model_name(model).0.is_some();
    let extra_body = match dialect {
        AdapterKind::OpenAI if is_misread => Some(json!({ "model": model, "reasoning_effort": null })),
        AdapterKind::OpenAIResp if is_misread => Some(json!({ "model": model, "reasoning": null })),
        _ => None,
    };
    ChatOptions {
        temperature: request.temperature,
        max_tokens: request.max_tokens,
        reasoning_effort,
        extra_body,
        // With no key, `genai` turns off the caching that OpenAI's later models do by themselves.
        prompt_cache_key: (dialect == AdapterKind::OpenAIResp).then(|| "attractor".into()),
        capture_content: Some(true),
        capture_reasoning_content: Some(true),
        capture_tool_calls: Some(true),
        capture_usage: Some(true),
        ..ChatOptions::default()
    }
}

/// The fault, and how long the provider asked us to wait.
fn diagnose(provider: Provider, error: &genai::Error) -> (Fault, Option<Duration>) {
    let described =
        |body: &Value, status| provider_fault(provider, status, body.get("error").unwrap_or(body));
    match error {
        genai::Error::WebStream { error, .. } => match error.downcast_ref() {
            Some(cause) => diagnose(provider, cause),
            None => (Fault::broken_reply(), None),
        },
        genai::Error::HttpError { status, body, headers, .. } => {
            let body = serde_json::from_str(body).unwrap_or_else(|_| json!(body));
            let seconds = headers.get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            (described(&body, Some(status.as_u16())), seconds.map(Duration::from_secs))
        }
        genai::Error::ChatResponse { body, .. } => (described(body, None), None),
        genai::Error::StreamParse { serde_error, .. } => {
            (described(&json!(serde_error.to_string()), None), None)
        }
        other => (Fault::new(FaultKind::Other, format!("cannot talk to the model: {other}")), None),
    }
}
