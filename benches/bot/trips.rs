//! How many round trips someone waits for, on a forge that is 100 ms away. `TRACE=1` lists the requests.

use std::time::{Duration, Instant};
use std::{env, thread};

use crate::Scale;
use crate::github::Logged;
use crate::scenario::Team;
use crate::table::{self, count, time};
use crate::team::{Account, ENDING, chain, with_pipeline};

const LATENCY: Duration = Duration::from_millis(100);
const SILENCE: Duration = Duration::from_secs(2);

pub fn measure(_: &Scale) {
    let rows = [("Token", Account::Token), ("App", Account::App)].map(|(name, account)| {
        let steps = chain("echo x | tee x > {scratch}/begun", 1, "review") + ENDING;
        let team = with_pipeline(account, &steps).without_sweeps().start();
        let pull = team.alice().opens_pull_request("feature", &[("a.txt", "text\n")]);
        team.wait_for_check(&team.head_of("feature"), "attractor/validate", "success");
        team.github().set_latency(LATENCY);

        let has_begun = || team.scratch().join("begun").exists();
        let start = row(
            &team,
            name,
            "Comment → first step",
            || team.alice().comments(pull, "/attractor run"),
            has_begun,
        );
        team.wait_for_comment(pull, "is waiting for a review");
        let review = team.wait_for_review_pull_request();
        let is_published = || !team.pull_request(review).open;
        [start, row(&team, name, "Approval → published commit", || team.bob().approves(review), is_published)]
    });
    let caption = format!(
        "With {LATENCY:?} added to each HTTP request. A git exchange is a fetch, a listing or a push, and makes \
         two or three of those."
    );
    let header = ["Bot", "Wait", "Requests and git exchanges", "Of those, in sequence", "Time"];
    table::print(&caption, header, rows.as_flattened());
}

fn row(
    team: &Team,
    bot: &str,
    wait: &str,
    cause: impl Fn() -> u64,
    is_over: impl Fn() -> bool,
) -> [String; 5] {
    team.wait_for_silence(SILENCE);
    let began = Instant::now();
    cause();
    while !is_over() {
        thread::sleep(Duration::from_millis(5));
    }
    let ended = Instant::now();
    team.wait_for_silence(SILENCE);
    let mut requests = team.github().requests();
    requests.retain(|it| it.login == team.bot_login() && it.during.start > began && it.during.end < ended);
    for request in requests.iter().filter(|_| env::var_os("TRACE").is_some()) {
        let [from, to] = [request.during.start, request.during.end].map(|at| (at - began).as_millis());
        eprintln!("{from:5} {to:5} {}", request.route);
    }
    // The status comment and the check are written beside the run, which does not wait for them.
    let is_shown_beside = |it: &Logged| {
        it.method != "GET"
            && ["comments", "statuses", "check-runs"]
                .iter()
                .any(|kind| it.route.trim_end_matches("/*").ends_with(kind))
    };
    let all = requests.iter().map(weight).sum();
    requests.retain(|it| !is_shown_beside(it));
    [bot.into(), wait.into(), count(all), count(in_sequence(&requests)), time((ended - began).as_secs_f64())]
}

/// A git exchange is counted at its first request.
fn weight(request: &Logged) -> usize {
    usize::from(!request.path.ends_with("-pack"))
}

/// The longest chain in which each began after the last had ended. They come in order of their ends.
fn in_sequence(requests: &[Logged]) -> usize {
    let mut chains: Vec<usize> = Vec::new();
    for request in requests {
        let earlier =
            requests.iter().zip(&chains).filter(|(other, _)| other.during.end <= request.during.start);
        chains.push(weight(request) + earlier.map(|(_, chain)| *chain).max().unwrap_or(0));
    }
    chains.into_iter().max().unwrap_or(0)
}
