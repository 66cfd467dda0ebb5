//! What it costs the server to find the pipelines in a large tree, as it must after each push.

use crate::Scale;
use crate::client::OWNER;
use crate::git::Git;
use crate::start::{SILENCE, fill, propose};
use crate::table::{self, count, median, time};
use crate::team::{Account, chain, with_pipeline};

pub fn measure(scale: &Scale) {
    let rows = scale.files_to_search.map(|files| {
        let team = with_pipeline(Account::Token, &chain("true", 1, "exit")).without_sweeps().start();
        fill(&team, files);
        let (pull, clone) = (propose(&team), team.clone_as(OWNER));
        let git = Git::new(clone.path(), OWNER);
        let seconds_for = |command| {
            team.wait_for_silence(SILENCE);
            team.seconds_to_reply(pull, command)
        };
        let round = |_| {
            git.run(&["commit", "--allow-empty", "--message", "Move on"]);
            team.github().mute_webhooks(true);
            git.run(&["push", "origin", "main"]);
            team.github().mute_webhooks(false);
            ["/attractor list", "/attractor list", "/attractor validate"].map(seconds_for)
        };
        let rounds = Vec::from_iter((0..scale.rounds).map(round));
        let [moved, unmoved, validate] =
            [0, 1, 2].map(|at| time(median(rounds.iter().map(|round| round[at]))));
        [count(files), moved, unmoved, validate]
    });
    let caption = format!("From a comment to its reply, in medians of {}.", scale.rounds);
    table::print(&caption, ["Files", "`list`, after a push", "`list` again", "`validate`"], &rows);
}
