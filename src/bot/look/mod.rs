//! One look at a subject: read the forge and the run refs, decide, and act.

mod access;
mod act;
mod ahead;
mod dispatched;
mod launch;
mod leave;
mod occasions;
mod runs;
mod start;
mod tell;
mod threads;

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

pub use threads::Hinted;

use super::Attended;
use super::catalog::Catalog;
use super::command::Command;
use super::decide::{Scene, Thread};
use super::desk::{Desk, Refs};
use super::lease::ADMITTED;
use super::marker::Marker;
use super::stock;
use super::subject::Subject;
use super::sweep::Fact;
use crate::error::Result;
use crate::forge::webhook::Clue;
use crate::forge::{Comment, Pull};
use crate::git::branch_ref;
use crate::run::RunId;
use ahead::Ahead;

struct Look<'a> {
    desk: &'a Desk,
    refs: Refs,
    catalog: Arc<Catalog>,
    scene: Scene,
    ahead: Ahead,
    attended: Attended,
}

impl Desk {
    /// Unless it `minds_events`, a thread in which the bot has no part costs no fetch.
    pub async fn look_at_thread(
        &self,
        hinted: Option<Hinted>,
        clue: &Clue,
        minds_events: bool,
    ) -> Result<Attended> {
        let Some(hinted) = hinted else { return Ok(Attended::default()) };
        let (thread, number) = (&hinted.thread, hinted.thread.number());
        let subject = match (&thread.pull, Marker::of_issue(&thread.issue, &self.me)) {
            (Some(pull), _) => Subject::of_review_branch(&pull.branch)
                .filter(|_| !pull.is_from_fork)
                .unwrap_or(Subject::Pull(number)),
            (None, Some(Marker::Home(subject))) => subject,
            (None, _) => Subject::Issue(number),
        };
        let has_spoken = |it: &Comment| it.author.is(&self.me.login) || Command::find(&it.body).is_some();
        let has_events =
            minds_events && thread.is_open() && (thread.pull.is_some() || !thread.issue.labels.is_empty());
        if !has_events && !thread.comments.iter().any(has_spoken) && subject.thread() == Some(number) {
            return Ok(Attended::default());
        }
        self.look(subject, Some(hinted), clue).await
    }

    pub async fn look(&self, subject: Subject, hinted: Option<Hinted>, clue: &Clue) -> Result<Attended> {
        let (hinted, source) = hinted.map(|Hinted { thread, source }| (thread, source)).unzip();
        let (number, open_pull) =
            (hinted.as_ref().map(Thread::number), hinted.as_ref().and_then(Thread::open_pull).cloned());
        let is_source = |it: &Thread| Some(it.number()) == subject.thread() && subject.thread() != number;
        let known = hinted.into_iter().chain(source.flatten().filter(is_source)).collect();
        let mut look = self.survey(subject, known).await?;
        let validated = async {
            match open_pull.filter(|_| self.outfit.door.reports_validation()) {
                Some(pull) => look.keep_validated(&pull).await,
                None => Ok(()),
            }
        };
        let (threads, ahead, validated) =
            tokio::join!(look.runs_threads(), look.read_ahead(number, clue), validated);
        look.ahead = ahead;
        look.take_in(threads?).await?;
        look.attended.endure(validated);
        let occasions = look.occasions().await;
        look.scene.occasions = look.attended.endure(occasions).unwrap_or_default();
        let (accesses, troubles) = look.accesses().await;
        look.attended.troubles.extend(troubles);
        look.act(look.scene.decide(&accesses)).await;
        if look.attended.troubles.is_empty() {
            self.station.memory.lock().await.look(&look.facts(number), self.began, Timestamp::now());
        }
        Ok(look.attended)
    }

    /// Reads a subject's own threads, but for those that are `known`, and its runs.
    async fn survey(&self, subject: Subject, known: Vec<Thread>) -> Result<Look<'_>> {
        let now = Timestamp::now();
        let threads = self.home_threads(&subject, known, now).await?;
        let source = threads.iter().find(|thread| Some(thread.number()) == subject.thread());
        let source_pull = source.and_then(|thread| thread.pull.as_ref());
        let source_ref = source_pull.map(head_ref);
        let branch = source_pull.map_or(&self.repository.default_branch, |pull| &pull.branch).clone();

        // The refs are read after the comments, so that they are never older than a status comment.
        let mut wanted = stock::patterns(Some(&subject));
        wanted.extend([self.default_ref(), branch_ref(&format!("{}{subject}-*", RunId::REVIEW_PREFIX))]);
        wanted.extend(source_ref.clone());
        wanted.push(ADMITTED.into());
        let refs = self.fetch(wanted).await?;
        let catalog = self.catalog(&refs).await?;
        let scene = Scene {
            me: self.me.clone(),
            now,
            subject,
            config: catalog.config.as_ref().cloned().unwrap_or_default(),
            threads,
            branch,
            source_tip: source_ref.and_then(|name| refs.get(&name).copied()),
            runs: Vec::new(),
            stored: HashSet::new(),
            distrusted: Vec::new(),
            occasions: Vec::new(),
        };
        let mut look =
            Look { desk: self, refs, catalog, scene, ahead: Ahead::default(), attended: Attended::default() };
        look.sight_runs();
        Ok(look)
    }
}

impl Look<'_> {
    /// What this look has dealt with. An open pull request has been validated only if it was the `hinted` one.
    fn facts(&self, hinted: Option<u64>) -> Vec<Fact> {
        let Scene { threads, runs, subject, now, .. } = &self.scene;
        let threads = threads.iter().filter(|it| it.open_pull().is_none() || Some(it.number()) == hinted);
        let runs = runs.iter().map(|seen| Fact::of_run(subject.into(), &seen.place));
        threads.map(|thread| Fact::of_thread(&thread.issue, *now)).chain(runs).collect()
    }
}

/// A fork's branch is in another repository, and one of its name here would be someone else's.
fn head_ref(pull: &Pull) -> String {
    if pull.is_from_fork { format!("refs/pull/{}/head", pull.number) } else { branch_ref(&pull.branch) }
}
