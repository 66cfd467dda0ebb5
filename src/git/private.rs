//! A run's private repository. It borrows the source's objects and shares nothing else, so a
//! node's refs, hooks and configuration stay here.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use gix::bstr::{BString, ByteSlice};

use super::repo::init_bare;
use super::{Identity, Repo, Sha, large};
use crate::error::{Attempt, Result};

pub const BRANCH: &str = "refs/heads/attractor-run";

/// Settings that change what git stores, so that a node's own commits agree with ours.
const COPIED_SETTINGS: [&str; 4] = ["core.autocrlf", "core.eol", "core.excludesFile", "core.attributesFile"];
const ALTERNATES: &str = "objects/info/alternates";
const EXCLUDES: &str = "info/exclude";
const COPIED_FILES: [&str; 3] = ["shallow", EXCLUDES, "info/attributes"];

impl Repo {
    /// The refs that a node sees.
    fn shared_refs(&self) -> Result<BTreeMap<String, Sha>> {
        let mut refs = self.refs("refs/")?;
        refs.retain(|name, _| !name.contains("/attractor/") && name != "refs/stash");
        Ok(refs)
    }

    /// The commits that those refs name.
    pub(super) fn shared_commits(&self) -> Result<Vec<Sha>> {
        let commit = |id: Sha| Some(Sha(self.gix.find_object(id.0).ok()?.peel_to_commit().ok()?.id));
        Ok(self.shared_refs()?.into_values().filter_map(commit).collect())
    }
}

pub fn create(source: &Repo, folder: &Path, head: Sha, identity: &Identity) -> Result<gix::Repository> {
    init_bare(folder, source.gix.object_hash())?;
    // With the source's refs, `git diff main` and `git describe` work. There is no remote to push to.
    let mut refs = source.shared_refs()?;
    refs.insert(BRANCH.to_owned(), head);
    let refs: String = refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
    let objects = source.objects_folder()?;
    let lay_out = || {
        fs::write(folder.join(ALTERNATES), objects.as_os_str().as_encoded_bytes())?;
        fs::write(folder.join("packed-refs"), refs)?;
        // Each sample hook would be looked at after every step.
        fs::remove_dir_all(folder.join("hooks")).and_then(|()| fs::create_dir(folder.join("hooks")))?;
        for name in COPIED_FILES.iter().filter(|name| source.gix.common_dir().join(name).exists()) {
            fs::copy(source.gix.common_dir().join(name), folder.join(name))?;
        }
        Ok::<_, io::Error>(())
    };
    lay_out().trying_to("set up the run's repository")?;
    let private = gix::open_opts(folder, gix::open::Options::isolated())?;
    configure(&private, source, identity)?;
    Ok(private)
}

/// Removes whatever could lead a reader out of `folder`, keep it waiting or fill its memory: links, pipes, the two
/// files that name other object stores, the locks of a git that was killed, and huge files that are no objects.
/// Call it after a node's processes have gone, and before anything else here.
pub fn defuse(folder: &Path, borrowed_objects: &Path) -> Result<()> {
    let sweep = || {
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => fs::remove_file(folder).and_then(|()| fs::create_dir(folder))?,
            Err(_) => fs::create_dir_all(folder)?,
        }
        let (mut folders, refs) = (vec![(folder.to_owned(), false)], folder.join("refs"));
        while let Some((folder, holds_objects)) = folders.pop() {
            for entry in fs::read_dir(&folder)? {
                let entry = entry?;
                let (kind, name) = (entry.file_type()?, entry.file_name());
                if kind.is_dir() {
                    folders.push((
                        entry.path(),
                        holds_objects || name == "objects" && !folder.starts_with(&refs),
                    ));
                } else if !kind.is_file()
                    || name == "multi-pack-index"
                    || name.as_encoded_bytes().ends_with(b".lock")
                    || !holds_objects && large::is_too_large(entry.metadata()?.len())
                {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        let (alternates, ours) = (folder.join(ALTERNATES), borrowed_objects.as_os_str().as_encoded_bytes());
        let is_ours = alternates.metadata().is_ok_and(|file| file.len() == ours.len() as u64)
            && fs::read(&alternates)? == ours;
        if is_ours { Ok(()) } else { write(&alternates, ours) }
    };
    sweep().trying_to("check the run's repository")
}

/// Whether git can still work in the linked worktree that `private` was opened at.
pub fn is_whole(private: &gix::Repository) -> bool {
    let (own, common) = (private.git_dir(), private.common_dir());
    [own.join("commondir"), common.join("config"), common.join("refs")].iter().all(|part| part.exists())
        && private.head().is_ok()
        && private.refs.cached_packed_buffer().is_ok()
}

/// Has the nodes' git ignore these files, if they are untracked. Returns the rules as they were.
pub fn exclude(folder: &Path, paths: &[BString]) -> Result<Vec<u8>> {
    let before = fs::read(folder.join(EXCLUDES)).unwrap_or_default();
    let mut rules = before.clone();
    for path in paths {
        rules.extend(b"\n/");
        for &byte in path.iter() {
            match byte {
                b'\n' | b'\r' => rules.push(b'?'),
                b'*' | b'?' | b'[' | b'\\' | b' ' => rules.extend([b'\\', byte]),
                _ => rules.push(byte),
            }
        }
    }
    rules.push(b'\n');
    set_excludes(folder, &rules).trying_to("write the run's ignore rules").map(|()| before)
}

pub fn set_excludes(folder: &Path, rules: &[u8]) -> io::Result<()> {
    write(&folder.join(EXCLUDES), rules)
}

fn write(file: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::write(file, content)
}

fn configure(private: &gix::Repository, source: &Repo, identity: &Identity) -> Result<()> {
    let theirs = source.gix.config_snapshot();
    let filters = theirs.sections_by_name("filter").into_iter().flatten();
    let filter_keys =
        filters.filter_map(|section| section.header().subsection_name().map(ToString::to_string)).flat_map(
            |driver| ["clean", "smudge", "process", "required"].map(|key| format!("filter.{driver}.{key}")),
        );
    let mut ours = private.config_file_mut(private.common_dir().join("config"))?;
    for key in COPIED_SETTINGS.map(String::from).into_iter().chain(filter_keys) {
        if let Some(value) = theirs.string(key.as_str()) {
            ours.set_raw_value(key.as_str(), value.as_bstr()).trying_to("configure the run's repository")?;
        }
    }
    let own = [
        ("user.name", &*identity.name),
        ("user.email", &identity.email),
        // Off in a bare repository, but `git switch -` and `HEAD@{1}` read the reflog.
        ("core.logAllRefUpdates", "true"),
        ("gc.auto", "0"),
        ("maintenance.auto", "false"),
    ];
    for (key, value) in own {
        ours.set_raw_value(key, value).trying_to("configure the run's repository")?;
    }
    ours.commit()?;
    Ok(())
}
