//! A stateful double of GitHub: its REST API, git over HTTP, and signed webhooks.
//!
//! It follows GitHub's OpenAPI description and is laid out like an Enterprise Server, with the API under
//! `/api/v3`. Commits and branches are never modelled: they are read from a real bare repository.
//!
//! If `NODE_MODULES` names a folder that holds the description, as `@octokit/openapi`, then every request
//! to the API and every reply is checked against it, and a mismatch fails the test.

mod accounts;
mod actions;
mod activity;
mod app;
mod app_key;
mod checks;
mod comments;
mod commits;
mod conformance;
mod description;
mod faults;
mod gateway;
mod issues;
mod paging;
mod permissions;
mod pulls;
mod pushes;
mod renames;
mod repos;
mod rest;
mod review_threads;
mod reviews;
mod rules;
mod site;
mod smart_http;
mod statuses;
mod switches;
mod threads;
mod users;
mod webhooks;
mod wire;
mod workflows;
mod world;

use std::sync::Arc;
use std::thread;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, Uri};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::post;
use axum::{Extension, Router};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::sync::{Mutex, MutexGuard};

pub use self::accounts::{ACTIONS, APP, ROBOT};
pub use self::description::{Description, node_modules};
pub use self::faults::{Effect, Fault, Target};
use self::rest::Refusal;
#[allow(unused_imports, reason = "the benchmarks use it")]
pub use self::site::Logged;
use self::site::Site;
pub use self::webhooks::signature;
pub use self::workflows::job_token;
use self::world::{DEMO, RepoName, World};
use crate::client::Client;

const API: &str = "/api/v3";

type Shared = Arc<Mutex<World>>;

pub struct GitHub {
    // Dropped in this order, so that no request outlives the repositories.
    _runtime: Runtime,
    site: Arc<Site>,
    _storage: TempDir,
}

impl GitHub {
    /// Starts the double with the usual users and an empty, private `alice/demo`.
    pub fn start() -> Self {
        Self::with_more_repositories(0)
    }

    /// The organisation has up to a hundred more, which are made when the App is installed.
    pub fn with_more_repositories(more: usize) -> Self {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let storage = TempDir::new().unwrap();
        let site =
            Arc::new(Site::new(&format!("http://{}", listener.local_addr().unwrap()), storage.path(), more));
        site.worlds[&DEMO].blocking_lock().create_copy(DEMO.owner);
        let logs = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let log_host = Extension(actions::LogHost(format!("http://{}", logs.local_addr().unwrap())));
        runtime.spawn(axum::serve(logs, actions::log_host(Arc::clone(&site.worlds[&DEMO]))).into_future());
        runtime.spawn(axum::serve(listener, router(&site).layer(log_host)).into_future());
        Self { _runtime: runtime, site, _storage: storage }
    }

    pub fn url(&self) -> &str {
        &self.site.url
    }

    pub fn client(&self, login: &str) -> Client {
        self.client_with(&accounts::token_of(login))
    }

    pub fn client_with(&self, token: &str) -> Client {
        Client::new(self.url(), API, token)
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.site.worlds[&DEMO].blocking_lock()
    }
}

impl Drop for GitHub {
    /// A bot may take a refusal in its stride, and so pass a test with a request that makes no sense.
    fn drop(&mut self) {
        if !thread::panicking() {
            let mismatches = self.take_mismatches();
            assert!(mismatches.is_empty(), "the GitHub double objects:\n{}", mismatches.join("\n"));
        }
    }
}

fn router(site: &Arc<Site>) -> Router {
    let areas = [
        actions::routes(),
        activity::routes(),
        checks::routes(),
        comments::routes(),
        commits::routes(),
        issues::routes(),
        pulls::routes(),
        review_threads::routes(),
        reviews::routes(),
        rules::routes(),
        statuses::routes(),
        workflows::routes(),
    ];
    let repository = areas.into_iter().fold(repos::routes(), Router::merge);
    let api = site.worlds.iter().fold(users::routes().merge(app::routes()), |api, (repo, world)| {
        api.nest(&format!("/repos/{repo}"), repository.clone().with_state(Arc::clone(world)))
    });
    let mut router = Router::new()
        .nest(API, api.layer(from_fn(gateway::tag)))
        .route("/api/graphql", post(users::graphql))
        .merge(smart_http::routes())
        .fallback(unknown_route)
        .method_not_allowed_fallback(unknown_route)
        .layer(from_fn_with_state(Arc::clone(site), gateway::admit));
    if let Some(description) = Description::installed() {
        router = router.layer(from_fn_with_state((Arc::clone(site), description), conformance::check));
    }
    let router = router.layer(DefaultBodyLimit::disable()).with_state(Arc::clone(site));
    // Around the router, so that it comes before a route is chosen.
    Router::new().fallback_service(router).layer(from_fn_with_state(Arc::clone(site), renames::follow))
}

async fn unknown_route(State(site): State<Arc<Site>>, method: Method, uri: Uri) -> Refusal {
    let segments: Vec<_> = uri.path().trim_start_matches(API).split('/').collect();
    // To ask about a repository that does not exist is no mistake.
    if !matches!(segments[..], ["", "repos", owner, name, ..] if RepoName::find(owner, name).is_none()) {
        site.records().mismatches.push(format!("{method} {uri}: the double has no such route"));
    }
    Refusal::not_found()
}
