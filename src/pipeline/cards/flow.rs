//! What a topology adds to the model: it is run as data flow, not along one path.

use std::collections::BTreeSet;

#[derive(Debug)]
pub struct Bundle {
    pub title: Option<String>,
    pub digest: String,
    /// Where a new file would change it, from the repository's root.
    pub places: Vec<String>,
    /// The attributes that its graph uses.
    pub attributes: BTreeSet<&'static str>,
}

/// A node's part in a topology. The start has one, and the exit none.
#[derive(Debug, Default)]
pub struct Flow {
    pub rank: Rank,
    /// As `id@version`.
    pub card: String,
    /// The card's type, then the broader types.
    pub types: Vec<String>,
    pub classes: Vec<String>,
    /// What its card says that it hands on, a line each.
    pub outputs: Vec<String>,
    /// It does no work, and hands on what it was given.
    pub relays: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// The nodes of one loop share this, and any other node has its own.
    pub stage: usize,
    pub place: usize,
}

/// The ports that an edge joins.
#[derive(Clone, Debug)]
pub struct Wire {
    pub output: String,
    pub input: String,
    pub is_required: bool,
}
