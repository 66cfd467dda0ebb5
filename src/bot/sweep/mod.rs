//! A look over a whole repository, for whatever no event has announced.
//!
//! Its requests are conditional, so a repository in which nothing happens costs no rate limit.

mod memory;
mod retire;

use jiff::Timestamp;

pub use memory::{Fact, Memory};

use super::catalog::Catalog;
use super::command::Command;
use super::decide::{has_finished, is_recent};
use super::desk::{Desk, Refs};
use super::remote::Glance;
use super::stock::{self, Stocked};
use super::subject::Subject;
use super::{Attended, Topic, check};
use crate::error::Result;
use crate::pipeline::Trigger;
use crate::run::Summary;

const MERGE_QUEUE: &str = "refs/heads/gh-readonly-queue/";

impl Desk {
    pub async fn sweep(&self) -> Result<Attended> {
        let (now, mut attended, mut facts) = (Timestamp::now(), Attended::default(), Vec::new());
        let mut memory = self.station.memory.lock().await;
        let since = memory.horizon(now);
        let is_job = self.outfit.door.job().is_some();
        if !is_job {
            facts.extend(
                self.forge.issues_changed_since(since).await?.iter().map(|it| Fact::of_thread(it, now)),
            );
        }
        let mut wanted = stock::patterns(None);
        wanted.extend([self.default_ref(), format!("{MERGE_QUEUE}*")]);
        let Glance { refs, desk: tips, .. } = &self.glance(wanted).await?;
        if !refs.contains_key(&self.default_ref()) {
            return Ok(attended);
        }
        let (catalog, stock) = (tips.catalog(refs).await?, tips.stock(refs));
        if is_job {
            self.survey_frugally(since, &catalog, &mut facts).await?;
        }
        for (id, Stocked { place, summary, stored_at, .. }) in &stock {
            let matters = |run: &Summary| !has_finished(run.state().status) || is_recent(*stored_at, now);
            if let Some(subject) = Subject::of(id).filter(|_| summary.as_ref().is_ok_and(matters)) {
                facts.push(Fact::of_run(Topic::from(&subject), place));
            }
        }
        for (path, triggers) in catalog.listeners() {
            let topic = Topic::from(&Subject::pipeline(path));
            if let Some(schedule) = &triggers.schedule {
                let slot = schedule.last_slot(now).filter(|slot| is_recent(*slot, now));
                facts.extend(slot.map(|slot| Fact::firm(topic.clone(), slot)));
                schedule.next_slot(now).inspect(|next| attended.look_again(*next));
            }
            if triggers.events.contains(&Trigger::Push) {
                facts.push(Fact::lagging(topic, catalog.commit));
            }
        }
        attended.endure(self.survey_checks(&catalog, &mut facts).await);
        attended.errands =
            memory.sweep(facts, Timestamp::now()).into_iter().map(|topic| self.errand(topic)).collect();
        memory.next_settling().inspect(|time| attended.look_again(*time));

        if self.outfit.door.reports_validation() {
            attended.endure(self.validate_merge_groups(&catalog, refs).await);
        }
        // With settings that cannot be read, nobody knows how long runs are to be kept.
        if let Ok(config) = &catalog.config {
            attended.endure(self.remove_old_runs(config, &stock, now).await);
        }
        attended.endure(self.mirror.tidy().await);
        Ok(attended)
    }

    /// A job remembers no earlier sweep, and pays for each look. So it leaves out the threads in which
    /// there is no command, and nothing that a pipeline listens for.
    async fn survey_frugally(
        &self,
        since: Timestamp,
        catalog: &Catalog,
        facts: &mut Vec<Fact>,
    ) -> Result<()> {
        for (thread, comment) in self.forge.comments_since(since).await? {
            if !comment.author.is(&self.me.login) && Command::find(&comment.body).is_some() {
                facts.push(Fact::firm(Topic::Thread(thread), comment.id));
            }
        }
        let events = || catalog.listeners().flat_map(|(_, triggers)| &triggers.events);
        let on_pulls = events().any(|event| *event == Trigger::PullRequest);
        let on_labels = events().any(|event| matches!(event, Trigger::Label(_)));
        if on_pulls || on_labels {
            for issue in self.forge.issues_changed_since(since).await? {
                if issue.is_open && (on_pulls && issue.is_pull || on_labels && !issue.labels.is_empty()) {
                    facts.push(Fact::of_thread(&issue, self.began));
                }
            }
        }
        Ok(())
    }

    /// A check that fails does not count as a change to its pull request.
    async fn survey_checks(&self, catalog: &Catalog, facts: &mut Vec<Fact>) -> Result<()> {
        if !catalog.listeners().any(|(_, triggers)| triggers.events.contains(&Trigger::CheckFailed)) {
            return Ok(());
        }
        for pull in self.forge.open_pulls().await?.iter().filter(|pull| !pull.is_from_fork) {
            if let Some(head) = pull.head
                && let Some(failed_at) = self.first_failure(head).await?
            {
                facts.push(Fact::lagging(Topic::Thread(pull.number), (head, failed_at)));
            }
        }
        Ok(())
    }

    async fn validate_merge_groups(&self, catalog: &Catalog, refs: &Refs) -> Result<()> {
        for (name, &head) in refs.iter().filter(|(name, _)| name.starts_with(MERGE_QUEUE)) {
            if !self.forge.has_check(head, check::NAME, "").await? {
                // The name ends with the commit that the group was built on.
                let base = name.rsplit('-').next().and_then(|id| id.to_owned().try_into().ok());
                self.validate(base.unwrap_or(catalog.commit), head).await?;
            }
        }
        Ok(())
    }
}
