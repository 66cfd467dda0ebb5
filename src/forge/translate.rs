//! From what a forge sends to our own types.

use super::{Account, Comment, InlineComment, Issue, Pull, PullState, Repository, Review, Stance, wire};

impl From<wire::Repository> for Repository {
    fn from(repository: wire::Repository) -> Self {
        Self {
            id: repository.id,
            name: repository.full_name.as_deref().and_then(super::RepoName::parse),
            default_branch: repository.default_branch,
            uses_sha256: repository.object_format_name.as_deref() == Some("sha256"),
            is_public: !repository.private,
        }
    }
}

impl Account {
    pub(super) fn issue(&self, issue: wire::Issue) -> Issue {
        Issue {
            number: issue.number,
            is_pull: issue.pull_request.is_some(),
            is_open: issue.state == "open",
            author: self.user_or_ghost(issue.user),
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            labels: issue.labels.into_iter().map(wire::Label::into_name).collect(),
            updated_at: issue.updated_at,
        }
    }

    pub(super) fn pull(&self, pull: wire::Pull) -> Pull {
        let state = match pull.state.as_str() {
            "open" => PullState::Open,
            _ if pull.merged_at.is_some() => {
                PullState::Merged { by: pull.merged_by.map(|user| self.user(user)) }
            }
            _ => PullState::Closed,
        };
        let wire::Side { branch, label, sha, repo } = pull.head;
        Pull {
            number: pull.number,
            // Once the branch is deleted, Gitea keeps its name only in the label.
            branch: label.filter(|_| branch.starts_with("refs/pull/")).unwrap_or(branch),
            head: wire::commit(&sha),
            is_from_fork: repo != pull.base.repo,
            is_draft: pull.draft == Some(true),
            is_mergeable: pull.mergeable,
            author: self.user_or_ghost(pull.user),
            base_branch: pull.base.branch,
            created_at: pull.created_at,
            closed_at: pull.closed_at.or(pull.merged_at).filter(|_| state != PullState::Open),
            state,
        }
    }

    pub(super) fn comment(&self, comment: wire::Comment) -> Option<Comment> {
        Some(Comment {
            id: comment.id,
            author: self.user(comment.user?),
            body: comment.body.unwrap_or_default(),
            created_at: comment.created_at,
            updated_at: comment.updated_at,
        })
    }

    /// `None` for what is not yet a review.
    pub(super) fn review(&self, review: wire::Review) -> Option<Review> {
        let stance = match review.state.as_str() {
            "PENDING" | "REQUEST_REVIEW" => return None,
            "APPROVED" => Some(Stance::Approves),
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Some(Stance::RequestsChanges),
            _ => None,
        };
        let is_dismissed = review.dismissed || review.state == "DISMISSED";
        Some(Review {
            id: review.id,
            author: self.user(review.user?),
            stance: stance.filter(|_| !is_dismissed),
            commit: review.commit_id.as_deref().and_then(wire::commit),
            body: review.body.unwrap_or_default(),
            submitted_at: review.submitted_at?,
            is_dismissed,
        })
    }

    pub(super) fn inline_comment(&self, comment: wire::InlineComment) -> InlineComment {
        InlineComment { line: self.flavour.line_of(&comment), path: comment.path, body: comment.body }
    }
}
