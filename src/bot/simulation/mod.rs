//! Random histories of people, two servers and a forge, with the bot's promises checked at every effect.
//!
//! The decisions, the engine, the lease, the dibs and the rules for branches are the product's. The forge, git,
//! the steps, and the order of a look's and a worker's requests are a model.

mod commits;
mod faults;
mod finds;
mod history;
mod host;
mod line;
mod look;
mod people;
mod promises;
mod setting;
mod survey;
mod worker;
mod world;

use std::ops::Range;

use faults::{Fault, PLANTED};
use history::History;
use promises::Reached;

const USUAL_HISTORIES: u64 = 1000;
const MOST_TO_SEARCH: usize = 50_000;

/// `SIMULATION_SEEDS` is a count, or a range such as `7..8`.
fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("SIMULATION_SEEDS") else { return 0..USUAL_HISTORIES };
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    first.parse().unwrap()..end.parse().unwrap()
}

fn story(seed: u64, fault: Option<Fault>) -> String {
    let history = History::play(seed, fault, true);
    let world = history.world();
    let events = world.story.as_deref().unwrap_or_default().join("\n");
    format!("{:?}\n{events}\nseed {seed} breaks {:?}", world.setting, world.record.broken)
}

#[test]
fn every_history_keeps_the_promises() {
    let (mut all, mut broken) = (Reached::default(), Vec::new());
    for seed in seeds() {
        let history = History::play(seed, None, false);
        let record = &history.world().record;
        broken.extend(record.broken.clone().map(|how| (seed, how)));
        let Reached { runs, answers, successes, crashes } = record.reached;
        (all.runs, all.answers) = (all.runs + runs, all.answers + answers);
        (all.successes, all.crashes) = (all.successes + successes, all.crashes + crashes);
    }
    println!("{all:?}");
    if let Some((first, _)) = broken.first() {
        let list: Vec<_> = broken.iter().take(50).map(|(seed, how)| format!("{seed}: {how:?}")).collect();
        panic!("{}\n\n{} histories fail:\n{}", story(*first, None), broken.len(), list.join("\n"));
    }
    let least = [all.runs, all.answers, all.successes, all.crashes].into_iter().min();
    assert!(least >= Some((seeds().end - seeds().start) / 4), "the histories go nowhere");
}

#[test]
fn each_planted_fault_is_found() {
    let mut unfound = Vec::new();
    for (fault, promise, first_seed) in PLANTED {
        let breaks_it = |seed: &u64| {
            History::play(*seed, Some(fault), false)
                .world()
                .record
                .broken
                .as_ref()
                .is_some_and(|it| it.0 == promise)
        };
        match (first_seed..).take(MOST_TO_SEARCH).find(breaks_it) {
            Some(seed) => println!("{fault:?} breaks {promise:?} with seed {seed}"),
            None => unfound.push(fault),
        }
    }
    assert_eq!(unfound, []);
}

#[test]
fn a_seed_always_gives_the_same_history() {
    (0..10).for_each(|seed| assert_eq!(story(seed, None), story(seed, None)));
}
