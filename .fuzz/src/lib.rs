//! The product's pure modules, by symbolic link. Built without the rest, they fuzz in a minute and not in twenty.

#![allow(dead_code, unused_imports, reason = "the checks call only part of each module")]

pub mod checks;
mod command;
mod dot;
mod engine;
mod error;
mod lint;
mod pipeline;
mod render;
mod report;
mod text;
