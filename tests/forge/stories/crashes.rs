//! `kill -9`, and a data folder that cannot be relied on. `benches/crash` makes hundreds of such kills.

#[path = "../../crash/bot.rs"]
mod bot;
#[path = "../../crash/trial.rs"]
mod trial;

use std::fs;

use super::{FIX, pipeline, team_with};
use crate::scenario::Forge;
use bot::Bot;
use trial::{has_strays, trial};

#[test]
fn a_server_that_is_killed_twice_comes_to_the_same_result() {
    trial(&mut Bot::server(), 1);
}

#[test]
fn a_job_that_is_killed_twice_comes_to_the_same_result() {
    trial(&mut Bot::jobs(), 2);
}

#[test]
fn a_waiting_run_goes_on_after_the_data_folder_is_wiped_and_then_torn_under_a_live_server() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (pull, review) = team.run_to_the_gate();
    team.wait_until_settled(pull);

    team.wait_until("the folder is gone", || fs::remove_dir_all(team.data_folder()).is_ok());
    team.wait_for_a_look(pull);
    fs::write(team.data_folder().join("mirrors/alice/demo.git/packed-refs"), "torn").unwrap();
    team.bob().approves(review);

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.prompts().len(), 1);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandbox_ends_with_its_server() {
    let step =
        r#"wait [command="set -m; (exec -a {scratch}/stray sleep 300) & wait"]; start -> wait -> exit"#;
    let mut team = team_with(Forge::GitHub, &pipeline(step)).sandboxed().start();
    team.start_a_run();
    team.wait_until("the step begins", || has_strays(team.scratch()));

    team.kill_server();

    team.wait_until("its processes end", || !has_strays(team.scratch()));
}
