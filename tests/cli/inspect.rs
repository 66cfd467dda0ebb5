//! `status`, `list`, `logs`, `diff` and `graph`.

use insta::assert_snapshot;

use crate::project::Project;

/// A project with a failed run, and after it a waiting one.
fn with_two_runs() -> (Project, String) {
    let project = Project::with(
        r#"goal="Greet the world"  work [prompt="Do it"]  ask [shape=hexagon, label="Good?"]
           start -> work -> ask  ask -> exit [label=Yes]"#,
    );
    let agent = project.agent("[ $call = 2 ] && echo world >>README && echo I added a line.");
    project.run(agent);
    let id = project.run(agent).id().to_owned();
    (project, id)
}

#[test]
fn status_lists_runs_newest_first_and_shows_one_in_full() {
    let (project, id) = with_two_runs();
    assert_snapshot!(project.see("attractor status"), @"
    [stdout]
    job-ID  waiting    DATE  `ask` needs an answer
    job-ID  failed     DATE  `work` failed: the agent stopped: exit code 1
    [exit 0]
    ");
    assert_snapshot!(project.see(&format!("attractor status {id}")), @"
    [stdout]
    job: Greet the world  from SHA, DATE
      ✓ work TIME
    Run job-ID is waiting: `ask` needs an answer.

      work said:
        │ I added a line.

      1 file changed:
        README  +1

      Good?
        [Y] Yes

      Changes: attractor diff job-ID
      Answer:  attractor resume job-ID --answer CHOICE [--message TEXT]
    [exit 3]
    ");
    let all = project.see("attractor status --json").exits(0).json();
    assert_eq!(all[0], project.see(&format!("attractor status attractor/run/{id} --json")).json());
    assert_eq!(all[1]["status"], "failed");
}

#[test]
fn list_names_pipelines_by_stem_or_by_path_where_stems_clash() {
    let project = Project::with("goal=Rest  start -> exit");
    project.sh("mkdir a b; cp .attractor/job.dot a/ci.dot; echo 'digraph { start }' >b/ci.gv");
    assert_snapshot!(project.see("attractor list"), @"
    [stdout]
    Pipelines
    job       .attractor/job.dot  Rest
    a/ci.dot  a/ci.dot            Rest
    b/ci.gv   b/ci.gv             not valid

    Recent runs
    No runs yet. Start one with `attractor run PIPELINE`.
    [exit 0]
    ");
    assert_eq!(project.see("attractor list --json").json()["pipelines"][2]["valid"], false);
}

#[test]
fn logs_show_replies_and_on_request_prompts() {
    let (project, id) = with_two_runs();
    assert_snapshot!(project.see("attractor logs"), @"
    [stdout]
      ✓ work TIME
        │ I added a line.
    [exit 0]
    ");
    assert!(project.sh(&format!("attractor logs {id} work --prompts")).contains("│ Do it\n"));
}

#[test]
fn diff_shows_the_work_and_nothing_of_the_runs_own() {
    assert_snapshot!(with_two_runs().0.see("attractor diff"), @"
    [stdout]
    diff --git a/README b/README
    --- a/README
    +++ b/README
    @@ -1,1 +1,2 @@
     hello
    +world
    [exit 0]
    ");
}

#[test]
fn git_applies_the_diff_of_any_kind_of_change() {
    for change in [
        r"printf 'no newline' >README; rm long; touch empty",
        r"sed -e 1d -e 's/^20$/x/' -e '$d' long >new; mv new long; printf 'crlf\r\n\377\n' >>README",
        "chmod +x README long; echo more >>long",
        r#"echo a >'a b'; echo b >'é"'; echo c >$'tab\t'; touch 'empty too'"#,
        "rm -r README folder; mkdir README; echo a >README/a; echo b >folder",
        "rm README link; ln -s long README; echo file >link",
        "ln -sf long link",
        r"printf '\0new' >new.bin; cat long >>old.bin; printf '\0' >README",
        "rm old.bin",
        "git init lib; git -C lib commit --allow-empty -m Lib",
    ] {
        let project = Project::new();
        project
            .pipeline(r#"edit [type=tool, script=". ~/step"] start -> edit -> exit"#)
            .write("../step", change);
        project
            .sh(r"seq 400 >long; mkdir folder; echo a >folder/a; ln -s README link; printf '\0old' >old.bin
                     git add -A; git commit -m Files");
        let run = project.run("");
        project.sh("attractor diff >~/patch; git apply --index ~/patch");
        assert_eq!(
            project.sh(&format!("git diff --cached {} -- ':!.attractor/run'", run.branch())),
            "",
            "{change}"
        );
        project.sh("git apply --index --reverse ~/patch");
    }
}

#[test]
fn a_graph_of_a_run_marks_how_far_it_has_come() {
    let (project, id) = with_two_runs();
    assert_snapshot!(project.see(&format!("attractor graph {id}")), @r#"
    [stdout]
    flowchart LR
      n0(["start"]):::done
      n1(["exit"])
      n2["work"]:::done
      n3{{"Good?"}}:::current
      n0 --> n2
      n2 --> n3
      n3 -->|"Yes"| n1
      classDef done fill:#dafbe1,stroke:#1a7f37,color:#1f2328
      classDef current fill:#fff8c5,stroke:#9a6700,color:#1f2328
    [exit 0]
    "#);
}

#[test]
fn labels_stay_text_in_both_drawings() {
    let project = Project::with(
        r#"end2 [type=commit, label="\"]; click n0 \"x\"\n<script>`@all` %%{init}%% \\"]
           start -> end2  end2 -> exit [label="a|b --> c\"] }"]"#,
    );
    assert_snapshot!(project.see("attractor graph"), @r##"
    [stdout]
    flowchart LR
      n0(["start"])
      n1(["exit"])
      n2[("#34;#93;#59; click n0 #34;x#34; #60;script#62;#96;#64;all#96; #37;#37;#123;init#125;#37;#37; #92;")]
      n0 --> n2
      n2 -->|"a#124;b #45;#45;#62; c#34;#93; #125;"| n1
    [exit 0]
    "##);
    assert_snapshot!(project.see("attractor graph job --format dot"), @r#"
    [stdout]
    digraph {
      n0 [label="start", shape=Mdiamond]
      n1 [label="exit", shape=Msquare]
      n2 [label="\"]; click n0 \"x\" <script>`@all` %%{init}%% \\", shape=cylinder]
      n0 -> n2
      n2 -> n1 [label="a|b --> c\"] }"]
    }
    [exit 0]
    "#);
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let project = Project::with(r#"big [type=tool, script="seq 100000 | tee big"] start -> big -> exit"#);
    project.run("");
    assert_eq!(project.sh("for view in diff logs; do attractor $view | head -1; done 2>&1 | grep -c ."), "2");
}
