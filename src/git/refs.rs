//! Moving and deleting our own refs, so that a kill at any moment leaves nobody else's locked.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use gix::lock::acquire::Fail;
use gix::refs::FullName;
use gix::refs::transaction::{PreviousValue, RefEdit};

use super::{Identity, Repo, Sha};
use crate::error::{Attempt, Error, Result};

/// `git pack-refs` locks each ref for a moment.
const PATIENCE: Duration = Duration::from_secs(1);

impl Repo {
    /// Moves a ref, but only from `expected`.
    ///
    /// Like git, it locks that ref alone. gix would lock `packed-refs` too, and after a kill nobody could
    /// tell that lock from one that the user's own git holds.
    pub fn move_ref(&self, name: &str, expected: Option<Sha>, new: Sha) -> Result<()> {
        let action = format!("update {name}");
        FullName::try_from(name).trying_to(&action)?;
        let mut lock = gix::lock::File::acquire_to_update_resource(
            self.ref_file(name),
            Fail::AfterDurationWithBackoff(PATIENCE),
            Some(self.gix.common_dir().join("refs")),
            self.gix.refs.shared_repository_permissions,
        )
        .trying_to(&action)?;
        if self.tip(name)? != expected {
            return Err(Error::new(format!("cannot {action}: something else has moved it")));
        }
        lock.write_all(format!("{new}\n").as_bytes()).trying_to(&action)?;
        lock.commit().map_err(|failure| failure.error).trying_to(&action)?;
        // The ref has moved, whatever becomes of its log.
        let _ = self.log_move(name, expected, new);
        Ok(())
    }

    fn log_move(&self, name: &str, old: Option<Sha>, new: Sha) -> std::io::Result<()> {
        if self.gix.is_bare() {
            return Ok(());
        }
        let mut line = format!("{} {new} ", old.map_or(new.0.kind().null(), |old| old.0)).into_bytes();
        Identity::bot().signature().write_to(&mut line)?;
        line.extend(b"\tattractor\n");
        let log = self.gix.common_dir().join("logs").join(name);
        let open = || File::options().append(true).create(true).open(&log);
        open()
            .or_else(|_| fs::create_dir_all(log.parent().unwrap_or(&log)).and_then(|()| open()))?
            .write_all(&line)
    }

    /// Does nothing if there is no such ref.
    pub fn delete_ref(&self, name: &str) -> Result<()> {
        let edit = RefEdit::delete(name.try_into().trying_to("name a ref")?, PreviousValue::Any);
        edit_ref(&self.gix, edit).trying_to(format!("delete {name}"))
    }

    /// Clears what a killed process left of an update to `name`. Only the ref's owner may call this.
    pub fn unlock_ref(&self, name: &str) {
        // Usually there is nothing to remove. Any other trouble shows in the next update.
        let _ = fs::remove_file(self.ref_file(&format!("{name}.lock")));
    }

    /// Where the ref is, unless it is packed.
    pub(super) fn ref_file(&self, name: &str) -> PathBuf {
        self.gix.common_dir().join(name)
    }
}

/// Reflogs name the bot, so that no git identity is needed.
pub(super) fn edit_ref(repo: &gix::Repository, edit: RefEdit) -> gix::Result<()> {
    let signature = Identity::bot().signature();
    repo.edit_references_as([edit], Some(signature.to_ref(&mut Default::default()))).map(drop)
}

#[cfg(test)]
mod tests {
    use crate::git::testing::Checkout;

    #[test]
    fn a_packed_ref_moves_only_from_where_it_is_and_needs_no_other_lock() {
        let checkout = Checkout::new("");
        checkout.sh("save one; git branch a/b; save two; git pack-refs --all; touch .git/packed-refs.lock");
        let (repo, one, two) = (&checkout.repo, checkout.id("HEAD~"), checkout.id("HEAD"));
        for wrong in [None, Some(two)] {
            assert!(repo.move_ref("refs/heads/a/b", wrong, two).is_err());
        }
        assert!(repo.move_ref("refs/heads/absent", Some(one), two).is_err());
        repo.move_ref("refs/heads/a/b", Some(one), two).unwrap();
        assert_eq!([checkout.id("a/b"), checkout.id("a/b@{1}")], [two, one]);
        assert_eq!(checkout.sh("git fsck; find .git/refs -name '*.lock'"), "");
    }
}
