//! The `status.json` that a step may leave in its stage folder.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;

use super::report::Stated;
use crate::error::{Attempt, Error, Result};
use crate::exec::Secrets;
use crate::text::decode;

const LARGEST: u64 = 1 << 20;

/// Reads and removes it, if there is one.
pub fn take(stage: &Path, secrets: &Secrets) -> Result<Option<Stated>> {
    let (path, mut bytes) = (stage.join("status.json"), Vec::new());
    match path.symlink_metadata() {
        Err(missing) if missing.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(found) if found.is_file() && found.len() <= LARGEST => {}
        _ => return Err(Error::new("its status.json is not an ordinary file of at most 1 MiB")),
    }
    let action = "read its status.json";
    fs::File::open(&path).and_then(|file| file.take(LARGEST).read_to_end(&mut bytes)).trying_to(action)?;
    fs::remove_file(path).trying_to(action)?;
    let text = secrets.remove_from(decode(&bytes).trying_to(action)?);
    Stated::filed(&text).map(Some).trying_to(action)
}
