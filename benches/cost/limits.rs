//! How long it takes to refuse input that is past a stated limit, in 1 GiB of address space.

use std::fs;
use std::time::Instant;

use serde_json::Value;

use crate::Scale;
use crate::lab::{Lab, output};
use crate::table::{self, median, time};

const MIB: usize = 1 << 20;

/// Files under `.attractor/`, by name.
type Files = Vec<(String, String)>;

pub fn measure(lab: &Lab, scale: &Scale) {
    let rows = cases().map(|(name, files)| {
        let folder = lab.root().join("limits");
        output(lab.git(lab.root()).args(["init", "-q"]).arg(&folder));
        fs::create_dir_all(folder.join(".attractor/cards")).expect("room for the files");
        files.iter().for_each(|(name, text)| drop(lab.write(&format!("limits/.attractor/{name}"), text)));
        let refuse = || {
            let mut command = lab.attractor_in_a_gibibyte(&folder);
            let began = Instant::now();
            let ended = command.args(["validate", "--format=json"]).output().expect("bash");
            let seconds = began.elapsed().as_secs_f64();
            assert_eq!(ended.status.code(), Some(1), "{name}: {}", String::from_utf8_lossy(&ended.stderr));
            (seconds, serde_json::from_slice::<Value>(&ended.stdout).expect("a JSON report"))
        };
        let runs = Vec::from_iter((0..scale.rounds).map(|_| refuse()));
        fs::remove_dir_all(&folder).expect("the files to be removable");
        let mut found = runs[0].1["diagnostics"].as_array().into_iter().flatten();
        let error = found.find(|it| it["severity"] == "error").and_then(|it| it["message"].as_str());
        [
            name.to_owned(),
            time(median(runs.iter().map(|(seconds, _)| *seconds))),
            error.expect("an error").to_owned(),
        ]
    });
    table::print(
        &format!("`attractor validate` under `ulimit -v` of 1 GiB; medians of {} runs.", scale.rounds),
        ["Input", "Refused in", "Its first error"],
        &rows,
    );
}

fn cases() -> [(&'static str, Files); 14] {
    let graph = |body: String| vec![("p.dot".to_owned(), format!("digraph {{ start -> exit\n{body}\n}}"))];
    let ids = |prefix: &str, count| each(count, |n| format!("{prefix}{n} "));
    let condition = |text: String| graph(format!("start -> exit [condition=\"{text}\"]"));
    let prompts = (0..40).map(|n| (format!("{n}.md"), "x".repeat(MIB)));
    let card = |text: String| {
        vec![
            ("topology.dot".into(), r#"digraph { a [card="a@1.0.0"] }"#.into()),
            ("cards/a.yaml".into(), text),
        ]
    };
    let laughs = each(40, |n| format!("a{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1));
    [
        ("A file of 200 MiB", graph(" ".repeat(200 * MIB))),
        ("8 MiB of nodes", graph(ids("n", 1_000_000))),
        ("8 MiB of edges", graph("a->".repeat(2_790_000) + "a")),
        (
            "Edges between two groups of 40,000",
            graph(format!("{{{}}} -> {{{}}}", ids("a", 40_000), ids("b", 40_000))),
        ),
        ("8 MiB of opening braces", graph("{".repeat(8 * MIB - 100))),
        ("8 MiB of parentheses", condition("(".repeat(8 * MIB - 100))),
        (
            "10,000 large regular expressions",
            condition(each(10_000, |n| format!(r"x matches \w{{100}}{n} || ")) + "x"),
        ),
        (
            "40 MiB of prompt files",
            [
                graph(each(40, |n| format!("a{n} [prompt=\"@{n}.md\"] start -> a{n} -> exit\n"))),
                prompts.collect(),
            ]
            .concat(),
        ),
        ("Imports 100 deep", imports(100, 1)),
        ("Imports that double 60 times", imports(60, 2)),
        ("A card of aliases that double 40 times", card(format!("a0: &a0 x\n{laughs}"))),
        ("A card nested 100,000 deep", card(format!("params: {}", "[".repeat(100_000)))),
        ("Settings of 100 MiB", vec![("config.yml".into(), "#".repeat(100 * MIB))]),
        (
            "3,000 graph files",
            (0..3000).map(|n| (format!("{n}.dot"), "digraph { start -> exit }".into())).collect(),
        ),
    ]
}

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// A pipeline, and a chain of files that each import the next this many times.
fn imports(depth: usize, times: usize) -> Files {
    let file = |level: usize| {
        let uses = each(times, |n| {
            format!("i{n} [import=\"{}.part\"] i{n} -> i{} [exit=success] ", level + 1, n + 1)
        });
        let body = if level == depth {
            "i0 [outcome=success]".into()
        } else {
            format!("{uses} i{times} [outcome=success]")
        };
        let name = if level == 0 { "p.dot".into() } else { format!("{level}.part") };
        (name, format!("digraph {{ version=1 entry=i0 {body} }}"))
    };
    (0..=depth).map(file).collect()
}
