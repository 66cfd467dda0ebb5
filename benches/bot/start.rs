//! How long someone waits after `/attractor run`: for the reaction, and for the first step.

use std::time::{Duration, Instant};
use std::{array, fs, thread};

use crate::client::OWNER;
use crate::git::Git;
use crate::scenario::Team;
use crate::table::{self, count, median, time};
use crate::team::{Account, chain, with_pipeline};
use crate::traffic::{API, Kind, tally};
use crate::{Scale, sample};

pub const SILENCE: Duration = Duration::from_millis(500);
const RESOLUTION: Duration = Duration::from_millis(1);
const PATIENCE: Duration = Duration::from_mins(2);

/// The seconds since the comment was sent, and the bot's API requests and git exchanges by then.
type Moment = [f64; 3];

pub fn measure(scale: &Scale) {
    let rows = scale.files.map(|files| {
        let mut team =
            with_pipeline(Account::Token, &chain(": > {scratch}/begun", 1, "exit")).without_sweeps().start();
        fill(&team, files);
        let pull = propose(&team);
        let (mut cold, mut warm) = (Vec::new(), Vec::new());
        for _ in 0..scale.rounds {
            team.restart_server();
            cold.push(start_a_run(&team, pull));
            warm.push(start_a_run(&team, pull));
        }
        [row(files, "warm", &warm), row(files, "cold", &cold)]
    });
    let caption = format!(
        "From sending a comment on a pull request; medians of {} runs. A cold server has no mirror. Requests are \
         those answered by then: to the API + git's fetches and pushes.",
        scale.rounds
    );
    let header = ["Files", "Mirror", "Reaction", "Requests", "First step", "Requests"];
    table::print(&caption, header, rows.as_flattened());
}

fn row(files: usize, mirror: &str, runs: &[[Moment; 2]]) -> [String; 6] {
    let [(reaction, before_reaction), (step, before_step)] = array::from_fn(|moment| {
        let [seconds, api, git] = array::from_fn(|figure| median(runs.iter().map(|run| run[moment][figure])));
        (time(seconds), format!("{api} + {git}"))
    });
    [count(files), mirror.into(), reaction, before_reaction, step, before_step]
}

/// Fills the default branch, and pushes a branch `feature` that changes one file.
pub fn fill(team: &Team, files: usize) {
    let clone = team.clone_as(OWNER);
    let git = Git::new(clone.path(), OWNER);
    for (path, text) in sample::files(files) {
        let path = clone.path().join(path);
        fs::create_dir_all(path.parent().expect("a folder")).and_then(|()| fs::write(path, text)).unwrap();
    }
    // Housekeeping would go on in the background, into the measured time.
    git.run(&["config", "maintenance.auto", "false"]);
    git.run(&["add", "--all"]);
    git.run(&["commit", "--quiet", "--message", "Add files"]);
    fs::write(clone.path().join("README.md"), "# Changed\n").unwrap();
    git.run(&["commit", "--all", "--message", "Change a file"]);
    // The server hears of none of this, and so need not finish a fetch before it can restart.
    team.github().mute_webhooks(true);
    git.run(&["push", "origin", "HEAD~:refs/heads/main", "HEAD:refs/heads/feature"]);
}

/// Opens a pull request from `feature`, and has webhooks sent again.
pub fn propose(team: &Team) -> u64 {
    let pull = team.alice().proposes("feature");
    team.github().mute_webhooks(false);
    // The pull request gets its validate check now, as it would have on being opened.
    team.alice().comments(pull, "/attractor status");
    team.wait_for_check(&team.head_of("feature"), "attractor/validate", "success");
    pull
}

/// When the reaction came, and when the first step began.
pub fn start_a_run(team: &Team, pull: u64) -> [Moment; 2] {
    team.wait_for_silence(SILENCE);
    let (alice, begun, earlier) = (team.alice(), team.scratch().join("begun"), team.traffic().len());
    let (logged, sent) = (team.github().requests().len(), Instant::now());
    let comment = alice.comments(pull, "/attractor run");
    let when = |has_happened: &dyn Fn() -> bool| {
        while !has_happened() {
            assert!(sent.elapsed() < PATIENCE, "the run did not start");
            thread::sleep(RESOLUTION);
        }
        let (seconds, requests) = (sent.elapsed().as_secs_f64(), team.traffic().split_off(earlier));
        [seconds, tally(&requests, API) as f64, tally(&requests, &[Kind::Refs]) as f64]
    };
    let reaction =
        when(&|| team.github().requests()[logged..].iter().any(|it| it.path.ends_with("/reactions")));
    let step = when(&|| begun.exists());

    team.wait_until("the run has succeeded", || {
        let run = format!("pr{pull}-{comment}");
        team.bot_comments(pull).iter().any(|text| text.contains(&run) && text.contains("succeeded"))
    });
    fs::remove_file(begun).unwrap();
    [reaction, step]
}
