//! Steps that the program around the library does itself.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::time::Instant;

use super::Run;
use super::job::{Job, Stage};
use super::stored::Transcript;
use crate::engine::{Report, Track, paths};
use crate::error::{Error, Result};
use crate::pipeline::written::Attributes;
use crate::pipeline::{Custom, Kind, Node};
use crate::text::{quoted, tail};

const LONGEST_OUTPUT: usize = 256 << 10;

/// What a handler is given for one attempt at a node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The run's id.
    pub run: String,
    /// The run's goal.
    pub goal: String,
    /// The node's id.
    pub node: String,
    /// The node's attributes. No variable in them has been expanded.
    pub attributes: Attributes,
    /// The inputs, and what earlier steps have set, under flat keys such as `tool.output`.
    pub context: BTreeMap<String, Value>,
    /// The run's files. What the handler changes here is in the step's checkpoint.
    pub worktree: PathBuf,
    /// An empty folder outside the worktree, which is removed after the attempt.
    pub scratch: PathBuf,
    /// How often the run has come to this node, from 1.
    pub visit: u32,
    /// Which try of this visit it is, from 1.
    pub attempt: u32,
}

/// Does a step by a deadline, and gives its report and its output. Dropping the future stops it.
pub type Handler = Arc<dyn Fn(Step, Instant) -> BoxFuture<'static, (Report, String)> + Send + Sync>;

/// By the node type that each is for.
#[derive(Clone, Default)]
pub struct Handlers(pub BTreeMap<String, Handler>);

impl Handlers {
    /// Refuses a run that could yet come to a node whose handler is not here.
    pub fn check(&self, run: &Run) -> Result<()> {
        if run.manifest.simulated || run.state().status.is_final() {
            return Ok(());
        }
        let pipeline = run.pipeline();
        let here = run.state().tracks.iter().filter_map(|track| pipeline.index_of(&track.node));
        for node in paths::ahead(pipeline, here) {
            if let Kind::Custom(custom) = &node.kind {
                self.find(node, custom)?;
            }
        }
        Ok(())
    }

    fn find(&self, node: &Node, Custom { handler, .. }: &Custom) -> Result<Handler> {
        self.0.get(&**handler).cloned().ok_or_else(|| {
            let (id, handler) = (quoted(&node.id), quoted(handler));
            Error::new(format!(
                "{id} needs a handler for the type {handler}, which this program does not have"
            ))
            .hint("resume the run from a program that registers one, such as the one that started it")
        })
    }

    pub(super) fn job(
        &self,
        run: &Run,
        node: &Node,
        custom: &Custom,
        track: &Track,
        stage: Stage,
    ) -> Result<Job> {
        let step = Step {
            run: run.manifest.run.to_string(),
            goal: run.manifest.goal.clone(),
            node: node.id.to_string(),
            attributes: custom.attributes.clone(),
            context: track.context.clone().into(),
            worktree: stage.shell.folder.clone(),
            scratch: stage.folder.clone(),
            visit: track.visit,
            attempt: track.attempt,
        };
        Ok(Job::Custom(Call { handler: self.find(node, custom)?, step, stage }.into()))
    }
}

/// One attempt, ready to be made.
pub struct Call {
    handler: Handler,
    step: Step,
    stage: Stage,
}

impl Call {
    pub(super) async fn make(self) -> (Report, Transcript) {
        let shell = &self.stage.shell;
        let (report, output) = (self.handler)(self.step, shell.deadline).await;
        let response = tail(&shell.secrets.remove_from(output), LONGEST_OUTPUT).to_owned();
        (report, Transcript { response, ..Transcript::default() })
    }
}
