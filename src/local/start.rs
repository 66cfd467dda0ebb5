//! Making a new run from HEAD.

use jiff::Timestamp;

use super::{Claim, Runs, disk};
use crate::engine::Inputs;
use crate::error::{Error, Result};
use crate::exec::Secrets;
use crate::lint::Valid;
use crate::pipeline::discovery;
use crate::run::{Manifest, Origin, Run, Settings, check_runnable};
use crate::text::quoted;

/// What is asked of a new run.
#[derive(Clone, Debug, Default)]
pub struct Order {
    pub goal: Option<String>,
    pub inputs: Inputs,
    pub simulate: bool,
    pub auto_approve: bool,
    /// On success, fast-forward the branch that is checked out now.
    pub apply: bool,
}

impl Runs {
    /// Stores the run's first checkpoint, unless `settings` lack something that it may need.
    pub fn start(&self, valid: Valid, mut order: Order, settings: &Settings) -> Result<Claim> {
        let (base, valid) = (self.repo.head()?, valid.under(disk::ceilings(&self.repo)?)?);
        let (pipeline, name) = (valid.pipeline(), discovery::name(&valid.sources().path));
        order.inputs = pipeline.inputs_from(order.inputs, order.goal.as_deref())?;
        check_runnable(pipeline, pipeline.starts(), (!order.simulate).then_some(&settings.agents))?;
        self.remove_secrets(order.inputs.values_mut().chain(&mut order.goal), &settings.secrets);
        let apply_to = order.apply.then(|| self.branch_to_apply_to()).transpose()?;
        let (id, lock) = self.claim_new_id(name)?;
        let manifest = Manifest {
            run: id,
            pipeline: name.to_owned(),
            pipeline_commit: None,
            base,
            goal: Manifest::goal_for(pipeline, order.goal.as_deref(), &order.inputs),
            inputs: order.inputs,
            simulated: order.simulate,
            started_at: Timestamp::now(),
            origin: Origin::Terminal { auto_approve: order.auto_approve, apply_to, setup: self.setup() },
        };
        self.claim(Run::create(&self.repo, manifest, valid)?, lock)
    }

    /// The goal and the inputs are stored in every checkpoint, and the goal may become a commit message.
    fn remove_secrets<'a>(&self, values: impl Iterator<Item = &'a mut String>, secrets: &Secrets) {
        for value in values {
            let cleaned = secrets.remove_from(value.as_str());
            if cleaned != *value {
                let removed = Error::new(format!("a secret was removed, which leaves {}", quoted(&cleaned)));
                self.warn(&removed.hint("have the step read it from its environment variable"));
                *value = cleaned;
            }
        }
    }

    pub(super) fn setup(&self) -> Option<String> {
        disk::setup(&self.repo).inspect_err(|doubt| self.warn(doubt)).ok()?
    }
}
