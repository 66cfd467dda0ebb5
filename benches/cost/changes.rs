//! What it costs to record a step that does much: from the end of its command until the next one starts.

use crate::lab::{Lab, STAMP, interleave, output};
use crate::repository::{EDITED_FILE, Repository, settle};
use crate::table::{self, count, median, ratio, time};
use crate::{Scale, chain};

struct Case {
    name: String,
    script: String,
    /// The pipeline's commit step comes between the two commands.
    commits: bool,
}

pub fn measure(lab: &Lab, scale: &Scale) {
    let [_, most] = scale.files;
    let mut rows = Vec::new();
    for files in [most / 10, most] {
        let repository = Repository::generate(lab, files);
        for case in cases(files) {
            let sides =
                [&|| ours(&repository, &case), &|| with_git(&repository, &case)] as [&dyn Fn() -> f64; 2];
            let [ours, git] = interleave(scale.long_rounds, sides).map(median);
            rows.push([case.name, count(files), time(ours), time(git), ratio(ours, git)]);
        }
    }
    table::print(
        &format!("From the end of a command until the next starts; medians of {} runs.", scale.long_rounds),
        ["The step", "Files", "attractor", "`git add -A && git commit`", "Ratio"],
        &rows,
    );
}

fn cases(files: usize) -> [Case; 5] {
    let (changed, megabytes, edit) = (files / 5, files / 500, format!("echo $BASHPID >> {EDITED_FILE}"));
    let case = |name: String, script: String| Case { name, script, commits: false };
    let some = format!("git ls-files src | head -n {changed}");
    [
        case(
            format!("changes {} files", count(changed)),
            format!("{some} | while read -r f; do echo $BASHPID >> $f; done"),
        ),
        case(
            format!("writes a binary of {megabytes} MB"),
            format!("head -c {megabytes}MB /dev/urandom > big.bin"),
        ),
        case(
            format!("puts {} files in an ignored `node_modules`", count(changed)),
            format!(
                "{edit}; echo node_modules > .gitignore; mkdir node_modules; {some} | xargs cp --parents -t node_modules"
            ),
        ),
        case("edits a file and stages it".into(), format!("{edit}; git add {EDITED_FILE}")),
        Case { commits: true, ..case("edits a file, and the commit step follows".into(), edit) },
    ]
}

fn ours(repository: &Repository, case: &Case) -> f64 {
    let (first, second) = (chain::command(&format!("{}; {STAMP}", case.script)), chain::command(STAMP));
    let between = if case.commits { "save [type=commit] a -> save -> b" } else { "a -> b" };
    let run =
        chain::run_graph(repository, &format!("a {first} b {second} start -> a {between} b -> done")).run_ref;
    let recorded =
        output(repository.git().args(["diff", "--name-only", "main", &run, "--", "src", "big.bin"]));
    assert!(!recorded.is_empty(), "the run lacks the step's changes");
    gap(repository.lab)
}

fn with_git(repository: &Repository, case: &Case) -> f64 {
    let worktree = repository.add_worktree(&[]);
    settle(repository.lab.git(&worktree));
    repository
        .lab
        .bash(&worktree, &format!("{}; {STAMP}; git add -A && git commit -qm step && {STAMP}", case.script));
    repository.remove_worktree();
    gap(repository.lab)
}

fn gap(lab: &Lab) -> f64 {
    let stamps = lab.take_stamps(2);
    stamps[1] - stamps[0]
}
