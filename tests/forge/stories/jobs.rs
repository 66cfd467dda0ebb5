//! The bot in jobs of GitHub Actions: one for each event, and nothing between them.

use serde_json::json;

use super::schedules::daily_schedule;
use super::{FIX, NO_GATE, ON_CUE, pipeline, team_with};
use crate::git::Git;
use crate::github::job_token;
use crate::scenario::{Forge, Job, Setup, Team};

/// All that the double needs of the worker, to accept a dispatch.
const WORKER: &str = "on: { workflow_dispatch: { inputs: { at: {} } } }";

fn with_worker(pipeline: &str) -> Setup {
    team_with(Forge::GitHub, pipeline).with_file(".github/workflows/attractor.yml", WORKER)
}

fn in_actions(steps: &str) -> Team {
    with_worker(&pipeline(steps)).in_actions().start()
}

impl Team {
    fn job_for_a_run(&self) -> (u64, Job) {
        let pull = self.alice_opens_a_pull_request();
        (pull, self.job_for_comment(pull, "/attractor run"))
    }

    fn sweeping_job(&self) -> Job {
        self.job("schedule", json!({}))
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn one_job_ends_at_the_gate_and_the_next_publishes_a_signed_commit() {
    let team = with_worker(FIX).in_actions().start();
    let (pull, job) = team.job_for_a_run();
    let before = team.head_of("feature");

    let first = job.run().leaves("waiting");
    assert_eq!((first.outputs["commit"].as_str(), team.refs("refs/attractor/lease").len()), ("", 0));
    let review = team.wait_for_review_pull_request();
    team.bob().approves(review);
    let second = team.job_for_relay(&[review]).run().leaves("succeeded");

    let head = team.head_of("feature");
    assert_eq!((&second.outputs["run"], &second.outputs["commit"]), (&first.outputs["run"], &head));
    assert!(team.is_verified(&head));
    assert_eq!(team.git(&["log", "-1", "--format=%an", "feature"]), "github-actions[bot]");
    assert!(team.wait_for_comment(pull, "succeeded").contains("CI does not start by itself"));
    team.wait_for_check(&head, "attractor/fix", "success");
    assert_eq!(team.checks(&before).iter().map(|check| &*check.name).collect::<Vec<_>>(), ["attractor/fix"]);
    assert_eq!((team.bot_comments(pull).len(), team.github().take_dispatches().len()), (1, 0));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn default_settings_work_with_no_state_key_and_no_right_to_open_pull_requests() {
    let team = with_worker(FIX).in_actions().with_env("ATTRACTOR_STATE_KEY", "").start();
    team.github().forbid_pull_requests();
    let (pull, job) = team.job_for_a_run();

    job.run().leaves("waiting");
    team.wait_for_comment(pull, "Allow GitHub Actions to create and approve pull requests");
    team.job_for_comment(pull, "/attractor approve").run().leaves("succeeded");

    assert_eq!(team.git(&["show", "feature:greeting.txt"]), "hello\nplease 1");
}

#[test]
fn a_public_repository_and_approver_rules_need_a_state_key() {
    let guarded = FIX.replace("shape=hexagon", r#"shape=hexagon, human.approvers="bob""#);
    for (setup, why) in
        [(with_worker(FIX).public(), "public repository"), (with_worker(&guarded), "approver rules")]
    {
        let team = setup.in_actions().start();
        let (pull, job) = team.job_for_a_run();

        job.with("state-key", "").run().succeeds();

        assert!(team.wait_for_comment(pull, why).contains("gh secret set ATTRACTOR_STATE_KEY"));
        assert!(team.run_branches().is_empty());
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_slot_ends_in_one_pull_request_however_many_jobs_come() {
    let team = in_actions(&format!("{}\n{NO_GATE}", daily_schedule()));

    team.sweeping_job().run().leaves("succeeded");
    let late = team.sweeping_job().run().succeeds();

    assert_eq!((team.pull_requests().len(), late.outputs.len()), (1, 0));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_sweep_finds_a_lost_command_and_looks_at_no_other_thread() {
    let team = in_actions(NO_GATE);
    let (pull, _lost) = team.job_for_a_run();
    let chatty = team.alice().opens_pull_request("other", &[("a.txt", "a")]);
    team.bob().comments(chatty, "Nice");
    let earlier = team.github().requests().len();

    team.job_for_relay(&[]).run().leaves("succeeded");

    let paths: Vec<_> = team.github().requests().split_off(earlier).into_iter().map(|it| it.path).collect();
    let is_read = |number| paths.iter().any(|path| path.ends_with(&format!("/issues/{number}")));
    assert_eq!((is_read(pull), is_read(chatty)), (true, false));
}

#[test]
fn a_review_of_a_pull_request_with_no_run_costs_no_fetch() {
    let team = in_actions(NO_GATE);
    let pull = team.alice_opens_a_pull_request();

    team.job_for_relay(&[pull]).run().succeeds();

    let mut own = team.github().requests().into_iter().filter(|it| it.login == team.bot_login());
    assert!(own.clone().count() > 0 && own.all(|it| it.path.starts_with("/api/")));
}

#[test]
fn a_sweep_finds_the_pull_requests_that_a_pipeline_listens_for() {
    let team = in_actions("on=pull_request; start -> exit");
    team.alice_opens_a_pull_request();
    team.sweeping_job().run().leaves("succeeded");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_dispatch_starts_one_run_for_a_writer() {
    let team = in_actions(
        r#"write [command="echo $ATTRACTOR_INPUT_WORD > new.txt"]; save [type=commit]; start -> write -> save -> exit"#,
    );
    let job = || {
        team.job_for_dispatch(&json!({ "pipeline": "fix", "goal": "Say it", "inputs": "word=two words\n" }))
    };

    job().with_env("GITHUB_ACTOR", "eve").run().fails_with("`eve` has no write access");
    let (first, again) = (job().run().leaves("succeeded"), job().run().succeeds());

    assert_eq!(first.outputs, again.outputs);
    let [result] = &team.pull_requests()[..] else { panic!("{:?}", team.pull_requests()) };
    assert!(result.body.contains("Say it"));
    assert_eq!(team.git(&["show", &format!("{}:new.txt", first.outputs["commit"])]), "two words");
    assert!(team.git(&["log", "-1", &result.head]).contains("Co-authored-by: alice <101+alice@"));
    job().with_env("GITHUB_RUN_ID", "9000000002").run().leaves("succeeded");
    assert_eq!(team.run_branches().len(), 2);
}

#[test]
fn a_dispatched_run_that_fails_fails_the_job_and_commands_nothing() {
    let team = in_actions(
        r#""\n::add-mask::a ##[error]b" [command="echo '::warning::c'; echo '##[warning]d'; false"]
           start -> "\n::add-mask::a ##[error]b" -> exit"#,
    );

    let ended = team.job("push", json!({})).with("command", "run").with("goal", "\n::notice::e").run();

    assert_eq!((ended.commands().len(), ended.outputs.len(), &*ended.outputs["status"]), (1, 3, "failed"));
    assert_eq!(ended.summary, format!("- Run `{}`: failed\n", ended.outputs["run"]));
    ended.fails_with("failed");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_step_that_may_not_fit_is_left_to_a_new_job() {
    let step = |name, timeout| format!(r#"{name} [command="echo {name} >> log.txt", timeout="{timeout}"]"#);
    let steps = [step("a", "2h"), step("b", "1m"), step("c", "2h"), step("d", "1m")].join("\n");
    let team = in_actions(&format!("{steps}; save [type=commit]; start -> a -> b -> c -> d -> save -> exit"));
    let (pull, job) = team.job_for_a_run();

    let first = job.with("time-limit", "1h").run().leaves("running");

    assert_eq!(team.git(&["show", &format!("attractor/run/{}:log.txt", first.outputs["run"])]), "a\nb");
    team.wait_for_comment(pull, "the next one carries it on");
    team.summoned_job().with("time-limit", "1h").run().leaves("succeeded");
    assert_eq!(team.git(&["show", "feature:log.txt"]), "a\nb\nc\nd");
}

#[test]
fn a_step_that_outlasts_a_whole_job_holds_the_run() {
    let team = in_actions(ON_CUE);
    let (pull, job) = team.job_for_a_run();

    job.with("time-limit", "5s").run().leaves("held");

    team.wait_for_comment(pull, "did not end within a whole job");
    assert!(team.github().take_dispatches().is_empty());
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_cancelled_job_stores_its_run_for_the_next() {
    let once = r#"first [command="echo once >> log.txt"]; start -> first -> write"#;
    let team = in_actions(&ON_CUE.replace("start -> write", once));
    let job = team.job_for_a_run().1.start();
    team.wait_until_begun(1);

    let run = &job.cancel().leaves("running").outputs["run"];

    assert_eq!(team.git(&["show", &format!("attractor/run/{run}:log.txt")]), "once");
    assert!(team.refs("refs/attractor/lease").is_empty() && team.github().take_dispatches().is_empty());
    team.give_the_cue();
    team.sweeping_job().run().leaves("succeeded");
    assert_eq!(team.git(&["show", "feature:log.txt"]), "once");
}

#[test]
fn the_first_pass_answers_and_says_what_to_install() {
    let team = in_actions(
        "a [shape=box, prompt=A, harness=Codex]; b [shape=box, prompt=B]; start -> a -> b -> exit",
    );
    let pull = team.alice_opens_a_pull_request();
    let look = |text| {
        team.job_for_comment(pull, text).with("agent-command", "").with("sandbox", "on").look().succeeds()
    };

    assert!(look("/attractor list").outputs.is_empty());
    let outputs = look("/attractor run").outputs;

    assert_eq!((&*outputs["has-work"], &*outputs["harnesses"]), ("true", "auto codex"));
    assert_eq!((team.bot_comments(pull).len(), team.run_branches().len()), (1, 0));
}

#[test]
fn each_mistake_gets_an_annotation_with_its_fix() {
    let team = in_actions(NO_GATE);
    let inputs = [
        ("command", "go", "the input `command`"),
        ("sandbox", "maybe", "the input `sandbox`"),
        ("time-limit", "300", "the input `time-limit`"),
        ("pipeline", "fax", "the only one is `fix`"),
        ("inputs", "word", "NAME=VALUE"),
        ("token", "", "set the input `token`"),
        ("app-id", "7", "set the input `app-key`"),
        ("state-key", "short", "openssl rand"),
    ];
    for (input, value, fix) in inputs {
        team.sweeping_job().with(input, value).run().fails_with(fix);
    }
    team.job("gollum", json!({})).run().fails_with("take it out of the workflow's `on`");
    team.job("pull_request_review", json!({})).run().fails_with("relay the event");
    team.job("pull_request", json!({})).run().fails_with("add `actions/checkout`");
}

#[test]
fn a_missing_permission_is_named() {
    let team = in_actions(NO_GATE);
    let job = team.job_for_a_run().1.with("token", &job_token(&["contents", "issues", "pull_requests"]));
    job.run().fails_with("the job's `permissions` need `contents`");
}

#[test]
fn validation_annotates_draws_and_asks_nothing_of_the_forge() {
    let team = with_worker(FIX).in_actions().start();
    let validate = || {
        let job = team.job("pull_request", json!({})).in_checkout(team.clone_as("eve")).with("token", "");
        let earlier = team.github().requests().len();
        let ended = job.run();
        assert_eq!(team.github().requests().len(), earlier);
        ended
    };
    assert!(validate().succeeds().summary.contains("```mermaid"));

    team.alice().pushes("main", &[(".attractor/bad.dot", "digraph {\n a -> -> b }")]);

    assert!(
        validate()
            .fails_with("file=.attractor/bad.dot,line=2,")
            .summary
            .contains("`.attractor/bad.dot` line 2")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_node_sees_nothing_of_the_runners() {
    let spy = r#"spy [command="(env; cat $ATTRACTOR_INPUT_TEMP/note || echo hidden) > seen.txt"]"#;
    let setup = with_worker(&pipeline(&format!("{spy}; save [type=commit]; start -> spy -> save -> exit")));
    let team = setup.with_config("env: [FLAVOUR]").in_actions().start();
    let job = || {
        let job = team
            .job_for_dispatch(&json!({ "pipeline": "fix" }))
            .with("sandbox", "on")
            .with_env("FLAVOUR", "mint");
        job.with_env("ACTIONS_RUNTIME_TOKEN", "short").with_env("GITHUB_ENV", "/env")
    };
    let first = job();
    let temp = first.variables["RUNNER_TEMP"].clone();
    std::fs::write(format!("{temp}/note"), "shown").unwrap();

    let ended =
        first.with("inputs", &format!("temp={temp}")).with("allow-read", &temp).run().leaves("succeeded");

    let seen = team.git(&["show", &format!("{}:seen.txt", ended.outputs["commit"])]);
    assert!(seen.contains("FLAVOUR=mint") && seen.ends_with("hidden"), "{seen}");
    assert!(["ACTIONS_", "GITHUB_", "RUNNER_"].iter().all(|name| !seen.contains(name)), "{seen}");
    team.alice().pushes("main", &[(".attractor/config.yml", "env: [ACTIONS_RUNTIME_TOKEN]")]);
    job().with_env("GITHUB_RUN_ID", "2").run().fails_with("ACTIONS_RUNTIME_TOKEN");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn with_runner_actions_the_app_answers_and_cancels_and_jobs_do_the_work() {
    let team = with_worker(FIX).with_config("runner: actions").as_app().start();
    let pull = team.start_a_run();

    let job = team.summoned_job();
    team.wait_for_a_look(pull);
    assert!(team.run_branches().is_empty() && team.github().take_dispatches().is_empty());
    job.run().leaves("waiting");
    team.bob().requests_changes(team.wait_for_review_pull_request(), "Again");
    team.summoned_job().run().leaves("waiting");
    team.alice().comments(pull, "/attractor cancel");

    team.wait_for_comment(pull, "was cancelled");
    assert_eq!((team.prompts().len(), team.github().take_dispatches().len()), (2, 0));
    assert!(team.metrics().contains("attractor_steps_total 0"));
}

#[test]
fn with_runner_actions_and_no_worker_the_app_says_what_to_add() {
    let team = team_with(Forge::GitHub, FIX).with_config("runner: actions").as_app().start();
    assert!(team.wait_for_comment(team.start_a_run(), "nothing was started").contains("attractor init"));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn with_runner_actions_a_run_that_has_begun_waits_for_its_worker_to_come_back() {
    let team = with_worker(FIX).with_config("runner: actions").as_app().start();
    let pull = team.start_a_run();
    team.summoned_job().run().leaves("waiting");
    team.alice().pushes("main", &[(".github/workflows/attractor.yml", "on: push")]);

    team.alice().comments(pull, "/attractor approve");

    assert!(team.wait_for_comment(pull, "has to wait").contains("attractor init"));
    team.alice().pushes("main", &[(".github/workflows/attractor.yml", WORKER)]);
    team.wait_for_a_look(pull);
    team.summoned_job().run().leaves("succeeded");
}

#[test]
fn a_sweep_that_finds_nothing_fetches_no_history() {
    let team = in_actions(NO_GATE);
    let job = team.sweeping_job();

    assert!(job.command(env!("CARGO_BIN_EXE_attractor")).arg("action").output().unwrap().status.success());

    let mirror =
        Git::new(format!("{}/attractor/mirrors/alice/demo.git", job.variables["RUNNER_TEMP"]), "bot");
    assert_eq!(mirror.run(&["cat-file", "--batch-all-objects", "--batch-check"]), "");
}

#[test]
fn a_sweep_hides_an_old_run_of_which_it_has_fetched_only_the_tip() {
    let team = with_worker(&pipeline(NO_GATE)).with_config("keep: 1s").in_actions().start();
    team.job_for_a_run().1.run().leaves("succeeded");

    team.wait_until("its branch is gone", || {
        team.sweeping_job().run().succeeds();
        team.run_branches().is_empty()
    });

    assert_eq!(team.refs("refs/attractor/run/").len(), 1);
}
