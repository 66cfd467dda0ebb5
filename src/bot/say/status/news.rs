//! What has happened to a run, and what to do next.

use super::View;
use crate::bot::RELAY;
use crate::bot::inert::{code, prose};
use crate::bot::say::{gate, reason};
use crate::engine::Status;
use crate::git::{TreeFiles, branch_name};
use crate::pipeline::Files;
use crate::run::{Asked, Delivery, Display, Source};
use crate::text::{fenced, printable};

impl View<'_> {
    pub(super) fn news(&self) -> String {
        let run = self.run;
        let why = reason(run, 1000).map(|reason| format!("**Why:** {reason}.\n\n")).unwrap_or_default();
        let delivery = self.delivery().map(|text| text + self.word_on_ci() + "\n\n").unwrap_or_default();
        let kept = match branch_name(self.stored_as) {
            Some(branch) => format!("on the branch {}", code(branch)),
            None => format!("under the ref {}", code(self.stored_as)),
        };
        let is_left_over = run.has_uncommitted_work(&self.desk.mirror).unwrap_or(false);
        let next = match (run.state().status, run.open_question(), &run.checkpoint.asked) {
            _ if self.is_attended => return format!("{delivery}`/attractor cancel` stops it."),
            (Status::Waiting, Some(question), Some(asked)) => {
                let is_on_source_pull = matches!(self.commission.source, Source::Pull(_));
                let reviews = match asked.display {
                    Display::ReviewPull => Some(format!("By review of #{}", asked.thread)),
                    _ => is_on_source_pull.then(|| "By review".to_owned()),
                };
                return format!(
                    "{delivery}{}\n\n{}",
                    self.place(asked),
                    gate::question(&self.desk.mirror, run, &question, reviews.as_deref())
                );
            }
            (Status::Waiting, None, _) if self.desk.outfit.door.job().is_some() => {
                "The first sweep after that carries it on. `/attractor cancel` ends it.".into()
            }
            (Status::Waiting, None, _) => "It goes on by itself then. `/attractor cancel` ends it.".into(),
            (Status::Running, ..) if self.desk.outfit.door.job().is_some() => {
                "Its job has ended, and the next one carries it on. `/attractor resume` starts one.".into()
            }
            (Status::Running, ..) => "The bot was stopped. It carries the run on when it is back.".into(),
            (Status::Succeeded, ..) if is_left_over => {
                format!("Changes that no commit step took are {kept}. `/attractor commit` publishes them.")
            }
            (Status::Succeeded, ..) if delivery.is_empty() => "It changed nothing.".into(),
            (Status::Succeeded, ..) => String::new(),
            (Status::Cancelled, ..) => {
                let rewind = code(&format!("/attractor rewind {}", run.last_stop()));
                format!("Its work stays {kept}. {rewind} revives it.")
            }
            (Status::Failed, ..) => {
                format!("`/attractor resume` tries that step again. Its work so far is {kept}.")
            }
            _ => format!(
                "`/attractor resume` carries it on, and `/attractor cancel` ends it. Its work so far is {kept}."
            ),
        };
        format!("{why}{delivery}{next}").trim_end().to_owned()
    }

    fn delivery(&self) -> Option<String> {
        let (checkpoint, branch) = (&self.run.checkpoint, code(&self.commission.branch));
        let commit = self.link(checkpoint.published?);
        Some(match checkpoint.delivery.as_ref()? {
            Delivery::Pushed => format!("Published {commit} to {branch}."),
            Delivery::Replayed => format!(
                "Published {commit} to {branch}. The branch had moved, so the commits were replayed on top and \
                 **not retested**."
            ),
            Delivery::Offered { obstacle } => {
                let lead = match obstacle {
                    Some(why) => {
                        format!("**Its commits were not pushed to {branch}:** {}. They", prose(why, 600))
                    }
                    None => "Its commits".into(),
                };
                match checkpoint.offer.and_then(|offer| offer.pull) {
                    Some(pull) => format!("{lead} are offered in #{pull}, up to {commit}."),
                    None => format!("{lead} end at {commit}. {}", self.no_pull()?),
                }
            }
            Delivery::Patch => format!(
                "Nothing is pushed to a fork. To take {commit}, run `git pull {} {}`.{}",
                self.desk.forge.clone_url(),
                self.run.manifest.run.patch_ref(),
                self.patch(),
            ),
        })
    }

    /// A review runs the workflows of its own branch, which may be older than the relay.
    fn word_on_relay(&self, asked: &Asked) -> &'static str {
        let has_relay = |commit| {
            TreeFiles::at(&self.desk.mirror, commit)
                .and_then(|files| files.read(RELAY))
                .is_ok_and(|file| file.is_some())
        };
        let is_relied_on =
            self.desk.outfit.door.job().is_some() && self.run.manifest.pipeline_commit.is_some_and(has_relay);
        if is_relied_on && !has_relay(asked.shown) {
            " This branch is older than the bot's workflows, so after a review, comment `/attractor status` to wake me."
        } else {
            ""
        }
    }

    fn word_on_ci(&self) -> &'static str {
        if self.desk.me.is("github-actions[bot]") && !matches!(self.commission.source, Source::Fork(_)) {
            " **CI does not start by itself** for a push with `GITHUB_TOKEN`. Approve its workflow runs or push \
             again, or give the Action `app-id` and `app-key`."
        } else {
            ""
        }
    }

    /// Where the forge would not open a pull request: why, and how to open it oneself.
    fn no_pull(&self) -> Option<String> {
        let url =
            self.desk.forge.compare_url(&self.commission.branch, &self.run.manifest.run.review_branch());
        let why = prose(self.run.checkpoint.pull_refusal.as_deref()?.trim_end_matches('.'), 400);
        Some(format!("I could not open a pull request: {why}. [Compare the branches]({url})."))
    }

    /// Where a gate's work is to be seen.
    fn place(&self, asked: &Asked) -> String {
        let conflict = asked.source_head.filter(|head| *head != self.run.checkpoint.footing).map(|head| {
            format!(" The new head {} conflicts with the work, so I have not taken it in. Approve to be offered the commits, or cancel and run again.", self.link(head))
        });
        let taken_in = self.run.checkpoint.is_replayed.then(|| {
            format!(
                " They have been moved onto the new head {}, and **not retested**.",
                self.link(self.run.checkpoint.footing)
            )
        });
        let conflict = conflict.or(taken_in).unwrap_or_default();
        match (asked.display, self.commission.source) {
            (Display::ReviewPull, _) => {
                format!("**Review the changes in #{}.**{conflict}{}", asked.thread, self.word_on_relay(asked))
            }
            (Display::NoChanges, Source::Pull(_)) => {
                "**Review this pull request**: the run has no changes of its own to show.".into()
            }
            (Display::NoChanges, _) => "**Answer here**: the run has no changes to show.".into(),
            (Display::Patch, source) => {
                let who = match source {
                    Source::Pull(_) => {
                        " A review counts from whoever started the run or a listed approver; others use a command."
                    }
                    _ => "",
                };
                let no_pull = self.no_pull().map(|why| format!(" {why}")).unwrap_or_default();
                format!("**Review these changes.**{who}{conflict}{no_pull}{}", self.patch())
            }
        }
    }

    fn patch(&self) -> String {
        let Some(patch) = &self.patch else { return String::new() };
        let rest = format!(
            "\n\n**That is only the start.** All of it is in the checkpoint {}.",
            self.link(self.run.tip)
        );
        format!("\n\n{}{}", fenced("diff", &printable(patch)), if patch.ends_with('…') { &rest } else { "" })
    }
}
