//! Topologies of cards, as people run and export them.

use insta::assert_snapshot;

use crate::project::{Project, Run};

/// Says `said-by-NODE-CALL`. The builder writes a file, and the tester fails it until the debugger has been.
const TEAM: &str = r#"
    cp ~/prompt-$call ~/last-$ATTRACTOR_NODE_ID; cat $ATTRACTOR_CONTEXT >~/context-$ATTRACTOR_NODE_ID
    echo said-by-$ATTRACTOR_NODE_ID-$call
    case $ATTRACTOR_NODE_ID in
        builder) echo broken >feature;;
        debugger) echo fixed >feature;;
        tester) grep -q fixed feature && echo '{"outcome": "success"}' || echo '{"outcome": "fail", "notes": "It is broken."}';;
    esac"#;

impl Project {
    /// Copies the example bundle to `folder`.
    pub fn with_factory(self, folder: &str) -> Self {
        let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/factory");
        self.sh(&format!("mkdir -p {folder}; cp -R '{example}'/. {folder}"));
        self
    }

    /// A card of the bundle `job` that takes and gives anything.
    fn card(&self, id: &str, kind: &str) -> &Self {
        self.write(
            &format!("job/cards/{id}.yml"),
            format!(
                "{{id: {id}, version: 1.0.0, name: {id}, type: {kind}, action: work, spec: The spec of {id}.,
                  params: {{tool_command: echo printed}}, inputs: [{{name: in, type: any}}], outputs: [{{name: out, type: any}}]}}"
            ),
        )
    }

    /// The replies that a node's last prompt had.
    fn heard_by(&self, node: &str) -> String {
        self.sh(&format!("grep -o 'said-by.*' ~/last-{node} | xargs || true"))
    }
}

#[test]
fn the_factory_runs_as_its_author_means() {
    let project = Project::new().with_factory("job");
    let run = project.run(project.agent(TEAM));

    assert_eq!(run.story(), "start planner builder tester debugger tester deployer exit (succeeded)");
    assert_eq!(project.sh(&format!("git show {}:feature", run.result())), "fixed");
    assert_eq!(project.heard_by("builder"), "");
    assert!(!project.sh("cat ~/context-builder").contains("said-by"));
    assert_eq!(project.heard_by("tester"), "said-by-planner-1 said-by-builder-2 said-by-debugger-4");
    assert_snapshot!(crate::project::steady(&project.sh("sed '/^## How to report/,$d' ~/last-debugger")), @r#"
    Find the cause of each failure in the evidence, and fix it with as small a change as you can.

    ## The goal of this run

    Add a --version flag to this project's program.

    This is run `job-ID`.

    ## From `tester`: its `findings` as `evidence`

    Its outcome was `fail`. It is broken.

    ```
    said-by-tester-3
    {"outcome": "fail", "notes": "It is broken."}
    ```

    ## What you hand on

    The steps after you see your reply and the files, and nothing else of what you were told. They expect:

    - `patch` (code)
    "#);
}

#[test]
fn a_run_keeps_its_cards_through_a_hold_and_a_rewind() {
    let project = Project::new().with_factory("job");
    project.sh("sed -i.old 's/max_iterations: 3/max_iterations: 1/' job/cards/debugger*");
    let agent = project.agent(&TEAM.replace("debugger)", "nobody)"));
    let held = project.run(agent);
    assert_eq!(
        held.story(),
        "start planner builder tester debugger tester (held: `debugger` met its cap of 1 visits (max_visits))"
    );

    project.sh(&format!("rm -r job; attractor rewind {} builder", held.id()));
    let run = project.resume(&held, project.agent(TEAM));

    assert_eq!(run.story(), "start planner builder tester debugger tester deployer exit (succeeded)");
    assert_eq!(project.heard_by("tester"), "said-by-planner-1 said-by-builder-6 said-by-debugger-8");
}

#[test]
fn every_type_of_card_hands_something_on() {
    let project = Project::new();
    let kinds = "tool shell-tool human-gate human-input parallel parallel.fan-in manager-loop decision agent";
    for (id, kind) in "a sh gate ask split join boss pick z".split(' ').zip(kinds.split(' ')) {
        project.card(id, kind);
    }
    let edges = "a -> split -> { sh gate ask boss } -> join -> pick -> z; join -> z";
    project.write("job/topology.dot", format!("digraph {{ node [version=\"1.0.0\"]; {edges} }}"));
    let agent = project.agent(TEAM);

    let run = project.run(agent);
    assert_eq!(run.story(), "start a split sh (waiting: `gate` needs an answer)");
    let run = project.resume(&run, &format!("--answer approve --message said-by-ann {agent}"));
    let run = project.resume(&run, &format!("--answer said-by-bob {agent}"));

    assert_eq!(run.story(), "start a split sh gate ask boss join pick z exit (succeeded)");
    assert_eq!(project.heard_by("boss"), "said-by-a-1");
    assert_eq!(project.heard_by("z"), "said-by-ann said-by-bob said-by-boss-2 said-by-pick-3");
    assert!(project.sh("cat ~/last-z").contains("printed"));
}

#[test]
fn neither_a_gate_nor_the_context_shows_what_was_not_handed_on() {
    let project = Project::new();
    project
        .card("a", "agent")
        .card("b", "agent")
        .card("sh", "shell-tool")
        .card("c", "agent")
        .card("gate", "human-gate");
    project.write("job/topology.dot", r#"digraph { node [version="1.0.0"]; a -> b -> sh -> c; a -> gate }"#);
    let run = project.run(project.agent(TEAM));

    assert_eq!(run.story(), "start a b sh c (waiting: `gate` needs an answer)");
    assert!(!project.sh("cat ~/context-c").contains("said-by"));
    let shown = project.see(&format!("attractor status {}", run.id())).stdout;
    assert!(shown.contains("said-by-a-1") && !shown.contains("said-by-c"), "{shown}");
}

#[test]
fn a_topology_may_have_the_settings_of_any_pipeline() {
    let project = Project::new();
    project.card("a", "agent").card("b", "validation").write(
        "job/topology.dot",
        r#"digraph { goal="Our own"; model_stylesheet=".dp-evaluative { model: strict }"; node [version="1.0.0"]; a -> b }"#,
    );
    project.sh("sed -i.old 's/action:/model: quick, action:/' job/cards/a.yml");
    project.run(project.agent("echo $ATTRACTOR_MODEL $goal >>~/seen"));
    assert_eq!(project.sh("cat ~/seen"), "quick Our own\nstrict Our own");
}

#[test]
fn bundles_are_found_and_named_by_their_folders() {
    let project = Project::new().with_factory(".attractor/ship").with_factory("teams/web");
    project.sh("mv teams/web/topology.dot teams/web/blueprint.dot");

    let listed = project.see("attractor list --json").json();
    assert_eq!([0, 1].map(|at| listed["pipelines"][at]["name"].clone()), ["ship", "web"]);
    assert_eq!(project.sh("attractor validate teams/web --strict"), "Checked 1 pipeline: no problems.");
    for (folder, name, id) in
        [(".", "ship", "ship-"), (".", "teams/web/", "web-"), ("teams/web", ".", "web-")]
    {
        let run = Run::of(&project.within(folder).see(&format!("attractor run {name} --simulate --json")));
        assert_eq!(run.story(), "start planner builder tester deployer exit (succeeded)");
        assert!(run.id().starts_with(id), "{}", run.id());
    }
}

#[test]
fn cards_are_not_read_through_a_link_that_leaves_the_repository() {
    let project = Project::new().with_factory("job");
    project.sh("mv job/cards ~/cards; ln -s ~/cards job/cards");
    let seen = project.see("attractor validate job");
    assert!(seen.exits(1).stdout.contains("`cards` cannot be used: a symbolic link leads out"), "{seen}");
}

#[test]
fn an_export_runs_as_the_topology_does() {
    let project = Project::new().with_factory("factory");
    let exported = project.sh("attractor export factory | tee job.dot | sed 's/, prompt=.*/ …/'");
    assert_snapshot!(exported, @r#"
    // Exported from the bundle sha256:e1f877b9573d72250a27a69a246c5e56f10e80d5d669371bcb18d943cd776504.
    // What this file cannot express:
    // - Ports, and who hears whom: a runner may tell an agent of any earlier step.
    // - A cap on visits is `max_visits`, which other runners ignore: `debugger`.
    // - A failure that an edge takes does not fail the run, even if the step never runs again: `tester`.
    digraph factory {
      graph [goal="Add a --version flag to this project's program.", label="Factory"]

      start [shape=Mdiamond]
      planner [shape=box, label="Plan", card="planner@1.0.0", class="dp-agent,dp-planning" …
      builder [shape=box, label="Build", card="builder@1.0.0", class="dp-agent,dp-implementation" …
      tester [shape=box, label="Test", card="tester@1.0.0", class="dp-validation,dp-evaluative,dp-testing" …
      debugger [shape=box, label="Debug", card="debugger@1.0.0", class="dp-agent,dp-debugging", max_visits=3 …
      deployer [shape=parallelogram, label="Commit", card="deployer@1.0.0", class="dp-shell-tool,dp-tool,dp-deployment", tool_command="git add -A && { git diff --cached --quiet || git commit -m \"$goal\"; }"]
      exit [shape=Msquare]

      start -> planner
      planner -> builder
      builder -> tester [label="build"]
      tester -> debugger [label="evidence", condition="outcome!=success"]
      tester -> deployer [label="passed", condition="outcome=success"]
      debugger -> tester [label="patch"]
      deployer -> exit
    }
    "#);

    project.see("attractor validate --strict job.dot").exits(0);
    let run = project.run(project.agent(TEAM));
    assert_eq!(run.story(), "start planner builder tester debugger tester deployer exit (succeeded)");
}

#[test]
fn an_export_says_what_it_left_out() {
    let project = Project::new();
    project
        .card("a", "manager-loop")
        .card("b", "human-input")
        .card("c", "decision")
        .card("d", "parallel")
        .write(
            "job/topology.dot",
            r#"digraph { node [version="1.0.0"]; "a-1" [card="a@1.0.0"]; b [human.approvers=ann]
            "a-1" -> b; "a-1" -> c [condition="n > 1"]; "a-1" -> d [condition="context.m=1"] }"#,
        );
    assert_snapshot!(project.sh("attractor export job | tee out.dot | grep '^// -'; attractor validate out.dot | tail -1"), @"
    // - Ports, and who hears whom: a runner may tell an agent of any earlier step.
    // - These have several copies, and each copy counts its own visits: `b`.
    // - Where several conditions hold at once, only one is followed: `a-1`.
    // - A failure that an edge takes does not fail the run, even if the step never runs again: `a-1`.
    // - Other runners cannot read a condition on an edge from: `a-1`.
    // - Other runners pass through a diamond, and do not give its prompt to an agent: `c`.
    // - Other runners may take only a choice, and no text, at: `b`.
    // - Branches run one after another, so these do nothing: `d`.
    // - A card names no child pipeline, so these are agents: `a-1`.
    // - These attributes of the topology are left out: `human.approvers`.
    Checked 1 pipeline: 2 warnings.
    ");
}

#[test]
fn only_a_valid_topology_is_exported() {
    let project = Project::with("start -> exit").with_factory("factory");
    project.sh("rm factory/cards/planner*");
    let (broken, classic) = (project.see("attractor export factory"), project.see("attractor export job"));
    assert!(broken.exits(1).stdout.is_empty() && broken.stderr.contains("bundle/missing-card"), "{broken}");
    assert!(classic.exits(2).stderr.contains("is not a topology"), "{classic}");
}
