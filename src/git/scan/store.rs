//! Changed files to blobs, through the source's filters.

use gix::bstr::BString;
use gix::index::State as Index;
use gix::objs::tree::EntryKind;
use gix::worktree::stack::state::attributes::Source;

use super::TreeEntry;
use super::sighting::File;
use crate::error::{Attempt, Result};
use crate::git::spread::{spread, threads_for};

const LEAST_FILES_FOR_A_THREAD: usize = 32;
/// gix holds a whole file in memory, so larger ones take turns.
const LARGEST_SHARED: u64 = 16 << 20;

pub fn all(source: &gix::Repository, index: &Index, files: &[(BString, File)]) -> Result<Vec<TreeEntry>> {
    let (small, large): (Vec<_>, Vec<_>) = files.iter().partition(|(_, file)| file.bytes <= LARGEST_SHARED);
    let threads = threads_for(small.len(), LEAST_FILES_FOR_A_THREAD);
    let mut stored = Vec::new();
    for (files, threads) in [(small, threads), (large, 1)].into_iter().filter(|(files, _)| !files.is_empty())
    {
        let shares = spread(files.into_iter(), threads, || {
            let source = source.clone();
            move |files: &mut dyn Iterator<Item = &(BString, File)>| each(&source, index, files)
        });
        stored.extend(shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    Ok(stored)
}

fn each(
    source: &gix::Repository,
    index: &Index,
    files: &mut dyn Iterator<Item = &(BString, File)>,
) -> Result<Vec<TreeEntry>> {
    let attributes =
        source.attributes_only(&Index::new(source.object_hash()), Source::WorktreeThenIdMapping)?;
    let (mut filters, mut stored) = (gix::filter::Pipeline::new(source, attributes.detach())?, Vec::new());
    for (path, file) in files {
        let object = filters.worktree_file_to_object(path.as_ref(), index);
        let Some((id, kind, _)) = object.trying_to(format_args!("store {path}"))? else { continue };
        stored.push((path.clone(), if kind == EntryKind::Link { kind } else { file.kind }, id));
    }
    Ok(stored)
}
