//! What parallel branches cost: in time beside one branch, and each by itself on a large repository.

use serde_json::Value;

use crate::Scale;
use crate::lab::{Lab, interleave, now, output};
use crate::repository::Repository;
use crate::table::{self, count, median, ratio, time};

const MANY: usize = 8;

pub fn measure(lab: &Lab, scale: &Scale) {
    let [small, large] = scale.files;
    let repository = Repository::generate(lab, small);
    let sleeping = |branches| fan_out(&repository, branches, "sleep 1");
    let [one, many] = interleave(scale.rounds, [&|| sleeping(1), &|| sleeping(MANY)]).map(median);
    table::print(
        &format!(
            "Branches that each sleep a second and write a file; whole runs, medians of {}.",
            scale.rounds
        ),
        ["Files", "One branch", "Eight branches", "Ratio"],
        &[[count(small), time(one), time(many), ratio(many, one)]],
    );
    drop(repository);

    let rows = [small, large].map(|files| {
        let repository = Repository::generate(lab, files);
        let with_git = || {
            let began = now();
            repository.add_worktree(&[]);
            repository.remove_worktree();
            now() - began
        };
        let idle = |branches| fan_out(&repository, branches, "true");
        let [one, many, git] = interleave(scale.rounds, [&|| idle(1), &|| idle(MANY), &with_git]).map(median);
        let each = (many - one) / (MANY - 1) as f64;
        [count(files), time(each), time(git), ratio(each, git)]
    });
    table::print(
        "One more branch: its worktree, its checkpoint, its merge and its removal.",
        ["Files", "A branch", "`git worktree add` and `remove`", "Ratio"],
        &rows,
    );
}

/// The seconds that a whole run takes.
fn fan_out(repository: &Repository, branches: usize, script: &str) -> f64 {
    let branch = |n| {
        format!(
            "b{n} [shape=parallelogram, tool_command=\"{script}; echo {n} >b{n}\"] split -> b{n} -> join\n"
        )
    };
    let pipeline = format!(
        "digraph {{ start [shape=Mdiamond] exit [shape=Msquare] split [shape=component, max_parallel={MANY}]\n\
         join [shape=tripleoctagon] start -> split join -> exit\n{}}}",
        (0..branches).map(branch).collect::<String>()
    );
    let mut command = repository.lab.attractor(&repository.path);
    command.args(["run", "--json"]).arg(repository.lab.write("fan-out.dot", &pipeline));

    let began = now();
    let report = output(&mut command);
    let took = now() - began;

    let report: Value = serde_json::from_str(&report).expect("a JSON report");
    let run = report["run_ref"].as_str().expect("the run's branch");
    let merged = output(repository.git().args(["diff", "--name-only", "main", run, "--", "b*"]));
    assert_eq!(merged.lines().count(), branches, "the merge lacks a branch's file");
    took
}
