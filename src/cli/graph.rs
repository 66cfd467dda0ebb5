//! `attractor graph`.

use super::arguments::{Drawing, Graph};
use super::{Exit, output};
use crate::error::Result;
use crate::lint;
use crate::local::{Runs, disk};
use crate::pipeline::{Loaded, Severity};
use crate::render::{self, Marks};

pub fn graph(arguments: &Graph) -> Result<Exit> {
    let subject = arguments.subject.as_deref();
    let draw = match arguments.format {
        Drawing::Mermaid => render::mermaid,
        Drawing::Dot => render::graphviz,
    };
    let drawing = match disk::find(subject) {
        Ok((_, Loaded { pipeline: Some(pipeline), .. })) => draw(&pipeline, &Marks::new()),
        Ok((file, unreadable)) => {
            let errors = lint::diagnose(&unreadable, &disk::shown(&file), Severity::Error);
            output::remark(lint::output::text(&errors));
            return Ok(Exit::Failure);
        }
        Err(no_pipeline) => {
            let run = subject.and_then(|name| Runs::here().ok()?.open(Some(name)).ok()).ok_or(no_pipeline)?;
            draw(run.pipeline(), &render::marks(run.state(), run.attempts()))
        }
    };
    output::result(drawing)?;
    Ok(Exit::Success)
}
