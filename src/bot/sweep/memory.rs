//! Which changes in a repository have had their look, so that a sweep asks for no other.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use jiff::{SignedDuration, Timestamp};

use crate::bot::Topic;
use crate::bot::decide::{LIFETIME, SKEW};
use crate::bot::lease::Place;
use crate::forge::Issue;

/// A forge's times are whole seconds, and some of its lists lag. So a change that its API reports is looked at
/// once more, when this has passed.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);

/// Something that a look at a topic would depend on.
pub struct Fact {
    topic: Topic,
    digest: u64,
    may_lag: bool,
}

impl Fact {
    /// One that git or the clock tells, and that a single look sees whole.
    pub fn firm(topic: Topic, what: impl Hash) -> Self {
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((&topic, what));
        Self { topic, digest, may_lag: false }
    }

    pub fn lagging(topic: Topic, what: impl Hash) -> Self {
        Self { may_lag: true, ..Self::firm(topic, what) }
    }

    pub fn of_thread(Issue { number, updated_at, .. }: &Issue, now: Timestamp) -> Self {
        let may_lag = updated_at.duration_until(now) < SKEW + SETTLING;
        Self { may_lag, ..Self::firm(Topic::Thread(*number), updated_at) }
    }

    pub fn of_run(topic: Topic, place: &Place) -> Self {
        Self::firm(topic, (place.tip, place.lease.is_some()))
    }
}

#[derive(Default)]
pub struct Memory {
    swept_at: Option<Timestamp>,
    /// By their digests, each with the time from which it is due its second look.
    facts: HashMap<u64, Option<Timestamp>>,
}

impl Memory {
    /// How far back the next sweep must ask for changes.
    pub fn horizon(&self, now: Timestamp) -> Timestamp {
        self.swept_at.map_or(now - LIFETIME, |last| last - SKEW)
    }

    /// Takes all that a sweep has found, and returns the topics that are due a look. A fact that has gone is no news.
    pub fn sweep(&mut self, found: Vec<Fact>, now: Timestamp) -> HashSet<Topic> {
        let current: HashSet<_> = found.iter().map(|fact| fact.digest).collect();
        self.facts.retain(|digest, _| current.contains(digest));
        self.swept_at = Some(now);
        found.into_iter().filter(|fact| self.learn(fact, now, now)).map(|fact| fact.topic).collect()
    }

    /// Takes what a look has read between these times, and has dealt with.
    pub fn look(&mut self, read: &[Fact], began: Timestamp, ended: Timestamp) {
        for fact in read {
            self.learn(fact, began, ended);
        }
    }

    pub fn next_settling(&self) -> Option<Timestamp> {
        self.facts.values().flatten().min().copied()
    }

    /// Returns whether the fact was due a look.
    fn learn(&mut self, fact: &Fact, began: Timestamp, ended: Timestamp) -> bool {
        match self.facts.get_mut(&fact.digest) {
            Some(settles_at) => settles_at.take_if(|time| *time <= began).is_some(),
            None => self.facts.insert(fact.digest, fact.may_lag.then(|| ended + SETTLING)).is_none(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn comment() -> Fact {
        Fact::lagging(Topic::Thread(1), "a comment")
    }

    fn run(tip: u8) -> Fact {
        Fact::firm(Topic::Thread(1), tip)
    }

    #[test]
    fn what_the_api_reports_gets_two_looks_and_what_git_shows_gets_one() {
        let looks = |fact: fn() -> Fact| {
            let mut memory = Memory::default();
            [0, 1, 2, 3].map(|second| memory.sweep(vec![fact()], at(second)).len())
        };
        assert_eq!(looks(comment), [1, 0, 1, 0]);
        assert_eq!(looks(|| run(1)), [1, 0, 0, 0]);
    }

    #[test]
    fn a_look_that_an_event_caused_counts_unless_it_began_too_soon_to_be_the_second() {
        let is_due_after = |second_began| {
            let mut memory = Memory::default();
            memory.look(&[comment(), run(1)], at(0), at(1));
            memory.look(&[comment(), run(1)], at(second_began), at(9));
            !memory.sweep(vec![comment(), run(1)], at(30)).is_empty()
        };
        assert_eq!([2, 3].map(is_due_after), [true, false]);
    }

    #[test]
    fn a_change_that_grows_old_is_no_news_and_a_new_checkpoint_is() {
        let mut memory = Memory::default();
        memory.sweep(vec![comment(), run(1)], at(0));
        assert!(memory.sweep(vec![run(1)], at(900)).is_empty());
        assert_eq!(memory.next_settling(), None);
        assert_eq!(memory.sweep(vec![run(2)], at(930)), [Topic::Thread(1)].into());
    }
}
