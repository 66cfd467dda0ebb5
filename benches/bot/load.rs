//! Two servers on the same repositories, under bursts of webhooks. Nothing may be lost or done twice.
//!
//! `REPOSITORIES` chooses one size, and `TRACE=1` counts each phase's requests by route.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::Scale;
use crate::client::{Client, OWNER, http};
use crate::git::push_files;
use crate::github::signature;
use crate::scenario::{Forge, Team, WEBHOOK_SECRET};
use crate::table::{self, count};
use crate::traffic::{API, CHARGED, Kind, tally};
use crate::usage::Usage;

const RUNS_A_REPOSITORY: usize = 10;
const WEBHOOKS_A_RUN: usize = 10;
const SENDERS: usize = 8;
const SWEEP: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_hours(1);

const PIPELINE: &str = r#"digraph {
    start [shape=Mdiamond]; exit [shape=Msquare]; gate [shape=hexagon]; save [type=commit]
    work [shape=parallelogram, command="echo \"$ATTRACTOR_GOAL\" | tee new.txt >> {scratch}/begun"]
    start -> work -> gate; gate -> save [label="[A] Approve"]; gate -> exit [label="[X] Reject"]; save -> exit
}"#;

struct Fleet {
    team: Team,
    alice: Client,
    repositories: Vec<String>,
    /// How many are running.
    servers: usize,
}

pub fn measure(scale: &Scale) {
    let chosen = env::var("REPOSITORIES").ok().map(|size| [size.parse().expect("a number up to 100")]);
    let sizes = chosen.as_ref().map_or(scale.repositories, |size| size);
    let rows: Vec<_> = sizes.iter().flat_map(|size| Fleet::of(*size).load()).collect();
    let caption = format!(
        "Two servers, as an App. Each repository has {RUNS_A_REPOSITORY} runs, and each burst has {WEBHOOKS_A_RUN} \
         webhooks for each run. CPU is that of both servers, and memory that of the larger."
    );
    let header = [
        "Repositories",
        "Phase",
        "Wall, s",
        "CPU, s",
        "CPU of `git push`, s",
        "API requests",
        "Not 304",
        "Fetches and pushes",
        "Heap after, MB",
        "Peak so far, MB",
    ];
    table::print(&caption, header, &rows);
}

/// An App that is installed on `size` repositories with a pipeline. Its server is stopped.
pub fn fleet(size: usize, sweep: Duration) -> Team {
    let setup = Team::on(Forge::GitHub).as_app().with_more_repositories(size);
    let mut team = setup.with_env("ATTRACTOR_SWEEP", &format!("{}s", sweep.as_secs())).start();
    team.stop_server();
    let pipeline = PIPELINE.replace("{scratch}", team.scratch().to_str().unwrap());
    for name in team.github().more_repositories() {
        let remote = team.github().client(OWNER).remote("acme").replace("acme/demo", &name);
        push_files(&remote, OWNER, "main", &[(".attractor/job.dot", &pipeline)]).unwrap();
    }
    team
}

impl Fleet {
    fn of(size: usize) -> Self {
        let mut team = fleet(size, SWEEP);
        let (alice, repositories) = (team.github().client(OWNER), team.github().more_repositories());
        team.restart_server();
        team.start_second_server();
        Self { team, alice, repositories, servers: 2 }
    }

    fn load(mut self) -> Vec<[String; 10]> {
        let runs = self.repositories.len() * RUNS_A_REPOSITORY;
        let mut rows = vec![
            self.phase("No runs; two sweeps", || thread::sleep(2 * SWEEP)),
            self.phase("A burst starts every run", || {
                self.each_issue().for_each(|(name, issue)| self.command(name, issue));
                self.burst();
                self.wait_for_stops("waiting", runs);
            }),
            self.phase("All wait; two sweeps", || thread::sleep(2 * SWEEP)),
            self.phase("A burst, and a tenth are approved", || {
                self.repositories.iter().for_each(|name| self.say(name, 1, "/attractor approve"));
                self.burst();
                self.wait_for_stops("succeeded", self.repositories.len());
            }),
        ];
        self.check(runs);
        self.team.stop_every_server();
        self.team.restart_server();
        self.servers = 1;
        rows.push(self.phase("One new server meets the runs", || {
            thread::sleep(SWEEP);
            self.wait_for_stops("waiting", runs);
        }));
        rows
    }

    fn phase(&self, name: &str, work: impl FnOnce()) -> [String; 10] {
        let servers = || self.team.server_ids().into_iter().take(self.servers);
        let usage = || servers().map(Usage::of).reduce(Usage::beside).unwrap();
        let (before, earlier, began) = (usage(), self.team.traffic().len(), Instant::now());
        work();
        let (after, requests) = (usage(), self.team.traffic().split_off(earlier));
        let row = [
            count(self.repositories.len()),
            name.to_owned(),
            count(began.elapsed().as_secs() as usize),
            format!("{:.1}", after.cpu_seconds - before.cpu_seconds),
            format!("{:.1}", after.childrens_cpu_seconds - before.childrens_cpu_seconds),
            count(tally(&requests, API)),
            count(tally(&requests, CHARGED)),
            count(tally(&requests, &[Kind::Refs])),
            format!("{:.1}", after.heap_mb),
            format!("{:.1}", after.peak_mb),
        ];
        eprintln!("{}", row.join(" | "));
        let mut routes = BTreeMap::<_, usize>::new();
        for request in requests.iter().filter(|_| env::var_os("TRACE").is_some()) {
            let route = request.route.replace(|it: char| it.is_ascii_digit(), "");
            *routes.entry(route).or_default() += 1;
        }
        routes.iter().for_each(|(route, times)| eprintln!("{times:8} {route}"));
        row
    }

    /// The bot's own pull requests take the numbers after these.
    fn each_issue(&self) -> impl Iterator<Item = (&str, usize)> {
        self.repositories.iter().flat_map(|name| (1..=RUNS_A_REPOSITORY).map(move |issue| (&**name, issue)))
    }

    /// A repository's issues are all opened before its first command, which a sweep may find at once.
    fn command(&self, name: &str, issue: usize) {
        for _ in 0..if issue == 1 { RUNS_A_REPOSITORY } else { 0 } {
            self.alice.post(&format!("/repos/{name}/issues"), &json!({ "title": "Work" }));
        }
        self.say(name, issue, &format!("/attractor run job {name}/{issue}"));
    }

    fn say(&self, name: &str, issue: usize, text: &str) {
        self.alice.post(&format!("/repos/{name}/issues/{issue}/comments"), &json!({ "body": text }));
    }

    /// In shuffled order, half to each server, and padded to the size of GitHub's.
    fn burst(&self) {
        let (servers, padding) = (self.team.server_urls(), "x".repeat(10_000));
        let copies = |issue| servers.iter().cycle().take(WEBHOOKS_A_RUN).map(move |server| (server, issue));
        let mut deliveries: Vec<_> = self.each_issue().flat_map(copies).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut deliveries);
        let send = |deliveries: &[(&String, (&str, usize))]| {
            let http = http();
            for (server, (name, issue)) in deliveries {
                let (repository, comment) = (json!({ "full_name": name }), json!({ "body": "/attractor" }));
                let issue = json!({ "number": issue, "body": padding });
                let body =
                    json!({ "repository": repository, "issue": issue, "comment": comment }).to_string();
                let request = http.post(format!("{server}/webhook")).header("Connection", "close");
                let request = request.header("X-Hub-Signature-256", signature(WEBHOOK_SECRET, &body));
                assert_eq!(request.body(body).send().expect("a reply").status(), 202);
            }
        };
        thread::scope(|scope| {
            deliveries
                .chunks(deliveries.len().div_ceil(SENDERS))
                .for_each(|part| _ = scope.spawn(|| send(part)));
        });
    }

    /// And then until a whole sweep has found no thread to look at.
    fn wait_for_stops(&self, status: &str, runs: usize) {
        let began = Instant::now();
        let stops =
            || self.team.server_log().lines().filter(|line| line.ends_with(&format!(": {status}"))).count();
        let is_quiet = || {
            let looked = self.team.github().last_request(|it| it.path.ends_with("/comments"));
            looked.is_some_and(|it| it.during.end.elapsed() > SWEEP + Duration::from_secs(5))
        };
        while !is_quiet() || stops() < runs {
            assert!(began.elapsed() < PATIENCE, "only {} of {runs} runs are {status}", stops());
            thread::sleep(Duration::from_secs(1));
        }
    }

    fn check(&self, runs: usize) {
        let begun = fs::read_to_string(self.team.scratch().join("begun")).unwrap();
        assert_eq!([begun.lines().count(), begun.lines().collect::<HashSet<_>>().len()], [runs; 2], "steps");
        for name in &self.repositories {
            let comments: Vec<Value> =
                self.alice.list(&format!("/repos/{name}/issues/comments?per_page=100"));
            let said = comments.iter().filter_map(|comment| comment["body"].as_str());
            let statuses: Vec<_> = said.filter(|text| text.starts_with("<!-- attractor status")).collect();
            let showing = |words| statuses.iter().filter(|text| text.contains(words)).count();
            let pulls = self.alice.list::<Value>(&format!("/repos/{name}/pulls?state=all")).len();
            assert_eq!(
                [statuses.len(), showing("is waiting"), showing("succeeded"), pulls],
                [RUNS_A_REPOSITORY, RUNS_A_REPOSITORY - 1, 1, RUNS_A_REPOSITORY],
                "in {name}"
            );
        }
        let log = self.team.server_log();
        log.lines().filter(|line| !line.contains(" INFO ")).take(20).for_each(|line| eprintln!("{line}"));
    }
}
