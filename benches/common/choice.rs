//! What the command line asks of a benchmark.

use std::env;
use std::process::ExitCode;

/// Sections that take many minutes, and run only when they are named.
const SOAKS: [&str; 2] = ["load", "faults"];

pub struct Choice {
    pub is_quick: bool,
    /// With none named, all but the soaks are wanted.
    sections: Vec<String>,
}

impl Choice {
    /// Or the code to exit with, if there is nothing to measure.
    pub fn among(names: &[&str]) -> Result<Self, ExitCode> {
        let mut sections: Vec<String> = env::args().skip(1).collect();
        let mut take_flag = |flag: &str| sections.extract_if(.., |argument| argument == flag).count() > 0;
        // `cargo test --all-targets` runs a benchmark too, but only `cargo bench` passes the flag.
        if !take_flag("--bench") {
            return Err(ExitCode::SUCCESS);
        }
        let is_quick = take_flag("--quick");
        if let Some(unknown) = sections.iter().find(|section| !names.contains(&section.as_str())) {
            eprintln!("error: there is no section `{unknown}`; choose from {}", names.join(", "));
            return Err(ExitCode::from(2));
        }
        Ok(Self { is_quick, sections })
    }

    pub fn includes(&self, name: &str) -> bool {
        self.sections.is_empty() && !SOAKS.contains(&name)
            || self.sections.iter().any(|section| section == name)
    }
}
