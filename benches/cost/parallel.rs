//! What parallel branches cost: in time beside one branch, and each by itself on a large repository.

use crate::lab::{Lab, interleave, now, output};
use crate::repository::Repository;
use crate::table::{self, count, median, ratio, time};
use crate::{Scale, chain};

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
        let [one, many, git] =
            interleave(scale.long_rounds, [&|| idle(1), &|| idle(MANY), &with_git]).map(median);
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
    let branch =
        |n| format!("b{n} {} split -> b{n} -> join\n", chain::command(&format!("{script}; echo {n} >b{n}")));
    let ran = chain::run_graph(
        repository,
        &format!(
            "split [shape=component, max_parallel={MANY}] join [shape=tripleoctagon] start -> split join -> done\n{}",
            (0..branches).map(branch).collect::<String>()
        ),
    );
    let merged = output(repository.git().args(["diff", "--name-only", "main", &ran.run_ref, "--", "b*"]));
    assert_eq!(merged.lines().count(), branches, "the merge lacks a branch's file");
    ran.exited - ran.launched
}
