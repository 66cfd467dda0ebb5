//! Whose words may reach an agent: those of people with write access now, as the forge's API says.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use futures_util::future::try_join_all;
use tokio::sync::OnceCell;

use crate::bot::desk::Desk;
use crate::error::Result;
use crate::forge::User;

/// So that a crowd of strangers cannot use up the rate limit. Anyone after these is taken for one of them.
const MOST_ASKED: usize = 50;
/// Each waits a round trip, and so does the run's first step.
const ASKED_AT_ONCE: usize = 8;

pub struct Writers<'a> {
    desk: &'a Desk,
    known: RefCell<HashMap<String, Rc<OnceCell<bool>>>>,
}

impl<'a> Writers<'a> {
    pub fn of(desk: &'a Desk) -> Self {
        Self { desk, known: RefCell::default() }
    }

    /// The bot can write, but it repeats what models and strangers have said. So may any other bot.
    pub async fn include(&self, user: &User) -> Result<bool> {
        if user.is_bot || user.is(&self.desk.me.login) {
            return Ok(false);
        }
        let Some(answer) = self.answer_for(&user.login) else { return Ok(false) };
        answer.get_or_try_init(|| self.desk.forge.can_write(&user.login)).await.copied()
    }

    fn answer_for(&self, login: &str) -> Option<Rc<OnceCell<bool>>> {
        let mut known = self.known.borrow_mut();
        let has_room = known.contains_key(login) || known.len() < MOST_ASKED;
        has_room.then(|| Rc::clone(known.entry(login.to_owned()).or_default()))
    }

    /// The last `most` items by writers, in order, and how many by anyone but the bot that leaves out.
    pub async fn latest<'i, T>(
        &self,
        items: &'i [T],
        most: usize,
        author: impl Fn(&T) -> &User,
    ) -> Result<(Vec<&'i T>, usize)> {
        let (mut kept, mut left_out, mut asked) = (Vec::new(), 0, HashSet::new());
        let latest = items.iter().rev().take(most).map(&author).filter(|user| asked.insert(&user.login));
        try_join_all(latest.take(ASKED_AT_ONCE).map(|user| self.include(user))).await?;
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
