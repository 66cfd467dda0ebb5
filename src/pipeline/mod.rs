//! The syntax tree to the typed model that every other part works on.

// The model. Start at `model`, which holds the others.
mod choice;
pub mod condition;
mod declared;
mod edge;
mod history;
mod limits;
mod model;
mod nesting;
mod outcome;
mod schedule;
mod tools;
mod triggers;
pub mod turn;
pub mod variables;

// Loading, which `load` leads: `flatten` the tree, reading each `attribute`; find each node's `role`;
// `build` the model; then `compose` it with the graphs that it names.
mod attribute;
mod build;
mod compose;
mod files;
mod finding;
mod flatten;
mod load;
mod role;
mod spelling;
mod stylesheet;

// The other two dialects, which come to the same model.
mod cards;
mod versioned;

// What a program sees of a graph through the library.
mod custom;
pub mod written;

// Which of a repository's files are pipelines.
mod bounds;
pub mod discovery;
mod globs;

#[cfg(test)]
mod tests;

pub use attribute::duration;
pub use bounds::Bounds;
pub use cards::{Bundle, Flow, Rank, Wire, is_identifier, is_portable_condition};
pub use choice::{Label, Meaning};
pub use condition::Condition;
pub use custom::Custom;
pub use declared::{Declared, Ending, Field, FieldKind, Input, Probe, Repair};
pub use edge::Edge;
pub use files::{Files, Sources, join};
pub use finding::{Finding, Rule, Severity};
pub use globs::Globs;
pub use history::{Fidelity, History};
pub use limits::{Caps, Limits};
pub use load::{Loaded, load, load_checked};
pub use model::{Agent, Commit, Gate, Kind, Node, NodeId, NodeIndex, Pipeline};
pub use nesting::{Child, FanIn, FanOut, Join, Manager, OnError, WorktreeAction};
pub use outcome::Outcome;
pub use role::is_built_in_type;
pub use schedule::Schedule;
pub use spelling::did_you_mean;
pub use tools::{Permissions, Tool, ToolHooks, Tools};
pub use triggers::{Trigger, Triggers};
pub use turn::{HarnessOptions, ModelSettings};
