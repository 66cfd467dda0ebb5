//! What the Action adds to a job, with the program at hand: its script that finds the program, and its first pass.

use std::time::Instant;

use serde_json::json;

use crate::Scale;
use crate::scenario::{Job, Team, program};
use crate::start::fill;
use crate::table::{self, count, median, time};
use crate::team::{Account, chain, with_pipeline};

const ACTION: &str = env!("CARGO_MANIFEST_DIR");

pub fn measure(scale: &Scale) {
    let mut rows = Vec::new();
    for files in scale.files {
        let team = with_pipeline(Account::Token, &chain("true", scale.steps, "exit")).in_actions().start();
        fill(&team, files);
        let pull = team.alice().proposes("feature");
        let cases: [(&str, &dyn Fn() -> Job); 3] = [
            ("Validation", &|| team.job("pull_request", json!({})).in_checkout(team.clone_as("alice"))),
            ("A review that answers nothing", &|| team.job_for_relay(&[pull])),
            ("A sweep that finds nothing", &|| team.job("schedule", json!({}))),
        ];
        for (name, job) in cases {
            let rounds = Vec::from_iter((0..scale.rounds).map(|_| steps(&team, job())));
            let seconds = median(rounds.iter().map(|(seconds, _)| *seconds));
            rows.push([name.to_owned(), count(files), time(seconds), count(rounds[0].1)]);
        }
    }
    let caption = format!("Medians of {} jobs, each of which starts with no mirror.", scale.rounds);
    table::print(&caption, ["Job", "Files", "The Action's steps", "API requests"], &rows);
}

/// The seconds that they take, and their requests.
pub fn steps(team: &Team, job: Job) -> (f64, usize) {
    let job = (job.with_env("GITHUB_ACTION_PATH", ACTION).with_env("RUNNER_OS", "Linux"))
        .with_env("ACTION_REPOSITORY", "")
        .with_env("BINARY", program().to_str().expect("a plain path"));
    let (earlier, began) = (team.github().requests().len(), Instant::now());
    for script in
        [r#"exec bash "$GITHUB_ACTION_PATH/action/find.sh""#, r#"exec "$BINARY" action --look-only"#]
    {
        let output = job.command("bash").args(["-c", script]).output().expect("bash");
        assert!(output.status.success(), "{output:?}");
    }
    let seconds = began.elapsed().as_secs_f64();
    let outputs = std::fs::read_to_string(&job.variables["GITHUB_OUTPUT"]).expect("the program's path");
    assert!(!outputs.contains("has-work"), "the Action would have gone on");
    (seconds, team.github().requests()[earlier..].iter().filter(|it| it.path.starts_with("/api/")).count())
}
