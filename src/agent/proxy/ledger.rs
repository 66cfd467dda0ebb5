//! One attempt's accounts: what its calls have cost, and whether another may begin.

use std::collections::BTreeMap;

use tokio::sync::watch;

use super::Usage;
use crate::agent::{Fault, FaultKind};
use crate::engine::rounded;

/// A reply that is not streamed shows its cost only at its end, so this bounds what goes unseen.
const CALLS_AT_ONCE: usize = 16;
/// OpenCode has no setting for its retries, and would go on for over a minute.
const MOST_RETRIES: u32 = 3;

/// Clones share the accounts, which so outlive an attempt that is cut off.
#[derive(Clone)]
pub struct Ledger(watch::Sender<Accounts>);

#[derive(Default)]
struct Accounts {
    budget_usd: f64,
    settled: Usage,
    in_flight: BTreeMap<u64, Bill>,
    calls: u64,
    last_fault: Option<Fault>,
    /// In a row. Calls that are in flight together count as one.
    retries: u32,
    fatal: Option<Fault>,
}

/// What one call has cost so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Bill {
    /// What is charged if nothing more is learnt.
    pub usage: Usage,
    /// The same if the whole prompt turns out to have been cached. Only this can stop a call.
    pub least_usd: f64,
}

/// A call in flight. However it ends, dropping this settles its latest bill.
pub(super) struct Entry {
    ledger: Ledger,
    number: u64,
}

impl Accounts {
    fn usage(&self) -> Usage {
        self.in_flight.values().fold(self.settled, |sum, bill| sum + bill.usage)
    }

    fn check_budget(&self) -> Result<(), Fault> {
        let least_usd = self.settled.usd + self.in_flight.values().map(|bill| bill.least_usd).sum::<f64>();
        if rounded(least_usd) < self.budget_usd {
            return Ok(());
        }
        let message =
            format!("the step has spent the ${:.2} that it was allowed (max_budget_usd)", self.budget_usd);
        Err(Fault::new(FaultKind::Budget, message))
    }

    fn has_room(&self) -> bool {
        self.in_flight.len() < CALLS_AT_ONCE && rounded(self.usage().usd) < self.budget_usd
    }
}

impl Ledger {
    pub fn new(budget_usd: f64) -> Self {
        Self(watch::Sender::new(Accounts { budget_usd, ..Accounts::default() }))
    }

    /// So far, with an estimate for the replies that are in flight or were cut.
    pub fn usage(&self) -> Usage {
        self.0.borrow().usage()
    }

    /// For when other attempts have spent from the same cap.
    pub fn lower_budget(&self, usd: f64) {
        self.0.send_modify(|accounts| accounts.budget_usd = accounts.budget_usd.min(usd));
    }

    /// Adds what an agent says that it has spent without the proxy.
    pub fn add(&self, usage: Usage) {
        self.0.send_modify(|accounts| accounts.settled = accounts.settled + usage);
    }

    pub(super) fn last_fault(&self) -> Option<Fault> {
        self.0.borrow().last_fault.clone()
    }

    pub(super) async fn fatal(&self) -> Fault {
        self.when(|| self.0.borrow().fatal.clone()).await
    }

    /// Lets a call begin. While the calls in flight may use up the budget, it waits to see whether they do.
    pub(super) async fn admit(&self, bill: Bill) -> Result<Entry, Fault> {
        let decide = || {
            let mut decision = None;
            self.0.send_if_modified(|accounts| {
                decision = accounts.check_budget().err().map(Err);
                if decision.is_none() && accounts.has_room() {
                    accounts.calls += 1;
                    accounts.retries +=
                        u32::from(accounts.last_fault.is_some() && accounts.in_flight.is_empty());
                    accounts.in_flight.insert(accounts.calls, bill);
                    decision = Some(Ok(accounts.calls));
                }
                // A new call frees nobody who waits.
                false
            });
            decision
        };
        Ok(Entry { number: self.when(decide).await?, ledger: self.clone() })
    }

    /// Notes how the latest call ended.
    pub(super) fn note(&self, fault: Option<Fault>) {
        let is_fatal = |fault: &Fault| {
            matches!(fault.kind, FaultKind::Authentication | FaultKind::Quota | FaultKind::Budget)
        };
        self.0.send_modify(|accounts| {
            if fault.as_ref().is_none_or(|fault| fault.kind != FaultKind::Transient) {
                accounts.retries = 0;
            }
            let stops = |fault: &Fault| is_fatal(fault) || accounts.retries >= MOST_RETRIES;
            accounts.fatal = accounts.fatal.take().or_else(|| fault.clone().filter(stops));
            accounts.last_fault = fault;
        });
    }

    async fn when<T>(&self, mut answer: impl FnMut() -> Option<T>) -> T {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(answer) = answer() {
                return answer;
            }
            // It cannot fail, since `self` is a sender.
            let _ = changes.changed().await;
        }
    }
}

impl Entry {
    pub fn update(&self, bill: Bill) {
        self.ledger.0.send_modify(|accounts| {
            accounts.in_flight.insert(self.number, bill);
        });
    }

    pub fn check_budget(&self) -> Result<(), Fault> {
        self.ledger.0.borrow().check_budget()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.ledger.0.send_modify(|accounts| {
            accounts.settled =
                accounts.settled + accounts.in_flight.remove(&self.number).unwrap_or_default().usage;
        });
    }
}
