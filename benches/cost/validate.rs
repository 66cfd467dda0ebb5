//! How long `attractor validate` takes, from launch to exit, as a pipeline grows.

use std::env;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::Scale;
use crate::lab::{Lab, interleave, output, timed};
use crate::table::{self, count, median, ratio, time};

const NODES_IN_PART: usize = 4;
/// The start, the commit step and the exit.
const FIXED_NODES: usize = 3;

pub fn measure(lab: &Lab, scale: &Scale) {
    // Validation looks for files from the root of the repository that it is run in.
    let folder = lab.root().join("pipelines");
    output(lab.git(lab.root()).args(["init", "-q"]).arg(&folder));
    let files = scale.nodes.map(|nodes| lab.write(&format!("pipelines/{nodes}.dot"), &pipeline(nodes)));

    // These runs are short, so they are noisier than the others and cheap to repeat.
    let rounds = scale.rounds * 3;
    let [floor, git, validations @ ..] = interleave(
        rounds,
        [
            &|| timed(lab.attractor(&folder).arg("--version")).0,
            &|| timed(lab.git(&folder).arg("--version")).0,
            &|| validate(lab.attractor(&folder), &files[0]),
            &|| validate(lab.attractor(&folder), &files[1]),
            &|| validate(lab.attractor(&folder), &files[2]),
        ],
    )
    .map(median);

    table::print(
        &format!("Start-up, the floor under every command; medians of {rounds} runs."),
        ["`attractor --version`", "`git --version`", "Ratio"],
        &[[time(floor), time(git), ratio(floor, git)]],
    );
    let rows = [0, 1, 2].map(|size| {
        let (nodes, seconds) = (scale.nodes[size], validations[size]);
        let bytes = files[size].metadata().expect("the pipeline's file").len();
        let each = format!("{:.1} µs", (seconds - floor) * 1e6 / nodes as f64);
        [count(nodes), count(bytes as usize), time(seconds), ratio(seconds, floor), each]
    });
    table::print(
        "One pipeline with no findings, checked with `--strict --pedantic`.",
        ["Nodes", "Bytes", "`attractor validate`", "Ratio to start-up", "Each node, less start-up"],
        &rows,
    );
    match env::var("PAS") {
        Ok(pas) => {
            beside_pas(lab, &pas, &folder, [0, 1].map(|size| (scale.nodes[size], &*files[size])), rounds)
        }
        Err(_) => println!("\nSet `PAS` to the path of that program, to compare with it."),
    }
}

fn beside_pas(lab: &Lab, pas: &str, folder: &Path, pipelines: [(usize, &Path); 2], rounds: usize) {
    let rows = pipelines.map(|(nodes, file)| {
        let seconds = |mut program: Command| timed(program.arg("validate").arg(file)).0;
        let sides = [&|| seconds(lab.attractor(folder)), &|| seconds(lab.command(pas, folder))]
            as [&dyn Fn() -> f64; 2];
        let [ours, theirs] = interleave(rounds, sides).map(median);
        [count(nodes), time(ours), time(theirs), ratio(ours, theirs)]
    });
    table::print(
        "The same files, with no options.",
        ["Nodes", "`attractor validate`", "`pas validate`", "Ratio"],
        &rows,
    );
}

fn validate(mut attractor: Command, file: &Path) -> f64 {
    let (seconds, report) =
        timed(attractor.args(["validate", "--strict", "--pedantic", "--format=json"]).arg(file));
    let report: Value = serde_json::from_str(&report).expect("a JSON report");
    assert_eq!(report["diagnostics"], json!([]));
    seconds
}

/// A pipeline of exactly `nodes` nodes, in parts that each plan, write, test (looping on failure) and
/// document. The wording is terse so that 100,000 nodes fit in the 8 MiB that a file may have,
/// and every value is quoted, as pas needs.
fn pipeline(nodes: usize) -> String {
    let mut text = String::from(
        "digraph release {\ngoal=\"Ship the release\"\nstart [shape=\"Mdiamond\"]\ndone [shape=\"Msquare\"]\n\
         commit [type=\"commit\"]\nnode [timeout=\"10m\"]\n",
    );
    let free = nodes - FIXED_NODES;
    let mut last = String::from("start");
    for n in 0..free / NODES_IN_PART {
        text += &format!(
            r#"p{n} [prompt="Plan part {n} of: $goal"]
w{n} [prompt="Write part {n}"]
t{n} [shape="parallelogram", script="make t{n}"]
d{n} [prompt="Document it"]
{last} -> p{n} -> w{n} -> t{n}
t{n} -> w{n} [condition="outcome=fail", loop_restart=true]
t{n} -> d{n} [condition="outcome=success"]
"#
        );
        last = format!("d{n}");
    }
    for n in 0..free % NODES_IN_PART {
        text += &format!("r{n} [prompt=\"Review the work\"]\n{last} -> r{n}\n");
        last = format!("r{n}");
    }
    text + &format!("{last} -> commit -> done\n}}\n")
}
