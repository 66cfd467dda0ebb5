use insta::assert_snapshot;

use crate::lint;
use crate::pipeline::{Loaded, Severity, Sources};

fn graph(body: &str) -> String {
    format!("digraph {{ version=1 entry=a done [outcome=success]\n{body} }}")
}

fn loaded(source: &str, files: &[(&str, String)]) -> Loaded {
    let files = files.iter().map(|(path, text)| (path.to_string(), text.as_str().into())).collect();
    lint::check("p.dot", source.as_bytes(), &Sources { files, ..Sources::default() })
}

/// Each finding but the one that every agent with no commit step after it gets.
fn findings(source: &str, files: &[(&str, String)]) -> String {
    let found = lint::diagnose(&loaded(source, files), "p.dot", Severity::Warning).into_iter();
    let lines = found.filter(|it| it.rule != "uncommitted_work").map(|it| {
        let sign = if it.severity == Severity::Error { "" } else { "?" };
        format!("{}:{} {}{sign}: {}\n", it.file, it.line, it.rule, it.message)
    });
    lines.collect()
}

/// The findings for each of these attribute lists on the node `a`.
fn of_nodes(lists: &[&str]) -> String {
    lists.iter().map(|list| findings(&graph(&format!("a [{list}] a -> done")), &[])).collect()
}

fn of_bodies(bodies: &[&str]) -> String {
    bodies.iter().map(|body| findings(&graph(&format!("a [prompt=x] a -> done {body}")), &[])).collect()
}

#[test]
fn every_attribute_is_accepted_in_its_place() {
    let source = r#"digraph { graph [version="1", entry="a", description="All", inputs="x, y", defaults="y=1",
        max_visits=9, default_fidelity=truncate, permissions=full, harness=opencode, model=m, effort=minimal,
        connection=c, provider=p, profile=usual, profile_usual="model=n", profile_other="effort=max", rankdir=LR,
        model_stylesheet="fan-in, box, .k, #a { claude_setting_sources: user, local; codex_effort: ultra }",
        claude_model=m, codex_model=m, opencode_model=m, claude_effort=max, codex_effort=low,
        claude_setting_sources="", codex_sandbox_mode="read-only", codex_approval_policy=untrusted,
        opencode_connection=c, opencode_provider=p]
        a [prompt_file="a.md", outputs="c:choice, t:text, j:json, w:work", fidelity=full, thread=t, profile=other,
           shape=box, label=A, class="k l", max_visits=2, opencode_model=o]
        look [probes="pr, threads,diff,worktree"] test [script=true, facts="a.b:bool,n:number, t:text", timeout=1s]
        nap [duration=15m] in [action=create] out [action=remove] split [max_parallel=2]
        l [prompt=l] r [import="r.dot"] join [shape=tripleoctagon, prompt=Pick, fidelity=compact]
        ask [shape=hexagon, prompt="Ship?", human.approvals=2, timeout=1d] save [type=commit, commit_message=Save]
        done [shape=Msquare] no [outcome=failed] stop [outcome=aborted]
        a -> look -> test -> nap -> in -> out -> split -> l -> join -> ask
        split -> r r -> join [exit=done]
        a -> no [condition="a.c = no", weight=1.5, fidelity=full]
        test -> a [condition="!a.b", loop_restart=true, repair_budget=1, repair_round=r]
        ask -> save [label=Approve] ask -> stop [label=Reject] save -> done }"#;
    assert_eq!(findings(source, &[("a.md", "Go".into()), ("r.dot", graph("a [prompt=r] a -> done"))]), "");
}

#[test]
fn a_node_has_only_the_attributes_of_its_kind() {
    assert_snapshot!(of_nodes(&[
        "prompt=x, timeout=1m",
        "prompt=x, goal_gate=true, llm_model=m, permissions=full",
        "prompt=x, script=y",
        "prompt=x, prompt_file=\"gone.md\"",
        "label=\"\"",
        "script=x",
        "facts=\"a.b:bool\"",
        "script=x, facts=\"a.b:bool\", model=m, outputs=\"a:text\"",
        "probes=pr, script=x, facts=\"a.b:bool\", timeout=1m",
        "probes=\"pr, ci\"",
        "probes=\"\"",
        "shape=insulator",
        "duration=soon",
        "action=fork",
        "shape=Mdiamond",
        "type=tool, prompt=x",
        "prompt=x, max_visits=0, fidelity=some",
    ]), @"
    p.dot:2 unknown_attribute: `timeout` means nothing on the agent node `a`
    p.dot:2 unknown_attribute: `goal_gate` means nothing on a node of a versioned graph
    p.dot:2 unknown_attribute: `llm_model` means nothing on a node of a versioned graph
    p.dot:2 unknown_attribute: `permissions` means nothing on a node of a versioned graph
    p.dot:2 unknown_attribute: `script` means nothing on the agent node `a`
    p.dot:2 attribute_value: `a` has both `prompt` and `prompt_file`
    p.dot:2 file_reference: `gone.md` is neither beside the graph nor at the repository's root
    p.dot:2 attribute_value: `a` is an agent with no `prompt` or `prompt_file`
    p.dot:2 attribute_value: `label` cannot be empty
    p.dot:2 attribute_value: `a` has a `script`, and no `facts`
    p.dot:2 tool_command: `a` has no `script`
    p.dot:2 unknown_attribute: `model` means nothing on the command node `a`
    p.dot:2 unknown_attribute: `outputs` means nothing on the command node `a`
    p.dot:2 attribute_value: `a` has `probes`, which excludes `script`
    p.dot:2 attribute_value: `a` has `probes`, which excludes `facts`
    p.dot:2 attribute_value: `a` has `probes`, which excludes `timeout`
    p.dot:2 attribute_value: `probes` cannot be `pr, ci`
    p.dot:2 attribute_value: `a` has no probe in `probes`
    p.dot:2 attribute_value: `a` has no `duration`
    p.dot:2 attribute_value: `duration` cannot be `soon`
    p.dot:2 attribute_value: `action` cannot be `fork`
    p.dot:2 diamond_edges?: `a` is a diamond with nothing to decide
    p.dot:2 start_node: `a` is drawn as a start node, and this dialect has none
    p.dot:2 attribute_value: `type` cannot be `tool`
    p.dot:2 attribute_value: `max_visits` cannot be `0`
    p.dot:2 attribute_value: `fidelity` cannot be `some`
    ");
}

#[test]
fn declarations_are_checked() {
    let lists = of_nodes(&[
        "prompt=x, outputs=verdict",
        "prompt=x, outputs=\"a:bool\"",
        "prompt=x, outputs=\"a:text, a:json\"",
        "script=x, facts=\"a.b:json\"",
        "script=x, facts=\"a b:text\"",
        "script=x, facts=\"internal.x:text\"",
    ]);
    let inputs = of_bodies(&[
        "inputs=\"x, x\"",
        "inputs=x defaults=\"x=1, y=2\"",
        "inputs=x defaults=x",
        "inputs=x defaults=\"x=1 x=2\"",
        "inputs=x on=push",
    ]);
    assert_snapshot!(lists + &inputs, @"
    p.dot:2 attribute_value: in `outputs`, `verdict` has no kind
    p.dot:2 attribute_value: in `outputs`, there is no kind `bool`
    p.dot:2 attribute_value: in `outputs`, `a` is there twice
    p.dot:2 attribute_value: in `facts`, there is no kind `json`
    p.dot:2 attribute_value: in `facts`, `a b` is not a name
    p.dot:2 attribute_value: in `facts`, `internal.x` is a name that only the engine may set
    p.dot:2 attribute_value: in `inputs`, `x` is there twice
    p.dot:2 attribute_value: in `defaults`, `y` is not among the `inputs`
    p.dot:2 attribute_value: in `defaults`, `x` has no value
    p.dot:2 attribute_value: in `defaults`, `x` is there twice
    p.dot:2 idle_trigger?: the pipeline cannot start itself, as it needs the input `x`
    ");
}

#[test]
fn a_default_is_literal_text() {
    let body =
        r#"inputs="a b c d e" defaults="a=one, two,b= c=make X=1 d='x, e=y', e=$a" a [duration=1] a -> done"#;
    let inputs = loaded(&graph(body), &[]).pipeline.unwrap().inputs_from([].into(), None).unwrap();
    assert_eq!(Vec::from_iter(inputs.values()), ["one, two", "", "make X=1", "x, e=y", "$a"]);
}

#[test]
fn the_graph_and_its_edges_are_checked() {
    let whole = [
        "digraph { entry=a a [outcome=success] }",
        "digraph { version=1 entry=Hello hello [outcome=success] }",
        "digraph { version=1 entry=a a [outcome=maybe] }",
        "digraph { version=1 entry=a a [prompt=x] a -> a }",
    ];
    let bodies = of_bodies(&[
        "retry_target=a max_agent_visits=3 permissions=\"read-only\" subgraph { colour=red }",
        "a [prompt=y]",
        "a -> done [condition=x] a -> done [condition=y, weight=0.0]",
        "a -> a [repair_budget=2]",
        "a -> a [repair_round=r, condition=x]",
        "a -> a [exit=done, status=fail, condition=x]",
    ]);
    assert_snapshot!(whole.map(|source| findings(source, &[])).concat() + &bodies, @"
    p.dot:1 attribute_value: the graph has an `entry`, and no `version`
    p.dot:1 start_node: `entry` names `Hello`, and there is no such node
    p.dot:1 attribute_value: `outcome` cannot be `maybe`
    p.dot:1 terminal_node: the pipeline has no exit node
    p.dot:2 unknown_attribute: `retry_target` means nothing on a versioned graph
    p.dot:2 unknown_attribute: `max_agent_visits` means nothing on a versioned graph
    p.dot:2 attribute_value: `permissions` cannot be `read-only`
    p.dot:2 unknown_attribute: `colour` means nothing on a versioned graph
    p.dot:2 duplicate_node: `a` is declared twice
    p.dot:2 attribute_value: another edge from `a` has a condition and the weight 0
    p.dot:2 ambiguous_fork?: `a` goes to `a` and not to `done` only because of how they are spelt
    p.dot:2 attribute_value: `repair_budget` needs a `repair_round`
    p.dot:2 attribute_value: `repair_round` needs a `repair_budget`
    p.dot:2 unknown_attribute: `exit` means nothing on an edge from `a`, which imports nothing
    p.dot:2 unknown_attribute: `status` means nothing on an edge of a versioned graph
    ");
}

#[test]
fn turn_settings_are_checked_whichever_harness_is_selected() {
    assert_snapshot!(of_bodies(&[
        "harness=cursor effort=extreme model=\"\"",
        "harness=opencode claude_effort=ultra codex_effort=minimal opencode_effort=low",
        "claude_setting_sources=\"user,team\" codex_sandbox_mode=open codex_approval_policy=always",
        "harness=claude effort=ultra",
        "harness=codex model_stylesheet=\"* { connection: c; provider: p }\"",
        "connection=c effort=ultra",
        "profile=fast",
        "profile=p profile_p=\"codex_model=m\"",
        "profile=p profile_p=\"model=a model=b\"",
        "profile=p profile_p=\"model\"",
        "profile=p profile_p=\"effort=huge\"",
        "profile_spare=\"model=m\" model_stylesheet=\".none, #b, wait, #a { model: m }\"",
        "model_stylesheet=\"* { temperature: 1 }\"",
        "model_stylesheet=\"* { codex_sandbox_mode: open }\"",
    ]), @"
    p.dot:2 attribute_value: `harness` cannot be `cursor`
    p.dot:2 attribute_value: `effort` cannot be `extreme`
    p.dot:2 attribute_value: `model` cannot be empty
    p.dot:2 attribute_value: `claude_effort` cannot be `ultra`
    p.dot:2 attribute_value: `codex_effort` cannot be `minimal`
    p.dot:2 unknown_attribute: `opencode_effort` means nothing on a versioned graph
    p.dot:2 attribute_value: `claude_setting_sources` cannot be `user,team`
    p.dot:2 attribute_value: `codex_sandbox_mode` cannot be `open`
    p.dot:2 attribute_value: `codex_approval_policy` cannot be `always`
    p.dot:2 attribute_value: `a` gets the effort `ultra` from the graph's `effort`, and `claude` does not support it
    p.dot:2 attribute_value: `a` gets the connection `c` from the stylesheet's `connection`, and `codex` does not support it
    p.dot:2 attribute_value: `a` gets the provider `p` from the stylesheet's `provider`, and `codex` does not support it
    p.dot:2 attribute_value: `a` gets the effort `ultra` from the graph's `effort`, and `opencode` does not support it
    p.dot:2 attribute_value: there is no profile `fast`
    p.dot:2 attribute_value: in the profile `p`, `codex_model` is not a field
    p.dot:2 attribute_value: in the profile `p`, `model` is there twice
    p.dot:2 attribute_value: in the profile `p`, `model` has no value
    p.dot:2 attribute_value: in the profile `p`, `effort` cannot be `huge` (use one of `minimal`, `low`, `medium`, `high`, `xhigh`, `max`, `ultra`)
    p.dot:2 unused_setting?: nothing selects the profile `spare`
    p.dot:2 unused_setting?: the stylesheet's `#b` matches no node
    p.dot:2 unused_setting?: the stylesheet's `.none` matches no node
    p.dot:2 unused_setting?: the stylesheet's `wait` matches no node
    p.dot:2 stylesheet_syntax: the stylesheet does not parse: `temperature` is not a model setting
    p.dot:2 stylesheet_syntax: the stylesheet does not parse: `codex_sandbox_mode` cannot be `open` (use one of `read-only`, `workspace-write`, `danger-full-access`)
    ");
}

#[test]
fn a_thread_may_not_be_inside_a_branch() {
    let source = graph(
        r#"a [prompt=x, thread=t] split [max_parallel=2] l [prompt=x] deep [prompt=x, thread=t] r [import="r.dot"]
           join [shape=tripleoctagon] after [prompt=x, thread=t]
           a -> split -> l -> deep -> join -> after -> done split -> r -> join after -> a [condition=x]"#,
    );
    assert_snapshot!(findings(&source, &[("r.dot", graph("a [prompt=x, thread=t] a -> done"))]), @"
    p.dot:2 attribute_value: `deep` is inside a parallel branch, and has a `thread`
    r.dot:2 attribute_value: `r.a` is inside a parallel branch, and has a `thread`
    ");
}

/// Where the model of the node `id` comes from.
fn model(loaded: &Loaded, id: &str) -> String {
    let origins = &loaded.pipeline.as_ref().unwrap().node(id).unwrap().agent().unwrap().settings.origins;
    format!("{}\n", origins.iter().find(|origin| origin.starts_with("model")).unwrap())
}

#[test]
fn a_setting_resolves_in_nine_steps() {
    let steps = [
        "codex_model=1",
        "model=2",
        "profile=own",
        "codex_model: 4;",
        "model: 5;",
        "codex_model=6",
        "model=7",
        "profile=usual",
    ];
    let from = |first: usize| {
        let step = |number: usize| if number >= first { steps[number] } else { "" };
        let [a, b, c, d, e, f, g, h] = std::array::from_fn(step);
        let body = format!(
            r#"harness=codex claude_model=no profile_own="model=3" profile_usual="model=8" {f} {g} {h}
               model_stylesheet="* {{ {d} }} #a {{ {e} }}" a [prompt=x effort=low {a} {b} {c}] a -> done"#
        );
        model(&loaded(&graph(&body), &[]), "a")
    };
    assert_snapshot!((0..9).map(from).collect::<String>(), @"
    model is `1`, from the node's `codex_model`
    model is `2`, from the node's `model`
    model is `3`, from the node's profile `own`
    model is `4`, from the stylesheet's `codex_model`
    model is `5`, from the stylesheet's `model`
    model is `6`, from the graph's `codex_model`
    model is `7`, from the graph's `model`
    model is `8`, from the graph's profile `usual`
    model is left to the harness
    ");
}

#[test]
fn specificity_rises_from_all_to_kind_to_class_to_id() {
    let body = r##"model_stylesheet="#a { model: id } .y { model: early } .x { model: late } agent { model: kind } * { model: all }"
        a [prompt=x, class=x] b [prompt=x, class="x,y"] c [prompt=x] d [shape=tripleoctagon, prompt=x]"##;
    let pipeline = loaded(&graph(body), &[]).pipeline.unwrap();
    let models = pipeline.nodes.iter().filter_map(|node| node.agent()?.settings.model.as_deref());
    assert_eq!(Vec::from_iter(models), ["id", "late", "kind", "all"]);
}

#[test]
fn an_importer_has_its_say_where_the_imported_graph_is_silent() {
    let outer = graph(
        r##"model=outer model_stylesheet="#a.b { model: styled } .k { effort: low }"
            a [import="lib/a.dot", class=k] c [import="lib/c.dot"] a -> c -> done"##,
    );
    let files = [
        ("lib/a.dot", graph("a [prompt=x] b [prompt_file=\"b.md\"] a -> b -> done")),
        ("lib/b.md", "Beside the file that names it".into()),
        ("lib/c.dot", graph("model=inner a [prompt=x] a -> done")),
    ];
    assert_eq!(findings(&outer, &files), "");
    assert_snapshot!(["a.a", "a.b", "c.a"].map(|id| model(&loaded(&outer, &files), id)).concat(), @"
    model is `outer`, from the importing graph's `model`
    model is `styled`, from the importing stylesheet's `model`
    model is `inner`, from the graph's `model`
    ");
}

#[test]
fn a_faulty_import_is_reported_in_the_file_at_fault() {
    let importing = |path: &str, edge: &str| graph(&format!("a [import=\"{path}\"]\na -> done [{edge}]"));
    let files = [
        ("good.dot", graph("a [prompt=x] also [outcome=success] a -> done a -> also [condition=x]")),
        ("typo.dot", graph("\n\na [prompt=x, modle=m] a -> done")),
        ("cut.dot", "digraph {\n\n a ->".into()),
        ("classic.dot", "digraph { start -> exit }".into()),
        ("one.dot", importing("two.dot", "")),
        ("two.dot", importing("one.dot", "")),
    ];
    let cases =
        ["gone.dot", "../out.dot", "typo.dot", "cut.dot", "classic.dot", "one.dot"].map(|path| (path, ""));
    let cases = cases.into_iter().chain([("good.dot", "exit=failed"), ("good.dot", "exit=also")]);
    let clash = graph("a [import=\"good.dot\"] \"a.a\" [prompt=x] a -> \"a.a\" -> done");
    let sources = cases.map(|(path, edge)| importing(path, edge)).chain([clash]);
    assert_snapshot!(sources.map(|source| findings(&source, &files)).collect::<String>(), @"
    p.dot:2 file_reference: `gone.dot` is neither beside the graph nor at the repository's root
    p.dot:2 file_reference: `../out.dot` is outside the repository
    typo.dot:4 unknown_attribute: `modle` means nothing on a node of a versioned graph
    cut.dot:3 syntax: expected a node id, found the end of the file
    p.dot:2 file_reference: `classic.dot` is not a complete versioned graph
    two.dot:2 file_reference: `one.dot` comes to name itself: one.dot → two.dot → one.dot
    p.dot:2 import_ending?: no edge from `a` takes its terminal `also`, so that ends the whole run
    p.dot:2 import_ending?: no edge from `a` takes its terminal `done`, so that ends the whole run
    p.dot:3 attribute_value: `a` has no terminal `failed` for this edge to replace
    p.dot:2 import_ending?: no edge from `a` takes its terminal `done`, so that ends the whole run
    p.dot:2 file_reference: this brings in a node `a.a`, and there is one already
    p.dot:2 portable_syntax?: other runners refuse quoted, hyphenated and numeric ids
    ");
}

#[test]
fn imports_may_neither_go_too_deep_nor_multiply() {
    for (levels, body, refusal) in [
        (70, "a [import=NEXT] a -> done", "over 64 files deep"),
        (40, "a [import=NEXT] b [import=NEXT] a -> b -> done", "MiB"),
    ] {
        let level = |number: usize| graph(&body.replace("NEXT", &format!("f{number}")));
        let names = Vec::from_iter((0..=levels).map(|number| format!("f{number}")));
        let mut files = Vec::from_iter((0..levels).map(|number| (names[number].as_str(), level(number + 1))));
        files.push((&names[levels], graph("a [prompt=x] a -> done")));
        let found = findings(&level(0), &files);
        assert!(found.lines().all(|line| line.contains(":2 file_reference")), "{found}");
        assert!(found.contains(refusal), "{found}");
    }
}
