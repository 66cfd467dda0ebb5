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

/// How bob approves, given the pull request and the review pull request.
type Approval = (&'static str, fn(&Team, u64, u64) -> u64);

const BY_REVIEW: Approval = ("Approval", |team, _, review| team.bob().approves(review));
const CASES: [(&str, Account, Approval); 4] = [
    ("Token", Account::Token, BY_REVIEW),
    ("App", Account::App, BY_REVIEW),
    ("App", Account::App, ("`approve` on the source", |team, pull, _| team.bob().comments(pull, APPROVE))),
    (
        "App",
        Account::App,
        ("`approve` on the review", |team, _, review| team.bob().comments(review, APPROVE)),
    ),
];
const APPROVE: &str = "/attractor approve";

pub fn measure(_: &Scale) {
    let mut rows = Vec::new();
    for (name, account, (way, approve)) in CASES {
        let steps = chain("echo x | tee x > {scratch}/begun", 1, "review") + ENDING;
        let team = with_pipeline(account, &steps).without_sweeps().start();
        let pull = team.alice().opens_pull_request("feature", &[("a.txt", "text\n")]);
        team.eve().comments(pull, "Nice.");
        team.wait_for_check(&team.head_of("feature"), "attractor/validate", "success");
        team.github().set_latency(LATENCY);

        let has_begun = || team.scratch().join("begun").exists();
        let start = row(
            &team,
            name,
            "Comment → first step",
            || team.bob().comments(pull, "/attractor run"),
            has_begun,
        );
        rows.extend((way == BY_REVIEW.0).then_some(start));
        team.wait_for_comment(pull, "is waiting for a review");
        let review = team.wait_for_review_pull_request();
        let is_published = || !team.pull_request(review).open;
        let wait = format!("{way} → published commit");
        rows.push(row(&team, name, &wait, || approve(&team, pull, review), is_published));
    }
    let caption = format!(
        "With {LATENCY:?} added to each HTTP request. A git exchange is a fetch, a listing or a push, and makes \
         two or three of those."
    );
    let header = ["Bot", "Wait", "Requests and git exchanges", "Pushes", "In sequence", "Time"];
    table::print(&caption, header, &rows);
}

fn row(
    team: &Team,
    bot: &str,
    wait: &str,
    cause: impl Fn() -> u64,
    is_over: impl Fn() -> bool,
) -> [String; 6] {
    team.wait_for_silence(SILENCE);
    let began = Instant::now();
    cause();
    let mut unfinished = Instant::now();
    while let (asked, false) = (Instant::now(), is_over()) {
        unfinished = asked;
        thread::sleep(Duration::from_millis(5));
    }
    let noticed = Instant::now();
    team.wait_for_silence(SILENCE);
    let mut requests = team.github().requests();
    // A busy machine notices late that a push has ended the wait.
    let push = requests.iter().find(|it| it.path.ends_with("git-receive-pack") && it.during.end > unfinished);
    let ended = push.map_or(noticed, |push| push.during.end.min(noticed));
    requests.retain(|it| it.login == team.bot_login() && it.during.start > began && it.during.end <= ended);
    for request in requests.iter().filter(|_| env::var_os("TRACE").is_some()) {
        let [from, to] = [request.during.start, request.during.end].map(|at| (at - began).as_millis());
        eprintln!("{from:5} {to:5} {}", request.route);
    }
    let all = requests.iter().map(weight).sum();
    let pushes = requests.iter().filter(|it| it.route.ends_with("service=git-receive-pack")).count();
    leave_out_what_is_shown(&mut requests);
    let [all, pushes, in_sequence] = [all, pushes, in_sequence(&requests)].map(count);
    [bot.into(), wait.into(), all, pushes, in_sequence, time((ended - began).as_secs_f64())]
}

/// The status comment and the check are written beside the run, which does not wait for them. The bot reads a
/// commit's checks just before it writes one.
fn leave_out_what_is_shown(requests: &mut Vec<Logged>) {
    let is_for = |it: &Logged, kind: &str| it.route.trim_end_matches("/*").ends_with(kind);
    let is_check = |it: &Logged| is_for(it, "statuses") || is_for(it, "check-runs");
    let is_shown = |it: &mut Logged| it.method != "GET" && (is_check(it) || is_for(it, "comments"));
    for write in Vec::from_iter(requests.extract_if(.., is_shown)).iter().filter(|it| is_check(it)) {
        if let Some(read) =
            requests.iter().rposition(|it| is_check(it) && it.during.end <= write.during.start)
        {
            requests.remove(read);
        }
    }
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
