//! What the specification and other runners' references say that a file means.

use std::time::Duration;

use super::{Kind, Loaded, Pipeline, Rule, Sources, load};

fn loaded(body: &str) -> Loaded {
    load("p.dot", format!("digraph Name {{ {body} }}").as_bytes(), &Sources::default())
}

/// The model of a graph about which loading has nothing to say.
#[track_caller]
fn clean(body: &str) -> Pipeline {
    let loaded = loaded(body);
    assert_eq!(loaded.findings, [], "{body}");
    loaded.pipeline.unwrap()
}

fn rules(body: &str) -> Vec<Rule> {
    loaded(body).findings.iter().map(|finding| finding.rule).collect()
}

fn kinds(body: &str) -> String {
    let name = |kind: &Kind| format!("{kind:?}").split('(').next().unwrap().to_owned();
    Vec::from_iter(clean(body).nodes.iter().map(|node| name(&node.kind))).join(" ")
}

#[test]
fn values_mean_the_same_bare_or_quoted() {
    for quote in ["", "\""] {
        let node =
            |attribute: &str, value| clean(&format!("a [{attribute}={quote}{value}{quote}]")).nodes.remove(0);
        for (written, millis) in [
            ("250ms", 250),
            ("120s", 120_000),
            ("15m", 900_000),
            ("2h", 7_200_000),
            ("7d", 604_800_000),
            ("3", 3000),
        ] {
            assert_eq!(node("timeout", written).timeout, Some(Duration::from_millis(millis)));
        }
        assert!(node("goal_gate", "true").is_goal_gate && !node("goal_gate", "false").is_goal_gate);
        assert_eq!(node("max_retries", "+10").max_retries, Some(10));
        assert_eq!(node("max_budget_usd", "1.5").max_budget_usd, Some(1.5));
        for (written, weight) in [("42", 42.0), ("-3", -3.0), ("-0.75", -0.75), ("1e-3", 0.001)] {
            assert_eq!(
                clean(&format!("a -> b [weight={quote}{written}{quote}]")).nodes[0].edges[0].weight,
                weight
            );
        }
    }
}

#[test]
fn attributes_are_parted_by_commas_semicolons_spaces_or_lines_and_a_second_list_counts() {
    for separator in [",", "; ", " ", "\n", " /* a\ncomment */ ", " // a comment\n", "]["] {
        let node =
            loaded(&format!("a [label=\"A\"{separator}max_retries=2]")).pipeline.unwrap().nodes.remove(0);
        assert_eq!((node.title(), node.max_retries), ("A", Some(2)), "{separator:?}");
    }
}

#[test]
fn a_string_keeps_its_lines_and_what_looks_like_a_comment() {
    let pipeline = clean("graph [goal=\"one // two\n/* three */\", label=Title]");
    assert_eq!((&*pipeline.goal, &*pipeline.variables["label"]), ("one // two\n/* three */", "Title"));
}

#[test]
fn defaults_reach_what_follows_them_and_stay_within_their_subgraph() {
    let pipeline = clean(
        "before  node [max_retries=1] edge [weight=1]  after
         subgraph cluster_x { inherits  node [max_retries=2] edge [weight=2]  subgraph { deep -> implied } }
         outside -> own  own [max_retries=3]",
    );
    let retries =
        pipeline.nodes.iter().map(|node| format!("{}={}", node.title(), node.max_retries.unwrap_or(0)));
    assert_eq!(
        Vec::from_iter(retries).join(" "),
        "before=0 after=1 inherits=1 deep=2 implied=2 outside=1 own=3"
    );
    assert_eq!(["deep", "outside"].map(|id| pipeline.node(id).unwrap().edges[0].weight), [2.0, 1.0]);
}

#[test]
fn a_chain_is_an_edge_for_each_pair_with_the_same_attributes() {
    let pipeline = clean(r#"a -> b -> c [label=flow, condition="outcome=success"]"#);
    let edges = pipeline.nodes.iter().flat_map(|node| &node.edges);
    let edges = edges.map(|edge| (&*pipeline.target(edge).id, edge.label.as_deref(), edge.is_plain()));
    assert_eq!(Vec::from_iter(edges), [("b", Some("flow"), false), ("c", Some("flow"), false)]);
}

#[test]
fn an_empty_condition_is_none() {
    assert!(clean(r#"a -> b [condition=""]"#).nodes[0].edges[0].is_plain());
}

#[test]
fn nothing_undirected_is_read_and_no_single_quotes() {
    assert_eq!(load("p.dot", b"graph G { a }", &Sources::default()).findings[0].rule, Rule::SYNTAX);
    assert_eq!([rules("a -- b"), rules("a [label='A']")], [[Rule::SYNTAX]; 2]);
}

#[test]
fn a_shape_in_any_case_gives_the_kind_and_a_type_overrides_it() {
    let each = |attribute: &str, values: &str| {
        let node = |(id, value)| format!("n{id} [{attribute}=\"{value}\", command=true] ");
        kinds(&values.split(' ').enumerate().map(node).collect::<String>())
    };
    let expected = "Start Exit Agent Diamond Gate Command FanOut FanIn Manager";
    let shapes = "Mdiamond Msquare box diamond hexagon parallelogram component tripleoctagon house";
    assert_eq!([each("shape", shapes), each("shape", &shapes.to_lowercase())], [expected; 2]);
    let types = "start exit codergen conditional wait.human tool parallel parallel.fan_in stack.manager_loop";
    assert_eq!(each("shape=insulator, type", types), expected);
    assert_eq!(
        each("node_type", "start exit codergen conditional wait.human tool parallel fan_in manager"),
        expected
    );
}

#[test]
fn an_id_stands_in_for_a_missing_start_or_exit_shape() {
    assert_eq!([kinds("start -> a -> exit"), kinds("Start -> a -> end")], ["Start Agent Exit"; 2]);
}

#[test]
fn a_model_comes_from_the_node_a_class_a_shape_or_the_graph() {
    let pipeline = clean(
        r#"model=haiku  model_stylesheet=".deep { llm_model: opus } diamond { llm_model: sonnet }"
           node [prompt=Go]  plain  classed [classes="quick deep"]  judge [shape=diamond]
           own [class=deep, llm_model="a-full-id"]"#,
    );
    let models = pipeline.nodes.iter().map(|node| node.agent().unwrap().settings.model.as_deref().unwrap());
    assert_eq!(Vec::from_iter(models), ["haiku", "opus", "sonnet", "a-full-id"]);
}

#[test]
fn a_provider_that_names_a_program_selects_that_harness() {
    let harness = |provider| {
        clean(&format!("a [llm_provider={provider}]")).nodes[0].agent().unwrap().settings.harness.clone()
    };
    for program in ["claude", "codex", "gemini"] {
        assert_eq!(harness(program).as_deref(), Some(program));
    }
    assert_eq!(harness("anthropic"), None);
}

#[test]
fn a_gates_timeout_has_two_names_and_hints_for_a_form_do_no_harm() {
    assert_eq!(
        clean(r#"g [shape=hexagon, human.timeout="90"]"#).nodes[0].timeout,
        Some(Duration::from_secs(90))
    );
    let hints = "g [shape=hexagon, human.multiple=true, human.required=true, human.input=radio]";
    assert_eq!(rules(hints), [Rule::UNKNOWN_ATTRIBUTE; 3]);
}

#[test]
fn other_runners_names_for_a_gates_default_and_the_graphs_history_are_aliases() {
    let pipeline = clean(
        "context_fidelity_default=full context_thread_default=old default_thread_id=main
         g [shape=hexagon, human_timeout_seconds=5, human_default_choice=a]  a",
    );
    let [gate, agent] = &pipeline.nodes[..] else { panic!("{pipeline:?}") };
    assert_eq!(gate.timeout, Some(Duration::from_secs(5)));
    assert!(matches!(&gate.kind, Kind::Gate(gate) if gate.default_choice.as_deref() == Some("a")));
    assert_eq!(agent.agent().unwrap().thread(None, "g"), Some("main"));
}

#[test]
fn a_stylesheets_unknown_property_is_a_warning_and_the_rest_of_its_rule_holds() {
    let Loaded { findings, pipeline, .. } =
        loaded(r#"model_stylesheet="* { backend: cli; model: opus }"  a"#);
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.rule)), [Rule::UNKNOWN_ATTRIBUTE]);
    assert_eq!(pipeline.unwrap().nodes[0].agent().unwrap().settings.model.as_deref(), Some("opus"));
    for sheet in ["* { prompt: Go }", "node[type=tool] { model: opus }", r#"{\"*\": {\"model\": \"opus\"}}"#]
    {
        assert_eq!(rules(&format!("model_stylesheet=\"{sheet}\"")), [Rule::STYLESHEET_SYNTAX], "{sheet}");
    }
}

#[test]
fn a_sentence_in_goal_gate_is_an_error_only_where_a_goal_gate_counts() {
    assert_eq!(rules(r#"exit [goal_gate="all is well"]"#), [Rule::UNKNOWN_ATTRIBUTE]);
    assert_eq!(rules(r#"node [goal_gate="all is well"] a -> exit"#), [Rule::ATTRIBUTE_VALUE]);
}
