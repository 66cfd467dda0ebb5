//! What the status comment of a large pipeline costs, and a look at its run.

use crate::Scale;
use crate::github::Logged;
use crate::start::SILENCE;
use crate::table::{self, count, median, time};
use crate::team::{Account, ENDING, chain, with_pipeline};

pub fn measure(scale: &Scale) {
    let rows = scale.nodes.map(|nodes| {
        let steps = chain("echo x >> x", nodes, "review") + ENDING;
        let team = with_pipeline(Account::Token, &steps).without_sweeps().start();
        let pull = team.alice().opens_pull_request("feature", &[("a.txt", "text\n")]);
        team.wait_for_silence(SILENCE);
        let first = team.seconds_to_reply(pull, "/attractor run");
        let comment = team.wait_for_comment(pull, "is waiting for a review");
        team.wait_for_silence(SILENCE);

        let last =
            |is_it: fn(&Logged) -> bool| team.github().last_request(is_it).expect("a request").during.end;
        let shown = last(|it| it.method == "PATCH") - last(|it| it.path.ends_with("git-receive-pack"));
        let look = median((0..scale.rounds).map(|_| {
            team.wait_for_silence(SILENCE);
            team.seconds_to_reply(pull, "/attractor status")
        }));
        [count(nodes), time(first), time(shown.as_secs_f64()), count(comment.chars().count()), time(look)]
    });
    let header = [
        "Nodes",
        "Command → status comment",
        "Last push → its edit at the gate",
        "Its characters",
        "`status` → reply",
    ];
    table::print("A chain of commands, and a gate.", header, &rows);
}
