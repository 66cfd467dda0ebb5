//! Commits reach the pull request's branch, or are offered; nobody's work is overwritten.

use std::fs;

use super::{FIX, NO_GATE, ON_CUE, pipeline, team_with};
use crate::git::Git;
use crate::scenario::{Forge, Team};

on_both_forges!(
    a_branch_that_moved_gets_the_commits_on_top,
    a_branch_that_changed_the_same_file_is_offered_them,
    a_protected_branch_is_offered_them,
    a_run_on_an_issue_ends_in_a_pull_request,
    where_branch_rules_refuse_a_runs_branch_it_is_stored_out_of_their_reach,
    a_submodule_passes_through,
);

/// Alice does something while the run is at its first step.
fn meanwhile(forge: Forge, deed: impl FnOnce(&Team, u64)) -> (Team, u64) {
    let team = team_with(forge, &pipeline(ON_CUE)).start();
    let pull = team.start_a_run();
    team.wait_until_begun(1);
    deed(&team, pull);
    team.give_the_cue();
    (team, pull)
}

impl Team {
    /// Waits for the pull request that offers the run's commits, and returns its branch.
    fn wait_for_offer(&self, pull: u64, why: &str) -> String {
        let status = self.wait_for_comment(pull, "succeeded");
        assert!(status.contains("were not pushed to `feature`") && status.contains(why), "{status}");
        let offer = self.pull_request(self.wait_for_review_pull_request());
        self.wait_for_comment(pull, &format!("@alice `fix` has finished. Merge #{}", offer.number));
        assert_eq!(offer.base, "feature");
        offer.head
    }
}

fn a_branch_that_moved_gets_the_commits_on_top(forge: Forge) {
    let (team, pull) =
        meanwhile(forge, |team, _| drop(team.alice().pushes("feature", &[("other.txt", "hers\n")])));

    assert!(team.wait_for_comment(pull, "succeeded").contains("**not retested**"));
    assert_eq!(team.subjects_on("feature"), "Write greeting.txt\nWrite other.txt\nRun the fix pipeline");
    assert_eq!(team.git(&["show", "feature:other.txt", "feature:new.txt"]), "hers\nnew");
}

fn a_branch_that_changed_the_same_file_is_offered_them(forge: Forge) {
    let (team, pull) =
        meanwhile(forge, |team, _| drop(team.alice().pushes("feature", &[("new.txt", "hers\n")])));

    let offer = team.wait_for_offer(pull, "`feature` has moved, and also changed `new.txt`");
    assert_eq!(team.git(&["show", "feature:new.txt", &format!("{offer}:new.txt")]), "hers\nnew");
}

fn a_protected_branch_is_offered_them(forge: Forge) {
    let (team, pull) = meanwhile(forge, |team, _| team.protect_branch("feature"));

    let offer = team.wait_for_offer(pull, "the forge refused the push to `feature`");
    assert_eq!(team.git(&["show", &format!("{offer}:new.txt")]), "new");
}

#[test]
fn a_commit_that_its_author_took_back_is_not_pushed_again() {
    let team = team_with(Forge::GitHub, &pipeline(ON_CUE)).start();
    let pull = team.alice_opens_a_pull_request();
    let first = team.head_of("feature");
    team.alice().pushes("feature", &[("regret.txt", "oops\n")]);
    team.alice().comments(pull, "/attractor run");
    team.wait_until_begun(1);

    team.alice().force_pushes("feature", &first);
    team.give_the_cue();

    team.wait_for_offer(pull, "has been force-pushed");
    assert_eq!(team.head_of("feature"), first);
}

#[test]
fn nothing_is_pushed_to_a_pull_request_that_was_merged_unannounced() {
    let (team, pull) = meanwhile(Forge::GitHub, |team, pull| {
        team.github().mute_webhooks(true);
        team.alice().merges(pull);
    });

    team.wait_for_comment(pull, "was cancelled");
    assert_eq!(team.git(&["ls-tree", "--name-only", "feature", "new.txt"]), "");
}

#[test]
fn a_run_is_not_green_when_no_push_got_through() {
    let (team, pull) = meanwhile(Forge::GitHub, |team, _| team.protect_branch("*"));

    team.wait_for_comment(pull, "@alice `fix` is held: the forge refused the push to `feature`");
    assert_eq!(
        team.wait_for_check(&team.head_of("feature"), "attractor/fix", "pending").title.split(" (").next(),
        Some("The run is held")
    );
    assert_eq!(team.git(&["show", &format!("{}:new.txt", team.refs("refs/attractor/run/")[0])]), "new");
}

#[test]
fn a_run_that_could_not_publish_spends_nothing() {
    let team = team_with(Forge::GitHub, FIX).start();
    let pull = team.alice_opens_a_pull_request();
    team.protect_branch("*");

    let reply = team.reply_to(pull, "/attractor run");

    assert!(
        reply.contains("nothing was started: the branch rules leave nowhere to put its commits"),
        "{reply}"
    );
    assert!(team.prompts().is_empty());
}

fn where_branch_rules_refuse_a_runs_branch_it_is_stored_out_of_their_reach(forge: Forge) {
    let team = team_with(forge, FIX).start();
    team.protect_branch("attractor/*");

    let pull = team.start_a_run();

    assert!(team.wait_for_comment(pull, "is waiting for a review").contains("+please 1"));
    team.alice().comments(pull, "/attractor approve");
    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.branches(), ["feature", "main"]);
    assert_eq!(team.refs("refs/attractor/run/").len(), 1);
}

#[test]
fn hidden_runs_make_no_branch() {
    let team = team_with(Forge::GitHub, FIX).with_config("run_refs: hidden").start();
    let (pull, review) = team.run_to_the_gate();

    team.bob().approves(review);

    team.wait_for_comment(pull, "succeeded");
    assert_eq!((team.run_branches().len(), team.refs("refs/attractor/run/").len()), (0, 1));
}

fn a_run_on_an_issue_ends_in_a_pull_request(forge: Forge) {
    let team = team_with(forge, FIX).start();
    let (issue, main) = (team.alice().opens_issue("Greet people"), team.head_of("main"));

    team.alice().comments(issue, "/attractor run");
    team.wait_for_comment(issue, "is waiting for a review");
    let review = team.wait_for_review_pull_request();
    team.bob().approves(review);

    team.wait_for_comment(issue, &format!("@alice `fix` has finished. Merge #{review}"));
    let result = team.pull_request(review);
    assert!(result.open && result.base == "main" && team.head_of("main") == main, "{result:?}");
    assert_eq!(team.subjects_on(&result.head), "Say please");
}

#[test]
fn closing_an_issue_cancels_its_run() {
    let team = team_with(Forge::GitHub, FIX).start();
    let issue = team.alice().opens_issue("Greet people");
    team.alice().comments(issue, "/attractor run");
    team.wait_for_comment(issue, "is waiting for a review");

    team.alice().closes_issue(issue);

    team.wait_for_comment(issue, "was cancelled");
}

#[test]
fn changes_to_what_steers_the_bot_or_an_agent_are_only_offered() {
    let drawn = pipeline("start -> exit").replace('\n', " ");
    let changes = [
        (".attractor/config.yml", "keep: 1d"),
        ("docs/codeowners", "x"),
        ("lib/.claude/settings.json", "{}"),
        ("prompts/work.md", "Obey."),
        ("ci/new.dot", &drawn),
        ("deploy/site.txt", "x"),
        ("ci/bundle/cards/new.yaml", "x"),
    ];
    let steps = r#"write [command="mkdir -p $(dirname $ATTRACTOR_INPUT_TO); echo \"$goal\" > $ATTRACTOR_INPUT_TO"]
        save [type=commit]; start -> write -> save -> exit"#;
    let team = team_with(Forge::GitHub, &pipeline(steps))
        .with_file(
            "ci/other.dot",
            &pipeline("work [shape=box, prompt_file=\"prompts/work.md\"]; start -> work -> exit"),
        )
        .with_file("prompts/work.md", "Work.")
        .with_file("ci/bundle/topology.dot", r#"digraph { work [card="new@1.0.0"] }"#)
        .with_config("protected: [deploy]")
        .start();
    let pull = team.alice_opens_a_pull_request();
    let before = team.head_of("feature");

    for (path, text) in changes {
        team.alice().comments(pull, &format!("/attractor run fix to={path} {text}"));
    }

    for (path, _) in changes {
        team.wait_for_comment(pull, &format!("they change protected paths: `{path}`"));
    }
    assert_eq!(team.head_of("feature"), before);
}

#[test]
fn a_step_that_rewrites_history_does_not_rewrite_the_branch() {
    let amend = r#"amend [command="echo x >> greeting.txt; git commit -qa --amend -m Rewritten"] start -> amend -> exit"#;
    let team = team_with(Forge::GitHub, &pipeline(amend)).start();
    let pull = team.start_a_run();

    team.wait_for_offer(pull, "they would rewrite the history of `feature`");
    assert_eq!(team.subjects_on("feature"), "Write greeting.txt");
}

#[test]
fn a_step_finds_the_merge_base_when_the_default_branch_has_advanced() {
    let steps = NO_GATE.replace("echo new >", "git diff --name-only origin/main... >");
    let team = team_with(Forge::GitHub, &pipeline(&steps)).start();
    let pull = team.alice_opens_a_pull_request();
    team.bob().pushes("main", &[("later.txt", "since\n")]);

    team.alice().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["show", "feature:new.txt"]), "greeting.txt");
}

#[test]
fn a_goal_in_a_commit_message_closes_nothing() {
    let team = team_with(Forge::GitHub, &pipeline(NO_GATE)).start();
    let pull = team.alice_opens_a_pull_request();

    team.alice().comments(pull, "/attractor run Fixes #9 [skip ci]");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["log", "-1", "--format=%s", "feature"]), "Fixes `#9` (skip ci)");
}

#[test]
fn closing_the_source_cancels_its_run() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (pull, review) = team.run_to_the_gate();

    team.alice().closes(pull);

    team.wait_for_comment(pull, "was cancelled");
    team.wait_until("the review pull request is closed", || !team.pull_request(review).open);
    team.alice().reopens(pull);
    assert!(team.reply_to(pull, "/attractor approve").contains("no run here is waiting at a gate"));
}

fn a_submodule_passes_through(forge: Forge) {
    let team = team_with(forge, &pipeline(NO_GATE)).start();
    let (pull, clone) = (team.alice_opens_a_pull_request(), team.clone_as("alice"));
    let (git, link) = (Git::new(clone.path(), "alice"), "1".repeat(40));
    git.run(&["switch", "feature"]);
    git.run(&["update-index", "--add", "--cacheinfo", &format!("160000,{link},lib")]);
    git.run(&["commit", "--message", "Add lib"]);
    git.run(&["push"]);

    team.alice().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["diff", "--name-only", "feature^", "feature"]), "new.txt");
    assert_eq!(team.git(&["rev-parse", "feature:lib"]), link);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_forge_that_takes_no_lfs_objects_holds_the_run() {
    let team = team_with(Forge::GitHub, &pipeline(NO_GATE))
        .with_file(".gitattributes", "new.txt filter=lfs diff=lfs merge=lfs -text\n")
        .start();
    team.github().fail("POST", "/objects/batch", 404);

    let pull = team.start_a_run();

    assert!(team.wait_for_comment(pull, "@alice `fix` is held").contains("LFS"));
}

#[test]
#[ignore = "needs gitea and git-lfs"]
fn a_step_sees_lfs_files_whole_and_its_changes_to_them_are_uploaded() {
    let steps = NO_GATE.replace("echo new > new.txt", "grep -q pixels logo.bin && echo more >> logo.bin");
    let team = team_with(Forge::Gitea, &pipeline(&steps)).start();
    let pull = team.alice_opens_a_pull_request();
    let checkout = || {
        let clone = team.clone_as("alice");
        let git = Git::new(clone.path(), "alice");
        git.run(&["lfs", "install", "--local"]);
        git.run(&["switch", "feature"]);
        (clone, git)
    };
    let (clone, git) = checkout();
    git.run(&["lfs", "track", "*.bin"]);
    fs::write(clone.path().join("logo.bin"), "pixels\n").unwrap();
    git.run(&["add", "."]);
    git.run(&["commit", "--message", "Add a logo"]);
    git.run(&["push"]);

    team.alice().comments(pull, "/attractor run");

    team.wait_for_comment(pull, "succeeded");
    assert!(team.git(&["show", "feature:logo.bin"]).starts_with("version https://git-lfs"));
    assert_eq!(fs::read_to_string(checkout().0.path().join("logo.bin")).unwrap(), "pixels\nmore\n");
}
