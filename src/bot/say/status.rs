//! The one comment that shows a run, and the check that mirrors it.

mod news;
mod steps;

use super::notices::occasion;
use super::{goal, standing};
use crate::bot::check;
use crate::bot::desk::Desk;
use crate::bot::inert::code;
use crate::engine::Status;
use crate::error::{Error, Result};
use crate::forge::{Check, CheckState};
use crate::git::Sha;
use crate::render;
use crate::run::{Asked, Commission, Delivery, Display, Hazard, Reason, Run};
use crate::text::{clip, counted, fenced, printable};

/// In bytes, and so under a forge's 65,536 characters. The table and the diagram share what is left.
const LONGEST_COMMENT: usize = 60_000;
const LONGEST_PATCH: usize = 16_000;
const LONGEST_WITHHELD: usize = 4_000;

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
            steps::failure(run).filter(|_| shows_failure),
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
