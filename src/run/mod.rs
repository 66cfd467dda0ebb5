//! Carrying a run forward: the loop around the engine, what each node does, and what is stored.

mod briefing;
mod commit;
mod dossier;
mod drive;
mod guard;
pub mod handler;
mod host;
mod id;
mod job;
mod lanes;
mod merge;
mod origin;
mod probe;
mod record;
mod report;
mod seal;
mod stored;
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
