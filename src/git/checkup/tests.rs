//! Whatever has become of a mirror, the next fetch works.

use std::path::PathBuf;

use tempfile::TempDir;

use super::Checkup;
use crate::git::testing::{Checkout, bash};
use crate::git::{Remote, Repo};

struct Cache {
    forge: Checkout,
    data: TempDir,
}

impl Cache {
    /// A mirror with a pack, a loose object, and a file that shows whether it is still the same mirror.
    fn new() -> Self {
        let cache = Self { forge: Checkout::new(""), data: tempfile::tempdir().unwrap() };
        cache.fetch(&Checkup::default()).write_blob(b"loose").unwrap();
        cache.sh("touch original; chmod -R u+w .");
        cache
    }

    fn folder(&self) -> PathBuf {
        self.data.path().join("demo.git")
    }

    fn sh(&self, script: &str) -> String {
        bash(&self.folder(), &format!("set -e; {script}"))
    }

    /// Fetches a new commit.
    fn fetch(&self, checkup: &Checkup) -> Repo {
        self.forge.sh("seq 1000 >>numbers; save more");
        let remote =
            Remote { url: format!("file://{}", self.forge.folder.path().display()), token: String::new() };
        let mirror = checkup.open(&self.folder(), false).unwrap();
        mirror.fetch(&remote, &["refs/heads/*".into()]).unwrap();
        assert_eq!(
            self.sh("git fsck --no-dangling >&2; git rev-parse origin/main"),
            self.forge.id("main").to_string()
        );
        mirror
    }
}

#[test]
fn what_a_killed_fetch_left_is_cleared_and_the_mirror_is_kept() {
    let cache = Cache::new();
    cache.sh("mkdir -p refs/remotes/origin refs/heads/attractor/run
              touch packed-refs.lock refs/remotes/origin/main.lock objects/pack/{.tmpAb12Cd,pack-1.keep}
              touch -d '2 hours ago' objects/.tmpOld111 refs/heads/attractor/run/old.lock
              touch objects/.tmpNew111 refs/heads/attractor/run/new.lock");
    cache.fetch(&Checkup::default());
    assert_eq!(
        cache.sh("find . -name '*.lock' -o -name '.tmp*' -o -name '*.keep' -o -name original | sort"),
        "./attractor/packs.lock\n./objects/.tmpNew111\n./original\n./refs/heads/attractor/run/new.lock"
    );
}

#[test]
fn a_damaged_mirror_is_made_anew() {
    for damage in [
        ": >HEAD",
        "echo '[junk' >config",
        "echo junk >packed-refs",
        ": >refs/heads/torn",
        "rm -r objects",
        "rm objects/pack/*.idx",
        "rm objects/pack/*.pack",
        "truncate -s 100 objects/pack/*.idx",
        "printf rotten | dd of=$(ls objects/pack/*.pack) bs=1 seek=500 conv=notrunc",
        "truncate -s 0 objects/??/*",
        "find . -type f -exec truncate -s 0 {} +",
    ] {
        let cache = Cache::new();
        cache.sh(damage);
        cache.fetch(&Checkup::default());
        assert!(!cache.folder().join("original").exists(), "{damage}");
    }
}

#[test]
fn a_mirror_that_has_passed_is_checked_again_only_after_trouble_and_a_rest() {
    let (cache, checkup) = (Cache::new(), Checkup::default());
    let is_checked = |rests_until| {
        *checkup.rests_until.lock().unwrap() = rests_until;
        cache.sh("touch packed-refs.lock");
        checkup.open(&cache.folder(), false).unwrap();
        !cache.folder().join("packed-refs.lock").exists()
    };
    assert_eq!([is_checked(None), is_checked(None)], [true, false]);
    checkup.doubt();
    assert_eq!(
        [is_checked(Some(std::time::Instant::now() + super::ABANDONED)), is_checked(None)],
        [false, true]
    );
}
