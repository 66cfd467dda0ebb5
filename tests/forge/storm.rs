//! Whole stories on a forge that fails, and the promises that must hold at their end.
//!
//! A story is first told with no faults, to learn which requests it makes. Each `Strike` then befalls one of those.

use std::collections::HashMap;
use std::fs;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::client::{OWNER, REPO};
use crate::github::{Effect, Fault, Target};
use crate::scenario::{Forge, Setup, Team};

/// Longer than a request's usual tries take.
const OUTAGE: Duration = Duration::from_secs(3);

const AGENT: &str = r#"echo x >> {scratch}/visits; cat > {scratch}/prompt; echo please > new.txt
    printf 'Done.\n\n```json\n{"findings": [{"path": "greeting.txt", "line": 1, "text": "Curt."}]}\n```\n'"#;

#[derive(Clone, Copy, Debug)]
pub enum Story {
    /// A command on a pull request, an agent's review, a gate, an approval and a commit.
    Review,
    /// A push starts a run, which reports in an issue and offers its commit as a pull request.
    Chore,
}

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub name: &'static str,
    effect: Effect,
    outage: Duration,
}

/// One request of a story: its route, and how many on that route come before it.
pub type Request = (String, usize);
pub type Strike = (Kind, Request);

const fn once(name: &'static str, effect: Effect) -> Kind {
    Kind { name, effect, outage: Duration::ZERO }
}

/// The first `QUICK` cost the bot seconds, and the rest a minute or so each.
pub const KINDS: [Kind; 15] = [
    once("502", Effect::Status(502)),
    once("503 with `retry-after`", Effect::Maintenance),
    Kind { name: "500 to all for 3 s", effect: Effect::Status(500), outage: OUTAGE },
    once("403 with `retry-after`", Effect::RateLimit { status: 403, retry_after: Some(1) }),
    once("429 with `retry-after`", Effect::RateLimit { status: 429, retry_after: Some(1) }),
    once("403 with `x-ratelimit-reset`", Effect::AllowanceSpent),
    once("Done, but answered 502", Effect::LostReply),
    Kind { name: "Done, then 500 to all for 3 s", effect: Effect::LostReply, outage: OUTAGE },
    once("Done, but the reply breaks off", Effect::HangUp),
    once("A proxy's page, as 200", Effect::ProxyPage),
    once("Tokens expire", Effect::TokensExpire),
    once("Push rejected by a server error", Effect::RejectedPush),
    once("403 that names no time", Effect::RateLimit { status: 403, retry_after: None }),
    once("429 that names no time", Effect::RateLimit { status: 429, retry_after: None }),
    once("Done, but never answered", Effect::Silence),
];
pub const QUICK: usize = 12;

impl Kind {
    pub fn can_befall(&self, (route, _): &Request, is_app: bool) -> bool {
        match self.effect {
            Effect::RejectedPush => route.starts_with("POST") && route.ends_with("git-receive-pack"),
            Effect::TokensExpire => is_app,
            _ => true,
        }
    }
}

/// How a telling went.
pub struct Told {
    pub requests: Vec<Request>,
    /// A strike misses if its request is not made this time.
    pub struck: usize,
}

impl Story {
    /// Panics if a promise is broken, or if the story does not end within `patience`.
    pub fn tell(self, is_app: bool, strikes: &[Strike], patience: Duration) -> Told {
        // No sweep comes to the rescue. The lease is short for the sake of a claim whose reply is lost.
        let setup =
            self.setup().with_agent(AGENT).with_config("lease: 20s").with_env("ATTRACTOR_SWEEP", "1h");
        let team = if is_app { setup.as_app() } else { setup }.start();
        for (Kind { effect, outage, .. }, (route, spares)) in strikes.iter().cloned() {
            team.github().add_fault(Fault { spares, outage, ..Fault::once(Target::Route(route), effect) });
        }
        let telling = Telling { team, deadline: Instant::now() + patience };
        match self {
            Self::Review => telling.review(),
            Self::Chore => telling.chore(),
        }
        telling.check_common_promises(is_app);
        let (github, mut seen) = (telling.team.github(), HashMap::new());
        let own = github.requests().into_iter().filter(|it| it.login == telling.team.bot_login());
        let number =
            |route: String| (route.clone(), *seen.entry(route).and_modify(|it| *it += 1).or_insert(0));
        Told { requests: own.map(|it| it.route).map(number).collect(), struck: github.faults_met() }
    }

    fn setup(self) -> Setup {
        let steps = match self {
            Self::Review => {
                r#"gate [shape=hexagon]; start -> work -> post -> gate
                gate -> save [label="[A] Approve"]; gate -> exit [label="[X] Reject"]"#
            }
            Self::Chore => r#"on=push; on.paths="greeting.txt"; start -> work -> post -> save"#,
        };
        let nodes = "start [shape=Mdiamond]; exit [shape=Msquare]; work [prompt=Go]; post [type=report]";
        let graph = format!("digraph {{ {nodes}; save [type=commit]; {steps}; save -> exit }}");
        Team::on(Forge::GitHub).with_file(".attractor/job.dot", &graph)
    }
}

struct Telling {
    team: Team,
    deadline: Instant,
}

impl Telling {
    fn review(&self) {
        let team = &self.team;
        let pull = team.alice().opens_pull_request("feature", &[("greeting.txt", "hello\n")]);
        let before = team.head_of("feature");
        team.alice().comments(pull, "/attractor run");
        self.wait_for_status(pull, "is waiting for a review");
        let review = team.wait_for_review_pull_request();
        self.wait_until("alice is asked", || team.pull_request(review).requested_reviewers == ["alice"]);
        let shown = team.pull_request(review).head_sha;
        assert_eq!(team.head_of("feature"), before, "published before the review");

        team.bob().approves(review);

        self.wait_for_status(pull, "succeeded");
        assert_eq!(team.head_of("feature"), shown, "succeeded, but the reviewed commit is not there");
        self.wait_until("the review branch is gone", || team.refs("refs/heads/attractor/review").is_empty());
        for (commit, name) in
            [(&before, "attractor/job"), (&shown, "attractor/job"), (&shown, "attractor/validate")]
        {
            self.wait_for_check(commit, name);
        }
        assert_eq!(self.said_on(pull), ["report", "status"]);
        assert_eq!((team.notes(pull).len(), team.pull_requests().len(), team.issues().len()), (1, 2, 0));
    }

    fn chore(&self) {
        let team = &self.team;
        let before = team.bob().pushes("main", &[("greeting.txt", "hello\n")]);
        self.wait_until("the result is offered", || !team.pull_requests().is_empty());
        let offer = team.pull_requests().remove(0);
        self.wait_for_status(offer.number, "succeeded");
        self.wait_until("bob is told", || self.said_on(offer.number).len() > 1);
        self.wait_for_check(&offer.head_sha, "attractor/job");
        self.wait_for_check(&offer.head_sha, "attractor/validate");
        assert_eq!(team.git(&["show", &format!("{}:new.txt", offer.head)]), "please");
        assert_eq!(self.said_on(offer.number), ["notice", "status"]);
        assert_eq!((team.head_of("main"), team.pull_requests().len(), team.issues().len()), (before, 1, 1));
    }

    fn check_common_promises(&self, is_app: bool) {
        let team = &self.team;
        assert!(!self.scratch("prompt").contains("is missing"), "the agent lacked part of its source");
        assert_eq!(self.scratch("visits"), "x\n", "the agent's visits");
        assert_eq!(
            (team.refs("refs/heads/attractor/run/").len(), team.refs("refs/attractor/lease/")),
            (1, vec![])
        );
        let comments: Vec<Value> = team.github().client(OWNER).list(&format!("{REPO}/issues/comments"));
        let seen = team.git(&["log", "--patch", "--all"]) + &team.server_log() + &format!("{comments:?}");
        let tokens = if is_app { team.github().installation_tokens() } else { vec![team.bot_token()] };
        assert!(tokens.iter().all(|token| !seen.contains(token)), "a token is shown");
    }

    /// The kinds of the bot's comments, in the order of the alphabet.
    fn said_on(&self, thread: u64) -> Vec<String> {
        let kind = |comment: &String| comment.split(' ').nth(2).unwrap().to_owned();
        let mut kinds: Vec<_> = self.team.bot_comments(thread).iter().map(kind).collect();
        kinds.sort();
        kinds
    }

    fn scratch(&self, file: &str) -> String {
        fs::read_to_string(self.team.scratch().join(file)).unwrap()
    }

    /// Nobody should have to resume a run, or to say anything twice.
    fn wait_for_status(&self, thread: u64, wanted: &str) {
        self.wait_until(wanted, || {
            let said = self.team.bot_comments(thread).concat();
            assert!(!said.contains("is held") && !said.contains("attractor settled"), "{said}");
            said.contains(wanted)
        });
    }

    fn wait_for_check(&self, commit: &str, name: &str) {
        self.wait_until(name, || {
            self.team.checks(commit).iter().any(|it| it.name == name && it.state == "success")
        });
        let route = format!("{REPO}/commits/{commit}/check-runs?filter=all&check_name={name}");
        let runs = self.team.github().client(OWNER).get::<Value>(&route)["total_count"].as_u64().unwrap();
        assert!(runs <= 1, "{name} has {runs} check runs");
    }

    fn wait_until(&self, what: &str, holds: impl Fn() -> bool) {
        let began = Instant::now();
        while !holds() {
            assert!(Instant::now() < self.deadline, "timed out waiting for: {what}");
            thread::sleep((began.elapsed() / 8).clamp(Duration::from_millis(100), Duration::from_secs(3)));
        }
    }
}
