//! GitHub's rulesets, and as much of a classic branch protection as it shows to all.

use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::forge::failure::Expected;
use crate::forge::http::segment;
use crate::forge::rest::Rest;
use crate::forge::{BranchRules, wire};

#[derive(Deserialize, Serialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: String,
    ruleset_id: Option<u64>,
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Parameters {
    operator: String,
    pattern: String,
    negate: bool,
    do_not_enforce_on_create: bool,
}

#[derive(Deserialize, Serialize)]
struct Ruleset {
    current_user_can_bypass: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Branch {
    #[serde(default)]
    protection: Protection,
}

#[derive(Default, Deserialize, Serialize)]
struct Protection {
    required_status_checks: Option<RequiredChecks>,
    required_pull_request_reviews: Option<wire::Present>,
    required_signatures: Option<Switch>,
    lock_branch: Option<Switch>,
}

#[derive(Deserialize, Serialize)]
struct RequiredChecks {
    contexts: Vec<String>,
}

#[derive(Deserialize, Serialize)]
struct Switch {
    enabled: bool,
}

pub async fn of(rest: &Rest, branch: &str) -> Result<BranchRules> {
    let name = segment(branch).to_string();
    let routes = ["", "/rules"].map(|kind| rest.route(format!("{kind}/branches/{name}")));
    let (existing, rules) =
        tokio::join!(rest.client.get::<Branch>(&routes[0]), rest.client.list::<Rule>(&routes[1]));
    // A private repository on the free plan has no rulesets, and answers 403.
    let (existing, rules) = (existing.if_found()?, rules.if_visible()?);
    let mut by_ruleset = BTreeMap::<_, BranchRules>::new();
    for rule in rules.iter().flatten() {
        *by_ruleset.entry(rule.ruleset_id).or_default() |= rule.effect(branch, existing.is_none());
    }
    let mut found = existing.map(|branch| branch.protection.effect()).unwrap_or_default();
    for (ruleset, effect) in by_ruleset {
        if effect != BranchRules::default() && !can_bypass(rest, ruleset).await? {
            found |= effect;
        }
    }
    Ok(found)
}

async fn can_bypass(rest: &Rest, ruleset: Option<u64>) -> Result<bool> {
    let Some(id) = ruleset else { return Ok(false) };
    let ruleset = rest.client.get::<Ruleset>(&rest.route(format!("/rulesets/{id}"))).await.if_visible()?;
    Ok(ruleset
        .is_some_and(|found| matches!(found.current_user_can_bypass.as_deref(), Some("always" | "exempt"))))
}

impl Rule {
    fn effect(&self, branch: &str, is_new: bool) -> BranchRules {
        let refuses_pushes = match self.kind.as_str() {
            "creation" => is_new,
            "branch_name_pattern" => is_new && !self.parameters.allow(branch),
            "update" | "pull_request" | "merge_queue" => true,
            // A commit that was only just made has passed nothing.
            "required_status_checks" | "workflows" => !(is_new && self.parameters.do_not_enforce_on_create),
            "required_deployments" | "code_scanning" => true,
            _ => false,
        };
        BranchRules { refuses_pushes, needs_signatures: self.kind == "required_signatures" }
    }
}

impl Parameters {
    fn allow(&self, name: &str) -> bool {
        let matches = match self.operator.as_str() {
            "starts_with" => name.starts_with(&self.pattern),
            "ends_with" => name.ends_with(&self.pattern),
            "contains" => name.contains(&self.pattern),
            _ => Regex::new(&self.pattern).is_ok_and(|pattern| pattern.is_match(name)),
        };
        matches != self.negate
    }
}

impl Protection {
    fn effect(self) -> BranchRules {
        let is_on = |switch: Option<Switch>| switch.is_some_and(|switch| switch.enabled);
        BranchRules {
            refuses_pushes: self.required_status_checks.is_some_and(|checks| !checks.contexts.is_empty())
                || self.required_pull_request_reviews.is_some()
                || is_on(self.lock_branch),
            needs_signatures: is_on(self.required_signatures),
        }
    }
}
