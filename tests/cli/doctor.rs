//! `attractor doctor`, on machines whose programs the test chooses.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::pretend_github::PretendGitHub;
use crate::project::Project;

#[path = "../forge/github/app_key.rs"]
#[expect(dead_code, reason = "only the key is needed here")]
mod app_key;

/// With nothing on PATH but these scripts.
fn machine(project: &Project, programs: &[(&str, &str)]) -> &'static str {
    project.sh("mkdir ~/bin; ln -s $(type -P attractor) ~/bin");
    for (name, script) in programs {
        project
            .write(&format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n"))
            .sh(&format!("chmod +x ~/bin/{name}"));
    }
    "PATH=~/bin ~/bin/attractor doctor"
}

const GIT: (&str, &str) = ("git", r#"case "$*" in *lfs*) exit 1 ;; *) echo git version 2.47.3 ;; esac"#);

#[test]
fn warnings_pass_unless_it_is_strict() {
    let project = Project::new();
    let doctor = machine(&project, &[GIT]);
    assert_snapshot!(project.see(doctor), @"
    [stdout]
    ok      git        git version 2.47.3
    warning sandbox    `serve` and `action` cannot run here: the sandbox needs bubblewrap, and `bwrap` is not on PATH
                       fix: install the package `bubblewrap`; or pass `--sandbox off`, if steps may do all that the bot can
    warning agents     there is no agent
                       fix: set ANTHROPIC_API_KEY or OPENAI_API_KEY or GEMINI_API_KEY, install and log in to claude or codex or gemini or opencode, or pass `--agent-command`
    ok      keys       none is set
    warning pipelines  there is none
                       fix: run `attractor init`
    ok      workflows  none, as a server or a terminal needs none
    [exit 0]
    ");
    project.see(&format!("{doctor} --strict")).exits(2);
}

#[test]
fn a_repository_that_init_set_up_is_well() {
    let project = Project::new();
    let doctor = machine(&project, &[GIT, ("claude", ""), ("bwrap", "")]);
    project.sh("attractor init --action acme/attractor@v1");
    let keys = "ANTHROPIC_API_KEY=dummy-key ATTRACTOR_STATE_KEY=$(cat ~/.config/attractor/*/state.key)";
    // What is said of a sandbox that works depends on the kernel.
    assert_snapshot!(project.sh(&format!("{keys} {doctor} | grep -v 'sandbox\\|Landlock'")), @"
    ok      git        git version 2.47.3
    ok      agents     claude, with the anthropic key
    ok      keys       a model key is set for anthropic
    ok      keys       the state key is usable
    ok      pipelines  1 pipeline with no errors
    ok      workflows  they match the pipelines
    ");
}

#[test]
fn a_workflow_that_is_not_yaml_is_named_once() {
    let project = Project::new();
    project.sh("attractor init; sed -i 's/^  /\t/' .github/workflows/*");
    assert_eq!(project.sh("attractor doctor | grep -c 'not valid YAML'"), "3");
}

#[test]
fn each_fault_comes_with_its_fix() {
    let project = Project::new();
    let doctor = machine(&project, &[("git", &GIT.1.replace("2.47.3", "2.9.5"))]);
    project.sh("attractor init; rm .github/workflows/*relay.yml; echo '*.bin filter=lfs' >.gitattributes");
    project.pipeline("schedule=\"0 3 * * *\"\n work [prompt=Work harness=codex] start -> work -> exit");
    project.write(".attractor/broken.dot", "digraph { start [shape=Mdiamond] }");
    let keys = "OPENAI_API_KEY=dummy-key OPENAI_BASE_URL=nowhere ATTRACTOR_STATE_KEY=short ATTRACTOR_SIGNING_KEY=absent";
    assert_snapshot!(project.see(&format!("{keys} {doctor}")), @"
    [stdout]
    error   git        `git version 2.9.5` is too old
                       fix: install git 2.32 or later
    error   git        the repository uses Git LFS, and git-lfs is not installed
                       fix: install git-lfs where the bot runs
    warning sandbox    `serve` and `action` cannot run here: the sandbox needs bubblewrap, and `bwrap` is not on PATH
                       fix: install the package `bubblewrap`; or pass `--sandbox off`, if steps may do all that the bot can
    ok      agents     api, with the openai key
    warning agents     .attractor/job.dot: there is no `codex` on PATH
                       fix: install it with `npm install --global @openai/codex`
    error   keys       OPENAI_BASE_URL is not an address that starts with https:// or http://
                       fix: correct the variable, or unset it
    error   keys       the state key has fewer than 16 characters
                       fix: make one with `openssl rand -hex 32`
    error   keys       cannot read the file that `--signing-key` names: No such file or directory (os error 2)
                       fix: give the key's path, or its whole text
    error   pipelines  .attractor/broken.dot:1: the pipeline has no exit node
                       fix: add `exit [shape=Msquare]`, with an edge from the last step
    warning workflows  there is no .github/workflows/attractor-relay.yml
                       fix: run `attractor init`
    warning workflows  .attractor/job.dot:3: no workflow wakes the worker for the schedule `0 3 * * * (UTC)`, so only the sweep starts this
                       fix: run `attractor init`, and commit what it changes
    warning workflows  .github/workflows/attractor-validate.yml uses a placeholder for the Action, which GitHub cannot find
                       fix: run `attractor init --action OWNER/NAME@REF`; or, with a server, delete the workflows
    warning workflows  .github/workflows/attractor.yml uses a placeholder for the Action, which GitHub cannot find
                       fix: run `attractor init --action OWNER/NAME@REF`; or, with a server, delete the workflows
    [exit 2]
    ");
}

fn access(overrides: Vec<(&'static str, u16, Value)>, credentials: &str) -> String {
    let usual = vec![
        ("GET /api/v3/app", 200, json!({ "id": 7, "slug": "demo" })),
        ("GET /api/v3/user", 200, json!({ "id": 1, "login": "bot" })),
        ("GET /api/v3/repos/a/b", 200, json!({ "id": 1, "private": true, "default_branch": "main" })),
        ("GET /api/v3/repos/a/b/pulls", 200, json!([])),
        ("GET /api/v3/repos/a/b/issues", 200, json!([])),
        ("GET /api/v3/repos/a/b/collaborators/bot/permission", 200, json!({ "permission": "write" })),
        ("GET /a/b.git/info/refs", 200, Value::Null),
    ];
    let (project, github) = (Project::new(), PretendGitHub::answering([overrides, usual].concat()));
    project.write("../app.pem", app_key::pem()).sh("attractor init");
    let seen = project.see(&format!(
        "set -o pipefail; attractor doctor --repo a/b --forge-url {} {credentials} | sed -n '/^.\\{{8\\}}access/,$p'",
        github.url
    ));
    assert!(github.requests().iter().all(|request| request.starts_with("GET ")));
    seen.to_string()
}

#[test]
fn a_token_is_tried_without_writing() {
    let token = "--token dummy-token";
    assert_snapshot!(access(Vec::new(), token), @"
    [stdout]
    ok      access     a/b: the token can push, and read issues and pull requests
    [exit 0]
    ");
    let refusals = vec![
        ("GET /a/b.git/info/refs", 403, Value::Null),
        ("GET /api/v3/repos/a/b/pulls", 403, json!({ "message": "Not for dummy-token" })),
        (
            "GET /api/v3/repos/a/b/actions/permissions/workflow",
            200,
            json!({ "can_approve_pull_request_reviews": false }),
        ),
    ];
    assert_snapshot!(access(refusals, token), @r#"
    [stdout]
    error   access     a/b: the token may not push (403 Forbidden)
                       fix: give its account write access, and let the token read and write contents
    error   access     a/b: the forge answered 403 Forbidden to GET /repos/a/b/pulls (Not for ***)
                       fix: let the token read and write pull requests
    warning access     a/b: a job's own token may not open pull requests
                       fix: turn on "Allow GitHub Actions to create and approve pull requests" under Settings, Actions, General
    [exit 2]
    "#);
    assert_snapshot!(access(vec![("GET /api/v3/user", 401, json!({ "message": "Bad credentials" }))], token), @"
    [stdout]
    error   access     a/b: the forge answered 401 Unauthorized to GET /user (Bad credentials)
                       fix: check the token and `--forge-url`
    [exit 2]
    ");
    assert_snapshot!(access(Vec::new(), ""), @"
    [stdout]
    warning access     a/b was not checked
                       fix: set ATTRACTOR_TOKEN, or ATTRACTOR_APP_ID and ATTRACTOR_APP_KEY
    [exit 0]
    ");
}

#[test]
fn a_token_that_is_told_only_of_its_own_access_is_a_fault() {
    let refusal =
        ("GET /api/v3/repos/a/b/collaborators/a/permission", 403, json!({ "message": "Only admins" }));
    assert_snapshot!(access(vec![refusal], "--token dummy-token"), @"
    [stdout]
    error   access     a/b: the forge answered 403 Forbidden to GET /repos/a/b/collaborators/a/permission (Only admins)
                       fix: check that the bot's token can read this repository's metadata
    [exit 2]
    ");
}

#[test]
fn an_apps_missing_permissions_are_named() {
    let app = "--app-id 7 --app-key ~/app.pem";
    let permissions = json!({
        "actions": "write", "checks": "read", "contents": "write", "issues": "write",
        "merge_queues": "write", "metadata": "read", "pull_requests": "write", "statuses": "read",
    });
    let installed =
        ("GET /api/v3/repos/a/b/installation", 200, json!({ "id": 1, "permissions": permissions }));
    assert_snapshot!(access(vec![installed], app), @"
    [stdout]
    error   access     a/b: the App lacks `checks: write`
                       fix: add that in the App's settings, and accept it in the installation's
    warning access     a/b: the App lacks `members: read`, so it cannot see the teams in `human.approvers`
                       fix: add that in the App's settings, and accept it in the installation's
    [exit 2]
    ");
    assert_snapshot!(access(Vec::new(), app), @"
    [stdout]
    error   access     a/b: the App is not installed on a/b
                       fix: install it there, from the App's page on GitHub
    [exit 2]
    ");
}
