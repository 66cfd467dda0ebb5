//! Signing a run's real commits: with the operator's key, or by having the forge make them again.

use std::collections::HashMap;

use super::{ForgeHost, refusal};
use crate::bot::desk::Desk;
use crate::bot::{inert, say};
use crate::error::{Error, Result};
use crate::git::{CommitData, Sha};
use crate::run::Run;

impl ForgeHost<'_> {
    pub(super) async fn sign_work(&self, run: &mut Run) -> Result<()> {
        run.summary.checkpoint.work.head = self.sign(run, run.checkpoint.work.head).await?;
        Ok(())
    }

    /// `head`, with each of the run's own commits in its history signed and its message inert.
    /// Other people's stay as they are.
    pub(super) async fn sign(&self, run: &Run, head: Sha) -> Result<Sha> {
        let Desk { mirror, outfit, .. } = self.desk;
        let branches = mirror.refs("refs/remotes/origin/")?;
        let mut known: Vec<_> = branches
            .into_iter()
            .filter(|(name, _)| !name.contains("/attractor/"))
            .map(|(_, tip)| tip)
            .collect();
        known.extend(
            [run.checkpoint.footing].into_iter().chain(run.checkpoint.offer.map(|offer| offer.commit)),
        );
        let mut signed = HashMap::new();
        for id in mirror.commits_since(head, &known)? {
            let mut commit = mirror.read_commit(id)?;
            let message = self.defused(&commit.message);
            let is_fit = message == commit.message && (commit.is_signed || !self.desk.can_sign());
            if is_fit && !commit.parents.iter().any(|parent| signed.contains_key(parent)) {
                continue;
            }
            commit.message = message;
            commit.parents.iter_mut().for_each(|parent| *parent = *signed.get(parent).unwrap_or(parent));
            // A forge believes a signature only if the key is the committer's.
            commit.committer = self.desk.identity();
            let again = match &outfit.signing_key {
                Some(key) => mirror.write_signed(&commit, key)?,
                None if !self.desk.can_sign() => mirror.write_unsigned(&commit)?,
                None => {
                    if signed.is_empty() {
                        self.upload(head).await?;
                    }
                    self.make_on_forge(&commit).await?
                }
            };
            signed.insert(id, again);
        }
        Ok(*signed.get(&head).unwrap_or(&head))
    }

    /// A step's own commit has whatever message the step gave it. Only our own credit may stay in it.
    fn defused(&self, message: &str) -> String {
        let credit = self.credit();
        match message.trim_end().strip_suffix(credit.trim_end()).filter(|_| !credit.is_empty()) {
            Some(written) => inert::commit_message(written) + &message[written.len()..],
            None => inert::commit_message(message),
        }
    }

    /// The forge needs the trees. They travel with the lease, since branch rules may refuse unsigned commits.
    async fn upload(&self, head: Sha) -> Result<()> {
        let stored = self.lease.lock().await.renew_carrying(self.desk, self.tip.get(), &[], &[head]).await?;
        refusal(stored)?.map_or(Ok(()), |why| Err(say::cannot_store(&why)))
    }

    async fn make_on_forge(&self, commit: &CommitData) -> Result<Sha> {
        let (Desk { forge, mirror, me, .. }, author) = (self.desk, &commit.author);
        // The forge signs only what names no author of its own.
        let credit = format!("Co-authored-by: {} <{}>", author.name, author.email);
        let message = if author.email == me.email || commit.message.contains(&credit) {
            commit.message.clone()
        } else {
            format!("{}\n\n{credit}\n", commit.message.trim_end())
        };
        let made = forge.make_commit(&message, commit.tree, &commit.parents).await?;
        self.desk.fetch_commit(made).await?;
        let theirs = mirror.read_commit(made)?;
        if theirs.tree != commit.tree || theirs.parents != commit.parents {
            return Err(Error::new(
                "the commit that the forge signed differs from the one that it was given",
            ));
        }
        Ok(made)
    }
}
