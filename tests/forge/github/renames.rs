//! `alice/demo` under a new name. Inside the double, and for the people of a story, it keeps its old one.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::gateway::authenticate;
use super::site::Site;
use super::world::DEMO;

/// Git is redirected too, as it is on Gitea. GitHub would go on serving it at the old address.
pub async fn follow(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    let Some(name) = site.records().new_name else { return next.run(request).await };
    let (uri, old, new) = (request.uri().to_string(), format!("/{DEMO}"), format!("/{}/{name}", DEMO.owner));
    let is_the_bot =
        authenticate(&site, request.headers(), uri.starts_with("/api/")).is_ok_and(|it| it.is_the_bot());
    if is_the_bot && uri.contains(&old) {
        let is_read = request.method() == Method::GET;
        let status = if is_read { StatusCode::MOVED_PERMANENTLY } else { StatusCode::TEMPORARY_REDIRECT };
        return (status, [(header::LOCATION, uri.replacen(&old, &new, 1))]).into_response();
    }
    *request.uri_mut() = uri.replacen(&new, &old, 1).parse().unwrap();
    next.run(request).await
}
