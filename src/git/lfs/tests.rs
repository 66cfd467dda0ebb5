use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::git::testing::{Checkout, bash};
use crate::git::{Authorship, Identity, Remote, Repo, Thoroughness, Update, Worktree};

/// The LFS half of a forge: the batch API, and a store that must never see the token.
#[derive(Clone)]
struct Server {
    address: String,
    remote: Remote,
    objects: Arc<Mutex<BTreeMap<String, Bytes>>>,
}

impl Server {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let remote = Remote { url: format!("{address}/demo.git"), token: "made-up-token".into() };
        let server = Self { address, remote, objects: Arc::default() };
        let routes = Router::new()
            .route("/demo.git/info/lfs/objects/batch", post(batch))
            .route("/store/{oid}", get(download).put(upload))
            .with_state(server.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        server
    }
}

async fn batch(
    State(server): State<Server>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, StatusCode> {
    if !headers
        .get("authorization")
        .is_some_and(|given| server.remote.authorization().ends_with(given.to_str().unwrap()))
    {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let mut batch: Value = serde_json::from_slice(&body).unwrap();
    let operation = batch["operation"].as_str().unwrap().to_owned();
    for object in batch["objects"].as_array_mut().unwrap() {
        let href = format!("{}/store/{}", server.address, object["oid"].as_str().unwrap());
        object["actions"] = json!({ &operation: { "href": href } });
    }
    Ok(Json(json!({ "objects": batch["objects"] })))
}

async fn download(State(server): State<Server>, Path(oid): Path<String>, headers: HeaderMap) -> Bytes {
    assert!(!headers.contains_key("authorization"));
    server.objects.lock().unwrap()[&oid].clone()
}

async fn upload(State(server): State<Server>, Path(oid): Path<String>, headers: HeaderMap, body: Bytes) {
    assert!(!headers.contains_key("authorization"));
    server.objects.lock().unwrap().insert(oid, body);
}

#[tokio::test]
#[ignore = "needs git-lfs"]
async fn a_mirror_shows_contents_stores_pointers_and_uploads_before_it_pushes() {
    let (server, origin, folder) = (Server::start().await, Checkout::new(""), tempfile::tempdir().unwrap());
    let oid = origin.sh(&format!(
        "git lfs install --local --skip-repo >/dev/null; git lfs track '*.bin' >/dev/null; echo old >a.bin
         git config -f .lfsconfig lfs.url {}/elsewhere; git config -f .lfsconfig lfs.fetchexclude '*'
         save first; git show HEAD:a.bin | sed -n 's/oid sha256://p'",
        server.address
    ));
    server.objects.lock().unwrap().insert(oid, "old\n".into());
    let mirror = Repo::mirror(&folder.path().join("mirror"), false).unwrap();
    let git_half = Remote { url: format!("file://{}", origin.folder.path().display()), token: String::new() };
    mirror.fetch(&git_half, &["refs/heads/main".into()]).unwrap();
    let base = mirror.work_at(origin.id("main")).unwrap();

    let stranger = Remote { token: "wrong".into(), ..server.remote.clone() };
    let refusal = mirror.fetch_lfs(&stranger, base.files).await.unwrap_err().to_string();
    assert!(refusal.starts_with("cannot fetch LFS objects"), "{refusal}");
    mirror.fetch_lfs(&server.remote, base.files).await.unwrap();
    bash(folder.path(), "mkdir run");
    let mut worktree = Worktree::create(&mirror, &folder.path().join("run"), base, &Identity::bot()).unwrap();
    let seen = bash(
        worktree.root(),
        "set -e; cat a.bin; rm a.bin; git checkout -q a.bin; cat a.bin
         echo committed >a.bin; git commit -qam Own; echo loose >a.bin",
    );
    assert_eq!(seen, "old\nold");
    let work = worktree.capture(Thoroughness::Changes).unwrap();
    let tip = mirror
        .write_commit(work.files, &[work.head], "checkpoint", &Authorship::of(Identity::bot()))
        .unwrap();
    assert!(bash(folder.path(), &format!("git -C mirror show {tip}:a.bin")).starts_with("version "));

    server.objects.lock().unwrap().clear();
    let update = Update { name: "refs/heads/new".into(), from: None, to: Some(tip) };
    let error = mirror.push(&server.remote, &[update]).await.unwrap_err().to_string();
    assert!(error.starts_with("cannot push"), "the server has no git half: {error}");
    let mut uploaded = Vec::from_iter(server.objects.lock().unwrap().values().cloned());
    uploaded.sort();
    assert_eq!(uploaded, ["committed\n", "loose\n"]);
    let on_disk = format!("grep -rlF -e made-up-token -e '{}' . || true", server.remote.authorization());
    assert_eq!(bash(folder.path(), &on_disk), "");
}

#[test]
fn only_a_live_attribute_at_any_depth_counts_as_using_lfs() {
    let checkout = Checkout::new("");
    for (rules, is_used) in [("# *.bin filter=lfs", false), ("*.bin filter=lfs -text", true)] {
        checkout.sh(&format!("mkdir -p a/b; echo '{rules}' >a/b/.gitattributes; save rules"));
        assert_eq!(checkout.repo.uses_lfs(checkout.id("HEAD^{tree}")).unwrap(), is_used);
    }
}
