//! The rules of a run: state and a step's report in, the next ready steps out.
//!
//! Nothing here reads a clock or a file. The caller passes the time.

// What is stored of a run.
mod caps;
mod context;
mod deliveries;
mod nest;
mod outline;
mod state;
mod track;

// What follows from the graph alone. The linter and the drawings ask these too.
mod expectation;
mod gate;
pub mod joins;
pub mod paths;
pub mod route;
mod yields;

// `Engine`, which takes reports and changes the state.
mod advance;
mod report;

#[cfg(test)]
mod tests;

pub use advance::{Engine, Merge, News, time_until};
pub use caps::{Tokens, rounded};
pub use context::Context;
pub use deliveries::{Deliveries, HandOff, way_out};
pub use expectation::Expectation;
pub use gate::{Answer, Choices, Selection};
pub use nest::{BEST_ID, Branch, CONFLICTS, Fork, Nest};
pub use report::{Report, Trouble};
pub use state::{Attempt, Inputs, LaneUse, State, Status};
pub use track::{Feedback, LaneId, MAIN, Phase, Track, TrackId};
pub use yields::{Wanted, yielded};
