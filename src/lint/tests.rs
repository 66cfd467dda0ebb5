//! What holds for any text, and for any graph.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{check, diagnose, output};
use crate::pipeline::{Rule, Severity, Sources};
use crate::render::{self, Marks};

const SAMPLE: &str = r#"digraph sample {
    goal = "Fix $ticket" ; ticket = "Tä-1"
    model_stylesheet = "* { llm_model: opus; } /* all */
        .slow { reasoning_effort: high; }"
    node [timeout=5m] // for every node
    start [shape=Mdiamond] exit [shape=Msquare]
    subgraph cluster_slow { label="Slow"; work [prompt="Do \"it\" \
now", max_retries=2] }
    test [shape=parallelogram, script="make" + " test", goal_gate=true, retry_target=work]
    ok [shape=diamond, label=<<b>ok?</b>>]
    ask [shape=hexagon, human.default_choice=A]
    start -> work -> test -> ok
    ok -> ask [condition="outcome=success && (n >= 2 || out matches ^a+)"]
    ok -> {work test} [weight=.5][loop_restart=true]
    ask:s -> exit [label="[A] Approve"]
}
"#;
const PIECES: &[&str] = &[
    "",
    "",
    "",
    "",
    " ",
    "\n",
    "\t",
    "\"",
    "\\",
    "\\\n",
    "{",
    "}",
    "[",
    "]",
    "(",
    "<",
    "->",
    "--",
    "=",
    ";",
    "#",
    "/*",
    "@",
    "$",
    "!",
    "é",
    "漢",
    "🦀",
    "\u{301}",
    "\u{a0}",
    "\u{202e}",
    "\0",
    "\x1b[2J",
    "\r",
    "-1",
    "1e999",
    "start",
    "exit",
    " x ",
    " node ",
    " entry=a ",
    "99999999999999999999",
];

/// The sample with a few stretches replaced, each by a piece that may be repeated into a long line.
fn mutants() -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..6_usize, select(PIECES), select(&[1, 1, 1, 1, 2, 250][..]));
    vec(edit, 0..4).prop_map(|edits| {
        let mut text: Vec<char> = SAMPLE.chars().collect();
        for (at, length, piece, times) in edits {
            let start = at.index(text.len());
            text.splice(start..text.len().min(start + length), piece.repeat(times).chars());
        }
        text.into_iter().collect()
    })
}

/// Everything that can be printed about a file.
fn printed(bytes: &[u8]) -> Vec<String> {
    let loaded = check("p.dot", bytes, &Sources::default());
    assert!(loaded.pipeline.is_some() || loaded.has_errors(), "a refusal must give a reason");
    let found = diagnose(&loaded, "p.dot", Severity::Note);
    assert!(found.iter().all(|diagnostic| diagnostic.excerpt.chars().count() <= 200));
    let (text, github) = (output::text(&found), output::github(&found));
    assert!(!text.contains("\x1b[2J") && !github.contains('\x1b'), "the file must not drive the terminal");
    assert_eq!(github.split(['\n', '\r']).count(), found.len() + 1);
    let mut all = vec![text, github, output::json(&found).to_string(), output::sarif(&found).to_string()];
    for pipeline in loaded.pipeline.iter() {
        all.extend([render::mermaid, render::graphviz].map(|draw| draw(pipeline, &Marks::new())));
    }
    all
}

/// Whether an exit can be reached from node 0 without `avoided`. Nodes from `first_exit` up are exits.
fn escapes(edges: &[(usize, usize)], first_exit: usize, avoided: usize) -> bool {
    let mut seen = vec![0];
    while let Some((_, to)) =
        edges.iter().find(|(from, to)| seen.contains(from) && !seen.contains(to) && *to != avoided)
    {
        seen.push(*to);
    }
    seen.iter().any(|node| *node >= first_exit)
}

#[test]
fn the_sample_is_valid() {
    assert!(!check("p.dot", SAMPLE.as_bytes(), &Sources::default()).has_errors());
}

#[test]
fn a_graph_with_no_start_has_that_error() {
    let findings = check("p.dot", b"digraph { work -> exit }", &Sources::default()).findings;
    assert_eq!(findings[0].rule, Rule::START_NODE);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_reported_on_and_crlf_and_a_byte_order_mark_change_nothing(text in mutants()) {
        let text = text.replace("\r\n", "\r \n");
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        prop_assert_eq!(printed(text.as_bytes()), printed(from_windows.as_bytes()));
    }

    #[test]
    fn a_stray_byte_is_reported_as_not_utf_8(text in mutants(), at: Index) {
        let mut bytes = text.into_bytes();
        bytes.insert(at.index(bytes.len()), 0xff);
        prop_assert!(printed(&bytes)[1].contains("not UTF-8"));
    }

    #[test]
    fn a_goal_gate_is_skippable_just_when_a_path_avoids_it(edges in vec((0..7_usize, 1..9_usize), 4..18)) {
        let arrows: String = edges.iter().map(|(from, to)| format!("n{from} -> n{to} ")).collect();
        let source = format!(
            "digraph {{ n0 [shape=Mdiamond] n7 [shape=Msquare] n8 [shape=Msquare]
                        node [goal_gate=true] n1 n2 n3 n4 n5 n6 {arrows} }}"
        );
        let mut findings = check("p.dot", source.as_bytes(), &Sources::default()).findings;
        findings.retain(|finding| finding.rule == Rule::GOAL_GATE_SKIPPABLE);
        let found: Vec<_> = findings.iter().map(|finding| &source[finding.span.start..finding.span.end]).collect();
        let expected: Vec<_> = (1..7).filter(|&goal| escapes(&edges, 7, goal)).map(|n| format!("n{n}")).collect();
        prop_assert_eq!(found, expected);
    }
}

#[test]
fn a_condition_that_does_not_parse_is_not_also_a_missing_one() {
    let graph = r#"digraph { start -> t -> exit t -> u -> exit [condition="&&"] u [script=true, shape=parallelogram]
        t [shape=parallelogram, script=true] }"#;
    let has_fork = |graph: &str| {
        let findings = check("a.dot", graph.as_bytes(), &Sources::default()).findings;
        findings.iter().any(|finding| finding.rule == Rule::AMBIGUOUS_FORK)
    };
    assert_eq!([graph, &graph.replace("&&", "")].map(has_fork), [false, true]);
}
