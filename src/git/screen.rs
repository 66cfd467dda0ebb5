//! Takes what must never be pushed out of a worktree's state: its files, its index and its nodes' commits.
//!
//! Only differences from a state that has passed are looked at, so the cost is that of the changes.

mod arrival;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

pub use arrival::Arrival;
use gix::bstr::{BStr, BString, ByteSlice};

use super::checkpoint::RUN_FOLDER;
use super::diff::{Change, Side};
use super::{CommitData, Identity, Repo, Sha, Work};
use crate::error::Result;

/// The rules that a screening applies.
pub trait Inspector {
    type Finding: Clone;

    /// Why this change must be left out, if it must.
    fn inspect(&self, change: &Arrival<'_>) -> Result<Option<Self::Finding>>;

    /// What may be kept of a commit's own text.
    fn censor(&self, text: &str) -> String;
}

pub struct Screened<F> {
    pub work: Work,
    /// The paths that were left out.
    pub findings: BTreeMap<BString, F>,
}

impl Repo {
    /// `captured`, less the changes that `inspector` refuses. It was made from `passed`, which sits on `footing`.
    ///
    /// A refused path goes back to its last good version. Commits that this repository's branches
    /// already had are no node's doing: they stay, and so does a file taken from them by a merge.
    pub fn screen<I: Inspector>(
        &self,
        footing: Sha,
        passed: Work,
        captured: Work,
        inspector: &I,
    ) -> Result<Screened<I::Finding>> {
        let mut screen = Screen {
            repo: self,
            inspector,
            trusted: vec![self.tree_of(footing)?, self.tree_of(passed.head)?, passed.staged, passed.files],
            verdicts: HashMap::new(),
            findings: BTreeMap::new(),
        };
        let (head, merging) = screen.commits(footing, passed, captured)?;
        let (old_head, new_head) = (self.tree_of(passed.head)?, self.tree_of(head)?);
        // If the new head has changed the path, its version is the last good one.
        let last_good = |change: &Change| {
            let committed = self.entry(new_head, change.path.as_ref())?;
            Ok(if committed == self.entry(old_head, change.path.as_ref())? { change.old } else { committed })
        };
        let staged = screen.tree(passed.staged, captured.staged, last_good)?;
        let files = screen.tree(passed.files, captured.files, last_good)?;
        Ok(Screened { work: Work { head, staged, files, merging }, findings: screen.findings })
    }

    /// What a tree has at `path`, unless that is a folder.
    fn entry(&self, tree: Sha, path: &BStr) -> Result<Side> {
        Ok(self.entry_or_folder(tree, path)?.filter(|(mode, _)| !mode.is_tree()))
    }

    fn entry_or_folder(&self, tree: Sha, path: &BStr) -> Result<Side> {
        let found = self.gix.find_tree(tree.0)?.lookup_entry(path.split_str("/"))?;
        Ok(found.map(|entry| (entry.mode(), entry.object_id())))
    }
}

struct Screen<'a, I: Inspector> {
    repo: &'a Repo,
    inspector: &'a I,
    /// Trees whose every file may be pushed.
    trusted: Vec<Sha>,
    /// A change is usually met in a commit, the index and the files, but is read only once.
    verdicts: HashMap<(BString, Side), Option<I::Finding>>,
    findings: BTreeMap<BString, I::Finding>,
}

impl<I: Inspector> Screen<'_, I> {
    /// What HEAD and the other side of a merge become.
    fn commits(&mut self, footing: Sha, passed: Work, captured: Work) -> Result<(Sha, Option<Sha>)> {
        if (captured.head, captured.merging) == (passed.head, passed.merging) {
            return Ok((passed.head, passed.merging));
        }
        // Being stored here proves nothing, as a capture stores all that it finds. Being reachable does.
        let mut known = self.repo.shared_commits()?;
        known.extend([footing, passed.head].into_iter().chain(passed.merging));
        let (mut own, mut reached) = (Vec::new(), HashSet::new());
        for tip in [captured.head].into_iter().chain(captured.merging) {
            for id in self.repo.commits_since(tip, &known)? {
                let commit = self.repo.read_commit(id)?;
                reached.extend(commit.parents.iter().copied());
                own.push((id, commit));
            }
            reached.insert(tip);
            known.push(tip);
        }
        own.iter().for_each(|(id, _)| _ = reached.remove(id));
        for existing in reached {
            self.trusted.push(self.repo.tree_of(existing)?);
        }
        let mut successors = HashMap::new();
        for (id, commit) in own {
            let successor = self.commit(id, &commit, &successors)?;
            successors.insert(id, successor);
        }
        let successor = |id| successors.get(&id).copied().unwrap_or(id);
        Ok((successor(captured.head), captured.merging.map(successor)))
    }

    /// The commit itself if it passes; else a copy that does; or its parent, if nothing is left of it.
    fn commit(&mut self, id: Sha, commit: &CommitData, successors: &HashMap<Sha, Sha>) -> Result<Sha> {
        let mut parents = Vec::new();
        for parent in commit.parents.iter().map(|parent| *successors.get(parent).unwrap_or(parent)) {
            if !parents.contains(&parent) {
                parents.push(parent);
            }
        }
        let before = self.repo.tree_or_empty(parents.first().copied())?;
        let tree = self.tree(before, commit.tree, |change| Ok(change.old))?;
        let whole = self.repo.gix.find_object(id.0)?.data.to_str_lossy().into_owned();
        if tree == commit.tree && parents == commit.parents && self.inspector.censor(&whole) == whole {
            return Ok(id);
        }
        if let [parent] = parents[..]
            && tree == before
            && commit.tree != self.repo.tree_or_empty(commit.parents.first().copied())?
        {
            return Ok(parent);
        }
        let censor = |text: &str| self.inspector.censor(text);
        let person = |who: &Identity| Identity { name: censor(&who.name), email: censor(&who.email) };
        self.repo.write_unsigned(&CommitData {
            tree,
            parents,
            message: censor(&commit.message),
            author: person(&commit.author),
            committer: person(&commit.committer),
            ..*commit
        })
    }

    /// `new`, with `last_good` in place of each refused change from `old`.
    fn tree(&mut self, old: Sha, new: Sha, last_good: impl Fn(&Change) -> Result<Side>) -> Result<Sha> {
        if old == new {
            return Ok(new);
        }
        let changes = self.repo.changes(old, new)?;
        let displaced: HashSet<_> = changes.iter().filter_map(|change| Some(change.old?.1)).collect();
        let (trusted, mut restored) = (self.trusted.clone(), Vec::new());
        for change in &changes {
            let is_moved = change.new.is_some_and(|(_, id)| displaced.contains(&id));
            if self.refuses(&Arrival { repo: self.repo, change, trusted: &trusted, is_moved })? {
                restored.push((change.path.clone(), last_good(change)?));
            }
        }
        self.repo.edited(new, restored)
    }

    fn refuses(&mut self, arrival: &Arrival<'_>) -> Result<bool> {
        // It is ours and means nothing outside a checkpoint, so nobody need be told.
        if arrival.is_under(RUN_FOLDER) {
            return Ok(!arrival.is_vouched_for()?);
        }
        let Change { path, new, .. } = arrival.change;
        let verdict = match self.verdicts.entry((path.clone(), *new)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(match self.inspector.inspect(arrival)? {
                Some(_) if arrival.is_vouched_for()? => None,
                finding => finding,
            }),
        };
        self.findings.extend(verdict.clone().map(|finding| (path.clone(), finding)));
        Ok(verdict.is_some())
    }
}
