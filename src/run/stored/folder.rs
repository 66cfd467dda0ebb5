//! The files in a checkpoint's own folder.
//!
//! In an encrypted run `NAME.enc` holds a file's content, and a plain `NAME` only what anyone may know.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::Inputs;
use crate::error::{Attempt, Error, Result};
use crate::git::{Repo, Sha};
use crate::run::record::Checkpoint;
use crate::run::{Manifest, StateKey, Step};

pub const MANIFEST: &str = "manifest.json";
pub const SOURCES: &str = "pipeline.json";
pub const CHECKPOINT: &str = "checkpoint.json";
pub const STATUS: &str = "status.json";
pub const REWIND: &str = "rewind.json";
pub const PROMPT: &str = "prompt.md";
pub const ACTIVITY: &str = "activity.md";
pub const RESPONSE: &str = "response.md";

pub type Blobs = BTreeMap<String, Sha>;

#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    pub format: u32,
    #[serde(flatten)]
    pub content: T,
}

/// A record that can be told without the prompts, replies and context in it.
pub trait Outline: Serialize {
    fn outline(&self) -> Self;
}

impl Outline for Versioned<Manifest> {
    fn outline(&self) -> Self {
        let content = Manifest { goal: String::new(), inputs: Inputs::new(), ..self.content.clone() };
        Self { format: self.format, content }
    }
}

impl Outline for Checkpoint {
    fn outline(&self) -> Self {
        Self { state: self.state.outline(), ..self.clone() }
    }
}

impl Outline for Step {
    fn outline(&self) -> Self {
        Self { attempt: self.attempt.outline(), millis: self.millis, excerpt: String::new() }
    }
}

fn encrypted(name: &str) -> String {
    format!("{name}.enc")
}

/// A stored folder. With no key, an encrypted file reads as its outline.
pub struct Folder<'a> {
    repo: &'a Repo,
    key: Option<&'a StateKey>,
    commit: Sha,
    blobs: Blobs,
}

impl<'a> Folder<'a> {
    pub fn at(repo: &'a Repo, commit: Sha, key: Option<&'a StateKey>) -> Result<Self> {
        let blobs = repo.run_folder(commit)?;
        if !blobs.contains_key(CHECKPOINT) {
            let commit = commit.short();
            return Err(Error::new(format!(
                "{commit} is on the run's branch but is not one of its checkpoints"
            ))
            .hint("move the branch back to its last checkpoint"));
        }
        Ok(Self { repo, key, commit, blobs })
    }

    pub fn is_encrypted(&self) -> bool {
        self.blobs.contains_key(&encrypted(CHECKPOINT))
    }

    /// The files that every checkpoint repeats.
    pub fn constants(mut self) -> Blobs {
        self.blobs.retain(|name, _| name.starts_with(MANIFEST) || name == SOURCES);
        self.blobs
    }

    fn bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.key.and_then(|key| Some((key, self.blobs.get(&encrypted(name))?))) {
            Some((key, blob)) => key.decrypt(name, self.repo.read_blob(*blob)?).map(Some),
            None => self.blobs.get(name).map(|blob| self.repo.read_blob(*blob)).transpose(),
        }
    }

    /// Empty if there is no such file.
    pub fn text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(name)?.unwrap_or_default()).into_owned())
    }

    pub fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let read = self.bytes(name)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        read.trying_to(format_args!("read {name} in the checkpoint {}", self.commit.short()))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.optional(name)?
            .ok_or_else(|| Error::new(format!("the checkpoint {} has no {name}", self.commit.short())))
    }

    pub fn checkpoint(&self) -> Result<Checkpoint> {
        let checkpoint: Checkpoint = self.json(CHECKPOINT)?;
        if !checkpoint.state.is_sound() {
            return Err(Error::new(format!("the checkpoint {} is damaged", self.commit.short())));
        }
        Ok(checkpoint)
    }
}

/// A folder being written. With a key, it is encrypted.
pub struct Draft<'a> {
    pub repo: &'a Repo,
    pub key: Option<&'a StateKey>,
    pub blobs: Blobs,
}

impl Draft<'_> {
    /// For what is no secret in any run.
    pub fn add_plain(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.blobs.insert(name.to_owned(), self.repo.write_blob(&to_json(value)?)?);
        Ok(())
    }

    pub fn add_record(&mut self, name: &str, record: &impl Outline) -> Result<()> {
        if self.key.is_some() {
            self.add_plain(name, &record.outline())?;
        }
        self.add(name, to_json(record)?)
    }

    pub fn add_text(&mut self, name: &str, text: String) -> Result<()> {
        if text.is_empty() { Ok(()) } else { self.add(name, text.into_bytes()) }
    }

    fn add(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let (name, bytes) = match self.key {
            Some(key) => (encrypted(name), key.encrypt(name, bytes)?),
            None => (name.to_owned(), bytes),
        };
        self.blobs.insert(name, self.repo.write_blob(&bytes)?);
        Ok(())
    }
}

fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value).trying_to("write a checkpoint")?;
    bytes.push(b'\n');
    Ok(bytes)
}
