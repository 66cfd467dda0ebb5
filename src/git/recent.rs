//! The trees that a run read or wrote last. Each step edits, compares and extends the same few, which are loose files.

use std::sync::{Arc, Mutex};

use gix::ObjectId;
use gix::objs::{Kind, Write as _, WriteTo as _};
use gix::odb::pack::cache::Object;
use gix::odb::pack::cache::object::MemoryCappedHashmap;
use gix::validate::path::component::{Mode, Options};

use super::{Repo, Sha};
use crate::error::{Attempt, Error, Result};

const MOST_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(super) struct Recent(Arc<Mutex<MemoryCappedHashmap>>);

impl Object for Recent {
    fn put(&mut self, id: ObjectId, kind: Kind, data: &[u8]) {
        if kind != Kind::Blob
            && let Ok(mut cache) = self.0.lock()
        {
            cache.put(id, kind, data);
        }
    }

    fn get(&mut self, id: &ObjectId, out: &mut Vec<u8>) -> Option<Kind> {
        self.0.lock().ok()?.get(id, out)
    }
}

impl Repo {
    /// This repository, with one memory of trees and commits for it and all of its clones.
    pub fn remembering(self) -> Self {
        self.sharing(Some(Recent(Arc::new(Mutex::new(MemoryCappedHashmap::new(MOST_BYTES))))))
    }

    /// As the editor's own `write`, but the new trees are remembered, and their entries are not looked for on disk.
    pub(super) fn write_edited(&self, editor: gix::object::tree::Editor<'_>) -> Result<Sha> {
        let is_set = |key| self.gix.config_snapshot().boolean(key);
        let rules = Options {
            protect_windows: false,
            protect_hfs: is_set("core.protectHFS").unwrap_or(cfg!(target_os = "macos")),
            protect_ntfs: is_set("core.protectNTFS").unwrap_or(true),
        };
        let write = |tree: &gix::objs::Tree| {
            for entry in &tree.entries {
                let mode = entry.mode.is_link().then_some(Mode::Symlink);
                if gix::validate::path::component(entry.filename.as_ref(), mode, rules).is_err() {
                    let refusal =
                        format!("cannot store a file named {}: git would refuse it", entry.filename);
                    return Err(
                        Error::new(refusal).hint("have the step remove it, or add it to `.gitignore`")
                    );
                }
            }
            let mut bytes = Vec::new();
            tree.write_to(&mut bytes).trying_to("write a tree")?;
            let id = self.gix.write_buf(Kind::Tree, &bytes)?;
            self.recent.clone().into_iter().for_each(|mut recent| recent.put(id, Kind::Tree, &bytes));
            Ok(id)
        };
        editor.detach().write(write).map(Sha)
    }

    fn sharing(mut self, recent: Option<Recent>) -> Self {
        if let Some(recent) = recent.clone() {
            self.gix.objects.set_object_cache(move || Box::new(recent.clone()));
        }
        Self { recent, ..self }
    }
}

/// gix's own clone drops the cache.
impl Clone for Repo {
    fn clone(&self) -> Self {
        Self::from(self.gix.clone()).sharing(self.recent.clone())
    }
}
