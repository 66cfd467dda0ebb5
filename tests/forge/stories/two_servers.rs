//! Two servers on one repository. In each story the forge holds one of them up just where both could act.

use super::{FIX, ON_CUE, pipeline, team_with};
use crate::scenario::{Forge, Team};

const PAUSE: u64 = 3;

impl Team {
    fn wait_until_one_is_held_up(&self) {
        self.wait_until("one is held up", || self.github().requests().iter().any(|it| it.status == 429));
    }

    /// Stops both servers, which first finish their looks.
    fn let_both_finish(&mut self) {
        self.wait_until("the request that was held up is made again", || {
            let requests = self.github().requests();
            let mut since = requests.iter().skip_while(|it| it.status != 429);
            since
                .next()
                .is_some_and(|held| since.any(|it| (&it.method, &it.path) == (&held.method, &held.path)))
        });
        self.stop_every_server();
    }
}

#[test]
fn a_command_gets_one_reply() {
    let mut team = team_with(Forge::GitHub, FIX).start();
    team.start_second_server();
    let pull = team.alice_opens_a_pull_request();
    team.github().limit_once("POST", "/comments", 429, PAUSE);

    team.alice().comments(pull, "/attractor help");

    team.let_both_finish();
    assert_eq!(team.bot_comments(pull).len(), 1);
}

#[test]
fn a_pipeline_gets_one_issue() {
    let mut team = team_with(Forge::GitHub, FIX).start();
    team.start_second_server();
    team.github().limit_once("POST", "/issues", 429, PAUSE);

    team.alice().pushes("main", &[(".attractor/broken.dot", &pipeline("on=push; stray; start -> exit"))]);

    team.let_both_finish();
    assert_eq!(team.issues().len(), 1);
}

#[test]
fn the_last_place_under_a_cap_goes_to_one_run() {
    let mut team = team_with(Forge::GitHub, &pipeline(ON_CUE)).with_config("runs_per_day: 1").start();
    let first = team.alice_opens_a_pull_request();
    let second = team.bob().opens_pull_request("other", &[("other.txt", "other\n")]);
    // The branch rules are read beside the count, and before the claim.
    team.github().limit_once("GET", "/rules/branches/feature", 429, PAUSE);
    let command = team.alice().comments(first, "/attractor run");
    team.wait_until_one_is_held_up();
    team.alice().deletes_comment(command);
    team.start_second_server();

    team.bob().comments(second, "/attractor run");

    team.wait_until_begun(1);
    team.wait_until("the first server tries to claim", || team.metrics().contains("attractor_pushes_total"));
    team.let_both_finish();
    assert_eq!(team.run_branches().len(), 1);
}
