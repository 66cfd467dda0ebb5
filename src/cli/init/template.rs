//! The examples, as pipelines that `init` can add to a repository.

use clap::ValueEnum;

use super::Change;
use super::stack::Stack;
use crate::error::{Error, Result};

/// The examples are written for a Rust project. Another gets its own commands in place of these.
const TEST: &str = "cargo test";
const UPDATE: &str = "cargo update";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Template {
    /// Fix the failing tests, behind a review
    FixTests,
    /// Address a pull request's review comments, and answer them
    AddressReview,
    /// Implement an issue, once a person has approved the plan
    ImplementIssue,
    /// Update the dependencies every night
    UpdateDependencies,
    /// Have three reviewers read a pull request at once
    Review,
    /// Make a change in three ways, and keep the best
    BestOfThree,
    /// Reproduce a bug with a test, and fix it (the versioned dialect)
    FixBug,
    /// Plan, build and test a feature (a topology of cards)
    Factory,
}

macro_rules! examples {
    ($($path:literal),+) => {
        &[$((concat!(".attractor/", $path), include_str!(concat!("../../../examples/", $path)))),+]
    };
}

impl Template {
    /// Where each file goes, and its text. The graph is first.
    fn example(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::FixTests => examples!["fix-tests.dot"],
            Self::AddressReview => examples!["address-review.dot"],
            Self::ImplementIssue => examples!["implement-issue.dot"],
            Self::UpdateDependencies => examples!["update-dependencies.dot"],
            Self::Review => examples!["review.dot"],
            Self::BestOfThree => examples!["best-of-three.dot"],
            Self::FixBug => examples!["fix-bug.dot"],
            Self::Factory => examples![
                "factory/topology.dot",
                "factory/blueprint.yaml",
                "factory/cards/builder@1.0.0.yaml",
                "factory/cards/debugger@1.0.0.yaml",
                "factory/cards/deployer@1.0.0.yaml",
                "factory/cards/planner@1.0.0.yaml",
                "factory/cards/tester@1.0.0.yaml"
            ],
        }
    }

    pub fn paths(self) -> impl Iterator<Item = &'static str> {
        self.example().iter().map(|(path, _)| *path)
    }

    /// Its files for this repository, the graph first.
    pub fn files(self, stack: &Stack) -> Result<Vec<Change>> {
        let adapt = |&(path, text): &(&'static str, &str)| {
            let mut text = text.to_owned();
            for (usual, own, flag) in [(UPDATE, &stack.update, "update"), (TEST, &stack.test, "test")] {
                match own {
                    Some(own) => text = text.replace(usual, own),
                    // The wrong command would fail, and an agent would be paid to mend that.
                    None if text.contains(usual) => {
                        return Err(Error::new(format!("no {flag} command was found, and {path} needs one"))
                            .hint(format!("name it with `--{flag} CMD`")));
                    }
                    None => {}
                }
            }
            Ok((path, text))
        };
        self.example().iter().map(adapt).collect()
    }
}
