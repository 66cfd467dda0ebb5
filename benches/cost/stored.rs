//! The commands that read runs, as the runs pile up.

use serde_json::Value;

use crate::Scale;
use crate::lab::{Lab, interleave, timed};
use crate::repository::Repository;
use crate::table::{self, count, median, ratio, time};

const FILES: usize = 100;
const PIPELINE: &str = r#"digraph { start [shape=Mdiamond] done [shape=Msquare]
    work [shape=parallelogram, tool_command="echo $$ | tee made"] ask [shape=hexagon] save [type=commit]
    start -> work -> ask  ask -> save [label=Approve]  save -> done }"#;
const COMMANDS: [&str; 6] =
    ["status", "list", "status RUN", "logs RUN", "diff RUN", "resume RUN --answer approve"];

pub fn measure(lab: &Lab, scale: &Scale) {
    let (repository, mut waiting) = (Repository::generate(lab, FILES), Vec::new());
    let pipeline = lab.write("gated.dot", PIPELINE);
    let sizes = [scale.stored_runs / 10, scale.stored_runs];
    let mut stored = 0;
    let [few, many] = sizes.map(|runs| {
        for _ in std::mem::replace(&mut stored, runs)..runs {
            let (_, report) = timed(lab.attractor(&repository.path).args(["run", "--json"]).arg(&pipeline));
            let report: Value = serde_json::from_str(&report).expect("a JSON report");
            assert_eq!(report["status"], "waiting");
            waiting.push(report["run"].as_str().expect("the run's id").to_owned());
        }
        let chosen = waiting.split_off(waiting.len() - scale.rounds);
        COMMANDS.map(|command| {
            let next = std::cell::RefCell::new(chosen.iter());
            let ours = || {
                let line = command.replace("RUN", next.borrow_mut().next().expect("a run for each round"));
                timed(lab.attractor(&repository.path).args(line.split(' '))).0
            };
            let git = || timed(repository.git().args(["branch", "-v", "--sort=-committerdate"])).0;
            interleave(scale.rounds, [&ours, &git]).map(median)
        })
    });
    let rows = std::array::from_fn::<_, { COMMANDS.len() }, _>(|row| {
        let ([before, _], [after, git]) = (few[row], many[row]);
        [format!("`{}`", COMMANDS[row]), time(before), time(after), ratio(after, before), ratio(after, git)]
    });
    let [few, many] = sizes.map(|runs| format!("{} runs", count(runs)));
    table::print(
        &format!("Commands among stored runs; medians of {}.", scale.rounds),
        ["Command", &few, &many, "Growth", "Ratio to `git branch -v`, with the many"],
        &rows,
    );
}
