//! The work that is in a run's lanes, for those who only look at it.

use crate::git::Sha;
use crate::run::record::Checkpoint;

/// A parallel branch that is at work, or waits for the others. Both sets of files are trees.
pub struct Unmerged<'a> {
    pub branch: &'a str,
    pub forked_from: Sha,
    pub files: Sha,
}

impl Checkpoint {
    /// The run's files, without the work of any unmerged branch.
    pub fn own_files(&self) -> Sha {
        let main = self.lane(self.state.main().lane()).filter(|_| self.unmerged().next().is_some());
        main.map_or(self.work, |lane| lane.work).files
    }

    /// A branch comes before those that it has forked.
    pub fn unmerged(&self) -> impl Iterator<Item = Unmerged<'_>> {
        let lanes = self.state.tracks.iter().flat_map(|track| {
            let own = track.within().last().and_then(|nest| nest.branch.as_deref());
            let ended = track.fork.iter().flat_map(|fork| &fork.ended);
            let ended = ended.filter_map(|branch| Some((&*branch.id, branch.lane?)));
            own.map(|branch| (branch, track.home_lane())).into_iter().chain(ended)
        });
        lanes.filter_map(|(branch, lane)| {
            let (forked_from, files) = (self.lanes.base_of(lane)?.work.files, self.lane(lane)?.work.files);
            Some(Unmerged { branch, forked_from, files })
        })
    }
}
