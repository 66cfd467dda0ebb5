//! The step at which branches are merged, and what its agent is shown of them.

use super::{Driver, Running};
use crate::engine::{BEST_ID, CONFLICTS, Merge, Report, TrackId, Trouble};
use crate::error::Result;
use crate::pipeline::{NodeId, Outcome};
use crate::run::Host;
use crate::run::lanes::Lane;
use crate::run::merge::{Candidate, Merged};
use crate::text::{fenced, listed, quoted};

/// Of all the branches' changes together, in a prompt.
const LONGEST_PATCHES: usize = 96 << 10;
const MOST_NAMED: usize = 10;

/// What the merge comes to if no agent says otherwise.
pub(super) struct Plan {
    /// The best first.
    candidates: Vec<Candidate>,
    base: Lane,
    merged: Merged,
    keeps_best: bool,
    is_joined: bool,
}

impl Plan {
    fn is_clean_merge(&self) -> bool {
        !self.keeps_best && self.merged.conflicts.is_empty()
    }

    /// What an agent starts from. Where it has to choose, none of the branches has a head start.
    fn shown(&self) -> Lane {
        if self.is_clean_merge() { self.merged.lane } else { self.base }
    }
}

impl<H: Host> Driver<'_, H> {
    /// The track's lane is in view.
    fn plan(&self, track: TrackId) -> Result<Option<Plan>> {
        let Some(Merge { branches, keeps_best, is_joined }) = self.engine.merge(track) else {
            return Ok(None);
        };
        let candidates: Vec<_> =
            branches.into_iter().filter_map(|branch| self.run.candidate(branch)).collect();
        let own = self.run.checkpoint.lane_in_view();
        let base = candidates.iter().max_by_key(|candidate| candidate.id).map_or(own, |newest| newest.base);
        let good: Vec<_> = candidates.iter().filter(|candidate| candidate.branch.has_succeeded()).collect();
        let merged = match good.first() {
            Some(best) if keeps_best && is_joined => Merged::only(best),
            _ if keeps_best => Merged::nothing(base),
            _ => Merged::all(self.repo, base, &good, &self.host.authorship())?,
        };
        Ok(Some(Plan { candidates, base, merged, keeps_best, is_joined }))
    }

    /// Whether the step is a fan-in's whose agent would have nothing to judge.
    pub(super) fn has_failed_to_join(&self, track: TrackId) -> bool {
        self.engine.merge(track).is_some_and(|merge| !merge.is_joined)
    }

    /// Lays out the files that a fan-in's agent starts from.
    pub(super) fn show_merge(&mut self, track: TrackId) -> Result<()> {
        let Some(plan) = self.plan(track)? else { return Ok(()) };
        self.switch_to(plan.shown())?;
        self.running.entry(track).and_modify(|running| running.plan = Some(plan));
        Ok(())
    }

    /// A section of the prompt of a fan-in's agent.
    pub(super) fn about_branches(&self, track: TrackId) -> Result<Option<String>> {
        let Some(Running { plan: Some(plan), .. }) = self.running.get(&track) else { return Ok(None) };
        let mut sections = vec!["## The parallel branches".to_owned()];
        for Candidate { branch, lane, base, .. } in &plan.candidates {
            let room = LONGEST_PATCHES / plan.candidates.len();
            let changes = match self.repo.patch_within(base.work.files, lane.work.files, room)? {
                patch if patch.is_empty() => "It changed no file.".to_owned(),
                patch => format!(
                    "Its changes, which `git diff {} {}` shows in full:\n\n{}",
                    base.work.files,
                    lane.work.files,
                    fenced("diff", &patch)
                ),
            };
            sections.push(format!("### `{}`: {}\n\n{changes}", branch.id, branch.conclusion.outcome));
        }
        for (branch, paths) in &plan.merged.conflicts {
            let paths = listed(paths.iter().map(String::as_str), MOST_NAMED);
            sections.push(format!("`{branch}` conflicts with the others in {paths}."));
        }
        let choice = match plan.is_clean_merge() {
            true => "the successful branches' changes together. To keep only one branch's",
            false => "none of these changes, and only one branch's can be kept. To name it",
        };
        sections.push(format!(
            "Your folder holds {choice}, add `\"best_id\": \"ID\"` to the JSON object that ends your reply."
        ));
        Ok(Some(sections.join("\n\n")))
    }

    /// Merges, if the track's step is to. `said` is the report of its agent, if one ran.
    pub(super) fn join(&mut self, track: TrackId, said: Option<Report>) -> Result<Report> {
        let joined = self.engine.own_report(track);
        let plan = match &said {
            Some(said) if said.broke => None,
            Some(_) => self.running.get_mut(&track).and_then(|running| running.plan.take()),
            None => self.plan(track)?,
        };
        let Some(plan) = plan else { return Ok(said.unwrap_or(joined)) };
        let named = said.as_ref().and_then(|said| said.updates.text(BEST_ID)).map(|id| id.trim().to_owned());
        let (shown, is_clean, has_agent) = (plan.shown(), plan.is_clean_merge(), said.is_some());
        let mut report = match said {
            Some(said) => with_agents_word(joined, said),
            None => joined,
        };
        let merged = match named.as_deref().filter(|id| !id.is_empty()) {
            None => plan.merged,
            Some(id) => match plan.candidates.iter().find(|it| self.is_called(&it.branch.id, id)) {
                Some(best) => {
                    best.branch.name_as_best(&mut report.updates);
                    Merged::only(best)
                }
                None => {
                    let why = format!("it named {} as the best, which is no branch", quoted(id));
                    return Ok(report.broken_by(why));
                }
            },
        };
        if !has_agent || !is_clean || merged.lane.work.files != shown.work.files {
            // What the agent wrote stays, on top of the files that it chose.
            let mut lane = merged.lane;
            if has_agent {
                lane.work.files =
                    self.repo.overlay(lane.work.files, shown.work.files, self.run.checkpoint.work.files)?;
            }
            self.switch_to(lane)?;
        }
        let lanes = &mut self.run.summary.checkpoint.lanes;
        let mut taken = plan.candidates.iter().filter(|it| merged.taken.contains(&it.branch.id));
        if taken.any(|it| lanes.due_to_publish.contains(&it.id)) {
            lanes.due_to_publish.insert(lanes.in_view());
        }
        self.engine.merged(track, &merged.taken, !merged.conflicts.is_empty());
        Ok(match merged.conflicts.as_slice() {
            [] if plan.is_joined && (plan.keeps_best || named.is_some()) && !merged.taken.is_empty() => {
                Report { notes: format!("kept {}: {}", quoted(&merged.taken[0]), report.notes), ..report }
            }
            [] => report,
            conflicts => in_conflict(report, conflicts),
        })
    }

    fn is_called(&self, branch: &NodeId, name: &str) -> bool {
        self.pipeline
            .node(branch)
            .is_some_and(|node| [&node.id, node.own_id()].iter().any(|id| id.eq_ignore_ascii_case(name)))
    }
}

/// The agent's report, but no better than the join's.
fn with_agents_word(mut joined: Report, mut said: Report) -> Report {
    if said.verdict.outcome == Outcome::Success {
        said.verdict.outcome = joined.verdict.outcome;
    }
    joined.updates.update(said.updates);
    Report {
        updates: joined.updates,
        notes: if said.notes.is_empty() { joined.notes } else { said.notes },
        ..said
    }
}

fn in_conflict(mut report: Report, conflicts: &[(NodeId, Vec<String>)]) -> Report {
    let mut paths: Vec<_> =
        conflicts.iter().flat_map(|(_, paths)| paths.iter().map(String::as_str)).collect();
    paths.sort_unstable();
    paths.dedup();
    let branches = listed(conflicts.iter().map(|(branch, _)| &**branch), MOST_NAMED);
    let why = format!(
        "{branches} could not be merged, for a conflict in {}; a resume runs {} again, on top of the rest",
        listed(paths.iter().copied(), MOST_NAMED),
        if conflicts.len() == 1 { "it" } else { "them" },
    );
    report.updates.set(CONFLICTS, paths.join("\n"));
    Report { trouble: Some(Trouble::Lasting), ..report.broken_by(why) }
}
