//! The ways in which GitHub fails, and which of the bot's requests they befall.

use std::io;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use futures_util::stream;

use super::rest::Refusal;
use super::world::now;

/// Longer than the bot waits for any reply.
const SILENCE: Duration = Duration::from_mins(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Status(u16),
    /// 503, with a `retry-after` of a second.
    Maintenance,
    RateLimit {
        status: u16,
        retry_after: Option<u64>,
    },
    /// 403, with only the time at which the hour's allowance is reset, which is in a second or two.
    AllowanceSpent,
    /// The request is carried out, and answered 502.
    LostReply,
    /// The request is carried out, and the connection breaks halfway through the reply.
    HangUp,
    /// The request is carried out, and never answered.
    Silence,
    /// A proxy answers 200 with a page of its own.
    ProxyPage,
    /// Every installation token ends early.
    TokensExpire,
    /// For a push only. Git's report says that every ref was rejected.
    RejectedPush,
}

pub struct Fault {
    pub target: Target,
    pub effect: Effect,
    /// How many such requests are spared first.
    pub spares: usize,
    pub is_lasting: bool,
    /// For how long every later request is answered 500.
    pub outage: Duration,
}

pub enum Target {
    /// By method, and the end of the path.
    Ending(Method, String),
    /// As `route` names it.
    Route(String),
    /// All that concerns one repository, by its full name.
    Repository(String),
}

#[derive(Default)]
pub struct Faults {
    pub waiting: Vec<Fault>,
    /// How many requests have met one.
    pub met: usize,
    down_until: Option<Instant>,
}

impl Fault {
    pub fn once(target: Target, effect: Effect) -> Self {
        Self { target, effect, spares: 0, is_lasting: false, outage: Duration::ZERO }
    }

    pub fn lasting(target: Target, effect: Effect) -> Self {
        Self { is_lasting: true, ..Self::once(target, effect) }
    }
}

impl Target {
    fn covers(&self, request: &Request) -> bool {
        let path = request.uri().path();
        match self {
            Self::Ending(method, suffix) => method == request.method() && path.ends_with(suffix),
            Self::Route(name) => *name == route(request),
            Self::Repository(name) => {
                format!("{}/", path.replace(".git/", "/")).contains(&format!("/{name}/"))
            }
        }
    }
}

impl Faults {
    pub fn meet(&mut self, request: &Request) -> Option<Effect> {
        if self.down_until.is_some_and(|end| Instant::now() < end) {
            return Some(Effect::Status(500));
        }
        let mut due = None;
        for (at, fault) in self.waiting.iter_mut().enumerate().filter(|(_, it)| it.target.covers(request)) {
            match fault.spares {
                0 => due = due.or(Some(at)),
                _ => fault.spares -= 1,
            }
        }
        let Fault { effect, is_lasting, outage, .. } = self.waiting[due?];
        if !is_lasting {
            self.waiting.remove(due?);
        }
        (self.met, self.down_until) = (self.met + 1, Some(Instant::now() + outage));
        Some(effect)
    }
}

/// The method and the path, with `*` for each id or commit. Git's first request also names its service.
pub fn route(request: &Request) -> String {
    let (method, uri) = (request.method(), request.uri());
    let mask = |segment| if str::contains(segment, |c: char| c.is_ascii_digit()) { "*" } else { segment };
    let path: Vec<_> = uri.path().trim_start_matches(super::API).split('/').map(mask).collect();
    let service = uri.query().filter(|query| query.starts_with("service=")).map(|query| format!("?{query}"));
    format!("{method} {}{}", path.join("/"), service.unwrap_or_default())
}

pub async fn suffer(effect: Option<Effect>, request: Request, next: Next) -> Response {
    let code = |status| StatusCode::from_u16(status).unwrap();
    match effect {
        None | Some(Effect::TokensExpire) => next.run(request).await,
        Some(Effect::Status(status)) => Refusal::status(code(status)).into_response(),
        Some(Effect::Maintenance) => ([(header::RETRY_AFTER, 1)], Refusal::status(code(503))).into_response(),
        Some(Effect::RateLimit { status, retry_after }) => {
            let refusal = Refusal::new(code(status), "You have exceeded a secondary rate limit.");
            (retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]), refusal).into_response()
        }
        Some(Effect::AllowanceSpent) => {
            let limit = [("x-ratelimit-remaining", 0), ("x-ratelimit-reset", now().as_second() + 2)];
            (limit, Refusal::forbidden("API rate limit exceeded.")).into_response()
        }
        Some(Effect::LostReply) => {
            next.run(request).await;
            Refusal::status(code(502)).into_response()
        }
        Some(Effect::HangUp) => {
            let (head, body) = next.run(request).await.into_parts();
            let whole = to_bytes(body, usize::MAX).await.unwrap();
            let parts = [Ok(whole.slice(..whole.len() / 2)), Err(io::Error::other("hung up"))];
            // The pause lets the first half leave.
            let slowly = |part| async { (tokio::time::sleep(Duration::from_millis(20)).await, part).1 };
            Response::from_parts(
                head,
                Body::from_stream(stream::StreamExt::then(stream::iter(parts), slowly)),
            )
        }
        Some(Effect::Silence) => {
            next.run(request).await;
            tokio::time::sleep(SILENCE).await;
            Refusal::status(code(504)).into_response()
        }
        Some(Effect::ProxyPage) => Html("<h1>Please sign in</h1>").into_response(),
        Some(Effect::RejectedPush) => rejection(&to_bytes(request.into_body(), usize::MAX).await.unwrap()),
    }
}

/// A push begins with a line for each ref: its length in hex, the old and new commits, and the name.
fn rejection(push: &Bytes) -> Response {
    let line = |text: &str| format!("{:04x}{text}", text.len() + 4);
    let (mut report, mut rest) = (line("unpack ok\n"), &push[..]);
    while let length @ 4.. = usize::from_str_radix(str::from_utf8(&rest[..4]).unwrap(), 16).unwrap() {
        let name = str::from_utf8(&rest[4..length]).unwrap().split([' ', '\0', '\n']).nth(2).unwrap();
        report += &line(&format!("ng {name} Internal Server Error\n"));
        rest = &rest[length..];
    }
    let on_band_one = line(&format!("\x01{report}0000")) + "0000";
    ([(header::CONTENT_TYPE, "application/x-git-receive-pack-result")], on_band_one).into_response()
}
