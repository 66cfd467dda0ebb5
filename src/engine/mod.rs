//! The rules of a run: state and a step's report in, the next ready steps out.
//!
//! Nothing here reads a clock or a file. The caller passes the time.

mod advance;
mod caps;
mod context;
mod deliveries;
mod gate;
pub mod joins;
mod nest;
mod outline;
pub mod paths;
pub mod route;
mod state;
#[cfg(test)]
mod tests;
mod track;
mod verdict;
mod yields;

pub use advance::{Engine, Merge, News, Report, Trouble, time_until};
pub use caps::{Tokens, rounded};
pub use context::Context;
pub use deliveries::{Deliveries, HandOff, way_out};
pub use gate::{Answer, Choices, Selection};
pub use nest::{BEST_ID, Branch, Fork, Nest};
pub use state::{Attempt, Inputs, LaneUse, State, Status};
pub use track::{Feedback, LaneId, MAIN, Phase, Track, TrackId};
pub use verdict::Expectation;
pub use yields::{Wanted, yielded};
