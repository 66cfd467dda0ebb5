//! What `attractor` costs beside plain git, as Markdown tables of medians.
//!
//! `cargo bench --bench cost [-- NAME...]` runs the named sections, or all of them. `--quick` shrinks
//! every size, to check the benchmark itself. Repositories are made under `TMPDIR`, which therefore
//! chooses the file system that is measured. `ATTRACTOR_BINARY` names another build to measure, and
//! `PAS` the program of that runner, to validate beside.
//!
//! The sides of a comparison take turns, so a change in the machine's load reaches them all. Every run
//! is checked for having done its work, outside the measured time.

mod chain;
mod changes;
#[path = "../common/choice.rs"]
mod choice;
mod lab;
mod library;
mod limits;
mod parallel;
mod proxy;
mod redaction;
mod repository;
#[path = "../common/sample.rs"]
mod sample;
mod sandbox;
mod start;
mod step;
mod stored;
#[path = "../common/table.rs"]
mod table;
mod validate;
mod whole;

/// The tests' forge and the team that uses it.
#[path = "../../tests/forge"]
#[allow(dead_code, unused_imports, reason = "a benchmark needs only part of it")]
mod forge {
    pub mod client;
    pub mod git;
    pub mod gitea;
    pub mod github;
    pub mod patience;
    pub mod scenario;
}

use std::process::ExitCode;
use std::{env, thread};

use choice::Choice;
use forge::{client, git, gitea, github, patience, scenario};
use lab::{Lab, output};

type Section = fn(&Lab, &Scale);

const SECTIONS: [(&str, Section); 13] = [
    ("validate", validate::measure),
    ("limits", limits::measure),
    ("start", start::measure),
    ("step", step::measure),
    ("long", step::long),
    ("changes", changes::measure),
    ("whole", whole::measure),
    ("stored", stored::measure),
    ("library", library::measure),
    ("redaction", redaction::measure),
    ("parallel", parallel::measure),
    ("proxy", proxy::measure),
    ("sandbox", sandbox::measure),
];

/// How much to measure.
struct Scale {
    /// Sizes of the pipelines to validate.
    nodes: [usize; 3],
    /// Sizes of the repositories, the smaller first.
    files: [usize; 2],
    /// How many turns each side of a comparison takes.
    rounds: usize,
    /// The same where a turn takes seconds.
    long_rounds: usize,
    stored_runs: usize,
    /// What a step prints or writes.
    megabytes: usize,
    /// Measured steps in one turn of `step`, and at each end of a long chain.
    steps: usize,
    /// Steps in a long chain.
    long_chain: usize,
}

const FULL: Scale = Scale {
    nodes: [15, 10_000, 100_000],
    files: [1_000, 50_000],
    rounds: 7,
    long_rounds: 3,
    stored_runs: 1_000,
    megabytes: 200,
    steps: 50,
    long_chain: 1_000,
};
const QUICK: Scale = Scale {
    nodes: [15, 100, 1_000],
    files: [100, 1_000],
    rounds: 2,
    long_rounds: 1,
    stored_runs: 30,
    megabytes: 10,
    steps: 10,
    long_chain: 100,
};

fn main() -> ExitCode {
    let choice = match Choice::among(&SECTIONS.map(|(name, _)| name)) {
        Ok(choice) => choice,
        Err(code) => return code,
    };
    let scale = if choice.is_quick { QUICK } else { FULL };
    let lab = Lab::new();
    print_conditions(&lab);
    for (name, measure) in SECTIONS {
        if choice.includes(name) {
            println!("\n## {name}");
            measure(&lab, &scale);
        }
    }
    ExitCode::SUCCESS
}

fn print_conditions(lab: &Lab) {
    println!(
        "{} ({} build), {}, {} cores, files under `{}`.",
        output(lab.attractor(lab.root()).arg("--version")),
        if cfg!(debug_assertions) { "debug" } else { "release" },
        output(lab.git(lab.root()).arg("--version")),
        thread::available_parallelism().expect("the number of cores"),
        env::temp_dir().display(),
    );
}
