//! Git over HTTP: checks access, then hands the request to `git http-backend`.

use std::io::{Seek, Write};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};

use super::accounts::{self, Caller, Login};
use super::site::Site;
use super::world::{Access, DEMO, RepoName, World};

pub fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/{owner}/{folder}/info/refs", get(serve))
        .route("/{owner}/{folder}/git-upload-pack", post(serve))
        .route("/{owner}/{folder}/git-receive-pack", post(serve))
        // Git falls back on its old protocol when it is answered with a web page.
        .route("/{owner}/{folder}/HEAD", get(StatusCode::FORBIDDEN))
        .route("/{owner}/{folder}/", any(StatusCode::FORBIDDEN))
}

async fn serve(
    State(site): State<Arc<Site>>,
    Path((owner, folder)): Path<(String, String)>,
    request: Parts,
    body: Bytes,
) -> Response {
    // Any other name can only be that of a fork.
    let repo = RepoName::find(&owner, folder.trim_end_matches(".git")).unwrap_or(DEMO);
    // A blocking task runs to its end even if the client hangs up, so no push is half accounted for.
    let task = move || {
        let mut world = site.worlds[&repo].blocking_lock();
        match accounts::named(&owner).filter(|owner| world.storage.join(owner).join(&folder).exists()) {
            Some(owner) => answer(&mut world, owner, &request, &body),
            None => not_found(),
        }
    };
    tokio::task::spawn_blocking(task).await.unwrap()
}

fn answer(world: &mut World, owner: Login, request: &Parts, body: &[u8]) -> Response {
    let caller = request.extensions.get::<Caller>();
    // The service ends the query when refs are advertised, and the path afterwards.
    let pushing = request.uri.to_string().ends_with("git-receive-pack");
    let needed = if pushing { Access::Write } else { Access::Read };
    match (caller, world.access(owner, caller)) {
        // Bad credentials are refused even where none are needed.
        (None, access) if access < needed || request.headers.contains_key(header::AUTHORIZATION) => {
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, r#"Basic realm="GitHub""#)])
                .into_response()
        }
        (_, Access::None) => not_found(),
        (_, access) if access < needed => {
            (StatusCode::FORBIDDEN, "Write access to repository not granted.").into_response()
        }
        (Some(pusher), _) if pushing => {
            let mut backend = backend(world, owner, request);
            backend.env("REMOTE_USER", pusher.login()).envs(world.hook_settings(owner, pusher));
            let run = || reply(run_cgi(backend, body));
            if request.method == Method::GET { run() } else { world.push(owner, pusher.login(), run) }
        }
        // Version 2 of the protocol opens with a list of capabilities, which is always the same.
        _ if request.method == Method::GET
            && request.headers.get("git-protocol").is_some_and(|it| it == "version=2") =>
        {
            static CAPABILITIES: OnceLock<Vec<u8>> = OnceLock::new();
            reply(CAPABILITIES.get_or_init(|| run_cgi(backend(world, owner, request), body)).clone())
        }
        _ => reply(run_cgi(backend(world, owner, request), body)),
    }
}

fn not_found() -> Response {
    (StatusCode::NOT_FOUND, "Repository not found.").into_response()
}

fn backend(world: &World, owner: Login, request: &Parts) -> Command {
    let mut git = world.git_of(owner).command();
    git.arg("http-backend")
        .env("GIT_PROJECT_ROOT", &world.storage)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REQUEST_METHOD", request.method.as_str())
        .env("PATH_INFO", request.uri.path())
        .env("QUERY_STRING", request.uri.query().unwrap_or_default());
    for (header, variable) in [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "HTTP_GIT_PROTOCOL"),
    ] {
        if let Some(value) = request.headers.get(header) {
            git.env(variable, value.to_str().unwrap());
        }
    }
    git
}

fn run_cgi(mut program: Command, body: &[u8]) -> Vec<u8> {
    // From a file, since feeding one pipe while another fills up would deadlock.
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(body).unwrap();
    input.rewind().unwrap();
    program.stdin(input).output().unwrap().stdout
}

fn reply(mut output: Vec<u8>) -> Response {
    let blank_line = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").expect("CGI headers");
    let content = output.split_off(blank_line + 4);
    let mut response = Response::builder();
    for (name, value) in str::from_utf8(&output).unwrap().lines().filter_map(|line| line.split_once(": ")) {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    response.body(Body::from(content)).unwrap()
}
