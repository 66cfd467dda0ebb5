//! How soon the bot answers and what it costs a forge, as Markdown tables.
//!
//! `cargo bench --bench bot [-- NAME...]` runs the named sections, or all but `load` and `faults`. `--quick` shrinks
//! every size, to check the benchmark itself. `ATTRACTOR_BINARY` names another build of the server to measure.
//!
//! The real server talks to the tests' double of GitHub over loopback. So the times hold the double's own
//! work and no network's: on a real forge, add a round trip for each request that a table counts.

mod action;
#[path = "../common/choice.rs"]
mod choice;
mod faults;
mod finding;
mod history;
mod idle;
mod load;
mod memory;
mod requests;
#[path = "../common/sample.rs"]
mod sample;
mod start;
mod status;
mod sweep;
#[path = "../common/table.rs"]
mod table;
mod team;
mod traffic;
mod trips;
mod usage;
mod webhook;

#[path = "../../tests/forge"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod forge {
    pub mod client;
    pub mod git;
    pub mod gitea;
    pub mod github;
    pub mod patience;
    pub mod scenario;
    pub mod storm;
}

use std::process::ExitCode;
use std::{env, thread};

use choice::Choice;
use forge::{client, git, gitea, github, patience, scenario, storm};

type Section = fn(&Scale);

const SECTIONS: [(&str, Section); 13] = [
    ("webhook", webhook::measure),
    ("start", start::measure),
    ("requests", requests::measure),
    ("idle", idle::measure),
    ("action", action::measure),
    ("trips", trips::measure),
    ("history", history::measure),
    ("finding", finding::measure),
    ("sweep", sweep::measure),
    ("status", status::measure),
    ("memory", memory::measure),
    ("load", load::measure),
    ("faults", faults::measure),
];

/// How much to measure.
struct Scale {
    /// Webhooks to time, and as many health checks.
    deliveries: usize,
    /// Runs that work meanwhile.
    runs: usize,
    /// Sizes of the repositories to start a run in.
    files: [usize; 2],
    /// Starts to time, and sweeps to count.
    rounds: usize,
    /// Steps of the run whose requests are counted.
    steps: usize,
    /// Sizes of the fleets to put under load.
    repositories: &'static [usize],
    /// A usual size and ten times that: of a history, of a tree to find pipelines in, and of a pipeline.
    commits: [usize; 2],
    files_to_search: [usize; 2],
    nodes: [usize; 2],
    kinds_of_fault: usize,
    /// The most for one kind and one story.
    tellings_of_each: usize,
}

const FULL: Scale = Scale {
    deliveries: 2_000,
    runs: 20,
    files: [100, 20_000],
    rounds: 5,
    steps: 20,
    repositories: &[10, 100],
    commits: [5_000, 50_000],
    files_to_search: [5_000, 50_000],
    nodes: [50, 500],
    kinds_of_fault: storm::KINDS.len(),
    tellings_of_each: usize::MAX,
};
const QUICK: Scale = Scale {
    deliveries: 100,
    runs: 3,
    files: [10, 500],
    rounds: 1,
    steps: 4,
    repositories: &[3],
    commits: [10, 100],
    files_to_search: [10, 100],
    nodes: [2, 20],
    kinds_of_fault: storm::QUICK,
    tellings_of_each: 1,
};

fn main() -> ExitCode {
    let choice = match Choice::among(&SECTIONS.map(|(name, _)| name)) {
        Ok(choice) => choice,
        Err(code) => return code,
    };
    println!(
        "attractor {} ({} build), {} cores, files under `{}`.",
        env!("CARGO_PKG_VERSION"),
        match env::var_os("ATTRACTOR_BINARY") {
            Some(_) => "another",
            None if cfg!(debug_assertions) => "debug",
            None => "release",
        },
        thread::available_parallelism().expect("the number of cores"),
        env::temp_dir().display(),
    );
    for (name, measure) in SECTIONS.into_iter().filter(|(name, _)| choice.includes(name)) {
        println!("\n## {name}");
        measure(if choice.is_quick { &QUICK } else { &FULL });
    }
    ExitCode::SUCCESS
}
