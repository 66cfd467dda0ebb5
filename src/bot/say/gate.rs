//! A gate's question, as a reviewer reads it.

use super::notices::for_source;
use super::{goal, list};
use crate::bot::inert::{block, code, markdown, prose};
use crate::engine::Selection;
use crate::git::Repo;
use crate::pipeline::{Kind, Meaning, Node};
use crate::run::{Question, Run};
use crate::text::printable;

/// In bytes. Enough for a plan, and for a patch beside it in one comment.
const LONGEST_REPLY: usize = 16_000;

pub fn review_description(mirror: &Repo, run: &Run, asked: &Question<'_>, source: Option<u64>) -> String {
    format!(
        "{} made these changes{}, and waits for a review of them here.{}\n\n{}\n\n\
         Merging this pull request approves it too, and closing it cancels the run.",
        code(&run.manifest.pipeline),
        for_source(source),
        goal(run).map(|goal| format!("\n\n{goal}")).unwrap_or_default(),
        question(mirror, run, asked, Some("By review")),
    )
}

/// An agent writes Markdown, which is quoted so that none of it passes for the bot's. A command does not.
fn reply(mirror: &Repo, run: &Run) -> Option<String> {
    let (step, whole) = run.whole_last_reply(mirror)?;
    let shown = if run.pipeline().node(&step.attempt.node).and_then(Node::agent).is_some() {
        let quote: String = printable(&whole).lines().map(|line| format!("> {line}\n")).collect();
        markdown(&quote, LONGEST_REPLY)
    } else {
        block(&step.excerpt)
    };
    Some(format!("The step {} said:\n\n{shown}\n\n", code(&step.attempt.node)))
}

/// The reply before a gate, its prompt, and how to give each answer.
pub(super) fn question(
    mirror: &Repo,
    run: &Run,
    question: &Question<'_>,
    reviews_heading: Option<&str>,
) -> String {
    let reviews = [(Selection::Approve, "Approve"), (Selection::RequestChanges, "Request changes")];
    let rows = question.choices.all.iter().take(20).map(|choice| {
        let picks = |selection: &Selection| {
            question.choices.select(selection).is_some_and(|picked| std::ptr::eq(picked.edge, choice.edge))
        };
        let review = reviews.iter().find(|(selection, _)| picks(selection)).map_or("", |(_, name)| name);
        let verb =
            ["approve", "revise", "reject"].into_iter().find(|verb| picks(&Selection::Named((*verb).into())));
        let command = verb.map_or_else(|| format!("choose {}", choice.label), Into::into);
        let text =
            if choice.meaning == Some(Meaning::Redo) && verb.is_some() { " WHAT TO CHANGE" } else { "" };
        let review = if reviews_heading.is_some() { format!(" {review} |") } else { String::new() };
        format!(
            "| {} |{review} {} |\n",
            prose(choice.label, 60),
            code(&format!("/attractor {command}{text}"))
        )
    });
    let heading = match reviews_heading {
        Some(heading) => format!("| Choice | {heading} | By comment |\n|---|---|---|"),
        None => "| Choice | By comment |\n|---|---|".into(),
    };
    let text = format!(
        "{}**Gate:** {}\n\n{heading}\n{}\n{}",
        reply(mirror, run).unwrap_or_default(),
        prose(&question.prompt, 1500),
        rows.collect::<String>(),
        rules(run, question).join(" "),
    );
    text.trim_end().to_owned()
}

/// Whatever is special about this gate, a sentence each.
fn rules(run: &Run, Question { gate, choices, deadline, .. }: &Question<'_>) -> Vec<String> {
    let branch = run.state().current().branch();
    let mut rules = Vec::from_iter(
        branch.map(|id| format!("It is in the branch {}, and shows no other branch's work.", code(id))),
    );
    if let Kind::Gate(gate) = &gate.kind {
        rules.extend((!gate.approvers.is_empty()).then(|| format!("It is for {}.", list(&gate.approvers))));
        rules.extend((gate.approvals > 1).then(|| format!("It needs {} approvals.", gate.approvals)));
        rules.extend((!gate.allows_self_approval).then(|| "Whoever started the run cannot answer.".into()));
    }
    rules.extend(
        choices.takes_free_text().then(|| "`/attractor choose` also takes any text of your own.".into()),
    );
    rules.extend(deadline.map(|time| format!("It closes at {}.", time.strftime("%Y-%m-%d %H:%M UTC"))));
    rules
}
