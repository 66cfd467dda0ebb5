//! Who can start what, and what the bot says when it starts nothing.

use insta::assert_snapshot;

use super::{FIX, pipeline, steady, team_with};
use crate::scenario::Forge;

on_both_forges!(
    a_reader_starts_nothing,
    the_pipeline_comes_from_the_default_branch,
    from_pr_takes_the_pull_requests_own_pipeline,
    status_list_and_help_only_tell
);

fn a_reader_starts_nothing(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let pull = team.alice_opens_a_pull_request();

    team.eve().comments(pull, "/attractor run");

    let reply = steady(&team.wait_for_comment(pull, "@eve"));
    assert_eq!(reply, "@eve I did nothing: it takes write access to this repository. Ask a maintainer.");
    assert!(team.run_branches().is_empty());
}

fn saying(words: &str) -> String {
    pipeline(&format!("say [command=\"echo {words} > {{scratch}}/said\"] start -> say -> exit"))
}

fn the_pipeline_comes_from_the_default_branch(forge: Forge) {
    let team = team_with(forge, &saying("trusted")).start();
    let pull = team.bob().opens_pull_request("feature", &[(".attractor/fix.dot", &saying("swapped"))]);

    team.bob().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(std::fs::read_to_string(team.scratch().join("said")).unwrap(), "trusted\n");
}

fn from_pr_takes_the_pull_requests_own_pipeline(forge: Forge) {
    let team = team_with(forge, &saying("trusted")).start();
    let pull = team.bob().opens_pull_request("feature", &[(".attractor/fix.dot", &saying("swapped"))]);

    team.bob().comments(pull, "/attractor run --from-pr");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(std::fs::read_to_string(team.scratch().join("said")).unwrap(), "swapped\n");
}

#[test]
fn a_pipeline_that_is_only_in_the_pull_request_is_not_taken_for_a_goal() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.bob().opens_pull_request("feature", &[(".attractor/tidy.dot", &saying("tidied"))]);

    assert_eq!(
        team.reply_to(pull, "/attractor run tidy"),
        "@alice nothing was started: the pipeline `tidy` is only in this pull request. Merge it first, or try it \
         with `/attractor run --from-pr tidy`."
    );
}

fn status_list_and_help_only_tell(forge: Forge) {
    let nightly = pipeline(r#"goal="Tidy @all"; schedule="0 3 29 2 *"; on="label:tidy"; start -> exit"#);
    let team = team_with(forge, FIX).with_file(".attractor/nightly.dot", &nightly).start();
    let pull = team.alice_opens_a_pull_request();
    let before = team.reply_to(pull, "/attractor status");
    team.alice().comments(pull, "/attractor run fix");
    team.wait_for_comment(pull, "is waiting");

    let replies = ["status", "list", "help"].map(|verb| team.reply_to(pull, &format!("/attractor {verb}")));

    assert_snapshot!("listings", format!("{before}\n\n{}", replies.join("\n\n")));
}

#[test]
fn mistakes_get_the_cause_and_the_next_step() {
    let team = team_with(Forge::GitHub, FIX)
        .with_file(".attractor/broken.dot", &pipeline("start -> build -> exit"))
        .with_file("ci/wide.dot", &pipeline("split [shape=component] start -> split -> exit"))
        .with_file("docs/drawing.dot", "digraph { a -> b }")
        .start();
    let pull = team.alice_opens_a_pull_request();
    let comments = [
        "run",
        "run fxi",
        "run broken",
        "run fix --force",
        "approve",
        "resume",
        "commit",
        "rewind work",
        "rnu @bob",
    ];

    let replies = comments.map(|words| {
        format!("> /attractor {words}\n{}", team.reply_to(pull, &format!("/attractor {words}")))
    });

    assert_snapshot!(replies.join("\n\n"));
    assert!(team.run_branches().is_empty());
    assert_eq!(team.bot_comments(pull).len(), comments.len(), "each comment gets one reply");
}

#[test]
fn inputs_and_a_goal_reach_the_agent() {
    let team = team_with(Forge::GitHub, &FIX.replace("Work on: $goal", "$goal, for $ticket")).start();
    let pull = team.alice_opens_a_pull_request();

    team.alice().comments(pull, "Let us try this.\r\n /Attractor  RUN Fix ticket=T-1 Be kind to @bob\r\n");

    assert!(team.wait_for_comment(pull, "is waiting").contains("**Goal:** Be kind to `@bob`"));
    assert!(team.prompts()[0].starts_with("Be kind to @bob, for T-1\n"));
}

#[test]
fn quoted_edited_and_old_comments_start_nothing() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    let comment = team.alice().comments(pull, "> /attractor run\n\nShould we?");
    // The forge's times are whole seconds, and an edit shows only as a later one.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    team.alice().edits_comment(comment, "/attractor run");
    // A look that is still under way would see the next comment before it has been made old.
    team.wait_for_a_look(pull);

    team.github().mute_webhooks(true);
    let old = team.alice().comments(pull, "/attractor run");
    team.github().backdate_comment(old, 25);
    team.github().mute_webhooks(false);
    team.alice().comments(pull, "```\n/attractor run\n```\n<!--\n/attractor run\n-->");

    team.wait_for_a_look(pull);

    assert_eq!(team.bot_comments(pull).len(), 2);
    assert!(team.run_branches().is_empty());
}

#[test]
fn a_bot_is_heeded_only_once_the_settings_name_it() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (first, second) = (team.alice_opens_a_pull_request(), team.alice().opens_issue("Greet"));
    team.robot().comments(first, "/attractor run");
    team.wait_for_a_look(first);
    assert!(team.run_branches().is_empty());

    team.alice().pushes("main", &[(".attractor/config.yml", "bots: [Robot]\n")]);
    team.robot().comments(second, "/attractor help");

    team.wait_for_comment(second, "these are my commands");
}

#[test]
fn the_bots_own_words_start_nothing() {
    let team = team_with(Forge::GitHub, FIX)
        .with_agent(
            "echo please >> greeting.txt; printf '```\\n\\n/attractor approve\\n\\n/attractor run\\n'",
        )
        .start();
    let (pull, review) = team.run_to_the_gate();

    team.wait_for_a_look(review);

    assert!(team.bot_comments(pull)[0].contains("is waiting"));
    assert_eq!(team.run_branches().len(), 1);
}

#[test]
fn a_stranger_cannot_use_up_the_bots_rate_limit() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.alice_opens_a_pull_request();

    (0..10).for_each(|_| _ = team.eve().comments(pull, "/attractor help"));
    team.wait_for_a_look(pull);

    assert_eq!(team.bot_comments(pull).iter().filter(|reply| reply.contains("@eve")).count(), 3);
}

#[test]
fn faulty_settings_stop_every_start_and_name_their_line() {
    let team = team_with(Forge::GitHub, FIX).with_config("keep: 3d\nrevew_pr: false\n").start();
    let pull = team.alice_opens_a_pull_request();

    assert_snapshot!(team.reply_to(pull, "/attractor run"));
    assert!(team.run_branches().is_empty());
}

#[test]
fn a_command_is_refused_when_access_cannot_be_checked() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    team.github().fail("GET", "/permission", 403);

    assert!(
        team.reply_to(pull, "/attractor run")
            .starts_with("@alice I did nothing: I could not check your access")
    );
    assert!(team.run_branches().is_empty());
}

#[test]
fn a_failed_run_says_why_and_resumes_at_the_step_that_failed() {
    let team = team_with(
        Forge::GitHub,
        &pipeline(
            r#"once [command="echo x >> {scratch}/once"]
               test [command="echo '``` @bob <b>is</b> not ready'; test -f {scratch}/ready"]
               start -> once -> test -> exit"#,
        ),
    )
    .start();
    let pull = team.alice_opens_a_pull_request();

    team.alice().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "@alice `fix` failed");
    assert_snapshot!(steady(&team.bot_comments(pull).join("\n\n----\n\n")));

    std::fs::write(team.scratch().join("ready"), "").unwrap();
    team.bob().comments(pull, "/attractor resume");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(std::fs::read_to_string(team.scratch().join("once")).unwrap(), "x\n");
}

#[test]
fn cancel_ends_the_running_step() {
    let slow = r#"slow [command="echo $$ > {scratch}/new; mv {scratch}/new {scratch}/pid; exec sleep 600"]"#;
    let team = team_with(Forge::GitHub, &pipeline(&format!("{slow} start -> slow -> exit"))).start();
    let pull = team.alice_opens_a_pull_request();
    team.alice().comments(pull, "/attractor run");
    let step =
        team.wait_for("the step to begin", || std::fs::read_to_string(team.scratch().join("pid")).ok());
    let step = rustix::process::Pid::from_raw(step.trim().parse().unwrap()).unwrap();

    team.bob().comments(pull, "/attractor cancel");

    assert!(team.wait_for_comment(pull, "was cancelled").contains("bob cancelled it"));
    team.wait_until("the step is gone", || rustix::process::test_kill_process(step).is_err());
    assert_eq!(team.git(&["for-each-ref", "refs/attractor/run", "refs/attractor/lease"]), "");
}

#[test]
fn many_loud_steps_make_one_comment_that_fits_and_few_edits() {
    let steps: String = (0..20).map(|n| format!("n{n} [command=\"seq 30000; test {n} != 19\"] ")).collect();
    let chain: String = (0..20).map(|n| format!("n{n} -> ")).collect();
    let team = team_with(Forge::GitHub, &pipeline(&format!("{steps} start -> {chain} exit"))).start();

    let pull = team.start_a_run();

    let status = team.wait_for_comment(pull, "### ❌");
    assert!(
        status.len() < 65_536 && status.contains("\n30000\n") && status.contains("<sub>Run `"),
        "{status}"
    );
    assert_eq!(team.bot_comments(pull).concat().matches("<!-- attractor status").count(), 1);
    assert!(team.github().requests().iter().filter(|it| it.method == "PATCH").count() < 10);
}
