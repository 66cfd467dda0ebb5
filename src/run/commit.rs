//! The commit step's message, and the commit that a reviewer is shown ahead of it.

use super::{Host, Question, Run};
use crate::engine::paths::distances;
use crate::engine::{Selection, Track};
use crate::error::Result;
use crate::git::{Repo, Sha, Work};
use crate::pipeline::{Commit, Kind};
use crate::text::{clip, one_line, printable};

const LONGEST_SUBJECT: usize = 72;
const LONGEST_MESSAGE: usize = 16 << 10;
/// How much of the diff an agent is given to write the message from.
const LONGEST_DIFF: usize = 100 << 10;

impl Run {
    /// `commit_message`; else the agent's reply; else the goal.
    pub(super) fn commit_message(
        &self,
        host: &impl Host,
        step: Option<&Commit>,
        reply: &str,
        track: &Track,
    ) -> String {
        let given = step.and_then(|step| step.message.as_deref()).map(|message| self.expand(message, track));
        let candidates =
            [given.unwrap_or_default(), unfenced(reply).to_owned(), from_goal(&self.manifest.goal)];
        let written = candidates
            .into_iter()
            .map(|message| printable(&message))
            .find(|message| !message.trim().is_empty());
        let written =
            written.unwrap_or_else(|| format!("Run the {} pipeline", one_line(&self.manifest.pipeline, 50)));
        host.commit_message(self, format!("{}\n", clip(written.trim(), LONGEST_MESSAGE)))
    }

    /// A real commit of all the work so far, worded as the commit step after an approval would word it.
    pub fn propose(&self, repo: &Repo, host: &impl Host, question: &Question<'_>) -> Result<Sha> {
        let nodes = &self.pipeline().nodes;
        let approved = question.choices.select(&Selection::Approve).map(|choice| choice.edge.to);
        let ahead = distances(nodes.len(), approved, |index| nodes[index].targets());
        let commit_steps = nodes.iter().zip(ahead).filter_map(|(node, distance)| match &node.kind {
            Kind::Commit(step) => Some((distance?, step)),
            _ => None,
        });
        let next = commit_steps.min_by_key(|(distance, _)| *distance).map(|(_, step)| step);
        Ok(self.commit_everything(repo, host, next)?.head)
    }

    pub fn has_uncommitted_work(&self, repo: &Repo) -> Result<bool> {
        Ok(repo.tree_of(self.checkpoint.work.head)? != self.checkpoint.work.files)
    }

    /// Commits and publishes what no commit step took. The caller holds the run's lock or lease.
    pub async fn commit_rest(&mut self, repo: &Repo, host: &impl Host) -> Result<()> {
        self.summary.checkpoint.work = self.commit_everything(repo, host, None)?;
        self.store(repo)?;
        host.publish(self, self.checkpoint.work.head).await?;
        self.store(repo)
    }

    /// Adds a checkpoint for what a host has recorded.
    pub fn store(&mut self, repo: &Repo) -> Result<()> {
        self.save(repo, None)
    }

    fn commit_everything(&self, repo: &Repo, host: &impl Host, step: Option<&Commit>) -> Result<Work> {
        let message = self.commit_message(host, step, "", self.state().current());
        let offered = self.checkpoint.offer.map(|offer| offer.commit);
        repo.commit_work(self.checkpoint.work, &[], &message, &host.authorship(), offered)
    }

    /// The start of the diff that `step` would commit. Empty if it would commit nothing.
    pub(super) fn diff_for(&self, repo: &Repo, step: &Commit) -> Result<String> {
        let (work, head) = (self.checkpoint.work, repo.tree_of(self.checkpoint.work.head)?);
        repo.patch_within(head, repo.with_changes(head, work.files, &step.paths)?, LONGEST_DIFF)
    }
}

fn from_goal(goal: &str) -> String {
    let subject = one_line(goal.trim().lines().next().unwrap_or_default(), LONGEST_SUBJECT);
    if subject == goal.trim() { subject } else { format!("{subject}\n\n{}", goal.trim()) }
}

/// Models often wrap the whole message in a code fence.
fn unfenced(reply: &str) -> &str {
    let fenced = reply.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    fenced.map_or(reply, |(_language, inside)| inside)
}
