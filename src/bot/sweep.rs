//! A look over a whole repository, for whatever no event has announced.
//!
//! Its requests are conditional, so a repository in which nothing happens costs no rate limit.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::{SignedDuration, Timestamp};

use super::catalog::Catalog;
use super::command::Command;
use super::decide::{LIFETIME, Retirement, SKEW, has_finished};
use super::desk::{Desk, Refs};
use super::stock::{self, Stocked};
use super::subject::Subject;
use super::{Attended, Topic, check};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::{Pushed, Update, branch_ref};
use crate::pipeline::Trigger;
use crate::run::{RunId, Summary};

const MERGE_QUEUE: &str = "refs/heads/gh-readonly-queue/";
/// A forge's times are whole seconds, and some of its lists lag. So what has changed is looked at once
/// more, when this has passed.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);

/// What the last sweep saw.
#[derive(Default)]
pub struct Memory {
    swept_at: Option<Timestamp>,
    topics: HashMap<Topic, Seen>,
}

#[derive(Clone, Copy)]
struct Seen {
    digest: u64,
    /// When it is due its second look.
    settles_at: Option<Timestamp>,
}

/// A digest of all that a look at each topic would depend on.
#[derive(Default)]
struct Survey(HashMap<Topic, DefaultHasher>);

impl Survey {
    fn note(&mut self, topic: Topic, fact: impl Hash) {
        fact.hash(self.0.entry(topic).or_default());
    }
}

impl Memory {
    /// The topics that are due a look.
    fn update(&mut self, survey: Survey, now: Timestamp) -> Vec<Topic> {
        let (before, mut due) = (std::mem::take(&mut self.topics), Vec::new());
        for (topic, digest) in survey.0.into_iter().map(|(topic, facts)| (topic, facts.finish())) {
            let (seen, is_due) = match before.get(&topic).filter(|seen| seen.digest == digest) {
                None => (Seen { digest, settles_at: Some(now + SETTLING) }, true),
                Some(Seen { settles_at: Some(time), .. }) if *time <= now => {
                    (Seen { digest, settles_at: None }, true)
                }
                Some(seen) => (*seen, false),
            };
            due.extend(is_due.then(|| topic.clone()));
            self.topics.insert(topic, seen);
        }
        self.swept_at = Some(now);
        due
    }

    fn next_settling(&self) -> Option<Timestamp> {
        self.topics.values().filter_map(|seen| seen.settles_at).min()
    }
}

impl Desk {
    pub async fn sweep(&self) -> Result<Attended> {
        let (now, mut attended, mut survey) = (Timestamp::now(), Attended::default(), Survey::default());
        let mut memory = self.station.memory.lock().await;
        let since = memory.swept_at.map_or(now - LIFETIME, |last| last - SKEW);
        let is_job = self.outfit.door.job().is_some();
        if !is_job {
            self.survey_changes(since, &mut survey).await?;
        }
        let mut wanted = stock::patterns(None);
        wanted.extend([self.default_ref(), format!("{MERGE_QUEUE}*")]);
        let refs = self.fetch(wanted).await?;
        if !refs.contains_key(&self.default_ref()) {
            return Ok(attended);
        }
        let (catalog, stock) = (self.catalog(&refs).await?, self.stock(&refs));
        if is_job {
            self.survey_frugally(since, &catalog, &mut survey).await?;
        }
        for (id, Stocked { place, summary, stored_at, .. }) in &stock {
            let matters =
                |run: &Summary| !has_finished(run.state().status) || stored_at.duration_until(now) < LIFETIME;
            if let Some(subject) = Subject::of(id).filter(|_| summary.as_ref().is_ok_and(matters)) {
                survey.note(Topic::from(&subject), (place.tip, place.lease.is_some()));
            }
        }
        for (path, triggers) in catalog.listeners() {
            let topic = Topic::from(&Subject::pipeline(path));
            if let Some(schedule) = &triggers.schedule {
                survey.note(topic.clone(), schedule.last_slot(now));
                schedule.next_slot(now).inspect(|next| attended.look_again(*next));
            }
            if triggers.events.contains(&Trigger::Push) {
                survey.note(topic, catalog.commit);
            }
        }
        attended.endure(self.survey_checks(&catalog, &mut survey).await);
        attended.errands = memory.update(survey, now).into_iter().map(|topic| self.errand(topic)).collect();
        memory.next_settling().inspect(|time| attended.look_again(*time));

        if self.outfit.door.reports_validation() {
            attended.endure(self.validate_merge_groups(&catalog, &refs).await);
        }
        // With settings that cannot be read, nobody knows how long runs are to be kept.
        if let Ok(config) = &catalog.config {
            attended.endure(self.remove_old_runs(config, &stock, now).await);
        }
        attended.endure(self.mirror.tidy().await);
        Ok(attended)
    }

    async fn survey_changes(&self, since: Timestamp, survey: &mut Survey) -> Result<()> {
        for issue in self.forge.issues_changed_since(since).await? {
            survey.note(Topic::Thread(issue.number), issue.updated_at);
        }
        Ok(())
    }

    /// A job remembers no earlier sweep, and pays for each look. So it leaves out the threads in which
    /// there is no command, and nothing that a pipeline listens for.
    async fn survey_frugally(&self, since: Timestamp, catalog: &Catalog, survey: &mut Survey) -> Result<()> {
        for (thread, comment) in self.forge.comments_since(since).await? {
            if !comment.author.is(&self.me.login) && Command::find(&comment.body).is_some() {
                survey.note(Topic::Thread(thread), comment.id);
            }
        }
        let events = || catalog.listeners().flat_map(|(_, triggers)| &triggers.events);
        let on_pulls = events().any(|event| *event == Trigger::PullRequest);
        let on_labels = events().any(|event| matches!(event, Trigger::Label(_)));
        if on_pulls || on_labels {
            for issue in self.forge.issues_changed_since(since).await? {
                if issue.is_open && (on_pulls && issue.is_pull || on_labels && !issue.labels.is_empty()) {
                    survey.note(Topic::Thread(issue.number), issue.updated_at);
                }
            }
        }
        Ok(())
    }

    /// A check that fails does not count as a change to its pull request.
    async fn survey_checks(&self, catalog: &Catalog, survey: &mut Survey) -> Result<()> {
        if !catalog.listeners().any(|(_, triggers)| triggers.events.contains(&Trigger::CheckFailed)) {
            return Ok(());
        }
        for pull in self.forge.open_pulls().await?.iter().filter(|pull| !pull.is_from_fork) {
            if let Some(head) = pull.head
                && let Some(failed_at) = self.first_failure(head).await?
            {
                survey.note(Topic::Thread(pull.number), (head, failed_at));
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

    async fn remove_old_runs(
        &self,
        config: &Config,
        stock: &BTreeMap<RunId, Stocked>,
        now: Timestamp,
    ) -> Result<()> {
        let mut doomed = Vec::new();
        for (id, stocked) in stock {
            let Ok(run) = &stocked.summary else { continue };
            let retirement =
                Retirement::of(run.state().status, stocked.stored_at, stocked.is_taken(now), config, now);
            if retirement == Retirement::NotYet {
                continue;
            }
            let mut names = vec![id.run_ref(), id.hidden_ref(), id.patch_ref(), id.lease_ref()];
            if let Some(offer) = run.checkpoint.offer {
                let pull = match offer.pull {
                    Some(number) => Some(self.forge.pull(number).await?),
                    None => None,
                };
                match pull {
                    Some(pull) if pull.state == PullState::Open => continue,
                    Some(pull) if pull.head == Some(offer.commit) => {
                        names.push(branch_ref(&id.review_branch()))
                    }
                    // The branch is the run's result, or has someone's commits.
                    _ => {}
                }
            }
            if retirement == Retirement::Hide {
                doomed.extend(stocked.place.hiding(id));
                continue;
            }
            let refs = self.list_refs(&names).await?;
            if refs.get(&stocked.place.name).copied() == stocked.place.tip {
                doomed.extend(refs.into_iter().map(|(name, tip)| Update { name, from: Some(tip), to: None }));
                self.mirror.delete_ref(&id.run_ref())?;
            }
        }
        if doomed.is_empty() {
            return Ok(());
        }
        match self.push(&doomed).await? {
            Pushed::Done => Ok(()),
            Pushed::Refused(why) => Err(Error::new(format!("the forge refused to remove old runs: {why}"))),
        }
    }
}
