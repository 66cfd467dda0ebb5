//! Reading people's reviews, commands and merges as votes at a gate.

use jiff::Timestamp;

use crate::bot::command::{Command, Order, word};
use crate::engine::{Choices, Selection};
use crate::forge::{Comment, Pull, PullState, Review, Stance, User};
use crate::git::Sha;
use crate::run::{Asked, Cause, RunId};

#[derive(Clone, Debug)]
pub struct Vote {
    pub cause: Cause,
    /// The pull request or issue that it was cast on.
    pub thread: u64,
    pub by: User,
    pub(super) at: Timestamp,
    /// It was cast before the gate showed the work.
    pub(super) is_early: bool,
    /// The commit that a review or a merge was of.
    pub(super) commit: Option<Sha>,
    /// Whether it was spelled out as a command, and so cannot have been meant for anything else.
    pub(super) is_command: bool,
    /// The runs that a review could be for, if there are several.
    pub(super) rivals: Vec<RunId>,
    pub selection: Selection,
    pub text: String,
}

impl Vote {
    pub fn of_comment(
        comment: &Comment,
        thread: u64,
        selection: Selection,
        text: String,
        asked: &Asked,
    ) -> Self {
        let (cause, by, at) = (Cause::Comment(comment.id), comment.author.clone(), comment.created_at);
        let is_early = comment.id <= asked.last_earlier_comment;
        Self {
            cause,
            thread,
            by,
            at,
            is_early,
            commit: None,
            is_command: true,
            rivals: Vec::new(),
            selection,
            text,
        }
    }

    pub fn of_review(
        review: &Review,
        asked: &Asked,
        choices: &Choices<'_>,
        rivals: Vec<RunId>,
    ) -> Option<Self> {
        let command = match Command::find(&review.body) {
            Some(Command::For { order, .. }) if !review.is_dismissed => read_order(&order, choices),
            _ => None,
        };
        let is_command = command.is_some();
        let (selection, text) = command.or_else(|| {
            let selection = match review.stance? {
                Stance::Approves => Selection::Approve,
                Stance::RequestsChanges => Selection::RequestChanges,
            };
            Some((selection, review.body.trim().to_owned()))
        })?;
        let (cause, by, at) = (Cause::Review(review.id), review.author.clone(), review.submitted_at);
        let (thread, is_early) = (asked.thread, asked.earlier_reviews.contains(&review.id));
        Some(Self {
            cause,
            thread,
            by,
            at,
            is_early,
            commit: review.commit,
            is_command,
            rivals,
            selection,
            text,
        })
    }

    pub fn of_merge(pull: &Pull) -> Option<Self> {
        let PullState::Merged { by: Some(by) } = &pull.state else { return None };
        Some(Self {
            cause: Cause::Merge(pull.number),
            thread: pull.number,
            by: by.clone(),
            at: Timestamp::MAX,
            is_early: false,
            commit: pull.head,
            is_command: false,
            rivals: Vec::new(),
            selection: Selection::Approve,
            text: String::new(),
        })
    }
}

/// Whether the author of the review `id` stands by it, going by all of the pull request's reviews.
pub fn still_approves(reviews: &[Review], id: u64) -> bool {
    let Some(at) = reviews.iter().position(|review| review.id == id) else { return false };
    let (given, later) = (&reviews[at], &reviews[at + 1..]);
    // Gitea dismisses a review when its author submits another, so the latest one is what tells.
    match later.iter().rfind(|review| review.author == given.author && review.stance.is_some()) {
        Some(latest) => latest.stance == Some(Stance::Approves),
        None => !given.is_dismissed,
    }
}

/// Those whose last word, in a review that the run has not heard, is a request for changes.
pub fn standing_objectors<'r>(reviews: &'r [Review], heard: &[u64]) -> Vec<&'r User> {
    let is_last_word = |at: usize| {
        !reviews[at + 1..].iter().any(|it| it.author == reviews[at].author && it.stance.is_some())
    };
    let unheard = reviews.iter().enumerate().filter(|(_, review)| !heard.contains(&review.id));
    let objections =
        unheard.filter(|(at, review)| review.stance == Some(Stance::RequestsChanges) && is_last_word(*at));
    objections.map(|(_, review)| &review.author).collect()
}

/// The choice and the text in an order. `choose` takes a whole line if that is a label, else one word.
pub fn read_order(order: &Order, choices: &Choices<'_>) -> Option<(Selection, String)> {
    let named = |name: &str, text: &str| (Selection::Named(name.trim().to_owned()), text.trim().to_owned());
    match order {
        Order::Answer { word, text } => Some(named(word, text)),
        Order::Choose(words) => {
            let ((line, below), (first, after)) =
                (words.split_once('\n').unwrap_or((words, "")), word(words));
            let readings = [named(line, below), named(first.trim_matches('`'), after)];
            readings
                .iter()
                .find(|(selection, _)| choices.select(selection).is_some())
                .or(readings.first())
                .cloned()
        }
        Order::Resume | Order::Cancel | Order::Rewind(_) | Order::Commit => None,
    }
}
