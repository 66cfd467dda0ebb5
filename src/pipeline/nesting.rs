//! The nodes that run other nodes: fan-outs with their fan-ins, and managers with their children.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::declared::Input;
use super::files::Document;
use super::{Agent, Condition, NodeIndex};
use crate::dot::Span;

#[derive(Debug)]
pub struct FanOut {
    pub join: Join,
    pub on_error: OnError,
    pub max_parallel: usize,
    /// `merge="best"`, which may stand here or on the fan-in.
    pub keeps_best: bool,
}

/// How many of the branches must succeed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Join {
    /// Any one, and with fewer than all it is a partial success.
    WaitAll,
    FirstSuccess,
    AtLeast(usize),
    /// A share, from 0 to 1.
    Quorum(f64),
}

/// What a branch's failure does to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    Continue,
    /// It stops them, and fails the join.
    FailFast,
    /// The join is decided as if that branch had not been there.
    Ignore,
}

#[derive(Debug)]
pub struct FanIn {
    /// Looks at the branches' work, and may name the best. There is one where there is a prompt.
    pub judge: Option<Agent>,
    pub keeps_best: bool,
}

#[derive(Debug)]
pub struct Manager {
    /// The child's file, and where it is named.
    pub(super) file: Option<(Document, Span)>,
    pub child_start: Option<NodeIndex>,
    pub starts_child: bool,
    pub(super) folder: Option<Arc<str>>,
    pub observes: bool,
    /// What the child's agents are told, if it steers.
    pub steering: Option<Arc<str>>,
    /// The length of a cycle, if it waits. Otherwise each of the child's steps is one.
    pub poll_interval: Option<Duration>,
    pub max_cycles: u32,
    pub stop_condition: Option<Arc<Condition>>,
}

/// What a child's graph says for its own nodes, in place of the pipeline's.
#[derive(Debug)]
pub struct Child {
    pub goal: Arc<str>,
    /// Where its steps run, from the worktree's root.
    pub folder: Option<Arc<str>>,
    pub variables: BTreeMap<String, String>,
    pub inputs: Vec<Input>,
    pub default_max_retries: u32,
    pub retry_targets: Vec<NodeIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorktreeAction {
    /// Forks a scratch worktree for the nodes that follow.
    Create,
    /// Returns from it, keeping only its commits.
    Remove,
}
