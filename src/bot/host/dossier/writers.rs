//! Whose words may reach an agent: those of people with write access now, as the forge's API says.

use std::collections::HashMap;

use tokio::sync::Mutex;

use crate::bot::desk::Desk;
use crate::error::Result;
use crate::forge::User;

/// So that a crowd of strangers cannot use up the rate limit. Anyone after these is taken for one of them.
const MOST_ASKED: usize = 50;

pub struct Writers<'a> {
    desk: &'a Desk,
    known: Mutex<HashMap<String, bool>>,
}

impl<'a> Writers<'a> {
    pub fn of(desk: &'a Desk) -> Self {
        Self { desk, known: Mutex::default() }
    }

    /// The bot can write, but it repeats what models and strangers have said. So may any other bot.
    pub async fn include(&self, user: &User) -> Result<bool> {
        if user.is_bot || user.is(&self.desk.me.login) {
            return Ok(false);
        }
        let mut known = self.known.lock().await;
        if !known.contains_key(&user.login) && known.len() < MOST_ASKED {
            known.insert(user.login.clone(), self.desk.forge.can_write(&user.login).await?);
        }
        Ok(known.get(&user.login) == Some(&true))
    }

    /// The last `most` items by writers, in order, and how many by anyone but the bot that leaves out.
    pub async fn latest<'i, T>(
        &self,
        items: &'i [T],
        most: usize,
        author: impl Fn(&T) -> &User,
    ) -> Result<(Vec<&'i T>, usize)> {
        let (mut kept, mut left_out) = (Vec::new(), 0);
        for item in items.iter().rev() {
            if kept.len() < most && self.include(author(item)).await? {
                kept.push(item);
            } else if !author(item).is(&self.desk.me.login) {
                left_out += 1;
            }
        }
        kept.reverse();
        Ok((kept, left_out))
    }
}
