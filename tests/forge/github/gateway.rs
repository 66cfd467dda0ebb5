//! What every request passes through: credentials, faults, the log, and conditional replies.

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::accounts::{self, APP, Caller};
use super::app_key;
use super::faults::{Effect, route, suffer};
use super::rest::{FullUri, Refusal};
use super::site::{Logged, Site};

/// Marks a reply that a fault has befallen, which need not fit the description.
#[derive(Clone)]
pub struct Marred;

/// Leaves the [`Caller`] in the request. Only git may go on without one.
pub async fn admit(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let is_rest = uri.path().starts_with("/api/");
    let (began, route) = (Instant::now(), route(&request));
    let mut caller = authenticate(&site, request.headers(), is_rest);
    let login = caller.as_ref().map_or("", Caller::login).to_owned();
    let is_the_bot = caller.as_ref().is_ok_and(Caller::is_the_bot);
    let (fault, latency) = if is_the_bot { site.befall(&request) } else { Default::default() };
    if fault == Some(Effect::TokensExpire) {
        site.records().expire_tokens();
        caller = authenticate(&site, request.headers(), is_rest);
    }
    if !latency.is_zero() {
        tokio::time::sleep(latency).await;
    }

    request.extensions_mut().insert(FullUri(uri.clone()));
    if let Ok(caller) = &caller {
        request.extensions_mut().insert(caller.clone());
    }
    let mut response = match caller {
        _ if !request.headers().contains_key(header::USER_AGENT) => {
            Refusal::forbidden("Please make sure your request has a User-Agent header").into_response()
        }
        Err(reason) if is_rest => Refusal::new(StatusCode::UNAUTHORIZED, reason).into_response(),
        _ => suffer(fault, request, next).await,
    };
    let (method, path, status) = (method.to_string(), uri.path().to_owned(), response.status().as_u16());
    if fault.is_some() {
        response.extensions_mut().insert(Marred);
    }
    site.records().requests.push(Logged {
        method,
        path,
        route,
        status,
        during: began..Instant::now(),
        login,
    });
    response
}

pub fn authenticate(site: &Site, headers: &HeaderMap, is_rest: bool) -> Result<Caller, &'static str> {
    let credentials =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (scheme, secret) = credentials.ok_or("Requires authentication")?;
    let caller = match (scheme.to_lowercase().as_str(), is_rest) {
        ("bearer", true) if secret.starts_with("eyJ") => {
            return app_key::verify(secret).map(|()| Caller::App);
        }
        ("bearer" | "token", true) => holder(site, secret),
        ("basic", false) => git_password(secret).and_then(|token| holder(site, &token)),
        _ => None,
    };
    caller.ok_or("Bad credentials")
}

fn git_password(encoded: &str) -> Option<String> {
    let credentials = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    credentials.strip_prefix("x-access-token:").map(str::to_owned)
}

fn holder(site: &Site, secret: &str) -> Option<Caller> {
    match site.records().tokens.iter().find(|token| token.secret == secret) {
        Some(token) => {
            (Timestamp::now() < token.expires_at).then(|| Caller::Installation(APP, token.grant.clone()))
        }
        None => accounts::with_token(secret),
    }
}

/// A tag holds for one token, and covers only the body: an unchanged page may have gained a next one.
pub async fn tag(request: Request, next: Next) -> Response {
    let (is_read, asked) = (request.method() == Method::GET, request.headers().clone());
    let response = next.run(request).await;
    if !is_read || response.status() != StatusCode::OK {
        return response;
    }
    let (head, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let digest = Sha256::new().chain_update(&asked[header::AUTHORIZATION]).chain_update(&body).finalize();
    let opaque = format!("\"{}\"", hex::encode(digest));
    let etag = [(header::ETAG, format!("W/{opaque}"))];
    if asked.get(header::IF_NONE_MATCH).is_some_and(|tags| tags.to_str().unwrap().contains(&opaque)) {
        return (StatusCode::NOT_MODIFIED, etag).into_response();
    }
    (etag, Response::from_parts(head, Body::from(body))).into_response()
}
