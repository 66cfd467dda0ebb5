//! The engine's rules, with a script in place of agents, commands and people.

mod caps;
mod dataflow;
mod driver;
mod failure;
mod gates;
mod managers;
mod parallel;
mod properties;
mod routing;
mod waits;
