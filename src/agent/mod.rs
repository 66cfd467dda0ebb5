//! Talking to an agent: which one, what it is told, and what is made of its reply.

mod api;
mod choose;
mod consult;
mod fault;
mod harness;
mod journal;
mod program;
pub mod prompt;
mod proxy;
pub mod report;
pub mod status_file;
mod thread;

pub use choose::{Agents, Assignment};
pub use consult::{Turn, consult};
pub use fault::{Fault, FaultKind};
pub use harness::{Access, Activity, Harness, Observer, Request, Said, ThreadId};
pub use journal::TOOL_SIGN;
pub use proxy::{Ledger, Provider, Providers, Proxy, Usage, price};
pub use thread::{Place, Thread, Threads};
