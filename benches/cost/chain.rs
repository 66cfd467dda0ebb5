//! Runs pipelines of commands under `attractor`.

use std::path::PathBuf;

use serde_json::Value;

use crate::lab::{Lab, now, output};
use crate::repository::Repository;

/// A run that succeeded: when it was launched, when it had exited, and its branch.
pub struct Ran {
    pub launched: f64,
    pub exited: f64,
    pub run_ref: String,
}

/// Runs `script` as each of `steps` steps. It must append one line to the edited file.
pub fn run(repository: &Repository, script: &str, steps: usize) -> Ran {
    let ran = run_graph(repository, &statements(script, steps));
    repository.check_recorded(&ran.run_ref, steps);
    ran
}

/// The statements lead from `start` to `done`.
pub fn run_graph(repository: &Repository, statements: &str) -> Ran {
    run_graph_with(repository, statements, &[])
}

pub fn run_graph_with(repository: &Repository, statements: &str, variables: &[(String, String)]) -> Ran {
    let mut command = repository.lab.attractor(&repository.path);
    command.args(["run", "--json"]).arg(file(repository.lab, statements)).envs(variables.iter().cloned());

    let launched = now();
    let report = output(&mut command);
    let exited = now();

    let report: Value = serde_json::from_str(&report).expect("a JSON report");
    assert_eq!(report["status"], "succeeded", "{report}");
    Ran { launched, exited, run_ref: report["run_ref"].as_str().expect("the run's branch").to_owned() }
}

pub fn file(lab: &Lab, statements: &str) -> PathBuf {
    lab.write(
        "chain.dot",
        &format!("digraph {{\nstart [shape=Mdiamond]\ndone [shape=Msquare]\n{statements}\n}}\n"),
    )
}

/// The attributes of a node that runs `script`.
pub fn command(script: &str) -> String {
    format!("[shape=parallelogram, tool_command=\"{}\"]", script.replace('"', "\\\""))
}

pub fn statements(script: &str, steps: usize) -> String {
    let nodes: String = (1..=steps).map(|step| format!("s{step} {}\n", command(script))).collect();
    let chain: String = (1..=steps).map(|step| format!("s{step} -> ")).collect();
    format!("{nodes}start -> {chain}done")
}
