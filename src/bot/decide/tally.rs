//! Whether the votes answer a gate.

use std::collections::BTreeMap;

use super::access::writer;
use super::{Accesses, Vote};
use crate::engine::{Choices, Selection};
use crate::git::Sha;
use crate::pipeline::{Gate, Meaning};
use crate::run::{Asked, Cause, Commission, Display, RunId, Source};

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
