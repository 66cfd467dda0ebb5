//! Taking in what a step prints, and looking for secrets in what it writes.

use crate::lab::{Lab, STAMP, interleave};
use crate::repository::Repository;
use crate::table::{self, median, ratio, time};
use crate::{Scale, chain};

const SECRETS: usize = 20;

pub fn measure(lab: &Lab, scale: &Scale) {
    let repository = Repository::generate(lab, 100);
    let secrets =
        (0..SECRETS).map(|n| (format!("SERVICE_{n}_TOKEN"), format!("{:032x}", fastrand::u128(..))));
    let secrets: Vec<_> = secrets.collect();
    let mut rows = Vec::new();
    for megabytes in [scale.megabytes / 10, scale.megabytes] {
        let text = lab.root().join("printed");
        lab.bash(lab.root(), &format!("base64 /dev/urandom | head -c {megabytes}MB > printed"));
        for (name, script) in [("prints", "cat {} "), ("writes", "{ cat {}; echo $BASHPID; } > made")] {
            let script = format!("{STAMP}; {}", script.replace("{}", &text.to_string_lossy()));
            let gap =
                || lab.take_stamps(2).into_iter().reduce(|first, last| last - first).expect("two stamps");
            let graph =
                format!("a {} b {} start -> a -> b -> done", chain::command(&script), chain::command(STAMP));
            let run = |secrets: &[(String, String)]| {
                chain::run_graph_with(&repository, &graph, secrets);
                gap()
            };
            let plain = || {
                let worktree = repository.add_worktree(&[]);
                lab.bash(
                    &worktree,
                    &format!("{{ {script}; }} | tail -c 256K >/dev/null; git add -A; {STAMP}"),
                );
                repository.remove_worktree();
                gap()
            };
            let [guarded, unguarded, plain] =
                interleave(scale.long_rounds, [&|| run(&secrets), &|| run(&[]), &plain]).map(median);
            rows.push([
                format!("{name} {megabytes} MB"),
                time(guarded),
                ratio(guarded, unguarded),
                ratio(guarded, plain),
            ]);
        }
    }
    table::print(
        &format!(
            "A whole step, with {SECRETS} secrets in the environment; medians of {}.",
            scale.long_rounds
        ),
        ["The step", "attractor", "Ratio to no secrets", "Ratio to `| tail` and `git add`"],
        &rows,
    );
}
