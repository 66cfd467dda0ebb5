//! What the bot answers to a command or a review.

use super::{MOST_LISTED, list, mention, shortage};
use crate::bot::command::{Order, nearest_verb};
use crate::bot::decide::{Objection, Shortage};
use crate::bot::inert::{block, code, prose};
use crate::error::Error;
use crate::git::Sha;
use crate::lint::{self, Diagnostic};
use crate::run::RunId;
use crate::text::counted;

const HELP: &str = "\
| Command | What it does |
|---|---|
| `/attractor run [--from-pr] [pipeline] [name=value ...] [goal]` | Starts a pipeline from the default branch, or with `--from-pr` this pull request's own version |
| `/attractor approve [text]`, `revise [text]`, `reject [text]` | Answers a gate, as a review does |
| `/attractor choose CHOICE [text]` | Answers a gate with any of its choices |
| `/attractor resume` | Carries on a run that is held or has failed |
| `/attractor rewind NODE` | Takes a run back to before that step |
| `/attractor commit` | Publishes the changes that no commit step took |
| `/attractor cancel` | Stops a run |
| `/attractor status`, `list`, `validate` | Shows the runs here, shows the pipelines, or checks this pull request's |

Where a command could mean several runs, put `run=ID` straight after it.";

#[derive(Debug)]
pub enum Remark {
    Help,
    UnknownCommand(String),
    /// Markdown that is inert already.
    Report(String),
    Refused(Objection),
    NotCounted(Objection),
    MoreNeeded(usize),
    /// With the run's source, if it has one.
    RunElsewhere(Option<u64>),
    Closed,
    /// By whom.
    Forestalled(String),
    CancelledInTime,
    ForksAreOff,
    NotFromPull,
    /// The name of a pipeline that the default branch lacks.
    OnlyInPull(String),
    NameTheCommit(Sha),
    NotTheHead(Sha),
    NoPullToValidate,
    /// With the runs that cannot be trusted, and why.
    NoRunFor(Order, Vec<(RunId, String)>),
    WhichRun(Vec<RunId>),
    Invalid(&'static str, Vec<Diagnostic>),
    Short(Shortage),
    CannotStart(Error),
    Cannot(Error),
}

impl Remark {
    pub fn invalid(what: &'static str, errors: &[Diagnostic]) -> Self {
        Self::Invalid(what, errors.to_vec())
    }
}

impl From<Error> for Remark {
    fn from(error: Error) -> Self {
        Self::CannotStart(error)
    }
}

pub fn reply(to: &str, remark: &Remark) -> String {
    let gap = if matches!(remark, Remark::Report(_)) { "\n\n" } else { " " };
    format!("{}{gap}{}", mention(to), text(remark))
}

pub(super) fn text(remark: &Remark) -> String {
    match remark {
        Remark::Help => format!("these are my commands:\n\n{HELP}"),
        Remark::UnknownCommand(verb) => match nearest_verb(verb) {
            Some(guess) => format!("I have no command {}. Did you mean `{guess}`? `/attractor help` lists them all.", code(verb)),
            None => format!("I have no command {}.\n\n{HELP}", code(verb)),
        },
        Remark::Report(markdown) => markdown.clone(),
        Remark::Refused(why) => format!("I did nothing: {}", objection(why)),
        Remark::NotCounted(why) => format!("your answer does not count: {}", objection(why)),
        Remark::MoreNeeded(more) => format!("your answer counts. The gate needs {more} more like it."),
        Remark::RunElsewhere(Some(source)) => {
            format!("this pull request only shows a run's work. Start runs on #{source}.")
        }
        Remark::RunElsewhere(None) => {
            "this only follows a pipeline that starts itself. Start runs on an issue or a pull request of your own.".into()
        }
        Remark::Closed => "this is closed. Reopen it, then comment again.".into(),
        Remark::Forestalled(by) => format!("nothing was started, since {} cancelled it first.", prose(by, 60)),
        Remark::CancelledInTime => "that run had not started, and now it will not.".into(),
        Remark::ForksAreOff => "I do not run pipelines on pull requests from forks. Push the branch to this \
                                repository, or set `forks: true` in `.attractor/config.yml`."
            .into(),
        Remark::NotFromPull => {
            "`--from-pr` is only for a pull request from this repository. Comment again without it.".into()
        }
        Remark::OnlyInPull(name) => format!(
            "nothing was started: the pipeline {} is only in this pull request. Merge it first, or try it with {}.",
            code(name),
            code(&format!("/attractor run --from-pr {name}"))
        ),
        Remark::NameTheCommit(head) => format!(
            "this would run code from a fork, so name the commit that you have read. Comment again, \
             with `sha={head}` after `run`."
        ),
        Remark::NotTheHead(head) => format!(
            "nothing was started: `sha=` takes at least 12 digits of the head, which is now `{head}`. \
             Look at that commit, then comment again."
        ),
        Remark::NoPullToValidate => {
            "`validate` checks what an open pull request changes. `/attractor list` shows which pipelines are valid.".into()
        }
        Remark::NoRunFor(order, distrusted) => {
            let ignored = distrusted.iter().take(3).map(|(run, why)| format!(" I ignore run `{run}`: {}.", prose(why, 300)));
            no_run_for(order).to_owned() + &ignored.collect::<String>()
        }
        Remark::WhichRun(runs) => format!(
            "I cannot tell which run you mean. Comment again, with {} straight after the command.",
            namings(runs)
        ),
        Remark::Invalid(what, errors) => format!(
            "nothing was started: there {} {} in {what}. Mend that, then try again.\n\n{}",
            if errors.len() == 1 { "is" } else { "are" },
            counted(errors.len(), "error"),
            block(&lint::output::text(&errors[..errors.len().min(MOST_LISTED)]))
        ),
        Remark::Short(cap) => format!("nothing was started: {}. Try again later, or raise it.", shortage(*cap)),
        Remark::CannotStart(error) => format!("nothing was started: {}.", prose(&error.in_full(), 2000)),
        Remark::Cannot(error) => format!("I did nothing: {}.", prose(&error.in_full(), 2000)),
    }
}

fn namings(runs: &[RunId]) -> String {
    list(&runs.iter().map(|run| format!("run={run}")).collect::<Vec<_>>()).replace(", ", " or ")
}

fn no_run_for(order: &Order) -> &'static str {
    match order {
        Order::Answer { .. } | Order::Choose(_) => {
            "no run here is waiting at a gate, so there is nothing to answer."
        }
        Order::Resume => {
            "no run here is held or has failed. Start one with `/attractor run`, or revive one that has ended \
             with `/attractor rewind NODE`."
        }
        Order::Cancel => "no run here is going on, so there is nothing to cancel.",
        Order::Rewind(_) => {
            "no run here has stopped, so there is nothing to rewind. Cancel a running one first."
        }
        Order::Commit => "no run here has succeeded with changes left over, so there is nothing to commit.",
    }
}

fn objection(objection: &Objection) -> String {
    match objection {
        Objection::NotAWriter => "it takes write access to this repository. Ask a maintainer.".into(),
        Objection::AccessUnknown(why) => {
            format!("I could not check your access: {}. Then try again.", prose(why, 600))
        }
        Objection::NotAnApprover(approvers) => format!("this gate is for {}.", list(approvers)),
        Objection::OwnRun => "you started this run, and this gate needs someone else.".into(),
        Objection::TooEarly => "it came before the gate opened. Look at the work, then answer again.".into(),
        Objection::OtherCommit { shown } => {
            format!(
                "it is for another commit than `{}`, which the gate shows. Review that one.",
                shown.short()
            )
        }
        Objection::HeadMoved => {
            "there is a new head, so I am opening the gate again. Look at the work then, and answer again."
                .into()
        }
        Objection::MayNotHaveSeen => {
            "this pull request's diff is not the run's work, which is in my status comment. \
                                      If you meant that, answer with a command such as `/attractor approve`."
                .into()
        }
        Objection::WhichRun(runs) => format!(
            "several runs wait here. Answer with a command such as `/attractor approve`, and {} straight after it.",
            namings(runs)
        ),
        Objection::Superseded => "you have answered again since.".into(),
        Objection::NoSuchChoice(labels) => {
            format!("it does not name one choice. Use `/attractor choose` with one of {}.", list(labels))
        }
    }
}
