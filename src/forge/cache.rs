//! Replies kept for conditional requests, within a fixed number of bytes.

use std::collections::HashMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};

/// Roughly what an entry takes besides its text.
const OVERHEAD: usize = 200;

/// A digest, since a request's name can be longer than its reply.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key([u8; 32]);

impl Key {
    pub fn of(parts: &[&str]) -> Self {
        Self(Sha256::digest(parts.join(" ")).into())
    }
}

pub struct Kept {
    pub etag: String,
    /// Only the fields that we read.
    pub json: Box<str>,
    pub extent: Extent,
}

/// What a page's headers say about the rest of its list.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub has_next: bool,
    pub total: Option<u64>,
}

/// Two generations: when the recent one fills its half, whatever has not been used since it began is dropped.
pub struct Cache {
    capacity: usize,
    recent: HashMap<Key, Arc<Kept>>,
    recent_bytes: usize,
    older: HashMap<Key, Arc<Kept>>,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, recent: HashMap::new(), recent_bytes: 0, older: HashMap::new() }
    }

    pub fn get(&mut self, key: Key) -> Option<Arc<Kept>> {
        if let Some(kept) = self.older.remove(&key) {
            self.keep(key, kept);
        }
        self.recent.get(&key).cloned()
    }

    pub fn keep(&mut self, key: Key, kept: Arc<Kept>) {
        let size = |kept: &Kept| OVERHEAD + kept.etag.len() + kept.json.len();
        self.older.remove(&key);
        self.recent_bytes -= self.recent.remove(&key).map_or(0, |replaced| size(&replaced));
        let (bytes, half) = (size(&kept), self.capacity / 2);
        if bytes > half {
            return;
        }
        if self.recent_bytes + bytes > half {
            self.older = std::mem::take(&mut self.recent);
            self.recent_bytes = 0;
        }
        self.recent_bytes += bytes;
        self.recent.insert(key, kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Key {
        Key::of(&[name])
    }

    fn reply(bytes: usize) -> Arc<Kept> {
        Arc::new(Kept { etag: String::new(), json: "x".repeat(bytes).into(), extent: Extent::default() })
    }

    #[test]
    fn what_is_in_use_outlives_any_number_of_replies_that_are_not() {
        let mut cache = Cache::new(10_000);
        cache.keep(key("swept"), reply(1_000));
        for number in 0..100 {
            cache.keep(key(&number.to_string()), reply(1_000));
            assert!(cache.get(key("swept")).is_some());
            let held = cache.recent.values().chain(cache.older.values()).map(|kept| kept.json.len());
            assert!(held.sum::<usize>() <= 10_000);
        }
        assert!(cache.get(key("0")).is_none());
    }

    #[test]
    fn a_reply_that_is_replaced_or_too_large_pushes_nothing_out() {
        let mut cache = Cache::new(10_000);
        cache.keep(key("quiet"), reply(1_000));
        for bytes in [1_000; 20].into_iter().chain([6_000]) {
            cache.keep(key("busy"), reply(bytes));
        }
        assert!(cache.get(key("quiet")).is_some() && cache.get(key("busy")).is_none());
    }
}
