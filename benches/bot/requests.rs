//! What one run costs the forge, from its command to its published commit.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use crate::Scale;
use crate::table::{self, count};
use crate::team::{Account, ENDING, chain, with_pipeline};
use crate::traffic::{API, CHARGED, Kind, Request, fetches, tally};

/// A worker renews its lease, and so pushes, after half of this.
const SHORT_LEASE: Duration = Duration::from_secs(4);
const SLOW_STEP: Duration = Duration::from_secs(3);
/// Longer than the bot waits before its second look at what has changed.
const SILENCE: Duration = Duration::from_secs(3);

const CASES: [(&str, Account, Duration); 4] = [
    ("Token, instant", Account::Token, Duration::ZERO),
    ("App, instant", Account::App, Duration::ZERO),
    ("Token, slow", Account::Token, SLOW_STEP),
    ("App, slow", Account::App, SLOW_STEP),
];

pub fn measure(scale: &Scale) {
    // Nothing here is timed, so the cases can wait side by side.
    let runs = thread::scope(|scope| {
        let runs = CASES.map(|(_, account, pause)| scope.spawn(move || run(account, pause, scale.steps)));
        runs.map(|run| run.join().expect("the run to succeed"))
    });
    let row = |name: &str, figure: &dyn Fn(&[Request]) -> usize| {
        let [a, b, c, d] = runs.each_ref().map(|requests| count(figure(requests)));
        [name.to_owned(), a, b, c, d]
    };
    let header = |first| [first, CASES[0].0, CASES[1].0, CASES[2].0, CASES[3].0];

    let caption = format!(
        "A run of {} steps on a pull request: commands that change a file, a gate and a commit. A slow command \
         takes {SLOW_STEP:?} under a lease of {SHORT_LEASE:?}, so that each is pushed and shown by itself.",
        scale.steps
    );
    let totals = [
        row("API requests", &|requests| tally(requests, API)),
        row("not answered 304", &|requests| tally(requests, CHARGED)),
        row("content-creating", &|requests| tally(requests, &[Kind::Write])),
        row("Pushes", &|requests| tally(requests, &[Kind::Push])),
        row("Fetches and listings of refs", &fetches),
    ];
    table::print(&caption, header("Cost"), &totals);

    let is_charged = |request: &&Request| CHARGED.contains(&request.kind);
    let routes: BTreeSet<_> = runs.iter().flatten().filter(is_charged).map(|it| it.route.as_str()).collect();
    let by_route = routes.into_iter().map(|route| {
        row(&format!("`{route}`"), &|all| {
            all.iter().filter(is_charged).filter(|it| it.route == route).count()
        })
    });
    table::print("Those not answered 304.", header("Route"), &by_route.collect::<Vec<_>>());
}

fn run(account: Account, pause: Duration, steps: usize) -> Vec<Request> {
    // The gate and the commit are steps too.
    let commands = steps - 2;
    let script = format!("echo step >> log; sleep {}", pause.as_secs());
    let mut setup = with_pipeline(account, &(chain(&script, commands, "review") + ENDING));
    if !pause.is_zero() {
        setup = setup.with_config(&format!("lease: {}s", SHORT_LEASE.as_secs()));
    }
    let team = setup.without_sweeps().start();
    let pull = team.alice().opens_pull_request("feature", &[("a.txt", "text\n")]);
    team.wait_for_check(&team.head_of("feature"), "attractor/validate", "success");
    team.wait_for_silence(SILENCE);
    let earlier = team.traffic().len();

    team.alice().comments(pull, "/attractor run");
    thread::sleep(pause * commands as u32);
    team.wait_for_comment(pull, "is waiting for a review");
    // No person answers before the bot has finished asking.
    team.wait_for_silence(SILENCE);
    team.bob().approves(team.wait_for_review_pull_request());
    team.wait_for_comment(pull, "succeeded");
    team.wait_for_silence(SILENCE);

    assert_eq!(team.git(&["show", "feature:log"]).lines().count(), commands, "the work was not published");
    team.traffic().split_off(earlier)
}
