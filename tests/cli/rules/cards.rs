//! The rules of topologies and cards. Each case spoils the example bundle in one way.

use insta::assert_snapshot;
use serde_json::Value;

use crate::project::Project;

/// `edit FILE SCRIPT` runs `sed` on the topology (`graph`) or a card, `add` adds a line to the graph, and
/// `terms` writes the bundle's own terms.
const VERBS: &str = r#"
    edit() { file=$(ls cards/$1@* 2>/dev/null || echo topology.dot); sed "$2" $file >new; mv new $file; }
    add() { edit graph "s|^}|$1 }|"; }
    terms() { printf 'terms:\n'; printf '  - {%s}\n' "$@"; } >extensions.yaml
"#;

/// What `validate` finds after each of these scripts, a line a finding.
fn after(scripts: &[&str]) -> String {
    let findings = |script: &&str| {
        let project = Project::plain_folder().with_factory(".");
        project.sh(&format!("{VERBS}\n{script}"));
        let report = project.see("attractor validate --pedantic --format json").json();
        let shown = report["diagnostics"].as_array().unwrap().iter().filter(|it| it["rule"] != "timeout");
        let line = |it: &Value| {
            let [file, severity, rule, message] =
                ["file", "severity", "rule", "message"].map(|key| it[key].as_str().unwrap());
            format!("{file}:{} {severity}[{rule}]: {message}\n", it["line"])
        };
        shown.map(line).reduce(|all, next| all + "  " + &next).unwrap_or_else(|| "nothing\n".into())
    };
    scripts.iter().map(findings).collect()
}

#[test]
fn a_fault_in_a_card_is_shown_in_its_file() {
    let project = Project::plain_folder().with_factory("job");
    project.sh("sed -i.old 's/type: code/type: cod/' job/cards/builder*");
    assert_snapshot!(project.see("attractor validate"), @"
    [stdout]
    error[card/unknown-term]: there is no data-type `cod`
      --> job/cards/builder@1.0.0.yaml:12:11
       |
    12 |     type: cod
       |           ^^^
       |
       = help: did you mean `code`?

    Checked 1 pipeline: 1 error.
    [exit 1]
    ");
}

#[test]
fn the_graph() {
    assert_snapshot!(after(&[
        "add 'a ->'",
        "edit graph s/digraph/graph/",
        r#"add "$(seq 2000 | xargs)""#,
        "add 'planner -- tester'",
        "edit graph 's/planner/plan-it/; s/\"plan-it@/\"planner@/'",
        "edit graph 's/^  builder /  \"builder\"/'",
        "add 'builder [timeout=1m; color=red]'",
        "edit graph '1s|^//|#|'",
        "edit graph 's/^digraph/strict &/'",
        "add 'builder [tooltip=<x>]'",
        "edit graph 's/outcome=success/outcome == success/'",
        "edit graph 's/outcome=success/outcome=(/'",
        "add 'builder [type=tool, prompt=Hi]'",
        "add 'rankdir=LR; builder [shape=Mdiamond, style=rounded]'",
    ]), @"
    topology.dot:17 error[dot/parse-error]: expected a node id, found `}`
    topology.dot:3 error[dot/not-directed]: a pipeline is a directed graph
    topology.dot:17 error[syntax]: the graph has more than 2,000 nodes
    topology.dot:17 error[dot/not-directed]: an edge needs a direction
    topology.dot:4 warning[attractor/bad-node-id]: other runners refuse the id `plan-it`
    topology.dot:5 warning[attractor/quoted-node-id]: other runners refuse an id in quotes
    topology.dot:17 warning[attractor/attr-separator]: other runners need a comma before this attribute
    topology.dot:1 warning[attractor/hash-comment]: other runners refuse `#` comments
    topology.dot:3 warning[attractor/strict-graph]: other runners refuse `strict`
    topology.dot:17 warning[attractor/unsupported-value]: other runners refuse HTML labels
    topology.dot:16 warning[attractor/condition-syntax]: other runners cannot read this condition
    topology.dot:16 warning[attractor/condition-syntax]: other runners cannot read this condition
      topology.dot:16 error[condition_syntax]: this condition does not parse: it makes no sense from `(`
    topology.dot:17 warning[attractor/reserved-attribute]: `type` is ignored in a topology
      topology.dot:17 warning[attractor/reserved-attribute]: `prompt` is ignored in a topology
    nothing
    ");
}

#[test]
fn pins() {
    assert_snapshot!(after(&[
        "rm cards/planner*",
        "add 'other'",
        "edit graph s/planner@1.0.0/planner@2.0.0/",
        "edit graph s/planner@1.0.0/planner@^1.0/",
        "edit graph s/planner@1.0.0/planner/",
        "edit graph 's/card=\"planner@/version=\"/'",
        "add 'planner [digest=\"sha256:0000\"]'",
        "add 'planner [digest=\"\"]'",
        "cp cards/planner* cards/twin.yml",
        "sed s/Plan/Scheme/ cards/planner* >cards/twin.yml",
        "sed 's/id: planner/id: spare/' cards/planner* >cards/spare.yml; echo x >cards/README.md",
    ]), @"
    topology.dot:4 error[bundle/missing-card]: there is no card `planner@1.0.0`
    topology.dot:17 error[bundle/missing-card]: `other` names no card
    topology.dot:4 error[bundle/missing-card]: there is no card `planner@2.0.0`
    topology.dot:4 error[bundle/unpinned-card]: `planner` does not pin one exact version of `planner`
    topology.dot:4 error[bundle/unpinned-card]: `planner` does not pin one exact version of `planner`
    nothing
    topology.dot:17 error[bundle/digest-mismatch]: `planner@1.0.0` is not the card whose digest `planner` pins
    topology.dot:17 error[bundle/digest-mismatch]: this digest is empty
    nothing
    cards/twin.yml:2 error[bundle/digest-mismatch]: another file has `planner@1.0.0` too, with other content
    cards/spare.yml:1 warning[bundle/orphan-card]: no node uses `spare@1.0.0`
    ");
}

/// The digest was worked out by another program, from the description of the format.
#[test]
fn a_digest_covers_what_a_card_says_and_not_how_it_is_written() {
    let spec = "Write one short greeting for the person named in the brief.";
    let cards = [
        format!("a.yaml '{{id: greeter, version: 1.0.0, name: Greeter, type: agent, action: greet, phase: planning, inputs: [],
            outputs: [{{name: greeting, type: text}}], spec: {spec}}}'"),
        format!(r#"a.json '{{"version": "1.0.0", "id": "greeter", "name": "Greeter", "type": "agent", "action": "greet", "author": "Ann",
            "phases": ["planning"], "inputs": [], "outputs": [{{"type": "text", "name": "greeting", "required": true}}], "spec": "{spec}"}}'"#),
    ];
    let pin = r#"add 'a [card="greeter@1.0.0", digest="sha256:6340c6c325c6cce82327f8fbec0de7e2ca113939298aee7e7d94be42504d7aea"]'"#;
    for card in cards {
        assert_eq!(after(&[&format!(r#"put() {{ echo "$2" >cards/$1; }}; put {card}; {pin}"#)]), "nothing\n");
    }
}

#[test]
fn wiring() {
    let second_output = "echo '  - {name: sketch, type: code}' >>cards/planner@1.0.0.yaml";
    assert_snapshot!(after(&[
        "edit builder 's/type: code/type: text/'",
        "edit tester 's/type: code/type: text/'",
        "edit builder 's/type: code/type: any/'",
        "edit graph 's/label=\"build\"/out=build, in=biuld/'",
        "add 'planner -> builder'",
        "edit graph '/^  planner ->/d'",
        "edit tester 's/planner, //'",
        "edit debugger 's/^params/cannot: [structured]\\n&/'",
        second_output,
        &format!("{second_output}; edit graph 's/label=\"criteria\"/out=criteria/'; edit tester 's/^inputs/cannot: [plan]\\n&/'"),
        "edit builder 's/^inputs.*/inputs: [{name: a, type: any}]/; s/^cannot.*/dependencies: [planner]/'; add 'planner -> builder'",
    ]), @"
    topology.dot:12 error[bundle/type-mismatch]: `builder` gives `build` (text), and `tester` takes `criteria` (acceptance-criteria), `build` (code)
    nothing
    topology.dot:12 warning[bundle/port-ambiguous]: several pairs of ports could join `builder` to `tester`
    topology.dot:12 error[bundle/port-mismatch]: `tester` has no input `biuld`
    topology.dot:5 warning[criteria-leak]: `builder` is told the criteria that its own work is judged by
      topology.dot:17 error[bundle/port-mismatch]: `builder` has no inputs
      topology.dot:17 error[bundle/prohibition-violated]: this edge can carry `criteria` (acceptance-criteria), which `builder` cannot receive
      topology.dot:17 warning[bundle/undeclared-dependency]: `builder` does not list `planner` as a dependency
    cards/tester@1.0.0.yaml:10 error[bundle/missing-dependency]: no edge leads from `planner` to `tester`
    topology.dot:11 warning[bundle/undeclared-dependency]: `tester` does not list `planner` as a dependency
    topology.dot:14 error[bundle/prohibition-violated]: this edge can carry `findings` (report), which `debugger` cannot receive
    topology.dot:4 warning[criteria-leak]: `planner` writes the criteria that its own work is judged by
      topology.dot:11 warning[bundle/port-ambiguous]: several pairs of ports could join `planner` to `tester`
    topology.dot:4 warning[criteria-leak]: `planner` writes the criteria that its own work is judged by
    topology.dot:5 warning[criteria-leak]: `builder` is told the criteria that its own work is judged by
    ");
}

#[test]
fn the_whole_graph() {
    let graph = |edges: &str| {
        format!(
            "rm cards/{{planner,builder,tester,deployer}}*; echo 'digraph {{ node [card=\"debugger@1.0.0\"] {edges} }}' >topology.dot
            edit debugger 's/type: [rc].*/type: any/; /^dependencies/d'"
        )
    };
    let found = after(&[&graph("a -> a -> z"), &graph("a -> b -> b"), &graph("a; b -> b -> a; c")]);
    let found = found.lines().filter(|line| !line.contains("undeclared")).map(str::trim);
    assert_snapshot!(Vec::from_iter(found).join("\n"), @"
    topology.dot:1 warning[bundle/no-entry]: an edge leads to every node, so a run begins inside a loop
    topology.dot:1 warning[bundle/no-exit]: an edge leaves every node, so none has the last word
    topology.dot:1 warning[bundle/unreachable-node]: `a` is reached only from a loop that nothing feeds
    topology.dot:1 warning[bundle/unreachable-node]: `b` is reached only from a loop that nothing feeds
    ");
}

#[test]
fn cards() {
    let with = |field: &str| format!("echo '{field}' >>cards/planner@1.0.0.yaml");
    let laughs = (1..9).map(|n| format!("\na{n}: &a{n} [{}]", format!("*a{}, ", n - 1).repeat(9)));
    assert_snapshot!(after(&[
        &with("notes: a: b"),
        &with("name: Again"),
        &with(&format!("a0: &a0 ha{}", laughs.collect::<String>())),
        "printf '\\377' >cards/planner@1.0.0.yaml",
        "printf '{\\n\"id\": }' >cards/other.json",
        "echo '- id: planner' >cards/planner@1.0.0.yaml",
        "edit planner '/^action/d; s/^name.*/name: \" \"/; /^inputs/d'",
        &with("tools: git"),
        &with("params: {limit: .inf}"),
        "edit planner 's/^id.*/id: Planner/'",
        "edit planner 's/^version.*/version: v1/'",
        &with("  - {name: criteria, type: text}"),
        &with("tools: [gti]"),
        &with("risk_markers: [git]"),
        "edit planner 's/^phase.*/phase: [dreaming, acme\\/planning, testing, testing]/'",
        &with("requires_human: false"),
        "edit planner 's/^spec.*/spec: Plan./'",
        &with("will_not: [code, Guess.]"),
        "edit deployer '/^params/d; /tool_command/d'",
        &with("modle: opus"),
    ]), @"
    cards/planner@1.0.0.yaml:12 error[card/parse-error]: this file does not parse: mapping values are not allowed in this context
    cards/planner@1.0.0.yaml:12 error[card/parse-error]: this file does not parse: the key `name` is there twice
    cards/planner@1.0.0.yaml:12 error[card/parse-error]: this file does not parse: a4[3][8][5][1]: its aliases repeat too much
    topology.dot:3 error[card/parse-error]: `cards/planner@1.0.0.yaml` is not UTF-8 text
    cards/other.json:2 error[card/parse-error]: this file does not parse: expected value
    cards/planner@1.0.0.yaml:1 error[card/bad-type]: a card must be a mapping, and this is a list
    cards/planner@1.0.0.yaml:1 error[card/missing-field]: this card has no `action`
      cards/planner@1.0.0.yaml:1 error[card/missing-field]: this card has no `inputs`
      cards/planner@1.0.0.yaml:3 error[card/missing-field]: this card has no `name`
    cards/planner@1.0.0.yaml:12 error[card/bad-type]: `tools` takes a list, and this is text
    cards/planner@1.0.0.yaml:12 error[card/bad-type]: `params` cannot be written as JSON
    cards/planner@1.0.0.yaml:1 error[card/bad-id]: `Planner` cannot be a card's id
    cards/planner@1.0.0.yaml:2 error[card/bad-version]: `v1` is not a full version
    cards/planner@1.0.0.yaml:12 error[card/duplicate-port]: two outputs are called `criteria`
    cards/planner@1.0.0.yaml:12 error[card/unknown-term]: there is no tool `gti`
    cards/planner@1.0.0.yaml:12 error[card/wrong-term-kind]: `git` is a tool, not a risk-marker
    cards/planner@1.0.0.yaml:5 error[card/unknown-phase]: there is no phase `dreaming`
      cards/planner@1.0.0.yaml:5 error[card/namespaced-phase]: `acme/planning` has a namespace, as no phase can
      cards/planner@1.0.0.yaml:5 warning[card/duplicate-phase]: `testing` is listed twice
    cards/planner@1.0.0.yaml:12 warning[card/retired-field]: `requires_human` is no longer read
    cards/planner@1.0.0.yaml:7 warning[card/spec-too-thin]: this `spec` has under 40 characters
    cards/planner@1.0.0.yaml:12 warning[card/prohibition-misfiled]: nothing keeps `code` from this card
    cards/deployer@1.0.0.yaml:4 warning[card/missing-command]: this card has no command, so an agent runs it
    cards/planner@1.0.0.yaml:12 note[card/unknown-field]: `modle` means nothing on a card
    ");
}

#[test]
fn versions() {
    let next = |version: &str, change: &str| {
        format!(
            "sed 's/1.0.0/{version}/; {change}' cards/planner* >cards/next.yml; add 'other [card=\"planner@{version}\"]'"
        )
    };
    assert_snapshot!(after(&[
        &next("1.0.1", "s/Plan/Scheme/"),
        &next("1.0.1", "s/List/Name/"),
        &next("1.1.0", "s/List/Name/"),
        &next("1.1.0", "s/name: criteria/name: checks/"),
        &next("1.1.0", "s/^inputs.*/inputs: [{name: brief, type: text}]/"),
        &next("2.0.0", "s/type: agent/type: tool/"),
    ]), @"
    nothing
    cards/next.yml:2 error[card/version-bump-too-small]: 1.0.1 is too small a step from 1.0.0, as `spec` changed
    nothing
    cards/next.yml:2 error[card/version-bump-too-small]: 1.1.0 is too small a step from 1.0.0, as the port `criteria` is gone or has another type
    cards/next.yml:2 error[card/version-bump-too-small]: 1.1.0 is too small a step from 1.0.0, as `brief` is now required
    nothing
    ");
}

#[test]
fn the_manifest_and_the_bundles_own_terms() {
    let diff = "'id: acme/diff, kind: data-type, broader: code'";
    assert_snapshot!(after(&[
        "echo 'title: [a]' >blueprint.yaml",
        &format!("terms {diff}; edit debugger 's|type: code|type: acme/diff|'"),
        &format!("terms {diff}; mkdir ontology; mv extensions.yaml ontology; echo >extensions.yaml"),
        "terms 'id: diff, kind: data-type, broader: code'",
        "terms 'id: acme/review, kind: phase'",
        "terms 'id: acme/diff, kind: data-type'",
        "terms 'id: acme/diff, kind: data-type, broader: git'",
        "terms 'id: acme/diff, kind: data-type, broader: acme/diff'",
    ]), @"
    blueprint.yaml:1 error[bundle/bad-manifest]: `title` takes text, and this is a list
    nothing
    extensions.yaml:1 error[ontology/conflicting-copies]: this file differs from `ontology/extensions.yaml`
    extensions.yaml:2 error[ontology/bad-term]: `diff` has no namespace
    extensions.yaml:2 error[ontology/phase-not-extensible]: a bundle cannot add a phase
    extensions.yaml:2 error[ontology/local-term-unrooted]: `acme/diff` is not a kind of any other term
    extensions.yaml:2 error[ontology/dangling-pointer]: there is no data-type `git`
    extensions.yaml:2 error[ontology/cyclic-broader]: `acme/diff` comes to be a kind of itself
    ");
}
