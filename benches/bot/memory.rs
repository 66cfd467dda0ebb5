//! What the server keeps in memory: idle, and through a long run.

use std::time::Duration;

use crate::Scale;
use crate::table;
use crate::team::{Account, chain, with_pipeline};
use crate::usage::Usage;

const SILENCE: Duration = Duration::from_secs(3);

pub fn measure(scale: &Scale) {
    let steps = scale.steps * 15;
    let team =
        with_pipeline(Account::Token, &chain("echo step >> log", steps, "exit")).without_sweeps().start();
    let row = |when: &str| {
        team.wait_for_silence(SILENCE);
        let usage = Usage::of(team.server_ids()[0]);
        [when.to_owned(), format!("{:.1} MB", usage.heap_mb), format!("{:.1} MB", usage.peak_mb)]
    };
    let idle = row("Idle, after its first sweep");
    let pull = team.alice().opens_pull_request("feature", &[("a.txt", "text\n")]);
    team.alice().comments(pull, "/attractor run");
    team.wait_for_comment(pull, "succeeded");
    table::print(
        "One server on one repository. The peak is of all that is resident, the program's own pages too.",
        ["When", "Heap and stacks", "Peak"],
        &[idle, row(&format!("After a run of {steps} steps"))],
    );
}
