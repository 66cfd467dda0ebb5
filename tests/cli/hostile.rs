//! Steps that are careless with the place they work in, or mean it harm. Every folder here is the test's own.

use insta::assert_snapshot;

use crate::project::{Project, Run, steady};

/// `harm` runs the script. `look` needs git to work, and then all is committed.
fn project(script: &str) -> Project {
    let project = Project::with(
        r#"harm [type=tool, script=". ~/step"]  look [type=tool, script="git status --short"]  save [type=commit]
           start -> harm -> look -> save -> exit"#,
    );
    project.write(
        "../step",
        format!("set -e; own=$(git rev-parse --absolute-git-dir); common=$(cd $own/../..; pwd)\n{script}"),
    );
    project
}

/// What the run published, or else its story. Either way the user's repository is sound, and no worktree is left.
#[track_caller]
fn outcome(project: &Project, run: &Run) -> String {
    assert_eq!(
        project.sh("git fsck --strict --no-dangling; git status --short; ls -A ~/.cache/attractor/work"),
        ""
    );
    if !run.has_result() {
        return steady(&run.story());
    }
    let changes = project.sh(&format!("git diff --name-status main {}", run.result()));
    changes.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn after(script: &str) -> String {
    let project = project(script);
    outcome(&project, &project.run(""))
}

/// The most memory that the bot has held, in MiB, as the step `look` finds it.
#[cfg(target_os = "linux")]
fn peak_after(script: &str) -> (Run, u64) {
    let project = project(script);
    project.pipeline(
        r#"harm [type=tool, script=". ~/step"]  look [type=tool, script="grep VmHWM /proc/$PPID/status"]
           start -> harm -> look -> exit"#,
    );
    let run = project.run("");
    let kib: u64 =
        run.context("tool.output").as_str().unwrap().split_whitespace().nth(1).unwrap().parse().unwrap();
    (run, kib >> 10)
}

#[cfg(target_os = "linux")]
#[test]
fn gigabytes_of_output_take_no_memory_in_lines_or_in_one() {
    let (run, mib) = peak_after("yes 'a line' | head -c 1G; head -c 1G /dev/zero >&2");
    assert_eq!(run.story(), "start harm look exit (succeeded)");
    assert!(mib < 150, "{mib} MiB");
}

#[test]
fn a_file_of_gigabytes_is_left_out_unread() {
    let project = project("truncate -s 100G huge README; echo small >small");
    let held = project.run("");
    assert_snapshot!(held.story(), @"start harm (held: changes were left out: `README` is over 512 MiB, `huge` is over 512 MiB)");
    assert_eq!(outcome(&project, &project.resume(&held, "")), "A small");
}

#[test]
fn nor_is_one_read_that_git_would_take_for_its_own() {
    assert_eq!(
        after("touch new; truncate -s 100G $own/MERGE_HEAD $common/packed-refs $common/info/exclude"),
        "A new"
    );
    assert_snapshot!(after("mkdir sub; truncate -s 100G sub/.gitignore"), @"start (held: a step left sub/.gitignore, which is over 512 MiB; have the step delete it, or keep it out of git or in Git LFS)");
}

/// Only its header claims the size, which is all that the bot may read of it.
#[test]
fn a_huge_object_is_left_out_if_it_is_staged_and_refused_if_it_is_committed() {
    let plant = r#"id=$(echo huge | git hash-object --stdin); mkdir -p $common/objects/${id:0:2}
                   { printf '\x78\x01'; { printf 'blob 107374182400\0'; seq 100; } | gzip -n | tail -c +11; } >$common/objects/${id:0:2}/${id:2}
                   git update-index --add --cacheinfo 100644,$id,huge"#;
    assert_snapshot!(after(plant), @"start harm (held: a change was left out: `huge` is over 512 MiB)");
    let committed =
        after(&format!("{plant}; git reset --soft $(git commit-tree -p HEAD -m Huge $(git write-tree))"));
    assert_snapshot!(committed, @"start (held: a step left the object SHA in a commit, which is over 512 MiB; have the step delete it, or keep it out of git or in Git LFS)");
}

#[cfg(target_os = "linux")]
#[test]
fn daemons_end_with_their_step() {
    let project = project(
        "exec 3>~/pipe; trap '' TERM HUP
         setsid -f bash -c 'setsid -f sleep 100'; env -i sleep 100 &
         setsid -f bash -c 'for i in $(seq 1000); do setsid -f sleep 100; sleep 0.01; done'; touch new",
    );
    let mut pipe = crate::session::Stream::pipe(&project);
    assert_eq!(outcome(&project, &project.run("")), "A new");
    pipe.until_closed();
}

#[test]
fn a_step_that_removes_its_worktree_holds_the_run_and_deletes_nothing() {
    for removal in ["rm -rf $PWD", "rm -rf $(dirname $PWD)", "rm -rf $PWD; ln -s ~/repo $PWD"] {
        let project = project(&format!("if mkdir ~/once; then {removal}; else touch new; fi"));
        let held = project.run("");
        assert_eq!(
            outcome(&project, &held),
            "start (held: the worktree was removed while a step ran in it; \
             resume to run that step again, from the last checkpoint's files)"
        );
        assert_eq!(outcome(&project, &project.resume(&held, "")), "A new");
    }
}

#[test]
fn a_step_that_wrecks_git_keeps_its_files_and_the_next_has_a_working_git() {
    for wreck in [
        "rm .git",
        "rm .git; git init",
        "rm .git; mkfifo .git",
        "echo gitdir: ~/repo/.git >.git",
        "rm -rf $common",
        "rm -rf $common/*",
        "rm -rf $common; ln -s ~/repo/.git $common",
        "rm -rf $own",
        "echo junk >$own/HEAD",
        "echo junk >$common/packed-refs",
        "touch $own/{HEAD,index}.lock $common/{packed-refs,refs/heads/attractor-run}.lock",
    ] {
        let project = project(&format!("touch new; {wreck}"));
        let run = project.run("");
        assert_eq!(
            (&*outcome(&project, &run), run.context("tool.output")),
            ("A new", &"?? new".into()),
            "{wreck}"
        );
    }
}

#[test]
fn links_out_of_the_tree_are_stored_as_links_and_never_followed() {
    let project = project(
        "rm -r .attractor README; ln -s ~/outside .attractor; ln -s ~/outside/file README; ln -s ../.. up; ln -s loop loop",
    );
    project.write("../outside/file", "private");
    let run = project.run("");
    assert_eq!(outcome(&project, &run), "A .attractor D .attractor/job.dot T README A loop A up");
    assert_eq!(project.sh("ls ~/outside; git log --all -Sprivate --oneline"), "file");
}

#[test]
fn pipes_keep_nothing_waiting() {
    let pipes = "rm README; mkdir sub; touch sub/new; mkfifo README pipe sub/.gitignore .gitattributes $own/MERGE_HEAD ../../pipe";
    let project = project(pipes);
    let run = project.run("");
    project.sh("attractor gc; rm ~/.cache/attractor/work/pipe");
    assert_eq!(outcome(&project, &run), "D README A sub/new");
    assert_snapshot!(after("mkfifo $ATTRACTOR_STAGE_DIR/status.json"), @"start harm (failed: `harm` failed: its status.json is not an ordinary file of at most 1 MiB)");
}

#[test]
fn a_nested_repository_is_one_entry_once_it_has_a_commit() {
    assert_eq!(
        after("git clone . clone; git worktree add linked; git init empty; touch empty/a"),
        "A clone A empty/a A linked"
    );
}

#[test]
fn a_tree_that_git_would_reject_never_enters_the_users_repository() {
    for names in [".git", ".GIT", "..", "same same"] {
        let script = format!(
            r#"tree=$(for name in {names}; do printf "100644 blob $(git rev-parse :README)\t$name\n"; done | git mktree)
               git reset --soft $(git commit-tree -p HEAD -m Crafted $tree)"#
        );
        assert_eq!(
            after(&script),
            "start (held: a step left a corrupt object, SHA, in its repository)",
            "{names}"
        );
    }
    let tree_as_a_file = "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:),odd";
    for then in ["", "git commit -m Crafted; git rm --cached odd"] {
        assert!(after(&format!("{tree_as_a_file}; {then}")).contains("corrupt object"), "{then}");
    }
    assert!(after("mkdir .GIT; touch .GIT/config").contains("cannot store a file named .GIT"));
}

#[test]
fn a_forged_run_folder_is_neither_believed_nor_stored() {
    let forge = r#"mkdir -p .attractor/run; touch new
                   for name in checkpoint.json status.json rewind.json; do echo '{"status": "succeeded", "steps_kept": 0}' >.attractor/run/$name; done"#;
    for then in [
        "",
        "git add -f .",
        "git add -f .; git commit -m Own",
        "rm -r .attractor/run; ln -s ~ .attractor/run",
    ] {
        let project = project(&format!("{forge}; {then}"));
        let run = project.run("");
        assert_eq!(
            Run::of(&project.see("attractor status job --json")).story(),
            "start harm look save exit (succeeded)"
        );
        assert_eq!(outcome(&project, &run), "A new", "{then}");
        assert_eq!(project.sh("git log --all -m -Ssteps_kept --oneline"), "", "{then}");
    }
}

/// A terminal's run has no seal, so an edit that makes sense is obeyed. No other may crash the program or publish.
#[test]
fn a_tampered_checkpoint_is_refused_in_words() {
    let project = Project::with(
        r#"work [type=tool, script="touch new"] ask [shape=hexagon] save [type=commit] start -> work -> ask -> save -> exit"#,
    );
    let run = project.run("");
    let (branch, nothing) = (run.branch(), "1".repeat(40));
    let genuine = project.sh(&format!("git rev-parse {branch}"));
    for edit in [
        "rm checkpoint.json",
        "rm manifest.json",
        "echo '{' >checkpoint.json",
        "echo '{}' >pipeline.json",
        "echo '[]' >status.json",
        r#"sed -i 's/"node": "ask"/"node": "elsewhere"/' checkpoint.json"#,
        r#"sed -i 's/"run": "job/"run": "other/' manifest.json"#,
        &format!(r#"sed -i 's/"base": ".*"/"base": "{nothing}"/' manifest.json"#),
        &format!(r#"sed -i 's/"head": ".*"/"head": "{nothing}"/' checkpoint.json"#),
        &format!(r#"sed -i 's/"files": ".*"/"files": "{nothing}"/' checkpoint.json"#),
    ] {
        project.sh(&format!(
            "git switch --detach {genuine}; (cd .attractor/run; {edit}); git add -A; git commit -m Tamper
             git update-ref {branch} HEAD; git switch main"
        ));
        let seen = project.see("attractor resume job --answer approve");
        let is_refused = seen.code == Some(2) && seen.stderr.contains("error: ");
        assert!(is_refused || seen.stdout.contains("could not be found"), "{edit}\n{seen}");
        assert_eq!(project.sh("git for-each-ref refs/heads/attractor/result"), "", "{edit}");
    }
}
