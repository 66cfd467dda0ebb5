//! A gate's question, as a reviewer reads it.

use super::list;
use super::notices::for_source;
use crate::bot::inert::{block, code, prose};
use crate::engine::Selection;
use crate::pipeline::Kind;
use crate::run::{Question, Run};

pub fn review_description(run: &Run, asked: &Question<'_>, source: Option<u64>) -> String {
    format!(
        "{} made these changes{}, and waits for a review of them here.\n\n{}\n\n\
         Merging this pull request approves it too, and closing it cancels the run.",
        code(&run.manifest.pipeline),
        for_source(source),
        question(run, asked, Some("By review")),
    )
}

/// The reply before a gate, its prompt, and how to give each answer.
pub(super) fn question(run: &Run, question: &Question<'_>, reviews_heading: Option<&str>) -> String {
    let reply = run.last_reply().map(|(step, _)| {
        format!("The step {} said:\n\n{}\n\n", code(&step.attempt.node), block(&step.excerpt))
    });
    let reviews = [(Selection::Approve, "Approve"), (Selection::RequestChanges, "Request changes")];
    let rows = question.choices.all.iter().take(20).map(|choice| {
        let picks = |selection: &Selection| {
            question.choices.select(selection).is_some_and(|picked| std::ptr::eq(picked.edge, choice.edge))
        };
        let review = reviews.iter().find(|(selection, _)| picks(selection)).map_or("", |(_, name)| name);
        let verb =
            ["approve", "revise", "reject"].into_iter().find(|verb| picks(&Selection::Named((*verb).into())));
        let command = verb.map_or_else(|| format!("choose {}", choice.label), Into::into);
        let review = if reviews_heading.is_some() { format!(" {review} |") } else { String::new() };
        format!("| {} |{review} {} |\n", prose(choice.label, 60), code(&format!("/attractor {command}")))
    });
    let branch = run.state().current().within().iter().rev().find_map(|nest| nest.branch.as_deref());
    let mut rules = Vec::from_iter(
        branch.map(|id| format!("It is in the branch {}, and shows no other branch's work.", code(id))),
    );
    if let Kind::Gate(gate) = &question.gate.kind {
        rules.extend((!gate.approvers.is_empty()).then(|| format!("It is for {}.", list(&gate.approvers))));
        rules.extend((gate.approvals > 1).then(|| format!("It needs {} approvals.", gate.approvals)));
        rules.extend((!gate.allows_self_approval).then(|| "Whoever started the run cannot answer.".into()));
    }
    rules.extend(
        question
            .choices
            .takes_free_text()
            .then(|| "`/attractor choose` also takes any text of your own.".into()),
    );
    rules.extend(
        question
            .deadline
            .map(|deadline| format!("It closes at {}.", deadline.strftime("%Y-%m-%d %H:%M UTC"))),
    );
    let text = format!(
        "{}> **Gate:** {}\n\n{}\n{}\n{}",
        reply.unwrap_or_default(),
        prose(&question.prompt, 1500),
        match reviews_heading {
            Some(heading) => format!("| Choice | {heading} | By comment |\n|---|---|---|"),
            None => "| Choice | By comment |\n|---|---|".into(),
        },
        rows.collect::<String>(),
        rules.join(" "),
    );
    text.trim_end().to_owned()
}
