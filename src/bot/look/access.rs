//! Who may write, as the forge's API says now.

use std::collections::HashSet;
use std::time::Duration;

use super::Look;
use crate::bot::decide::{Access, Accesses};
use crate::error::{Error, Result};
use crate::forge::{Patience, User};

/// A command or an answer is refused for good if the check fails, so a short outage is waited out.
const TO_CHECK_ACCESS: Duration = Duration::from_secs(10);

impl Look<'_> {
    /// With the troubles that may pass. An event has nobody to try again after those, so the look must.
    pub(super) async fn accesses(&self) -> (Accesses, Vec<Error>) {
        let ((people, teams), mut accesses, mut troubles) =
            (self.scene.people(), Accesses::new(), Vec::new());
        for user in people {
            let access = Patience::lasting(TO_CHECK_ACCESS).during(self.grant_of(&user, &teams)).await;
            let access = access.unwrap_or_else(|error| {
                let access = Access::unknown(&error, &self.desk.outfit.settings.secrets);
                troubles.extend(error.may_pass().then_some(error));
                access
            });
            accesses.insert(user.login, access);
        }
        (accesses, troubles)
    }

    /// An App is nobody's collaborator. That the settings name it is its grant.
    pub(super) async fn grant_of(&self, user: &User, in_question: &HashSet<&str>) -> Result<Access> {
        if user.is_bot && self.scene.is_listed_bot(&user.login) {
            return Ok(Access::Writer { teams: HashSet::new() });
        }
        self.access_of(&user.login, in_question).await
    }

    pub(super) async fn access_of(&self, login: &str, in_question: &HashSet<&str>) -> Result<Access> {
        if let Some(access) = self.ahead.accesses.get(login) {
            return Ok(access.clone());
        }
        if !self.desk.forge.can_write(login).await? {
            return Ok(Access::Reader);
        }
        let mut teams = HashSet::new();
        for (organisation, team) in in_question.iter().filter_map(|name| name.split_once('/')) {
            if self.desk.forge.is_in_team(organisation, team, login).await? {
                teams.insert(format!("{organisation}/{team}"));
            }
        }
        Ok(Access::Writer { teams })
    }
}
