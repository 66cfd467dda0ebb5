//! `attractor init`, and the workflows drifting from the pipelines afterwards.

mod app;
#[cfg(target_os = "linux")]
mod filter;
mod lint;
mod templates;

use insta::assert_snapshot;
use regex::Regex;

use crate::project::{Project, Run, Seen};

const WORKER: &str = ".github/workflows/attractor.yml";
const RELAY: &str = ".github/workflows/attractor-relay.yml";
const LISTENER: &str = r#"schedule="30 6 * * mon-fri" timezone="Europe/Berlin"
    on="pull_request, push, label:fix, check_failed"
    start -> exit"#;

/// Without the digest in the name of the keys' folder.
fn steady(seen: &Seen) -> String {
    Regex::new("repo-[0-9a-f]{8}").unwrap().replace_all(&seen.to_string(), "repo-ID").into()
}

fn initialised() -> Project {
    let project = Project::new();
    project.sh("attractor init; git add -A; git commit -qm Init");
    project
}

fn triggers(project: &Project, workflow: &str) -> String {
    project.sh(&format!("sed '1,/# BEGIN/d; /# END/,$d' {workflow}"))
}

#[test]
fn one_command_sets_a_repository_up() {
    let project = Project::new();
    project
        .write("package.json", r#"{"scripts": {"test": "vitest"}}"#)
        .write("pnpm-lock.yaml", "")
        .write(".nvmrc", "22");
    assert_snapshot!(steady(&project.see("attractor init")), @r#"
    [stdout]
    Wrote .attractor/implement.dot, which tests with `pnpm test`
    Wrote .attractor/config.yml
    Wrote .github/workflows/attractor-validate.yml
    Wrote .github/workflows/attractor-relay.yml
    Wrote .github/workflows/attractor.yml

    Next:
    1. The Action is not published, so name your own copy of it: `attractor init --action OWNER/NAME@REF`.
    2. Set the secrets:
         gh secret set ATTRACTOR_STATE_KEY < '~/.config/attractor/repo-ID/state.key'
         gh secret set ANTHROPIC_API_KEY  # or OPENAI_API_KEY, or GEMINI_API_KEY
    3. For reviews on pull requests of the bot's own, turn on "Allow GitHub Actions to create and approve pull requests"
       under Settings, Actions, General; or run `attractor init --app`.
    4. Commit these files, and get them onto the default branch.
    5. Comment `/attractor run` on a pull request.

    For more pipelines, see `--template` in `attractor init --help`.
    [exit 0]
    "#);
    assert_snapshot!(project.sh("grep -h 'tool_command\\|^setup' .attractor/*"), @r#"
    setup: pnpm install --frozen-lockfile
        test   [shape=parallelogram, label="Run the tests", tool_command="pnpm test", timeout="30m"]
    "#);
    assert_snapshot!(project.sh(&format!("sed -n '/^    steps:/,$p' {WORKER}")), @"
    steps:
      # Only for the files that name toolchains. Each run gets a worktree of its own.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version-file: .nvmrc
          package-manager-cache: false
      - run: npm install --global --force corepack
      # A secret that is not set is empty, and counts as not given.
      - uses: attractor--unpublished/attractor@v0.1.0 # zizmor: ignore[unpinned-uses] a program cannot know its own release's commit
        with:
          state-key: ${{ secrets.ATTRACTOR_STATE_KEY }}
          app-id: ${{ secrets.ATTRACTOR_APP_ID }}
          app-key: ${{ secrets.ATTRACTOR_APP_KEY }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
    ");
    assert_snapshot!(triggers(&project, WORKER), @r#"
    issue_comment:
      types: [created]
    workflow_run:
      types: [completed]
      workflows: ["attractor relay"]
    schedule:
      - cron: "17 */4 * * *" # the sweep
    "#);
    assert_snapshot!(project.see("attractor validate --strict"), @"
    [stdout]
    Checked 1 pipeline: no problems.
    [exit 0]
    ");
}

#[test]
fn the_starter_pipeline_runs_the_real_tests_until_they_pass() {
    let project = Project::new();
    project.write("Cargo.toml", "[package]\nname = \"demo\"\nedition = \"2021\"\n");
    project.write(
        "../bin/cargo",
        "#!/bin/sh\necho \"$@\" >>~/cargo-calls; [ $1 = fetch ] || grep -q 2 README\n",
    );
    project.sh("chmod +x ~/bin/cargo; attractor init; git add -A; git commit -m 'Set up'");
    let agent = project.agent("echo $call >README");
    let script = format!(
        "PATH=~/bin:$PATH attractor run implement --goal 'Count to two' --auto-approve --json {agent}"
    );
    let run = Run::of(&project.see(&script));
    assert_eq!(run.story(), "start work test work test review commit done (succeeded)");
    assert_eq!(project.sh("cat ~/cargo-calls"), "fetch\ntest\ntest");
    assert_eq!(project.sh(&format!("git log --format=%s main..{}", run.result())), "Count to two");
}

#[test]
fn an_empty_repository_gets_a_pipeline_with_no_tests() {
    let project = Project::plain_folder();
    let said = project.sh("git init; mkdir deep; cd deep; attractor init; attractor validate --strict");
    assert!(said.contains("Wrote ../.attractor/implement.dot, with no test step"), "{said}");
}

#[test]
fn the_state_key_is_private_and_outside_the_repository() {
    let project = Project::new();
    let said = project.sh("attractor init");
    let key = project.sh("cat ~/.config/attractor/*/state.key");
    assert_eq!(key.len(), 64);
    assert!(!said.contains(&key));
    project.see(&format!("grep -r {key} .")).exits(1);
    assert_eq!(project.sh("ls -l ~/.config/attractor/*/state.key | cut -c 1-10"), "-rw-------");

    project.write("../bin/gh", "#!/bin/sh\ncat >~/$3\n");
    let command = said.lines().find(|line| line.contains("ATTRACTOR_STATE_KEY")).unwrap();
    assert_eq!(
        project.sh(&format!("chmod +x ~/bin/gh; PATH=~/bin:$PATH; {command}; cat ~/ATTRACTOR_STATE_KEY")),
        key
    );
    assert_eq!(
        project.sh("rm -r .github; attractor init >/dev/null; cat ~/.config/attractor/*/state.key"),
        key
    );
}

#[test]
fn the_workflows_listen_for_what_the_pipelines_do() {
    let project = Project::with(LISTENER);
    project.write(".github/workflows/ci.yml", "name: C++ CI\non: [pull_request]\n");
    project.write(".github/workflows/lint.yaml", "on:\n  push:\n");
    project.write(".github/workflows/release.yml", "name: Release\non: release\n");
    project.sh("git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk; attractor init");
    assert_snapshot!(triggers(&project, WORKER), @r#"
    issue_comment:
      types: [created]
    workflow_run:
      types: [completed]
      workflows: ["attractor relay", ".github/workflows/lint.yaml", "C\\+\\+ CI"]
    push:
      branches: ["trunk"]
    issues:
      types: [labeled]
    check_run:
      types: [completed]
    status:
    schedule:
      - cron: "17 */4 * * *" # the sweep
      - cron: "30 6 * * MON-FRI"
        timezone: Europe/Berlin
    "#);
    assert_snapshot!(triggers(&project, RELAY), @"
    pull_request_review:
      types: [submitted]
    pull_request:
      types: [synchronize, closed, opened, reopened, labeled]
    ");
    assert_eq!(
        project.sh("ls .attractor; attractor validate"),
        "config.yml\njob.dot\nChecked 1 pipeline: no problems."
    );
}

#[test]
fn a_second_time_only_the_triggers_change() {
    let project = Project::new();
    project.sh("attractor init");
    assert_eq!(project.sh("attractor init"), "Nothing to change.");
    project.sh(r"echo '// mine' >>.attractor/implement.dot; echo 'keep: 3d' >.attractor/config.yml
        perl -pi -e 's/ubuntu-latest/self-hosted/; s/17 \*\/4/5 */; s/\n/\r\n/' .github/workflows/*
        git add -A; git commit -m Mine");
    project.pipeline("schedule=\"0 3 * * *\" start -> exit");
    assert_snapshot!(project.see("attractor init"), @"
    [stdout]
    Updated .github/workflows/attractor.yml

    Next:
    1. Commit these files, and get them onto the default branch.
    [exit 0]
    ");
    assert_eq!(project.sh("git diff --numstat"), format!("1\t0\t{WORKER}"));
    assert!(triggers(&project, WORKER).ends_with("\"5 * * * *\" # the sweep\r\n    - cron: \"0 3 * * *\""));
    assert_eq!(project.sh("rm .attractor/job.dot; attractor init >/dev/null; git status --short"), "");
}

#[test]
fn the_users_own_files_are_left_alone() {
    let project = Project::new();
    project.write(WORKER, "on: push\n").write(".attractor/config.yml", "keep: 3d\n").write("go.mod", "");
    assert_snapshot!(project.see("attractor init >/dev/null"), @"
    [stderr]
    warning: the settings have no `setup`, so the tests may lack their dependencies
    help: add `setup: go mod download` to .attractor/config.yml
    warning: .github/workflows/attractor.yml has no block of triggers that `init` can read, so it is left as it is
    help: keep its `on` up to date yourself, or delete it and run `attractor init` again
    [exit 0]
    ");
    assert_eq!(project.sh(&format!("cat {WORKER} .attractor/config.yml")), "on: push\nkeep: 3d");
}

#[test]
fn validate_warns_of_drift_until_init_has_run() {
    let project = Project::with("schedule=\"0 3 * * *\" start -> exit");
    project.sh("attractor init");
    project.pipeline(LISTENER);
    assert_snapshot!(project.see("attractor validate . --format github"), @"
    [stderr]
    Checked 1 pipeline: 6 warnings.
    [stdout]
    ::warning file=.attractor/job.dot,line=3,col=3,endColumn=30,title=workflow_drift::no workflow wakes the worker for the schedule `30 6 * * mon-fri (Europe/Berlin)`, so only the sweep starts this%0Ahelp: run `attractor init`, and commit what it changes
    ::warning file=.attractor/job.dot,line=3,col=3,endColumn=30,title=workflow_drift::no workflow wakes the worker for `pull_request`, so only the sweep starts this%0Ahelp: run `attractor init`, and commit what it changes
    ::warning file=.attractor/job.dot,line=3,col=3,endColumn=30,title=workflow_drift::no workflow wakes the worker for `push`, so only the sweep starts this%0Ahelp: run `attractor init`, and commit what it changes
    ::warning file=.attractor/job.dot,line=3,col=3,endColumn=30,title=workflow_drift::no workflow wakes the worker for `label:fix`, so only the sweep starts this%0Ahelp: run `attractor init`, and commit what it changes
    ::warning file=.attractor/job.dot,line=3,col=3,endColumn=30,title=workflow_drift::no workflow wakes the worker for `check_failed`, so only the sweep starts this%0Ahelp: run `attractor init`, and commit what it changes
    ::warning file=.github/workflows/attractor.yml,line=25,col=5,endColumn=24,title=workflow_drift::no pipeline has this schedule%0Ahelp: run `attractor init`, and commit what it changes
    [exit 0]
    ");
    assert_eq!(project.sh("attractor validate .attractor/job.dot"), "Checked 1 pipeline: no problems.");
    project.sh("attractor init; attractor validate --strict");
    project.pipeline(&LISTENER.replace("Berlin", "Lisbon")).see("attractor validate --strict").exits(1);
}

#[test]
fn under_a_server_the_worker_is_only_dispatched() {
    let project = Project::with(LISTENER);
    project.write(".attractor/config.yml", "runner: actions\n");
    assert_snapshot!(project.see("attractor init --action ./tools/attractor"), @"
    [stdout]
    Wrote .github/workflows/attractor.yml

    Next:
    1. Set the secrets:
         gh secret set ATTRACTOR_STATE_KEY  # the server's
         gh secret set ANTHROPIC_API_KEY  # or OPENAI_API_KEY, or GEMINI_API_KEY
         gh secret set ATTRACTOR_APP_ID  # the server's
         gh secret set ATTRACTOR_APP_KEY  # the server's
    2. Commit these files, and get them onto the default branch.
    3. Comment `/attractor run` on a pull request.
    [exit 0]
    ");
    assert_eq!(triggers(&project, WORKER), "");
    assert_snapshot!(project.sh(&format!("attractor validate --strict; grep ': write\\|: read\\|uses: \\./' {WORKER}")), @"
    Checked 1 pipeline: no problems.
          contents: read # the checkout; all else is done as the App
          - uses: ./tools/attractor
    ");
}

#[test]
fn what_init_refuses_it_leaves_untouched() {
    let refusal = |prepare: &str, command: &str| {
        let project = Project::new();
        let before = project.sh(&format!("{prepare}; ls -AR . | grep -v '^$'"));
        let seen = project.see(command);
        assert_eq!(project.sh("ls -AR . | grep -v '^$'"), before);
        format!("{seen}\n")
    };
    let refusals = [
        refusal("rm -rf .git", "attractor init"),
        refusal("mkdir .attractor; echo 'digraph {' >.attractor/a.dot", "attractor init"),
        refusal("mkdir .attractor; echo 'kep: 1d' >.attractor/config.yml", "attractor init"),
        refusal("mkdir ~/elsewhere; ln -s ~/elsewhere .github", "attractor init"),
        refusal("true", "HOME=$PWD attractor init"),
        refusal("true", "attractor init --action 'a/b@c # d'"),
    ];
    assert_snapshot!(refusals.concat(), @"
    [stderr]
    error: ~/repo is not in a git repository
    help: change to one, or make one with `git init` and a first commit
    [exit 2]
    [stderr]
    error: .attractor/a.dot has errors, so its triggers are not known
    help: see `attractor validate`
    [exit 2]
    [stderr]
    error: .attractor/config.yml:1: there is no setting `kep`
    help: see `attractor validate`
    [exit 2]
    [stderr]
    error: .github is a symbolic link
    help: put a real file or folder in its place
    [exit 2]
    [stderr]
    error: keys would be kept in ~/repo/.config, which is in the repository
    help: set XDG_CONFIG_HOME to a folder of yours outside the repository
    [exit 2]
    [stderr]
    error: invalid value 'a/b@c # d' for '--action <REF>': write OWNER/NAME@REF, or ./PATH

    For more information, try '--help'.
    [exit 2]
    ");
}

#[test]
fn a_later_action_takes_the_placeholders_place() {
    let project = initialised();

    project.sh("attractor init --action me/attractor@main");

    assert_eq!(
        project.sh("grep -rho 'uses:.*attractor.*' .github"),
        "uses: me/attractor@main\nuses: me/attractor@main"
    );
}

#[test]
fn a_worker_that_would_not_parse_is_not_written() {
    let project = initialised();
    project.sh(&format!("sed -i 's/^  # END.*/&\\n  push:/' {WORKER}; git commit -qam Mine"));
    project.write(".attractor/job.dot", "digraph { on=push; s [shape=Mdiamond]; e [shape=Msquare]; s -> e }");

    assert!(project.see("attractor init").to_string().contains("duplicate entry with key \"push\""));
    assert_eq!(project.sh("git diff --name-only"), "");
}

#[test]
fn edits_that_deafen_the_bot_are_warned_of_with_or_without_a_byte_order_mark() {
    let project = initialised();
    project.sh(&format!(r"sed -i '/^#/d' {WORKER}; sed -i '1s/^/\xef\xbb\xbf/' {WORKER}"));
    assert!(project.see("attractor validate").to_string().contains("no problems"));

    project.sh(&format!("sed -i 's/^  issue_comment:/  fork:/; s/contents: write/contents: read/' {WORKER}"));
    project.sh("sed -i 's/^name: .*/name: mine/' .github/workflows/attractor-relay.yml");

    let seen = project.see("attractor validate").to_string();
    for lack in ["a comment", "a review", "may not write"] {
        assert!(seen.contains(lack), "{seen}");
    }
}

#[test]
fn no_workflow_lets_a_later_event_cancel_or_displace_a_job_that_works() {
    let project = Project::new();
    project.sh("attractor init");
    let worker: serde_yaml::Value = serde_yaml::from_str(&project.sh(&format!("cat {WORKER}"))).unwrap();
    let scopes = worker["jobs"].as_mapping().unwrap().values().chain([&worker]);
    assert_eq!(scopes.map(|scope| scope.get("concurrency")).collect::<Vec<_>>(), [None, None]);
}
