//! Checks as commit statuses, which both forges have. A status is one line, and can only be superseded.

use std::collections::BTreeMap;

use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rest::Rest;
use super::{Check, CheckState, FailedCheck, User, size, wire};
use crate::error::Result;
use crate::git::Sha;
use crate::text::one_line;

const DESCRIPTION_CHARACTERS: usize = 140;
const KEY_CHARACTERS: usize = 70;

#[derive(Deserialize, Serialize)]
struct Status {
    id: u64,
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
    creator: Option<wire::User>,
    created_at: Timestamp,
}

pub async fn failed(rest: &Rest, commit: Sha) -> Result<Vec<FailedCheck>> {
    let failed = latest(rest, commit).await?.filter(|status| status.state() == CheckState::Failed);
    let check = |status: Status| FailedCheck {
        name: status.context,
        at: status.created_at,
        output: status.description.unwrap_or_default(),
        url: status.target_url.filter(|url| !url.is_empty()),
        annotated_run: None,
        job: None,
    };
    Ok(failed.map(check).collect())
}

pub async fn states(rest: &Rest, commit: Sha) -> Result<Vec<(String, CheckState)>> {
    Ok(latest(rest, commit).await?.map(|status| (status.context.clone(), status.state())).collect())
}

async fn latest(rest: &Rest, commit: Sha) -> Result<impl Iterator<Item = Status>> {
    let statuses = oldest_first(rest, commit).await?.into_iter();
    Ok(statuses.map(|status| (status.context.clone(), status)).collect::<BTreeMap<_, _>>().into_values())
}

pub async fn is_finished(rest: &Rest, commit: Sha, name: &str, key: &str) -> Result<bool> {
    let (me, context, tag) = (rest.account.identity().await?, size::title(name), tag(key));
    let is_it = |status: &Status| {
        let has_key = status.description.as_deref().unwrap_or_default().ends_with(&tag);
        status.context == context && status.is_by(&me) && has_key
    };
    Ok(oldest_first(rest, commit)
        .await?
        .into_iter()
        .rfind(is_it)
        .is_some_and(|status| status.state != "pending"))
}

pub async fn report(rest: &Rest, check: &Check) -> Result<()> {
    let state = match check.state {
        CheckState::Running | CheckState::Waiting => "pending",
        CheckState::Passed => "success",
        CheckState::Failed => "failure",
        CheckState::Cancelled => "error",
    };
    let me = rest.account.identity().await?;
    let (context, description) = (size::title(&check.name), description(&check.title, &check.key));
    let is_same = |status: &Status| {
        status.is_by(&me)
            && status.state == state
            && size::is_copy(status.description.as_deref(), &description)
            && size::is_copy(status.target_url.as_deref(), check.url.as_deref().unwrap_or_default())
    };
    let look = || async {
        let statuses = oldest_first(rest, check.commit).await?;
        Ok(statuses.into_iter().rfind(|status| status.context == context).filter(is_same))
    };
    // GitHub takes only a thousand for one commit and name, so none is spent on saying the same again.
    if look().await?.is_none() {
        let mut body = json!({ "context": context, "state": state, "description": description });
        if let Some(url) = &check.url {
            body["target_url"] = url.as_str().into();
        }
        let route = rest.route(format!("/statuses/{}", check.commit));
        rest.client.write_once(Method::POST, &route, &body, look).await?;
    }
    Ok(())
}

async fn oldest_first(rest: &Rest, commit: Sha) -> Result<Vec<Status>> {
    let mut statuses: Vec<Status> = rest.list(format!("/commits/{commit}/statuses")).await?;
    statuses.sort_by_key(|status| status.id);
    Ok(statuses)
}

impl Status {
    fn state(&self) -> CheckState {
        match self.state.as_str() {
            "pending" => CheckState::Running,
            "failure" | "error" => CheckState::Failed,
            _ => CheckState::Passed,
        }
    }

    fn is_by(&self, user: &User) -> bool {
        self.creator.as_ref().is_some_and(|creator| user.is(&creator.login))
    }
}

/// A status has no field for a key, so it ends the description.
fn description(title: &str, key: &str) -> String {
    let tag = tag(key);
    format!("{} {tag}", line(title, DESCRIPTION_CHARACTERS - 1 - tag.chars().count())).trim().to_owned()
}

fn tag(key: &str) -> String {
    if key.is_empty() { String::new() } else { format!("({})", line(key, KEY_CHARACTERS)) }
}

/// GitHub refuses a description with a character of four bytes, such as most emoji.
fn line(text: &str, limit: usize) -> String {
    one_line(&text.replace(|c: char| c.len_utf8() == 4, ""), limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_fits_and_keeps_its_key() {
        assert_eq!(description("🎉 All\nvalid", ""), "All valid");
        let long = description(&"é".repeat(500), "run-7");
        assert_eq!(long.chars().count(), 140);
        assert!(long.ends_with("é… (run-7)"));
    }
}
