//! `attractor export`.

use super::arguments::Export;
use super::{Exit, output};
use crate::error::{Error, Result};
use crate::lint::{self, Valid};
use crate::local::disk;
use crate::pipeline::{Severity, discovery};
use crate::render;

pub fn export(arguments: &Export) -> Result<Exit> {
    let (file, loaded) = disk::find(Some(&arguments.bundle))?;
    let file = disk::shown(&file);
    let errors = lint::diagnose(&loaded, &file, Severity::Error);
    let Some(valid) = Valid::new(loaded) else {
        output::remark(lint::output::text(&errors));
        output::error(&Error::new(format!("{file} is not valid, so nothing was exported")));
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
