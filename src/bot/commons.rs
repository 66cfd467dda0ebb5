//! All that workers have in common: the forge's refs, which move by compare-and-swap, and the time.

use jiff::Timestamp;

use super::desk::{Desk, Refs};
use crate::error::Result;
use crate::git::{Pushed, Sha, Update};

pub trait Commons {
    fn now(&self) -> Timestamp;

    /// A commit that is there for its message. Pushing it takes the objects of `cargo` along.
    fn write_note(&self, message: &str, cargo: &[Sha]) -> Result<Sha>;

    /// The note that a ref points to now, and its message.
    async fn read_note(&self, name: &str) -> Result<Option<(Sha, String)>>;

    async fn tips(&self, names: &[String]) -> Result<Refs>;

    /// Makes all of the updates or none. After an error, either may have happened.
    async fn swap(&self, updates: &[Update]) -> Result<Pushed>;

    async fn tip(&self, name: &str) -> Result<Option<Sha>> {
        Ok(self.tips(&[name.to_owned()]).await?.remove(name))
    }
}

impl Commons for Desk {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn write_note(&self, message: &str, cargo: &[Sha]) -> Result<Sha> {
        self.mirror.write_note(message, cargo)
    }

    async fn read_note(&self, name: &str) -> Result<Option<(Sha, String)>> {
        let note = self.fetch(vec![name.to_owned()]).await?.remove(name);
        Ok(note.map(|note| (note, self.mirror.message_of(note).unwrap_or_default())))
    }

    async fn tips(&self, names: &[String]) -> Result<Refs> {
        self.list_refs(names).await
    }

    async fn swap(&self, updates: &[Update]) -> Result<Pushed> {
        self.push(updates).await
    }
}
