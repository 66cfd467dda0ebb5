//! The real agent programs, at their pinned versions, against a scripted model.

/// Runs each test with each of the four programs.
macro_rules! with_each_program {
    ($($test:ident),* $(,)?) => {
        with_each_program!(@ claude Claude $($test)*);
        with_each_program!(@ codex Codex $($test)*);
        with_each_program!(@ gemini Gemini $($test)*);
        with_each_program!(@ opencode OpenCode $($test)*);
    };
    (@ $module:ident $harness:ident $($test:ident)*) => {
        mod $module {
            $(#[test]
            #[ignore = "needs npm packages"]
            fn $test() {
                super::$test(crate::fake_model::Harness::$harness);
            })*
        }
    };
}

mod faults;
mod history;
mod settings;

use crate::fake_model::{FakeModel, Harness};
use crate::project::{Project, Run, Seen};

impl Project {
    /// The pipeline `job`, whose agents use `harness`.
    fn using(harness: Harness, body: &str) -> Self {
        Self::with(&format!("graph [{}]\n{body}", harness.attributes()))
    }

    /// Runs `attractor` with the programs installed, and with keys for `model` if there is one.
    pub fn with_programs(&self, model: Option<&FakeModel>, arguments: &str) -> Seen {
        let mut command = self.command(&format!("PATH={}:$PATH attractor {arguments}", Harness::programs()));
        command.envs(model.into_iter().flat_map(FakeModel::variables)).output().unwrap().into()
    }

    fn run_against(&self, model: &FakeModel) -> Run {
        Run::of(&self.with_programs(Some(model), "run job --json"))
    }
}
