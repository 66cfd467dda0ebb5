//! Runs in the user's own repository, as the command line and the library both start and resume them.

mod claim;
pub mod disk;
mod host;
mod lock;
pub mod menu;
mod resume;
mod runs;
mod start;
mod steer;
mod trust;

pub use claim::{Claim, Stopped};
pub use host::Attendant;
pub use lock::RunLock;
pub use resume::GivenAnswer;
pub use runs::{KEY_VARIABLE, Runs};
pub use start::Order;
