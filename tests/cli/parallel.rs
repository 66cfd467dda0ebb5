//! Parallel branches, children and scratch worktrees, with real files and commits.

use insta::assert_snapshot;

use crate::project::{Project, Run};

/// `split`, `join`, and a command for each branch. `rest` comes last, and must lead from `join` to the exit.
fn branches(split: &str, commands: &[(&str, &str)], rest: &str) -> Project {
    let branch = |(id, command): &(&str, &str)| {
        format!("{id} [shape=parallelogram, tool_command=\"{command}\"]; split -> {id} -> join\n")
    };
    let branches: String = commands.iter().map(branch).collect();
    Project::with(&format!(
        "split [shape=component {split}] join [shape=tripleoctagon] start -> split\n{branches}{rest}"
    ))
}

const SAVE: &str = r#"save [type="commit", commit_message="The rest"] join -> save -> exit"#;

/// Whether a clone, which has only what the run's branch reaches, has a file with this content.
fn is_kept(project: &Project, run: &Run, content: &str) -> bool {
    let found = format!(
        "git rev-list --objects {} | grep -c $(echo {content} | git hash-object --stdin)",
        run.branch()
    );
    project.see(&found).stdout.trim() == "1"
}

#[test]
fn branches_edit_one_file_in_different_places_and_the_worktree_keeps_its_ignored_files() {
    let project = Project::with(
        r#"split [shape=component] join [shape=tripleoctagon] node [shape=parallelogram]
        build [tool_command="seq 9 >lines; mkdir old; touch old/gone; echo cache >.gitignore; echo warm >cache"]
        a [tool_command="sed -i s/1/one/ lines; rm -r old; test ! -e cache"]
        b [tool_command="sed -i s/9/nine/ lines; mkdir -p new; ln -s ../lines new/link; echo : >run; chmod +x run"]
        look [tool_command="test -x run -a ! -e old; cat cache new/link | xargs; git status --short | xargs"]
        start -> build -> split -> a -> join -> look -> exit; split -> b -> join"#,
    );
    let run = project.run("");
    assert_eq!(run.story(), "start build split join look exit (succeeded)");
    assert_eq!(
        run.context("tool.output"),
        "warm one 2 3 4 5 6 7 8 nine\n?? .gitignore ?? lines ?? new/ ?? run"
    );
    assert_eq!(project.sh("git fsck --no-dangling; ls ~/.cache/attractor/work"), "");
}

#[test]
fn each_branchs_commits_are_kept_in_one_line_of_history() {
    let commit = |name| format!("echo {name} >{name}; git add {name}; git commit -qm {name}");
    let project = branches("", &[("a", &commit("a")), ("b", &commit("b")), ("c", "echo c >c")], SAVE);
    let result = project.run("").result().to_owned();
    assert_eq!(project.sh(&format!("git log --format=%s main..{result} | xargs -d'\\n'")), "The rest b a");
    assert_eq!(project.sh(&format!("git diff --name-only main {result} | xargs")), "a b c");
}

#[test]
fn branches_that_both_commit_what_was_uncommitted_at_the_fork_still_merge() {
    let project = Project::with(
        r#"split [shape=component] join [shape=tripleoctagon] node [shape=parallelogram]
        draft [tool_command="echo draft >plan"]
        a [tool_command="echo final >plan; git add -A; git commit -qm a"]
        b [tool_command="touch b; git add -A; git commit -qm b"]
        start -> draft -> split -> a -> join -> exit; split -> b -> join"#,
    );
    let result = project.run("").result().to_owned();
    assert_eq!(project.sh(&format!("git show {result}:plan {result}:b")), "final");
}

#[test]
fn a_conflict_names_its_files_loses_nothing_and_is_resumed_on_top_of_the_rest() {
    let appends = |name| format!("echo {name} >>README; echo {name} >>~/ran");
    let project = branches("max_parallel=1", &[("a", &appends("a")), ("b", &appends("b"))], SAVE);
    assert_snapshot!(project.see("attractor run job"), @r"
    [stderr]
    Running .attractor/job.dot from SHA as job-ID
      … split › a
      ✓ split › a TIME
      … split › b
      ✓ split › b TIME
      ✓ split TIME  2 of 2 branches succeeded
      ✗ join TIME  `b` could not be merged, for a conflict in `README`; a resume runs it again, on top of the rest
    [stdout]
    Run job-ID failed: `join` failed: `b` could not be merged, for a conflict in `README`; a resume runs it again, on top of the rest.
      Output:  attractor logs job-ID
      Changes: attractor diff job-ID
      Resume:  attractor resume job-ID
    [exit 1]
    ");
    let run = Run(project.see("attractor status --json").json()[0].clone());
    assert!(is_kept(&project, &run, "-e 'hello\\na'") && is_kept(&project, &run, "-e 'hello\\nb'"));

    let resumed = project.resume(&run, "");
    let result = resumed.result();
    assert_eq!(project.sh(&format!("git show {result}:README | xargs; xargs <~/ran")), "hello a b\na b b");
    let conflicts = |run: &Run| run.0["context"]["parallel.fan_in.conflicts"].clone();
    assert_eq!([conflicts(&run), conflicts(&resumed)], ["README".into(), serde_json::Value::Null]);
}

#[test]
fn a_conflict_inside_a_branch_holds_the_run_instead_of_dropping_that_branch() {
    for inner_join in [
        "in [shape=tripleoctagon] in -> join; inner -> a -> in; inner -> b -> in",
        "inner -> a -> join; inner -> b -> join",
    ] {
        let rest = format!(
            r#"node [shape=parallelogram, tool_command="echo $ATTRACTOR_NODE_ID >>x"]
            inner [shape=component] split -> inner; {inner_join}; {SAVE}"#
        );
        let project = branches("", &[("c", "echo c >y")], &rest);
        let held = project.run("");
        assert!(
            held.story().starts_with("start (held") && held.story().contains("conflict in `x`"),
            "{}",
            held.story()
        );
        let result = project.resume(&held, "").result().to_owned();
        assert_eq!(project.sh(&format!("git show {result}:x {result}:y | xargs")), "a b c");
    }
}

#[test]
fn a_success_without_one_of_its_branches_says_so() {
    let project = branches("", &[("a", "true"), ("b", "false")], "join -> exit");
    let story = "start split join exit (succeeded: a branch of `split` failed, and its work was left out)";
    assert_eq!(project.run("").story(), story);
}

#[test]
fn a_policy_that_cannot_work_is_warned_of() {
    let project = branches(
        "join_policy=k_of_n k=2 quorum_ratio=1",
        &[("a", "true")],
        "join [join_policy=quorum] join -> exit",
    );
    let found = project.sh("attractor validate | grep ^warning");
    assert_snapshot!(found, @r"
    warning[join_policy]: `split` needs more successes than it has branches
    warning[join_policy]: `quorum_ratio` has no effect here
    warning[join_policy]: `join_policy` has no effect here
    ");
}

#[test]
fn a_versioned_child_takes_its_inputs_from_the_context_or_its_defaults() {
    let project = Project::with(r#"m [shape=house, stack.child_dotfile="child.part"] start -> m -> exit"#);
    let child = r#"digraph { version="1" entry=t inputs="who, how" defaults="how=kindly"
        t [prompt="Greet $who $how"] done [outcome=success] no [outcome=failed]
        t -> done [condition="how=kindly"] t -> no }"#;
    let agent = project.write(".attractor/child.part", child).agent("echo $ATTRACTOR_INPUT_HOW | tee ~/how");
    assert!(project.run(agent).story().contains(".attractor/child.part:1 needs the input `who`"));
    assert_eq!(project.run(&format!("{agent} --input who=Ada")).story(), "start m exit (succeeded)");
    assert_eq!(project.sh("head -1 ~/prompt-1; cat ~/how"), "Greet Ada kindly\nkindly");
}

#[test]
fn the_work_of_a_failed_or_stopped_branch_is_not_merged_and_not_lost() {
    let project = branches(
        "join_policy=first_success",
        &[
            ("broken", "echo half >broken; touch ~/broken; false"),
            ("slow", "echo draft >slow; echo $$ >~/pid; mv ~/pid ~/slow; sleep 60"),
            ("winner", "until [ -e ~/slow -a -e ~/broken ]; do sleep 0.02; done; echo won >winner"),
        ],
        SAVE,
    );
    let run = project.run("");
    assert_eq!(project.sh(&format!("git diff --name-only main {}", run.result())), "winner");
    assert!(is_kept(&project, &run, "half") && is_kept(&project, &run, "draft"));
    project.see("while kill -0 $(<~/slow); do sleep 0.02; done").exits(0);
}

#[test]
fn a_fan_ins_agent_sees_every_candidate_and_keeps_the_one_that_it_names() {
    let rest = format!("join [prompt=\"Pick one.\"] {SAVE}");
    let project =
        branches("", &[("a", "echo from-a | tee README"), ("b", "echo from-b | tee README")], &rest);
    let run = project.run(project.agent(r#"cat README >verdict; echo '{"best_id": "B"}'"#));
    assert_eq!(run.context("parallel.fan_in.best_id"), "b");
    assert_eq!(project.sh(&format!("git show {0}:README {0}:verdict", run.result())), "from-b\nhello");
    let prompt = project.sh("cat ~/prompt-1");
    for part in ["what `a` said", "what `b` said", "+from-a", "+from-b", "\"best_id\""] {
        assert!(prompt.contains(part), "no {part} in {prompt}");
    }
}

#[test]
fn a_fan_ins_agent_that_breaks_is_resumed_without_running_the_branches_again() {
    let rest = format!("join [prompt=\"Sum up.\"] {SAVE}");
    let project = branches("", &[("a", "echo a | tee a >>~/ran"), ("b", "echo b | tee b >>~/ran")], &rest);
    let agent = project.agent("test $call = 2 && cat a b >sum && echo Done.");
    let failed = project.run(agent);
    assert!(failed.story().starts_with("start split join (failed"), "{}", failed.story());
    let result = project.resume(&failed, agent).result().to_owned();
    assert_eq!(project.sh(&format!("git show {result}:sum | xargs; sort ~/ran | xargs")), "a b\na b");
}

#[test]
fn an_agent_hears_nothing_of_the_branches_beside_it_and_the_one_after_the_join_hears_them_all() {
    let project = Project::with(
        r#"split [shape=component, max_parallel=1] join [shape=tripleoctagon] node [prompt="Work."]
        start -> plan -> split -> a -> join -> sum -> exit; split -> b -> join"#,
    );
    project.run(project.agent("echo said-by-$ATTRACTOR_NODE_ID"));
    assert_eq!(
        project.sh("for n in 3 4; do grep -o 'said-by.*' ~/prompt-$n | xargs; done"),
        "said-by-plan\nsaid-by-a said-by-b"
    );
}

#[test]
fn gates_in_branches_are_asked_in_turn_each_on_its_own_files_which_outlast_a_gc() {
    let project = Project::with(&format!(
        r#"split [shape=component] join [shape=tripleoctagon]
        node [shape=parallelogram, tool_command="echo $ATTRACTOR_VISIT >$ATTRACTOR_NODE_ID"] code docs
        node [shape=hexagon] code_ok [label="Is the code right?"] docs_ok [label="Are the docs right?"]
        start -> split -> code -> code_ok; code_ok -> join [label=Approve]; code_ok -> code [label=Revise]
        split -> docs -> docs_ok; docs_ok -> join [label=Approve]; docs_ok -> docs [label=Revise]
        {SAVE}"#
    ));
    let run = project.run("");
    let shown = || project.sh("$(attractor status job | grep -o 'attractor diff.*') | grep '^+' | xargs");
    assert_eq!(run.story(), "start (waiting: `code_ok` needs an answer, and then `docs_ok`)");
    assert_eq!(shown(), "+++ b/code +1");
    assert_snapshot!(project.see(&format!("attractor status {} | sed -n '/^Run/,$p'", run.id())), @"
    [stdout]
    Run job-ID is waiting: `code_ok` needs an answer, and then `docs_ok`.
    Under `split`:
    - branch `code` waits at `code_ok`, which is asked now
    - branch `docs` waits at `docs_ok`, which will be asked in its turn

      1 file changed:
        code  +1

      Is the code right?
        [A] Approve
        [R] Revise

      Changes: attractor diff job-ID code
      Answer:  attractor resume job-ID --answer CHOICE [--message TEXT]
    [exit 0]
    ");
    project.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    project.resume(&run, "--answer approve");
    assert_eq!(shown(), "+++ b/docs +1");
    assert_snapshot!(project.see(&format!("attractor resume {} --answer revise", run.id())), @"
    [stderr]
    Resuming job-ID at docs_ok
      ✓ split › docs › docs_ok TIME  Revise by Tester
      … split › docs
      ✓ split › docs TIME
    [stdout]
    Run job-ID is waiting: `docs_ok` needs an answer.
    Under `split`:
    - branch `code` is done
    - branch `docs` waits at `docs_ok`, which is asked now

      1 file changed:
        docs  +1

      Are the docs right?
        [A] Approve
        [R] Revise

      Changes: attractor diff job-ID docs
      Answer:  attractor resume job-ID --answer CHOICE [--message TEXT]
    [exit 3]
    ");
    let result = project.resume(&run, "--answer approve").result().to_owned();
    assert_eq!(project.sh(&format!("git show {result}:code {result}:docs | xargs")), "1 2");
}

#[test]
fn auto_approve_answers_a_branchs_gate_while_another_branch_is_at_work() {
    let rest = r#"ok [shape=hexagon] after [shape=parallelogram, tool_command="touch ~/approved"]
        a [timeout=20s] split -> ok -> after -> join -> exit"#;
    let project = branches("", &[("a", "until [ -e ~/approved ]; do sleep 0.02; done")], rest);
    assert_eq!(project.run("--auto-approve").context("parallel.succeeded"), 2);
}

#[test]
fn a_run_that_is_killed_in_mid_fan_out_repeats_only_the_step_that_was_cut_off() {
    let killer = "echo b >>~/ran; if [ ! -e ~/killed ]; then touch ~/killed litter; kill -9 $(<~/pid); sleep 9; fi; touch b";
    let project = branches(
        "max_parallel=1",
        &[("a", "echo a >>~/ran; touch a"), ("b", killer), ("c", "touch c")],
        SAVE,
    );
    assert_eq!(project.see("echo $$ >~/pid; exec attractor run job").code, None);
    let run = Run(project.see("attractor status --json").json()[0].clone());
    let result = project.resume(&run, "").result().to_owned();
    assert_eq!(
        project.sh(&format!("git diff --name-only main {result} | xargs; xargs <~/ran")),
        "a b c\na b b"
    );
}

#[test]
fn a_rewind_goes_back_into_one_branch_or_to_before_them_all() {
    let counts = |name| format!("echo {name} >>~/ran; wc -l <~/ran >{name}");
    let rest = "a -> b -> join -> exit  b [shape=parallelogram, tool_command=\"echo b >>~/ran\"] a -> join [condition=never]";
    let project = branches(
        "max_parallel=1",
        &[("first", &counts("first"))],
        &format!("split -> a  a [shape=parallelogram, tool_command=\"{}\"] {rest}", counts("a")),
    );
    let run = project.run("");
    for (node, ran) in [("b", "first a b b"), ("split", "first a b b first a b")] {
        project.sh(&format!("attractor rewind {} {node} || test $? = 3", run.id()));
        assert_eq!(project.resume(&run, "").story(), "start split join exit (succeeded)");
        assert_eq!(project.sh("xargs <~/ran"), ran);
    }
    assert_eq!(project.sh(&format!("git show {0}:first {0}:a | xargs", run.branch())), "5 6");
}

#[test]
fn a_branch_that_asks_to_publish_at_once_does_so_when_it_is_merged() {
    let rest = r#"early [type="commit", publish=true] split -> w -> early -> join -> no -> exit
        w [shape=parallelogram, tool_command="touch w"] no [shape=parallelogram, tool_command="false"]"#;
    let project = branches("", &[("a", "touch a")], rest);
    let run = project.run("");
    assert!(run.story().starts_with("start split join no (failed"));
    assert_eq!(project.sh(&format!("git diff --name-only main {}", run.result())), "w");
}

#[test]
fn a_child_works_in_its_parents_worktree_to_its_own_goal() {
    let project = Project::with(
        r#"goal="Outer" m [shape=house, stack.child_dotfile="lib/child.dot", stack.child_workdir="sub"]
        make [shape=parallelogram, tool_command="mkdir sub; echo made >sub/seed"]
        save [type="commit"] start -> make -> m -> save -> exit"#,
    );
    let child = r#"digraph { goal="Inner" tone="terse" start [shape=Mdiamond] exit [shape=Msquare]
        write [prompt="@task.md"] start -> write -> exit }"#;
    project.write(".attractor/lib/child.dot", child).write(".attractor/lib/task.md", "$goal, $tone");
    let seen = project.see(&format!("attractor run job {}", project.agent("cp seed grown; echo Done.")));
    assert_snapshot!(seen, @r"
    [stderr]
    Running .attractor/job.dot from SHA as job-ID
      … make
      ✓ make TIME
      ✓ m.start TIME
      … m.write
      ✓ m.write TIME
      ✓ m.exit TIME
      ✓ m TIME  its child ended at `m.exit`
      ✓ save TIME  SHA Outer (2 files)
      ✓ exit TIME
    [stdout]
    Run job-ID succeeded.
    Its result, SHA, is on attractor/result/job-ID.
      Changes: attractor diff job-ID
      Take it: git merge attractor/result/job-ID
    [exit 0]
    ");
    assert_eq!(
        project.sh("head -1 ~/prompt-1; git show $(git branch --list '*result*'):sub/grown"),
        "Inner, terse\nmade"
    );
}

#[test]
fn the_logs_of_a_manager_or_a_fan_out_hold_the_steps_under_it() {
    let project = branches(
        "",
        &[("a", "echo In a.")],
        r#"m [shape=house, stack.child_dotfile="child.dot"] join -> m -> exit"#,
    );
    project
        .write(
            ".attractor/child.dot",
            "digraph { say [type=tool, script=\"echo In m.\"] start -> say -> exit }",
        )
        .run("");
    assert_eq!(project.sh("attractor logs job m | grep -o 'In .*'"), "In m.");
    assert_eq!(project.sh("attractor logs job split | grep -o 'In .*'"), "In a.");
}

#[test]
fn a_diff_shows_each_unmerged_branch_in_any_clone_and_git_applies_it() {
    let project = Project::with(&format!(
        r#"split [shape=component] join [shape=tripleoctagon] ok [shape=hexagon]
        node [shape=parallelogram, tool_command="echo $ATTRACTOR_NODE_ID >>README; touch $ATTRACTOR_NODE_ID"] before code
        docs [tool_command="echo words >docs"]
        start -> before -> split  split -> code -> ok -> join  split -> docs -> join  {SAVE}"#
    ));
    project.run("");
    project.sh("git clone -q --no-local . ../clone");
    let clone = project.within("../clone");
    assert_snapshot!(clone.see("attractor diff | grep '^[#+]'"), @"
    [stderr]
    `attractor diff job-ID BRANCH` shows the work of one branch, merged or not: `code`, `docs`.
    [stdout]
    +++ b/README
    +before
    # The branch `docs`, which is not merged yet
    +++ b/docs
    +words
    # The branch `code`, which is not merged yet
    +++ b/README
    +code
    [exit 0]
    ");
    assert_eq!(clone.sh("attractor diff | git apply; cat README docs | xargs"), "hello before code words");
}

#[test]
fn a_diff_of_a_branch_shows_work_that_was_never_merged() {
    let project = branches("", &[("kept", "echo good >kept"), ("lost", "echo bad >lost; false")], SAVE);
    project.run("");
    assert_eq!(project.sh("attractor diff | grep '^+' | xargs"), "+++ b/kept +good");
    assert_eq!(project.sh("attractor diff job lost | grep '^+' | xargs"), "+++ b/lost +bad");
    assert_snapshot!(project.see("attractor diff job last"), @"
    [stderr]
    error: the run has no branch `last`
    help: name one of `kept`, `lost`
    [exit 2]
    ");
}

#[test]
fn a_drawing_sets_off_branches_and_children() {
    let rest = r#"m [shape=house, stack.child_dotfile="child.dot"] split -> m -> join -> exit"#;
    let project = branches("", &[("a", "true")], rest);
    project.write(".attractor/child.dot", "digraph { start -> end }");
    assert_snapshot!(project.sh("attractor graph job; attractor graph job --format dot | tail -n +10"), @r#"
    flowchart LR
      n0(["start"])
      n1(["exit"])
      n2[["split"]]
      n3[["join"]]
      n4[/"a"/]
      n5[["m"]]
      n6(["m#46;start"])
      n7(["m#46;end"])
      subgraph c0["m"]
        n6
        n7
      end
      n0 --> n2
      n2 ==> n4
      n2 ==> n5
      n3 --> n1
      n4 --> n3
      n5 --> n3
      n5 -.-> n6
      n6 --> n7
      subgraph cluster_0 { label="m"; n6; n7 }
      n0 -> n2
      n2 -> n4 [style=bold]
      n2 -> n5 [style=bold]
      n3 -> n1
      n4 -> n3
      n5 -> n3
      n5 -> n6 [style=dashed]
      n6 -> n7
    }
    "#);
}

#[test]
fn a_childs_faults_are_shown_in_its_own_file_and_a_circle_is_refused() {
    let project =
        Project::with(r#"m [shape=house, stack.child_dotfile="../ci/child.dot"] start -> m -> exit"#);
    project.write(
        "ci/child.dot",
        "digraph {\n start [shape=Mdiamond] exit [shape=Msquare]\n t [shape=parallelogram]\n \
         m [shape=house, stack.child_dotfile=\"../.attractor/job.dot\"]\n start -> t -> m -> exit\n}\n",
    );
    assert_snapshot!(project.within("ci").see("attractor validate ../.attractor/job.dot"), @r#"
    [stdout]
    error[tool_command]: `t` has no `tool_command`
     --> ../ci/child.dot:3:2
      |
    3 |  t [shape=parallelogram]
      |  ^
      |
      = help: add `tool_command="make test"`

    error[file_reference]: `.attractor/job.dot` comes to name itself: .attractor/job.dot → ci/child.dot → .attractor/job.dot
     --> ../ci/child.dot:4:18
      |
    4 |  m [shape=house, stack.child_dotfile="../.attractor/job.dot"]
      |                  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: break the circle

    Checked 1 pipeline: 2 errors.
    [exit 1]
    "#);
}

#[test]
fn a_scratch_worktree_gives_back_only_its_commits() {
    let project = Project::new();
    project.write(
        ".attractor/job.dot",
        r#"digraph { version="1" entry=before
        before [script="touch mine; seq 9 >>README; git commit -qam Lines; sed -i s/9/mine/ README; echo '{\"n\": 1}'", facts="n:number"]
        enter [action=create] leave [action=remove] done [outcome=success]
        try [script="rm mine; git checkout README; sed -i s/hello/kept/ README; git add README; touch kept; echo litter >litter; git add kept; git commit -qm Kept; echo '{\"n\": 2}'", facts="n:number"]
        look [script="echo '{\"files\": \"'$(ls)'\"}'", facts="files:text"]
        before -> enter -> try -> leave -> look -> done }"#,
    );
    let run = project.run("");
    assert_eq!(run.context("files"), "README kept mine");
    assert_eq!(project.sh(&format!("git log --format=%s main..{}", run.result())), "Kept\nLines");
    assert_eq!(project.sh(&format!("git show {}:README | xargs", run.branch())), "kept 1 2 3 4 5 6 7 8 mine");
    assert!(project.sh("attractor status job").contains("left behind, as uncommitted: `litter`"));
    assert!(is_kept(&project, &run, "litter"));
}
