//! Real commits: who makes them, and which changes they take.

use gix::date::Time;

use super::{Repo, Sha, Work};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

impl Identity {
    /// Makes checkpoints, and real commits where git has no identity.
    pub fn bot() -> Self {
        Self { name: "attractor".into(), email: "attractor@localhost".into() }
    }

    pub(super) fn signature(&self) -> gix::actor::Signature {
        self.at(Time::now_local_or_utc())
    }

    fn at(&self, time: Time) -> gix::actor::Signature {
        gix::actor::Signature { name: self.name.as_str().into(), email: self.email.as_str().into(), time }
    }
}

#[derive(Clone, Debug)]
pub struct Authorship {
    pub author: Identity,
    pub committer: Identity,
}

impl Authorship {
    pub fn of(identity: Identity) -> Self {
        Self { author: identity.clone(), committer: identity }
    }
}

impl From<gix::actor::SignatureRef<'_>> for Identity {
    fn from(person: gix::actor::SignatureRef<'_>) -> Self {
        Self { name: person.name.to_string(), email: person.email.to_string() }
    }
}

/// A commit, as much of it as a copy keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitData {
    pub tree: Sha,
    pub parents: Vec<Sha>,
    pub message: String,
    pub author: Identity,
    pub authored_at: Time,
    pub committer: Identity,
    pub committed_at: Time,
    /// It has a signature, which nobody here has verified.
    pub is_signed: bool,
}

impl CommitData {
    pub(super) fn to_object(&self) -> gix::objs::Commit {
        gix::objs::Commit {
            tree: self.tree.0,
            parents: self.parents.iter().map(|parent| parent.0).collect(),
            author: self.author.at(self.authored_at),
            committer: self.committer.at(self.committed_at),
            encoding: None,
            message: self.message.as_str().into(),
            extra_headers: Vec::new(),
        }
    }
}

impl Repo {
    /// Whom `git commit` would name here.
    pub fn configured_authorship(&self) -> Authorship {
        let identity = |configured: Option<gix::Result<gix::actor::SignatureRef<'_>>>| match configured {
            Some(Ok(person)) => person.into(),
            _ => Identity::bot(),
        };
        Authorship { author: identity(self.gix.author()), committer: identity(self.gix.committer()) }
    }

    pub fn write_commit(&self, tree: Sha, parents: &[Sha], message: &str, by: &Authorship) -> Result<Sha> {
        let now = Time::now_local_or_utc();
        self.write_unsigned(&CommitData {
            tree,
            parents: parents.to_vec(),
            message: message.into(),
            author: by.author.clone(),
            authored_at: now,
            committer: by.committer.clone(),
            committed_at: now,
            is_signed: false,
        })
    }

    pub fn write_unsigned(&self, commit: &CommitData) -> Result<Sha> {
        Ok(Sha(self.gix.write_object(commit.to_object())?.detach()))
    }

    pub fn read_commit(&self, commit: Sha) -> Result<CommitData> {
        let commit = self.gix.find_commit(commit.0)?;
        let (decoded, author, committer) = (commit.decode()?, commit.author()?, commit.committer()?);
        Ok(CommitData {
            tree: Sha(decoded.tree()),
            parents: decoded.parents().map(Sha).collect(),
            message: decoded.message.to_string(),
            author: author.into(),
            authored_at: author.time().unwrap_or_default(),
            committer: committer.into(),
            committed_at: committer.time().unwrap_or_default(),
            is_signed: decoded.extra_headers.iter().any(|(name, _)| name.starts_with(b"gpgsig")),
        })
    }

    /// A commit that adds only a message.
    pub fn write_note(&self, message: &str, parents: &[Sha]) -> Result<Sha> {
        let tree = match parents.first() {
            Some(parent) => self.tree_of(*parent)?,
            None => Sha(self.gix.write_object(gix::objs::Tree::empty())?.detach()),
        };
        self.write_commit(tree, parents, message, &Authorship::of(Identity::bot()))
    }

    /// Commits the work's changes under `paths`, as `git add -A` and `git commit` would.
    ///
    /// `offered` is a commit that a reviewer has seen. It is used as it is if it says the same.
    /// With nothing to commit, the work is returned unchanged.
    pub fn commit_work(
        &self,
        work: Work,
        paths: &[String],
        message: &str,
        by: &Authorship,
        offered: Option<Sha>,
    ) -> Result<Work> {
        let head_tree = self.tree_of(work.head)?;
        let tree = self.with_changes(head_tree, work.files, paths)?;
        if tree == head_tree && work.merging.is_none() {
            return Ok(work);
        }
        let parents: Vec<_> = std::iter::once(work.head).chain(work.merging).collect();
        let head = match offered {
            Some(offered) if self.says(offered, tree, &parents, message)? => offered,
            _ => self.write_commit(tree, &parents, message, by)?,
        };
        Ok(Work { head, staged: self.with_changes(work.staged, work.files, paths)?, merging: None, ..work })
    }

    fn says(&self, commit: Sha, tree: Sha, parents: &[Sha], message: &str) -> Result<bool> {
        let commit = self.gix.find_commit(commit.0)?;
        Ok(commit.tree_id()? == tree.0
            && commit.parent_ids().map(|id| Sha(id.detach())).eq(parents.iter().copied())
            && commit.message_raw_sloppy().trim_ascii_end() == message.as_bytes().trim_ascii_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::testing::Checkout;

    #[test]
    fn an_offered_commit_is_used_although_a_forge_trimmed_its_message() {
        let checkout = Checkout::new("");
        checkout.sh("save first; touch new; save Subject");
        let (repo, offered) = (&checkout.repo, checkout.id("HEAD"));
        let work = Work { files: checkout.id("HEAD^{tree}"), ..repo.work_at(checkout.id("HEAD~")).unwrap() };
        let by = Authorship::of(Identity::bot());
        let is_used =
            |message| repo.commit_work(work, &[], message, &by, Some(offered)).unwrap().head == offered;
        assert_eq!(["Subject", "Subject \n\n", "Subject."].map(is_used), [true, true, false]);
    }
}
