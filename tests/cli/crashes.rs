//! `kill -9`, a full disk and a power cut. `benches/crash` makes hundreds of such kills.

#[path = "../crash/terminal.rs"]
mod terminal;
#[path = "../crash/trial.rs"]
mod trial;

use std::collections::BTreeSet;

use crate::project::{Project, Run};
use crate::session::Session;

const WORK: &str =
    r#"work [type=tool, script="echo >>~/ran; mkdir -p a/b; seq 3000 >a/b/c"]  save [type=commit]"#;

#[test]
fn a_run_that_is_killed_twice_comes_to_the_same_result() {
    for seed in 0..4 {
        trial::trial(&mut terminal::Terminal::new(), seed);
    }
}

/// Each object and each ref gets its name by one of these calls.
#[test]
#[ignore = "needs strace"]
fn a_kill_before_any_object_or_ref_is_stored_loses_and_locks_nothing() {
    let project = Project::with(&format!("{WORK} start -> work -> save -> exit"));
    project.sh("git pack-refs --all; cp -a .git ~/pristine");
    for call in 1.. {
        project.sh("rm -rf .git; cp -a ~/pristine .git; : >~/ran");
        let killed =
            format!("strace -o /dev/null -e trace=/^rename -e inject=/^rename:signal=KILL:when={call}");
        if project.see(&format!("{killed} attractor run job")).code == Some(0) {
            assert!(call > 20, "only {call} moments were tried");
            break;
        }
        let stored = project.sh("git log --branches='attractor/run/*' --grep='^Attractor-Run' --format=%s");
        let run = Run::of(&project.see(if stored.is_empty() {
            "attractor run job --json"
        } else {
            "attractor resume job --json"
        }));
        assert_eq!(run.story(), "start work save exit (succeeded)", "at call {call}");
        if stored.contains("work: success") {
            assert_eq!(project.sh("wc -l <~/ran"), "1", "at call {call}");
        }
        let check = format!(
            "git fsck --strict >&2; git show {}:a/b/c | tail -1; attractor gc >&2; find .git -name '*.lock'",
            run.result()
        );
        assert_eq!(project.sh(&check), "3000", "at call {call}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn wherever_the_disk_fills_up_the_run_goes_on_once_there_is_room() {
    let project = Project::with(&format!("{WORK} start -> work -> save -> exit"));
    project.write(
        "../trials",
        r#"set -e; export XDG_CACHE_HOME=~/disk/cache
           for room in $(seq 0 12 1000); do
               cd ~/disk; rm -rf repo cache; cp -a ~/repo .; cd repo
               head -c ${room}K /dev/zero >../room; cat /dev/zero >../ballast 2>/dev/null || rm ../room
               if attractor run job >~/said 2>&1; then exit; fi
               grep -q 'No space left' ~/said || { cat ~/said; exit 1; }
               rm ../ballast
               if git show-ref | grep -q attractor/run; then attractor resume job; else attractor run job; fi >&2
               git fsck --strict >&2; git show $(git branch --list 'attractor/result/*'):a/b/c | cmp - <(seq 3000)
               find ../cache/attractor/work -mindepth 1; find .git -name '*.lock'; echo resumed
           done; exit 1"#,
    );
    let seen = project.sh("bwrap --dev-bind / / --size 2000000 --tmpfs ~/disk bash ~/trials");
    assert!(seen.lines().count() > 10 && seen.lines().all(|line| line == "resumed"), "{seen}");
}

const TRACE: &str = "strace -f -y -o ~/trace -e trace=fsync,fdatasync,sync,syncfs,write";

/// What had been synced when `words` were first printed: the loose objects' ids, and the refs that came after them all.
#[track_caller]
fn synced_before(project: &Project, words: &str) -> (BTreeSet<String>, Vec<String>) {
    let trace = project.sh("cat ~/trace");
    assert!(
        !trace.contains(" sync(") && !trace.contains(" syncfs("),
        "these cost what the machine has written"
    );
    let (before, _) = trace.split_once(words).unwrap();
    let synced = before.lines().filter(|line| line.contains("sync("));
    let paths: Vec<_> = synced.filter_map(|line| line.split_once("/.git/")?.1.split('>').next()).collect();
    assert!(paths[0].starts_with("objects"), "objects come first: {paths:#?}");
    let (objects, refs) =
        paths.split_at(paths.iter().rposition(|path| path.starts_with("objects")).unwrap() + 1);
    let ids = objects.iter().filter_map(|path| path.strip_prefix("objects/")?.split_once('/'));
    let ids = ids.inspect(|(folder, _)| assert!(objects.contains(&&*format!("objects/{folder}"))));
    (
        ids.map(|(folder, rest)| format!("{folder}{rest}")).collect(),
        refs.iter().map(ToString::to_string).collect(),
    )
}

fn objects(project: &Project) -> BTreeSet<String> {
    project
        .sh("git cat-file --batch-all-objects --batch-check='%(objectname)'")
        .lines()
        .map(String::from)
        .collect()
}

#[test]
#[ignore = "needs strace"]
fn what_a_run_wrote_and_nothing_else_is_synced_before_it_reports_a_gate_or_an_end() {
    let project = Project::with(&format!("{WORK} ask [shape=hexagon] start -> work -> ask -> save -> exit"));
    project.sh("for n in $(seq 50); do echo $n >$n; done; git add -A; git commit -m More");
    let users = objects(&project);
    for command in ["run job", "rewind job work", "resume job", "resume job --answer approve"] {
        project.see(&format!("{TRACE} attractor {command}"));
        let (synced, refs) = synced_before(&project, "\"Run job-");
        assert_eq!(&synced - &users, &objects(&project) - &users, "{command}");
        assert!((&synced & &users).len() <= 2, "{command}: only the trees above the run's folder may be old");
        for name in project.sh("git for-each-ref --format='%(refname)' refs/heads/attractor").lines() {
            let folder = name.rsplit_once('/').unwrap().0;
            assert!(refs.contains(&name.into()) && refs.contains(&folder.into()), "{command}: {refs:?}");
        }
    }
}

#[test]
#[ignore = "needs strace"]
fn so_it_is_before_a_terminal_asks() {
    let project = Project::with(&format!("{WORK} ask [shape=hexagon] start -> work -> ask -> save -> exit"));
    let (session, mut terminal) = Session::on_terminal(&project, &format!("{TRACE} attractor run job"));
    terminal.expect("Choice: ").type_in("\x04");
    session.finish().exits(3);
    let (synced, _) = synced_before(&project, "\"Choice");
    assert!(synced.contains(&project.sh("seq 3000 | git hash-object --stdin")));
}

/// The steps in `docs/reliability.md`, on what such a cut can leave: empty files, and a ref to one of them.
#[test]
fn after_a_power_cut_between_gates_the_reflog_leads_back_to_a_checkpoint() {
    let project = Project::with(&format!("{WORK} ask [shape=hexagon] start -> ask -> work -> save -> exit"));
    let run = project.run("");
    let (at_the_gate, synced) = (project.sh(&format!("git rev-parse {}", run.branch())), objects(&project));
    project.resume(&run, "--answer approve");
    for id in &objects(&project) - &synced {
        project.sh(&format!("file=.git/objects/{}/{}; rm -f $file; touch $file", &id[..2], &id[2..]));
    }
    project.see("attractor resume job").exits(2);

    let branch = run.branch();
    project.sh(&format!(
        "find .git/objects -type f -empty -delete; rm -f .git/refs/heads/attractor/result/{}
         grep -q {at_the_gate} .git/logs/{branch}; echo {at_the_gate} >.git/{branch}
         git reflog expire --stale-fix --all; git fsck",
        run.id()
    ));

    assert_eq!(project.resume(&run, "--answer approve").story(), "start ask work save exit (succeeded)");
}
