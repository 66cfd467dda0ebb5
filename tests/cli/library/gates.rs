//! Interviewers.

use std::collections::VecDeque;
use std::future::{pending, ready};
use std::sync::{Arc, Mutex};

use attractor::{Answer, Event, Question, Status};

use super::{events, run, runner, start, story};
use crate::project::Project;

const REVIEW: &str = r#"goal="the plan"
    start -> draft -> ask
    ask -> exit [label="[S] Ship"] ask -> draft [label="Revise"]
    draft [prompt="Draft"] ask [shape=hexagon, prompt="Is $goal good?"]"#;

#[tokio::test]
async fn an_interviewer_is_asked_at_each_visit_and_its_words_reach_the_next_agent() {
    let project = Project::with(REVIEW);
    let queue =
        Mutex::new(VecDeque::from([Answer::new("revise").text("Shorter!"), Answer::new("s").by("Ann")]));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let record = asked.clone();
    let runner = runner(&project).agent_command("grep -o 'Shorter!' || echo Long").interviewer(
        move |Question { prompt, reply, choices, .. }| {
            let choices =
                choices.iter().map(|choice| format!("{}={}>{}", choice.key, choice.label, choice.target));
            record.lock().unwrap().push(format!(
                "{} {prompt} {}",
                reply.unwrap(),
                Vec::from_iter(choices).join(" ")
            ));
            ready(queue.lock().unwrap().pop_front())
        },
    );
    let run = run(&runner).await;
    assert_eq!(story(&run), "start draft ask draft ask exit (succeeded)");
    assert_eq!(run.context["human.gate.by"], "Ann");
    insta::assert_snapshot!(asked.lock().unwrap().join("\n"), @"
    Long Is the plan good? S=Ship>exit R=Revise>draft
    Shorter! Is the plan good? S=Ship>exit R=Revise>draft
    ");
}

#[tokio::test]
async fn with_no_answer_the_run_waits_until_it_is_given_one() {
    let project = Project::with(REVIEW);
    let runner = runner(&project).agent_command("echo Drafted");
    let waiting = run(&runner.clone().interviewer(async |_| None)).await;
    assert_eq!((waiting.status, &*waiting.question.unwrap().prompt), (Status::Waiting, "Is the plan good?"));
    let answered = runner.answer(&waiting.run, Answer::new("Ship")).await.unwrap().finish().await.unwrap();
    assert_eq!(story(&answered), "start draft ask exit (succeeded)");
    assert_eq!((&answered.context["human.gate.by"], answered.question), (&"Tester".into(), None));
}

#[tokio::test]
async fn a_question_holds_all_of_a_long_plan() {
    let project = Project::with(REVIEW);
    let waiting = run(&runner(&project).agent_command("seq 5000")).await;
    assert_eq!(waiting.question.unwrap().reply.unwrap().lines().count(), 5000);
}

#[tokio::test]
async fn an_interviewer_that_names_no_choice_or_panics_leaves_the_gate_open() {
    let project = Project::with("start -> ask -> exit ask [shape=hexagon]");
    let confused = runner(&project).interviewer(async |_| Some(Answer::new("perhaps")));
    insta::assert_snapshot!(events(&mut start(&confused).await).await, @"
    began job-ID
      checkpoint
    ask opened
    warning: `perhaps` does not name one choice, so the gate is still open
      checkpoint
    stopped: waiting
    ");
    let broken = runner(&project).interviewer(async |_| panic!("no line"));
    insta::assert_snapshot!(events(&mut start(&broken).await).await, @"
    began job-ID
      checkpoint
    ask opened
    warning: the interviewer panicked: no line
      checkpoint
    stopped: waiting
    ");
}

#[tokio::test]
async fn a_silent_interviewer_is_given_up_on_at_the_timeout_and_on_cancel() {
    let project =
        Project::with("start -> ask -> exit ask [shape=hexagon, timeout=200ms, default_choice=exit]");
    let runner = runner(&project).interviewer(|_| pending());
    assert_eq!(run(&runner).await.context["human.gate.by"], "timeout");

    project.pipeline("start -> ask -> exit ask [shape=hexagon]");
    let mut run = start(&runner).await;
    while !matches!(run.next_event().await.unwrap(), Event::GateOpened(_)) {}
    runner.cancel(run.id()).await.unwrap();
    assert_eq!(run.finish().await.unwrap().status, Status::Cancelled);
}
