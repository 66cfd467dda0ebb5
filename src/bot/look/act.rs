//! Doing what was decided. Whatever takes time is claimed here, and left to a worker.

use futures_util::future::OptionFuture;

use super::Look;
use super::launch::calls_agents;
use crate::bot::board::Board;
use crate::bot::decide::{Action, Intent, Sighting, Verdict, Vote};
use crate::bot::dibs::Once;
use crate::bot::marker::Marker;
use crate::bot::say::{self, Remark};
use crate::bot::worker::Task;
use crate::error::Result;
use crate::forge::Comment;
use crate::run::{Cause, RunId};

impl Look<'_> {
    pub async fn act(&mut self, actions: Vec<Action>) {
        let mut carried = Vec::new();
        for action in actions {
            let done = match action {
                Action::Reply { thread, marker, to, remark } => {
                    self.say_once(thread, &marker, &say::reply(&to, &remark)).await
                }
                Action::Tell { thread, comment, query } => self.tell(thread, &comment, query).await,
                Action::Start { comment, words } => self.start(&comment, &words).await,
                Action::Seize { occasion } => self.seize(occasion).await,
                Action::Skip { occasion, run } => self.skip(occasion, run).await,
                Action::Carry { run, intent, receipts } => {
                    carried.push(run);
                    self.carry(run, intent, receipts).await
                }
            };
            self.attended.endure(done);
        }
        for run in (0..self.scene.runs.len()).filter(|run| !carried.contains(run)) {
            let done = self.watch_over(run).await;
            self.attended.endure(done);
        }
    }

    /// Gives a command its last reply.
    pub(super) async fn settle(&mut self, thread: u64, command: &Comment, remark: &Remark) -> Result<()> {
        let marker = Marker::Settled(Cause::Comment(command.id));
        self.say_once(thread, &marker, &say::reply(&command.author.login, remark)).await
    }

    pub(super) async fn say_once(&mut self, thread: u64, marker: &Marker, text: &str) -> Result<()> {
        let said = self.desk.say_once(thread, marker, text).await?;
        self.check_later(&said);
        Ok(())
    }

    /// Whoever is doing it may die first.
    fn check_later<T>(&mut self, deed: &Once<T>) {
        if let Once::Theirs(until) = deed {
            self.attended.look_again(*until);
        }
    }

    /// Sets the alarm for a run that needs nothing now, and shows it if its worker died before it could.
    async fn watch_over(&mut self, run: usize) -> Result<()> {
        let (scene, seen) = (&self.scene, &self.scene.runs[run]);
        let show_at = scene.show_at(run);
        let times = [
            seen.gate().and_then(|(it, _)| it.deadline),
            seen.run.state().rests_until(),
            seen.lease.as_ref().map(|it| it.expires),
            show_at,
        ];
        if let Some(next) = times.into_iter().flatten().filter(|time| *time > scene.now).min() {
            self.attended.look_again(next);
        }
        // Our own worker may be waiting for the forge to take the same words.
        if show_at.is_some_and(|time| time <= scene.now) && !self.desk.station.is_working_on(seen.id()) {
            let (desk, marker) = (self.desk, Marker::Status(seen.id().clone(), seen.run.tip));
            let find = async || match scene.where_followed(seen) {
                Some(home) => Ok(desk.said(home, &marker).await?.map(drop)),
                None => Ok(None),
            };
            let show = async || self.board(seen.id()).announce(desk, &seen.run, &seen.place.name).await;
            let shown = desk.station.caller.once(desk, &marker, find, show).await?;
            self.check_later(&shown);
        }
        Ok(())
    }

    pub(super) fn board(&self, run: &RunId) -> Board {
        Board::new(self.scene.status_comments(run).map(|(thread, comment, _)| (thread.number(), comment)))
    }

    async fn carry(&mut self, at: usize, intent: Intent, receipts: Vec<u64>) -> Result<()> {
        let counted = OptionFuture::from(intent.is_work().then(|| self.count()));
        let (counted, task) = tokio::join!(counted, self.task(&self.scene.runs[at], intent));
        if let Some(counted) = counted {
            self.ahead.usage = Some(counted?);
            let calls_agents = calls_agents(self.scene.runs[at].run.pipeline());
            if let Some(shortage) = self.shortage(false, calls_agents).await? {
                let seen = &self.scene.runs[at];
                let (id, home) = (seen.id().clone(), self.scene.where_followed(seen));
                return self.queue(&id, home, shortage).await;
            }
        }
        let (desk, seen, task) = (self.desk, &self.scene.runs[at], task?);
        let (run, attempt) = (seen.inherited(receipts.clone())?, seen.lost_workers() + 1);
        let acknowledging = async {
            for comment in receipts {
                desk.courtesy(desk.forge.acknowledge(comment).await);
            }
        };
        tokio::join!(acknowledging, self.claim(run, seen.place.clone(), attempt, task)).1?.map_or(Ok(()), Err)
    }

    async fn task(&self, seen: &Sighting, intent: Intent) -> Result<Task> {
        Ok(match intent {
            Intent::Cancel(reason) => Task::Cancel(reason),
            Intent::Hold(reason) => Task::Hold(reason),
            Intent::Resume => Task::Drive,
            Intent::Answer(votes) => Task::Answer(self.verdict(seen, votes).await?),
            Intent::AskAgain => Task::AskAgain,
            Intent::Rewind(node) => Task::Rewind(node),
            Intent::Commit => Task::Commit,
        })
    }

    /// The deciding votes as one answer, with all that writers have said in reviews of the work.
    async fn verdict(&self, seen: &Sighting, votes: Vec<Vote>) -> Result<Verdict> {
        let (forge, mut remarks) = (&self.desk.forge, Vec::new());
        for (thread, review) in self.scene.unheard_reviews(seen) {
            if !votes.iter().any(|vote| vote.cause == Cause::Review(review.id)) {
                if review.is_dismissed || !forge.can_write(&review.author.login).await? {
                    continue;
                }
                let remark = Some(review.body.trim()).filter(|body| !body.is_empty());
                remarks.extend(remark.map(|remark| format!("{}: {remark}", review.author.login)));
            }
            let comments = match &self.ahead.inline_comments {
                Some((of, comments)) if *of == (thread, review.id) => comments,
                _ => &forge.inline_comments(thread, review.id).await?,
            };
            remarks.extend(comments.iter().map(say::inline_comment));
        }
        Verdict::of(&self.scene, seen, votes, remarks)
    }
}
