//! Finding the slots and events that pipelines listen for, from how things stand on the forge.

use jiff::{SignedDuration, Timestamp};

use super::Look;
use crate::bot::decide::{Occasion, Thread};
use crate::bot::subject::Subject;
use crate::error::Result;
use crate::forge::{Pull, PullState, Push, User};
use crate::git::{Sha, TreeFiles};
use crate::pipeline::{Files, Trigger, Triggers, load};
use crate::run::Reason;

/// A forge records a merge and the push that it makes at nearly the same time.
const SAME_MOMENT: SignedDuration = SignedDuration::from_secs(5);

/// One time that an event happened.
struct Happening {
    at: Timestamp,
    actors: Vec<User>,
    /// The commits between which `on.paths` looks.
    span: Option<(Sha, Sha)>,
}

impl Look<'_> {
    pub(super) async fn occasions(&self) -> Result<Vec<Occasion>> {
        let mut occasions = Vec::new();
        for (path, triggers) in self.catalog.listeners() {
            let is_its_subject = self.scene.subject == Subject::pipeline(path);
            occasions.extend(self.slot(path, triggers).filter(|_| is_its_subject));
            for trigger in triggers.events.iter().filter(|it| **it != Trigger::Push || is_its_subject) {
                occasions.extend(self.event(path, triggers, trigger).await?);
            }
        }
        Ok(occasions)
    }

    fn slot(&self, path: &str, triggers: &Triggers) -> Option<Occasion> {
        let at = triggers.schedule.as_ref()?.last_slot(self.scene.now)?;
        self.triggers_at(path, at).filter(|then| then.schedule == triggers.schedule)?;
        let (run, reason) = (self.scene.subject.run_for_slot(at), Reason::Slot(at));
        Some(Occasion { run, path: path.to_owned(), reason, at, actors: Vec::new(), head: None })
    }

    /// What the pipeline listened for at `time`. One that is added today does not answer yesterday's events.
    fn triggers_at(&self, path: &str, time: Timestamp) -> Option<Triggers> {
        let mirror = &self.desk.mirror;
        let files = TreeFiles::at(mirror, mirror.commit_at(self.catalog.commit, time).ok()??).ok()?;
        Some(load(path, &files.read(path).ok()??, &files).pipeline?.triggers)
    }

    async fn event(&self, path: &str, triggers: &Triggers, trigger: &Trigger) -> Result<Option<Occasion>> {
        let (name, scene) = (trigger.to_string(), &self.scene);
        let source = scene.source().filter(|source| source.is_open());
        let pull = source.and_then(Thread::open_pull);
        // Code from a fork runs only for a command that names its commit.
        if pull.is_some_and(|pull| pull.is_from_fork || pull.author.is(&scene.me.login)) {
            return Ok(None);
        }
        let run_for = |instance: String| scene.subject.run_for_event(path, &name, &instance);
        let head = if *trigger == Trigger::Push { Some(self.catalog.commit) } else { scene.source_tip };
        let (run, head, happening) = match (trigger, source, pull, head) {
            (Trigger::Label(label), Some(source), ..) => {
                let Some((id, happening)) = self.labelling(source, label).await? else { return Ok(None) };
                (run_for(id.to_string()), None, Some(happening))
            }
            (.., Some(head)) if scene.knows(&run_for(head.to_string())) => return Ok(None),
            (Trigger::Push, .., Some(head)) => {
                (run_for(head.to_string()), Some(head), self.push(head).await?)
            }
            (Trigger::PullRequest | Trigger::CheckFailed, _, Some(pull), Some(head)) => {
                (run_for(head.to_string()), Some(head), self.on_pull(trigger, pull, head).await?)
            }
            _ => return Ok(None),
        };
        let Some(Happening { at, actors, span }) = happening else { return Ok(None) };
        let was_listening = || self.triggers_at(path, at).is_some_and(|then| then.events.contains(trigger));
        let is_covered = match span {
            Some((old, new)) => {
                triggers.covers(self.desk.mirror.changed_paths(old, new, &[])?.iter().map(String::as_str))
            }
            None => true,
        };
        let occasion = Occasion { run, path: path.to_owned(), reason: Reason::Event(name), at, actors, head };
        Ok((is_covered && (*trigger == Trigger::Push || was_listening())).then_some(occasion))
    }

    async fn push(&self, head: Sha) -> Result<Option<Happening>> {
        let Some(Push { by, at, before, .. }) =
            self.push_of(&self.desk.repository.default_branch, head).await?
        else {
            return Ok(None);
        };
        // After a force-push the old head may be gone.
        let before = before.filter(|before| self.desk.mirror.tree_of(*before).is_ok());
        let before = before.or(self.desk.mirror.first_parent(head)?);
        Ok(Some(Happening { at, actors: vec![by], span: before.map(|before| (before, head)) }))
    }

    async fn on_pull(&self, trigger: &Trigger, pull: &Pull, head: Sha) -> Result<Option<Happening>> {
        let failed_at = match trigger {
            Trigger::CheckFailed => match self.desk.first_failure(head).await? {
                None => return Ok(None),
                failed_at => failed_at,
            },
            _ => None,
        };
        let Some(Push { by, at, .. }) = self.push_of(&pull.branch, head).await? else { return Ok(None) };
        // Anyone who can read may open a pull request from someone else's branch.
        let actors = vec![by, pull.author.clone()];
        let at = at.max(pull.created_at).max(failed_at.unwrap_or(at));
        let span = if failed_at.is_none() { self.span_of(pull, head).await? } else { None };
        Ok(Some(Happening { at, actors, span }))
    }

    /// The push that made `head`, unless it only merged a pull request of the bot's own.
    async fn push_of(&self, branch: &str, head: Sha) -> Result<Option<Push>> {
        let merges_ours = |push: &Push| {
            let mut pulls = self.scene.threads.iter().filter_map(|thread| thread.pull.as_ref());
            pulls.any(|pull| {
                pull.author.is(&self.scene.me.login)
                    && pull.state == PullState::Merged { by: Some(push.by.clone()) }
                    && pull.closed_at.is_some_and(|at| at.duration_until(push.at).abs() <= SAME_MOMENT)
            })
        };
        Ok(self.desk.forge.last_push(branch).await?.filter(|push| push.after == head && !merges_ours(push)))
    }

    async fn labelling(&self, source: &Thread, label: &str) -> Result<Option<(u64, Happening)>> {
        let is_it = |name: &String| name.to_lowercase() == label.to_lowercase();
        if !source.issue.labels.iter().any(is_it) {
            return Ok(None);
        }
        let labellings = self.desk.forge.labellings(source.number()).await?;
        let Some(latest) = labellings.into_iter().rfind(|added| is_it(&added.label)) else { return Ok(None) };
        Ok(Some((latest.id, Happening { at: latest.at, actors: vec![latest.by], span: None })))
    }

    /// All that a pull request changes.
    async fn span_of(&self, pull: &Pull, head: Sha) -> Result<Option<(Sha, Sha)>> {
        let Some(base) = self.desk.fetch_branch(&pull.base_branch).await? else { return Ok(None) };
        Ok(self.desk.mirror.merge_base(base, head)?.map(|fork_point| (fork_point, head)))
    }
}
