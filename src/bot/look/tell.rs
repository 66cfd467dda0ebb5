//! The commands that only ask, and the validate check.

use jiff::Timestamp;

use super::{Look, head_ref};
use crate::bot::check;
use crate::bot::decide::Query;
use crate::bot::desk::Desk;
use crate::bot::say::{self, Remark};
use crate::error::{Error, Result};
use crate::forge::{Check, Comment, Pull};
use crate::git::{Sha, branch_ref};

impl Look<'_> {
    pub(super) async fn tell(&mut self, thread: u64, comment: &Comment, query: Query) -> Result<()> {
        let remark = match (query, self.scene.thread(thread).and_then(|thread| thread.pull.as_ref())) {
            (Query::Status, _) => Remark::Report(say::runs(&self.scene)),
            (Query::List, _) => {
                Remark::Report(say::pipelines(&self.catalog, &self.desk.repository.default_branch))
            }
            (Query::Validate, None) => Remark::NoPullToValidate,
            (Query::Validate, Some(pull)) => match self.validate_pull(pull).await? {
                Some(check) => Remark::Report(check.summary),
                None => Remark::NoPullToValidate,
            },
        };
        self.settle(thread, comment, &remark).await
    }

    /// Gives a pull request's head the validate check, if it lacks it.
    pub(super) async fn keep_validated(&self, pull: &Pull) -> Result<()> {
        match pull.head {
            Some(head) if !self.desk.forge.has_check(head, check::NAME, "").await? => {
                self.validate_pull(pull).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    /// `None` where a branch is gone.
    async fn validate_pull(&self, pull: &Pull) -> Result<Option<Check>> {
        let names = [branch_ref(&pull.base_branch), head_ref(pull)];
        let are_fetched = names.iter().all(|name| self.refs.contains_key(name));
        let refs = if are_fetched { &self.refs } else { &self.desk.fetch(names.to_vec()).await? };
        match names.map(|name| refs.get(&name).copied()) {
            [Some(base), Some(head)] => self.desk.validate(base, head).await.map(Some),
            // A forge makes a fork's ref a moment after the pull request.
            [Some(_), None] if pull.is_from_fork => {
                Err(Error::new(format!("{} is not there yet", head_ref(pull))))
            }
            _ => Ok(None),
        }
    }
}

impl Desk {
    pub async fn validate(&self, base: Sha, head: Sha) -> Result<Check> {
        let check = check::validate(&self.mirror, base, head)?;
        if self.outfit.door.reports_validation() {
            self.forge.report(&check).await?;
        }
        Ok(check)
    }

    /// When the first check of `head` failed, the bot's own aside.
    pub async fn first_failure(&self, head: Sha) -> Result<Option<Timestamp>> {
        let failed = self.forge.failed_checks(head).await?;
        Ok(failed.iter().filter(|check| !check::is_own(&check.name)).map(|check| check.at).min())
    }
}
