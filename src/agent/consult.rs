//! An agent's part in one attempt: asking it, asking again for a verdict, and what came of it.

use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio_util::sync::CancellationToken;

use super::choose::Assignee;
use super::journal::Journal;
use super::report::Lack;
use super::{
    Access, Activity, Assignment, Fault, FaultKind, Harness, Ledger, Providers, Proxy, Request, Said,
    ThreadId, Usage, prompt, report,
};
use crate::engine::{Expectation, Report, Tokens, Trouble};
use crate::exec::{Ending, Shell};
use crate::text::{clip, one_line};

const LAST_RESPONSE_LENGTH: usize = 200;
/// A harness that runs a program notices the deadline itself, and needs a moment to end it.
const WINDING_DOWN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Turn {
    pub report: Report,
    /// Its reply; or, if a command broke down, all that it printed.
    pub reply: String,
    /// What it did on the way.
    pub activity: String,
    pub thread: Option<ThreadId>,
}

/// Runs the agent. Where a verdict or outputs are needed and do not come, it asks once more.
pub async fn consult(
    assignment: Assignment,
    shell: &Shell,
    expectation: &Expectation<'_>,
    ledger: Ledger,
) -> Turn {
    let Assignment { agent, request } = assignment;
    let started = OptionFuture::from(agent.providers().map(|it| Proxy::start(it, ledger.clone()))).await;
    let proxy = match started.transpose() {
        Ok(proxy) => proxy,
        Err(error) => return Turn::broken(&Fault::new(FaultKind::SetUp, error.in_full())),
    };
    let shell = proxy.as_ref().map_or_else(|| shell.clone(), |proxy| shell.reaching(proxy.port()));
    let mut session = Session { agent, proxy, ledger, shell, expectation, journal: Journal::default() };
    if session.agent.harness().is_some() {
        session.journal.note(Activity::Notice(introduction(&session.agent, &request)), &session.shell);
    }
    for origin in &request.origins {
        session.journal.note(Activity::Notice(origin.clone()), &session.shell);
    }
    let mut turn = session.ask_for_verdict(request).await;
    let (Usage { input, cached, output, usd }, harness) = (session.ledger.usage(), session.agent.harness());
    // A command may also have spent where the proxy does not see.
    turn.report.cost_usd = if harness.is_some() { usd } else { usd.max(turn.report.cost_usd) };
    turn.report.tokens = Tokens { input, cached, output };
    turn.report.harness = harness.map(|known| known.name.into());
    Turn { activity: session.journal.into_text(&turn.reply), ..turn }
}

fn introduction(agent: &Assignee, request: &Request) -> String {
    let settings = [("model", &request.model), ("effort", &request.effort)];
    let settings = settings.iter().filter_map(|(name, value)| Some(format!(", {name} {}", value.as_ref()?)));
    let thread = if request.thread.is_some() { ", carrying on its thread" } else { "" };
    format!("the agent is {agent}{}{thread}", settings.collect::<String>())
}

impl Turn {
    fn broken(fault: &Fault) -> Self {
        let trouble = match fault.kind {
            FaultKind::Transient => Some(Trouble::Passing),
            FaultKind::Refusal => Some(Trouble::Lasting),
            FaultKind::Authentication | FaultKind::Quota | FaultKind::SetUp => Some(Trouble::NeedsPerson),
            FaultKind::Budget => Some(Trouble::OverBudget),
            FaultKind::Other => None,
        };
        Self {
            report: Report { trouble, ..Report::broken(one_line(&fault.message, 500)) },
            ..Self::default()
        }
    }
}

struct Session<'a> {
    agent: Assignee,
    proxy: Option<Proxy>,
    ledger: Ledger,
    shell: Shell,
    expectation: &'a Expectation<'a>,
    journal: Journal,
}

impl Session<'_> {
    async fn ask_for_verdict(&mut self, request: Request) -> Turn {
        let (first, lack) = self.ask(&request).await;
        let Some(lack) = lack else { return first };
        let prompt = match first.thread {
            Some(_) => prompt::reminder(&lack),
            None => prompt::with_reminder(&request.prompt, &first.reply, &lack),
        };
        let (second, lack) = self.ask(&Request { prompt, thread: first.thread, ..request }).await;
        let cost_usd = first.report.cost_usd + second.report.cost_usd;
        let mut report = match lack {
            None => second.report,
            Some(Lack::Verdict) => Report::broken("the agent gave no verdict, though asked twice"),
            Some(Lack::Outputs(faults)) => Report::broken(one_line(
                &format!("the agent's outputs are wrong, though asked twice: {faults}"),
                500,
            )),
        };
        // What it said first is still its answer; the second reply only adds the verdict.
        report.updates.set("last_response", clip(first.reply.trim(), LAST_RESPONSE_LENGTH));
        let mut updates = first.report.updates;
        updates.update(report.updates);
        let reply = format!("{}\n\n{}", first.reply.trim_end(), second.reply);
        Turn { report: Report { updates, cost_usd, ..report }, reply, ..second }
    }

    /// Also says what the reply lacks. A fault settles the step, and so lacks nothing.
    async fn ask(&mut self, request: &Request) -> (Turn, Option<Lack>) {
        let said = match &self.agent {
            Assignee::Command(command, _) => match &self.proxy {
                Some(proxy) => run_through(proxy, &self.shell, command, &request.prompt).await,
                None => run_command(&self.shell, command, &request.prompt).await,
            },
            Assignee::Proxied(known, ..) | Assignee::LoggedIn(known) => {
                self.converse(known.harness, request).await.map_err(|fault| (fault, String::new()))
            }
        };
        let filed = super::status_file::take(&request.stage, &self.shell.secrets);
        let is_silent = |said: &Said| said.reply.trim().is_empty() && matches!(filed, Ok(None));
        let said = said.and_then(|said| match self.agent.harness().filter(|_| is_silent(&said)) {
            Some(known) => {
                Err((Fault::new(FaultKind::Other, format!("{} gave an empty reply", known.name)), said.reply))
            }
            None => Ok(said),
        });
        let Said { reply, thread } = match said {
            Ok(said) => said,
            Err((fault, reply)) => {
                let mut turn = Turn { reply, ..Turn::broken(&fault) };
                // Money that it spent before it broke down still counts.
                turn.report.cost_usd = filed.ok().flatten().map_or(0.0, |stated| stated.cost_usd());
                return (turn, None);
            }
        };
        let reply = self.shell.secrets.remove_from(reply);
        let (mut report, lack) = match filed {
            Ok(filed) => report::of_agent(filed, &reply, self.expectation),
            Err(error) => (Report::broken(error.to_string()), None),
        };
        report.updates.set("last_response", clip(reply.trim(), LAST_RESPONSE_LENGTH));
        (Turn { report, reply, thread, activity: String::new() }, lack)
    }

    async fn converse(&mut self, harness: &dyn Harness, request: &Request) -> Result<Said, Fault> {
        let Self { proxy, ledger, shell, journal, .. } = self;
        let access = proxy.as_ref().zip(request.provider).map(|(proxy, provider)| Access {
            provider,
            base_url: proxy.base_url(provider),
            token: proxy.token().to_owned(),
        });
        let overspent = CancellationToken::new();
        let mut observe = |activity| {
            if let (Activity::Spent(usage), None) = (&activity, &proxy) {
                ledger.add(*usage);
            }
            // Only while it works on: a reply that has been paid for is kept.
            let works_on = matches!(activity, Activity::Tool { .. });
            if works_on
                && proxy.is_none()
                && request.budget_usd.is_some_and(|budget| ledger.usage().usd >= budget)
            {
                overspent.cancel();
            }
            journal.note(activity, shell);
        };
        let pointless = async {
            match &proxy {
                Some(proxy) => proxy.fatal().await,
                None => {
                    overspent.cancelled().await;
                    Fault::new(FaultKind::Budget, "the agent has spent its budget")
                }
            }
        };
        let said = tokio::select! {
            biased;
            said = harness.converse(shell, access.as_ref(), request, &mut observe) => said,
            fault = pointless => return Err(fault),
            () = tokio::time::sleep_until(shell.deadline + WINDING_DOWN) => {
                Err(Fault::timed_out("the agent"))
            }
        };
        // The proxy saw the provider's own answer, which a program may garble, or take for a whole reply.
        proxy.as_ref().and_then(Proxy::last_fault).map_or(said, Err)
    }
}

async fn run_through(
    proxy: &Proxy,
    shell: &Shell,
    command: &str,
    prompt: &str,
) -> Result<Said, (Fault, String)> {
    let (mut shell, variables) = (shell.clone(), proxy.variables());
    // With no sandbox it would inherit these, and a client might prefer them.
    let others = Providers::VARIABLES.iter().filter(|name| variables.iter().all(|(own, _)| own != *name));
    let command = format!("unset {}; {command}", Vec::from_iter(others.copied()).join(" "));
    shell.variables.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    let said = tokio::select! {
        biased;
        said = run_command(&shell, &command, prompt) => said,
        fault = proxy.fatal() => return Err((fault, String::new())),
    };
    match proxy.last_fault() {
        Some(fault) => Err((fault, said.map_or_else(|(_, log)| log, |said| said.reply))),
        None => said,
    }
}

async fn run_command(shell: &Shell, command: &str, prompt: &str) -> Result<Said, (Fault, String)> {
    let output = shell.run(command, Some(prompt)).await;
    match output.ending {
        Ending::Exited(0) => Ok(Said { reply: output.stdout, thread: None }),
        ending => Err((Fault::new(FaultKind::Other, format!("the agent stopped: {ending}")), output.log)),
    }
}
