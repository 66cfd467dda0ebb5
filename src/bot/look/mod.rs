//! One look at a subject: read the forge and the run refs, decide, and act.

mod act;
mod dispatched;
mod leave;
mod occasions;
mod start;
mod tell;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use jiff::Timestamp;

use super::Attended;
use super::catalog::Catalog;
use super::command::Command;
use super::decide::{Access, Accesses, LIFETIME, Scene, Sighting, Thread, Usage};
use super::desk::{Desk, Refs};
use super::lease::{ADMITTED, Admission};
use super::marker::Marker;
use super::stock::{self, Stocked};
use super::subject::Subject;
use crate::error::{Error, Result};
use crate::forge::{Forge, Patience, Pull, User};
use crate::git::{Overlap, Replayed, Sha, Work, branch_ref};
use crate::run::{Display, Run, RunId};

/// Runs that have ended are opened only if they are among a subject's latest.
const LATEST_RUNS: usize = 20;
/// A command or an answer is refused for good if the check fails, so a short outage is waited out.
const TO_CHECK_ACCESS: Duration = Duration::from_secs(10);

struct Look<'a> {
    desk: &'a Desk,
    refs: Refs,
    catalog: Arc<Catalog>,
    scene: Scene,
    /// Read when a run first needs a worker.
    usage: Option<(Usage, Admission)>,
    attended: Attended,
}

impl Desk {
    /// Unless it `minds_events`, a thread in which the bot has no part costs no fetch.
    pub async fn look_at_thread(&self, thread: Option<Thread>, minds_events: bool) -> Result<Attended> {
        let Some(thread) = thread else { return Ok(Attended::default()) };
        let number = thread.number();
        let subject = match (&thread.pull, Marker::of_issue(&thread.issue, &self.me)) {
            (Some(pull), _) => {
                let run = RunId::of_review_branch(&pull.branch).filter(|_| !pull.is_from_fork);
                run.as_ref().and_then(Subject::of).unwrap_or(Subject::Pull(number))
            }
            (None, Some(Marker::Home(subject))) => subject,
            (None, _) => Subject::Issue(number),
        };
        let has_spoken =
            |it: &crate::forge::Comment| it.author.is(&self.me.login) || Command::find(&it.body).is_some();
        let has_events =
            minds_events && thread.is_open() && (thread.pull.is_some() || !thread.issue.labels.is_empty());
        if !has_events && !thread.comments.iter().any(has_spoken) && subject.thread() == Some(number) {
            return Ok(Attended::default());
        }
        self.look(subject, Some(thread)).await
    }

    pub async fn look(&self, subject: Subject, hinted: Option<Thread>) -> Result<Attended> {
        let open_pull = hinted.as_ref().filter(|it| it.is_open()).and_then(|it| it.pull.clone());
        let mut look = self.survey(subject, hinted).await?;
        look.read_runs_threads().await?;
        let occasions = look.occasions().await;
        look.scene.occasions = look.attended.endure(occasions).unwrap_or_default();
        let validated = async {
            match open_pull.filter(|_| self.outfit.door.reports_validation()) {
                Some(pull) => look.keep_validated(&pull).await,
                None => Ok(()),
            }
        };
        let ((accesses, troubles), validated) = tokio::join!(look.accesses(), validated);
        look.attended.troubles.extend(troubles.into_iter().chain(validated.err()));
        let actions = look.scene.decide(&accesses);
        look.act(actions).await;
        Ok(look.attended)
    }

    /// Reads a subject's own threads and its runs.
    async fn survey(&self, subject: Subject, hinted: Option<Thread>) -> Result<Look<'_>> {
        let now = Timestamp::now();
        let mut threads = self.home_threads(&subject, hinted, now).await?;
        threads.dedup_by_key(|thread| thread.number());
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
        let mut look = Look { desk: self, refs, catalog, scene, usage: None, attended: Attended::default() };
        look.sight_runs();
        Ok(look)
    }

    /// The subject's own pull request or issues, and the thread that was hinted at, in order.
    async fn home_threads(
        &self,
        subject: &Subject,
        hinted: Option<Thread>,
        now: Timestamp,
    ) -> Result<Vec<Thread>> {
        let mut threads = Vec::from_iter(hinted);
        if let Some(number) = subject.thread() {
            if threads.iter().all(|thread| thread.number() != number) {
                threads.extend(thread(&*self.forge, number, matches!(subject, Subject::Pull(_))).await?);
            }
        } else {
            // One that was closed today may hold the receipt for a slot.
            let mut issues = self.forge.open_issues_by(&self.me.login).await?;
            issues.extend(self.forge.issues_changed_since(now - LIFETIME).await?);
            let home = Some(Marker::Home(subject.clone()));
            for issue in issues.into_iter().filter(|issue| Marker::of_issue(issue, &self.me) == home) {
                threads.extend(thread(&*self.forge, issue.number, false).await?);
            }
        }
        threads.sort_by_key(Thread::number);
        Ok(threads)
    }
}

/// One that is `known_as_pull` takes a single round trip.
pub async fn thread(forge: &dyn Forge, number: u64, known_as_pull: bool) -> Result<Option<Thread>> {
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

/// A fork's branch is in another repository, and one of its name here would be someone else's.
fn head_ref(pull: &Pull) -> String {
    if pull.is_from_fork { format!("refs/pull/{}/head", pull.number) } else { branch_ref(&pull.branch) }
}

impl Look<'_> {
    fn sight_runs(&mut self) {
        let mut stock = Vec::from_iter(self.desk.stock(&self.refs));
        stock.retain(|(id, _)| Subject::of(id).as_ref() == Some(&self.scene.subject));
        stock.sort_by_key(|(_, stocked)| stocked.summary.as_ref().ok().map(|run| run.manifest.started_at));
        let first_of_latest = stock.len().saturating_sub(LATEST_RUNS);
        for (position, (id, stocked)) in stock.into_iter().enumerate() {
            self.scene.stored.insert(id.clone());
            let has_ended = stocked.summary.as_ref().is_ok_and(|run| run.state().status.is_final());
            if has_ended && position < first_of_latest && !self.scene.is_recent(stocked.stored_at) {
                continue;
            }
            match self.sight(&id, stocked) {
                Ok(seen) => self.scene.runs.push(seen),
                Err(why) => {
                    tracing::warn!(run = %id, "not trusted: {}", crate::text::one_line(&why.to_string(), 300));
                    self.scene.distrusted.push((id, why.to_string()));
                }
            }
        }
    }

    fn sight(&self, id: &RunId, stocked: Stocked) -> Result<Sighting> {
        let (mirror, is_taken) = (&self.desk.mirror, stocked.is_taken(self.scene.now));
        let run = Run::open(mirror, stocked.summary?)?;
        // An earlier checkpoint is genuine too, but to go on from it would spend its answers twice.
        let is_behind = |shown: Sha| !mirror.contains(run.tip, shown).unwrap_or(false);
        if self.scene.status_comments(id).any(|(.., shown)| is_behind(shown)) {
            return Err(Error::new("its branch was moved back from the checkpoint that its comment shows"));
        }
        let commission = run.manifest.origin.commission().cloned();
        Ok(Sighting {
            commission: commission.ok_or_else(|| Error::new("it was started in a terminal"))?,
            place: stocked.place,
            stored_at: stocked.stored_at,
            lease: stocked.lease,
            is_taken,
            has_unpublished_work: run.has_uncommitted_work(mirror)?,
            review_tip: self.refs.get(&branch_ref(&id.review_branch())).copied(),
            is_offer_on_source: self.is_offer_on_source(&run)?,
            run,
        })
    }

    /// Whether merging what the gate shows into the source's branch would change nothing.
    fn is_offer_on_source(&self, run: &Run) -> Result<bool> {
        let (mirror, footing) = (&self.desk.mirror, run.checkpoint.footing);
        let asked = run.checkpoint.asked.as_ref().filter(|asked| asked.display == Display::ReviewPull);
        let moved = asked.zip(self.scene.source_tip).filter(|(asked, tip)| asked.source_head != Some(*tip));
        let Some((asked, tip)) = moved.filter(|_| run.open_question().is_some()) else { return Ok(false) };
        if mirror.contains(tip, asked.shown)? {
            return Ok(true);
        }
        // A squash or a rebase has made other commits of it.
        let changes = Work { files: mirror.files_at(asked.shown)?, ..mirror.work_at(footing)? };
        let merged = mirror.replay(changes, footing, tip, Overlap::Merge, &self.desk.identity())?;
        Ok(merged == Replayed::Done(mirror.work_at(tip)?))
    }

    async fn read_runs_threads(&mut self) -> Result<()> {
        let (desk, scene) = (self.desk, &mut self.scene);
        for number in scene.runs_threads() {
            if scene.thread(number).is_none() {
                let is_pull = scene.runs.iter().any(|seen| seen.review_pull() == Some(number));
                scene.threads.extend(thread(&*desk.forge, number, is_pull).await?);
            }
        }
        for thread in scene.gates_pulls() {
            // Read again after the refs, so that a merge is never taken for a new head.
            let number = thread.number();
            let (pull, reviews) = tokio::try_join!(desk.forge.pull(number), desk.forge.reviews(number))?;
            (thread.pull, thread.reviews) = (Some(pull), reviews);
        }
        for run in scene.answered_on_review_pull() {
            scene.runs[run].review_tip = desk.branch_tip(&scene.runs[run].id().review_branch()).await?;
        }
        scene.remove_secrets(&desk.outfit.settings.secrets);
        Ok(())
    }

    /// With the troubles that may pass. An event has nobody to try again after those, so the look must.
    async fn accesses(&self) -> (Accesses, Vec<Error>) {
        let ((people, teams), mut accesses, mut troubles) =
            (self.scene.people(), Accesses::new(), Vec::new());
        for user in people {
            let access = Patience::lasting(TO_CHECK_ACCESS).during(self.access_of(&user, &teams)).await;
            let access = access.unwrap_or_else(|error| {
                let access = Access::unknown(&error, &self.desk.outfit.settings.secrets);
                troubles.extend(error.may_pass().then_some(error));
                access
            });
            accesses.insert(user.login, access);
        }
        (accesses, troubles)
    }

    async fn access_of(
        &self,
        User { login, is_bot, .. }: &User,
        in_question: &HashSet<&str>,
    ) -> Result<Access> {
        // An App is nobody's collaborator. That the settings name it is its grant.
        if *is_bot && self.scene.is_listed_bot(login) {
            return Ok(Access::Writer { teams: HashSet::new() });
        }
        if !self.desk.forge.can_write(login).await? {
            return Ok(Access::Reader);
        }
        let mut teams = HashSet::new();
        for (organisation, team) in in_question.iter().filter_map(|name| name.split_once('/')) {
            if self.desk.forge.is_in_team(organisation, team, login).await? {
                teams.insert(format!("{organisation}/{team}"));
            }
        }
        Ok(Access::Writer { teams })
    }
}
