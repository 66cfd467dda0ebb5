//! What a look will probably need once it has decided. It is asked for beside the last of the scene, since
//! each round trip in sequence is one that a person waits for.

use std::collections::HashMap;

use futures_util::future::{OptionFuture, join_all};

use super::Look;
use super::launch::commits;
use crate::bot::decide::{Access, Usage};
use crate::bot::lease::Admission;
use crate::forge::webhook::Clue;
use crate::forge::{BranchRules, InlineComment};

/// A crowd is asked about in turn, and later.
const MOST_PEOPLE: usize = 3;

/// A part that could not be read is missing, and is asked for again if it is needed.
#[derive(Default)]
pub struct Ahead {
    /// By login.
    pub accesses: HashMap<String, Access>,
    /// A pull request and a review, and the comments that it left on lines.
    pub inline_comments: Option<((u64, u64), Vec<InlineComment>)>,
    /// Those of the first branch that a new run would try for its commits.
    pub rules: Option<(String, BranchRules)>,
    pub usage: Option<(Usage, Admission)>,
}

impl Look<'_> {
    /// `hinted` is the thread that the `clue` is about.
    pub(super) async fn read_ahead(&self, hinted: Option<u64>, clue: &Clue) -> Ahead {
        let (forge, scene) = (&self.desk.forge, &self.scene);
        let review = hinted.filter(|pull| scene.has_gate_on(*pull)).zip(clue.review.as_ref());
        let (people, teams) = scene.people();
        let logins = people.iter().filter(|user| !user.is_bot).map(|user| &user.login);
        let logins = review.iter().map(|(_, review)| &review.by).chain(logins).take(MOST_PEOPLE);
        let accesses = join_all(logins.map(async |login| {
            self.access_of(login, &teams).await.ok().map(|access| (login.clone(), access))
        }));
        let inline_comments = async {
            let (pull, id) = review.and_then(|(pull, review)| Some((pull, review.id?)))?;
            Some(((pull, id), forge.inline_comments(pull, id).await.ok()?))
        };
        let rules = async {
            let branch = self.branch_for_commits()?;
            let rules = forge.rules(&branch).await.ok()?;
            Some((branch, rules))
        };
        let usage = OptionFuture::from((review.is_some() || scene.asks_for_work()).then(|| self.count()));
        let (accesses, inline_comments, rules, usage) = tokio::join!(accesses, inline_comments, rules, usage);
        let accesses = accesses.into_iter().flatten().collect();
        Ahead { accesses, inline_comments, rules, usage: usage.and_then(Result::ok) }
    }

    /// That of the run which is likely to start, if it may commit.
    fn branch_for_commits(&self) -> Option<String> {
        let run = self.scene.next_start().filter(|_| self.catalog.models().any(commits))?;
        self.branches_for(&run).into_iter().next()
    }
}
