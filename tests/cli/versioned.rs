//! Running the versioned dialect.

mod harnesses;
mod imports;
mod values;

use insta::assert_snapshot;

use crate::project::Project;

/// A graph that begins at `a` and has the three kinds of terminal where it names them. `body` begins on line 2.
fn graph(body: &str) -> String {
    let terminals = [("done", "success"), ("give_up", "failed"), ("stop", "aborted")];
    let named = terminals.iter().filter(|(id, _)| body.contains(&format!("-> {id}")));
    let terminals: String = named.map(|(id, outcome)| format!(" {id} [outcome={outcome}]")).collect();
    format!("digraph {{ graph [version=1, entry=a]{terminals}\n{body}\n}}\n")
}

impl Project {
    /// A repository with the versioned pipeline `job` committed.
    pub fn versioned(body: &str) -> Self {
        let project = Self::new();
        project.write(".attractor/job.dot", graph(body)).sh("git add -A; git commit -m 'Add a pipeline'");
        project
    }
}

/// Counts its visits in the fact `n`.
const COUNT: &str = r#"script="echo {\\\"n\\\": $ATTRACTOR_VISIT}", facts="n:number""#;

#[test]
fn inputs_are_settled_before_the_run_starts() {
    let project = Project::versioned(
        r#"inputs="issue, depth" defaults="depth=2" a [prompt="Fix $issue to depth ${depth}."] a -> done"#,
    );
    let agent = project.agent("echo $ATTRACTOR_INPUT_DEPTH >~/depth");
    let refusal =
        |flags: &str| project.see(&format!("attractor run job {agent} {flags}")).exits(2).stderr.clone();
    assert_snapshot!(refusal("") + &refusal("--input issue=7 --input dept=1") + &refusal("--input x=1"), @"
    error: .attractor/job.dot:2 needs the input `issue`
    help: give `issue=VALUE`, after `--input` in a terminal, or add it to `defaults`
    error: .attractor/job.dot:2 declares no input `dept`
    help: did you mean `depth`?
    error: .attractor/job.dot:2 declares no input `x`
    help: its inputs are `issue`, `depth`
    ");
    assert_eq!(project.sh("git for-each-ref refs/heads/attractor"), "");

    assert_eq!(project.run(&format!("{agent} --input issue=7")).story(), "a done (succeeded)");
    project.run(&format!("{agent} --input issue=8 --input depth=5"));

    assert_eq!(project.sh("head -qn1 ~/prompt-*; cat ~/depth"), "Fix 7 to depth 2.\nFix 8 to depth 5.\n5");
}

#[test]
fn only_a_successful_terminal_publishes() {
    let project = Project::versioned(
        r#"inputs=end a [prompt=Write] save [type=commit] a -> save -> done
           save -> give_up [condition="end = badly"] save -> stop [condition="end = early", weight=1]"#,
    );
    let endings = ["well", "badly", "early"].map(|end| {
        let run = project.run(&format!("{} --input end={end}", project.agent("touch new")));
        format!("{} {}\n", run.story(), run.has_result())
    });
    assert_snapshot!(endings.concat(), @"
    a save done (succeeded) true
    a save give_up (failed: it ended at `give_up`) false
    a save stop (cancelled: it ended at `stop`) false
    ");
}

#[test]
fn a_failed_terminal_is_resumed_at_the_step_before_it() {
    let project = Project::versioned(&format!(r#"a [{COUNT}] a -> done [condition="n = 2"] a -> give_up"#));
    let failed = project.run("");
    assert_eq!(project.resume(&failed, "").story(), "a give_up a done (succeeded)");
    project.sh(&format!("attractor rewind {} a || test $? = 3", failed.id()));
    assert_eq!(project.resume(&failed, "").story(), "a give_up a done (succeeded)");
}

#[test]
fn the_edges_of_a_round_share_a_budget_that_no_restart_refills() {
    let project = Project::versioned(&format!(
        r#"a [{COUNT}] odd [duration=0] even [duration=0]
           a -> odd [condition="n = 1 || n > 2", repair_budget=3, repair_round=r]
           a -> even [repair_budget=3, repair_round=r] a -> done
           odd -> a [loop_restart=true] even -> a"#
    ));
    assert_eq!(project.run("").story(), "a odd a even a odd a done (succeeded)");
}

#[test]
fn a_restart_clears_what_was_written_since_its_target_began() {
    let project = Project::versioned(&format!(
        r#"a [script="echo '{{\"kept\": true}}'", facts="kept:bool"] b [prompt="kept=$kept n=$n"] c [{COUNT}]
           a -> b -> c -> done
           c -> b [condition="n = 1"] c -> b [condition="n = 2", weight=1, loop_restart=true]"#
    ));
    assert_eq!(project.run(project.agent("")).story(), "a b c b c b c done (succeeded)");
    assert_eq!(project.sh("head -qn1 ~/prompt-*"), "kept=true n=$n\nkept=true n=1\nkept=true n=$n");
}

#[test]
fn only_stated_caps_limit_visits_and_the_graphs_counts_agents() {
    let looping = |attributes: &str, b: &str| {
        let body = format!(r#"{attributes} a [{COUNT}] b [{b}] a -> done [condition="n = 27"] a -> b -> a"#);
        let project = Project::versioned(&body);
        let run = project.run(project.agent(""));
        format!("{} {} {}\n", run.0["status"], run.context("n"), run.0["reason"])
    };
    let runs =
        [("max_visits=1", "duration=0"), ("max_visits=2", "prompt=x"), ("", "duration=0, max_visits=3")];
    assert_snapshot!(runs.map(|(graph, node)| looping(graph, node)).concat(), @r#"
    "succeeded" 27 null
    "held" 3 "the run met its cap of 2 agent visits (max_visits)"
    "held" 4 "`b` met its cap of 3 visits (max_visits)"
    "#);
}

#[test]
fn a_simulation_heads_for_success_and_waits_for_nothing() {
    let project = Project::versioned(
        r#"a [duration=7d] look [probes=pr] fix [prompt=Fix, outputs="patch:work"] test [script=false, facts="ok:bool"]
           a -> look -> fix -> test -> give_up test -> done [condition=ok]"#,
    );
    assert_eq!(project.run("--simulate").story(), "a look fix test done (succeeded)");
}

#[test]
fn the_transcript_says_where_each_setting_came_from() {
    let project = Project::versioned(
        r#"model=base permissions=full profile_review="harness=codex" model_stylesheet="* { codex_sandbox_mode: read-only }"
           a [prompt=A, profile=review] a -> done"#,
    );
    project.run(project.agent("echo Done"));
    assert_snapshot!(project.sh("attractor logs | grep '! '"), @"
    │ ! harness is `codex`, from the node's profile `review`
    │ ! model is `base`, from the graph's `model`
    │ ! effort is left to the harness
    │ ! permissions is `full`, from the graph's `permissions`
    │ ! codex_sandbox_mode is `read-only`, from the stylesheet's `codex_sandbox_mode`
    ");
}

#[test]
fn init_sweeps_hourly_for_a_long_wait() {
    let sweeps = ["1m", "2m"].map(|time| {
        let project = Project::versioned(&format!("a [duration={time}] a -> done"));
        project.sh("attractor init >/dev/null; grep -h 'cron.*sweep' .github/workflows/attractor.yml")
    });
    assert!(sweeps[0].contains("17 */4 *") && sweeps[1].contains("17 * *"), "{sweeps:?}");
}

#[test]
fn the_description_is_drawn_with_the_graph() {
    let project = Project::versioned(r#"description="Naps \"often\"" a [duration=1m] a -> done"#);
    assert_snapshot!(project.sh("attractor graph job --format mermaid; attractor graph job --format dot"), @r#"
    flowchart LR
      n0(["done"])
      n1("a")
      n2(["entry"])
      about>"Naps #34;often#34;"]
      n1 --> n0
      n2 --> n1
    digraph {
      label="Naps \"often\""
      n0 [label="done", shape=Msquare]
      n1 [label="a", shape=ellipse]
      n2 [label="entry", shape=Mdiamond]
      n1 -> n0
      n2 -> n1
    }
    "#);
}

#[test]
fn a_branch_may_be_an_import_and_may_give_up() {
    let stories = ["touch r", "exit 1"].map(|script| {
        let project = Project::versioned(
            r#"a [max_parallel=2] l [prompt=L, outputs="it:work"] r [import="part.txt"] join [shape=tripleoctagon]
               look [probes=diff] a -> l -> join a -> r -> join -> look -> done"#,
        );
        let part = r#"a [prompt=R] a -> done [condition="outcome=success"] a -> give_up"#;
        project.write(".attractor/part.txt", graph(part));
        let run = project.run(project.agent(&format!(
            r#"test $ATTRACTOR_NODE_ID = l && touch l || {script}; echo '{{"outcome": "success"}}'"#
        )));
        format!("{} {}", run.story(), run.context("diff.files"))
    });
    assert_eq!(
        stories,
        [
            "a join look done (succeeded) 2",
            "a join look done (succeeded: a branch of `a` failed, and its work was left out) 1"
        ]
    );
}
