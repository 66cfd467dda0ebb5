//! DOT text to a syntax tree with spans.

mod build;
mod parse;
mod syntax_error;
mod tree;

pub use parse::parse;
pub use syntax_error::SyntaxError;
pub use tree::{Assignment, Endpoint, Form, Graph, Scope, Span, Statement, Text};

pub const MAX_BYTES: usize = 8 << 20;
pub const MAX_NESTING: usize = 64;
pub const MAX_EDGES: usize = 1_000_000;
