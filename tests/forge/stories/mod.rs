//! What a team does, and what it sees.

/// Runs each story on the GitHub double and on a real Gitea.
macro_rules! on_both_forges {
    ($($story:ident),* $(,)?) => {
        mod on_github {
            $(#[test]
            fn $story() {
                super::$story(crate::scenario::Forge::GitHub);
            })*
        }

        mod on_gitea {
            $(#[test]
            #[ignore = "needs gitea"]
            fn $story() {
                super::$story(crate::scenario::Forge::Gitea);
            })*
        }
    };
}

mod act;
mod action_scripts;
mod app;
mod checks;
mod commands;
#[cfg(target_os = "linux")]
mod crashes;
mod doctor;
mod events;
mod examples;
mod failing;
mod forks;
mod gates;
mod harnesses;
mod jobs;
mod main_job;
mod new_heads;
mod operating;
mod parallel;
mod publishing;
mod races;
mod recovery;
mod reports;
#[cfg(target_os = "linux")]
mod sandbox;
mod schedules;
mod signing;
mod spending;
mod steering;
mod trust;
mod two_servers;
mod upgrades;
mod versioned;

use crate::scenario::{Forge, Setup, Team};

/// An agent changes a file, a command checks it, a person reviews it, and the bot commits it.
const FIX: &str = r#"digraph fix {
    goal = "Greet politely"
    start [shape=Mdiamond]; exit [shape=Msquare]
    work   [prompt="Work on: $goal"]
    test   [shape=parallelogram, tool_command="grep -q please greeting.txt"]
    review [shape=hexagon, label="Ship it?"]
    save   [type="commit", commit_message="Say please"]
    start -> work -> test -> review
    review -> save [label="[A] Approve"]
    review -> work [label="[R] Revise"]
    review -> exit [label="[X] Reject"]
    save -> exit
}"#;

/// Commits a new file, and asks nobody.
const NO_GATE: &str =
    r#"write [command="echo new > new.txt"]; save [type=commit]; start -> write -> save -> exit"#;

/// Waits until the story lets it go on, and then does the same.
const ON_CUE: &str = r#"
    write [command="echo x >> {scratch}/begun; until test -f {scratch}/cue -o ! -d {scratch}; do sleep 0.1; done; echo new > new.txt"]
    save [type=commit]; start -> write -> save -> exit"#;

/// Keeps each prompt, so that a story can read it and count the agent's visits.
const AGENT: &str = "cat > $(mktemp {scratch}/prompt-$ATTRACTOR_VISIT.XXXX); \
                     echo please $ATTRACTOR_VISIT >> greeting.txt; echo 'I added a please.'";

fn team_with(forge: Forge, pipeline: &str) -> Setup {
    Team::on(forge).with_file(".attractor/fix.dot", pipeline).with_agent(AGENT)
}

/// A pipeline with these statements, a start and an exit.
fn pipeline(body: &str) -> String {
    format!("digraph {{ start [shape=Mdiamond]; exit [shape=Msquare]; node [shape=parallelogram]\n{body}\n}}")
}

impl Team {
    fn alice_opens_a_pull_request(&self) -> u64 {
        self.alice().opens_pull_request("feature", &[("greeting.txt", "hello\n")])
    }

    /// Alice opens a pull request and starts a run, which comes to its gate. Returns both pull requests.
    fn run_to_the_gate(&self) -> (u64, u64) {
        let pull = self.start_a_run();
        self.wait_for_comment(pull, "is waiting for a review");
        (pull, self.wait_for_review_pull_request())
    }

    /// Alice opens a pull request and starts a run on it.
    fn start_a_run(&self) -> u64 {
        let pull = self.alice_opens_a_pull_request();
        self.alice().comments(pull, "/attractor run");
        pull
    }

    /// The bot's reply to one comment by alice.
    fn reply_to(&self, thread: u64, comment: &str) -> String {
        let id = self.alice().comments(thread, comment);
        steady(&self.wait_for_comment(thread, &format!("settled comment {id} -->")))
    }

    /// Once this returns, the bot has looked at all that was done on the thread before.
    fn wait_for_a_look(&self, thread: u64) {
        self.reply_to(thread, "/attractor status");
    }

    /// Until `ON_CUE` has begun this many times.
    fn wait_until_begun(&self, times: usize) {
        self.wait_until("the step begins", || self.times_begun() >= times);
    }

    fn times_begun(&self) -> usize {
        std::fs::read_to_string(self.scratch().join("begun")).unwrap_or_default().lines().count()
    }

    fn give_the_cue(&self) {
        std::fs::write(self.scratch().join("cue"), "").unwrap();
    }

    /// Until the gate is open on a commit that is not `old`. Returns that commit.
    fn wait_for_next_round(&self, pull: u64, review: u64, old: &str) -> String {
        let branch = self.pull_request(review).head;
        let head =
            self.wait_for("a new head to review", || Some(self.head_of(&branch)).filter(|head| head != old));
        self.wait_until_settled(pull);
        self.wait_until("the forge shows it", || self.pull_request(review).head_sha == head);
        head
    }

    /// Until no worker has the run, and its status comment shows its last checkpoint.
    fn wait_until_settled(&self, pull: u64) {
        self.wait_until("the run has stopped", || {
            let is_shown = |branch: &String| {
                self.bot_comments(pull).concat().contains(&format!("{} -->", self.head_of(branch)))
            };
            self.refs("refs/attractor/lease").is_empty() && self.run_branches().iter().all(is_shown)
        });
    }

    /// The prompts that the agent was given, in the order of its visits.
    fn prompts(&self) -> Vec<String> {
        let mut files: Vec<_> =
            self.scratch().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.file_name().unwrap().to_string_lossy().starts_with("prompt-"));
        files.sort();
        files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
    }

    fn run_branches(&self) -> Vec<String> {
        self.branches().into_iter().filter(|branch| branch.starts_with("attractor/run/")).collect()
    }

    fn subjects_on(&self, branch: &str) -> String {
        self.git(&["log", "--reverse", "--format=%s", &format!("main..{branch}")])
    }
}

/// A comment as a reader sees it, less what differs from run to run.
fn steady(comment: &str) -> String {
    let changing = [
        (r"<!--.*-->\n", ""),
        (r"\(http://\S+?\)", "(URL)"),
        (r"pr1-\d+", "pr1-ID"),
        (r"\b[0-9a-f]{7}\b|\b[0-9a-f]{40}\b", "SHA"),
        (r"\| [\d.]+m?s \|", "| TIME |"),
    ];
    changing.iter().fold(comment.to_owned(), |text, (pattern, steady)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, *steady).into_owned()
    })
}
