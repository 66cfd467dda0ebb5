//! What must hold for any text, beside that nothing panics or hangs.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::command::{Command, Request};
use crate::engine::{Answer, Engine, Expectation, Inputs, Selection, Status};
use crate::lint::{self, Valid, output};
use crate::pipeline::condition::{Conditions, Facts};
use crate::pipeline::{Loaded, Outcome, Severity, Sources};
use crate::render::{self, Marks};
use crate::report;

/// The files that a pipeline may name. In an input, a NUL ends each but the last.
const NAMED: [&str; 3] = ["child.dot", "cards/a.yaml", "cards/b.yaml"];

/// A file is either refused with a reason, or can be drawn and simulated to a stop.
pub fn pipeline(text: &str) {
    let mut parts = text.split('\0');
    let graph = parts.next().unwrap_or_default();
    let files = NAMED.into_iter().zip(parts).map(|(path, text)| (path.into(), text.into())).collect();
    let loaded = lint::check("p.dot", graph.as_bytes(), &Sources { files, ..Sources::default() });
    assert!(loaded.pipeline.is_some() || loaded.has_errors());
    let found = lint::diagnose(&loaded, "p.dot", Severity::Note);
    let annotations = output::github(&found);
    assert_eq!(annotations.split(['\n', '\r']).count(), found.len() + 1);
    assert!(!annotations.contains('\x1b') && !output::text(&found[..found.len().min(5)]).contains("\x1b[2J"));
    if let Some(pipeline) = &loaded.pipeline {
        assert!(
            render::mermaid_within(pipeline, &Marks::new(), 1000).is_none_or(|drawn| drawn.len() <= 1000)
        );
        let drawn = render::graphviz(pipeline, &Marks::new());
        assert!(crate::dot::parse(&drawn).is_ok(), "{drawn}");
    }
    Valid::new(loaded).iter().for_each(simulate);
}

fn simulate(valid: &Valid) {
    let (pipeline, now) = (valid.pipeline(), Timestamp::UNIX_EPOCH);
    let state = Engine::first_state(pipeline, "", &Inputs::new()).expect("a valid pipeline has a start");
    let mut engine = Engine::new(pipeline, state, std::iter::empty()).expect("a first state fits");
    engine.simulate();
    for _ in 0..100 {
        let now = engine.wakes_at().map_or(now, |time| time.max(now));
        let begun = engine.begin_ready(now);
        for &track in &begun {
            engine.finish(track, engine.own_report(track), now, 0.5);
        }
        if engine.state().status != Status::Running {
            return;
        }
        if begun.is_empty() && engine.wakes_at().is_none() {
            let (gate, _) = engine.state().asking().next().expect("a running run has something to do");
            let answer = Answer { selection: Selection::Approve, text: String::new(), by: String::new() };
            if engine.answer(gate, answer, now).is_none() {
                return;
            }
        }
    }
}

struct After(Outcome);

impl Facts for After {
    fn outcome(&self) -> &Outcome {
        &self.0
    }

    fn preferred_label(&self) -> &str {
        "Ship"
    }

    fn context(&self, key: &str) -> Cow<'_, str> {
        key.to_owned().into()
    }
}

/// What the linter concludes from an outcome alone agrees with what a run finds.
pub fn condition(text: &str) {
    let Ok((_, condition)) = Conditions::default().read(text) else { return };
    for outcome in [Outcome::Success, Outcome::Fail, Outcome::from_word("odd")] {
        let holds = condition.holds(&After(outcome.clone()));
        assert!(!holds || condition.can_hold_after(&outcome));
        assert!(holds || !condition.must_hold_after(&outcome));
    }
}

/// In either dialect, a stylesheet cannot change what a command runs.
pub fn stylesheet(text: &str) {
    let sheet = text.replace('\\', "\\\\").replace('"', "\\\"");
    for rest in ["start -> a -> b -> exit", "version=1 entry=a a -> b -> c c [outcome=success]"] {
        let nodes = r#"a [prompt=x class=deep] b [shape=parallelogram script=true]"#;
        let Loaded { pipeline, .. } =
            load(&format!("digraph {{ model_stylesheet=\"{sheet}\" {nodes} {rest} }}"));
        let command = &pipeline.as_ref().and_then(|it| it.node("b")).expect("the graph parses").kind;
        assert!(matches!(command, crate::pipeline::Kind::Command(script) if &**script == "true"));
    }
}

/// Line ends change nothing, and a command is found only where the comment spells one.
pub fn command(text: &str) {
    let found = Command::find(text);
    assert!(found.is_none() || text.to_lowercase().contains("/attractor"));
    if !text.contains('\r') {
        assert_eq!(found, Command::find(&text.replace('\n', "\r\n")));
        assert_eq!(None, Command::find(&format!("> {}", text.replace('\n', "\n> "))));
    }
    if let Some(Command::Run(words)) = found
        && let Ok(request) = Request::parse(&words)
    {
        let pipelines = [".attractor/fix.dot".to_owned(), "ci/fix.dot".to_owned()];
        for known in [&pipelines[..1], &pipelines] {
            assert!(request.resolve(known).ok().is_none_or(|(path, _)| known.iter().any(|it| it == path)));
        }
    }
}

/// Whatever an agent says first, the object that it ends with decides.
pub fn reply(text: &str) {
    let graph = r#"digraph { a [prompt=x] a -> b [label="[P] Pass"] a -> c [condition="outcome=fail"] }"#;
    let pipeline = load(graph).pipeline.expect("it parses");
    let expectation = Expectation::of(&pipeline, &pipeline.nodes[0]);
    let (said, _) = report::of_agent(report::Stated::filed(text).ok(), text, &expectation);
    assert!(said.cost_usd >= 0.0 && !said.notes.contains(['\n', '\x1b']));
    let (closed, lack) = report::of_agent(None, &format!("{text}\n{{\"outcome\": \"fail\"}}"), &expectation);
    assert!(lack.is_none() && closed.verdict.outcome == Outcome::Fail);
}

fn load(graph: &str) -> Loaded {
    lint::check("p.dot", graph.as_bytes(), &Sources::default())
}
