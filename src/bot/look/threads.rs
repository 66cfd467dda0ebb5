//! Reading the pull requests and issues of a scene.

use futures_util::future::{OptionFuture, try_join_all};
use jiff::Timestamp;

use super::Look;
use crate::bot::decide::{LIFETIME, Reading, Thread};
use crate::bot::desk::Desk;
use crate::bot::marker::Marker;
use crate::bot::subject::Subject;
use crate::error::{Error, Result};
use crate::forge::Forge;
use crate::forge::webhook::Clue;

/// The thread that an event names, and the source that its clue leads to.
pub struct Hinted {
    pub thread: Thread,
    pub source: Option<Thread>,
}

impl Hinted {
    pub async fn read(forge: &dyn Forge, number: u64, clue: &Clue) -> Result<Option<Self>> {
        let source = async {
            let subject = Subject::of_review_branch(clue.branch.as_ref()?)?;
            // A clue may be wrong, so its failure is no trouble.
            thread(forge, subject.thread()?, matches!(subject, Subject::Pull(_))).await.ok()?
        };
        let (hinted, source) = tokio::join!(thread(forge, number, clue.is_pull), source);
        Ok(hinted?.map(|thread| Self { thread, source }))
    }
}

/// One that is `known_as_pull` takes a single round trip.
async fn thread(forge: &dyn Forge, number: u64, known_as_pull: bool) -> Result<Option<Thread>> {
    let pull = OptionFuture::from(known_as_pull.then(|| forge.pull(number)));
    let (issue, comments, pull) = tokio::join!(forge.issue(number), forge.comments(number), pull);
    let Some(issue) = issue? else { return Ok(None) };
    let pull = match pull {
        _ if !issue.is_pull => None,
        Some(pull) => Some(pull?),
        None => Some(forge.pull(number).await?),
    };
    Ok(Some(Thread { comments: comments?, reviews: Vec::new(), pull, issue }))
}

impl Desk {
    /// The subject's own pull request or issues, with the `threads` that have been read, in order.
    pub(super) async fn home_threads(
        &self,
        subject: &Subject,
        mut threads: Vec<Thread>,
        now: Timestamp,
    ) -> Result<Vec<Thread>> {
        let mut numbers = Vec::from_iter(subject.thread());
        if numbers.is_empty() {
            // One that was closed today may hold the receipt for a slot.
            let (open, changed) = tokio::try_join!(
                self.forge.open_issues_by(&self.me.login),
                self.forge.issues_changed_since(now - LIFETIME)
            )?;
            let home = Some(Marker::Home(subject.clone()));
            let homes = open.iter().chain(&changed).filter(|issue| Marker::of_issue(issue, &self.me) == home);
            numbers.extend(homes.map(|issue| issue.number));
        }
        for number in numbers {
            if threads.iter().all(|thread| thread.number() != number) {
                threads.extend(thread(&*self.forge, number, matches!(subject, Subject::Pull(_))).await?);
            }
        }
        threads.sort_by_key(Thread::number);
        Ok(threads)
    }
}

impl Look<'_> {
    /// The threads that the runs lead to, as they are now that the refs have been read.
    pub(super) async fn runs_threads(&self) -> Result<Vec<Thread>> {
        let forge = &*self.desk.forge;
        let read = async |Reading { number, is_pull, has_reviews }| {
            let thread = async {
                match self.scene.thread(number) {
                    // Read again, so that a merge is never taken for a new head.
                    Some(known) => {
                        Ok(Some(Thread { pull: Some(forge.pull(number).await?), ..known.clone() }))
                    }
                    None => thread(forge, number, is_pull).await,
                }
            };
            let reviews = OptionFuture::from(has_reviews.then(|| forge.reviews(number)));
            let (thread, reviews) = tokio::join!(thread, reviews);
            let Some(thread) = thread? else { return Ok(None) };
            Ok::<_, Error>(Some(Thread { reviews: reviews.transpose()?.unwrap_or_default(), ..thread }))
        };
        Ok(try_join_all(self.scene.readings().into_iter().map(read)).await?.into_iter().flatten().collect())
    }

    pub(super) async fn take_in(&mut self, threads: Vec<Thread>) -> Result<()> {
        for run in self.scene.take_in(threads) {
            let branch = self.scene.runs[run].id().review_branch();
            self.scene.runs[run].review_tip = self.desk.branch_tip(&branch).await?;
        }
        self.scene.remove_secrets(&self.desk.outfit.settings.secrets);
        Ok(())
    }
}
