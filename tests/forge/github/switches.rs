//! What a test can do to the double, and learn from it, other than through the API.

use std::mem;
use std::time::Duration;

use super::accounts::{self, Login};
use super::faults::{Effect, Fault, Faults, Target};
use super::rules::{Demand, Ruleset};
use super::site::Logged;
use super::world::{Access, DEMO, REPOSITORIES, USUAL};
use super::{GitHub, app, app_key};
use crate::git::SshKey;

/// What an operator is given on registering an App.
pub struct AppCredentials {
    pub id: String,
    pub pem: String,
}

/// Settings.
impl GitHub {
    /// Installs the App on `alice/demo` and, for the organisation, on `acme/demo` and `acme/tools`.
    /// Those two hold one empty commit each.
    pub fn install_app(&self) -> AppCredentials {
        for (repo, world) in self.site.worlds.iter().filter(|(repo, _)| **repo != DEMO) {
            let mut world = world.blocking_lock();
            world.create_copy(repo.owner);
            if REPOSITORIES[USUAL..].contains(repo) {
                world.collaborators.insert(DEMO.owner, Access::Write);
                // They have no rules, and under load the hook would be most of the double's work.
                world.git().run(&["config", "--unset", "core.hooksPath"]);
            }
            let git = world.git();
            let commit = git.run(&["commit-tree", &git.run(&["mktree"]), "-m", "Begin"]);
            world.move_branch(repo.owner, "main", &commit);
        }
        self.world().webhooks.installation = Some(app::installation_id(DEMO.owner));
        self.site.records().app_is_installed = true;
        AppCredentials { id: app_key::APP_ID.to_string(), pem: app_key::pem() }
    }

    pub fn add_webhook(&self, url: &str, secret: &str) {
        self.world().webhooks.subscribe(url, secret);
    }

    /// Refuses every push to the branches that match `pattern`, in which `*` stands for anything.
    pub fn protect_branch(&self, pattern: &str) {
        self.world().rulesets.push(Ruleset { pattern: pattern.to_owned(), demand: Demand::NoPushes });
    }

    pub fn require_signatures(&self, pattern: &str) {
        self.world().rulesets.push(Ruleset { pattern: pattern.to_owned(), demand: Demand::Signatures });
    }

    /// The key vouches for commits whose committer is `login`, at their noreply address.
    pub fn add_signing_key(&self, login: Login, key: &SshKey) {
        self.world().trust(&accounts::noreply_address(login), key);
    }

    pub fn add_team(&self, org: &str, slug: &str, members: &[&str]) {
        let members = members.iter().map(ToString::to_string).collect();
        self.site.records().teams.insert((org.to_owned(), slug.to_owned()), members);
    }

    /// Refuses to open the bot's pull requests, as GitHub does by default for Actions.
    pub fn forbid_pull_requests(&self) {
        self.world().bot_may_propose = false;
    }

    /// Delays each request of the bot's.
    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn set_latency(&self, latency: Duration) {
        self.site.records().latency = latency;
    }

    /// How long installation tokens last from now on. GitHub's last an hour.
    pub fn set_token_life(&self, life: Duration) {
        self.site.records().token_life = life;
    }
}

/// Mishaps. Those that take a `method` befall only the bot, on requests whose path ends with `suffix`.
impl GitHub {
    /// Answers `status` until [`Self::recover`].
    pub fn fail(&self, method: &str, suffix: &str, status: u16) {
        self.add_fault(Fault::lasting(ending(method, suffix), Effect::Status(status)));
    }

    /// Does what the next such request asks, and answers 502.
    pub fn lose_reply_once(&self, method: &str, suffix: &str) {
        self.add_fault(Fault::once(ending(method, suffix), Effect::LostReply));
    }

    /// Turns the next such request away with 403 or 429, and asks for a pause of `retry_after` seconds.
    pub fn limit_once(&self, method: &str, suffix: &str, status: u16, retry_after: u64) {
        let effect = Effect::RateLimit { status, retry_after: Some(retry_after) };
        self.add_fault(Fault::once(ending(method, suffix), effect));
    }

    pub fn recover(&self) {
        self.site.records().faults = Faults::default();
    }

    /// Ends every installation token before the time that it was promised.
    pub fn expire_tokens(&self) {
        self.site.records().expire_tokens();
    }

    /// While muted, webhooks are lost.
    pub fn mute_webhooks(&self, muted: bool) {
        self.world().webhooks.muted = muted;
    }

    /// Sends the latest webhook again, under the same delivery id.
    pub fn redeliver_last_webhook(&self) {
        self.world().webhooks.redeliver_last();
    }

    /// Makes a comment older. Its issue's `updated_at` stays, so a sweep still comes across it.
    pub fn backdate_comment(&self, id: u64, hours: u64) {
        let mut world = self.world();
        let comment = world.comments.get_mut(&id).expect("there is such a comment");
        comment.created_at -= Duration::from_hours(hours);
        comment.updated_at -= Duration::from_hours(hours);
    }

    /// Has old reviews name the present head, as GitHub has been seen to do after a rebase.
    pub fn move_reviews_to_head(&self, pr: u64) {
        let mut world = self.world();
        let head = world.pulls[&pr].head.sha.clone();
        for review in world.reviews.values_mut().filter(|review| review.pull == pr) {
            review.commit.clone_from(&head);
        }
    }

    pub fn add_fault(&self, fault: Fault) {
        self.site.records().faults.waiting.push(fault);
    }

    /// How many requests a fault has befallen, less those in an outage that followed one.
    pub fn faults_met(&self) -> usize {
        self.site.records().faults.met
    }

    /// Gives `alice/demo` a new name, to which the bot is redirected.
    pub fn rename(&self, name: &'static str) {
        self.world().new_name = Some(name);
        self.site.records().new_name = Some(name);
    }
}

fn ending(method: &str, suffix: &str) -> Target {
    Target::Ending(method.parse().unwrap(), suffix.to_owned())
}

/// What REST has no route for.
impl GitHub {
    /// The full names of those beyond the usual three. Alice may write to them.
    pub fn more_repositories(&self) -> Vec<String> {
        REPOSITORIES[USUAL..self.site.worlds.len()].iter().map(ToString::to_string).collect()
    }

    /// Puts a pull request in the merge queue, and returns its merge group's commit.
    pub fn enqueue(&self, pr: u64, by: Login) -> String {
        self.world().enqueue(pr, by)
    }

    /// Every request that has been answered, oldest first.
    pub fn requests(&self) -> Vec<Logged> {
        self.site.records().requests.clone()
    }

    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn last_request(&self, is_wanted: impl Fn(&Logged) -> bool) -> Option<Logged> {
        self.site.records().requests.iter().rfind(|request| is_wanted(request)).cloned()
    }

    /// Every token that the App has been given, oldest first.
    pub fn installation_tokens(&self) -> Vec<String> {
        self.site.records().tokens.iter().map(|token| token.secret.clone()).collect()
    }

    /// The unknown routes and departures from the description so far, which then no longer fail the test.
    pub fn take_mismatches(&self) -> Vec<String> {
        mem::take(&mut self.site.records().mismatches)
    }
}
