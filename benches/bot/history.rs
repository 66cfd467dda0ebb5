//! What a deep history costs each door: the first fetch, and the later ones.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::time::Instant;

use serde_json::json;

use crate::client::OWNER;
use crate::git::Git;
use crate::scenario::Team;
use crate::start::{propose, start_a_run};
use crate::table::{self, count, median, time};
use crate::team::{Account, chain, with_pipeline};
use crate::{Scale, action, sample};

const FILES: usize = 1_000;
const ROUNDS: usize = 3;

pub fn measure(scale: &Scale) {
    let rows = scale.commits.map(|commits| {
        let setup = || with_pipeline(Account::Token, &chain(": > {scratch}/begun", 1, "exit"));
        let (mut team, in_actions) = (setup().without_sweeps().start(), setup().in_actions().start());
        [&team, &in_actions].into_iter().for_each(|team| deepen(team, commits));
        let pull = propose(&team);
        let rounds = [(); ROUNDS].map(|()| {
            let began = Instant::now();
            team.clone_as(OWNER);
            let clone = began.elapsed().as_secs_f64();
            team.restart_server();
            let [_, [first, ..]] = start_a_run(&team, pull);
            team.alice().pushes("main", &[("news.txt", &format!("{began:?}"))]);
            let [_, [later, ..]] = start_a_run(&team, pull);
            [clone, first, later, action::steps(&in_actions, in_actions.job("schedule", json!({}))).0]
        });
        let [clone, first, later, sweep] = [0, 1, 2, 3].map(|at| time(median(rounds.map(|round| round[at]))));
        [count(commits), clone, first, later, sweep]
    });
    let caption = format!("Medians of {ROUNDS}. Each commit changes one of {} files.", count(FILES));
    let header = [
        "Commits",
        "`git clone`",
        "Comment → first step, with no mirror",
        "The same, after one more commit",
        "The Action's sweep that finds nothing",
    ];
    table::print(&caption, header, &rows);
}

/// Adds the commits to the default branch, and makes a branch `feature` with one more.
fn deepen(team: &Team, commits: usize) {
    let (clone, files) = (team.clone_as(OWNER), Vec::from_iter(sample::files(FILES)));
    let mut stream = "reset refs/heads/deep\nfrom refs/heads/main\n".to_owned();
    for (number, (path, text)) in files.iter().cycle().take(commits + 1).enumerate() {
        let (text, time) = (format!("{text}{number}\n"), 1_000_000_000 + number);
        let header = format!("commit refs/heads/deep\ncommitter A <a@example.test> {time} +0000\ndata 0");
        writeln!(stream, "{header}\nM 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
    }
    let (git, file) = (Git::new(clone.path(), OWNER), clone.path().join(".git/stream"));
    fs::write(&file, stream).unwrap();
    assert!(
        git.command()
            .args(["fast-import", "--quiet"])
            .stdin(File::open(file).unwrap())
            .status()
            .unwrap()
            .success()
    );
    team.github().mute_webhooks(true);
    git.run(&["push", "origin", "deep~:refs/heads/main", "deep:refs/heads/feature"]);
}
