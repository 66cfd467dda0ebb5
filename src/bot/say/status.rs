//! The one comment that shows a run, and the check that mirrors it.

use super::notices::occasion;
use super::{gate, reason, standing};
use crate::bot::desk::Desk;
use crate::bot::inert::{block, code, prose};
use crate::bot::{RELAY, check};
use crate::engine::Status;
use crate::error::{Error, Result};
use crate::forge::{Check, CheckState};
use crate::git::{Sha, TreeFiles, branch_name};
use crate::pipeline::{Files, Outcome};
use crate::render;
use crate::run::{Asked, Commission, Delivery, Display, Hazard, Reason, Run, Source, Step};
use crate::text::{clip, counted, dollars, elapsed, fenced, printable};

/// In bytes, and so under a forge's 65,536 characters. The table and the diagram share what is left.
const LONGEST_COMMENT: usize = 60_000;
const LONGEST_PATCH: usize = 16_000;
const LONGEST_WITHHELD: usize = 4_000;
const MOST_ROWS: usize = 40;

pub struct View<'a> {
    desk: &'a Desk,
    pub run: &'a Run,
    pub commission: &'a Commission,
    /// The ref that holds the run.
    stored_as: &'a str,
    /// A worker has the run, whatever its last checkpoint says.
    is_attended: bool,
    /// The work, where no pull request shows it.
    patch: Option<String>,
}

impl<'a> View<'a> {
    pub fn of(desk: &'a Desk, run: &'a Run, stored_as: &'a str, is_attended: bool) -> Result<Self> {
        let commission =
            run.manifest.origin.commission().ok_or_else(|| Error::new("it is a terminal's run"))?;
        let (checkpoint, mirror) = (&run.checkpoint, &desk.mirror);
        let shown = match (run.state().status, &checkpoint.asked, &checkpoint.delivery) {
            _ if is_attended => None,
            (Status::Waiting, Some(Asked { display: Display::Patch, .. }), _) => Some(checkpoint.work.files),
            (Status::Succeeded, _, Some(Delivery::Patch)) => Some(mirror.tree_of(checkpoint.work.head)?),
            _ => None,
        };
        let patch =
            shown.map(|tree| mirror.patch_within(mirror.tree_of(checkpoint.footing)?, tree, LONGEST_PATCH));
        Ok(Self { desk, run, commission, stored_as, is_attended, patch: patch.transpose()? })
    }

    pub fn comment(&self) -> String {
        let (run, (sign, state)) = (self.run, standing(self.run, self.is_attended));
        let shows_failure =
            self.is_attended || !matches!(run.state().status, Status::Succeeded | Status::Waiting);
        let above = [
            Some(format!("### {sign} {} {state}", code(&run.manifest.pipeline))),
            goal(run),
            Some(self.news()),
            render::outlook(run.pipeline(), run.state(), &|id| code(&clip(id, 60))),
            self.withheld(),
            failure(run).filter(|_| shows_failure),
        ];
        let (mut sections, footer) = (Vec::from_iter(above.into_iter().flatten()), self.footer());
        let room = LONGEST_COMMENT.saturating_sub(sections.iter().chain([&footer]).map(String::len).sum());
        let table = self.table(room / 2);
        sections.push(self.diagram(room - table.as_ref().map_or(0, String::len).min(room)));
        sections.extend(table.into_iter().chain(self.spending()).chain([footer]));
        sections.join("\n\n")
    }

    pub fn check(&self, commit: Sha) -> Check {
        let (run, name) = (self.run, format!("attractor/{}", clip(&self.run.manifest.pipeline, 200)));
        let state = match run.state().status {
            _ if self.is_attended => CheckState::Running,
            Status::Running | Status::Waiting | Status::Held => CheckState::Waiting,
            Status::Succeeded => CheckState::Passed,
            Status::Failed => CheckState::Failed,
            Status::Cancelled => CheckState::Cancelled,
        };
        let offered = matches!(run.checkpoint.delivery, Some(Delivery::Offered { .. } | Delivery::Patch));
        let offered =
            if offered && state == CheckState::Passed { ", and its commits wait to be taken" } else { "" };
        Check {
            // No pipeline may pass itself off as the validate check, which a branch may require.
            name: if name.eq_ignore_ascii_case(check::NAME) { format!("{name} (run)") } else { name },
            commit,
            key: run.manifest.run.to_string(),
            state,
            title: format!("The run {}{offered}", standing(run, self.is_attended).1),
            summary: self.desk.without_secrets(&self.comment()),
            annotations: Vec::new(),
            url: Some(self.desk.forge.commit_url(run.tip)),
        }
    }

    fn link(&self, commit: Sha) -> String {
        format!("[`{}`]({})", commit.short(), self.desk.forge.commit_url(commit))
    }

    /// What has happened, and what to do next.
    fn news(&self) -> String {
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
                    gate::question(run, &question, reviews.as_deref())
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
            (Status::Cancelled, ..) => format!("Its work stays {kept}."),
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

    fn withheld(&self) -> Option<String> {
        let withheld = &self.run.checkpoint.withheld;
        let mut patches = String::new();
        let items = withheld.iter().take(10).map(|left_out| {
            let why = match &left_out.hazard {
                Hazard::Secret => "holds a secret",
                Hazard::Oversized => "is over the forge's size limit",
                Hazard::TooLarge => "is too large to store",
                Hazard::Workflow { patch } => {
                    patches.push_str(patch);
                    "is a workflow, which only a person may change"
                }
            };
            format!("\n- {} {why}", code(&left_out.path))
        });
        let mut text =
            format!("**Left out** ({}):\n{}", counted(withheld.len(), "file"), items.collect::<String>());
        if !patches.is_empty() {
            text = format!("{text}\n\n{}", fenced("diff", &printable(&clip(&patches, LONGEST_WITHHELD))));
        }
        (!withheld.is_empty()).then_some(text)
    }

    fn diagram(&self, room: usize) -> String {
        let run = self.run;
        let marks = render::marks(run.state(), run.attempts());
        match render::mermaid_within(run.pipeline(), &marks, room.saturating_sub(100)) {
            Some(drawing) => fenced("mermaid", &drawing),
            None => format!("The run is at {}.", code(&run.state().current().node)),
        }
    }

    /// The latest steps that fit in `room`.
    fn table(&self, mut room: usize) -> Option<String> {
        let steps = self.run.steps.get(1..).filter(|steps| !steps.is_empty())?;
        let has_costs = self.run.state().spent.usd > 0.0;
        let row = |(step, checkpoint): &(Step, Sha)| {
            let outcome = match step.outcome() {
                _ if step.attempt.is_retried => "🔁 retried".into(),
                Outcome::Success => "✅ success".into(),
                Outcome::Fail => "❌ fail".into(),
                other => code(other.as_str()),
            };
            let cost =
                if has_costs { format!(" {} |", step.spending().unwrap_or_default()) } else { String::new() };
            let (node, notes) = (code(&clip(&step.title(), 60)), prose(&step.attempt.notes, 100));
            let by =
                step.attempt.harness.as_deref().map(|name| format!(" by {}", code(name))).unwrap_or_default();
            format!(
                "\n| {node}{by} | {outcome} | {notes} | {} |{cost} {} |",
                elapsed(step.duration()),
                self.link(*checkpoint)
            )
        };
        let fits = |row: &String| room.checked_sub(row.len()).map(|left| room = left).is_some();
        let mut rows: Vec<_> = steps.iter().rev().take(MOST_ROWS).map(row).take_while(fits).collect();
        rows.reverse();
        let earlier = match steps.len() - rows.len() {
            0 => String::new(),
            hidden => format!("After {}:\n\n", counted(hidden, "earlier step")),
        };
        let (cost, rule) = if has_costs { (" Cost |", "--:|") } else { ("", "") };
        Some(format!(
            "{earlier}| Step | Outcome | Notes | Time |{cost} Checkpoint |\n|---|---|---|--:|{rule}---|{}",
            rows.concat()
        ))
    }

    fn spending(&self) -> Option<String> {
        let state = self.run.state();
        let lost: f64 = state.lost_usd.values().sum();
        let lost = if lost > 0.0 {
            format!(", with {} for steps that were cut off", dollars(lost))
        } else {
            String::new()
        };
        (state.spent.usd > 0.0).then(|| format!("It has cost {} in all{lost}.", dollars(state.spent.usd)))
    }

    fn footer(&self) -> String {
        let manifest = &self.run.manifest;
        let cause = match &self.commission.reason {
            Reason::Comment(_) => String::new(),
            reason => format!(" for {}", occasion(reason)),
        };
        let pinned =
            manifest.pipeline_commit.map(|commit| format!(", with the pipeline at {}", self.link(commit)));
        format!(
            "<sub>Run `{}`{cause}, from {}{}.</sub>",
            manifest.run,
            self.link(manifest.base),
            pinned.unwrap_or_default()
        )
    }
}

pub(super) fn goal(run: &Run) -> Option<String> {
    (!run.manifest.goal.is_empty()).then(|| format!("**Goal:** {}", prose(&run.manifest.goal, 300)))
}

/// The end of the latest failure's output, unless that node has since done better.
fn failure(run: &Run) -> Option<String> {
    let steps = || run.steps.iter().rev().map(|(step, _)| step);
    let failed = steps().find(|step| *step.outcome() == Outcome::Fail && !step.excerpt.is_empty())?;
    let latest = steps().find(|step| step.attempt.node == failed.attempt.node)?;
    std::ptr::eq(failed, latest).then(|| {
        format!("The end of what {} printed:\n\n{}", code(&failed.attempt.node), block(&failed.excerpt))
    })
}
