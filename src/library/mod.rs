//! The public interface: local runs, with a program's own handlers, transforms, rules and interviewer.

mod attend;
mod error;
mod event;
mod gate;
mod handler;
mod prepare;
mod runner;
mod running;

pub use error::Error;
pub use event::Event;
pub use gate::{Answer, Choice, Question};
pub use handler::{Failure, Report};
pub use prepare::Problem;
pub use runner::{Options, Runner};
pub use running::{Running, Summary};
