//! Webhook deliveries: whether one is genuine, and what it is about.

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::Sha256;

use super::RepoName;
use crate::git::branch_name;

/// Both forges sign the body under this name.
pub const SIGNATURE_HEADER: &str = "x-hub-signature-256";

pub fn is_signed(secret: &str, signature: &str, body: &[u8]) -> bool {
    let claimed = signature.strip_prefix("sha256=").and_then(|digest| hex::decode(digest).ok());
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok();
    claimed.zip(mac).is_some_and(|(claimed, mac)| mac.chain_update(body).verify_slice(&claimed).is_ok())
}

/// A reason to look. Nothing else in a delivery is believed: the bot asks the forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub repo: RepoName,
    /// A pull request or an issue; with none, the repository as a whole.
    pub thread: Option<u64>,
    pub clue: Clue,
}

/// What is worth asking the forge early. A wrong clue costs requests, and changes nothing else.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Clue {
    pub is_pull: bool,
    /// The pull request's.
    pub branch: Option<String>,
    pub review: Option<NewReview>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewReview {
    /// Gitea gives none.
    pub id: Option<u64>,
    pub by: String,
}

#[derive(Deserialize)]
struct Delivery {
    action: Option<String>,
    repository: Option<Repository>,
    sender: Option<Sender>,
    pull_request: Option<Numbered>,
    issue: Option<Numbered>,
    comment: Option<Said>,
    review: Option<Review>,
    merge_group: Option<IgnoredAny>,
    check_run: Option<CheckRun>,
    /// Of a commit status.
    state: Option<String>,
    /// What was pushed.
    #[serde(rename = "ref")]
    pushed: Option<String>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
    default_branch: Option<String>,
}

#[derive(Deserialize)]
struct Sender {
    login: String,
}

#[derive(Deserialize)]
struct Numbered {
    number: u64,
    head: Option<Head>,
    /// Of an issue that is one.
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Head {
    #[serde(rename = "ref")]
    branch: Option<String>,
}

#[derive(Deserialize)]
struct Review {
    id: Option<u64>,
}

#[derive(Deserialize)]
struct Said {
    body: Option<String>,
}

#[derive(Deserialize)]
struct CheckRun {
    conclusion: Option<String>,
}

/// The hint in a delivery, if it could concern the bot. The event's name is not signed, so it is not used.
pub fn hint(body: &[u8], own_login: Option<&str>) -> serde_json::Result<Option<Hint>> {
    match serde_json::from_slice::<Delivery>(body) {
        // Sound JSON in a shape that we do not know is some other event.
        Err(error) if error.is_data() => Ok(None),
        parsed => Ok(parsed?.hint(own_login)),
    }
}

impl Delivery {
    fn hint(self, own_login: Option<&str>) -> Option<Hint> {
        let repository = self.repository.as_ref()?;
        let thread = self.pull_request.as_ref().or(self.issue.as_ref()).map(|thread| thread.number);
        let sender = self.sender.as_ref().map(|sender| sender.login.as_str());
        let is_own = sender.zip(own_login).is_some_and(|(sender, own)| sender.eq_ignore_ascii_case(own));
        let matters = match thread {
            // The bot's own pull requests and pushes need the validate check too.
            Some(_) => self.has_new_head() || !is_own && self.changes_thread(),
            None => self.merge_group.is_some() || self.moves(repository) || !is_own && self.fails_check(),
        };
        Some(Hint {
            repo: RepoName::parse(&repository.full_name).filter(|_| matters)?,
            thread,
            clue: self.clue(),
        })
    }

    fn clue(self) -> Clue {
        let review = self.review.zip(self.sender);
        Clue {
            is_pull: self.pull_request.is_some() || self.issue.is_some_and(|it| it.pull_request.is_some()),
            branch: self.pull_request.and_then(|pull| pull.head?.branch),
            review: review.map(|(Review { id }, sender)| NewReview { id, by: sender.login }),
        }
    }

    fn has_new_head(&self) -> bool {
        self.pull_request.is_some()
            && matches!(self.action.as_deref(), Some("opened" | "reopened" | "synchronize" | "synchronized"))
    }

    fn changes_thread(&self) -> bool {
        let said = self.comment.as_ref().and_then(|comment| comment.body.as_deref());
        self.review.is_some()
            || matches!(self.action.as_deref(), Some("closed" | "labeled" | "label_updated"))
            || said.is_some_and(|text| text.to_lowercase().contains("/attractor"))
    }

    fn moves(&self, repository: &Repository) -> bool {
        let branch = self.pushed.as_deref().and_then(branch_name);
        branch.is_some() && branch == repository.default_branch.as_deref()
    }

    fn fails_check(&self) -> bool {
        let conclusion = self.check_run.as_ref().and_then(|check| check.conclusion.as_deref());
        matches!(conclusion.or(self.state.as_deref()), Some("failure" | "error" | "timed_out"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The test vector in GitHub's "Validating webhook deliveries".
    #[test]
    fn the_published_signature_verifies() {
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(is_signed("It's a Secret to Everybody", signature, b"Hello, World!"));
        assert!(!is_signed("It's a Secret to Everybody", signature, b"Hello, World?"));
        assert!(!is_signed("It's a Secret to Everybody", &signature[..39], b"Hello, World!"));
    }

    #[test]
    fn only_what_could_concern_the_bot_is_a_hint() {
        let pull_of = |repo: &str, sender: &str, text: &str| {
            let delivery = json!({
                "repository": { "full_name": repo },
                "sender": { "login": sender },
                "issue": { "number": 7, "pull_request": {} },
                "comment": { "body": text },
                "review": null,
            });
            hint(delivery.to_string().as_bytes(), Some("bot")).unwrap().and_then(|hint| hint.thread)
        };
        assert_eq!(pull_of("a/b", "alice", "/Attractor run"), Some(7));
        assert_eq!(pull_of("a/b", "alice", "Nice work"), None);
        assert_eq!(pull_of("a/b", "Bot", "/attractor run"), None);
        assert_eq!(pull_of("../b", "alice", "/attractor run"), None);
        assert_eq!(hint(br#"{"issue": "of another kind"}"#, None).unwrap(), None);
    }

    #[test]
    fn the_default_branch_and_failed_checks_concern_the_whole_repository() {
        let is_hint = |mut delivery: serde_json::Value| {
            delivery["repository"] = json!({ "full_name": "a/b", "default_branch": "main" });
            hint(delivery.to_string().as_bytes(), None).unwrap().is_some_and(|hint| hint.thread.is_none())
        };
        assert!(is_hint(json!({ "ref": "refs/heads/main" })));
        assert!(is_hint(json!({ "check_run": { "conclusion": "failure" } })));
        assert!(is_hint(json!({ "state": "error" })));
        assert!(!is_hint(json!({ "ref": "refs/heads/attractor/run/pr1-2" })));
        assert!(!is_hint(json!({ "check_run": { "conclusion": null } })));
    }
}
