//! The differences between two trees, as a list and as a patch.

use std::io::{self, Write};

use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use gix::diff::blob::unified_diff::{ConsumeHunk, ContextSize, DiffLineKind, HunkHeader};
use gix::diff::blob::{Algorithm, Diff, InternedInput, UnifiedDiff, diff_with_slider_heuristics, sources};
use gix::diff::tree::recorder::Change as Recorded;
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryMode;
use gix::worktree::stack::state::attributes::Source;
use gix::zlib::Compression;
use gix::zlib::stream::deflate;

use super::{Repo, Sha};
use crate::error::{Attempt, Result};

pub(super) type Side = Option<(EntryMode, ObjectId)>;

#[derive(Clone, Copy)]
enum Binary {
    Named,
    Included,
}

/// One file that was added, removed or changed.
pub struct Change {
    pub path: BString,
    pub(super) old: Side,
    pub(super) new: Side,
}

impl Repo {
    /// The entries that differ between two trees, at any depth, and folders among them.
    pub(super) fn changed_entries(&self, old: Sha, new: Sha) -> Result<Vec<Recorded>> {
        let (old, new, hash) =
            (self.gix.find_tree(old.0)?, self.gix.find_tree(new.0)?, self.gix.object_hash());
        let (old, new) = (TreeRefIter::from_bytes(&old.data, hash), TreeRefIter::from_bytes(&new.data, hash));
        let mut recorder = gix::diff::tree::Recorder::default();
        gix::diff::tree(old, new, gix::diff::tree::State::default(), &self.gix.objects, &mut recorder)
            .trying_to("compare two trees")?;
        Ok(recorder.records)
    }

    pub fn changes(&self, old: Sha, new: Sha) -> Result<Vec<Change>> {
        let file = |mode: EntryMode, id| (!mode.is_tree()).then_some((mode, id));
        let changes = self.changed_entries(old, new)?.into_iter().map(|recorded| match recorded {
            Recorded::Addition { entry_mode, oid, path, .. } => {
                Change { path, old: None, new: file(entry_mode, oid) }
            }
            Recorded::Deletion { entry_mode, oid, path, .. } => {
                Change { path, old: file(entry_mode, oid), new: None }
            }
            Recorded::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                Change { path, old: file(previous_entry_mode, previous_oid), new: file(entry_mode, oid) }
            }
        });
        let mut changes: Vec<_> = changes.filter(|change| change.old.or(change.new).is_some()).collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// The changes that the pathspecs match. With none, all of them.
    pub(super) fn changes_under(&self, old: Sha, new: Sha, pathspecs: &[String]) -> Result<Vec<Change>> {
        let mut changes = self.changes(old, new)?;
        if !pathspecs.is_empty() {
            // Pathspecs are relative to the root, wherever this process was started.
            let mut rootless = self.gix.clone();
            rootless.set_workdir(None)?;
            let no_index = gix::index::State::new(self.gix.object_hash());
            let patterns = pathspecs.iter().map(String::as_str);
            let mut wanted = rootless.pathspec(false, patterns, false, &no_index, Source::IdMapping)?;
            changes.retain(|change| wanted.is_included(&change.path[..], Some(false)));
        }
        Ok(changes)
    }

    /// The paths that differ between two commits or trees, and that the pathspecs, if any, match.
    pub fn changed_paths(&self, old: Sha, new: Sha, pathspecs: &[String]) -> Result<Vec<String>> {
        let tree = |id: Sha| Ok::<_, gix::Error>(Sha(self.gix.find_object(id.0)?.peel_to_tree()?.id));
        let changes = self.changes_under(tree(old)?, tree(new)?, pathspecs)?;
        Ok(changes.iter().map(|change| change.path.to_string()).collect())
    }

    /// One file's part of a patch, in git's format, for reading: a binary file is only named.
    pub fn patch(&self, change: &Change) -> Result<Vec<u8>> {
        self.patch_with(change, Binary::Named)
    }

    /// The patch between two trees, for reading. Past `limit` characters it ends in an ellipsis.
    pub fn patch_within(&self, old: Sha, new: Sha, limit: usize) -> Result<String> {
        let (mut patch, mut length) = (String::new(), 0);
        for change in self.changes(old, new)? {
            let part = self.patch(&change)?;
            length += part.chars().take(limit + 1).count();
            patch.push_str(&part.to_str_lossy());
            if length > limit {
                break;
            }
        }
        Ok(crate::text::clip(&patch, limit).into_owned())
    }

    /// One file's part of a patch, with all that `git apply` needs.
    pub fn full_patch(&self, change: &Change) -> Result<Vec<u8>> {
        self.patch_with(change, Binary::Included)
    }

    fn patch_with(&self, change: &Change, binary: Binary) -> Result<Vec<u8>> {
        // Git writes a change between file, link and submodule as a removal and an addition.
        let kind = |mode: EntryMode| (mode.is_link(), mode.is_commit());
        if change.old.zip(change.new).is_some_and(|((was, _), (is, _))| kind(was) != kind(is)) {
            let half = |old, new| self.patch_with(&Change { path: change.path.clone(), old, new }, binary);
            return Ok([half(change.old, None)?, half(None, change.new)?].concat());
        }
        change
            .write(&self.content(change.old)?, &self.content(change.new)?, binary)
            .trying_to("write a patch")
    }

    /// How many lines it adds and removes. A binary file has none.
    pub fn lines_changed(&self, change: &Change) -> Result<(u32, u32)> {
        let (old, new) = (self.content(change.old)?, self.content(change.new)?);
        if is_binary(&old) || is_binary(&new) {
            return Ok((0, 0));
        }
        let lines = InternedInput::new(sources::byte_lines(&old), sources::byte_lines(&new));
        let diff = Diff::compute(Algorithm::Myers, &lines);
        Ok((diff.count_additions(), diff.count_removals()))
    }

    fn content(&self, side: Side) -> Result<Vec<u8>> {
        match side {
            None => Ok(Vec::new()),
            Some((mode, id)) if mode.is_commit() => Ok(format!("Subproject commit {id}\n").into_bytes()),
            Some((_, id)) => self.read_blob(Sha(id)),
        }
    }
}

/// Git's own test.
fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}

impl Change {
    fn write(&self, old: &[u8], new: &[u8], binary: Binary) -> io::Result<Vec<u8>> {
        let named = |prefix: &str| {
            gix::quote::ansi_c::quote([prefix.as_bytes(), &self.path].concat().as_bstr()).to_string()
        };
        let (a, b) = (named("a/"), named("b/"));
        let mut patch = format!("diff --git {a} {b}\n").into_bytes();
        match (self.old.map(|(mode, _)| mode), self.new.map(|(mode, _)| mode)) {
            (None, Some(mode)) => writeln!(patch, "new file mode {mode:o}")?,
            (Some(mode), None) => writeln!(patch, "deleted file mode {mode:o}")?,
            (Some(was), Some(is)) if was != is => writeln!(patch, "old mode {was:o}\nnew mode {is:o}")?,
            _ => {}
        }
        if old == new {
            return Ok(patch);
        }
        let (a, b) = (self.old.map_or("/dev/null", |_| &a), self.new.map_or("/dev/null", |_| &b));
        if is_binary(old) || is_binary(new) {
            match binary {
                Binary::Named => writeln!(patch, "Binary files {a} and {b} differ")?,
                Binary::Included => self.write_binary(&mut patch, old, new)?,
            }
            return Ok(patch);
        }
        writeln!(patch, "--- {a}\n+++ {b}")?;
        let lines = InternedInput::new(sources::byte_lines(old), sources::byte_lines(new));
        let diff = diff_with_slider_heuristics(Algorithm::Histogram, &lines);
        UnifiedDiff::new(&diff, &lines, Hunks(patch), ContextSize::symmetrical(3)).consume()
    }

    /// Both sides whole, as `git diff --binary` may write them, so that the patch can be reversed.
    fn write_binary(&self, patch: &mut Vec<u8>, old: &[u8], new: &[u8]) -> io::Result<()> {
        let Some((_, either)) = self.old.or(self.new) else { return Ok(()) };
        let id = |side: Side| side.map_or(either.kind().null(), |(_, id)| id);
        writeln!(patch, "index {}..{}\nGIT binary patch", id(self.old), id(self.new))?;
        for content in [new, old] {
            let mut deflated = deflate::Write::new(Vec::new(), Compression::DEFAULT);
            deflated.write_all(content)?;
            deflated.flush()?;
            writeln!(patch, "literal {}", content.len())?;
            deflated.into_inner().chunks(52).for_each(|bytes| patch.extend(base85_line(bytes)));
            writeln!(patch)?;
        }
        Ok(())
    }
}

/// A letter for the length, 1 to 52, and then five digits for every four bytes.
fn base85_line(bytes: &[u8]) -> impl Iterator<Item = u8> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let digits = bytes.chunks(4).flat_map(|group| {
        let value = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
        [4, 3, 2, 1, 0].map(|place| DIGITS[(value / 85_u32.pow(place) % 85) as usize])
    });
    std::iter::once(DIGITS[9 + bytes.len()]).chain(digits).chain(*b"\n")
}

struct Hunks(Vec<u8>);

impl ConsumeHunk for Hunks {
    type Out = Vec<u8>;

    fn consume_hunk(&mut self, header: HunkHeader, lines: &[(DiffLineKind, &[u8])]) -> io::Result<()> {
        // An empty range is written as the line before it.
        let range =
            |start: u32, length: u32| format!("{},{length}", start.saturating_sub(u32::from(length == 0)));
        let before = range(header.before_hunk_start, header.before_hunk_len);
        writeln!(self.0, "@@ -{before} +{} @@", range(header.after_hunk_start, header.after_hunk_len))?;
        for (kind, line) in lines {
            write!(self.0, "{}", kind.to_prefix())?;
            self.0.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                self.0.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
        Ok(())
    }

    fn finish(self) -> Vec<u8> {
        self.0
    }
}
