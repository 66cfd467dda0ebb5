//! One call's way to the provider and back.

mod reply;

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reply::{Reply, Tab};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::call::Route;
use super::ledger::{Bill, Ledger};
use super::meter::Meter;
use super::providers::{Endpoint, Upstreams};
use super::{Providers, failure};
use crate::agent::{Fault, FaultKind};

const LARGEST_BODY: usize = 64 << 20;
const TOKEN_HEADERS: [&str; 3] = ["authorization", "x-api-key", "x-goog-api-key"];
/// No header that names an account, a project or a host is among them.
const REQUEST_HEADERS: &[&str] = &[
    "accept",
    "user-agent",
    "anthropic-version",
    "anthropic-beta",
    "openai-beta",
    "session-id",
    "session_id",
    "x-goog-api-client",
];
const REPLY_HEADERS: &[&str] =
    &["content-type", "retry-after", "retry-after-ms", "request-id", "x-request-id"];

pub struct Relay {
    pub upstreams: Arc<Upstreams>,
    pub token: String,
    pub ledger: Ledger,
    pub closed: CancellationToken,
}

/// The proxy's own answer to a call that failed.
pub struct Failed(StatusCode, Fault);

pub async fn answer(State(relay): State<Arc<Relay>>, request: Request) -> Result<Response, Failed> {
    let (head, body) = request.into_parts();
    let unauthorized = |why| Failed::new(StatusCode::UNAUTHORIZED, FaultKind::Authentication, why);
    // These are no agent's calls to a model, so they leave no fault behind.
    if !relay.has_token(&head) {
        return Err(unauthorized("this is not the step's token"));
    }
    let route = Route::of(head.uri.path(), head.uri.query().unwrap_or_default());
    let Some(route) = route.filter(|_| head.method == Method::POST) else {
        return Err(Failed::new(
            StatusCode::NOT_FOUND,
            FaultKind::Other,
            "only calls to a model are forwarded",
        ));
    };
    let forward = async {
        let why = "the request is cut short or over 64 MiB";
        let too_large = |_| Failed::new(StatusCode::PAYLOAD_TOO_LARGE, FaultKind::Other, why);
        relay.forward(&route, &head.headers, &to_bytes(body, LARGEST_BODY).await.map_err(too_large)?).await
    };
    let answer = relay.closed.run_until_cancelled(forward).await;
    let answer = answer.ok_or_else(|| unauthorized("the step has ended"))?;
    answer.inspect_err(|Failed(_, fault)| relay.ledger.note(Some(fault.clone())))
}

impl Relay {
    fn has_token(&self, head: &Parts) -> bool {
        let in_headers = TOKEN_HEADERS
            .iter()
            .filter_map(|name| head.headers.get(*name)?.to_str().ok()?.rsplit(' ').next());
        let in_query =
            head.uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.strip_prefix("key="));
        in_headers
            .chain(in_query)
            .any(|given| verify_slices_are_equal(given.as_bytes(), self.token.as_bytes()).is_ok())
    }

    async fn forward(
        self: &Arc<Self>,
        route: &Route<'_>,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Response, Failed> {
        let provider = route.provider;
        let endpoint = self.upstreams.endpoint(provider).ok_or_else(|| {
            let message =
                format!("there is no key for {provider}; set {}", Providers::key_variable(provider));
            Failed::new(StatusCode::FORBIDDEN, FaultKind::SetUp, message)
        })?;
        let call =
            route.call(body).map_err(|why| Failed::new(StatusCode::BAD_REQUEST, FaultKind::Other, why))?;
        let mut tab = None;
        if let Some(dialect) = route.dialect {
            let meter = Meter::new(provider, dialect, &call, &self.upstreams.prices);
            let entry = self
                .ledger
                .admit(meter.bill())
                .await
                .map_err(|fault| Failed(StatusCode::PAYMENT_REQUIRED, fault))?;
            tab = Some(Tab { meter, entry, hides_usage: call.hides_usage });
        }
        // A call that never arrived, or that the provider turned down, costs nothing.
        let waive = || tab.iter().for_each(|tab| tab.entry.update(Bill::default()));

        let client =
            endpoint.client().map_err(|error| self.unreachable(endpoint, error)).inspect_err(|_| waive())?;
        let request = (client.post(endpoint.url(route.version, route.operation, route.flag)))
            .headers(only(REQUEST_HEADERS, headers))
            .headers(endpoint.credentials.clone())
            .header(CONTENT_TYPE, "application/json");
        let sent = timeout(self.upstreams.patience, request.body(call.body).send()).await;
        let upstream =
            sent.map_err(|_| Failed(StatusCode::GATEWAY_TIMEOUT, self.silence()))?.map_err(|error| {
                if error.is_connect() {
                    waive();
                }
                self.unreachable(endpoint, &error.without_url())
            })?;

        let (status, mut headers) = (upstream.status(), only(REPLY_HEADERS, upstream.headers()));
        for value in headers.values_mut() {
            let masked = self.upstreams.keys.remove_from(String::from_utf8_lossy(value.as_bytes()));
            *value = masked.try_into().unwrap_or(HeaderValue::from_static(""));
        }
        if status.is_success() {
            return Ok(
                (status, headers, Reply::new(Arc::clone(self), upstream, tab).into_body()).into_response()
            );
        }
        waive();
        let body = Reply::new(Arc::clone(self), upstream, None).into_body();
        let body = to_bytes(body, LARGEST_BODY).await.unwrap_or_default();
        let fault = self.fault_in(endpoint, status, &body);
        if fault.kind != FaultKind::Transient {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        if tab.is_some() {
            self.ledger.note(Some(fault));
        }
        Ok((if status.is_redirection() { StatusCode::NOT_FOUND } else { status }, headers, body)
            .into_response())
    }

    fn fault_in(&self, endpoint: &Endpoint, status: StatusCode, body: &[u8]) -> Fault {
        let body = self.upstreams.keys.remove_from_json(serde_json::from_slice(body).unwrap_or_default());
        let body: &Value = body.get(0).unwrap_or(&body);
        let mut fault =
            failure::fault(endpoint.provider, Some(status.as_u16()), body.get("error").unwrap_or(body));
        if fault.kind == FaultKind::Authentication {
            fault.message =
                format!("{}; check {}", fault.message.trim_end_matches('.'), endpoint.key_variable);
        }
        fault
    }

    fn unreachable(&self, endpoint: &Endpoint, error: &dyn std::error::Error) -> Failed {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        let message = format!("cannot reach {} at {}: {cause}", endpoint.provider, endpoint.host());
        Failed::new(StatusCode::BAD_GATEWAY, FaultKind::Transient, self.upstreams.keys.remove_from(message))
    }

    fn silence(&self) -> Fault {
        let seconds = self.upstreams.patience.as_secs_f64();
        Fault::new(
            FaultKind::Transient,
            format!("the model sent nothing for {seconds}s (ATTRACTOR_MODEL_TIMEOUT)"),
        )
    }
}

fn only(names: &[&str], headers: &HeaderMap) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| names.contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

impl Failed {
    fn new(status: StatusCode, kind: FaultKind, message: impl Into<String>) -> Self {
        Self(status, Fault::new(kind, message))
    }
}

impl IntoResponse for Failed {
    /// In a shape that the clients of all three providers can read.
    fn into_response(self) -> Response {
        let Self(status, Fault { kind, message }) = self;
        let body = json!({"type": "error", "error": {"type": "proxy_error", "message": message}});
        let retry = if kind == FaultKind::Transient { "true" } else { "false" };
        (status, [("content-type", "application/json"), ("x-should-retry", retry)], body.to_string())
            .into_response()
    }
}
