//! Carrying a run forward: the loop around the engine, what each node does, and what is stored.

// A run, and how it is stored.
mod id;
mod lanes;
mod origin;
mod record;
mod seal;
mod stored;

// What it needs from the place where it was started.
mod dossier;
mod host;

// What its steps are told, and what they do.
mod briefing;
mod commit;
pub mod handler;
mod job;
mod merge;
mod probe;
mod report;

// The loop, the worktrees that it works in, and the guard between those and a checkpoint.
mod drive;
mod guard;
mod workspace;

pub use dossier::{Dossier, Paper};
pub use drive::{Settings, StepListener, assign, check_runnable, drive};
pub use host::{Event, Host, Question, Reply, Restrictions};
pub use id::RunId;
pub use origin::{Cause, Commission, Origin, Person, Reason, Source};
pub use probe::{Checks, PullFacts, PullStage, ThreadFacts};
pub use record::{Approval, Asked, Delivery, Display, Hazard, Manifest, Offer, Step, Withheld};
pub use report::{Finding, ThreadReply, Writeup};
pub use seal::{Seal, StateKey};
pub use stored::{Run, Summary};
