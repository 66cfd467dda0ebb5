//! Checks as GitHub's check runs, which only an App can make.

use std::collections::BTreeMap;

use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failure::{Answer, Expected};
use super::http::segment;
use super::rest::Rest;
use super::{Annotation, Check, CheckState, FailedCheck, Level, size};
use crate::error::Result;
use crate::git::Sha;

const ANNOTATIONS_A_REQUEST: usize = 50;

#[derive(Deserialize, Serialize)]
struct Page {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize, Serialize)]
struct CheckRun {
    id: u64,
    name: String,
    external_id: Option<String>,
    conclusion: Option<String>,
    completed_at: Option<Timestamp>,
    details_url: Option<String>,
    app: Option<Maker>,
    output: Output,
}

#[derive(Deserialize, Serialize)]
struct Maker {
    id: u64,
    slug: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Remark {
    path: String,
    start_line: usize,
    annotation_level: Option<String>,
    title: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
    annotations_count: usize,
}

pub async fn failed(rest: &Rest, commit: Sha) -> Result<Vec<FailedCheck>> {
    let failed = latest(rest, commit).await?.filter(|run| run.state() == CheckState::Failed);
    Ok(failed.filter_map(|run| run.as_failure()).collect())
}

pub async fn states(rest: &Rest, commit: Sha) -> Result<Vec<(String, CheckState)>> {
    Ok(latest(rest, commit).await?.map(|run| (run.name.clone(), run.state())).collect())
}

async fn latest(rest: &Rest, commit: Sha) -> Result<impl Iterator<Item = CheckRun>> {
    // A fine-grained token cannot be given the right to read them.
    let mut runs = list(rest, commit, "filter=latest").await.if_visible()?.unwrap_or_default();
    runs.sort_by_key(|run| run.id);
    let named = runs.into_iter().map(|run| ((run.name.clone(), run.app.as_ref().map(|app| app.id)), run));
    Ok(named.collect::<BTreeMap<_, _>>().into_values())
}

pub async fn first_annotations(rest: &Rest, run: u64) -> Result<Vec<Annotation>> {
    let route = rest.route(format!("/check-runs/{run}/annotations?per_page={ANNOTATIONS_A_REQUEST}"));
    let annotation = |remark: Remark| Annotation {
        path: remark.path,
        line: remark.start_line,
        columns: 0..0,
        level: match remark.annotation_level.as_deref() {
            Some("failure") => Level::Error,
            Some("warning") => Level::Warning,
            _ => Level::Note,
        },
        title: remark.title.unwrap_or_default(),
        message: remark.message.unwrap_or_default(),
    };
    Ok(rest.client.get::<Vec<Remark>>(&route).await?.into_iter().map(annotation).collect())
}

pub async fn is_finished(rest: &Rest, commit: Sha, name: &str, key: &str) -> Result<bool> {
    Ok(ours(rest, commit, name, key).await?.is_some_and(|run| run.conclusion.is_some()))
}

/// GitHub appends the annotations of each request, so only those that a check run lacks are sent. The
/// conclusion goes with the last of them, so that a report which was cut off does not look finished.
pub async fn report(rest: &Rest, check: &Check) -> Result<()> {
    let newest = || ours(rest, check.commit, &check.name, &check.key);
    let existing = newest().await?;
    if existing.as_ref().is_some_and(|run| run.shows(check)) {
        return Ok(());
    }
    let last_id = existing.as_ref().map(|run| run.id);
    // A finished check run cannot be opened again, but a new one takes its place.
    let open = existing.filter(|run| run.conclusion.is_none());
    let (mut id, mut sent) = open.map_or((None, 0), |run| (Some(run.id), run.output.annotations_count));
    loop {
        let unsent = check.annotations.get(sent..).unwrap_or_default();
        let (batch, later) = unsent.split_at(unsent.len().min(ANNOTATIONS_A_REQUEST));
        let mut body = request(check, batch, later.is_empty());
        sent += batch.len();
        match id {
            None => {
                body["head_sha"] = json!(check.commit);
                let look = || async { Ok(newest().await?.filter(|run| Some(run.id) > last_id)) };
                id = Some(
                    rest.client.write_once(Method::POST, &rest.route("/check-runs"), &body, look).await?.id,
                );
            }
            Some(id) => {
                let has_batch = |run: &CheckRun| !batch.is_empty() && run.output.annotations_count >= sent;
                let look = || async { Ok(newest().await?.filter(has_batch)) };
                rest.client
                    .write_once(Method::PATCH, &rest.route(format!("/check-runs/{id}")), &body, look)
                    .await?;
            }
        }
        if later.is_empty() {
            return Ok(());
        }
    }
}

async fn ours(rest: &Rest, commit: Sha, name: &str, key: &str) -> Result<Option<CheckRun>> {
    let filter = format!("filter=all&check_name={}", segment(&size::title(name)));
    let runs = if let Some(app) = rest.account.app() {
        list(rest, commit, &format!("{filter}&app_id={}", app.profile().await?.id)).await?
    } else {
        // An installation's token does not tell its App's id, only its name.
        let (me, mut runs) = (rest.account.identity().await?, list(rest, commit, &filter).await?);
        runs.retain(|run| {
            run.app.as_ref().and_then(|app| app.slug.as_deref()) == me.login.strip_suffix("[bot]")
        });
        runs
    };
    let runs = runs.into_iter();
    Ok(runs.filter(|run| run.external_id.as_deref().unwrap_or_default() == key).max_by_key(|run| run.id))
}

async fn list(rest: &Rest, commit: Sha, filter: &str) -> Answer<Vec<CheckRun>> {
    let route = rest.route(format!("/commits/{commit}/check-runs?{filter}"));
    rest.client.list_in(&route, |page: Page| page.check_runs).await
}

impl CheckRun {
    fn state(&self) -> CheckState {
        match self.conclusion.as_deref() {
            None => CheckState::Running,
            Some("action_required") => CheckState::Waiting,
            Some("success" | "neutral" | "skipped") => CheckState::Passed,
            Some("failure" | "timed_out") => CheckState::Failed,
            Some(_) => CheckState::Cancelled,
        }
    }

    fn as_failure(&self) -> Option<FailedCheck> {
        let Output { title, summary, text, annotations_count } = &self.output;
        let parts: Vec<_> = [title, summary, text].into_iter().filter_map(Option::as_deref).collect();
        let is_of_actions =
            self.app.as_ref().is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        Some(FailedCheck {
            name: self.name.clone(),
            at: self.completed_at?,
            output: parts.join("\n\n"),
            url: self.details_url.clone(),
            annotated_run: (*annotations_count > 0).then_some(self.id),
            // A job and its check run have one id.
            job: is_of_actions.then_some(self.id),
        })
    }

    fn shows(&self, check: &Check) -> bool {
        self.conclusion.as_deref() == conclusion(check.state)
            && self.output.annotations_count == check.annotations.len()
            && size::is_copy(self.output.title.as_deref(), &size::title(&check.title))
            && size::is_copy(self.output.summary.as_deref(), &size::body(&check.summary))
    }
}

/// Waiting has none: `neutral` would satisfy a required check, and `action_required` is final.
fn conclusion(state: CheckState) -> Option<&'static str> {
    match state {
        CheckState::Running | CheckState::Waiting => None,
        CheckState::Passed => Some("success"),
        CheckState::Failed => Some("failure"),
        CheckState::Cancelled => Some("cancelled"),
    }
}

fn request(check: &Check, annotations: &[Annotation], is_last: bool) -> Value {
    let mut body = json!({
        "name": size::title(&check.name),
        "external_id": check.key,
        "status": "in_progress",
        "output": {
            "title": size::title(&check.title),
            "summary": size::body(&check.summary),
            "annotations": annotations.iter().map(annotation).collect::<Value>(),
        },
    });
    if let Some(conclusion) = conclusion(check.state).filter(|_| is_last) {
        body["status"] = "completed".into();
        body["conclusion"] = conclusion.into();
    }
    if let Some(url) = &check.url {
        body["details_url"] = url.as_str().into();
    }
    body
}

fn annotation(annotation: &Annotation) -> Value {
    let Annotation { path, line, columns, level, title, message } = annotation;
    let mut body = json!({
        "path": path,
        "start_line": line.max(&1),
        "end_line": line.max(&1),
        "annotation_level": match level {
            Level::Error => "failure",
            Level::Warning => "warning",
            Level::Note => "notice",
        },
        "title": size::title(title),
        "message": size::body(message),
    });
    if columns.start > 0 && !columns.is_empty() {
        body["start_column"] = columns.start.into();
        body["end_column"] = (columns.end - 1).into();
    }
    body
}
