//! The conversations that later steps may carry on. They are kept in memory, and end with the worktree.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Assignment, Provider, ThreadId};

/// One conversation, under however many names.
#[derive(Clone, Default)]
pub struct Thread(Arc<Mutex<Option<Place>>>);

/// How far a conversation has come.
pub struct Place {
    pub id: ThreadId,
    /// How many of the run's steps it knows of, its own last among them.
    pub steps: usize,
}

impl Thread {
    /// Taken rather than read: a conversation that breaks down is not carried on.
    pub fn take(&self) -> Option<Place> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub fn keep(&self, place: Place) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(place);
    }
}

/// No harness can read another's conversation, nor one provider's model another's.
type Key = (String, Option<&'static str>, Option<Provider>);

#[derive(Default)]
pub struct Threads(HashMap<Key, Thread>);

impl Threads {
    /// The thread called `name`, or with none a new one. From now on the node's id names it too.
    pub fn join(&mut self, name: Option<&str>, node: &str, assignment: &Assignment) -> Thread {
        let harness = assignment.agent.harness().map(|known| known.name);
        let key = |name: &str| (name.to_owned(), harness, assignment.request.provider);
        let thread = name.map(|name| self.0.entry(key(name)).or_default().clone()).unwrap_or_default();
        self.0.insert(key(node), thread.clone());
        thread
    }
}
