//! Talking to an agent: which one, what it is told, and what is made of its reply.

// Which agent takes a node, and one attempt by it.
mod choose;
mod consult;
mod journal;
mod thread;

// What it is told, and what it reports.
pub mod prompt;
pub mod report;
pub mod status_file;

// What every harness is given and gives back.
mod fault;
mod harness;
mod request;

// The harnesses, and their way to a model.
mod api;
mod program;
mod proxy;

pub use choose::{Agents, Assignment};
pub use consult::{Turn, consult};
pub use fault::{Fault, FaultKind};
pub use harness::{Access, Activity, Harness, Observer, Said, ThreadId};
pub use journal::TOOL_SIGN;
pub use proxy::{Ledger, Provider, Providers, Proxy, Usage, price};
pub use request::Request;
pub use thread::{Place, Thread, Threads};
