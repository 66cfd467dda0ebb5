//! Holds both sides to GitHub's description: the requests that come in, and the double's replies.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Query, Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use serde_json::Value;

use super::API;
use super::description::{Description, Node};
use super::gateway::Marred;
use super::site::Site;

/// GitHub's guides give these for every route, and the description repeats them only on some.
const COMMON_REFUSALS: [u16; 5] = [401, 403, 404, 422, 429];

pub async fn check(
    State((site, description)): State<(Arc<Site>, &'static Description)>,
    request: Request,
    next: Next,
) -> Response {
    if !request.uri().path().starts_with(API) {
        return next.run(request).await;
    }
    let (head, body) = request.into_parts();
    let (method, uri) = (head.method.clone(), head.uri.clone());
    // A client that is killed in mid-request has made no mistake.
    let Ok(asked) = to_bytes(body, usize::MAX).await else { return Response::default() };
    let (head, body) = next.run(Request::from_parts(head, asked.clone().into())).await.into_parts();
    if head.extensions.get::<Marred>().is_some() {
        return Response::from_parts(head, body);
    }
    let answered = to_bytes(body, usize::MAX).await.unwrap();

    let faults = description.faults(&method, &uri, &asked, head.status, &answered);
    site.records().mismatches.extend(faults.iter().map(|fault| format!("{method} {uri}: {fault}")));
    Response::from_parts(head, Body::from(answered))
}

impl Description {
    /// How one exchange departs from the description.
    pub fn faults(
        &self,
        method: &Method,
        uri: &Uri,
        asked: &[u8],
        status: StatusCode,
        answered: &[u8],
    ) -> Vec<String> {
        let Some(operation) = self.operation(method, uri.path().trim_start_matches(API)) else {
            return vec!["GitHub has no such route".to_owned()];
        };
        let parts = [
            ("query", query_faults(&operation, uri)),
            ("request", request_faults(&operation, method, asked)),
            ("reply", self.reply_faults(&operation, method, status, answered)),
        ];
        let name = |(part, faults): (_, Vec<_>)| {
            faults.into_iter().map(move |fault| format!("in the {part}, {fault}"))
        };
        parts.into_iter().flat_map(name).collect()
    }

    fn reply_faults(
        &self,
        operation: &Node,
        method: &Method,
        status: StatusCode,
        body: &[u8],
    ) -> Vec<String> {
        let is_common = status.is_server_error() || COMMON_REFUSALS.contains(&status.as_u16());
        let schema = match operation.get("responses").and_then(|replies| replies.get(status.as_str())) {
            Some(reply) => reply.body(),
            None if is_common || (status == StatusCode::NOT_MODIFIED && method == Method::GET) => None,
            None => return vec![format!("the status {status} is not one that GitHub gives")],
        };
        match schema.or_else(|| is_common.then(|| self.at("/components/schemas/basic-error"))) {
            Some(schema) => body_faults(&schema, body, false),
            None if body.is_empty() => Vec::new(),
            None => vec![format!("a {status} has no body")],
        }
    }
}

fn query_faults(operation: &Node, uri: &Uri) -> Vec<String> {
    let Query(given) = Query::<Vec<(String, String)>>::try_from_uri(uri).unwrap();
    let parameters = operation.get("parameters");
    let known: Vec<_> =
        parameters.iter().flat_map(Node::items).filter(|it| it.value["in"] == "query").collect();
    let mut faults = Vec::new();
    for (name, text) in &given {
        let Some(schema) = known.iter().find(|it| it.value["name"] == *name).and_then(|it| it.get("schema"))
        else {
            faults.push(format!("`{name}` is not a parameter"));
            continue;
        };
        let typed = if schema.value["type"] == "string" { None } else { text.parse().ok() };
        let value = typed.unwrap_or_else(|| Value::from(text.as_str()));
        faults.extend(schema.faults(&value, true).iter().map(|fault| format!("`{name}` is wrong {fault}")));
    }
    let missing = known.iter().filter(|it| it.value["required"] == true).map(|it| &it.value["name"]);
    let missing = missing.filter(|wanted| !given.iter().any(|(name, _)| *wanted == name));
    faults.extend(missing.map(|name| format!("{name} is missing")));
    faults
}

/// GitHub ignores a field that it does not know, so a misspelt one is a fault that only this would catch.
fn request_faults(operation: &Node, method: &Method, body: &[u8]) -> Vec<String> {
    match operation.get("requestBody") {
        Some(wanted) if !body.is_empty() || wanted.value["required"] == true => {
            body_faults(&wanted.body().expect("the route takes JSON"), body, true)
        }
        None if !body.is_empty() => vec![format!("this {method} takes no body")],
        _ => Vec::new(),
    }
}

fn body_faults(schema: &Node, body: &[u8], closed: bool) -> Vec<String> {
    match serde_json::from_slice(body) {
        Ok(value) => schema.faults(&value, closed),
        Err(_) => vec![format!("the body is not JSON: {:?}", String::from_utf8_lossy(body))],
    }
}
