//! Kills the command line, the server and Action jobs at random moments, and checks each run afterwards.
//!
//! `cargo bench --bench crash [-- DOOR...]` makes 500 kills in all, and `--quick` a twentieth of them.
//! `disk` fills a server's disk instead. It mounts a tmpfs for that, so it needs root or `unshare -rm`.
//! The seeds count up from `SEED`, or from 0.

#[path = "../common/choice.rs"]
mod choice;
mod disk;
#[path = "../../tests/cli/project.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod project;

#[path = "../../tests/crash"]
mod crash {
    pub mod bot;
    pub mod terminal;
    pub mod trial;
}

#[path = "../../tests/forge"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod forge {
    pub mod client;
    pub mod git;
    pub mod gitea;
    pub mod github;
    pub mod patience;
    pub mod scenario;
}

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, panic, thread};

use choice::Choice;
use crash::bot::Bot;
use crash::terminal::Terminal;
use crash::trial::trial;
use disk::FullDisk;
use forge::{client, git, gitea, github, patience, scenario};

type Trial = fn(u64) -> Vec<String>;

/// Each door, and how many kills it gets.
const DOORS: [(&str, usize, Trial); 4] = [
    ("terminal", 300, |seed| trial(&mut Terminal::new(), seed)),
    ("server", 120, |seed| trial(&mut Bot::server(), seed)),
    ("action", 80, |seed| trial(&mut Bot::jobs(), seed)),
    ("disk", 20, |seed| trial(&mut FullDisk::new(), seed)),
];
/// The bot's trials mostly wait for a lease to run out.
const AT_ONCE: usize = 3;
const MOST_FAILURES: usize = 5;

#[derive(Default)]
struct Tally {
    runs: usize,
    /// By the step that had last begun.
    kills: BTreeMap<String, usize>,
    failed_seeds: Vec<u64>,
}

fn main() -> ExitCode {
    let choice = match Choice::among(&DOORS.map(|(name, ..)| name)) {
        Ok(choice) => choice,
        Err(code) => return code,
    };
    let mut code = ExitCode::SUCCESS;
    for (name, wanted, trial) in DOORS.into_iter().filter(|(name, ..)| choice.includes(name)) {
        let Tally { runs, kills, failed_seeds } =
            soak(trial, if choice.is_quick { wanted / 20 } else { wanted });
        println!(
            "{name}: {} kills in {runs} runs, by the last step begun: {kills:?}",
            kills.values().sum::<usize>()
        );
        if !failed_seeds.is_empty() {
            println!("{name}: FAILED with the seeds {failed_seeds:?}");
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn soak(trial: Trial, wanted: usize) -> Tally {
    let seeds = AtomicU64::new(env::var("SEED").map_or(0, |seed| seed.parse().expect("SEED to be a number")));
    let tally = Mutex::new(Tally::default());
    let is_done = |tally: &Tally| {
        tally.kills.values().sum::<usize>() >= wanted || tally.failed_seeds.len() >= MOST_FAILURES
    };
    let work = || {
        while !is_done(&tally.lock().unwrap()) {
            let seed = seeds.fetch_add(1, Ordering::Relaxed);
            let outcome = panic::catch_unwind(|| trial(seed));
            let mut tally = tally.lock().unwrap();
            tally.runs += 1;
            match outcome {
                Ok(kills) => kills.into_iter().for_each(|step| *tally.kills.entry(step).or_default() += 1),
                Err(_) => tally.failed_seeds.push(seed),
            }
            eprintln!("seed {seed}: {} of {wanted}", tally.kills.values().sum::<usize>());
        }
    };
    thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(work))));
    tally.into_inner().unwrap()
}
