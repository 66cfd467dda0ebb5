//! What a caller sets up once, and asks for runs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;

use super::attend::Interviewer;
use super::prepare::{Preparation, Prepared};
use super::running::joined;
use super::{Answer, Error, Failure, Problem, Question, Report, Running, Summary, handler};
use crate::error;
use crate::lint::{Diagnostic, Valid};
use crate::local::{GivenAnswer, Order, Runs, disk};
use crate::pipeline::written::Graph;
use crate::pipeline::{Rule, Severity, is_built_in_type, variables};
use crate::run::Run;
use crate::run::handler::Step;
use crate::text::quoted;

/// Validates, runs and resumes the pipelines of one repository. It is cheap to clone.
///
/// Its runs are the command line's: branches of the repository, which `attractor status` lists. Their
/// steps run as this process does, in a worktree of their own. The `async` methods need a Tokio runtime.
#[derive(Clone)]
#[must_use]
pub struct Runner {
    folder: PathBuf,
    work_folder: Option<PathBuf>,
    preparation: Preparation,
    pub(super) agent_command: Option<String>,
    pub(super) handlers: BTreeMap<String, handler::Function>,
    pub(super) interviewer: Option<Interviewer>,
}

impl Runner {
    /// For the repository that `folder` is in. Paths of pipelines are taken from that folder.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: std::path::absolute(&folder).unwrap_or_else(|_| folder.as_ref().into()),
            work_folder: None,
            preparation: Preparation::default(),
            agent_command: None,
            handlers: BTreeMap::new(),
            interviewer: None,
        }
    }

    /// Has `handler` do each node whose `type` is `name`, which must not be one of the language's own.
    ///
    /// An error or a panic fails the step. At the node's `timeout`, and when the run is stopped or
    /// cancelled, the future is dropped. It runs on the caller's runtime, so it must not block for long.
    pub fn handler<F>(mut self, name: &str, handler: impl Fn(Step) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Report, Failure>> + Send + 'static,
    {
        self.handlers.insert(name.into(), Arc::new(move |step| handler(step).boxed()));
        self
    }

    /// Changes each graph after it is parsed and before it is validated, after any earlier transform.
    ///
    /// A run stores the changed graph, so resuming it needs no transform and applies none.
    pub fn transform(mut self, transform: impl Fn(&mut Graph) + Send + Sync + 'static) -> Self {
        self.preparation.transforms.push(Arc::new(transform));
        self
    }

    /// Adds a lint rule. It sees the transformed graph, and each child and import. An error stops a run from starting.
    pub fn rule(
        mut self,
        name: &'static str,
        severity: Severity,
        check: impl Fn(&Graph) -> Vec<Problem> + Send + Sync + 'static,
    ) -> Self {
        self.preparation.rules.push((Rule { name, severity, summary: "" }, Arc::new(check)));
        self
    }

    /// Has `interviewer` answer gates. With `None`, or an answer that names no choice, the run waits.
    ///
    /// At the gate's `timeout`, and when the run is stopped or cancelled, the future is dropped.
    pub fn interviewer<F>(mut self, interviewer: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Answer>> + Send + 'static,
    {
        self.interviewer = Some(Arc::new(move |question| interviewer(question).boxed()));
        self
    }

    /// In place of every harness: a shell command that reads a prompt on standard input and prints its reply.
    pub fn agent_command(self, command: impl Into<String>) -> Self {
        Self { agent_command: Some(command.into()), ..self }
    }

    /// Keeps worktrees in `attractor/work` under this folder, in place of the user's cache folder.
    pub fn cache_folder(self, folder: impl AsRef<Path>) -> Self {
        Self { work_folder: Some(self.folder.join(folder).join("attractor/work")), ..self }
    }

    /// All that the rules find in a pipeline's file, notes included. It needs no repository.
    pub fn validate(&self, pipeline: impl AsRef<Path>) -> Result<Vec<Diagnostic>, Error> {
        let file = pipeline.as_ref();
        Ok(self.prepare(file)?.diagnose(&file.to_string_lossy(), Severity::Note))
    }

    /// Starts a run of a pipeline's file from HEAD, unless the pipeline has errors.
    pub async fn run(&self, pipeline: impl AsRef<Path>, Options(order): Options) -> Result<Running, Error> {
        let (mut prepared, file) = (self.prepare(pipeline.as_ref())?, pipeline.as_ref().to_string_lossy());
        let errors = prepared.diagnose(&file, Severity::Error);
        let valid = Valid::new(prepared.loaded).ok_or_else(|| Error::invalid(&file, errors))?;
        if let Some(name) = order.inputs.keys().find(|name| !variables::is_name(name)) {
            let refusal = error::Error::new(format!("{} cannot be the name of an input", quoted(name)));
            return Err(refusal.hint("use letters, digits and `_`").into());
        }
        Running::begin(self.clone(), move |runs, settings| runs.start(valid, order, settings)).await
    }

    /// Carries on a waiting, held, failed or interrupted run, unless it may need a handler that is not registered.
    pub async fn resume(&self, run: &str) -> Result<Running, Error> {
        self.take_up(run.into(), None).await
    }

    /// Answers the gate that a run waits at, and carries the run on.
    pub async fn answer(&self, run: &str, Answer(given): Answer) -> Result<Running, Error> {
        self.take_up(run.into(), Some(given)).await
    }

    /// Where a run stands.
    pub async fn status(&self, run: &str) -> Result<Summary, Error> {
        self.summarise(run.into(), |runs, name| runs.open(Some(name))).await
    }

    /// Ends a run for good. If this process or another is carrying it on, its steps are stopped first.
    pub async fn cancel(&self, run: &str) -> Result<Summary, Error> {
        self.summarise(run.into(), Runs::cancel).await
    }

    async fn take_up(&self, name: String, answer: Option<GivenAnswer>) -> Result<Running, Error> {
        Running::begin(self.clone(), move |runs, settings| Ok(runs.resume(&name, answer, false, settings)?.0))
            .await
    }

    async fn summarise(
        &self,
        name: String,
        get: fn(&Runs, &str) -> error::Result<Run>,
    ) -> Result<Summary, Error> {
        let runner = self.clone();
        joined(tokio::task::spawn_blocking(move || {
            let runs = runner.runs(|doubt| tracing::warn!("{}", doubt.in_full()))?;
            Ok(Summary::of(&runs, &get(&runs, &name)?))
        }))
        .await
    }

    pub(super) fn runs(&self, on_warning: impl Fn(&error::Error) + 'static) -> error::Result<Runs> {
        let mut runs = Runs::around(&self.folder, on_warning)?;
        runs.work_folder = self.work_folder.clone().unwrap_or(runs.work_folder);
        Ok(runs)
    }

    fn prepare(&self, file: &Path) -> error::Result<Prepared> {
        if let Some(name) = self.handlers.keys().find(|name| is_built_in_type(name)) {
            return Err(error::Error::new(format!("the node type {} is built in", quoted(name)))
                .hint("register the handler under another name, and have a transform give nodes that type"));
        }
        let mut graph = disk::GraphFile::open(&self.folder.join(file))?;
        graph.handlers.extend(self.handlers.keys().cloned());
        Ok(self.preparation.apply(graph.check(), &graph))
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (folder, handlers) = (&self.folder, &self.handlers.keys());
        f.debug_struct("Runner").field("folder", folder).field("handlers", handlers).finish_non_exhaustive()
    }
}

/// What is asked of one run. Each is the flag of `attractor run` with that name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options(Order);

impl Options {
    /// The graph's own goal, no inputs, and gates left to the interviewer.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the run is for, in place of the graph's `goal`.
    pub fn goal(self, goal: impl Into<String>) -> Self {
        Self(Order { goal: Some(goal.into()), ..self.0 })
    }

    /// A value for prompts, conditions, commands and handlers.
    pub fn input(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.inputs.insert(name.into(), value.into());
        self
    }

    /// Takes the approving choice at every gate that has one.
    pub fn auto_approve(self) -> Self {
        Self(Order { auto_approve: true, ..self.0 })
    }

    /// Walks the graph without starting a command, an agent or a handler, or making a real commit.
    pub fn simulate(self) -> Self {
        Self(Order { simulate: true, ..self.0 })
    }

    /// On success, also fast-forwards the current branch to the result.
    pub fn apply(self) -> Self {
        Self(Order { apply: true, ..self.0 })
    }
}
