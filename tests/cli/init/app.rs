//! `attractor init --app`, with the test as the browser.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Stdio};

use insta::assert_snapshot;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::steady;
use crate::pretend_github::PretendGitHub;
use crate::project::{Project, Seen};

const CONVERSION: &str = "POST /api/v3/app-manifests/abc/conversions";

/// The command, once its page has been opened.
struct Waiting {
    process: Option<Child>,
    stderr: BufReader<ChildStderr>,
    form_url: String,
    manifest: Value,
}

impl Waiting {
    fn start(project: &Project, github: &PretendGitHub, flags: &str) -> Self {
        let mut command =
            project.command(&format!("exec attractor init --app --forge-url {} {flags}", github.url));
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(process.stderr.take().unwrap());
        let mut waiting =
            Self { process: Some(process), stderr, form_url: String::new(), manifest: Value::Null };
        let mut line = String::new();
        waiting.stderr.read_line(&mut line).unwrap();
        let page = browser()
            .get(&line.trim()[line.find("http://127.0.0.1:").expect(&line)..])
            .send()
            .unwrap()
            .text()
            .unwrap();
        let attribute = |name: &str| {
            let value = page.split_once(&format!("{name}=\"")).unwrap().1.split('"').next().unwrap();
            value.replace("&quot;", "\"").replace("&amp;", "&")
        };
        (waiting.form_url, waiting.manifest) = (attribute("action"), attribute("value").parse().unwrap());
        waiting
    }

    fn come_back(&self, code: &str, state: &str) -> u16 {
        let url = format!("{}?code={code}&state={state}", self.manifest["redirect_url"].as_str().unwrap());
        browser().get(url).send().unwrap().status().as_u16()
    }

    fn finish(mut self) -> Seen {
        assert_eq!(self.come_back("abc", self.form_url.split_once("?state=").unwrap().1), 200);
        let mut seen = Seen::from(self.process.take().unwrap().wait_with_output().unwrap());
        self.stderr.read_to_string(&mut seen.stderr).unwrap();
        seen
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

fn browser() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

fn github() -> PretendGitHub {
    let app = json!({ "id": 7, "html_url": "https://git.test/apps/demo", "pem": "the key", "webhook_secret": "the secret" });
    PretendGitHub::answering(vec![(CONVERSION, 201, app)])
}

#[test]
fn an_app_for_the_action_has_no_webhook() {
    let (project, github) = (Project::new(), github());
    let waiting = Waiting::start(&project, &github, "");
    assert!(waiting.form_url.starts_with(&format!("{}/settings/apps/new?state=", github.url)));
    assert_eq!(
        (&waiting.manifest["hook_attributes"]["active"], &waiting.manifest["public"]),
        (&json!(false), &json!(false))
    );
    assert_eq!(waiting.come_back("other", "stale"), 403);
    assert_snapshot!(steady(&waiting.finish()), @"
    [stdout]
    Wrote .attractor/implement.dot, with no test step, as no test command was found
    Wrote .attractor/config.yml
    Wrote .github/workflows/attractor-validate.yml
    Wrote .github/workflows/attractor-relay.yml
    Wrote .github/workflows/attractor.yml

    Next:
    1. The Action is not published, so name your own copy of it: `attractor init --action OWNER/NAME@REF`.
    2. Install the App on this repository: https://git.test/apps/demo/installations/new
    3. Set the secrets:
         gh secret set ATTRACTOR_STATE_KEY < '~/.config/attractor/repo-ID/state.key'
         gh secret set ANTHROPIC_API_KEY  # or OPENAI_API_KEY, or GEMINI_API_KEY
         gh secret set ATTRACTOR_APP_ID --body 7
         gh secret set ATTRACTOR_APP_KEY < '~/.config/attractor/repo-ID/app-7.pem'
    4. Commit these files, and get them onto the default branch.
    5. Comment `/attractor run` on a pull request.

    For more pipelines, see `--template` in `attractor init --help`.
    [exit 0]
    ");
    assert_eq!(github.requests(), [CONVERSION]);
    assert_eq!(
        project.sh("cd ~/.config/attractor/*; ls -l app* | cut -c 1-10; cat app*"),
        "-rw-------\nthe key"
    );
}

#[test]
fn an_app_for_a_server_has_the_events_and_needs_no_workflow() {
    let (project, github) = (Project::new(), github());
    let waiting =
        Waiting::start(&project, &github, "--org acme --webhook-url 'https://bot.test/webhook?a&b'");
    assert!(waiting.form_url.starts_with(&format!("{}/organizations/acme/settings/apps/new?", github.url)));
    let parts = ["hook_attributes", "default_permissions", "default_events"]
        .map(|key| waiting.manifest[key].to_string());
    assert_snapshot!(parts.join("\n"), @r#"
    {"url":"https://bot.test/webhook?a&b","active":true}
    {"actions":"write","checks":"write","contents":"write","issues":"write","members":"read","merge_queues":"read","metadata":"read","pull_requests":"write","statuses":"read"}
    ["check_run","issue_comment","issues","merge_group","pull_request","pull_request_review","push","status"]
    "#);
    assert_snapshot!(steady(&waiting.finish()), @r#"
    [stdout]
    Wrote .attractor/implement.dot, with no test step, as no test command was found
    Wrote .attractor/config.yml

    Next:
    1. Install the App on this repository: https://git.test/apps/demo/installations/new
    2. Start the server:
         export ATTRACTOR_APP_ID=7 ATTRACTOR_APP_KEY='~/.config/attractor/repo-ID/app-7.pem'
         export ATTRACTOR_WEBHOOK_SECRET="$(cat '~/.config/attractor/repo-ID/app-7.webhook-secret')"
         attractor serve
    3. Commit these files, and get them onto the default branch.
    4. Comment `/attractor run` on a pull request.

    For more pipelines, see `--template` in `attractor init --help`.
    [exit 0]
    "#);
    assert_eq!(project.sh("cat ~/.config/attractor/*/*secret"), "the secret");
}

#[test]
fn a_code_that_github_refuses_leaves_the_repository_as_it_was() {
    let (project, github) = (Project::new(), PretendGitHub::answering(Vec::new()));
    assert_snapshot!(Waiting::start(&project, &github, "").finish(), @"
    [stderr]
    error: cannot get the App's keys: HTTP status client error (404 Not Found)
    help: if the App is in your Developer settings, make a private key there; if not, try again
    [exit 2]
    ");
    assert_eq!(project.sh("git status --short"), "");
}
