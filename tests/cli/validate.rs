//! `attractor validate`: its formats, what it searches, and the files that it must cope with.

use insta::assert_snapshot;
use serde_json::json;

use crate::project::Project;

const VALID: &str = "digraph { start [shape=Mdiamond] exit [shape=Msquare] start -> exit }";
const BROKEN: &str = "digraph { start [shape=Mdiamond] }";
const ERROR_AND_WARNING: &str = "max_steps=\"5%\"\nstart -> exit [label=\"é\", wieght=2]";

/// Each finding's file, line, column and rule.
#[track_caller]
fn places(project: &Project, arguments: &str) -> Vec<String> {
    let json = project.see(&format!("attractor validate --format json {arguments}")).json();
    let place = |found: &serde_json::Value| {
        format!("{}:{}:{} {}", found["file"], found["line"], found["column"], found["rule"]).replace('"', "")
    };
    json["diagnostics"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn all_findings_come_at_once() {
    assert_snapshot!(Project::new().pipeline(ERROR_AND_WARNING).see("attractor validate"), @r#"
    [stdout]
    error[attribute_value]: `max_steps` cannot be `5%`
     --> .attractor/job.dot:3:3
      |
    3 |   max_steps="5%"
      |   ^^^^^^^^^^^^^^
      |
      = help: use a whole number, 1 or more

    warning[unknown_attribute]: `wieght` means nothing on an edge
     --> .attractor/job.dot:4:29
      |
    4 |   start -> exit [label="é", wieght=2]
      |                             ^^^^^^
      |
      = help: did you mean `weight`?

    Checked 1 pipeline: 1 error, 1 warning.
    [exit 1]
    "#);
}

#[test]
fn json_for_programs() {
    assert_snapshot!(Project::new().pipeline(ERROR_AND_WARNING).see("attractor validate --format json"), @r#"
    [stdout]
    {
      "diagnostics": [
        {
          "rule": "attribute_value",
          "severity": "error",
          "file": ".attractor/job.dot",
          "line": 3,
          "column": 3,
          "message": "`max_steps` cannot be `5%`",
          "fix": "use a whole number, 1 or more"
        },
        {
          "rule": "unknown_attribute",
          "severity": "warning",
          "file": ".attractor/job.dot",
          "line": 4,
          "column": 29,
          "message": "`wieght` means nothing on an edge",
          "fix": "did you mean `weight`?"
        }
      ]
    }
    [exit 1]
    "#);
}

#[test]
fn annotations_for_github_with_their_own_syntax_escaped() {
    let project = Project::new();
    project.pipeline(ERROR_AND_WARNING).sh("mv .attractor/job.dot a,b:c.dot");
    assert_snapshot!(project.see("attractor validate --format github"), @"
    [stderr]
    Checked 1 pipeline: 1 error, 1 warning.
    [stdout]
    ::error file=a%2Cb%3Ac.dot,line=3,col=3,endColumn=17,title=attribute_value::`max_steps` cannot be `5%25`%0Ahelp: use a whole number, 1 or more
    ::warning file=a%2Cb%3Ac.dot,line=4,col=29,endColumn=35,title=unknown_attribute::`wieght` means nothing on an edge%0Ahelp: did you mean `weight`?
    [exit 1]
    ");
}

#[test]
fn sarif_for_code_scanning() {
    let project = Project::new();
    let sarif = project.write("my job.dot", BROKEN).see("attractor validate --format sarif").exits(1).json();
    let (result, version) = (&sarif["runs"][0]["results"][0], &sarif["version"]);
    assert_eq!([version, &result["ruleId"], &result["level"]], ["2.1.0", "terminal_node", "error"]);
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20job.dot");
    assert_eq!(place["region"], json!({ "startLine": 1, "startColumn": 1, "endColumn": 8 }));
}

#[test]
fn strict_makes_warnings_errors_and_pedantic_shows_notes() {
    let project = Project::new();
    project.pipeline("test [type=tool, script=make, colour=red]  start -> test -> exit");
    for (flags, code, found) in [
        ("", 0, "1 warning"),
        ("--strict", 1, "1 error"),
        ("--pedantic", 0, "1 warning, 1 note"),
        ("--strict --pedantic", 1, "1 error, 1 note"),
    ] {
        let seen = project.see(&format!("attractor validate {flags}"));
        assert!(seen.exits(code).stdout.ends_with(&format!("Checked 1 pipeline: {found}.\n")), "{seen}");
    }
}

#[test]
fn no_pipeline_is_not_an_error() {
    assert_snapshot!(Project::new().see("attractor validate"), @"
    [stdout]
    No pipeline found. `attractor init` writes one, or add your own as `.attractor/NAME.dot`.
    [exit 0]
    ");
}

#[test]
fn a_search_skips_drawings_fixtures_and_ignored_files() {
    let project = Project::new();
    project.write("docs/layers.dot", "digraph { a -> b }").write("docs/net.gv", "graph { a -- b }");
    project.write("letter.dot", b"\xd0\xcf\x11\xe0").write(".gitignore", "build/\n");
    for path in ["tests/fixtures/a.dot", "vendor/a.dot", "build/a.dot", "ci/a.gv", ".github/b.fabro"] {
        project.write(path, BROKEN);
    }
    assert_eq!(places(&project, ""), [".github/b.fabro:1:1 terminal_node", "ci/a.gv:1:1 terminal_node"]);
    assert_eq!(places(&project, "ci"), ["ci/a.gv:1:1 terminal_node"]);
    assert_eq!(places(&project.within("ci"), "")[0], "../.github/b.fabro:1:1 terminal_node");
    assert_eq!(places(&project, "tests/fixtures"), ["tests/fixtures/a.dot:1:1 terminal_node"]);
}

#[test]
fn a_drawing_is_a_pipeline_when_it_is_named_or_under_dot_attractor() {
    let project = Project::new();
    project.write("a.dot", "digraph {}").see("attractor validate a.dot").exits(1);
    project.write(".attractor/a.dot", "digraph {}").see("attractor validate").exits(1);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let project = Project::new();
    let before = project.pipeline(ERROR_AND_WARNING).see("attractor validate").stdout;
    let text = project.sh("cat .attractor/job.dot").replace('\n', "\r\n");
    project.write(".attractor/job.dot", format!("\u{feff}{text}"));
    assert_eq!(project.see("attractor validate").stdout, before);
}

#[test]
fn other_encodings_are_named_as_the_problem() {
    let project = Project::new();
    project.write("latin1.dot", b"digraph {\n  start [shape=Mdiamond, label=\"D\xe9but\"]\n}");
    project.write(
        "utf16.dot",
        Vec::from_iter(format!("\u{feff}{VALID}").encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_snapshot!(project.see("attractor validate"), @r#"
    [stdout]
    error[syntax]: the file is not UTF-8 from here on
     --> latin1.dot:2:34
      |
    2 |   start [shape=Mdiamond, label="D
      |                                  ^
      |
      = help: save it as UTF-8

    error[syntax]: the file is not UTF-8 from here on
     --> utf16.dot:1:1
      |
    1 |
      | ^
      |
      = help: save it as UTF-8

    Checked 2 pipelines: 2 errors.
    [exit 1]
    "#);
}

#[test]
fn a_long_line_is_quoted_in_part_and_its_column_is_right() {
    let project = Project::new();
    let padding = "é".repeat(5000);
    project.pipeline(&format!(r#"start -> exit [label="{padding}", weight="{padding}"]"#));
    let seen = project.see("attractor validate");
    assert!(seen.exits(1).stdout.contains("job.dot:3:5028\n"), "{seen}");
    assert!(seen.stdout.lines().all(|line| line.matches('é').count() <= 200), "{seen}");
}

#[test]
fn a_file_past_a_limit_is_refused_by_name() {
    let project = Project::new();
    let nested = |depth| format!("{}start -> exit{}", "subgraph {".repeat(depth), "}".repeat(depth));
    project.pipeline(&nested(63)).see("attractor validate").exits(0);
    let group = |name| (0..1001).map(|n| format!("{name}{n} ")).collect::<String>();
    for (body, limit) in [
        (nested(10_000), "64"),
        (" ".repeat(8 << 20) + "x", "8 MiB"),
        (format!("{{{}}} -> {{{}}}", group("a"), group("b")), "1,000,000 edges"),
    ] {
        let seen = project.pipeline(&format!("start {body}")).see("attractor validate --format json");
        let found = &seen.exits(1).json()["diagnostics"][0];
        assert!(found["rule"] == "syntax" && found["message"].as_str().unwrap().contains(limit), "{found}");
    }
}

#[test]
fn a_file_that_a_graph_names_must_be_inside_the_repository() {
    let project = Project::new();
    project.sh("echo private >~/outside; ln -s ../outside out.md; ln -s .. up; ln -s README in.md");
    for (path, is_valid) in [
        ("README", true),
        ("../README", true),
        ("in.md", true),
        ("../../outside", false),
        ("out.md", false),
        ("up/outside", false),
        (".git/config", false),
    ] {
        project.pipeline(&format!("ask [shape=hexagon, prompt_file=\"{path}\"] start -> ask -> exit"));
        let expected = if is_valid { &[][..] } else { &[".attractor/job.dot:3:23 file_reference"] };
        assert_eq!(places(&project, ""), expected, "{path}");
    }
}

#[test]
fn an_empty_prompt_file_gets_a_warning() {
    let project = Project::new();
    project.write("why.md", "\r\n").pipeline("ask [shape=hexagon, prompt=\"@why.md\"] start -> ask -> exit");
    assert_eq!(places(&project, ""), [".attractor/job.dot:3:23 prompt_on_llm_nodes"]);
}

#[test]
fn the_files_that_a_graph_names_have_a_limit_together() {
    let project = Project::new();
    let gates: String = (1..=6).map(|n| format!("g{n} [shape=hexagon, prompt_file=p{n}]\n")).collect();
    project.sh("truncate -s 7M p{1..6}");
    project.pipeline(&format!("{gates} start -> g1 -> g2 -> g3 -> g4 -> g5 -> g6 -> exit"));
    assert_eq!(places(&project, ""), [".attractor/job.dot:8:22 file_reference"]);
}

#[test]
fn a_graph_that_is_a_link_out_of_the_repository_is_not_read() {
    let project = Project::new();
    project.sh("echo private >~/outside; mkdir .attractor; ln -s ../../outside .attractor/job.dot");
    let seen = project.see("attractor validate");
    assert!(!seen.exits(1).stdout.contains("private"), "{seen}");
    assert_eq!(places(&project, ""), [".attractor/job.dot:1:1 file_reference"]);
}

#[test]
fn a_run_takes_the_edge_that_a_warning_names_and_then_the_one_that_its_advice_picks() {
    let fork = |weight| {
        format!(
            "node [type=tool, script=true, timeout=1m] a b start -> b [{weight}] start -> a; a -> exit; b -> exit"
        )
    };
    let (tied, weighed) = (Project::with(&fork("")), Project::with(&fork("weight=1")));
    let findings = |project: &Project| project.sh("attractor validate 2>&1");

    assert!(findings(&tied).contains("`start` goes to `a` and not to `b`"));
    assert_eq!(tied.run("").story(), "start a exit (succeeded)");

    assert!(!findings(&weighed).contains("ambiguous_fork"));
    assert_eq!(weighed.run("").story(), "start b exit (succeeded)");
}
