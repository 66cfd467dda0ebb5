//! Graphviz's own `dot` reads the same nodes, edges and attributes.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use super::{Gathered, flatten};
use crate::dot::{self, Assignment, Scope};
use crate::pipeline::attribute::Reader;
use crate::pipeline::{Sources, load};
use crate::render::{self, Marks};

/// The graph, each node and each edge, with their attributes.
type Reading = Vec<(String, Written)>;
type Written = BTreeMap<String, String>;

impl Gathered for Written {
    fn read(_: Scope, assignments: &[Assignment<'_>], _: bool, _: &mut Reader) -> Self {
        assignments.iter().map(|it| (it.key.text.to_string(), it.value.text.to_string())).collect()
    }

    fn overlay(&mut self, newer: &Self) {
        self.extend(newer.clone());
    }
}

/// In order, and without the values that say nothing.
fn reading(parts: impl Iterator<Item = (String, Written)>) -> Reading {
    let mut reading = Vec::from_iter(parts);
    for (_, attributes) in &mut reading {
        attributes.retain(|_, value| !["", "\\N"].contains(&value.as_str()));
    }
    reading.sort();
    reading
}

fn ours(source: &str) -> Reading {
    let graph = dot::parse(source).unwrap();
    let flat = flatten::<Written>(&graph).unwrap();
    let id = |position: usize| flat.nodes[position].id;
    let nodes = flat.nodes.iter().map(|node| (format!("node {}", node.id), node.attributes.clone()));
    let edges =
        flat.edges.iter().map(|it| (format!("edge {} {}", id(it.from), id(it.to)), (*it.attributes).clone()));
    reading([("graph".to_owned(), flat.attributes.clone())].into_iter().chain(nodes).chain(edges))
}

fn theirs(source: &str) -> Result<Reading, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    let output = Command::new("dot").arg("-Tdot_json").arg(file.path()).output().expect("dot is on PATH");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    let graph: Value = serde_json::from_slice(&output.stdout).unwrap();
    let list = |name: &str| graph[name].as_array().map_or(&[][..], Vec::as_slice);
    let (objects, number) = (list("objects"), |value: &Value| value.as_u64().unwrap() as usize);
    let id = |object: &Value| meant(object["name"].as_str().unwrap());
    let nodes =
        objects[number(&graph["_subgraph_cnt"])..].iter().map(|node| (format!("node {}", id(node)), node));
    let ends = |edge: &Value| ["tail", "head"].map(|end| id(&objects[number(&edge[end])])).join(" ");
    let edges = list("edges").iter().map(|edge| (format!("edge {}", ends(edge)), edge));
    // Ports change only the picture, so the parser drops them.
    let attributes = |part: &Value| {
        let written =
            part.as_object().unwrap().iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
        written
            .filter(|(name, _)| !["name", "headport", "tailport"].contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), meant(value)))
            .collect()
    };
    let parts = [("graph".to_owned(), &graph)].into_iter().chain(nodes).chain(edges);
    Ok(reading(parts.map(|(title, part)| (title, attributes(part)))))
}

/// Graphviz resolves these escapes only when it draws.
fn meant(value: &str) -> String {
    let pieces = value.split("\\\\").map(|piece| piece.replace("\\n", "\n").replace("\\t", "\t"));
    Vec::from_iter(pieces).join("\\")
}

#[track_caller]
fn agree(source: &str) {
    assert_eq!(Ok(ours(source)), theirs(source), "{source}");
}

#[test]
#[ignore = "needs graphviz"]
fn every_form_means_what_it_does_to_graphviz() {
    let bodies = [
        "a -> b -> c [x=1]; a -> b; c -> c; d",
        "x=1; graph [y=2, x=3]; subgraph { x=4; z=5 }",
        "a [x=1, y=2; z=3 w=4,]; a [x=5]; a [y=\"\"]; b []; c [x=1][y=2]",
        "a; node [x=1]; edge [y=1]; b; a -> c; node [x=2]; edge [y=2]; b -> d [z=3]; a [w=1]",
        "node [x=1]; subgraph s { node [x=2, y=1]; edge [z=1]; a -> b; { node [y=2]; c } d } e -> a",
        "{ a b } -> { c; d -> e [x=1] } -> f [y=1]; g -> subgraph s { h i }; j -> {}",
        "subgraph s { node [x=1]; a } node [y=1]; subgraph s { b } c -> subgraph s {} subgraph t { subgraph s { d } -> e }",
        "a, b [x=1]; a, c:n -> d, e, f -> g [y=1]",
        r#""a b" -> "node" -> 1 -> -2.5 -> .5 -> größe -> _x9 -> <h>; "_x9" [x=1]; A; a"#,
        r#"a ["dotted.key"="250ms", n=-0.75, m=.5, t=true, u=größe, h=<plain>]"#,
        "a [x=\"one \\\ntwo\", y=\"real\nbreak\", z=\"a\" + \"b\" /* c */ + \"c\"]",
        r#"a [x="\"q\" \n \t \\ \\n \d \l", y="ends in \\", z="// /* # */ -> { } [ ] ; ,"]"#,
        "// one\n/* two\n a -> z */ a // three\n# four\n-> /* five */ b",
        "a:p -> b:q:ne -> c:s; d:w [x=1]",
        "NODE [x=1]; Edge [y=1]; GRAPH [z=1]; SubGraph s { nodes -> edge_case -> graph2 }",
    ];
    bodies.iter().for_each(|body| agree(&format!("digraph {{\n{body}\n}}")));
    agree("DiGraph \"a name\" { a }");
    agree("strict digraph g { edge [z=1]; a -> b [x=1]; edge [z=2]; a -> b [y=2]; b -> a; a -> a; a -> a }");
}

#[test]
#[ignore = "needs graphviz"]
fn graphviz_reads_all_that_graph_and_export_print() {
    let awkward = r#"a \"quote\", \\ \\N <b> & {é} // \n\t\\"#;
    let card = |kind: &str, spec: &str| {
        format!(
            r#"{{"id": "{kind}", "version": "1.0.0", "type": "{kind}", "name": "{awkward}", "action": "x", "spec": "{spec}",
                "params": {{"tool_command": "{awkward}", "max_iterations": 2}},
                "inputs": [{{"name": "in", "type": "any"}}], "outputs": [{{"name": "out", "type": "any"}}]}}"#
        )
    };
    let long = "ä ".repeat(20_000);
    let kinds = [
        ("agent", &*long),
        ("shell-tool", awkward),
        ("human-gate", awkward),
        ("decision", awkward),
        ("parallel", awkward),
    ];
    let files = kinds.map(|(kind, spec)| (format!("cards/{kind}.json"), card(kind, spec).into())).into();
    let topology = format!(
        r#"digraph {{ goal="{awkward}"
            "node" [card="agent@1.0.0", timeout=1500ms]; "1 st" [card="shell-tool@1.0.0"]; start [card="human-gate@1.0.0"]
            "a-b" [card="decision@1.0.0"]; Edge_ [card="parallel@1.0.0"]
            "node" -> "1 st" -> start -> "a-b" [label="{awkward}"]
            "a-b" -> Edge_ [condition="x=\"a b\"", weight=-1.5]; "a-b" -> "node" }}"#
    );
    let loaded = load("topology.dot", topology.as_bytes(), &Sources { files, ..Sources::default() });
    assert!(!loaded.has_errors(), "{:#?}", loaded.findings);
    let pipeline = loaded.pipeline.unwrap();
    let marks = Marks::from([("node".into(), render::Mark::Failed)]);
    agree(&render::graphviz(&pipeline, &marks));
    let exported = render::export(&pipeline, pipeline.bundle.as_ref().unwrap(), "9 lives").unwrap();
    agree(&exported);
    let again = load("p.dot", exported.as_bytes(), &Sources::default()).pipeline.unwrap();
    assert_eq!(again.node("_node").unwrap().agent().unwrap().prompt.as_deref(), Some(&*long));
}
