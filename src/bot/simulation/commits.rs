//! Git, reduced to a graph of commits, each with the set of changes that its files hold.

use std::collections::HashMap;

use crate::bot::decide::landing::Ancestry;
use crate::error::Result;
use crate::git::Sha;

/// One bit for each change that anyone has made.
pub type Changes = u128;

/// Each change is to one of these.
const FILES: u32 = 8;

struct Commit {
    parents: Vec<Sha>,
    changes: Changes,
}

#[derive(Default)]
pub struct Commits {
    all: HashMap<Sha, Commit>,
    changes_made: u32,
}

impl Commits {
    pub fn add(&mut self, parents: &[Sha], changes: Changes) -> Sha {
        let id = Sha::try_from(format!("{:07x}{:033}", self.all.len() + 1, 0)).unwrap();
        self.all.insert(id, Commit { parents: parents.to_vec(), changes });
        id
    }

    /// A commit that makes one new change, and that change.
    pub fn edit(&mut self, parent: Sha) -> (Sha, Changes) {
        let change = 1 << self.changes_made;
        self.changes_made += 1;
        (self.add(&[parent], self.changes(parent) | change), change)
    }

    pub fn changes(&self, commit: Sha) -> Changes {
        self.all[&commit].changes
    }

    pub fn parent(&self, commit: Sha) -> Option<Sha> {
        self.all[&commit].parents.first().copied()
    }

    pub fn descends(&self, tip: Sha, commit: Sha) -> bool {
        tip == commit || self.all[&tip].parents.iter().any(|parent| self.descends(*parent, commit))
    }

    /// Moves the commits from `from` to `head` on top of `onto`, unless both sides changed a file.
    pub fn replay(&mut self, head: Sha, from: Sha, onto: Sha) -> Option<Sha> {
        if self.descends(head, onto) && self.descends(onto, from) {
            return Some(head);
        }
        let [ours, base, theirs] = [head, from, onto].map(|commit| self.changes(commit));
        let (own, other) = (ours & !base & !theirs, theirs & !base & !ours);
        let is_clean = self.descends(head, from) && files_of(own) & files_of(other) == 0;
        is_clean.then(|| if own == 0 { onto } else { self.add(&[onto], theirs | own) })
    }
}

fn files_of(changes: Changes) -> u8 {
    (0..Changes::BITS / FILES).fold(0, |files, byte| files | (changes >> (byte * FILES)) as u8)
}

impl Ancestry for Commits {
    fn contains(&self, tip: Sha, commit: Sha) -> Result<bool> {
        Ok(self.descends(tip, commit))
    }
}
