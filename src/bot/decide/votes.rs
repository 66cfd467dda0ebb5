//! Whether people's reviews and commands answer a gate.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

use crate::bot::command::{Command, Order, word};
use crate::engine::{Choices, Selection};
use crate::error::Error;
use crate::exec::Secrets;
use crate::forge::{Comment, Pull, PullState, Review, Stance, User};
use crate::git::Sha;
use crate::pipeline::{Gate, Meaning};
use crate::run::{Asked, Cause, Commission, Display, RunId, Source};

/// What the forge says of a person now.
#[derive(Clone, Debug)]
pub enum Access {
    /// With those of the teams in question that they belong to.
    Writer {
        teams: HashSet<String>,
    },
    Reader,
    /// The look-up failed, for this reason.
    Unknown(String),
}

impl Access {
    /// The reason is quoted in a reply, which may cut it in the middle of a secret.
    pub fn unknown(why: &Error, secrets: &Secrets) -> Self {
        Self::Unknown(secrets.remove_from(why.in_full()))
    }
}

pub type Accesses = HashMap<String, Access>;

/// Why a command or an answer does not count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    NotAWriter,
    AccessUnknown(String),
    NotAnApprover(Vec<String>),
    OwnRun,
    TooEarly,
    OtherCommit {
        shown: Sha,
    },
    HeadMoved,
    /// A review of the source, where the work is shown somewhere else.
    MayNotHaveSeen,
    NoSuchChoice(Vec<String>),
    /// A review that could be for any of these.
    WhichRun(Vec<RunId>),
    Superseded,
}

/// The teams of someone who may write; or why they may not.
pub fn writer<'a>(accesses: &'a Accesses, login: &str) -> Result<&'a HashSet<String>, Objection> {
    match accesses.get(login) {
        Some(Access::Writer { teams }) => Ok(teams),
        Some(Access::Unknown(why)) => Err(Objection::AccessUnknown(why.clone())),
        Some(Access::Reader) | None => Err(Objection::NotAWriter),
    }
}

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
    is_command: bool,
    /// The runs that a review could be for, if there are several.
    rivals: Vec<RunId>,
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

pub struct OpenGate<'a> {
    pub rules: &'a Gate,
    pub choices: &'a Choices<'a>,
    pub asked: &'a Asked,
    pub commission: &'a Commission,
    /// Whether either pull request has a head that the gate has not shown.
    pub has_moved: bool,
}

#[derive(Debug, Default)]
pub struct Tally {
    /// The votes that close the gate, if they do. All make the same choice.
    pub deciding: Vec<Vote>,
    /// Votes that count, with how many more their choice needs.
    pub short: Vec<(Vote, usize)>,
    pub refused: Vec<(Vote, Objection)>,
}

impl OpenGate<'_> {
    pub fn tally(&self, mut votes: Vec<Vote>, accesses: &Accesses) -> Tally {
        let (mut tally, mut latest, mut replaced) = (Tally::default(), BTreeMap::new(), Vec::new());
        // Times are whole seconds. Where they cannot tell which came last, the cautious answer did.
        votes.sort_by_key(|vote| (vote.at, self.is_against(vote)));
        for vote in votes {
            match self.objection(&vote, accesses) {
                Err(objection) => tally.refused.push((vote, objection)),
                Ok(()) => replaced.extend(latest.insert(vote.by.login.to_lowercase(), vote)),
            }
        }
        // One voice is enough to send work back or stop it, and it outweighs any approvals.
        if let Some(against) = latest.values().filter(|vote| self.is_against(vote)).max_by_key(|vote| vote.at)
        {
            tally.deciding.push(against.clone());
            return tally;
        }
        let mut camps = BTreeMap::<_, Vec<Vote>>::new();
        for vote in latest.into_values() {
            camps
                .entry(self.choices.select(&vote.selection).map(|choice| (choice.label, choice.edge.to)))
                .or_default()
                .push(vote);
        }
        let needed = self.rules.approvals as usize;
        let complete = camps.values().filter(|camp| camp.len() >= needed);
        match complete.min_by_key(|camp| camp.iter().map(|vote| vote.at).max()) {
            Some(first) => tally.deciding.clone_from(first),
            None => {
                // Left open, a command would count again, here or at another run's gate.
                let commands = replaced.into_iter().filter(|vote| matches!(vote.cause, Cause::Comment(_)));
                tally.refused.extend(commands.map(|vote| (vote, Objection::Superseded)));
                tally.short = camps
                    .values()
                    .flat_map(|camp| camp.iter().map(|vote| (vote.clone(), needed - camp.len())))
                    .collect()
            }
        }
        tally
    }

    fn is_against(&self, vote: &Vote) -> bool {
        match (self.choices.select(&vote.selection), &vote.selection) {
            (Some(choice), _) => matches!(choice.meaning, Some(Meaning::Redo | Meaning::Stop)),
            (None, selection) => *selection == Selection::Named("reject".into()),
        }
    }

    fn objection(&self, vote: &Vote, accesses: &Accesses) -> Result<(), Objection> {
        let (Self { rules, asked, commission, .. }, shown) = (self, self.asked.shown);
        let teams = writer(accesses, &vote.by.login)?;
        let is_listed = rules.approvers.iter().any(|name| vote.by.is(name) || teams.contains(name));
        let is_requester =
            commission.requester.as_ref().is_some_and(|requester| vote.by.is(&requester.login));
        // An ordinary approval of the source, given so that it can be merged, must not pass work unseen.
        let is_for_gate = match commission.source {
            _ if vote.is_command => true,
            Source::Fork(_) => false,
            _ => asked.display != Display::Patch || is_listed || is_requester,
        };
        Err(if vote.is_early {
            Objection::TooEarly
        } else if !vote.rivals.is_empty() {
            Objection::WhichRun(vote.rivals.clone())
        } else if !rules.approvers.is_empty() && !is_listed {
            Objection::NotAnApprover(rules.approvers.clone())
        } else if !rules.allows_self_approval && is_requester {
            Objection::OwnRun
        } else if !is_for_gate {
            Objection::MayNotHaveSeen
        } else if self.has_moved {
            Objection::HeadMoved
        } else if !matches!(vote.cause, Cause::Comment(_)) && vote.commit != Some(shown) {
            Objection::OtherCommit { shown }
        } else if !self.choices.accepts(&vote.selection) {
            Objection::NoSuchChoice(self.choices.all.iter().map(|choice| choice.label.to_owned()).collect())
        } else {
            return Ok(());
        })
    }
}
