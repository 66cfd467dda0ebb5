//! What grows with a repository's files and history: finding its pipelines, and a whole run to a commit.
//!
//! `REPOSITORY` names a real one to clone and measure as well.

use std::{env, fs};

use crate::lab::{Lab, interleave, now, output, timed};
use crate::repository::Repository;
use crate::table::{self, count, median, ratio, time};
use crate::{Scale, chain};

const SCRIPT: &str = "echo $BASHPID > made-by-a-step";
const PIPELINE: &str = "digraph { start [shape=Mdiamond] done [shape=Msquare] start -> done }";

pub fn measure(lab: &Lab, scale: &Scale) {
    let [_, most] = scale.files;
    let generated = [most / 10, most].into_iter().map(|size| Repository::generate(lab, size).deepened(size));
    let real = env::var_os("REPOSITORY").into_iter().map(|source| Repository::clone_of(lab, &source));
    let rows: Vec<_> = generated.chain(real).map(|repository| row(&repository, scale)).collect();
    table::print(
        &format!(
            "Search: `attractor validate` beside `git ls-files`. Run: a command and the commit step, beside `git worktree add`, \
             `add`, `commit` and `worktree remove`. Medians of {}.",
            scale.long_rounds
        ),
        ["Files", "Commits", "Refs", "Search", "Ratio to git", "Run", "Ratio to git"],
        &rows,
    );
}

fn row(repository: &Repository, scale: &Scale) -> [String; 7] {
    let lines = |arguments: &[&str]| count(output(repository.git().args(arguments)).lines().count());
    let [commits, refs] = [lines(&["rev-list", "HEAD"]), lines(&["for-each-ref"])];
    fs::write(repository.path.join("sought.dot"), PIPELINE).expect("room for a pipeline");
    let search = || {
        let (seconds, said) = timed(repository.lab.attractor(&repository.path).arg("validate"));
        assert!(said.contains("1 pipeline"), "{said}");
        seconds
    };
    let list = || timed(repository.git().args(["ls-files", "-co", "--exclude-standard", "*.dot"])).0;
    let [search, list] = interleave(scale.rounds, [&search, &list]).map(median);

    let ours = || {
        let graph =
            format!("work {} save [type=commit] start -> work -> save -> done", chain::command(SCRIPT));
        let run = chain::run_graph(repository, &graph);
        output(repository.git().arg("show").arg(format!("{}:made-by-a-step", run.run_ref)));
        run.exited - run.launched
    };
    let with_git = || {
        let began = now();
        repository
            .lab
            .bash(&repository.add_worktree(&[]), &format!("{SCRIPT}; git add -A && git commit -qm step"));
        repository.remove_worktree();
        now() - began
    };
    let [ours, git] = interleave(scale.long_rounds, [&ours, &with_git]).map(median);
    [count(repository.files), commits, refs, time(search), ratio(search, list), time(ours), ratio(ours, git)]
}
