//! Running a node's processes, and keeping secrets out of what they print.

mod capture;
mod process;
pub mod sandbox;
mod secrets;
mod shell;
mod strays;
mod watchdog;

pub use secrets::Secrets;
pub use shell::{Ending, Listener, Program, Shell};
