//! What a run costs before its first step and after its last, beside a linked worktree of git's.

use std::fs;
use std::path::Path;

use crate::Scale;
use crate::chain;
use crate::lab::{Lab, STAMP, interleave, now};
use crate::repository::{EDITED_FILE, Repository};
use crate::table::{self, count, median, ratio, time};

/// The seconds that one run spent on each side of its only command.
struct Ends {
    start: f64,
    finish: f64,
}

pub fn measure(lab: &Lab, scale: &Scale) {
    // The work between the two stamps is in neither figure. It leaves proof of a whole checkout.
    let script = format!(
        r#"{STAMP}; {{ pwd; find src -type f | wc -l; }} > "$HOME/seen"; echo step >> {EDITED_FILE}; {STAMP}"#
    );
    let (mut starts, mut finishes) = (Vec::new(), Vec::new());
    for files in scale.files {
        let repository = Repository::generate(lab, files);
        let [ours, git, parallel_git] = interleave(
            scale.rounds,
            [
                &|| {
                    let ran = chain::run(&repository, &script, 1);
                    ends(&repository, ran.launched, ran.exited)
                },
                &|| with_git(&repository, &script, &[]),
                &|| with_git(&repository, &script, &["-c", "checkout.workers=0"]),
            ],
        );
        let [start, git_start, parallel_start] =
            [&ours, &git, &parallel_git].map(|runs| median(runs.iter().map(|run| run.start)));
        starts.push([
            count(files),
            time(start),
            time(git_start),
            ratio(start, git_start),
            time(parallel_start),
            ratio(start, parallel_start),
        ]);
        let [finish, git_finish] = [&ours, &git].map(|runs| median(runs.iter().map(|run| run.finish)));
        finishes.push([count(files), time(finish), time(git_finish), ratio(finish, git_finish)]);
    }
    table::print(
        &format!("From launch until the first command runs; medians of {} runs.", scale.rounds),
        ["Files", "`attractor run`", "`git worktree add`", "Ratio", "git, `checkout.workers=0`", "Ratio"],
        &starts,
    );
    table::print(
        "From the end of the last command until exit. Only attractor also records the step.",
        ["Files", "`attractor run`", "`git worktree remove --force`", "Ratio"],
        &finishes,
    );
}

fn with_git(repository: &Repository, script: &str, options: &[&str]) -> Ends {
    let launched = now();
    let worktree = repository.add_worktree(options);
    repository.lab.bash(&worktree, script);
    repository.remove_worktree();
    ends(repository, launched, now())
}

fn ends(repository: &Repository, launched: f64, exited: f64) -> Ends {
    let stamps = repository.lab.take_stamps(2);
    let seen = fs::read_to_string(repository.lab.root().join("seen")).expect("the command's notes");
    let (worktree, files) = seen.split_once('\n').expect("a folder and a count");
    assert_eq!(files.trim(), repository.files.to_string(), "the checkout was not whole");
    assert!(!Path::new(worktree).exists(), "the worktree outlived the run");
    Ends { start: stamps[0] - launched, finish: exited - stamps[1] }
}
