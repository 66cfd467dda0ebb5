//! Who pushed, from a repository's activity feed: the only place where Gitea says so.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;
use crate::forge::rest::Rest;
use crate::forge::{Push, wire};
use crate::git::branch_ref;

/// The feed cannot be filtered, so the search has to end somewhere.
const FURTHEST_BACK: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Deserialize, Serialize)]
struct Entry {
    id: u64,
    op_type: String,
    ref_name: String,
    act_user: Option<wire::User>,
    created: Timestamp,
    /// For a push, JSON. A new branch has an entry with none just before that of its push.
    content: String,
}

pub async fn last_push(rest: &Rest, branch: &str) -> Result<Option<Push>> {
    let (name, oldest) = (branch_ref(branch), Timestamp::now() - FURTHEST_BACK);
    let moves_branch = |entry: &Entry| {
        matches!(&*entry.op_type, "commit_repo" | "delete_branch")
            && [&name, branch].contains(&&*entry.ref_name)
    };
    let is_far_enough =
        |entry: &Entry| entry.created < oldest || (moves_branch(entry) && !entry.content.is_empty());
    let mut entries = rest.client.list_until(&rest.route("/activities/feeds"), is_far_enough).await?;
    entries.retain(moves_branch);
    // Within one second the feed is in no useful order.
    entries.sort_by_key(|entry| Reverse(entry.id));
    let made_branch = entries.get(1).is_some_and(|previous| previous.content.is_empty());
    let push = |entry: Entry| {
        let content: Value = serde_json::from_str(&entry.content).ok()?;
        let range = content["CompareURL"].as_str().and_then(|url| url.rsplit('/').next()?.split_once("..."));
        Some(Push {
            by: rest.account.user_or_ghost(entry.act_user),
            at: entry.created,
            before: range.filter(|_| !made_branch).and_then(|(before, _)| wire::commit(before)),
            after: wire::commit(content["HeadCommit"]["Sha1"].as_str()?)?,
        })
    };
    Ok(entries.into_iter().next().filter(|entry| entry.op_type == "commit_repo").and_then(push))
}
