//! `attractor cancel` and `attractor rewind`.

use super::arguments::{Cancel, Rewind};
use super::summary::View;
use super::{Exit, output};
use crate::error::Result;
use crate::local::Runs;
use crate::run::Run;

pub fn cancel(arguments: &Cancel) -> Result<Exit> {
    let runs = Runs::here()?;
    conclude(&runs, &runs.cancel(&arguments.run)?)
}

pub fn rewind(Rewind { run, node }: &Rewind) -> Result<Exit> {
    let runs = Runs::here()?;
    conclude(&runs, &runs.rewind(run, node)?)
}

fn conclude(runs: &Runs, run: &Run) -> Result<Exit> {
    output::result(View::of(runs, run).conclusion())?;
    Ok(Exit::Success)
}
