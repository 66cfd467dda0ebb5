//! What people see of a run: its status comment, its check, and the word to whoever must act next.

use super::desk::Desk;
use super::marker::Marker;
use super::say::{self, View};
use super::subject::Subject;
use crate::engine::Status;
use crate::error::Result;
use crate::forge::{Check, CheckState, PullState};
use crate::git::{Sha, Update, branch_ref};
use crate::pipeline::Kind;
use crate::run::{Commission, Delivery, Display, Run, Source};

pub struct Board {
    /// The run's status comments, each with its thread. Only a run with no source can have several.
    comments: Vec<(u64, u64)>,
    /// What its check last said, and on which commit.
    check: Option<(Sha, CheckState)>,
}

impl Board {
    pub fn new(comments: impl Iterator<Item = (u64, u64)>) -> Self {
        Self { comments: comments.collect(), check: None }
    }

    /// Shows a run that a worker has.
    pub async fn show_progress(&mut self, desk: &Desk, run: &Run, stored_as: &str) {
        let Some(view) = desk.courtesy(View::of(desk, run, stored_as, true)) else { return };
        desk.courtesy(self.write(desk, &view, view.commission.source.thread()).await);
        desk.courtesy(self.mirror(desk, &view).await);
    }

    /// Shows a run that has stopped. An edit notifies nobody, so whoever must act is told; and a run
    /// that has ended tidies up.
    pub async fn announce(&mut self, desk: &Desk, run: &Run, stored_as: &str) -> Result<()> {
        let view = View::of(desk, run, stored_as, false)?;
        let home = desk.home(run, view.commission).await?;
        let is_new = home.is_some_and(|home| self.comments.iter().all(|(thread, _)| *thread != home));
        desk.courtesy(self.mirror(desk, &view).await);
        self.write(desk, &view, home).await?;
        let to_tell = match run.state().status {
            Status::Running => None,
            Status::Waiting => desk.request_review(run, view.commission).await,
            Status::Held | Status::Failed => Some(requester(view.commission)),
            Status::Succeeded | Status::Cancelled => {
                desk.tidy_up(run, view.commission, home).await?;
                let needs_taking =
                    matches!(run.checkpoint.delivery, Some(Delivery::Offered { .. } | Delivery::Patch));
                (needs_taking && run.state().status == Status::Succeeded).then(|| requester(view.commission))
            }
        };
        // A new status comment has already told all who follow the thread.
        if let Some((home, names)) = home.zip(to_tell).filter(|(_, names)| !(is_new && names.is_empty())) {
            desk.say(home, None, &Marker::Notice(run.tip), &say::notice(&names, run)).await?;
        }
        Ok(())
    }

    async fn write(&mut self, desk: &Desk, view: &View<'_>, home: Option<u64>) -> Result<()> {
        let (marker, text) = (Marker::Status(view.run.manifest.run.clone(), view.run.tip), view.comment());
        for (thread, comment) in &self.comments {
            desk.say(*thread, Some(*comment), &marker, &text).await?;
        }
        if let Some(home) = home.filter(|home| self.comments.iter().all(|(thread, _)| thread != home)) {
            self.comments.push((home, desk.say(home, None, &marker, &text).await?));
        }
        Ok(())
    }

    /// The check changes only with the run's status, since each change costs rate limit.
    async fn mirror(&mut self, desk: &Desk, view: &View<'_>) -> Result<()> {
        let checkpoint = &view.run.checkpoint;
        let commit = match view.commission.source {
            Source::Pull(_) => {
                checkpoint.asked.as_ref().and_then(|it| it.source_head).or(Some(checkpoint.footing))
            }
            Source::Fork(_) => Some(checkpoint.footing),
            Source::Issue(_) | Source::Repository => checkpoint.offer.map(|offer| offer.commit),
        };
        let Some(check) = commit.map(|commit| view.check(commit)) else { return Ok(()) };
        match self.check {
            Some(same) if same == (check.commit, check.state) => return Ok(()),
            // Left as it is, the check on the earlier head would never end.
            Some((commit, _)) if commit != check.commit => {
                let state =
                    if check.state == CheckState::Passed { check.state } else { CheckState::Cancelled };
                let title = format!("The run has moved on to {}", check.commit.short());
                desk.forge.report(&Check { state, title, ..view.check(commit) }).await?;
            }
            _ => {}
        }
        desk.forge.report(&check).await?;
        self.check = Some((check.commit, check.state));
        Ok(())
    }
}

fn requester(commission: &Commission) -> Vec<String> {
    commission.requester.iter().map(|person| person.login.clone()).collect()
}

impl Desk {
    /// Where the run is followed. A run with no source has nowhere until it has something to show.
    async fn home(&self, run: &Run, commission: &Commission) -> Result<Option<u64>> {
        let checkpoint = &run.checkpoint;
        let asked_on = checkpoint.asked.as_ref().map(|asked| asked.thread);
        let known = commission.source.thread().or(asked_on).or(checkpoint.offer.and_then(|offer| offer.pull));
        let needs_someone = match run.state().status {
            Status::Waiting => run.open_question().is_some(),
            Status::Held | Status::Failed => true,
            Status::Succeeded => checkpoint.offer.is_some(),
            Status::Running | Status::Cancelled => false,
        };
        if known.is_none() && needs_someone {
            return self.pipeline_issue(&run.valid.sources().path).await.map(Some);
        }
        Ok(known)
    }

    /// The one open issue that a pipeline's own runs share. It is opened if need be.
    pub async fn pipeline_issue(&self, path: &str) -> Result<u64> {
        let (title, text) = say::pipeline_issue(path);
        self.issue_for(&Marker::Home(Subject::pipeline(path)), &title, &text).await
    }

    /// Asks a gate's approvers, or else the requester. Returns those who must be told in a comment instead.
    async fn request_review(&self, run: &Run, commission: &Commission) -> Option<Vec<String>> {
        let (question, asked) = (run.open_question()?, run.checkpoint.asked.as_ref()?);
        let Kind::Gate(gate) = &question.gate.kind else { return None };
        let mut wanted =
            if gate.approvers.is_empty() { requester(commission) } else { gate.approvers.clone() };
        let is_barred = |name: &String| {
            !gate.allows_self_approval
                && requester(commission).iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        wanted.retain(|name| !is_barred(name));
        if wanted.is_empty() {
            return Some(requester(commission));
        }
        if asked.display != Display::ReviewPull && !matches!(commission.source, Source::Pull(_)) {
            return Some(wanted);
        }
        // To ask a pull request's own author would fail the request for everyone.
        let author = self.courtesy(self.forge.pull(asked.thread).await).map(|pull| pull.author);
        let (own, others): (Vec<_>, Vec<_>) =
            wanted.iter().cloned().partition(|name| author.as_ref().is_some_and(|author| author.is(name)));
        if others.is_empty()
            || self.courtesy(self.forge.request_review(asked.thread, &others).await).is_none()
        {
            return Some(wanted);
        }
        (!own.is_empty()).then_some(own)
    }

    async fn tidy_up(&self, run: &Run, commission: &Commission, home: Option<u64>) -> Result<()> {
        if commission.source == Source::Repository && run.state().status == Status::Succeeded {
            let issues =
                self.issues_marked(&Marker::Home(Subject::pipeline(&run.valid.sources().path))).await?;
            // An issue that stands in for the result's pull request stays open.
            for issue in issues.into_iter().filter(|issue| Some(*issue) != home) {
                self.say(issue, None, &Marker::Notice(run.tip), &say::recovered(run)).await?;
                self.forge.close_issue(issue).await?;
            }
        }
        self.withdraw_offer(run).await
    }

    /// Closes the review pull request and deletes its branch, unless they hold work that is nowhere else.
    async fn withdraw_offer(&self, run: &Run) -> Result<()> {
        let (checkpoint, name) = (&run.checkpoint, branch_ref(&run.manifest.run.review_branch()));
        let Some(offer) = checkpoint.offer else { return Ok(()) };
        let is_the_result = match checkpoint.delivery {
            Some(Delivery::Offered { .. }) => true,
            Some(_) => false,
            None => {
                run.state().status == Status::Succeeded
                    && self.mirror.tree_of(offer.commit)? == checkpoint.work.files
            }
        };
        if is_the_result
            || self.list_refs(std::slice::from_ref(&name)).await?.get(&name) != Some(&offer.commit)
        {
            return Ok(());
        }
        // Where the published commit is this one, GitHub marks the pull request as merged by itself.
        if let Some(pull) = offer.pull
            && self.forge.pull(pull).await?.state == PullState::Open
        {
            self.say(pull, None, &Marker::Notice(run.tip), &say::closing(run)).await?;
            self.courtesy(self.forge.close_pull(pull).await);
        }
        self.push(&[Update { name, from: Some(offer.commit), to: None }]).await.map(drop)
    }
}
