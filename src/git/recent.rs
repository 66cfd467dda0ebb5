//! The trees that a run read last. Each step edits, compares and extends the same few, which are loose files.

use std::sync::{Arc, Mutex};

use gix::ObjectId;
use gix::objs::Kind;
use gix::odb::pack::cache::Object;
use gix::odb::pack::cache::object::MemoryCappedHashmap;

use super::Repo;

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
