//! `attractor export`.

use super::arguments::Export;
use super::validate::Usable;
use super::{Exit, output, validate};
use crate::error::{Error, Result};
use crate::pipeline::discovery;
use crate::render;

pub fn export(arguments: &Export) -> Result<Exit> {
    let Some(Usable { file, valid, .. }) = validate::usable(&arguments.bundle, "exported")? else {
        return Ok(Exit::Failure);
    };
    let bundle = valid.pipeline().bundle.as_ref().ok_or_else(|| {
        Error::new(format!("{file} is not a topology"))
            .hint("name a folder that has `topology.dot` and `cards/`")
    })?;
    // Raw, since a prompt must reach the file as it was written.
    output::raw(
        render::export(valid.pipeline(), bundle, discovery::name(&valid.sources().path))?.as_bytes(),
    )?;
    Ok(Exit::Success)
}
