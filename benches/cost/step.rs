//! What one step costs: the gap between the starts of two commands that each append a line to a file.

use std::fs;
use std::ops::Range;

use crate::lab::{Lab, STAMP, interleave, output};
use crate::repository::{EDITED_FILE, Repository, settle};
use crate::sample::LINES;
use crate::table::{self, count, median, ratio, time};
use crate::{Scale, chain};

/// The seconds from each step's start to the next one's, in one run.
type Gaps = Vec<f64>;

pub fn measure(lab: &Lab, scale: &Scale) {
    let rows = scale.files.map(|files| {
        let sides = compare(&Repository::generate(lab, files), scale.rounds, scale.steps + 1);
        row(count(files), sides.map(|runs| median_gap(&runs, 0..scale.steps)))
    });
    let caption = format!(
        "One step; medians of {} runs of {} steps. Own cost is the total less the command alone.",
        scale.rounds, scale.steps
    );
    table::print(&caption, header("Files"), &rows);
}

/// Shows whether a step costs more for the steps before it.
pub fn long(lab: &Lab, scale: &Scale) {
    let [files, _] = scale.files;
    let rounds = scale.long_rounds;
    let sides = compare(&Repository::generate(lab, files), rounds, scale.long_chain);
    // The last step has no next one to end its gap.
    let gaps = scale.long_chain - 1;
    let [(early_row, early), (late_row, late)] = [0..scale.steps, gaps - scale.steps..gaps].map(|window| {
        let medians = sides.each_ref().map(|runs| median_gap(runs, window.clone()));
        (row(format!("{} to {}", window.start + 1, window.end), medians), medians)
    });
    let caption = format!(
        "One step, early and late in a chain of {}, with {} files; medians of {rounds} runs.",
        count(scale.long_chain),
        count(files),
    );
    table::print(&caption, header("Steps"), &[early_row, late_row]);
    let [alone, git, ours] = [0, 1, 2].map(|side| ratio(late[side], early[side]));
    println!(
        "\nA late step's total over an early one's: attractor {ours}, git {git}, the command alone {alone}."
    );
}

fn header(first: &str) -> [&str; 8] {
    [first, "Command alone", "attractor, total", "git, total", "Ratio", "attractor, own", "git, own", "Ratio"]
}

fn row(name: String, [alone, git, ours]: [f64; 3]) -> [String; 8] {
    let (own, git_own) = (ours - alone, git - alone);
    [
        name,
        time(alone),
        time(ours),
        time(git),
        ratio(ours, git),
        time(own),
        time(git_own),
        ratio(own, git_own),
    ]
}

fn median_gap(runs: &[Gaps], window: Range<usize>) -> f64 {
    median(runs.iter().flat_map(|gaps| gaps[window.clone()].iter().copied()))
}

/// The runs of the command alone, with git, and under attractor, in that order.
fn compare(repository: &Repository, rounds: usize, steps: usize) -> [Vec<Gaps>; 3] {
    let script = format!("{STAMP}; echo step >> {EDITED_FILE}");
    let turn = |run: &dyn Fn()| -> Gaps {
        run();
        repository.lab.take_stamps(steps).windows(2).map(|pair| pair[1] - pair[0]).collect()
    };
    interleave(
        rounds,
        [
            &|| turn(&|| alone(repository, &script, steps)),
            &|| turn(&|| with_git(repository, &script, steps)),
            &|| turn(&|| _ = chain::run(repository, &script, steps)),
        ],
    )
}

fn alone(repository: &Repository, script: &str, steps: usize) {
    for _ in 0..steps {
        repository.lab.bash(&repository.path, script);
    }
    let text = fs::read_to_string(repository.path.join(EDITED_FILE)).expect("the edited file");
    assert_eq!(text.lines().count(), LINES + steps, "the steps' changes are missing");
    output(repository.git().args(["restore", EDITED_FILE]));
}

fn with_git(repository: &Repository, script: &str, steps: usize) {
    let worktree = repository.add_worktree(&[]);
    let git = || repository.lab.git(&worktree);
    settle(git());
    for _ in 0..steps {
        repository.lab.bash(&worktree, script);
        output(git().args(["add", "-A"]));
        output(git().args(["commit", "-qm", "step"]));
    }
    repository.check_recorded(&output(git().args(["rev-parse", "HEAD"])), steps);
    repository.remove_worktree();
}
