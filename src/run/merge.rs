//! The branches' lanes, made into one.

use super::Run;
use super::lanes::Lane;
use crate::engine::{Branch, LaneId};
use crate::error::Result;
use crate::git::{Authorship, Overlap, Replayed, Repo};
use crate::pipeline::NodeId;

/// A branch that has work to offer.
pub struct Candidate {
    pub branch: Branch,
    pub id: LaneId,
    pub lane: Lane,
    pub base: Lane,
}

pub struct Merged {
    pub lane: Lane,
    pub taken: Vec<NodeId>,
    /// Each branch that was left out, with the paths that are in its way.
    pub conflicts: Vec<(NodeId, Vec<String>)>,
}

impl Merged {
    pub fn nothing(base: Lane) -> Self {
        Self { lane: base, taken: Vec::new(), conflicts: Vec::new() }
    }

    pub fn only(candidate: &Candidate) -> Self {
        Self { taken: vec![candidate.branch.id.clone()], ..Self::nothing(candidate.lane) }
    }

    /// As many of them as go together. Where two conflict, the one that comes first is taken.
    pub fn all(repo: &Repo, base: Lane, candidates: &[&Candidate], by: &Authorship) -> Result<Self> {
        let mut merged = Self::nothing(base);
        for candidate in candidates {
            let branch = candidate.branch.id.clone();
            match merged.with(repo, candidate, by)? {
                Ok(lane) => {
                    merged.lane = lane;
                    merged.taken.push(branch);
                }
                Err(paths) => merged.conflicts.push((branch, paths)),
            }
        }
        Ok(merged)
    }

    fn with(&self, repo: &Repo, theirs: &Candidate, by: &Authorship) -> Result<Result<Lane, Vec<String>>> {
        // A branch's gate may have moved it onto a new head. Then all three sides must stand on the newest.
        let has_moved = theirs.lane.footing != theirs.base.footing
            && !repo.contains(self.lane.footing, theirs.lane.footing)?;
        let footing = if has_moved { theirs.lane.footing } else { self.lane.footing };
        let mut sides = [theirs.base, self.lane, theirs.lane];
        for side in sides.iter_mut().filter(|side| side.footing != footing) {
            match repo.replay(side.work, side.footing, footing, Overlap::Merge, &by.committer)? {
                Replayed::Done(work) => *side = Lane { work, footing },
                Replayed::Conflict(paths) => return Ok(Err(paths)),
            }
        }
        let [base, _, theirs] = sides.map(|side| side.work.head);
        let from = if repo.contains(theirs, base)? { base } else { footing };
        Ok(match repo.combine(sides.map(|side| side.work), from, by)? {
            Replayed::Done(work) => Ok(Lane { work, footing }),
            Replayed::Conflict(paths) => Err(paths),
        })
    }
}

impl Run {
    pub(super) fn candidate(&self, branch: &Branch) -> Option<Candidate> {
        let id = branch.lane?;
        let (lane, base) = (self.checkpoint.lane(id)?, self.checkpoint.lanes.base_of(id)?);
        Some(Candidate { branch: branch.clone(), id, lane, base })
    }
}
