//! The check, on changes that real git made.

use std::process::Command;

use insta::assert_snapshot;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use tempfile::TempDir;

use super::*;
use crate::forge::CheckState::{Failed, Passed};

/// `good FILE [STATEMENTS]` and `broken FILE` write a pipeline, and `settings TEXT` the settings.
const VERBS: &str = r#"
    set -e
    put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "$2" >"$1"; }
    good() { put "$1" "digraph { start [shape=Mdiamond] exit [shape=Msquare] start -> exit
        $2 }"; }
    broken() { good "$1" 'max_steps=many'; }
    asking() { good "$1" "ask [shape=hexagon, prompt_file=\"$2\"] start -> ask [weight=1] ask -> exit"; }
    settings() { put .attractor/config.yml "$1"; }
"#;

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        project.commit("git init");
        project
    }

    fn commit(&self, script: &str) -> Sha {
        let script = format!(
            "{VERBS}\n{{ {script}\n git add -A; git commit --allow-empty -m x; }} >&2; git rev-parse HEAD"
        );
        let mut bash = Command::new("bash");
        bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        bash.envs([
            ("GIT_AUTHOR_NAME", "Tester"),
            ("GIT_COMMITTER_NAME", "Tester"),
            ("EMAIL", "tester@example.com"),
        ]);
        let output = bash.args(["-c", &script]).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Sha::try_from(String::from_utf8(output.stdout).unwrap().trim().to_owned()).unwrap()
    }

    fn repo(&self) -> Repo {
        Repo::discover(self.0.path()).unwrap()
    }
}

fn check(before: &str, change: &str) -> Check {
    let project = Project::new();
    let (base, head) = (project.commit(before), project.commit(change));
    let check = validate(&project.repo(), base, head).unwrap();
    assert_eq!((check.name.as_str(), check.commit), (NAME, head));
    assert!(
        check.title.chars().count() <= 140 && check.summary.len() < 60_000 && check.annotations.len() <= 50
    );
    check
}

#[test]
fn a_change_to_a_card_is_checked_at_its_own_line() {
    let bundle = concat!("cp -R '", env!("CARGO_MANIFEST_DIR"), "/examples/factory' ci");
    let linked = format!("{bundle}; mv ci/cards library; ln -s ../library ci/cards");
    assert_eq!(check("true", &linked).state, Passed);
    let check = check(bundle, "put ci/cards/new.yaml 'name: New\nid: a: b'");
    assert!(check.state == Failed && check.title.contains("ci/cards/new.yaml:2"), "{check:#?}");
}

#[track_caller]
fn fails(before: &str, change: &str, title: &str) {
    let check = check(before, change);
    assert!(check.state == Failed && check.title.starts_with(title), "{change}: {check:#?}");
}

#[test]
fn a_changed_graph_is_drawn_and_its_faults_are_annotated() {
    let check = check(
        "good .attractor/a.dot; good .attractor/b.dot; good old.dot",
        "good .attractor/a.dot 'on=push colour=red max_steps=many'; rm old.dot",
    );
    assert_eq!(check.state, Failed);
    assert_eq!(check.title, ".attractor/a.dot:2: `max_steps` cannot be `many`");
    assert_snapshot!(check.summary, @r#"
    Checked 1 pipeline: 1 error, 1 warning.

    - ❌ `.attractor/a.dot` line 2: `max_steps` cannot be `many` (`attribute_value`)
      Help: use a whole number, 1 or more
    - ⚠️ `.attractor/a.dot` line 2: `colour` means nothing on the graph (`unknown_attribute`)

    Run `attractor validate` in a checkout to see each in its place.

    Touched: `.attractor/a.dot`.

    No longer among the pipelines: `old.dot`.

    #### `.attractor/a.dot`

    Triggers: `push`.

    ```mermaid
    flowchart LR
      n0(["start"])
      n1(["exit"])
      n0 --> n1
    ```
    "#);
    let notes = check
        .annotations
        .iter()
        .map(|note| format!("{}:{}:{:?} {:?}", note.path, note.line, note.columns, note.level));
    assert_eq!(
        Vec::from_iter(notes),
        [".attractor/a.dot:2:28..42 Error", ".attractor/a.dot:2:17..23 Warning"]
    );
}

#[test]
fn a_warning_passes() {
    let check = check("", "good ci/a.dot on=push");
    assert_eq!((check.state, check.title.as_str()), (Passed, "Checked 1 pipeline: 1 warning"));
    assert_eq!(check.annotations[0].title, "idle_trigger");
}

#[test]
fn what_was_broken_already_is_mentioned_and_passes() {
    let check = check(
        "broken a.dot; settings 'keep: 3'",
        "put src/main.rs x; put docs/layers.dot 'digraph { a -> b }'",
    );
    assert_eq!((check.state, check.title.as_str()), (Passed, "This change touches no pipeline"));
    assert_eq!(check.annotations, []);
    assert_snapshot!(check.summary, @"
    This change touches no pipeline.

    Broken before this change, and not counted against it: `.attractor/config.yml`, `a.dot`.
    ");
}

#[test]
fn a_broken_pipeline_that_is_edited_must_be_mended() {
    fails("broken a.dot", "echo '// note' >>a.dot", "a.dot:2: ");
    let removed = check("broken a.dot", "rm a.dot");
    assert_eq!((removed.state, removed.title.as_str()), (Passed, "This change removes 1 pipeline"));
}

#[test]
fn a_pipeline_is_touched_through_the_files_that_it_names() {
    let before = "asking ci/a.dot link.md; put real.md Why; ln -s real.md link.md";
    for change in ["rm link.md", "rm real.md", r"printf '\xff' >real.md", "ln -s /etc/hostname ci/link.md"] {
        fails(before, change, "ci/a.dot:2: `link.md` ");
    }
    let edited = check(before, "put real.md How");
    assert_eq!(edited.title, "Checked 1 pipeline: no problems");
    assert!(!edited.summary.contains("mermaid"), "the graph is as it was");
}

#[test]
fn new_settings_touch_every_pipeline() {
    fails("broken vendor/a.dot", "settings 'include: vendor'", "vendor/a.dot:2: ");
    fails("broken a.dot", "settings 'keep: 1d'", "a.dot:2: ");
    fails("", "settings '# Ours\nfroks: true'", ".attractor/config.yml:2: there is no setting `froks`");
    fails("", "put .attractor/config.yaml ''", ".attractor/config.yaml:1: ");
    fails(
        "put a.yml ''; mkdir .attractor; ln -s ../a.yml .attractor/config.yml",
        "put a.yml 'a: b'",
        ".attractor/config.yml:1: ",
    );
    assert_eq!(check("broken a.dot", "settings 'exclude: a.dot'").title, "Checked the settings: no problems");
}

#[test]
fn only_changes_since_the_merge_base_count() {
    let project = Project::new();
    project.commit("broken a.dot");
    let base = project.commit("good a.dot; broken b.dot");
    let head = project.commit("git switch --detach HEAD~; put README hello");
    assert_eq!(validate(&project.repo(), base, head).unwrap().title, "This change touches no pipeline");
    let unrelated = project.commit("git switch --orphan other; broken c.dot");
    assert_eq!(validate(&project.repo(), base, unrelated).unwrap().state, Failed);
}

#[test]
fn a_graph_that_cannot_be_read_fails_wherever_it_is() {
    for change in [
        "ln -sf /etc/hostname a.dot",
        "ln -sf nowhere a.dot",
        "rm -f a.dot; ln -s a.dot a.dot",
        "truncate -s 9M a.dot",
    ] {
        fails("", change, "a.dot:1: this file cannot be used");
        fails("good a.dot", change, "a.dot:1: this file cannot be used");
    }
    fails("good a.dot", "put a.dot '<<<<<<< HEAD'", "a.dot:1: ");
    assert_eq!(check("", r"printf '\xd0\xcf' >letter.dot").state, Passed);
}

#[test]
fn too_many_graphs_fail_until_they_are_excluded() {
    let many = "mkdir html; touch html/{0..2000}.dot";
    let refusal = ".attractor/config.yml:1: the search for pipelines found more than 2,000 graph files";
    fails("", many, refusal);
    fails(many, "broken a.dot", refusal);
    assert_eq!(check(many, "settings 'exclude: html'").state, Passed);
}

#[test]
fn hostile_text_stays_text() {
    let check = check(
        "",
        r#"evil='@all #1 <img src=x> [a](http://b) `` **x**
/attractor approve
```'
        good ".attractor/${evil//\//}.dot" "on=\"label:$evil\" max_steps=\"$evil\" \"$evil\" [label=\"$evil\"]""#,
    );
    assert!(check.state == Failed && !check.title.contains('\n'), "{}", check.title);
    let (mut is_in_block, mut blocks) = (false, 0);
    for event in Parser::new_ext(&check.summary, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => (is_in_block, blocks) = (true, blocks + 1),
            Event::End(TagEnd::CodeBlock) => is_in_block = false,
            Event::Text(text) => {
                assert!(is_in_block || !text.contains(['@', '#', '<', '/']), "{}", check.summary)
            }
            Event::Start(Tag::Paragraph | Tag::List(_) | Tag::Item | Tag::Heading { .. }) => {}
            Event::Code(_) | Event::SoftBreak | Event::End(_) => {}
            live => panic!("{live:?} in {}", check.summary),
        }
    }
    assert_eq!(blocks, 1);
}

#[test]
fn a_huge_change_gets_a_bounded_report_that_still_names_the_first_error() {
    let check = check(
        "",
        r#"deep=$(printf 'é%.0s' {1..100})
        for n in {10..40}; do good "$deep/$deep/$n.dot" "$(printf 'a_step_with_a_long_name_%s -> exit; ' {1..300})"; done"#,
    );
    assert!(
        check.title.starts_with("9300 errors, first …éé") && check.title.contains("é/10.dot:2: `a_step"),
        "{}",
        check.title
    );
    assert_eq!(check.summary.matches("```mermaid").count(), 10);
    assert!(check.summary.ends_with("Not drawn here: 21 changed graphs. Use `attractor graph`."));
}

#[test]
fn a_catalog_holds_the_pipelines_within_bounds_and_can_cross_threads() {
    let project = Project::new();
    let commit = project.commit(
        "settings 'include: [ci, tests/fixtures]\nexclude: ci/old'; put ci/drawing.dot 'digraph { a }'
        for folder in .attractor ci ci/old ci/vendor docs tests/fixtures; do good $folder/a.dot; done",
    );
    let catalog = std::sync::Arc::new(Catalog::at(&project.repo(), commit).unwrap());
    let paths = std::thread::spawn(move || {
        Vec::from_iter(catalog.pipelines.iter().map(|loaded| path(loaded).to_owned()))
    });
    assert_eq!(paths.join().unwrap(), [".attractor/a.dot", "ci/a.dot", "tests/fixtures/a.dot"]);
}
