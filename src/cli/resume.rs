//! `attractor resume`.

use tokio_util::sync::CancellationToken;

use super::arguments::Resume;
use super::output::{STRONG, paint};
use super::{Exit, output, start};
use crate::error::Result;
use crate::local::{GivenAnswer, Runs};
use crate::text::one_line;

pub async fn resume(
    Resume { run, answer, message, driving }: Resume,
    stop: CancellationToken,
) -> Result<Exit> {
    let runs = Runs::here()?;
    let settings = runs.settings(driving.agent_command.clone(), stop);
    let answer = answer.map(|choice| GivenAnswer { choice, text: message.unwrap_or_default(), by: None });
    let (claim, original) = runs.resume(&run, answer, driving.apply, &settings)?;
    if let Some(name) = original {
        output::remark(format_args!(
            "Run {name} belongs to a forge, and its branch is left alone. It goes on here as a new run.\n"
        ));
    }
    let run = &claim.run;
    if !run.state().status.is_final() {
        let (id, node) = (paint(STRONG, &run.manifest.run), one_line(&run.state().current().node, 60));
        output::remark(format_args!("Resuming {id} at {node}\n"));
    }
    start::carry_on(&runs, claim, settings, &driving).await
}
